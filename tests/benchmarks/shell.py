"""What the shell's functions cost, in CPU time: `python -m tests.benchmarks.shell`.

Exits 1 if a target is missed. They are loaded as Codex loads them, which is for every command.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.benchmarks.measuring import ENVIRONMENT, WORKBENCH, Command, measure, report
from tests.workbench.agents.files import write
from workbench.agents.setup.hosts import BASH_ENV

PAIRS = 31
REPEATS = 20
SCRIPTS = 20


def added_ms(shell, line, baseline, loads_too):
    """What `line` takes with the functions, less what `baseline` takes with or without them."""

    def cpu(text, loads):
        variable = f"BASH_ENV={BASH_ENV if loads else ''}"
        check = "typeset -f make >/dev/null" if loads else ":"
        return measure(Command(["env", variable, shell, "-c", f"{text}; {check}"])).cpu

    return 1000 * statistics.median(
        cpu(line, True) - cpu(baseline, loads_too) for _ in range(PAIRS)
    )


def main(shell):
    subprocess.run(
        [WORKBENCH, "setup", "codex"],
        env=ENVIRONMENT | {"SHELL": shutil.which(shell)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    met = [report(f"{shell}: loading", added_ms(shell, ":", ":", False), " ms", most=10)]
    for line in ("python app.py", "npm run dev", "python app.py | cat"):
        loop = f"for i in {{1..{REPEATS}}}; do {line}; done"
        names = "unset -f python npm; "
        added = added_ms(shell, loop, names + loop, True) / REPEATS
        met.append(report(f"{shell}: {line}", added, " ms", most=2))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write("workbench.toml", '[routes]\n"make release" = "log"\n"cargo test" = false\n')
        for number in range(SCRIPTS):
            write(f"scripts/test-{number}.sh", "").chmod(0o755)
        Path("programs").mkdir()
        for name in ("python", "npm"):
            Path("programs", name).symlink_to(shutil.which("true"))
        path = os.pathsep.join([f"{folder}/programs", str(WORKBENCH.parent), os.defpath])
        ENVIRONMENT.update(HOME=folder, XDG_STATE_HOME=f"{folder}/state", PATH=path)
        sys.exit(not main("bash") & main("zsh"))
