"""Replays a recorded run while keeping a timeline of each companion in it.

with TimeTravel(load_fixture(path).run) as travel:
    travel.replay()
    travel.timelines[0].moment(1203).attributes
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Self

from engine.authoring.companion import Block, Companion
from engine.debugger.local_variables import Locals, local_variables
from engine.debugger.record_store import Scratch
from engine.debugger.timeline import Timeline
from engine.execution.events import Event, Launch
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.execution.request import Request
from engine.recording.recording import RecordedRun
from engine.result.fault import Fault, Frame
from engine.result.result import Result


class _Bystander(Companion):
    """Has the records framed, and does nothing with them."""

    def on_block(self, block: Block) -> None:
        pass


class TimeTravel:
    """`pause` is called often during the replay, at moments when the timelines can be used."""

    def __init__(self, run: RecordedRun, pause: Callable[[], None] = lambda: None) -> None:
        self.timelines: list[Timeline] = []
        self.body_locals: dict[Frame, Locals] = {}  # where the body of a task raised
        self._run = run
        self._pause = pause
        self._scratch = Scratch()
        self._now_ms = 0
        self._browsed_step: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.close()

    def replay(self) -> Result:
        timed = (each._replace(events=self._timed(each.events)) for each in self._run.recordings)
        return self._run._replace(recordings=timed).replay(self, self._body_raised)

    def browse(self) -> None:
        """Make the timelines without the companion, for when its code cannot be run."""
        for recording in self._run.recordings:
            self._browsed_step = recording.step
            alone = recording._replace(events=self._timed(recording.events), step=())
            RecordedRun(Request(_Bystander), [alone]).replay(self)

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        launch = launch._replace(step=launch.step or self._browsed_step)
        timeline = Timeline(launch, invocation, reducer, self._scratch)
        self.timelines.append(timeline)
        return lambda block: timeline.take(block, self._now_ms, self._pause)

    def end(self, result: Result) -> None:
        self.timelines[-1].finish(result)

    def _body_raised(self, error: BaseException) -> None:
        self.body_locals = local_variables(error, Fault.of(error, "body"), self._run.secrets)

    def _timed(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            self._now_ms = event.at_ms
            yield event
