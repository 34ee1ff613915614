"""Which projects may have their code loaded through a name, a route or a kept run.

Invariant: nothing inside a project can make it trusted. Each grant is one file in the user's state
folder that holds the project's real path, so two grants at once cannot undo each other.
"""

import os
import zlib
from contextlib import suppress

from engine.project.places import state_folder

TRUST_VARIABLE = "WORKBENCH_TRUST"
HOW_TO_TRUST = "this project is not trusted. Once you have read its code: workbench trust"


def is_trusted(root: str) -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1" or is_granted(root)


def is_granted(root: str) -> bool:
    try:
        with open(grant_file(root), "rb") as file:
            return file.read() == _real_path(root)
    except OSError:
        return False


def grant(root: str) -> None:
    """Raises OSError if the state folder cannot be written."""
    path = grant_file(root)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(path, "wb") as file:
        file.write(_real_path(root))


def withdraw(root: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(grant_file(root))


def _real_path(root: str) -> bytes:
    """With a last newline, so that a file cut short by a crash names no other project."""
    return os.fsencode(os.path.realpath(root)) + b"\n"


def grant_file(root: str) -> str:
    return os.path.join(state_folder(), "trusted", f"{zlib.crc32(_real_path(root)):08x}")
