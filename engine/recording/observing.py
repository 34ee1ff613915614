"""Replays a run and keeps each companion as it ended, for those who must know how it read."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.execution.events import STDOUT, Event, Launch
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.recording.recording import Events, RecordedRun, Recording
from engine.result.errors import FixtureError
from engine.result.result import Result


class Reading(NamedTuple):
    """One recording, the companion that read it, and the result."""

    place: int  # among the run's recordings
    recording: Recording
    invocation: Invocation
    reducer: Reducer
    result: Result

    @property
    def streams(self) -> tuple[str, ...]:
        """Those on which a record can be too long."""
        return self.reducer.streams if self.reducer.hook else (STDOUT,)

    @property
    def limit(self) -> int:
        """The most bytes that a record can have without failing the run."""
        invocation = self.invocation
        return invocation.record_limit if self.reducer.hook else invocation.options.capture_limit

    def delimiter(self, stream: str) -> bytes:
        return self.reducer.companion.delimiter.encode() if stream == STDOUT else b"\n"


class ObservedRun(NamedTuple):
    run: RecordedRun
    result: Result
    readings: list[Reading]  # in the order that they were read

    def replacing(self, reading: Reading, new: Recording) -> RecordedRun:
        """The run with another recording in the place of that reading's."""
        recordings = list(self.run.recordings)
        recordings[reading.place] = new
        return self.run._replace(recordings=recordings)


class ReadingCollector:
    """Observes a replay. `reducer` is that of the recording which is being read."""

    def __init__(self) -> None:
        self.readings: list[Reading] = []

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        self._invocation, self.reducer = invocation, reducer
        return reducer.take

    def open(self, place: int, recording: Recording) -> Iterator[Event]:
        self._opened = place, recording
        return iter(recording.events)

    def end(self, result: Result) -> None:
        self.readings.append(Reading(*self._opened, self._invocation, self.reducer, result))


def observe(run: RecordedRun, collector: ReadingCollector | None = None) -> ObservedRun:
    """Replay a run to learn what only its companion knows: the delimiter, streams and limits.

    Raises FixtureError if the run cannot be replayed, or its companion will not load.
    """
    collector = collector or ReadingCollector()
    watched = (
        recording._replace(events=Events(collector.open, place, recording))
        for place, recording in enumerate(run.recordings)
    )
    result = run._replace(recordings=watched).replay(collector)
    if result.refusal:
        raise FixtureError(result.refusal)
    return ObservedRun(run, result, collector.readings)
