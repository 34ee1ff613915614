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
from engine.envelope.formats import ANSWER, Pin
from engine.execution.events import STDERR, STDOUT, Chunk, Ending, Event, How
from engine.execution.request import Options, Request
from engine.project import HOW_TO_TRUST, find_root, is_trusted
from engine.recording import frames as kinds
from engine.recording.frames import Frame, ending_in, events_in, fields_in, text_field, words_field
from engine.recording.kept_run import FINISHED, KILLED, RUNNING, KeptRun
from engine.recording.recorder import UNKEPT_OPTIONS
from engine.recording.recording import LARGEST_NUMBER, Events, RecordedRun, Recording
from engine.result.errors import InvalidRequest
from engine.result.limits import STORED_MAX_ITEMS
from engine.system import relative_path

ANY_OUTPUT = "log"  # the companion that serves where the run's own may not be loaded

_LONGEST_HELD = 64 * 1024  # bytes

_SHOWN_ON = {kinds.STDOUT_SHOWN: STDOUT, kinds.STDERR_SHOWN: STDERR, kinds.FOR_PEOPLE: STDOUT}


class Replayable(NamedTuple):
    kept: KeptRun
    run: RecordedRun  # its cwd is where the command ran, if that folder is still there
    pin: Pin  # the format and budget that the agent got
    unkept: tuple[str, ...]  # which of UNKEPT_OPTIONS it was given
    distrust: str = ""  # why its own companion does not serve, if so
    is_damaged: bool = False

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.distrust, self.shortfall)))

    @property
    def unsavable(self) -> str:
        """Why it would make a fixture of something else than the user means, if so."""
        if self.is_damaged:
            return f"The files of run {self.kept.id} are damaged. Record the command instead."
        if self.kept.lacks_middle:
            return f"Run {self.kept.id} was too long to keep whole. Record the command instead."
        if self.kept.state == RUNNING:
            return f"Run {self.kept.id} is still running. Save it once it has ended."
        return self.distrust

    @property
    def shortfall(self) -> str:
        """Why the recording is less than the whole output, if it is."""
        if self.is_damaged:
            return f"The files of run {self.kept.id} are damaged, so this is only what can be read."
        if self.kept.lacks_middle:
            return f"Run {self.kept.id} was too long to keep whole, so only its start is replayed."
        return {
            RUNNING: f"Run {self.kept.id} is still running, so this is its output so far.",
            KILLED: f"Run {self.kept.id} was killed, so this is the output that had arrived.",
        }.get(self.kept.state, "")


def replayable(kept: KeptRun, companion: str | None = None) -> Replayable:
    """The kept run as a recorded one. Raises InvalidRequest if its request cannot be read.

    `companion` is the user's own choice of another, which needs no trust.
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
    if chosen == own.companion and kept.state == FINISHED and not kept.is_format_1:
        recordings = [recording._replace(is_redacted=True) for recording in recordings]
    if chosen == ANY_OUTPUT and own.companion != ANY_OUTPUT and recordings:
        recordings = [Recording(Events(_events_of_the_output, kept))]  # numbered as `show` does
        typed = words_field(asked, "command") or request.args
        request = Request(chosen, typed, request.options._replace(program=None))
    if is_damaged := kept.is_damaged():
        recordings = [each.edited(_as_damaged) for each in recordings]
    folder = text_field(asked, "folder")
    if os.path.isdir(folder):
        request = request._replace(options=request.options._replace(cwd=folder))
    unkept = words_field(asked, "unkept")
    if kept.through == "exec" and pin.format == "text":  # as format 1 calls the answer
        pin = pin._replace(format=ANSWER)
    run = RecordedRun(request, recordings, call=_call(kept, asked) | {"run_id": kept.id})
    if companion:
        run = run.with_companion(chosen)
    return Replayable(kept, run, pin, unkept, distrust, is_damaged)


def _as_damaged(events: Iterable[Event]) -> Iterator[Event]:
    message = "The run's files are damaged, so its output stops short."
    for event in events:
        if isinstance(event, Ending) and event.how is How.CANCELLED:
            event = event._replace(message=message)
        yield event


def _call(kept: KeptRun, asked: dict[str, Any]) -> dict[str, Any]:
    """Format 1 stored none, so that of a run through `exec` is put together from what it has."""
    if not kept.is_format_1 or kept.through != "exec":
        return kept.call()
    with closing(kept.frames()) as frames:
        first = next((kind for kind, _, _ in frames if kind in kinds.STREAM_OF), None)
    return {
        "through": "exec",
        "format": ANSWER if kept.format == "text" else kept.format,
        "command": list(words_field(asked, "command")),
        "changes_form": first in kinds.UNSHOWN.values(),
    }


def _what_was_asked(kept: KeptRun) -> dict[str, Any]:
    with closing(kept.frames()) as frames:
        first = islice(frames, 2)  # after the segment's position
        return next((fields_in(data) for kind, _, data in first if kind == kinds.REQUEST), {})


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
    places = [os.path.dirname(located[0]) if located else os.curdir]
    # Any store but the user's own may have come with a repository, and is that project's word.
    if kept.place.project is None:
        places.append(kept.place.home)
    if all(is_trusted(root) for root in filter(None, map(find_root, places))):
        return ""
    path = relative_path(companion) if located else companion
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
            yield Recording(tuple(events_in(held)), "utf-8", step, args)
        if not step:  # only a task has more than one
            return


def _commands(kept: KeptRun) -> Iterator[tuple[dict[str, Any], Iterator[Frame]]]:
    """What each command's first frame says, and its other frames up to any gap."""
    begun = 0

    def command_of(frame: Frame) -> int:
        nonlocal begun
        begun += frame[0] == kinds.BEGIN
        return begun

    start = takewhile(lambda frame: frame[0] != kinds.GAP, kept.frames())
    commands = (frames for number, frames in groupby(start, command_of) if number)
    return ((fields_in(next(frames)[2]), frames) for frames in commands)


def _events_of_command(kept: KeptRun, index: int) -> Iterator[Event]:
    commands = islice(_commands(kept), index, None)
    yield from events_in(next(commands, ({}, ()))[1])


def _events_of_the_output(kept: KeptRun) -> Iterator[Event]:
    """What `show` has, as if one command had printed it."""
    last_ms, ending = 0, None
    open_lines: dict[str, bool] = {}
    for kind, at_ms, payload in kept.frames():
        last_ms = max(last_ms, min(at_ms, LARGEST_NUMBER))
        if kind in _SHOWN_ON:
            yield Chunk(stream := _SHOWN_ON[kind], payload, last_ms)
            open_lines[stream] = not payload.endswith(b"\n")
        elif kind == kinds.END:
            ending = ending_in(payload)
        elif kind == kinds.BEGIN:
            for stream in filter(open_lines.get, (STDOUT, STDERR)):
                yield Chunk(stream, b"\n", last_ms)
            ending, open_lines = None, {}
        elif kind == kinds.GAP:
            ending = None
            break
    yield ending or Ending(How.CANCELLED, at_ms=last_ms)
