"""A kept run as a recorded run, which can be replayed, debugged and saved as a fixture.

Invariants: what a run says of itself makes us load a file's code only where that code is trusted;
and a recording that lacks any of the output ends as cancelled, so no count from it is exact.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice, takewhile
from typing import Any, NamedTuple

from engine.authoring.loading import split_path
from engine.authoring.names import is_installed, resolve
from engine.envelope.pin import Pin
from engine.execution.events import STDERR, STDOUT, Chunk, Ending, Event, How
from engine.execution.request import Options, Request
from engine.project import HOW_TO_TRUST, find_root, is_trusted
from engine.recording.recording import Events, RecordedRun, Recording
from engine.result.errors import InvalidRequest
from engine.result.limits import STORED_MAX_ITEMS
from engine.runs import segments
from engine.runs.keeper import UNKEPT_OPTIONS
from engine.runs.kept_run import (
    KILLED,
    RUNNING,
    KeptRun,
    fields_in,
    number_field,
    text_field,
    words_field,
)

ANY_OUTPUT = "log"  # the companion that serves where the run's own may not be loaded

_LONGEST_HELD = 64 * 1024  # bytes

_STREAMS = {
    segments.STDOUT_SHOWN: STDOUT,
    segments.STDOUT_UNSHOWN: STDOUT,
    segments.STDERR_SHOWN: STDERR,
    segments.STDERR_UNSHOWN: STDERR,
}
_STREAMS_OF_THE_OUTPUT = {
    segments.STDOUT_SHOWN: STDOUT,
    segments.STDERR_SHOWN: STDERR,
    segments.FOR_PEOPLE: STDOUT,
}


class Replayable(NamedTuple):
    kept: KeptRun
    run: RecordedRun  # its cwd is where the command ran, if that folder is still there
    pin: Pin  # the format and budget that the agent got
    unkept: tuple[str, ...]  # which of UNKEPT_OPTIONS it was given
    distrust: str = ""  # why its own companion does not serve, if so

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.distrust, self.shortfall)))

    @property
    def unsavable(self) -> str:
        """Why it would make a fixture of something else than the user means, if so."""
        if self.kept.lacks_middle:
            return f"Run {self.kept.id} was too long to keep whole. Record the command instead."
        if self.kept.state == RUNNING:
            return f"Run {self.kept.id} is still running. Save it once it has ended."
        return self.distrust

    @property
    def shortfall(self) -> str:
        """Why the recording is less than the whole output, if it is."""
        if self.kept.lacks_middle:
            return f"Run {self.kept.id} was too long to keep whole, so only its start is replayed."
        return {
            RUNNING: f"Run {self.kept.id} is still running, so this is its output so far.",
            KILLED: f"Run {self.kept.id} was killed, so this is the output that had arrived.",
        }.get(self.kept.state, "")


def replayable(kept: KeptRun, companion: str | None = None) -> Replayable:
    """`companion` is the user's own choice of another, which needs no trust.

    Raises InvalidRequest.
    """
    asked = _what_was_asked(kept)
    try:
        own, pin = _request(asked), Pin.of(kept.format, kept.budget, kept.namespace)
    except InvalidRequest as error:
        raise InvalidRequest(f"Run {kept.id} cannot be replayed: {error}") from None
    distrust = "" if companion else _distrust(kept, str(own.companion))
    chosen = resolve(companion) if companion else ANY_OUTPUT if distrust else str(own.companion)
    request = own.with_companion(chosen)
    recordings = list(_recordings(kept))
    if chosen == ANY_OUTPUT != own.companion and recordings:
        recordings = [Recording(Events(_events_of_the_output, kept))]  # numbered as `show` does
        typed = words_field(asked, "command") or request.args
        request = Request(chosen, typed, request.options._replace(program=None))
    folder = text_field(asked, "folder")
    if os.path.isdir(folder):
        request = request._replace(options=request.options._replace(cwd=folder))
    unkept = words_field(asked, "unkept")
    return Replayable(kept, RecordedRun(request, recordings), pin, unkept, distrust)


def _what_was_asked(kept: KeptRun) -> dict[str, Any]:
    with closing(kept.frames()) as frames:
        first = islice(frames, 2)  # after the segment's position
        return next((fields_in(data) for kind, _, data in first if kind == segments.REQUEST), {})


def _request(asked: dict[str, Any]) -> Request:
    companion, options = text_field(asked, "companion"), asked.get("options")
    if not companion or "\0" in companion or not isinstance(options, dict):
        raise InvalidRequest("Its files are damaged.")
    harmless = {name: value for name, value in options.items() if name not in UNKEPT_OPTIONS}
    if not all(isinstance(harmless.get(name, ""), str) for name in ("filter", "map")):
        raise InvalidRequest("Its filter or map is damaged.")
    checked = Options().updated(harmless, STORED_MAX_ITEMS)
    return Request(companion, words_field(asked, "args"), checked)


def _distrust(kept: KeptRun, companion: str) -> str:
    """Why this companion may not be loaded on the run's word alone. Empty if it may."""
    if is_installed(companion):
        return ""
    located = split_path(companion)
    # A project's store may have come with the repository, so any path in it is the project's word.
    places = [kept.store.home, os.path.dirname(located[0]) if located else os.curdir]
    if all(is_trusted(root) for root in filter(None, map(find_root, places))):
        return ""
    path = os.path.relpath(companion) if located else companion
    return f"{path} was not loaded: {HOW_TO_TRUST}. Or name it with --companion."


def _recordings(kept: KeptRun) -> Iterator[Recording]:
    for index, (begun, frames) in enumerate(_commands(kept)):
        step, args = words_field(begun, "step"), words_field(begun, "args")
        # Reading a step again starts at the first, so the many short ones of a task are held.
        held, size = [], 0
        for frame in frames:
            held.append(frame)
            if (size := size + len(frame[2])) > _LONGEST_HELD:
                yield Recording(Events(_events_of_command, kept, index), "utf-8", step, args)
                break
        else:
            yield Recording(tuple(_events(held)), "utf-8", step, args)
        if not step:  # only a task has more than one
            return


def _commands(kept: KeptRun) -> Iterator[tuple[dict[str, Any], Iterator[segments.Frame]]]:
    """What each command's first frame says, and its other frames up to any gap."""
    begun = 0

    def command_of(frame: segments.Frame) -> int:
        nonlocal begun
        begun += frame[0] == segments.BEGIN
        return begun

    start = takewhile(lambda frame: frame[0] != segments.GAP, kept.frames())
    commands = (frames for number, frames in groupby(start, command_of) if number)
    return ((fields_in(next(frames)[2]), frames) for frames in commands)


def _events_of_command(kept: KeptRun, index: int) -> Iterator[Event]:
    commands = islice(_commands(kept), index, None)
    yield from _events(next(commands, ({}, ()))[1])


def _events(frames: Iterable[segments.Frame]) -> Iterator[Event]:
    last_ms = 0
    for kind, at_ms, payload in frames:
        if kind in _STREAMS:
            yield Chunk(_STREAMS[kind], payload, last_ms := max(last_ms, _milliseconds(at_ms)))
        elif kind == segments.END:
            yield _ending(payload)
            return
    yield Ending(How.CANCELLED, at_ms=last_ms)


def _events_of_the_output(kept: KeptRun) -> Iterator[Event]:
    """What `show` has, as if one command had printed it."""
    last_ms, ending = 0, None
    open_lines: dict[str, bool] = {}
    for kind, at_ms, payload in kept.frames():
        last_ms = max(last_ms, _milliseconds(at_ms))
        if kind in _STREAMS_OF_THE_OUTPUT:
            yield Chunk(stream := _STREAMS_OF_THE_OUTPUT[kind], payload, last_ms)
            open_lines[stream] = not payload.endswith(b"\n")
        elif kind == segments.END:
            ending = _ending(payload)
        elif kind == segments.BEGIN:
            for stream in filter(open_lines.get, (STDOUT, STDERR)):
                yield Chunk(stream, b"\n", last_ms)
            ending, open_lines = None, {}
        elif kind == segments.GAP:
            ending = None
            break
    yield ending or Ending(How.CANCELLED, at_ms=last_ms)


def _ending(payload: bytes) -> Ending:
    fields = fields_in(payload)
    how = text_field(fields, "how")
    return Ending(
        How(how) if how in list(How) else How.CANCELLED,
        number_field(fields, "exit_code", below=256),
        _milliseconds(number_field(fields, "at_ms") or 0),
        number_field(fields, "signal", below=128),
        text_field(fields, "message"),
    )


def _milliseconds(stored: int) -> int:
    return min(stored, 2**32 - 1)  # as much as a fixture can hold
