"""Tries the functions in the user's shell, loaded as the agent will load them."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.project import Project
from engine.result.codes import TEXT_PREFIX
from engine.routing import route
from workbench.agents.setup.hosts import BASH_ENV, CLAUDE_HOOK, Host, users_shell

_SECONDS = 30
_SAMPLES = ("make", "ninja", "pytest", "tox")
_FAILING_BUILD = """\
#!/bin/sh
i=0; while [ $((i += 1)) -le 2000 ]; do echo "step $i"; done; exit 3
"""


def trial_line(host: Host, project: Project, root: str) -> str:
    """What came of it. The command is a stand-in, so nothing of the project's is built."""
    name = users_shell() if users_shell() in host.shells else "bash"
    shell = shutil.which(os.environ.get("SHELL", name) if name == users_shell() else name)
    sample = min(_SAMPLES, key=lambda program: route([program], project.routes).is_own)
    if shell and _arrives_short(host, shell, sample, root):
        return (
            f"Tried in {name}: a long `{sample}` that fails comes back short, with its exit code."
        )
    if not shell:
        cause = f"{name} is not installed"
    elif not shutil.which("workbench"):
        cause = "workbench is not on PATH"
    elif os.environ.get("WORKBENCH_OFF", "0") not in ("", "0"):
        cause = "WORKBENCH_OFF is set"
    else:
        cause = f"your shell may define `{sample}` itself, or find an older workbench"
    return f"Warning: tried `{sample}` in {name}, and it was not caught: {cause}."


def _arrives_short(host: Host, shell: str, sample: str, root: str) -> bool:
    inherited = {
        k: v for k, v in os.environ.items() if k not in ("WORKBENCH_SHELL", "WORKBENCH_INSIDE")
    }
    try:
        with TemporaryDirectory() as folder:
            Path(folder, sample).write_text(_FAILING_BUILD)
            Path(folder, sample).chmod(0o700)
            own = {"WORKBENCH_HOME": folder, "CLAUDE_ENV_FILE": os.path.join(folder, "functions")}
            if host.uses_loader:
                own["BASH_ENV"] = BASH_ENV
            load = "" if host.uses_loader else f'{CLAUDE_HOOK}; . "$CLAUDE_ENV_FILE"'
            finished = subprocess.run(
                [shell, "-c", f"{load}\nPATH=$WORKBENCH_HOME:$PATH; $WORKBENCH_SAMPLE"],
                cwd=root,
                env=inherited | own | {"WORKBENCH_SAMPLE": sample},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return finished.returncode == 3 and TEXT_PREFIX.encode() in finished.stdout
