"""The inspector's keys that act on the companion and on the recording."""

import pickle
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from textual.app import SuspendNotSupported

from engine.audit.injection import INJECTIONS
from engine.authoring.loading import name_of
from engine.envelope.formats import DEFAULT_FORMAT
from engine.project import SETTINGS_FILE, find_root, grant
from engine.routing import FALLBACK
from engine.system import IS_WINDOWS
from workbench.catalog import catalog
from workbench.screens.inspector.save import SaveDialog, report_stem
from workbench.screens.new_companion import ask_for_a_new_companion
from workbench.screens.page import USER_ERRORS, Page
from workbench.session.commands import companion_word, editor_command
from workbench.session.session import Session
from workbench.session.verdict import untrusted_root
from workbench.widgets.dialogs import Confirm, Picker
from workbench.widgets.pane import PaneLine
from workbench.widgets.text import tell
from workbench.workers import jobs
from workbench.workers.messages import Problem
from workbench.workers.study import Study


class SessionActions(Page):
    """The half of the Inspector that needs none of its panes."""

    session: Session

    # The companion

    def action_write(self) -> None:
        session = self.session

        def start_on(path: Path, takes_any_command: bool) -> None:
            if (envelope := session.envelope.fitted) and envelope.is_whole_output:
                session.set_format(DEFAULT_FORMAT)  # no edit would change this answer
            try:
                session.read_with(str(path), takes_any_command)
            except USER_ERRORS as error:
                tell(self.app, f"Wrote {path}. {error}", good=False)
            else:
                tell(self.app, f"Wrote {path}. Press e to edit it.")

        async def ask() -> None:
            detail = await session.ask(Study.detail, session.navigation.cursor)
            line = detail.record.plain if detail else ""
            ask_for_a_new_companion(self.app, start_on, session.command, line)

        session.recording.require_handle()
        self.require_records()
        self.run_worker(ask(), group="write", exclusive=True)

    async def action_companion(self) -> None:
        session = self.session
        choices = {companion_word(e.companion): "It read this output." for e in session.readers}
        for entry in catalog():
            if entry.kind != "transform":
                choices.setdefault(entry.name, entry.summary)
        await self.app.push_screen(Picker("Debug this output with", choices, session.read_with))

    async def action_trust(self) -> None:
        if not (root := untrusted_root(self.session.companion)):
            tell(self.app, "There is nothing to trust: that is for a project's own companions/.")
            return
        is_a_project = find_root(root) == root

        def trust() -> None:
            try:
                if not is_a_project:
                    Path(root, SETTINGS_FILE).touch()
                grant(root)
            except OSError as error:
                raise Problem(f"Cannot write {error.filename}: {error.strerror}.") from None
            self.draw()

        lines = [
            PaneLine([(root, "strong")]),
            PaneLine(["Agents' commands here will then run the code in its companions/."]),
        ]
        if not is_a_project:
            lines.append(PaneLine([f"An empty {SETTINGS_FILE} will mark it as a project."]))
        await self.app.push_screen(Confirm("Trust this project?", lines, "trust it", trust))

    def action_edit(self) -> None:
        """At the failing line, if there is one."""
        session, trouble = self.session, self.session.problem or self.session.readout.raised
        place = trouble.fault.place if trouble and trouble.fault else None
        file, line = (place.file, place.line) if place else (session.companion_file, None)
        if not file or session.companion == FALLBACK:
            raise Problem("No companion of yours reads this. Press w to write one.")
        if "site-packages" in Path(file).parts:
            raise Problem(
                "That file belongs to an installed package. Press w to start from a copy."
            )
        try:
            self._hand_over_terminal(editor_command(file, line))
        except USER_ERRORS as error:
            raise Problem(f"{error} Set $EDITOR to your editor.") from None

    def action_debug(self) -> None:
        handle = self.session.recording.handle
        if IS_WINDOWS:
            raise Problem("On Windows, call engine.run from a script, and debug that.")
        if handle is None or self.session.recording.running:
            raise Problem("pdb needs a run that has ended. r starts one, and x stops it.")
        with tempfile.TemporaryFile() as file:
            pickle.dump(handle, file)
            file.seek(0)
            python = [sys.executable, "-BP", "-m", "workbench.workers.under_pdb"]
            self._hand_over_terminal(
                [*python, str(file.fileno())], file.fileno(), *handle.descriptors
            )
        tell(self.app, "The replay under pdb has ended.")

    def _hand_over_terminal(self, command: list[str], *descriptors: int) -> None:
        """Raises Problem if the command cannot start."""
        failure = None
        with ExitStack() as terminal:
            with suppress(SuspendNotSupported):
                terminal.enter_context(self.app.suspend())
            # Ctrl-C is meant for the command alone, which would inherit SIG_IGN but not a handler.
            handler = signal.signal(signal.SIGINT, lambda *_: None)
            terminal.callback(signal.signal, signal.SIGINT, handler)
            try:
                subprocess.run(command, check=False, pass_fds=descriptors)
            except OSError as error:  # if it left this block, the terminal would stay suspended
                failure = error.strerror
        if failure:
            raise Problem(f"Cannot start {command[0]}: {failure}.")

    # The recording

    async def action_run(self) -> None:
        session, readout = self.session, self.session.readout
        if not session.origin:
            session.run()
            return
        lines = [
            PaneLine([(session.command_line, "strong")]),
            PaneLine([("in ", "dim"), session.folder]),
        ]
        if readout.argv and not (session.typed or readout.steps):
            lines.append(PaneLine([("starts ", "dim"), shlex.join(readout.argv)]))
        await self.app.push_screen(Confirm("Run the stored command?", lines, "run it", session.run))

    def action_stop(self) -> None:
        self.session.recording.stop()

    async def action_save(self) -> None:
        session = self.session

        def stop_and_save() -> None:
            session.recording.stop()
            self.app.push_screen(SaveDialog(session))

        if session.kept and session.kept.unsavable:
            raise Problem(session.kept.unsavable)
        if session.recording.running:
            lines = [PaneLine(["Stop it, and save what has arrived as a run that was cut short?"])]
            question = Confirm("The command is still running", lines, "stop it", stop_and_save)
            await self.app.push_screen(question)
        else:
            await self.app.push_screen(SaveDialog(session))

    async def action_inject(self) -> None:
        def inject(name: str) -> None:
            self.in_background(self.session.alter(jobs.inject, name))

        conditions = {name: injection.description for name, injection in INJECTIONS.items()}
        await self.app.push_screen(Picker("Replay under a bad condition", conditions, inject))

    def action_shrink(self) -> None:
        async def shrink() -> None:
            await self.session.alter(jobs.shrink)
            self.app.clear_notifications()

        tell(self.app, "Shrinking…")
        self.in_background(shrink())

    def action_export(self) -> None:
        async def export(session: Session) -> None:
            title, stem = name_of(session.request.companion), report_stem(session)
            written = await session.recording.run_job(
                jobs.export, session.envelope.pin, title, stem
            )
            tell(self.app, f"Wrote {' and '.join(map(str, written))}.")

        self.in_background(export(self.session))

    def require_records(self) -> None:
        if self.session.lists_steps:
            raise Problem("Press Enter to open a step first.")
