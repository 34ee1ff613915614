"""What keeping a run costs, and how quickly one is searched.

Run it as `python -m tests.benchmarks.kept_runs`. It exits with 1 if a target is missed.
"""

import os
import statistics
import sys
import tempfile
from contextlib import chdir

from engine.recording.store import HOME_VARIABLE, MOST_RUNS, Place, RunStore
from tests.benchmarks.measuring import (
    ENVIRONMENT,
    WORKBENCH,
    Command,
    bare_loop,
    compare,
    describe_install,
    measure,
    peak_mib,
    report,
)
from tests.benchmarks.workloads import build_log, run
from tests.kept_runs import keep, numbered

LINES_IN_A_MEGABYTE = 13_300
SEARCHES = {
    "a word": ["--grep", "undefined reference"],
    "any letter case, with context": ["--grep", "ERROR|fatal", "-i", "-C", "2"],
    "a pattern": ["--grep", r"file_\d+\.c:99\d\d: (error|warning)"],
}


def kept_log(megabytes):
    lines = megabytes * LINES_IN_A_MEGABYTE
    return run("log", "cat", build_log(lines), options=["--keep"], prints='"Run":')


def trivial_calls():
    for _ in range(MOST_RUNS):
        keep(numbered(20), store=RunStore((Place(ENVIRONMENT[HOME_VARIABLE]),)))
    pairs = {
        "run": (["run", "lines", "--keep"], ["run", "lines"]),
        "exec": (["exec"], ["exec", "--no-keep"]),
    }
    for name, pair in pairs.items():
        found = compare(
            *(Command([WORKBENCH, *words, "--", "echo", "hi"], "hi") for words in pair), 41
        )
        yield report(f"keeping a trivial {name}, with 500 runs", found.ratio, "×", 1.1, str(found))


def long_output():
    kept = kept_log(20)
    found = compare(kept, bare_loop(*kept.words[-2:]), pairs=7)
    return report("run log --keep on 20 MB, against a bare loop", found.ratio, detail=str(found))


def searches():
    measure(kept_log(50))
    for label, options in SEARCHES.items():
        search = Command([WORKBENCH, "show", "last", *options], "665,000 lines.")
        usages = [measure(search) for _ in range(5)]
        wall = statistics.median(usage.wall for usage in usages)
        cpu = statistics.median(usage.cpu for usage in usages)
        yield report(f"show --grep, 50 MB: {label}", wall, " s", 1, f"{cpu:.2f} s of CPU")


def memory():
    for megabytes in (5, 50, 150):
        report(f"run log --keep on {megabytes} MB: memory", peak_mib(kept_log(megabytes)), " MiB")
        search = Command([WORKBENCH, "show", "last", "--grep", "error"], " match")
        report(f"show --grep on {megabytes} MB: memory", peak_mib(search), " MiB")


def main():
    describe_install()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        ENVIRONMENT[HOME_VARIABLE] = os.path.join(folder, "home")
        met = [*trivial_calls(), long_output(), *searches()]
        memory()
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
