"""One run in the debugger: the inspector that replays its recording, and what is on view.

Invariant: only `run` starts the native command. Everything else, from saving the companion's file
to changing an option, starts a new inspector, and the old one stays until the new one has answered.
"""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from engine.authoring.loading import split_path
from engine.envelope.pin import Pin
from engine.execution.request import Options, Request
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.difference import Difference, differences
from engine.fixtures.fixture import Fixture
from engine.recording.frames import SPOOL_LIMIT
from workbench.session.current_recording import CurrentRecording
from workbench.session.fitting import Fitting
from workbench.session.inspection import Inspection
from workbench.session.navigation import Navigation
from workbench.session.watcher import Watcher
from workbench.workers.jobs import Altered
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    ParameterHint,
    Problem,
    Readout,
    RecorderEnded,
    RecordingHandle,
    Shown,
    Viewpoint,
)
from workbench.workers.recorder import RecordingEnd

_READOUT_WAIT = 0.025  # seconds


class Session:
    def __init__(
        self,
        subject: Request | Fixture,
        pin: Pin,
        patience: float = DEFAULT_PATIENCE,
        spool_limit: int = SPOOL_LIMIT,
    ) -> None:
        self.fixture = subject if isinstance(subject, Fixture) else None
        self.request = subject.run.request if isinstance(subject, Fixture) else subject
        # These two describe a recording that was opened, until the command is run again.
        self.origin = self.fixture.origin if self.fixture else None
        self.title = os.path.relpath(self.fixture.path) if self.fixture else ""
        handle = (
            RecordingHandle(self.request, tuple(self.fixture.run.recordings))
            if self.fixture
            else None
        )
        self.recording = CurrentRecording(handle, patience, spool_limit)
        self.fitting = Fitting(pin)
        self.on_change: Callable[[], None] = lambda: None
        self.navigation = Navigation(self._moved, self.ask)
        self.loaded: CompanionInfo | None = None
        self.final: Shown | None = None
        self.problem: Problem | None = None
        self.changes: list[Difference] | None = None  # that the last replay made to the envelope
        self.log = ""
        self.has_run = False
        self.is_saved = False  # the run that was made here
        self._patience = patience
        self._current: Inspection | None = None
        self._candidate: Inspection | None = None
        self._before: Shown | None = None  # on screen when the replay in progress began
        self._changes_came_at = Viewpoint()
        self._beyond_spool: Shown | None = None
        self._first_argv: tuple[str, ...] = ()
        self._fresh = True  # the next inspector has another recording than the one on view
        self._redraw: asyncio.TimerHandle | None = None
        self._watcher = Watcher(self.replay)

    @property
    def replaying(self) -> bool:
        unfinished = (
            self._current and self._current.alive and self.readout and not self.readout.finished
        )
        return bool(self._candidate or unfinished)

    @property
    def readout(self) -> Readout | None:
        return self.navigation.readout

    @property
    def shows_whole_run(self) -> bool:
        """Whether the envelope on view is the one whose items were traced to their records."""
        shown = self.fitting.shown
        return bool(shown and shown.kind in ("final", "step") and not self._beyond_spool)

    @property
    def lists_steps(self) -> bool:
        is_task = (self.loaded and self.loaded.is_task) or (self.readout and self.readout.steps)
        return bool(is_task) and self.navigation.view.step is None

    @property
    def command_differs(self) -> bool:
        """Whether an edit or a parameter has changed the command since it was recorded."""
        argv = self.readout.argv if self.readout and self.navigation.view.step is None else ()
        return bool(argv and self._first_argv) and argv != self._first_argv

    @property
    def companion_file(self) -> str | None:
        companion = self.request.companion
        located = split_path(companion) if isinstance(companion, str) else None
        return located[0] if located else self.loaded and self.loaded.file

    @property
    def place_to_edit(self) -> tuple[str, int | None] | None:
        """A file, and the failing line if there is one."""
        raised = self.readout.raised if self.readout else None
        fault = self.problem.fault if self.problem else raised and raised.fault
        if fault and fault.place:
            return fault.place.file, fault.place.line
        return (self.companion_file, None) if self.companion_file else None

    @property
    def parameters(self) -> list[ParameterHint]:
        return self.loaded.parameters if self.loaded else []

    @property
    def wanted_options(self) -> Options:
        """Those in force, unless others were just asked for and refused."""
        return (self.problem and self.problem.refused) or self.request.options

    def open(self) -> None:
        self._watcher.add(filter(None, [self.companion_file]))
        if self.recording.handle:
            self._inspect()
        else:
            self.run()

    @property
    def folder(self) -> str:
        """Where the command would run: for a fixture, where it was recorded, if that is there."""
        recorded_in = self.origin and self.origin.folder
        if recorded_in and recorded_in.is_dir() and not self.request.options.cwd:
            return str(recorded_in)
        return os.path.abspath(self.request.options.cwd or os.curdir)

    def run(self) -> None:
        if not self.request.options.cwd and self.folder != os.getcwd():
            options = self.request.options._replace(cwd=self.folder)
            self.request = self.request._replace(options=options)
        self.has_run, self.is_saved, self._fresh = True, False, True
        self.origin, self.title, self.fitting.run_id = None, "", None
        self._tell(RecorderEnded())
        self.recording.record(self.request, self.fitting.pin.namespace, self._recorded)
        self._inspect()

    def replay(self, options: Options | None = None) -> None:
        """Put the recording through the companion's code as it is now."""
        if self.recording.handle:
            self._beyond_spool = None
            pending = self._candidate.handle.request.options if self._candidate else None
            self._inspect(options or pending)
        else:
            self.request = self.request._replace(options=options or self.request.options)
            self.problem = Problem("Nothing has been run yet. Press r to run the command.")
            self._changed()

    def replace_recording(self, handle: RecordingHandle) -> None:
        """Inspect another request, with its own view of output that is already recorded."""
        self.recording.restore()
        self.recording.handle, self.request, self._fresh = handle, handle.request, True
        self.loaded = None
        self.open()

    async def alter(self, function: Callable[..., Altered], *args: Any) -> None:
        await self.recording.alter(function, *args)
        self.navigation.jump_to(None)
        self._inspect()

    def restore(self) -> None:
        self.recording.restore()
        self._inspect()

    async def ask(self, question: Ask) -> Any:
        return await self._current.ask(question) if self._current else None

    def close(self) -> None:
        self._watcher.close()
        self.recording.close()
        self._dismiss(self._candidate)
        self._dismiss(self._current)

    def _moved(self, view: Viewpoint) -> None:
        self._tell(view)
        # The note of changes takes rows from the records. A new height is that note's own doing.
        if view._replace(height=0) != self._changes_came_at._replace(height=0):
            self.changes = None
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
            handle = handle._replace(
                request=handle.request._replace(options=options or handle.request.options)
            )
            view = (
                Viewpoint(height=self.navigation.view.height)
                if self._fresh
                else self.navigation.view
            )
            self._candidate = Inspection(
                *(handle, view, self.fitting.pin.namespace, self.recording.running, self._patience),
                self._heard,
                records_only,
            )
        self._changed()

    def _dismiss(self, inspection: Inspection | None) -> None:
        if inspection:
            inspection.close()
        self._candidate = None if inspection is self._candidate else self._candidate
        self._current = None if inspection is self._current else self._current

    def _tell(self, message: object) -> None:
        for inspection in filter(None, (self._current, self._candidate)):
            inspection.worker.send(message)

    def _recorded(self, recorded: RecordingEnd) -> None:
        if recorded.refusal:
            self._dismiss(self._candidate)
            self._fresh, self.loaded = False, recorded.loaded or self.loaded
            self._fail(recorded.refusal)
        self.problem = recorded.lost or self.problem
        self._beyond_spool = recorded.beyond_spool
        if recorded.beyond_spool:
            self.final = recorded.beyond_spool
            self.fitting.show(self.final)
        self._tell(RecorderEnded())
        self._changed()

    def _heard(self, inspection: Inspection, message: Readout | Problem) -> None:
        if isinstance(message, Readout):
            if inspection is self._candidate:
                self._promote(inspection)
            self._show(inspection, message)
        else:
            self.log = inspection.worker.log() or self.log
            if inspection is self._candidate or not inspection.alive:
                self._dismiss(inspection)
            if not inspection.records_only:
                self._fail(message)
        self._changed()

    def _fail(self, problem: Problem) -> None:
        """Say what is wrong, and keep the records in view, if need be without the companion."""
        self.problem = problem
        if problem.fault and problem.fault.place:
            self._watcher.add([problem.fault.place.file])
        handle = self.recording.handle
        if self._current and (handle is None or self._current.handle.source != handle.source):
            self._dismiss(self._current)
            self.navigation.readout = None
        if not self._current and not self._candidate:
            self._inspect(records_only=True)

    def _promote(self, inspection: Inspection) -> None:
        self._dismiss(self._current)
        self._current, self._candidate, self.navigation.readout = inspection, None, None
        if self._fresh:
            self._fresh, self._first_argv, self.final = False, (), None
            self.navigation.view = Viewpoint(height=self.navigation.view.height)
            self.fitting.show(None)
        inspection.worker.send(self.navigation.view)
        if inspection.loaded and self.recording.handle:
            self.loaded, self.problem, self.changes = inspection.loaded, None, None
            self.request = inspection.handle.request
            self.recording.handle = self.recording.handle._replace(request=self.request)
            self._before = self.fitting.shown
            self._watcher.add(filter(None, [self.companion_file]))

    def _show(self, inspection: Inspection, readout: Readout) -> None:
        earlier, self.navigation.readout = self.readout, readout
        shown = readout.shown
        if shown and shown.kind == "final":
            self.final = shown = self._beyond_spool or shown
        if shown:
            self.fitting.show(shown)
        if inspection.records_only:
            return
        self.log = inspection.worker.log()
        self._watcher.add(readout.files)
        if readout.view.step is None:
            self._first_argv = self._first_argv or readout.argv
        raised = readout.raised
        if raised and raised.position is not None and not (earlier and earlier.raised):
            self.navigation.jump_to(raised.position, step=raised.step)
        if readout.finished and self._before:
            before, self._before, after = self._before, None, self.fitting.shown
            if after and after.kind == before.kind:
                old, new = (self.fitting.fitted(each).document for each in (before, after))
                self.changes, self._changes_came_at = differences(old, new), self.navigation.view
