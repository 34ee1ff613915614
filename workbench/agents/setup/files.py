"""Reads and writes users' files as text, losing no byte, link or mode."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from engine.fixtures.storage import parents_made, uninterrupted
from workbench.agents.hosts.host import read_text


def read(path: str) -> str | None:
    """None if there is no file. Raises OSError or ValueError."""
    text = read_text(path)
    if text and "\0" in text:
        raise ValueError("it is not UTF-8")
    return text


def can_write(path: str) -> bool:
    real = Path(os.path.realpath(path))
    folder = next(parent for parent in real.parents if os.path.exists(parent))
    is_open = folder.is_dir() and os.access(folder, os.W_OK)
    return is_open and (not os.path.exists(real) or os.access(real, os.W_OK))


def missing_folders(path: str) -> list[str]:
    """Those that writing this file would make."""
    parents = Path(os.path.realpath(path)).parents
    return [str(parent) for parent in parents if not os.path.exists(parent)]


def write_all(texts: Mapping[str, str | None], new_mode: int = 0o666) -> None:
    """Each file is replaced in one step, and none before all are ready. None deletes a file."""
    staged: dict[str, Path] = {}
    real = {os.path.realpath(path): text for path, text in texts.items()}  # a link stays a link
    with ExitStack() as cleanup:
        for path, text in real.items():
            if text is not None:
                staged[path] = Path(path).with_name(f".workbench-{os.urandom(6).hex()}")
                cleanup.enter_context(parents_made(staged[path]))
                cleanup.callback(staged[path].unlink, missing_ok=True)
                _stage(staged[path], path, text, new_mode)
        with uninterrupted():
            for path in real:
                if path not in staged:
                    Path(path).unlink(missing_ok=True)
                elif os.path.exists(path) and os.stat(path).st_nlink > 1:
                    shutil.copyfile(staged[path], path)  # a rename would break the hard link
                else:
                    staged[path].replace(path)


def _stage(temporary: Path, path: str, text: str, new_mode: int) -> None:
    temporary.touch(new_mode, exist_ok=False)
    with temporary.open("wb") as file:
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
            with suppress(PermissionError):
                os.chown(temporary, os.stat(path).st_uid, os.stat(path).st_gid)
        file.write(text.encode("utf-8", "surrogateescape"))
        file.flush()
        os.fsync(file.fileno())
