"""A fixture on disk: its manifest, `fixture.json`, and the files that the manifest implies.

Reading one imports nothing. File names are derived, never read, so that a fixture's contents
cannot point anything at a file outside its directory, other than the companion that it names.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engine.envelope.ladder import DEFAULT_NAMESPACE
from engine.envelope.pin import Pin
from engine.errors import FixtureError, InvalidRequest
from engine.loading import split_path
from engine.options import Options, Request, check_encoding
from engine.replay.recording import Events, RecordedRun, Recording
from engine.replay.recording_file import read_recording

FORMAT_VERSION = 1
MANIFEST = "fixture.json"
DEFAULT_FOLDER = "fixtures"
EXPECTED_NAME = r"expected\.\w+\.\d+\.json"
RECORDING_NAME = r"recording(\.\d+)?\.jsonl"

_STORED_OPTIONS = (
    *("params", "timeout", "max_items", "record_limit", "capture_limit", "encoding"),
    *("filter", "map"),
)


class Fixture(NamedTuple):
    path: Path
    run: RecordedRun  # its companion's path, if it has one, is absolute
    pins: tuple[Pin, ...]


def load_fixture(path: str | os.PathLike[str]) -> Fixture:
    """`path` is the directory or its manifest. Raises FixtureError."""
    folder = _folder(Path(path))
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it holds no {MANIFEST}" if folder.is_dir() else "there is no such directory"
        raise FixtureError(
            f"{folder} is not a fixture: {cause}. {advice_for_missing(folder)}"
        ) from None
    except OSError as error:
        raise FixtureError(f"Cannot read {MANIFEST}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(error) from None
    try:
        return _fixture(folder, manifest)
    except InvalidRequest as error:
        raise _damaged(str(error).rstrip(".")) from None


def is_fixture(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(_folder(Path(path)) / MANIFEST)


def find_fixtures(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Every fixture at or under the paths, each once. Hidden directories are passed over."""
    found: dict[str, Path] = {}
    for path in paths:
        for folder, children, files in os.walk(_folder(Path(path))):
            children[:] = sorted(name for name in children if not name.startswith("."))
            # One that has lost its manifest is found too, so that it fails and is not forgotten.
            if MANIFEST in files or any(re.fullmatch(EXPECTED_NAME, name) for name in files):
                found.setdefault(os.path.realpath(folder), Path(folder))
    return list(found.values())


def advice_for_missing(path: str | os.PathLike[str]) -> str:
    """Screens and reports name a fixture without the folder that it is in."""
    if not os.path.exists(path) and find_fixtures([within := Path(DEFAULT_FOLDER, path)]):
        return f"Did you mean {within}?"
    if (found := find_fixtures([path])) and is_fixture(found[0]):
        return f"Name one fixture in it, such as {found[0]}."
    return "Make one with `workbench record`."


def recording_name(index: int, is_step: bool) -> str:
    return f"recording.{index + 1}.jsonl" if is_step else "recording.jsonl"


def expected_name(pin: Pin) -> str:
    return f"expected.{pin.format}.{pin.budget}.json"


def manifest_text(folder: Path, run: RecordedRun, pins: Sequence[Pin]) -> bytes:
    """The manifest of a fixture that will stand in `folder`."""
    request, defaults = run.request, Options()
    options = {name: getattr(request.options, name) for name in _STORED_OPTIONS}
    manifest = {
        "format": FORMAT_VERSION,
        "companion": _relative(request.companion, folder),
        "args": request.args,
        "options": {name: v for name, v in options.items() if v != getattr(defaults, name)},
        "recordings": [
            ({"step": each.step, "args": each.args} if each.step else {})
            | {"encoding": each.encoding}
            for each in run.recordings
        ],
        "expected": [
            {"format": pin.format, "budget": pin.budget}
            | ({"namespace": pin.namespace} if pin.namespace != DEFAULT_NAMESPACE else {})
            for pin in pins
        ],
    }
    try:
        return indented(manifest)
    except TypeError:
        raise FixtureError(
            "A fixture holds no code: give parameters as text, and a filter or map as JMESPath."
        ) from None


def indented(document: object) -> bytes:
    # backslashreplace writes an argument's undecodable byte as the JSON escape that reads back.
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode("utf-8", "backslashreplace")


def _folder(path: Path) -> Path:
    return path.parent if path.name == MANIFEST and not path.is_dir() else path


def _relative(companion: str | type, folder: Path) -> str:
    if not isinstance(companion, str):
        raise FixtureError("A fixture names its companion, so give a name or a path, not a class.")
    if not (located := split_path(companion)):
        return companion
    file = Path(located[0])
    relative = os.path.relpath(
        Path(os.path.realpath(file.parent), file.name), os.path.realpath(folder)
    )
    return relative + companion.removeprefix(located[0])


def _fixture(folder: Path, manifest: Any) -> Fixture:
    version = _field(manifest, "format", int)
    if version > FORMAT_VERSION:
        raise FixtureError(
            f"This fixture has format {version}, which is newer than the format "
            f"{FORMAT_VERSION} that this version reads. Upgrade companion-workbench."
        )
    if version < 1:
        raise InvalidRequest(f"there is no format {version}")
    companion = _field(manifest, "companion", str)
    if split_path(companion):
        companion = os.path.normpath(folder.resolve() / companion)
    stored = _field(manifest, "options", dict, {})
    if unknown := stored.keys() - _STORED_OPTIONS:
        raise InvalidRequest(f"a fixture has no option {min(unknown)!r}")
    request = Request(companion, _words(manifest, "args"), Options().updated(stored))
    recordings = []
    for index, entry in enumerate(_field(manifest, "recordings", list)):
        step, encoding = _words(entry, "step"), _field(entry, "encoding", str, "utf-8")
        check_encoding(encoding)
        events = Events(read_recording, folder / recording_name(index, bool(step)))
        recordings.append(Recording(events, encoding, step, _words(entry, "args")))
    pins = [
        Pin.of(
            _field(entry, "format", str),
            _field(entry, "budget", int),
            _field(entry, "namespace", str, DEFAULT_NAMESPACE),
        )
        for entry in _field(manifest, "expected", list)
    ]
    if not pins:
        raise InvalidRequest('"expected" is empty, so it would check nothing')
    return Fixture(folder, RecordedRun(request, recordings), tuple(dict.fromkeys(pins)))


def _field(holder: object, name: str, kind: type, default: object = None) -> Any:
    value = holder.get(name, default) if isinstance(holder, dict) else None
    if type(value) is not kind:
        wanted = {int: "a whole number", str: "a string", list: "a list", dict: "an object"}[kind]
        raise InvalidRequest(f'"{name}" should be {wanted}')
    return value


def _words(holder: object, name: str) -> tuple[str, ...]:
    words = _field(holder, name, list, [])
    if not all(isinstance(word, str) for word in words):
        raise InvalidRequest(f'"{name}" should hold only strings')
    return tuple(words)


def _damaged(cause: object) -> FixtureError:
    return FixtureError(f"{MANIFEST} is damaged: {cause}. Restore it, or record it again.")
