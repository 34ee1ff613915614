"""The raw output of a run, and its replay through the same code that a live run uses."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from engine.execution.context import Context, Observer
from engine.execution.events import STREAMS, Chunk, Event, Launch, Output
from engine.execution.framing import Transcoder
from engine.execution.request import Options, Request
from engine.execution.runner import execute
from engine.redaction.spans import REDACTED
from engine.result.errors import FixtureError
from engine.result.result import Result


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

    def in_utf8(self) -> "Recording":
        """The same output as the framing sees it: UTF-8 with no BOM."""
        return self._replace(events=Events(_as_utf8, self.events, self.encoding), encoding="utf-8")


class RecordedRun(NamedTuple):
    """A request, and a recording of each command that it started."""

    request: Request
    recordings: Iterable[Recording]
    secrets: frozenset[str] = frozenset()  # from the live environment; a fixture has none

    def replay(self, observer: Observer | None = None) -> Result:
        """Starts nothing. Raises FixtureError if a recording is missing or damaged."""
        source = _Shelf(iter(self.recordings)).output_of
        return execute(self.request, Context(source, self.secrets, observer=observer))

    def with_options(self, options: Options) -> "RecordedRun":
        return self._replace(request=self.request._replace(options=options))


def portable(word: str) -> str:
    """A step's argument without absolute paths, which would differ on the next machine."""
    return re.sub(r"""(?<![^\s=('"])/[^\s'"/]++/[^\s'"]*+""", "<path>", word)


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


class _Shelf:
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
    return _same(recording.step, launch.step) and (
        not launch.step or _same(recording.args, launch.args)
    )


def _same(stored: Sequence[str], wanted: Sequence[str]) -> bool:
    return len(stored) == len(wanted) and all(
        kept == word or kept == portable(word) or REDACTED in kept
        for kept, word in zip(stored, wanted, strict=True)
    )
