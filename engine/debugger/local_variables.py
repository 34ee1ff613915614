"""The local variables of an author's frames at the moment of an exception, redacted."""

import re
import traceback
from collections.abc import Iterable
from types import ModuleType

from engine.authoring.companion import Block, Capture, Record
from engine.debugger.state import brief
from engine.redaction.secrets import Redactor, Search
from engine.result.data import plain_data, redacted_data
from engine.result.fault import Fault, Frame

Locals = dict[str, str]


def local_variables(
    error: BaseException | None, fault: Fault | None, secrets: Iterable[str]
) -> dict[Frame, Locals]:
    """Of the frames in the author's own file. `self` is left out, since it is the state."""
    if not (error and fault and fault.place):
        return {}
    file = fault.place.file
    frames = {
        Frame(file, line, frame.f_code.co_name): {
            name: _readable(value)
            for name, value in frame.f_locals.items()
            if name.isidentifier() and name != "self" and not isinstance(value, ModuleType)
        }
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == file
    }
    # A hook splits "password=…" in two, and the second half alone does not look like a secret.
    texts = (each for named in frames.values() for each in named.values() if isinstance(each, str))
    found = {text[start:end] for text in texts for start, end in Search().within_lines(text)}
    redactor = Redactor({*secrets, *found})
    return {
        frame: {name: brief(value) for name, value in redacted_data(named, redactor).items()}
        for frame, named in frames.items()
    }


def _readable(value: object) -> object:
    """As plain data, and whole: a secret that was cut short would not be recognized."""
    if isinstance(value, Record):
        return value.text
    if isinstance(value, re.Match):
        return plain_data(value.groupdict() or value.groups() or value[0])
    if isinstance(value, Block | Capture):
        fields = {"exit_code", "stdout", "stderr", "data"}
        return plain_data({name: getattr(value, name) for name in dir(value) if name in fields})
    try:
        return plain_data(value)
    except TypeError:  # an iterator, which showing would use up
        return f"<{type(value).__name__}>"
