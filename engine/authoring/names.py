"""What a bare name stands for: a built-in, an entry point, or a file of a trusted project.

They are tried in that order. Nothing here imports a companion.
"""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.project import COMPANIONS_FOLDER, HOW_TO_TRUST, companion_file, find_root, is_trusted
from engine.system import relative_path

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINT_GROUP = "workbench.companions"

_BUILT_IN_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "companions")


def built_in_names() -> list[str]:
    files = sorted(os.listdir(_BUILT_IN_FOLDER))
    return [file[:-3].replace("_", "-") for file in files if file[0] != "_" and file[-3:] == ".py"]


def built_in_file(name: str) -> str:
    return os.path.join(_BUILT_IN_FOLDER, f"{name.replace('-', '_')}.py")


def installed_names() -> list[str]:
    """The built-ins, then the entry points."""
    return list(dict.fromkeys([*built_in_names(), *entry_point_names()]))


def entry_point_names() -> list[str]:
    """Asks importlib.metadata only if some package's file mentions our group."""
    is_mentioned = any(ENTRY_POINT_GROUP.encode() in text for text in _entry_point_files())
    return sorted(entry_points().names) if is_mentioned else []


def is_installed(name: str) -> bool:
    return name in built_in_names() or name in entry_point_names()


def resolve(companion: str, folder: str = os.curdir) -> str:
    """The absolute path, if this names a companion of a trusted project. Anything else as it is."""
    if companion in built_in_names() or not (root := find_root(folder)):
        return companion
    path = companion_file(root, companion)
    return path if path and is_trusted(root) and not is_installed(companion) else companion


def project_files_that_say(folder: str, *words: bytes) -> list[str]:
    """Those in companions/ that hold all of `words`. None unless the project is trusted."""
    root = find_root(folder)
    if not (root and os.path.isdir(own := os.path.join(root, COMPANIONS_FOLDER))):
        return []
    names = sorted(os.listdir(own)) if is_trusted(root) else []
    paths = [os.path.join(own, n) for n in names if n[0] not in "._" and n.endswith(".py")]
    return [path for path in paths if all(map(source_of(path).__contains__, words))]


def source_of(path: str) -> bytes:
    """Empty if the file cannot be read."""
    try:
        with open(path, "rb", 0) as file:
            return file.readall()
    except OSError:
        return b""


def no_such_name(name: str) -> str:
    from difflib import get_close_matches

    missing = f"No companion is named {name!r}."
    root = find_root()
    if root and (own := companion_file(root, name)):
        return f"{relative_path(own)} is not loaded by its name: {HOW_TO_TRUST}. Or give its path."
    for path in (f"{name}.py", f"companions/{name}.py"):
        if os.path.isfile(path):
            return f"{missing} To load that file, give its path: {path}"
    if close := get_close_matches(name.lower(), installed_names(), n=1):
        return f"{missing} Did you mean {close[0]}?"
    if os.path.isdir(name):
        return f"{name} is a directory, not a companion. For a fixture, use `workbench replay`."
    return f"{missing} See `workbench list`, or give the path of a .py file."


def entry_points() -> "EntryPoints":
    from importlib import metadata  # slow to import, and built-ins do without

    return metadata.entry_points(group=ENTRY_POINT_GROUP)


def _entry_point_files() -> Iterator[bytes]:
    for folder in sys.path:
        try:
            entries = os.listdir(folder or os.curdir)
        except OSError:
            continue
        for entry in entries:
            if entry.endswith((".dist-info", ".egg-info")):
                yield source_of(os.path.join(folder, entry, "entry_points.txt"))
