"""The worker that replays a recording through the companion and answers the app's questions.

It has one thread: the replay pauses between pieces, and there it serves whatever the app last
asked for. Readouts go out at frame rate, never a message a record.
"""

import io
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from engine.authoring.loading import load
from engine.authoring.parameters import keywords_for
from engine.debugger.search import Query, search
from engine.debugger.time_travel import TimeTravel
from engine.debugger.timeline import Timeline
from engine.execution import watchdog
from engine.execution.expressions import refinement
from engine.isolation.channel import Channel
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.result import Result
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    Detail,
    Problem,
    Raised,
    Readout,
    RecorderEnded,
    RecordingHandle,
    Response,
    Shown,
    StepSummary,
    Viewpoint,
)
from workbench.workers.sources import author_files

_READOUT_SECONDS = 0.07
_ROW_CHARACTERS = 500
_PLOT_POINTS = 10


def inspect(
    channel: Channel, handle: RecordingHandle, view: Viewpoint, namespace: str, live: bool
) -> None:
    """Serves until the app ends it. `live`: the recording is still being written."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to clean up
    # Loaded here, under a watch, so that the app hears of a syntax error before any readout.
    loaded = watchdog.call(watchdog.Watch(float("inf"), 0), load, handle.request.companion)
    channel.send(described := CompanionInfo.of(loaded))
    try:
        keywords_for(loaded.cls, handle.request.options.params)
        refinement(handle.request.options)
    except InvalidRequest as error:
        channel.send(Problem(str(error), refused=handle.request.options))
    else:
        _Inspector(channel, handle, view, namespace, live, described.is_task).replay()


def browse(
    channel: Channel, handle: RecordingHandle, view: Viewpoint, namespace: str, live: bool
) -> None:
    """Like `inspect`, with the records alone: for a companion that cannot be run."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _Inspector(channel, handle, view, namespace, live, is_task=False).browse()


class _Inspector:
    def __init__(
        self,
        channel: Channel,
        handle: RecordingHandle,
        view: Viewpoint,
        namespace: str,
        live: bool,
        is_task: bool,
    ) -> None:
        self._channel = channel
        self._view = view
        self._namespace = namespace
        self._live = live
        self._watched_live = live
        self._is_task = is_task
        self._has_companion = True
        self._refine = refinement(handle.request.options)
        self._travel = TimeTravel(handle.run(self._wait_for_output), self._pause)
        self._result: Result | None = None
        self._finished = False
        self._files: frozenset[str] = frozenset()
        self._next_readout = time.monotonic() + _READOUT_SECONDS
        self._last_sent: object = None  # what the last readout stood for
        self._shown: object = None  # and the last envelope

    def replay(self) -> None:
        try:
            self._result = self._travel.replay()
            if self._result.refusal:
                self._channel.send(Problem(self._result.refusal, self._result.provenance.fault))
                self._result = None
        except FixtureError as error:
            self._channel.send(Problem(str(error)))
        self._files = author_files()
        self._serve_forever()

    def browse(self) -> None:
        self._has_companion = False
        self._travel.browse()
        self._serve_forever()

    def search(self, query: Query, start: int, backwards: bool) -> int | None:
        """-1 if nothing matches. None if the app asked for something else first."""
        if (timeline := self._timeline()) is None:
            return -1
        found = search(timeline, query, start, backwards, abandoned=self._channel.ready)
        return -1 if found is None and not self._channel.ready() else found

    def detail(self, index: int) -> Detail | None:
        timeline = self._timeline()
        if timeline is None or not 0 <= index < len(timeline):
            return None
        return Detail(index, timeline.record(index), timeline.arrival_ms(index))

    def _serve_forever(self) -> None:
        self._finished = True
        while True:
            self._serve(readout_due=True)
            self._channel.ready(None)

    def _pause(self) -> None:
        self._serve(readout_due=time.monotonic() > self._next_readout)

    def _wait_for_output(self) -> bool:
        """The spool is read once more after the recorder has ended, for what it wrote last."""
        was_live = self._live
        if was_live:
            self._channel.ready(0.01)
            self._pause()
        return was_live

    def _serve(self, readout_due: bool) -> None:
        while self._channel.ready():
            message = self._channel.receive()
            if isinstance(message, Viewpoint):
                self._view, readout_due = message, True
            elif isinstance(message, RecorderEnded):
                self._live = False
            elif isinstance(message, Ask):
                with _unheard():
                    self._channel.send(Response(getattr(self, message.method)(*message.args)))
        if not readout_due:
            return
        timelines = self._travel.timelines
        state = self._view, self._finished, len(timelines), timelines and len(timelines[-1])
        if state != self._last_sent:
            started = time.monotonic()
            with _unheard():
                self._channel.send(self._readout())
            # A large state makes readouts slow. The replay keeps most of the time for itself.
            self._next_readout = time.monotonic() + max(
                _READOUT_SECONDS, 4 * (time.monotonic() - started)
            )
            self._last_sent = state

    def _timeline(self) -> Timeline | None:
        timelines, step = self._travel.timelines, self._view.step
        if self._has_steps():
            return timelines[step] if step is not None and step < len(timelines) else None
        return timelines[0] if timelines else None

    def _has_steps(self) -> bool:
        return self._is_task or any(timeline.step for timeline in self._travel.timelines[:1])

    def _readout(self) -> Readout:
        view, timeline = self._view, self._timeline()
        records = len(timeline) if timeline else 0
        cursor = records - 1 if view.cursor is None else min(view.cursor, records - 1)
        rows = []
        if timeline is not None:
            rows = timeline.rows(cursor - view.height - 4, cursor + view.height + 4)
        for row in rows:
            row.record.text = row.record.text[:_ROW_CHARACTERS]
        debugged = timeline if self._has_companion else None
        return Readout(
            view=view,
            finished=self._finished,
            argv=() if timeline is None else timeline.argv,
            output_bytes=sum(sum(each.store.sizes.values()) for each in self._travel.timelines),
            steps=self._steps() if self._has_steps() else [],
            records=records,
            rows=rows,
            moment=None if debugged is None else debugged.moment(cursor),
            growth=None if debugged is None else debugged.meter.growth(_PLOT_POINTS),
            streaming=debugged is None or bool(debugged.streams),
            raised=self._raised(),
            shown=self._envelope(debugged, cursor),
            files=self._files,
        )

    def _envelope(self, timeline: Timeline | None, cursor: int) -> Shown | None:
        """What the envelope pane should show, if that has changed."""
        at = None
        if timeline is not None and self._view.cut_here:
            kind, at = "cut off", cursor
        elif timeline is not None and timeline.step and timeline.result:
            kind, result = "step", timeline.result
        elif self._result:
            kind, result = "final", self._result
        elif timeline is not None and self._watched_live:
            kind, at = "provisional", len(timeline) - 1
        else:
            return None
        if self._shown == (kind, self._view.step, at):
            return None
        self._shown = kind, self._view.step, at
        if timeline is not None and at is not None:
            result = timeline.result_at(at)
            result = result if timeline.step else self._refine(result)
        return Shown.of(result, kind, self._namespace)

    def _steps(self) -> list[StepSummary]:
        steps = []
        for timeline in self._travel.timelines:
            name, result = " / ".join(timeline.step), timeline.result
            if result and self._has_companion:
                code = result.error["Code"] if result.error else None
                steps.append(StepSummary(name, result.outcome, code, result.reasons, len(timeline)))
            else:
                steps.append(StepSummary(name, None, None, (), len(timeline)))
        report = self._result and self._result.provenance.task
        recorded = {timeline.step for timeline in self._travel.timelines}
        for step in report.steps if report else ():
            if (step.name,) not in recorded:
                steps.append(StepSummary(step.name, step.outcome, step.code, step.reasons, None))
        return steps

    def _raised(self) -> Raised | None:
        for number, timeline in enumerate(self._travel.timelines):
            if timeline.fault and not timeline.fault.unsupported:
                return Raised(timeline.fault, number if timeline.step else None, timeline.fault_at)
        fault = self._result and self._result.provenance.fault
        return Raised(fault, None, None) if fault and not fault.unsupported else None


@contextmanager
def _unheard() -> Iterator[None]:
    """Answering a question gives records to the hooks again. The log has heard them once."""
    with redirect_stdout(_Void()), redirect_stderr(_Void()):
        yield


class _Void(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)
