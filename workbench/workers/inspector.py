"""The worker that replays a recording through the companion and answers the app's questions.

It has one thread: the replay pauses between pieces, and there it serves whatever the app last
asked for. Readouts go out at frame rate, never a message a record. Once the replay has ended, the
time between questions goes to looking for blind spots and origins.
"""

import gc
import io
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from engine.answer.answer import Answer, answer_to, with_answer
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from engine.authoring.parameters import keywords_for
from engine.debugger.search import FilteredRecords
from engine.debugger.timeline import TimeTravel
from engine.execution import watchdog
from engine.execution.events import STDERR
from engine.execution.request import Options, Request, refinement
from engine.isolation.child import Channel
from engine.recording.recording import RecordedRun
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.result import Result
from engine.routing import FALLBACK
from workbench.workers.jobs import author_files
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    InspectorSetup,
    ListWindow,
    Problem,
    Raised,
    Readout,
    RecorderEnded,
    RecordingHandle,
    ResultView,
    StepSummary,
    Viewpoint,
)
from workbench.workers.study import Study

_READOUT_SECONDS = 0.07
_QUICK_SECONDS = 0.015  # work that a key press can wait for
_IDLE_SECONDS = 0.3
_PLOT_POINTS = 10


def inspect(channel: Channel, setup: InspectorSetup) -> None:
    """Serves until the app ends it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to clean up
    if setup.records_only:
        _Server(channel, setup).browse()
        return
    handle = setup.handle
    answer = answer_to(handle.run()) if handle.is_of_exec and not setup.is_live else None
    debugged = _run_to_debug(handle, answer)
    request = debugged.request if debugged else handle.request
    # Loaded here, under a watch, so that the app hears of a syntax error before any readout.
    loaded = watchdog.call(watchdog.Watch(float("inf"), 0), load, request.companion)
    try:
        keywords_for(loaded.cls, request.options.params)
        refinement(request.options)
    except InvalidRequest as error:
        channel.send(Problem(str(error), refused=handle.request.options))
    else:
        companion = CompanionInfo.of(request.companion, loaded)
        _Server(channel, setup, companion, debugged).replay(answer)


def _run_to_debug(handle: RecordingHandle, answer: Answer | None) -> RecordedRun | None:
    """The run as a recognized companion reads it. None for the request's own, on all the output."""
    run, wanted = handle.run(), handle.focus or handle.request.companion
    shares = answer.shares if answer else ()
    if handle.focus or wanted != FALLBACK or len(shares) != 1:
        shares = tuple(each for each in shares if each.request.companion == wanted)
    if shares and (shares[0].prefix or shares[0].foreign):
        return shares[0].of(run)
    companion = shares[0].request.companion if shares else wanted
    if companion == run.request.companion:
        return None
    options = shares[0].request.options if shares else Options()
    return run._replace(request=Request(companion, (), options))


@contextmanager
def _silenced() -> Iterator[None]:
    """Answering a question calls the hooks again, and what they print is in the log already."""
    with redirect_stdout(_Void()), redirect_stderr(_Void()):
        yield


class _Void(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class _Server:
    """Shares one thread between the replay, the app's questions and the search for suspects."""

    def __init__(
        self,
        channel: Channel,
        setup: InspectorSetup,
        companion: CompanionInfo | None = None,
        debugged: RecordedRun | None = None,
    ) -> None:
        self._channel = channel
        self._live = setup.is_live
        travel = TimeTravel(debugged or setup.handle.run(self._wait_for_output), self._pause)
        self._state = _ReplayState(travel, setup, companion)
        # Until a command under exec has ended, it is not known who reads its output.
        self._is_stand_in = setup.is_live and setup.handle.is_of_exec
        self._is_another_run = debugged is not None
        self._next_readout = time.monotonic() + _READOUT_SECONDS
        self._last_sent: object = None  # what the last readout stood for
        self._last_asked = 0.0
        self._effect_is_slow = False

    def replay(self, answer: Answer | None) -> None:
        try:
            result = self._state.travel.replay()
            if result.refusal:
                self._channel.send(Problem(result.refusal, result.provenance.fault))
            elif not self._is_stand_in:
                self._state.conclude(None if self._is_another_run else result, answer)
        except FixtureError as error:
            self._channel.send(Problem(str(error)))
        self._state.files = author_files()
        self._serve_forever()

    def browse(self) -> None:
        self._state.travel.browse()
        handle = self._state.handle
        if handle.is_of_exec and not self._is_stand_in:  # the agent got an answer even so
            self._state.conclude(None, answer_to(handle.run()))
        self._serve_forever()

    def _serve_forever(self) -> None:
        self._state.finished = True
        gc.freeze()  # a collection of all that is loaded would hold up a step
        self._send_if_changed()
        while True:
            started = time.process_time()
            if not self._state.advance():
                self._send_if_changed()
                self._channel.ready(None)
                self._serve()
                continue
            was_slow = time.process_time() - started > _QUICK_SECONDS
            self._serve()
            # Work that comes in large pieces waits until the user has stopped pressing keys.
            while was_slow and (rest := self._last_asked + _IDLE_SECONDS - time.monotonic()) > 0:
                self._channel.ready(rest)
                self._serve()

    def _pause(self) -> None:
        self._state.advance()
        self._serve()

    def _wait_for_output(self) -> bool:
        """The spool is read once more after the recorder has ended, for what it wrote last."""
        was_live = self._live
        if was_live:
            self._channel.ready(0 if self._state.advance() else 0.01)
            self._serve()
        return was_live

    def _serve(self) -> None:
        readout_due = time.monotonic() > self._next_readout
        while self._channel.ready():
            message, self._last_asked = self._channel.receive(), time.monotonic()
            if isinstance(message, Viewpoint):
                self._state.view, readout_due = message, True
            elif isinstance(message, RecorderEnded):
                self._live = False
            elif isinstance(message, Ask):
                self._channel.send(self._answer(message))
        if readout_due:
            self._send_if_changed()

    def _send_if_changed(self) -> None:
        started = time.monotonic()
        if (progress := self._state.progress()) != self._last_sent:
            self._last_sent = progress
            self._send_readout()
            # A large state makes readouts slow. The replay keeps most of the time for itself.
            spent = time.monotonic() - started
            self._next_readout = time.monotonic() + max(_READOUT_SECONDS, 4 * spent)

    @_silenced()
    def _answer(self, question: Ask) -> object:
        # A search can be long, and gives way to whatever the app asks next.
        abandoned = [self._channel.ready] if question.method is Study.search else []
        study = self._state.study
        return question.method(study, *question.args, *abandoned) if study else None

    @_silenced()
    def _send_readout(self) -> None:
        """Where the record's effect is slow to find, it follows once the user has paused."""
        readout, study = self._state.readout(), self._state.study
        if study and readout.studied and readout.cursor >= 0:
            if self._effect_is_slow:
                self._channel.send(readout)
                readout = readout._replace(result=None)
                if self._channel.ready(_IDLE_SECONDS):
                    self._last_sent = None
                    return
            started = time.process_time()
            readout = readout._replace(effect=study.effect(readout.cursor))
            self._effect_is_slow = time.process_time() - started > _QUICK_SECONDS
        self._channel.send(readout)


class _ReplayState:
    """All that the inspector knows of one replay, and what it tells the app from a viewpoint."""

    def __init__(
        self, travel: TimeTravel, setup: InspectorSetup, companion: CompanionInfo | None
    ) -> None:
        self.travel = travel
        self.handle = setup.handle
        self.view = setup.view
        self.result: Result | None = None
        self.finished = False
        self.files: frozenset[str] = frozenset()
        self._setup = setup
        self._companion = companion
        self._last_result_was: object = None  # its kind, step and record
        self._studies: list[Study] = []

    @property
    def studies(self) -> list[Study]:
        """One for each timeline so far."""
        for timeline in self.travel.timelines[len(self._studies) :]:
            # A built-in that was only recognized leaves the lines of all other tools to log.
            name = self._companion.companion if self._companion else FALLBACK
            is_judged = name == self.handle.request.companion or name not in built_in_names()
            step = len(self._studies) if timeline.step else None
            self._studies.append(Study(timeline, step, self.handle.request.options, is_judged))
        return self._studies

    @property
    def study(self) -> Study | None:
        """That of the timeline on view. A task's list of steps has none."""
        studies, step = self.studies, self.view.step if self._has_steps() else 0
        return studies[step] if step is not None and step < len(studies) else None

    def conclude(self, result: Result | None, answer: Answer | None) -> None:
        """`result` is that of the request's own companion, if that is the one that was replayed."""
        if not answer:
            self.result = result
            return
        if result is None and self._companion and not answer.serves_all:
            result = self.handle.run().replay()
        self.result = with_answer(result, answer)

    @_silenced()
    def advance(self) -> bool:
        """Do a little of the work that nobody has asked for yet. False if there is none."""
        selection = self._selection()
        if selection is not None and not selection.is_complete:
            selection.advance()
            return True
        return bool(self._companion and self.finished) and any(map(Study.advance, self.studies))

    def progress(self) -> object:
        """It changes when a new readout is worth sending."""
        selection = self._selection()
        filtered = selection is not None and (selection, selection.percent_read, len(selection) > 0)
        return self.view, self.finished, filtered, [study.progress for study in self.studies]

    def readout(self) -> Readout:
        view, study, studies = self.view, self.study, self.studies
        cursor, listing = study.listing(view) if study else (-1, ListWindow())
        suspects = None
        if self.finished and all(each.suspects is not None for each in studies):
            suspects = [suspect for each in studies for suspect in each.suspects or ()]
        debugged = study if self._companion else None
        return Readout(
            view=view,
            companion=self._companion,
            finished=self.finished,
            argv=study.timeline.argv if study else (),
            output_bytes=sum(sum(each.store.sizes.values()) for each in self.travel.timelines),
            steps=self._steps() if self._has_steps() else [],
            records=len(study.timeline) if study else 0,
            cursor=cursor,
            listing=listing,
            suspects=suspects,
            studied=self.finished and all(each.is_done for each in studies),
            moment=debugged.timeline.moment(cursor, view.opened) if debugged else None,
            growth=debugged.timeline.meter.growth(_PLOT_POINTS) if debugged else None,
            streaming=not debugged or bool(debugged.timeline.streams),
            has_stderr=bool(study and study.timeline.store.sizes[STDERR]),
            error_code=debugged.error_code if debugged else None,
            unlisted_exit_code=debugged.unlisted_exit_code if debugged else None,
            is_recognized=debugged.is_recognized if debugged else None,
            raised=self._raised(),
            result=self._result_view(debugged, cursor),
            files=self.files,
        )

    def _selection(self) -> FilteredRecords | None:
        return study.selection(self.view.only) if (study := self.study) else None

    def _raised(self) -> Raised | None:
        for study in self.studies:
            timeline = study.timeline
            if timeline.fault and not timeline.fault.unsupported:
                return Raised(timeline.fault, study.step, timeline.fault_at, timeline.fault_locals)
        fault = self.result and self.result.provenance.fault
        if fault and not fault.unsupported:
            return Raised(fault, None, None, self.travel.body_locals)
        for study in self.studies:
            if early := study.timeline.early_fault:
                return Raised(
                    early.fault, study.step, early.position, early.variables, is_early=True
                )
        return None

    def _has_steps(self) -> bool:
        is_task = self._companion is not None and self._companion.is_task
        return is_task or any(timeline.step for timeline in self.travel.timelines[:1])

    def _result_view(self, study: Study | None, cursor: int) -> ResultView | None:
        """What the envelope pane should show, if that has changed."""
        at = None
        if study and self.view.cut_here:
            kind, at = "cut off", cursor
        elif study and study.timeline.step and study.timeline.result:
            kind, result = "step", study.timeline.result
        elif self.result:
            if self.view.wants_answer and not self.result.provenance.answer:
                self.conclude(self.result, answer_to(self.handle.run()))
                self._last_result_was = None
            kind, result = "final", self.result
        elif study and self._setup.is_live:
            kind, at = "provisional", len(study.timeline) - 1
        else:
            return None
        if self._last_result_was == (kind, self.view.step, at):
            return None
        self._last_result_was = kind, self.view.step, at
        if study and at is not None:
            result = study.refine(study.timeline.result_at(at))
        handle = self.handle if kind == "final" else None
        return ResultView.of(result, kind, self._setup.namespace, handle)

    def _steps(self) -> list[StepSummary]:
        steps = []
        for timeline in self.travel.timelines:
            name, result = " / ".join(timeline.step), timeline.result
            if result and self._companion:
                code = result.error["Code"] if result.error else None
                steps.append(StepSummary(name, result.outcome, code, result.reasons, len(timeline)))
            else:
                steps.append(StepSummary(name, None, None, (), len(timeline)))
        report = self.result and self.result.provenance.task
        recorded = {timeline.step for timeline in self.travel.timelines}
        for step in report.steps if report else ():
            if (step.name,) not in recorded:
                steps.append(StepSummary(step.name, step.outcome, step.code, step.reasons, None))
        return steps
