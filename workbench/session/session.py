"""One run in the debugger: the inspector that replays its recording, and what is on view.

Invariant: only `run` starts the native command. Everything else, from saving the companion's file
to changing an option, starts a new inspector, and the old one stays until the new one has answered.
"""

import asyncio
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.answer.call import Call
from engine.authoring.loading import split_path
from engine.authoring.names import resolve
from engine.debugger.origins import ItemPlace
from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, Pin
from engine.execution.request import Options, Request
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.fixture import Fixture, Origin
from engine.recording.frames import SPOOL_LIMIT
from engine.recording.replaying import Replayable, replayable
from engine.result.errors import InvalidRequest
from engine.routing import FALLBACK
from engine.system import relative_path
from workbench.session.commands import TypedCommand, exec_pin, run_line, with_options
from workbench.session.envelope import CurrentEnvelope, EnvelopeComparison
from workbench.session.fixture_checks import CompanionChecks
from workbench.session.navigation import Navigation
from workbench.session.recording import CurrentRecording
from workbench.session.watcher import Watcher
from workbench.workers.jobs import Altered, RecordingEnd
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    InspectorSetup,
    Problem,
    ReadLines,
    Readout,
    RecorderEnded,
    RecordingHandle,
    ResultView,
    Viewpoint,
)
from workbench.workers.study import Study
from workbench.workers.worker import Inspection

Debugged = TypedCommand | Request | Fixture | Replayable

_READOUT_WAIT = 0.025  # seconds


class Session:
    """Debugs a command to run, a fixture or a kept run. With no `pin`, at the subject's own.

    Nothing starts until `open`. After that, `on_change` is called whenever there is more to draw.
    `fixtures` is given to a session that visits one of another session's fixtures.
    """

    def __init__(
        self,
        subject: Debugged,
        pin: Pin | None = None,
        patience: float = DEFAULT_PATIENCE,
        spool_limit: int = SPOOL_LIMIT,
        fixtures: CompanionChecks | None = None,
    ) -> None:
        # The words of a command that is run as `exec` would run it.
        self.typed = subject.words if isinstance(subject, TypedCommand) else None
        if isinstance(subject, TypedCommand):
            subject, pin = Request(FALLBACK, *subject), pin or exec_pin()
        self.request = subject if isinstance(subject, Request) else subject.run.request
        handle = None if isinstance(subject, Request) else _stored_handle(subject)
        self.recording = CurrentRecording(handle, patience, spool_limit)
        if handle and handle.is_of_exec:
            self.typed = Call.read(handle.call).command or None
        self.fixture = subject if isinstance(subject, Fixture) else None
        # These describe a recording that was opened, until the command is run again.
        self.kept: Replayable | None = None
        self.origin: Origin | None = None
        self.title = ""
        self.comparison = EnvelopeComparison()
        if isinstance(subject, Fixture):
            pin = pin or subject.pins[0]
            self.origin, self.title = subject.origin, relative_path(subject.path)
            self.comparison.expect_fixture(subject, pin)
        elif isinstance(subject, Replayable):
            pin = pin or subject.pin
            self.kept, self.origin = subject, Origin.of_kept_run(subject)
            self.title = f"run {subject.kept.id}"
            self.comparison.expect_answer(subject)
        self.envelope = CurrentEnvelope(pin or Pin.of(DEFAULT_FORMAT))
        self.navigation = Navigation(self._on_move, self.ask)
        self.navigation.view = Viewpoint(wants_answer=self.envelope.pin.format == ANSWER)
        self.is_a_visit = fixtures is not None
        self.fixtures = fixtures or CompanionChecks(patience, self.fixture)
        self.on_change: Callable[[], None] = lambda: None
        self.loaded: CompanionInfo | None = None
        self.final: ResultView | None = None  # the result of the whole run
        self.problem: Problem | None = None
        self.log = ""  # what the companion has printed
        self.has_run = False
        self.is_saved = False  # the run that was made here
        self.patience = patience
        self._current: Inspection | None = None
        self._candidate: Inspection | None = None  # started, and yet to answer
        # The companion that the user chose, or that a fixture names, for the next run too.
        self._chosen_companion = str(self.request.companion) if self.fixture else None
        self._beyond_spool: ResultView | None = None
        self._recorded_argv: tuple[str, ...] = ()
        self._has_new_recording = True  # so the next inspector starts with a new view
        self._redraw: asyncio.TimerHandle | None = None
        self._watcher = Watcher(self._on_file_saved)

    @property
    def command(self) -> str:
        """As a person would type it, without the flags that a companion adds."""
        if saved := self.request.options.input:
            return f"< {saved}"
        return self._words[2] if self._words[:-1] == ("sh", "-c") else shlex.join(self._words)

    @property
    def command_line(self) -> str:
        """The call of workbench that gives the envelope on view."""
        return run_line(self.request, self.envelope.pin, self.typed)

    @property
    def _words(self) -> tuple[str, ...]:
        own, program = self.loaded.command if self.loaded else (), self.request.options.program
        words = (*own, *self.request.args)
        return self.typed or ((*program, *words[1:]) if program else words)

    @property
    def companion(self) -> str:
        """The one that is being debugged."""
        focus = self.recording.handle and self.recording.handle.focus
        return focus or str(self.request.companion)

    @property
    def readers(self) -> tuple[ReadLines, ...]:
        return self.final.readers if self.final else ()

    @property
    def replaying(self) -> bool:
        return bool(self._candidate or (self._current and not self.readout.finished))

    @property
    def readout(self) -> Readout:
        return self.navigation.readout

    @property
    def shows_whole_run(self) -> bool:
        """Whether the envelope on view is the one whose items were traced to their records."""
        result = self.envelope.result
        return bool(result and result.kind in ("final", "step") and not self._beyond_spool)

    @property
    def lists_steps(self) -> bool:
        is_task = (self.loaded and self.loaded.is_task) or self.readout.steps
        return bool(is_task) and self.navigation.view.step is None

    @property
    def command_differs(self) -> bool:
        """Whether an edit or a parameter has changed the command since it was recorded."""
        argv = self.readout.argv if self.navigation.view.step is None else ()
        return bool(argv and self._recorded_argv and not self.typed) and argv != self._recorded_argv

    @property
    def companion_file(self) -> str | None:
        located = split_path(self.companion)
        return located[0] if located else self.loaded and self.loaded.file

    @property
    def folder(self) -> str:
        """Where the command would run: for a fixture, where it was recorded, if that is there."""
        recorded_in = self.origin and self.origin.folder
        if recorded_in and recorded_in.is_dir() and not self.request.options.cwd:
            return str(recorded_in)
        return os.path.abspath(self.request.options.cwd or os.curdir)

    async def to_origin(self, item: ItemPlace) -> bool:
        """Go to the record that an item came from. False if none can be found."""
        if quotations := self.envelope.quotations:
            position = await self.ask(Study.origin_like, quotations.items[item])
        else:
            position = await self.ask(Study.origin, item)
        if position is not None:
            self.navigation.jump_to(position)
        return position is not None

    def set_format(self, format: str) -> None:
        self.envelope.set_format(format)
        self.navigation.look(wants_answer=self.navigation.view.wants_answer or format == ANSWER)
        self._changed()

    def open(self) -> None:
        self._watcher.add(filter(None, [self.companion_file]))
        self._examine_fixtures()
        if self.recording.handle:
            self._inspect()
        else:
            self.run()

    def run(self) -> None:
        """Start the command, and record it in place of the recording in hand."""
        if not self.request.options.cwd and self.folder != os.getcwd():
            self.request = with_options(self.request, cwd=self.folder)
        self.has_run, self.is_saved, self._has_new_recording = True, False, True
        self.kept, self.origin, self.title, self.comparison = None, None, "", EnvelopeComparison()
        self._send(RecorderEnded())
        if self.typed:
            options = self.request.options._replace(program=None)
            self.request = Request(FALLBACK, self.typed, options)
        namespace = self.envelope.pin.namespace
        self.recording.record(self.request, bool(self.typed), namespace, self._on_recorded)
        self._inspect()

    def replay(self, options: Options | None = None) -> None:
        """Put the recording through the companion's code as it is now."""
        if self.recording.handle:
            self._beyond_spool = None
            pending = self._candidate.setup.handle.request.options if self._candidate else None
            self._inspect(options or pending)
        else:
            self.request = self.request._replace(options=options or self.request.options)
            self.problem = Problem("Nothing has been run yet. Press r to run the command.")
            self._changed()

    def read_with(self, companion: str, takes_any_command: bool = False) -> None:
        """Debug the same recording with another companion. Raises InvalidRequest or Problem."""
        self.recording.restore()
        handle = self.recording.require_handle()
        if self.typed and self.recording.running:
            raise InvalidRequest("The command is still running. Press x to stop it.")
        companion = resolve(companion)
        readers = [each.companion for each in self.readers]
        if handle.is_of_exec and companion in (*readers, handle.request.companion):
            handle = handle._replace(focus=companion)  # the answer stays as it is
        else:
            if takes_any_command:
                request = self.request.with_companion(companion)._replace(args=self._words)
                handle = handle._replace(request=with_options(request, program=None))
            handle, self._chosen_companion = self._with_companion(handle, companion), companion
            if not self.kept:  # a kept run is still compared with what the agent got
                self.comparison = EnvelopeComparison()
            self.fixture, self.is_saved = None, False
        self.recording.handle, self.request = handle, handle.request
        self.loaded, self._has_new_recording = None, True
        self.open()

    def _with_companion(self, handle: RecordingHandle, companion: str) -> RecordingHandle:
        if self.kept:
            self.kept = replayable(self.kept.kept, companion)
            return _stored_handle(self.kept)
        run = handle.run().with_companion(companion)
        return handle._replace(request=run.request, call=run.call, focus=None)

    def note_saved(self, path: Path) -> None:
        """The run has been saved as the fixture at `path`."""
        self.is_saved = True
        if self.fixture and os.path.realpath(path) == os.path.realpath(self.fixture.path):
            self.comparison.expect_fixture(self.fixture, self.envelope.pin)
            self._compare()
        self.fixtures.examine(self.companion)

    async def alter(self, job: Callable[..., Altered], *args: Any) -> None:
        await self.recording.alter(job, *args)
        self.navigation.jump_to(None)
        self._inspect()

    def restore(self) -> None:
        self.recording.restore()
        self._inspect()

    async def ask(self, method: Callable[..., Any], *args: Any) -> Any:
        """What that method of the inspector's Study returns. None if there is none."""
        return await self._current.ask(Ask(method, args)) if self._current else None

    def close(self) -> None:
        self._watcher.close()
        if not self.is_a_visit:
            self.fixtures.close()
        self.recording.close()
        self._dismiss(self._candidate)
        self._dismiss(self._current)

    def _on_file_saved(self) -> None:
        self.replay()
        self._examine_fixtures()

    def _examine_fixtures(self) -> None:
        if not self.is_a_visit:
            self.fixtures.examine(self.companion)

    def _on_move(self, view: Viewpoint) -> None:
        self._send(view)
        self.comparison.moved_to(view)
        # The readout is usually quicker than this, and then one redraw serves for both.
        loop = asyncio.get_running_loop()
        self._redraw = self._redraw or loop.call_later(_READOUT_WAIT, self._changed)

    def _changed(self) -> None:
        if self._redraw:
            self._redraw.cancel()
        self._redraw = None
        self.on_change()

    def _inspect(self, options: Options | None = None, records_only: bool = False) -> None:
        self._dismiss(self._candidate)
        if handle := self.recording.handle:
            if options:
                handle = handle._replace(request=handle.request._replace(options=options))
            view = self._first_view() if self._has_new_recording else self.navigation.view
            namespace, is_live = self.envelope.pin.namespace, self.recording.running
            setup = InspectorSetup(handle, view, namespace, is_live, records_only)
            self._candidate = Inspection(setup, self.patience, self._on_message)
        self._changed()

    def _first_view(self) -> Viewpoint:
        view = self.navigation.view
        return Viewpoint(height=view.height, wants_answer=view.wants_answer)

    def _dismiss(self, inspection: Inspection | None) -> None:
        if inspection:
            inspection.close()
        if inspection is self._candidate:
            self._candidate = None
        if inspection is self._current:
            self._current = None

    def _send(self, message: object) -> None:
        for inspection in filter(None, (self._current, self._candidate)):
            inspection.send(message)

    def _on_recorded(self, recorded: RecordingEnd) -> None:
        if recorded.refusal:
            self._dismiss(self._candidate)
            self._has_new_recording, self.loaded = False, recorded.loaded or self.loaded
            self._fail(recorded.refusal)
        self.problem = recorded.lost or self.problem
        self._beyond_spool = recorded.beyond_spool
        if recorded.beyond_spool:
            self.final = recorded.beyond_spool
            self.envelope.show(self.final)
        if recorded.as_exec and (handle := self.recording.handle):
            # Who reads the output is known only now.
            if self._chosen_companion and self._chosen_companion != handle.request.companion:
                handle = self._with_companion(handle, self._chosen_companion)
            self.recording.handle, self.request = handle, handle.request
            self.open()
        else:
            self._send(RecorderEnded())
        self._changed()

    def _on_message(self, inspection: Inspection, message: Readout | Problem) -> None:
        if isinstance(message, Readout):
            if inspection is self._candidate:
                self._promote(inspection, message.companion)
            self._show(inspection, message)
        else:
            self.log = inspection.log() or self.log
            if inspection is self._candidate or not inspection.alive:
                self._dismiss(inspection)
            if not inspection.setup.records_only:
                self._fail(message)
        self._changed()

    def _fail(self, problem: Problem) -> None:
        """Say what is wrong, and keep the records in view, if need be without the companion."""
        self.problem = problem
        if problem.fault and problem.fault.place:
            self._watcher.add([problem.fault.place.file])
        handle = self.recording.handle
        if self._current and (handle is None or self._current.setup.handle.source != handle.source):
            self._dismiss(self._current)
            self.navigation.readout = Readout()
        if not self._current and not self._candidate:
            self._inspect(records_only=True)

    def _promote(self, inspection: Inspection, loaded: CompanionInfo | None) -> None:
        """The new inspector has answered, and takes the old one's place."""
        self._dismiss(self._current)
        self._current, self._candidate, self.navigation.readout = inspection, None, Readout()
        if self._has_new_recording:
            self._has_new_recording, self._recorded_argv, self.final = False, (), None
            self.navigation.view = self._first_view()
            self.envelope.show(None)
        inspection.send(self.navigation.view)
        if loaded and self.recording.handle:
            self.loaded, self.problem = loaded, None
            self.request = inspection.setup.handle.request
            earlier, handle = self.companion, self.recording.handle._replace(request=self.request)
            if loaded.companion != str(self.request.companion):
                handle = handle._replace(focus=loaded.companion)
            self.recording.handle = handle
            if self.companion != earlier:
                self._examine_fixtures()
            self.comparison.begin(self.envelope.result)
            self._watcher.add(filter(None, [self.companion_file]))

    def _show(self, inspection: Inspection, readout: Readout) -> None:
        earlier, self.navigation.readout = self.readout, readout
        result = readout.result
        if result and result.kind == "final":
            self.final = result = self._beyond_spool or result
        if result:
            self.envelope.show(result)
        if inspection.setup.records_only:
            if result:
                self._compare()
            return
        self.log = inspection.log()
        self._watcher.add(readout.files)
        if readout.view.step is None:
            self._recorded_argv = self._recorded_argv or readout.argv
        raised = readout.raised
        if raised and raised.position is not None and not (raised.is_early or earlier.raised):
            self.navigation.jump_to(raised.position, step=raised.step)
        if readout.finished and self.comparison.is_due:
            self._compare()

    def _compare(self) -> None:
        final = None if self.recording.alterations else self.final
        self.comparison.compare(self.envelope, final, self.navigation.view)


def _stored_handle(subject: Fixture | Replayable) -> RecordingHandle:
    run, notices = subject.run, subject.notices if isinstance(subject, Replayable) else ()
    return RecordingHandle(run.request, tuple(run.recordings), call=run.call, notices=notices)
