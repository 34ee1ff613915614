"""An exception from an author's code, reduced to plain data that can cross a process boundary."""

import os
from typing import NamedTuple

from engine.result.errors import Unsupported

_ENGINE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_BUILT_INS = _ENGINE + "companions" + os.sep


class Interrupted(BaseException):
    """Raised inside an author's code that has run out of time. `except Exception` misses it."""


class Breakpoint(BaseException):
    """Raised by `breakpoint()` where there is no terminal for a debugger."""


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Fault(NamedTuple):
    hook: str
    type: str
    message: str
    frames: tuple[Frame, ...] = ()  # outermost first, without the engine's own
    record: int | None = None
    interrupted: bool = False
    unsupported: bool = False

    @classmethod
    def of(cls, error: BaseException, hook: str, record: int | None = None) -> "Fault":
        frames = _frames(error)
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            frames.append(Frame(error.filename, error.lineno, "<module>"))
        return cls(
            hook,
            type(error).__name__,
            _message(error),
            tuple(frames),
            record,
            interrupted=isinstance(error, Interrupted),
            unsupported=isinstance(error, Unsupported),
        )

    @property
    def place(self) -> Frame | None:
        """The deepest frame in the author's own file: the line to open, not a library's."""
        own = [frame for frame in self.frames if frame.file == self.frames[0].file]
        return own[-1] if own else None

    @property
    def sentence(self) -> str:
        if self.interrupted:
            return f"{self.hook} {self.message}"
        if self.unsupported:
            return self.message
        return f"{self.hook} raised {self.type}" + (f": {self.message}" if self.message else ".")


class LoadFailed(Exception):
    """A companion's code could not be turned into an object that the engine can run."""

    def __init__(self, message: str, fault: Fault | None = None) -> None:
        super().__init__(message)
        self.fault = fault


def _message(error: BaseException) -> str:
    try:
        return error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    except Exception:  # __str__ is the author's code too
        return ""


def _frames(error: BaseException) -> list[Frame]:
    frames = []
    trace = error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        ours = code.co_filename.startswith(_ENGINE) and not code.co_filename.startswith(_BUILT_INS)
        # Neither the import machinery nor generated code, such as a dataclass's, can be opened.
        package = str(trace.tb_frame.f_globals.get("__name__")).partition(".")[0]
        if not ours and package != "importlib" and not code.co_filename.startswith("<"):
            frames.append(Frame(code.co_filename, trace.tb_lineno, code.co_name))
        trace = trace.tb_next
    return frames
