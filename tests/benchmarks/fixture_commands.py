"""Times `check`, `shrink` and `audit`. Run it as `python -m tests.benchmarks.fixture_commands`."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from tests.support import workbench


def succeed(*words):
    finished = workbench(*words)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout.decode().splitlines()[0]


def measure(label, *words):
    def cpu():
        return os.times().children_user + os.times().children_system

    wall_before, cpu_before = time.monotonic(), cpu()
    answer = succeed(*words)
    wall, used = time.monotonic() - wall_before, cpu() - cpu_before
    print(f"{label:<32} {wall:5.1f} s, {used:5.1f} s of CPU   {answer}")


def main(folder):
    succeed("record", "lines", "--out", folder / "small", "--", "seq", 50)
    for number in range(1000):
        shutil.copytree(folder / "small", folder / "many" / str(number))
    measure("check, 1,000 small fixtures", "check", folder / "many")

    params = ["--param=files=75000", "--param=pace=0", "--param=fail=garbage"]
    succeed("record", "demo", "--out", folder / "bad", *params)
    measure("shrink, one bad record", "shrink", folder / "bad", "--out", folder / "shrunk")

    succeed("record", "lines", "--out", folder / "long", "--", "seq", 100_000)
    measure("audit, 100,000 records", "audit", folder / "long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
