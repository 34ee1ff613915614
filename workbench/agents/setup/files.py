"""Reads and writes users' files as text, losing no byte, link or mode."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from engine.fixtures.storage import locked, parents_made
from engine.system import chown, hold_signals

LARGEST_FILE = 8 * 1024 * 1024
UNUSABLE = (OSError, ValueError, RecursionError)  # what reading and parsing a file may raise


def read(path: str) -> str | None:
    """None if there is no file. Raises OSError or ValueError."""
    try:
        size = os.stat(path).st_size
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not os.path.isfile(path):
        raise ValueError("it is not a file")
    if size > LARGEST_FILE:
        raise ValueError(f"it is larger than {LARGEST_FILE:,} bytes")
    data = Path(path).read_bytes()
    if b"\0" in data:
        raise ValueError("it is not UTF-8")
    return data.decode("utf-8", "surrogateescape")


def can_write(path: str) -> bool:
    real = Path(os.path.realpath(path))
    folder = next(parent for parent in real.parents if os.path.exists(parent))
    is_open = folder.is_dir() and os.access(folder, os.W_OK)
    return is_open and (not os.path.exists(real) or os.access(real, os.W_OK))


def missing_folders(path: str) -> list[str]:
    """Those that writing this file would make."""
    parents = Path(os.path.realpath(path)).parents
    return [str(parent) for parent in parents if not os.path.exists(parent)]


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Waits for the user's other setups. The lock is on the home folder, so it leaves no file."""
    with ExitStack() as stack:
        with suppress(OSError):
            home = Path.home()
            folder = next(filter(Path.exists, (home, *home.parents)))
            stack.enter_context(locked(folder))
        yield


def write_all(texts: Mapping[str, str | None], new_mode: int = 0o666) -> None:
    """Each file is replaced in one step, and none before all are ready. None deletes a file."""
    real = {os.path.realpath(path): text for path, text in texts.items()}  # a link stays a link
    with ExitStack() as cleanup:
        for path, text in real.items():
            discard_unfinished(path)
            if text is not None:
                cleanup.enter_context(parents_made(Path(path)))
                cleanup.callback(discard_unfinished, path)
                _stage(path, text, new_mode)
        with hold_signals():
            for path, text in real.items():
                if text is None:
                    Path(path).unlink(missing_ok=True)
                elif os.path.exists(path) and os.stat(path).st_nlink > 1:
                    with open(path, "r+b") as file:  # a rename would break the hard link
                        file.write(_staged(path).read_bytes())
                        file.truncate()
                else:
                    _staged(path).replace(path)


def discard_unfinished(path: str) -> None:
    """Removes what was written for this file by a `setup` that was killed."""
    with suppress(OSError):
        _staged(path).unlink()


def _staged(path: str) -> Path:
    return Path(path).with_name(f".workbench-new-{os.path.basename(path)}")


def _stage(path: str, text: str, new_mode: int) -> None:
    temporary = _staged(path)
    temporary.touch(new_mode, exist_ok=False)
    with temporary.open("wb") as file:
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
            with suppress(PermissionError):
                chown(temporary, os.stat(path).st_uid, os.stat(path).st_gid)
        file.write(text.encode("utf-8", "surrogateescape"))
        file.flush()
        os.fsync(file.fileno())
