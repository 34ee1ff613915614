"""Which store serves the working directory."""

import os

from engine.project import find_root, state_folder
from engine.runs.store import RunStore

HOME_VARIABLE = "WORKBENCH_HOME"
PROJECT_FOLDER = ".workbench"


def current_store() -> RunStore:
    """Inside a project, its own folder: an agent's sandbox may write nowhere else."""
    if home := os.environ.get(HOME_VARIABLE):
        return RunStore(os.path.abspath(os.path.expanduser(home)))
    if root := find_root():
        return RunStore(os.path.join(root, PROJECT_FOLDER), in_project=True)
    return RunStore(state_folder())
