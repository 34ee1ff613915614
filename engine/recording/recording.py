"""The raw output of a run, and its replay through the same code that a live run uses."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.execution.events import READ_SIZE, STDOUT, STREAMS, Chunk, Event, Launch, Output
from engine.execution.framing import Transcoder
from engine.execution.request import Options, Request
from engine.redaction.spans import REDACTED
from engine.result.errors import FixtureError
from engine.result.result import Result

if TYPE_CHECKING:
    from engine.execution.context import Observer

LARGEST_NUMBER = 2**32  # of an exit code or a time, in every stored form


class Events:
    """Events that can be read any number of times without being held in memory."""

    def __init__(self, read: Callable[..., Iterator[Event]], *args: Any) -> None:
        self._read = read
        self._args = args

    def __iter__(self) -> Iterator[Event]:
        return self._read(*self._args)


class Recording(NamedTuple):
    """The output of one native command. `events` can be iterated again and again."""

    events: Iterable[Event]
    encoding: str = "utf-8"
    step: tuple[str, ...] = ()  # empty outside a task
    args: tuple[str, ...] = ()  # a step's native arguments
    is_redacted: bool = False  # by a Recorder, so it is saved as it is

    def edited(self, edit: Callable[..., Iterator[Event]], *args: object) -> "Recording":
        """Its events are those of `edit(events, *args)`, computed each time that they are read."""
        return self._replace(events=Events(edit, self.events, *args))

    def in_utf8(self) -> "Recording":
        """The same output as the framing sees it: UTF-8 with no BOM."""
        return self.edited(_as_utf8, self.encoding)._replace(encoding="utf-8")


class RecordedRun(NamedTuple):
    """A request, and a recording of each command that it started."""

    request: Request
    recordings: Iterable[Recording]
    secrets: frozenset[str] = frozenset()  # from the live environment; a fixture has none
    call: Mapping[str, Any] = {}  # as JSON: how the answer was asked for, what it was compared with

    def replay(
        self,
        observer: "Observer | None" = None,
        on_body_error: Callable[[BaseException], None] | None = None,
    ) -> Result:
        """Starts nothing. Raises FixtureError if a recording is missing or damaged."""
        from engine.execution.context import Context  # `exec` prints most output whole
        from engine.execution.runner import execute

        source = _UnusedRecordings(iter(self.recordings)).output_of
        context = Context(source, self.secrets, observer=observer, on_body_error=on_body_error)
        return execute(self.request, context)

    def with_companion(self, companion: str) -> "RecordedRun":
        """Read by the user's own choice, whose data no longer gives way to what an agent got."""
        call = {name: value for name, value in self.call.items() if name != "format"}
        return self._replace(request=self.request.with_companion(companion), call=call)

    def with_options(self, options: Options) -> "RecordedRun":
        return self._replace(request=self.request._replace(options=options))


def portable(word: str) -> str:
    """A step's argument without absolute paths, which would differ on the next machine."""
    return re.sub(r"""(?<![^\s=('"])/[^\s'"/]++/[^\s'"]*+""", "<path>", word)


def joined_reads(events: Iterable[Event], across_times: bool = False) -> Iterator[Event]:
    """Neighbouring chunks of one stream and one time, as reads of the usual size."""
    stream, at_ms, pending = STDOUT, 0, bytearray()
    for event in events:
        joins = isinstance(event, Chunk) and event.stream == stream and len(pending) < READ_SIZE
        if pending and not (joins and (across_times or event.at_ms == at_ms)):
            yield Chunk(stream, bytes(pending), at_ms)
            pending.clear()
        if isinstance(event, Chunk):
            stream, data, at_ms = event
            pending += data
        else:
            yield event


def _as_utf8(events: Iterable[Event], encoding: str) -> Iterator[Event]:
    transcoders = {stream: Transcoder(encoding) for stream in STREAMS}
    for event in events:
        if isinstance(event, Chunk):
            yield event._replace(data=transcoders[event.stream].feed(event.data))
            continue
        for stream, transcoder in transcoders.items():
            if rest := transcoder.feed(b"", final=True):
                yield Chunk(stream, rest, event.at_ms)
        yield event


class _UnusedRecordings:
    """Hands out each recording once. It reads no further than it must: more may be arriving."""

    def __init__(self, unread: Iterator[Recording]) -> None:
        self._unread = unread
        self._passed_over: list[Recording] = []

    def output_of(self, launch: Launch) -> Output:
        for index, recording in enumerate(self._passed_over):
            if _is_of(recording, launch):
                del self._passed_over[index]
                return Output(recording.events, recording.encoding)
        for recording in self._unread:
            if _is_of(recording, launch):
                return Output(recording.events, recording.encoding)
            self._passed_over.append(recording)
        what = f"The step {'/'.join(launch.step)} {list(launch.args)}" if launch.step else "The run"
        raise FixtureError(f"{what} has no recording. Record it again.")


def _is_of(recording: Recording, launch: Launch) -> bool:
    if not _same(recording.step, launch.step):
        return False
    return not launch.step or _same(recording.args, launch.args)


def _same(stored: Sequence[str], wanted: Sequence[str]) -> bool:
    return len(stored) == len(wanted) and all(
        kept == word or kept == portable(word) or REDACTED in kept
        for kept, word in zip(stored, wanted, strict=True)
    )
