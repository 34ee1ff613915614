"""The inspector's keys that act on the run as a whole, or take something out of the app."""

import pickle
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from textual import work
from textual.app import SuspendNotSupported
from textual.screen import Screen

from engine.audit.injection import INJECTIONS
from engine.authoring.loading import name_of
from engine.result.errors import InvalidRequest
from workbench.screens.choice import Choice
from workbench.screens.confirm import Confirm
from workbench.screens.options import OptionsDialog
from workbench.screens.save import SaveDialog
from workbench.session.commands import editor_command, run_line
from workbench.session.naming import report_stem
from workbench.session.session import Session
from workbench.session.worker import WorkerFailed
from workbench.widgets.pane import PaneLine
from workbench.widgets.styler import tell
from workbench.wording import byte_size
from workbench.workers import jobs


class RunActions(Screen[None]):
    session: Session

    async def action_run(self) -> None:
        session = self.session

        def run(confirmed: bool | None = True) -> None:
            if confirmed:
                session.run()

        if session.origin:
            lines = [
                PaneLine([(run_line(session.request, session.fitting.pin), "strong")]),
                PaneLine([("in ", "dim"), session.folder]),
            ]
            if session.readout and session.readout.argv and session.navigation.view.step is None:
                lines.append(PaneLine([("starts ", "dim"), shlex.join(session.readout.argv)]))
            question = Confirm("Run the stored command?", lines, "run it", "don't")
            await self.app.push_screen(question, run)
        else:
            run()

    def action_stop(self) -> None:
        self.session.recording.stop()

    async def action_save(self) -> None:
        def saved(answer: tuple[Path, jobs.Draft] | None) -> None:
            if answer:
                path, draft = answer
                self.session.is_saved = True
                size = byte_size(sum(draft.sizes.values()))
                tell(self.app, f"Saved {path} ({size}). {draft.redaction or ''}".rstrip())

        await self.app.push_screen(SaveDialog(self.session), saved)

    async def action_options(self) -> None:
        await self.app.push_screen(OptionsDialog(self.session))

    def action_edit(self) -> None:
        if not (place := self.session.place_to_edit):
            tell(self.app, "There is no companion file to edit.", good=False)
            return
        if "site-packages" in Path(place[0]).parts:
            advice = "To change a built-in, copy it: press Escape, then n."
            tell(self.app, f"That file belongs to an installed package. {advice}", good=False)
            return
        try:
            failure = self._hand_over_terminal(editor_command(*place))
        except InvalidRequest as error:
            failure = str(error)
        if failure:
            tell(self.app, f"{failure} Set $EDITOR to your editor.", good=False)

    def action_debug(self) -> None:
        recording = self.session.recording
        if recording.handle is None or recording.running:
            tell(self.app, "pdb needs a run that has ended. r starts one, and x stops it.")
            return
        with tempfile.TemporaryFile() as file:
            pickle.dump(recording.handle, file)
            file.seek(0)
            command = [
                sys.executable,
                "-BP",
                "-m",
                "workbench.workers.under_pdb",
                str(file.fileno()),
            ]
            failure = self._hand_over_terminal(
                command, file.fileno(), *recording.handle.descriptors
            )
        tell(self.app, failure or "The replay under pdb has ended.", good=not failure)

    async def action_inject(self) -> None:
        def chosen(name: str | None) -> None:
            if name:
                self._attempt(self.session.alter(jobs.inject, name))

        conditions = {name: injection.description for name, injection in INJECTIONS.items()}
        await self.app.push_screen(Choice("Replay under a bad condition", conditions), chosen)

    def action_shrink(self) -> None:
        self._attempt(self._shrink())

    def action_restore(self) -> None:
        if self.session.recording.alterations:
            self.session.restore()
        else:
            tell(self.app, "The recording is as it was made. Press i to inject a condition.")

    def action_export(self) -> None:
        self._attempt(self._export())

    def action_copy_envelope(self) -> None:
        if envelope := self.session.fitting.envelope:
            self.app.copy_to_clipboard(envelope.text.decode())
            tell(self.app, f"Copied the envelope ({byte_size(len(envelope.text))}).")

    def action_copy_command(self) -> None:
        line = run_line(self.session.request, self.session.fitting.pin)
        self.app.copy_to_clipboard(line.encode("utf-8", "backslashreplace").decode())
        tell(self.app, f"Copied: {line}")

    def action_quit(self) -> None:
        self.unless_unsaved("quit", self.app.exit)

    def unless_unsaved(self, verb: str, act: Callable[[], object]) -> None:
        """A recording can be slow to make, and a key is easy to press once too often."""

        def answered(agreed: bool | None) -> None:
            if agreed:
                act()

        session = self.session
        if session.has_run and session.recording.handle and not session.is_saved:
            lines = [
                PaneLine([f"If you {verb}, the recording is lost. Stay and press s to save it."])
            ]
            self.app.push_screen(Confirm("This run is not saved", lines, verb, "stay"), answered)
        else:
            act()

    def _hand_over_terminal(self, command: list[str], *descriptors: int) -> str | None:
        """Why it could not start, if so. An exception would leave the terminal suspended."""
        with ExitStack() as terminal:
            with suppress(SuspendNotSupported):
                terminal.enter_context(self.app.suspend())
            # Ctrl-C at its prompt is meant for the command alone.
            terminal.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, _ignore))
            try:
                subprocess.run(command, check=False, pass_fds=descriptors)
            except OSError as error:
                return f"Cannot start {command[0]}: {error.strerror}."
        return None

    async def _shrink(self) -> None:
        tell(self.app, "Shrinking…")
        await self.session.alter(jobs.shrink)
        self.app.clear_notifications()

    async def _export(self) -> None:
        session = self.session
        title, stem = name_of(session.request.companion), report_stem(session)
        written = await session.recording.run_job(jobs.export, session.fitting.pin, title, stem)
        tell(self.app, f"Wrote {' and '.join(map(str, written))}.")

    @work(group="job")
    async def _attempt(self, job: Awaitable[None]) -> None:
        try:
            await job
        except WorkerFailed as failure:
            tell(self.app, str(failure), good=False)


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, a handler is not inherited by the command."""
