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

from engine.answer import Answer, answer_to
from engine.authoring.loading import load
from engine.authoring.parameters import keywords_for
from engine.debugger.timeline import TimeTravel
from engine.execution import watchdog
from engine.execution.request import Options, Request, refinement
from engine.isolation.channel import Channel
from engine.recording.recording import RecordedRun
from engine.result.errors import FixtureError, InvalidRequest
from engine.routing import FALLBACK
from workbench.workers.jobs import author_files
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    InspectorSetup,
    Problem,
    RecorderEnded,
    RecordingHandle,
    Response,
    Viewpoint,
)
from workbench.workers.replay_state import ReplayState

_READOUT_SECONDS = 0.07
_QUICK_SECONDS = 0.015  # work that a key press can wait for
_IDLE_SECONDS = 0.3


def inspect(channel: Channel, setup: InspectorSetup) -> None:
    """Serves until the app ends it."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to clean up
    if setup.records_only:
        _Inspector(channel, setup).browse()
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
        _Inspector(channel, setup, companion, debugged).replay(answer)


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


class _Inspector:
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
        self._state = ReplayState(travel, setup, companion)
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
            if not self._advance():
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

    def _advance(self) -> bool:
        with _silenced():
            return self._state.advance()

    def _pause(self) -> None:
        self._advance()
        self._serve()

    def _wait_for_output(self) -> bool:
        """The spool is read once more after the recorder has ended, for what it wrote last."""
        was_live = self._live
        if was_live:
            self._channel.ready(0 if self._advance() else 0.01)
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
                with _silenced():
                    self._channel.send(Response(self._answer(message)))
        if readout_due:
            self._send_if_changed()

    def _send_if_changed(self) -> None:
        started = time.monotonic()
        if (progress := self._state.progress()) != self._last_sent:
            self._last_sent = progress
            with _silenced():
                self._send_readout()
            # A large state makes readouts slow. The replay keeps most of the time for itself.
            spent = time.monotonic() - started
            self._next_readout = time.monotonic() + max(_READOUT_SECONDS, 4 * spent)

    def _answer(self, question: Ask) -> object:
        # A search can be long, and gives way to whatever the app asks next.
        abandoned = [self._channel.ready] if question.method == "search" else []
        return getattr(self._state, question.method)(*question.args, *abandoned)

    def _send_readout(self) -> None:
        """Where the record's effect is slow to find, it follows once the user has paused."""
        readout = self._state.readout()
        if readout.studied and readout.cursor >= 0:
            if self._effect_is_slow:
                self._channel.send(readout)
                readout = readout._replace(result=None)
                if self._channel.ready(_IDLE_SECONDS):
                    self._last_sent = None
                    return
            started = time.process_time()
            readout = readout._replace(effect=self._state.effect(readout.cursor))
            self._effect_is_slow = time.process_time() - started > _QUICK_SECONDS
        self._channel.send(readout)


@contextmanager
def _silenced() -> Iterator[None]:
    """Answering a question calls the hooks again, and what they print is in the log already."""
    with redirect_stdout(_Void()), redirect_stderr(_Void()):
        yield


class _Void(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)
