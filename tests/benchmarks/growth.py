"""Time at one size and at ten times it: `python -m tests.benchmarks.growth`. Needs git and jq.

Exits 1 if time grows faster than the input.
"""

import sys
import tempfile
import time
from contextlib import chdir

from engine import Preview, Result, render
from tests.benchmarks.measuring import Command, compare, describe_install, report
from tests.benchmarks.workloads import build_log, history, json_lines, run

PAIRS = 5
MOST_GROWTH = 12  # linear is 10, and the rest is room for noise


def lines(count):
    log = build_log(count)
    return (
        run("lines", "cat", log, prints=f'"Lines":{count},'),
        Command(["grep", "-ciE", "error|fail", log], f"{count // 1000}\n"),
    )


def git_log(count):
    repository = history(count)
    return (
        run("git-log", options=["--cwd", repository], prints=f'"CommitCount":{count},'),
        Command(["sh", "-c", f"git -C {repository} log --oneline | wc -l"], f"{count}\n"),
    )


def jsonl(count):
    events = json_lines(count)
    return (
        run("jsonl", "cat", events, prints=f'"RecordCount":{count},'),
        Command(["jq", "-n", "reduce inputs as $_ (0; . + 1)", events], f"{count}\n"),
    )


def commands():
    for name, workload, count, native in (
        ("lines", lines, 500_000, "grep -c"),
        ("git-log", git_log, 20_000, "git log --oneline"),
        ("jsonl", jsonl, 100_000, "jq"),
    ):
        small, large = (compare(*workload(size), PAIRS) for size in (count, 10 * count))
        for size, comparison in ((count, small), (10 * count, large)):
            report(f"{name}, {size:,}, against {native}", comparison.ratio, detail=comparison)
        yield report("  growth", large.cpu / small.cpu, most=MOST_GROWTH)


def seconds_to_fit(count):
    """The items come to about 110 bytes each, so the budget keeps few of them."""
    items = Preview(count)
    for number in range(count):
        items.add({"Path": f"src/file_{number}.py", "Line": number, "Text": "x = 1  # TODO" * 5})
    result = Result(data={"Items": items})
    began = time.process_time()
    envelope = render(result, budget=4096)
    seconds = time.process_time() - began
    assert f'"Total":{count}'.encode() in envelope
    return seconds


def fitting():
    small, large = (min(seconds_to_fit(count) for _ in range(PAIRS)) for count in (100, 1000))
    report("fitting 100 items into 4,096 bytes", 1000 * small, " ms")
    report("fitting 1,000 items", 1000 * large, " ms")
    yield report("  growth", large / small, most=MOST_GROWTH)


def main():
    describe_install()
    return not all([*fitting(), *commands()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        sys.exit(main())
