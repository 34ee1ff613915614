"""Measures whole processes, children included, and holds the figures to their targets.

Invariant: a command that fails or gives a wrong answer stops the benchmark; it is never timed.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

WORKBENCH = Path(sys.executable).with_name("workbench")
# Users have their bytecode cached and their output buffered.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}
# A process's peak starts at that of its parent, so the parent has to be a small one.
PEAK_OF = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""
LOOP = """
import subprocess, sys

def main():
    count = 0
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if "warning" in line:
                count += 1
    print(count)

main()
"""


class Command(NamedTuple):
    words: list
    prints: str = ""  # a part of the right answer
    status: int = 0


class Usage(NamedTuple):
    cpu: float
    wall: float
    output: str


class Comparison(NamedTuple):
    ratio: float  # the median of the pairs' ratios
    cpu: float
    baseline_cpu: float

    def __str__(self):
        return f"{self.cpu * 1000:,.0f} ms against {self.baseline_cpu * 1000:,.0f} ms"


def bare_loop(*native):
    """The least that Python can do with a command's output: look at each line once."""
    return Command([sys.executable, "-c", LOOP, *native])


def measure(command):
    started = time.monotonic()
    with subprocess.Popen(
        list(map(str, command.words)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env=ENVIRONMENT,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == command.status and command.prints in output, (command, output)
    return Usage(used.ru_utime + used.ru_stime, time.monotonic() - started, output)


def compare(command, baseline, pairs):
    """CPU time in interleaved pairs, so that a machine whose speed drifts slows both alike."""
    measure(command), measure(baseline)  # caches the bytecode and the input
    times = [(measure(command).cpu, measure(baseline).cpu) for _ in range(pairs)]
    ratio = statistics.median(ours / theirs for ours, theirs in times)
    return Comparison(ratio, *map(statistics.median, zip(*times, strict=True)))


def peak_mib(command):
    """The peak resident memory of the largest process. Linux counts it in KiB."""
    launched = command._replace(words=[sys.executable, "-S", "-c", PEAK_OF, *command.words])
    peaks = [int(measure(launched).output.splitlines()[-1]) for _ in range(3)]
    return statistics.median(peaks) / 1024


def report(label, figure, unit="×", most=None, detail=""):
    """Print one figure, and return whether it meets its target."""
    met = most is None or figure <= most
    target = "" if most is None else f"{'within' if met else 'MISSES'} {most:g}{unit}"
    print(f"{label:<46} {figure:6.2f}{unit:<4} {target:<14} {detail}".rstrip(), flush=True)
    return met


def describe_install():
    where = "import engine, sys; print(engine.__file__.startswith(sys.prefix))"
    regular = measure(Command([sys.executable, "-P", "-c", where])).output.strip() == "True"
    print(f"Python {sys.version.split()[0]}, {'a regular' if regular else 'an EDITABLE'} install")
