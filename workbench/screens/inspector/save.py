"""Saves the run as a fixture, having shown what will be written."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from os.path import realpath
from pathlib import Path, PurePosixPath

from textual import work
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from engine.authoring.loading import name_of
from engine.envelope.formats import DEFAULT_FORMAT, Pin
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, expected_name, is_ours, load_fixture
from engine.recording.recording import RecordedRun
from engine.recording.redact import redacted
from engine.redaction.spans import REDACTED
from engine.result.errors import FixtureError, InvalidRequest
from engine.routing import FALLBACK
from engine.system import relative_path
from workbench.session.session import Session
from workbench.widgets.dialogs import Dialog
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import GOOD, NOTABLE
from workbench.wording import byte_size
from workbench.workers import jobs
from workbench.workers.worker import WorkerFailed

_SLUG_LENGTH = 32


class SaveDialog(Dialog[tuple[Path, jobs.Draft]]):
    KEYS = [("enter", "save"), ("tab", "note"), ("esc", "cancel")]

    def __init__(self, session: Session) -> None:
        pin, fixture = session.envelope.pin, session.fixture
        # A recording that was shrunk or given a bad condition is a new case, and no update.
        stored = _as_stored(fixture) if fixture and not session.recording.alterations else None
        self._updating = fixture.path if fixture and stored else None
        self._pins, envelope = [pin], session.envelope.fitted
        if envelope and envelope.is_whole_output and session.companion != FALLBACK:
            self._pins.append(Pin.of(DEFAULT_FORMAT))  # the whole output would test no companion
        # The first pin is the default of replay and sweep, so an update leaves it first.
        pins = {expected_name(each): each for each in (*(stored.pins if stored else ()), pin)}
        self._updated_pins = list(pins.values())
        verb = "Update the fixture" if self._updating else "Save as a fixture"
        super().__init__(f"{verb} · {pin.format} at {pin.budget:,} B")
        self._session = session
        self._folder, name = Path(DEFAULT_FOLDER), suggested_name(session)
        if self._updating:
            self._folder, name = folder_and_name(self._updating)
        self._name_field = Input(name, compact=True)
        note = fixture.note if fixture and self._updating else ""
        self._note_field = Input(note, "why it is kept (optional)", compact=True)
        self._contents = Pane()
        self._contents.can_focus = False
        self._listed: Path | None = None  # the existing fixture that the list of files is for
        self._warned_of: Path | None = None
        self._submitted = name
        self._saving = False

    def body(self) -> Iterable[Widget]:
        folder = Static(self.styler.text(f"{self._folder}/"), classes="prefix")
        yield Horizontal(folder, self._name_field, classes="field")
        yield Horizontal(Static("note: ", classes="prefix"), self._note_field, classes="field")
        yield self._contents

    def on_mount(self) -> None:
        self._say("Looking for secrets…")
        self._list_files(always=True)

    def on_input_changed(self) -> None:
        if self._name_field.value != self._submitted:
            self._submitted, self._warned_of = "", None
            self.complain("")
        if not self._saving:
            self._list_files()

    def submit(self) -> None:
        self._submitted = self._name_field.value
        try:
            path = self._path()
        except InvalidRequest as error:
            self.complain(str(error))
            return
        force = path == self._warned_of or self._is_update(path)
        if is_ours(path) and not force:
            self._warned_of = path
            self._list_files()
            self.complain("That fixture exists. Press Enter again to replace it.")
        elif not self._saving:
            self._saving = True
            self._save(path, force)

    def _path(self) -> Path:
        """Raises InvalidRequest."""
        return self._folder / fixture_path(self._name_field.value).relative_to(DEFAULT_FOLDER)

    def _is_update(self, path: Path) -> bool:
        return self._updating is not None and realpath(self._updating) == realpath(path)

    def _target(self, path: Path) -> jobs.SaveTarget:
        session, note = self._session, self._note_field.value.strip()
        # An empty field keeps the note of another fixture, which it never showed.
        typed = note if note or self._is_update(path) else None
        pins = self._updated_pins if self._is_update(path) else self._pins
        return jobs.SaveTarget(path, pins, typed, session.origin)

    def _list_files(self, always: bool = False) -> None:
        """Again whenever the name starts or stops being a fixture's, whose pins would be kept."""
        with suppress(InvalidRequest):
            path = self._path()
            existing = path if is_ours(path) else None
            if always or existing != self._listed:
                self._listed = existing
                unused = self._folder / suggested_name(self._session)
                self._rehearse(existing or unused)

    @work(exclusive=True)
    async def _rehearse(self, path: Path) -> None:
        try:
            draft = await self._session.recording.run_job(jobs.rehearse, self._target(path))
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
    async def _save(self, path: Path, force: bool) -> None:
        self._say("Saving…")
        try:
            draft = await self._session.recording.run_job(jobs.save, self._target(path), force)
        except WorkerFailed as failure:
            self._saving = False
            self._say("")
            self.complain(str(failure))
        else:
            self.answer((path, draft))

    def _say(self, words: str) -> None:
        self._contents.show([PaneLine([(words, "dim")])])


def _as_stored(fixture: Fixture) -> Fixture | None:
    """As it is on the disk now. None if it is gone, or was recorded with another command since."""
    with suppress(FixtureError):
        if (stored := load_fixture(fixture.path)).run.request == fixture.run.request:
            return stored
    return None


def suggested_name(session: Session) -> str:
    """A name under fixtures/ that is not taken."""
    companion, case = _names(session)
    candidates = (f"{companion}/{case}{f'-{n}' * (n > 1)}" for n in count(1))
    return next(name for name in candidates if not Path(DEFAULT_FOLDER, name).exists())


def report_stem(session: Session) -> Path:
    """A path in the working directory at which neither report exists."""
    candidates = ("-".join([*_names(session), "report"]) + f"-{n}" * (n > 1) for n in count(1))
    return Path(
        next(s for s in candidates if not any(Path(s + e).exists() for e in (".html", ".md")))
    )


def fixture_path(name: str) -> Path:
    parts = PurePosixPath(name.strip().removeprefix(f"{DEFAULT_FOLDER}/")).parts
    if not parts:
        raise InvalidRequest("Give the fixture a name.")
    if parts[0].startswith("/") or ".." in parts:
        raise InvalidRequest(f"A name cannot lead out of {DEFAULT_FOLDER}/. Remove the / or the ..")
    if any(part.startswith(".") or not part.isprintable() for part in parts):
        raise InvalidRequest(
            "A name must be printable, and check skips one that starts with a dot."
        )
    return Path(DEFAULT_FOLDER, *parts)


def folder_and_name(fixture: Path) -> tuple[Path, str]:
    """An existing fixture's name under fixtures/, or else in the folder where it is."""
    path = Path(relative_path(fixture))
    if Path(DEFAULT_FOLDER) in path.parents:
        return Path(DEFAULT_FOLDER), str(path.relative_to(DEFAULT_FOLDER))
    real = fixture.resolve()
    return Path(relative_path(real.parent)), real.name


def _names(session: Session) -> tuple[str, str]:
    secrets = session.recording.handle.secrets if session.recording.handle else frozenset()
    request = redacted(RecordedRun(session.request, [], secrets)).run.request
    if session.fixture and not session.has_run:
        words = [session.fixture.path.resolve().name]
    else:
        params = [f"{name} {value}" for name, value in request.options.params.items()]
        words = [*(word.rpartition("/")[2] for word in request.args[:4]), *params]
    case = _slug(" ".join(words).replace(REDACTED, "")) or "default"
    alterations = [_slug(label.partition(" ")[0]) for label in session.recording.alterations]
    return _slug(name_of(session.companion)) or "companion", "-".join([case, *alterations])


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text.lower()))[:_SLUG_LENGTH].strip("-")
