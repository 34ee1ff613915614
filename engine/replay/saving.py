"""Writes a recorded run as a fixture.

Invariants: nothing unredacted is written; the expected envelopes come from reading back what was
written; and the destination is whole at every moment, old or new.
"""

import os
import re
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from engine.data import Data, redacted_data
from engine.envelope.pin import Pin
from engine.errors import FixtureError
from engine.execution.watchdog import CANCELLING_SIGNALS
from engine.redaction.secrets import Redactor
from engine.replay.fixture import (
    EXPECTED_NAME,
    MANIFEST,
    RECORDING_NAME,
    expected_name,
    indented,
    manifest_text,
    recording_name,
)
from engine.replay.recording import Events, RecordedRun
from engine.replay.recording_file import read_recording, recording_lines
from engine.replay.redact import Redaction, redacted
from engine.result import Result

_OUR_FILES = f"{re.escape(MANIFEST)}|{RECORDING_NAME}|{EXPECTED_NAME}"


class Saved(NamedTuple):
    path: Path
    sizes: dict[str, int]  # bytes, by file name
    redaction: str | None  # what to tell the author, if a secret was met
    result: Result


def save_fixture(run: RecordedRun, path: Path, pins: Sequence[Pin], force: bool = False) -> Saved:
    """Raises FixtureError, having changed nothing."""
    check_destination(path, force)
    try:
        destination = Path(os.path.realpath(path))
        with _parents_of(destination), _staging(destination) as staging:
            saved = _write(run, staging, path, pins)
            _move_in(staging, destination)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FixtureError(f"Cannot write {path}: {cause}.") from None
    return saved


def rehearse_save(run: RecordedRun, path: Path, pins: Sequence[Pin]) -> Saved:
    """What `save_fixture` would write."""
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        return _write(run, Path(folder), path, pins)


def check_destination(path: Path, force: bool) -> None:
    """Worth calling before the command runs, too."""
    try:
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
    except OSError as error:
        raise FixtureError(f"Cannot write {path}: {error.strerror}.") from None
    if not (path / MANIFEST).is_file():
        raise FixtureError(f"{path} exists and is not a fixture. Choose another directory.")
    if not force:
        raise FixtureError(f"The fixture {path} exists. Add --force to replace it.")


def replayable_result(run: RecordedRun) -> Result:
    """The run's result, unless the companion could not even be started: that is nothing to pin."""
    result = run.replay()
    if result.refusal:
        raise FixtureError(result.refusal)
    return result


def replace_file(path: Path, content: bytes) -> None:
    """Atomically. A link at `path` is replaced, not followed."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with temporary.open("xb") as file:
            file.write(content)
        os.replace(temporary, path)
    except OSError as error:
        raise FixtureError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A cancelling signal waits until the block is done."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, CANCELLING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _write(run: RecordedRun, folder: Path, path: Path, pins: Sequence[Pin]) -> Saved:
    if not pins:
        raise FixtureError("A fixture needs at least one format and budget to expect.")
    redaction = redacted(run)
    written = []
    for index, recording in enumerate(redaction.run.recordings):
        file = folder / recording_name(index, bool(recording.step))
        with file.open("wb") as output:
            output.writelines(recording_lines(recording.events))
        written.append(recording._replace(events=Events(read_recording, file)))
    # The secrets stay known, in case the companion reads one from the environment itself.
    stored = RecordedRun(redaction.run.request, written, run.secrets)
    result = replayable_result(stored)
    pins = list({expected_name(pin): pin for pin in pins}.values())
    for pin in pins:
        (folder / expected_name(pin)).write_bytes(indented(pin.fit(result).document))
    (folder / MANIFEST).write_bytes(manifest_text(path, stored, pins))
    sizes = {file.name: file.stat().st_size for file in sorted(folder.iterdir())}
    return Saved(path, sizes, " ".join(_remarks(run, redaction, result)) or None, result)


def _remarks(run: RecordedRun, redaction: Redaction, result: Result) -> Iterator[str]:
    """What the author should know of the redaction. `result` is that of the redacted run."""
    if redaction.counts:
        yield redaction.sentence
        if (before := _verdict(run.replay())) != (after := _verdict(result)):
            yield f"That changed the run from {before} to {after}."
    redactor = Redactor(run.secrets)
    redacted_data(Data(result.data), redactor)
    if redactor.count:
        yield "The envelope hides a secret that the recording may still hold: read it first."


def _verdict(result: Result) -> str:
    return result.error["Code"] if result.error else result.outcome


@contextmanager
def _parents_of(destination: Path) -> Iterator[None]:
    """Makes them, and takes them away again if the save fails."""
    missing = [parent for parent in destination.parents if not parent.exists()]
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for parent in missing:
                parent.rmdir()


@contextmanager
def _staging(destination: Path) -> Iterator[Path]:
    """Beside the destination, so that it can be renamed, and hidden from `find_fixtures`."""
    staging = destination.with_name(f".saving-{os.urandom(4).hex()}")
    try:
        staging.mkdir()
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_in(staging: Path, destination: Path) -> None:
    if not (destination / MANIFEST).exists():
        os.rename(staging, destination)
        return

    def ours(folder: str, names: list[str]) -> list[str]:
        return [n for n in names if folder == str(destination) and re.fullmatch(_OUR_FILES, n)]

    # Whatever else the author keeps there, such as a note or the companion itself, stays.
    shutil.copytree(destination, staging, symlinks=True, ignore=ours, dirs_exist_ok=True)
    replaced = destination.with_name(f".replaced-{os.urandom(4).hex()}")
    with uninterrupted():
        os.rename(destination, replaced)
        try:
            os.rename(staging, destination)
        except BaseException:
            os.rename(replaced, destination)
            raise
        shutil.rmtree(replaced, ignore_errors=True)
