"""What the shell's functions cost: `python -m tests.benchmarks.shell`.

Exits 1 if a target is missed. They are loaded as Codex loads them, which is for every command.
"""

import ctypes
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

from tests.benchmarks.measuring import ENVIRONMENT, WORKBENCH, Command, measure, report
from tests.workbench.agents.files import write
from workbench.agents.setup.hosts import BASH_ENV

PAIRS = 31
TURNS = 300
SCRIPTS = 20
SET_CHILD_SUBREAPER = 36  # for prctl: a process that outlives its shell then counts too
STAND_INS = ("python", "node", "npm", "npx", "docker", "uv", "timeout", "sh")
PIPED = "python app.py | cat"
CONTAINER = "docker run --rm -e A=b -e C=d -v data:/data -p 80:80 --name web -w /app nginx"
# Each line, and the signals that are ignored in the shell from its start.
CASES = (
    ("python app.py", ""),
    ("npm run dev", ""),
    ("uv run flask --app shop run", ""),
    (CONTAINER, ""),
    (f"sh -c '{'echo some words; ' * 100}'", ""),
    (f"node tool.js {' '.join(f'{number}.json' for number in range(100))}", ""),
    (PIPED, ""),
    ("text=$(python app.py)", ""),
    ("npm run dev | cat", ""),
    ("npx tsc --version | cat", ""),
    (f"{CONTAINER} | cat", ""),
    ("uv run flask --app shop run | cat", ""),
    ("timeout 60 uv run python -m http.server | cat", ""),
    (PIPED, "INT"),
    (PIPED, "INT QUIT"),
    ("python app.py &", ""),
    ("make started & wait $!", ""),  # `make` is `echo`, so this times the program's start
)


def loading_ms(shell, variables=()):
    def cpu(variable, line):
        return measure(Command(["env", *variables, f"BASH_ENV={variable}", shell, "-c", line])).cpu

    loaded = "typeset -f make >/dev/null"
    return 1000 * statistics.median(cpu(BASH_ENV, loaded) - cpu("", ":") for _ in range(PAIRS))


def milliseconds(shell, line, ignored):
    """The time that `line` takes with no functions, what they add, and the CPU time they add.

    The time is that until the first line of output. Two shells run `line` in turn, so that a
    machine whose speed drifts slows both alike.
    """
    loop = f"echo 0; while read -r _; do {line}\n echo $?; wait; echo 0; done"
    loaded = start(shell, f"typeset -f make >/dev/null || exit; {loop}", BASH_ENV, ignored)
    plain = start(shell, loop, "", ignored)
    pairs = [(turn(loaded), turn(plain)) for _ in range(TURNS)]
    took = statistics.median(without for _, without in pairs)
    delay = statistics.median(with_them - without for with_them, without in pairs)
    cpu = -cpu_at_exit(plain) + cpu_at_exit(loaded) + sum(cpu_of_orphans())
    return 1000 * took, 1000 * delay, 1000 * cpu / TURNS


def start(shell, text, bash_env, ignored):
    def ignore():
        for name in ignored.split():
            signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_IGN)

    process = subprocess.Popen(
        [shell, "-c", text],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=ENVIRONMENT | {"BASH_ENV": bash_env},
        preexec_fn=ignore,
    )
    assert process.stdout.readline() == b"0\n"
    return process


def turn(process):
    started = time.perf_counter()
    process.stdin.write(b"\n")
    said = process.stdout.readline()
    took = time.perf_counter() - started
    status = process.stdout.readline() if said == b"started\n" else said
    assert status == process.stdout.readline() == b"0\n"
    return took


def cpu_at_exit(process):
    process.stdin.close()
    _, process.returncode, used = os.wait4(process.pid, 0)
    return used.ru_utime + used.ru_stime


def cpu_of_orphans():
    with suppress(ChildProcessError):
        while used := os.wait3(0)[2]:
            yield used.ru_utime + used.ru_stime


def main(shell):
    subprocess.run(
        [WORKBENCH, "setup", "codex"],
        env=ENVIRONMENT | {"SHELL": shutil.which(shell)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    met = [report(f"{shell}: loading", loading_ms(shell), " ms", most=10)]
    if shell == "bash":
        took = loading_ms(shell, ["BASH_FUNC_mine%%=() { :; }"])
        met.append(report("bash: loading, where the user has functions", took, " ms", most=10))
    for line, ignored in CASES:
        label = f"{shell}: {line}" + (f", ignoring {ignored}" if ignored else "")
        took, delay, cpu = milliseconds(shell, line, ignored)
        label = label if len(label) <= 46 else f"{label[:32]}…{label[-13:]}"
        detail = f"on top of {took:.2f} ms; CPU {cpu:.2f} ms"
        met.append(report(label, delay, " ms", 2, detail))
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write("workbench.toml", '[routes]\n"make release" = "log"\n"cargo test" = false\n')
        for number in range(SCRIPTS):
            write(f"scripts/test-{number}.sh", "").chmod(0o755)
        Path("programs").mkdir()
        for name in STAND_INS:
            Path("programs", name).symlink_to(shutil.which("true"))
        Path("programs/make").symlink_to(shutil.which("echo"))
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        path = os.pathsep.join([f"{folder}/programs", str(WORKBENCH.parent), os.defpath])
        ENVIRONMENT.update(HOME=folder, XDG_STATE_HOME=f"{folder}/state", PATH=path)
        sys.exit(not main("bash") & main("zsh"))
