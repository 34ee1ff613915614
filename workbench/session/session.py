"""One run in the debugger: the inspector that replays its recording, and what is on view.

Invariant: only `run` starts the native command. Everything else, from saving the companion's file
to changing an option, starts a new inspector, and the old one stays until the new one has answered.
"""

import asyncio
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from engine.authoring.loading import split_path
from engine.authoring.names import resolve
from engine.debugger.origins import ItemPlace
from engine.debugger.timeline import RecordRow
from engine.envelope.formats import DEFAULT_FORMAT
from engine.envelope.pin import Pin
from engine.execution.request import Options, Request
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.difference import Difference, differences
from engine.fixtures.fixture import Fixture, expected_name
from engine.fixtures.origin import Origin
from engine.recording.frames import SPOOL_LIMIT
from engine.recording.kept_run import WHOLE
from engine.recording.replaying import Replayable, replayable
from engine.result.errors import InvalidRequest
from workbench.session.checking import CompanionFixtures
from workbench.session.fitting import Fitting
from workbench.session.marks import Mark, Marking
from workbench.session.navigation import Navigation
from workbench.session.recording import CurrentRecording
from workbench.session.watcher import Watcher
from workbench.session.worker import Inspection
from workbench.workers.jobs import Altered, RecordingEnd
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    ParameterHint,
    Problem,
    Raised,
    Readout,
    RecorderEnded,
    RecordingHandle,
    Shown,
    Viewpoint,
)

_READOUT_WAIT = 0.025  # seconds


class Reference(NamedTuple):
    """The envelope that an agent got, or that a fixture expects."""

    name: str
    pin: Pin
    document: Any


class Comparison(NamedTuple):
    """The envelope after a replay, against the reference or else against the one before."""

    reference: str | None
    old: Any
    new: Any
    differences: list[Difference]


class Session:
    """On a command to run, a fixture or a kept run. With no `pin`, the subject's own.

    `fixtures` is given to a session that visits one of another session's fixtures.
    """

    def __init__(
        self,
        subject: Request | Fixture | Replayable,
        pin: Pin | None = None,
        patience: float = DEFAULT_PATIENCE,
        spool_limit: int = SPOOL_LIMIT,
        fixtures: CompanionFixtures | None = None,
    ) -> None:
        self.request = subject if isinstance(subject, Request) else subject.run.request
        self.recording = CurrentRecording(_handle_of(subject), patience, spool_limit)
        self.fixture = subject if isinstance(subject, Fixture) else None
        # These four describe a recording that was opened, until the command is run again.
        self.kept: Replayable | None = None
        self.origin: Origin | None = None
        self.title = ""
        self.reference: Reference | None = None
        if isinstance(subject, Fixture):
            pin = pin or subject.pins[0]
            self.origin, self.title = subject.origin, os.path.relpath(subject.path)
            self.reference = _expected_by(subject, pin)
        elif isinstance(subject, Replayable):
            pin = pin or subject.pin
            self.kept, self.origin = subject, Origin.of_kept_run(subject)
            self.title, self.reference = f"run {subject.kept.id}", _given_to_the_agent(subject)
        self.fitting = Fitting(pin or Pin.of(DEFAULT_FORMAT))
        self.fitting.run_id = self.kept.kept.id if self.kept else None
        self.navigation = Navigation(self._moved, self.ask)
        self.is_a_visit = fixtures is not None
        self.fixtures = fixtures or CompanionFixtures(patience, self.fixture)
        self.on_change: Callable[[], None] = lambda: None
        self.loaded: CompanionInfo | None = None
        self.final: Shown | None = None
        self.problem: Problem | None = None
        self.comparison: Comparison | None = None  # until it is dismissed
        self.is_as_referenced: bool | None = None  # None: not known, or there is no reference
        self.log = ""
        self.has_run = False
        self.is_saved = False  # the run that was made here
        self.patience = patience
        self._current: Inspection | None = None
        self._candidate: Inspection | None = None
        self._before: Shown | None = None  # on screen when the replay in progress began
        self._is_compared = True
        self._compared_at = Viewpoint()
        self._beyond_spool: Shown | None = None
        self._first_argv: tuple[str, ...] = ()
        self._fresh = True  # the next inspector has another recording than the one on view
        self._redraw: asyncio.TimerHandle | None = None
        self._watcher = Watcher(self._saved)

    @property
    def command(self) -> str:
        """As a person would type it, without the flags that a companion adds."""
        options, own = self.request.options, self.loaded.command if self.loaded else ()
        if options.input:
            return f"< {options.input}"
        words = [*(options.program or own), *self.request.args]
        return words[2] if words[:-1] == ["sh", "-c"] else shlex.join(words)

    @property
    def raised(self) -> Raised | None:
        return self.readout.raised if self.readout else None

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
        fault = self.problem.fault if self.problem else self.raised and self.raised.fault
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

    def item_of(self, position: int) -> ItemPlace | None:
        return self.navigation.listing.items.get(position) if self.shows_whole_run else None

    def marking_of(self, row: RecordRow) -> Marking:
        """What became of a record. Only the selected one is sure to have words."""
        readout, sent = self.readout, self.fitting.sent_items
        if suspect := self.navigation.listing.suspects.get(row.position):
            return Marking(Mark.SUSPECT, suspect.what)
        if row.is_problem:
            return Marking(Mark.SUSPECT)
        if sent and (item := self.item_of(row.position)):
            return sent.marking_of(item, row.record.plain)
        if not row.given:
            is_streaming = readout and readout.streaming
            return Marking(Mark.UNUSED, "not given to a hook" if is_streaming else "in no item")
        is_selected = readout and readout.cursor == row.position and self.shows_whole_run
        if readout and readout.effect and sent and is_selected:
            return sent.marking_from(readout.effect)
        return Marking(Mark.USED if row.changed else Mark.UNUSED)

    def open(self) -> None:
        self._watcher.add(filter(None, [self.companion_file]))
        if not self.is_a_visit:
            self.fixtures.examine(str(self.request.companion))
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
        self.kept = self.origin = self.reference = self.fitting.run_id = None
        self.title = ""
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

    def read_with(self, companion: str) -> None:
        """Have another companion read the same recording. Raises InvalidRequest."""
        self.recording.restore()
        if self.kept:
            self.kept = replayable(self.kept.kept, companion)
            self.recording.handle, self.request = _handle_of(self.kept), self.kept.run.request
        elif self.recording.handle:
            own = self.loaded.command if self.loaded else ()
            options = self.request.options._replace(
                program=self.request.options.program or own or None
            )
            self.request = self.request._replace(options=options).with_companion(resolve(companion))
            self.recording.handle = self.recording.handle._replace(request=self.request)
            self.fixture = self.reference = None
        else:
            raise InvalidRequest("Nothing has been recorded. Press r to run the command.")
        self.loaded, self.is_saved, self._fresh = None, False, True
        self.open()

    def note_saved(self, path: Path) -> None:
        """The run has been saved as the fixture at `path`."""
        self.is_saved = True
        if self.fixture and os.path.realpath(path) == os.path.realpath(self.fixture.path):
            self.reference = _expected_by(self.fixture, self.fitting.pin)
            self._compare(None)
        self.fixtures.examine(str(self.request.companion))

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
        if not self.is_a_visit:
            self.fixtures.close()
        self.recording.close()
        self._dismiss(self._candidate)
        self._dismiss(self._current)

    def _saved(self) -> None:
        self.replay()
        if not self.is_a_visit:
            self.fixtures.examine(str(self.request.companion))

    def _moved(self, view: Viewpoint) -> None:
        self._tell(view)
        has_moved = view._replace(height=0) != self._compared_at._replace(height=0)
        if has_moved and self.comparison and not self.comparison.reference:
            self.comparison = None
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
                *(handle, view, self.fitting.pin.namespace, self.recording.running, self.patience),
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
            self.loaded, self.problem, self.comparison = inspection.loaded, None, None
            self.request = inspection.handle.request
            self.recording.handle = self.recording.handle._replace(request=self.request)
            self._before, self._is_compared, self.is_as_referenced = self.fitting.shown, False, None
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
        is_new = raised and not raised.is_early and not (earlier and earlier.raised)
        if raised and raised.position is not None and is_new:
            self.navigation.jump_to(raised.position, step=raised.step)
        if readout.finished and not self._is_compared:
            self._is_compared = True
            self._compare(self._before)

    def _compare(self, before: Shown | None) -> None:
        """With the reference, at its own format and budget, wherever the slider stands."""
        reference, after = self.reference, self.fitting.shown
        self.comparison, self._compared_at = None, self.navigation.view
        if reference and self.final and not self.recording.alterations:
            old, new = reference.document, self.fitting.fitted(self.final, reference.pin).document
            found = differences(old, new)
            self.is_as_referenced = not found
            self.comparison = Comparison(reference.name, old, new, found) if found else None
        if not self.comparison and before and after and after.kind == before.kind:
            old, new = (self.fitting.fitted(each).document for each in (before, after))
            self.comparison = Comparison(None, old, new, differences(old, new))


def _handle_of(subject: Request | Fixture | Replayable) -> RecordingHandle | None:
    if isinstance(subject, Request):
        return None
    return RecordingHandle(subject.run.request, tuple(subject.run.recordings))


def _expected_by(fixture: Fixture, pin: Pin) -> Reference | None:
    with suppress(OSError, ValueError):
        document = pin.read_back((fixture.path / expected_name(pin)).read_bytes())
        return Reference("what the fixture expects", pin, document)
    return None


def _given_to_the_agent(found: Replayable) -> Reference | None:
    with suppress(InvalidRequest, ValueError):
        if found.kept.shown != WHOLE and (answer := found.kept.answer()):
            return Reference("what the agent got", found.pin, found.pin.read_back(answer.encode()))
    return None
