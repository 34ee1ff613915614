"""What the shell's functions cost, in CPU time: `python -m tests.benchmarks.shell`.

Exits 1 if a target is missed. They are loaded as Codex loads them, which is for every command.
"""

import os
import shutil
import signal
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
TURNS = 300
SCRIPTS = 20
STAND_INS = ("python", "npm", "docker", "uv")
PIPED = "python app.py | cat"
# Each line, and the signals that are ignored in the shell from its start.
CASES = (
    ("python app.py", ""),
    ("npm run dev", ""),
    ("uv run python app.py -v", ""),
    (PIPED, ""),
    ("text=$(python app.py)", ""),
    ("npm run dev | cat", ""),
    ("docker ps -a | cat", ""),
    ("uv run python app.py -v | cat", ""),
    ("uv run flask --app shop run | cat", ""),
    (PIPED, "INT"),
    (PIPED, "INT QUIT"),
)


def loading_ms(shell):
    def cpu(variable, line):
        return measure(Command(["env", f"BASH_ENV={variable}", shell, "-c", line])).cpu

    loaded = "typeset -f make >/dev/null"
    return 1000 * statistics.median(cpu(BASH_ENV, loaded) - cpu("", ":") for _ in range(PAIRS))


def added_ms(shell, line, ignored):
    """Two shells run `line` in turn, so that a machine whose speed drifts slows both alike."""

    def ignore():
        for name in ignored.split():
            signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_IGN)

    loop = f"typeset -f make >/dev/null || exit; while read -r _; do {line}; echo $?; done"
    shells = [
        subprocess.Popen(
            [shell, "-c", text],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=ENVIRONMENT | {"BASH_ENV": BASH_ENV},
            preexec_fn=ignore,
        )
        for text in (loop, f"unset -f {' '.join(STAND_INS)}; {loop}")
    ]
    for process in shells * TURNS:
        process.stdin.write(b"\n")
        assert process.stdout.readline() == b"0\n"
    with_functions, without = map(cpu_at_exit, shells)
    return 1000 * (with_functions - without) / TURNS


def cpu_at_exit(process):
    process.stdin.close()
    _, process.returncode, used = os.wait4(process.pid, 0)
    return used.ru_utime + used.ru_stime


def main(shell):
    subprocess.run(
        [WORKBENCH, "setup", "codex"],
        env=ENVIRONMENT | {"SHELL": shutil.which(shell)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    met = [report(f"{shell}: loading", loading_ms(shell), " ms", most=10)]
    for line, ignored in CASES:
        label = f"{shell}: {line}" + (f", ignoring {ignored}" if ignored else "")
        met.append(report(label, added_ms(shell, line, ignored), " ms", most=2))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write("workbench.toml", '[routes]\n"make release" = "log"\n"cargo test" = false\n')
        for number in range(SCRIPTS):
            write(f"scripts/test-{number}.sh", "").chmod(0o755)
        Path("programs").mkdir()
        for name in STAND_INS:
            Path("programs", name).symlink_to(shutil.which("true"))
        path = os.pathsep.join([f"{folder}/programs", str(WORKBENCH.parent), os.defpath])
        ENVIRONMENT.update(HOME=folder, XDG_STATE_HOME=f"{folder}/state", PATH=path)
        sys.exit(not main("bash") & main("zsh"))
