"""Saves the run as a fixture, having shown what will be written."""

from collections.abc import Iterable
from pathlib import Path

from textual import work
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from engine.fixtures.fixture import DEFAULT_FOLDER, expected_name, is_fixture
from engine.result.errors import InvalidRequest
from workbench.screens.dialog import Dialog
from workbench.session.naming import fixture_path, suggested_name
from workbench.session.session import Session
from workbench.session.worker import WorkerFailed
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import GOOD, NOTABLE
from workbench.wording import byte_size
from workbench.workers import jobs


class SaveDialog(Dialog[tuple[Path, jobs.Draft]]):
    KEYS = [("enter", "save"), ("esc", "cancel")]

    def __init__(self, session: Session) -> None:
        pin = session.fitting.pin
        super().__init__(f"Save as a fixture · {pin.format} at {pin.budget:,} B")
        self._session = session
        self._name_field = Input(suggested_name(session), compact=True)
        self._contents = Pane()
        self._contents.can_focus = False
        self._replacing: Path | None = None
        self._submitted = self._name_field.value
        self._saving = False

    def body(self) -> Iterable[Widget]:
        yield Horizontal(
            Static(f"{DEFAULT_FOLDER}/", id="folder"), self._name_field, classes="field"
        )
        yield self._contents

    def on_mount(self) -> None:
        running = self._session.recording.running
        self._say("Waiting for the command to end…" if running else "Looking for secrets…")
        self._rehearse(fixture_path(self._name_field.value))

    def on_input_changed(self) -> None:
        if self._name_field.value != self._submitted:
            self._replacing = None
            self.complain("")

    def submit(self) -> None:
        self._submitted = self._name_field.value
        try:
            path = fixture_path(self._name_field.value)
        except InvalidRequest as error:
            self.complain(str(error))
            return
        if is_fixture(path) and path != self._replacing:
            self._replacing = path
            self.complain("That fixture exists. Press Enter again to replace it.")
        elif not self._saving:
            self._saving = True
            self._save(path)

    @work(exclusive=True)
    async def _rehearse(self, path: Path) -> None:
        try:
            draft = await self._session.recording.run_job(
                jobs.rehearse, path, [self._session.fitting.pin]
            )
        except WorkerFailed as failure:
            self._say("")
            self.complain(str(failure))
            return
        sizes = {**draft.sizes, "in all": sum(draft.sizes.values())}
        width = max(map(len, sizes)) + 2
        files = [
            PaneLine([f"{name:<{width}}", (f"{byte_size(size):>9}", "dim")])
            for name, size in sizes.items()
        ]
        if draft.redaction:
            secrets = PaneLine([(f"{NOTABLE} {draft.redaction}", "warn")])
        else:
            secrets = PaneLine(
                [(f"{GOOD} Nothing to redact: no known kind of secret was found.", "good")]
            )
        self._contents.show([secrets, *files])

    @work(exclusive=True)
    async def _save(self, path: Path) -> None:
        if not self._session.recording.running:
            self._say("Saving…")
        pin, fixture = self._session.fitting.pin, self._session.fixture
        pins = [pin]
        if fixture and fixture.path.resolve() == path.resolve():  # it keeps what else it pinned
            pins += (each for each in fixture.pins if expected_name(each) != expected_name(pin))
        try:
            draft = await self._session.recording.run_job(
                jobs.save, path, pins, path == self._replacing
            )
        except WorkerFailed as failure:
            self._saving = False
            self._say("")
            self.complain(str(failure))
        else:
            self.answer((path, draft))

    def _say(self, words: str) -> None:
        self._contents.show([PaneLine([(words, "dim")])])
