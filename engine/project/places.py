"""Where a project begins, and where the user's own state is kept."""

import os

SETTINGS_FILE = "workbench.toml"
COMPANIONS_FOLDER = "companions"


def find_root(folder: str = os.curdir) -> str | None:
    """The nearest folder, from this one upwards, that has workbench.toml or .git."""
    try:
        folder = os.path.realpath(folder)
    except OSError:  # the working directory has been deleted
        return None
    while not any(os.path.lexists(os.path.join(folder, mark)) for mark in (SETTINGS_FILE, ".git")):
        folder, name = os.path.split(folder)
        if not name:
            return None
    return folder


def state_folder() -> str:
    """The user's folder for what belongs to no project. It may not exist yet."""
    base = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(base):  # the XDG specification says to ignore a relative path
        base = os.path.expanduser("~/.local/state")
    return os.path.join(base, "workbench")


def companion_file(root: str, name: str) -> str | None:
    """The file that a bare name stands for: companions/NAME.py, where _ may be written for -."""
    if os.sep in name or name.startswith((".", "_")):
        return None
    for stem in (name, name.replace("-", "_")):
        if os.path.isfile(path := os.path.join(root, COMPANIONS_FOLDER, f"{stem}.py")):
            return path
    return None
