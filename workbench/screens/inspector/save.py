"""Saves the run as a fixture, having shown what will be written.

Invariant: a name, typed or suggested, is never more than a path below its folder.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from os.path import exists, realpath
from pathlib import Path, PurePosixPath

from textual import work
from textual.widgets import Input

from engine.authoring.loading import name_of
from engine.envelope.formats import DEFAULT_FORMAT, Pin
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, expected_name, is_ours, load_fixture
from engine.fixtures.saving import Saved, SaveTarget
from engine.recording.recording import RecordedRun
from engine.recording.redact import redacted
from engine.redaction.spans import REDACTED
from engine.result.errors import FixtureError, InvalidRequest
from engine.routing import FALLBACK
from engine.system import relative_path
from workbench.session.session import Session
from workbench.widgets.dialogs import Dialog, labelled
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import GOOD, NOTABLE, Part, tell
from workbench.wording import byte_size
from workbench.workers import jobs
from workbench.workers.messages import Problem

_SLUG_LENGTH = 32


class SaveDialog(Dialog):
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
        self._session = session
        self._folder, name = Path(DEFAULT_FOLDER), _suggested_name(session)
        if self._updating:
            self._folder, name = _folder_and_name(self._updating)
        self._name_field = Input(name, compact=True)
        note = fixture.note if fixture and self._updating else ""
        self._note_field = Input(note, "why it is kept (optional)", compact=True)
        self._contents = Pane()
        self._contents.can_focus = False
        self._listed: Path | None = None  # the existing fixture that the list of files is for
        self._warned_of: Path | None = None
        self._submitted = name
        self._saving = False
        verb = "Update the fixture" if self._updating else "Save as a fixture"
        super().__init__(
            f"{verb} · {pin.format} at {pin.budget:,} B",
            labelled(f"{self._folder}/", self._name_field, "prefix"),
            labelled("note: ", self._note_field, "prefix"),
            self._contents,
        )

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
        path = self._path()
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
        name = self._name_field.value.strip().removeprefix(f"{DEFAULT_FOLDER}/")
        if not (parts := PurePosixPath(name).parts):
            raise InvalidRequest("Give the fixture a name.")
        if parts[0].startswith("/") or ".." in parts:
            cure = "Remove the / or the .."
            raise InvalidRequest(f"A name cannot lead out of {DEFAULT_FOLDER}/. {cure}")
        if any(part.startswith(".") or not part.isprintable() for part in parts):
            raise InvalidRequest(
                "A name must be printable, and check skips one that starts with a dot."
            )
        return self._folder.joinpath(*parts)

    def _is_update(self, path: Path) -> bool:
        return self._updating is not None and realpath(self._updating) == realpath(path)

    def _target(self, path: Path) -> SaveTarget:
        session, note = self._session, self._note_field.value.strip()
        # An empty field keeps the note of another fixture, which it never showed.
        typed = note if note or self._is_update(path) else None
        pins = self._updated_pins if self._is_update(path) else self._pins
        return SaveTarget(path, pins, typed, session.origin)

    def _list_files(self, always: bool = False) -> None:
        """Again whenever the name starts or stops being a fixture's, whose pins would be kept."""
        with suppress(InvalidRequest):
            path = self._path()
            existing = path if is_ours(path) else None
            if always or existing != self._listed:
                self._listed = existing
                unused = self._folder / _suggested_name(self._session)
                self._rehearse(existing or unused)

    @work(exclusive=True)
    async def _rehearse(self, path: Path) -> None:
        if saved := await self._run(jobs.rehearse, self._target(path)):
            secrets: Part = f"{GOOD} Nothing to redact: no known kind of secret was found.", "good"
            if saved.redaction:
                secrets = f"{NOTABLE} {saved.redaction}", "warn"
            sizes = {**saved.sizes, "in all": sum(saved.sizes.values())}
            width, lines = max(map(len, sizes)) + 2, [PaneLine([secrets])]
            for name, size in sizes.items():
                lines.append(PaneLine([name.ljust(width), (f"{byte_size(size):>9}", "dim")]))
            self._contents.show(lines)

    @work(exclusive=True)
    async def _save(self, path: Path, force: bool) -> None:
        self._say("Saving…")
        if saved := await self._run(jobs.save, self._target(path), force):
            self.action_close()
            self._session.note_saved(path)
            size = byte_size(sum(saved.sizes.values()))
            tell(self.app, f"Saved {path} ({size}). {saved.redaction or ''}".rstrip())
        else:
            self._saving = False

    async def _run(self, job: Callable[..., Saved], *args: object) -> Saved | None:
        """None if it fails, which the dialog then says."""
        try:
            saved: Saved = await self._session.recording.run_job(job, *args)
        except Problem as problem:
            self._say("")
            self.complain(str(problem))
            return None
        return saved

    def _say(self, words: str) -> None:
        self._contents.show([PaneLine([(words, "dim")])])


def _as_stored(fixture: Fixture) -> Fixture | None:
    """As it is on the disk now. None if it is gone, or was recorded with another command since."""
    with suppress(FixtureError):
        if (stored := load_fixture(fixture.path)).run.request == fixture.run.request:
            return stored
    return None


def _suggested_name(session: Session) -> str:
    """A name under fixtures/ that is not taken."""
    names = _numbered("/".join(_names(session)))
    return next(name for name in names if not Path(DEFAULT_FOLDER, name).exists())


def report_stem(session: Session) -> Path:
    """A path in the working directory at which neither report exists."""
    stems = _numbered("-".join([*_names(session), "report"]))
    return Path(next(s for s in stems if not (exists(f"{s}.html") or exists(f"{s}.md"))))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _folder_and_name(fixture: Path) -> tuple[Path, str]:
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
