"""`workbench run` against its baselines: `python -m tests.benchmarks.speed`. Linux only.

Exits 1 if a target is missed. It writes about 1 GB of input to the temporary folder.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.benchmarks.measuring import (
    ENVIRONMENT,
    WORKBENCH,
    Command,
    bare_loop,
    compare,
    describe_install,
    peak_mib,
    report,
)
from tests.benchmarks.workloads import build_log, one_line, run, source_tree
from tests.support import write_companion

PAIRS = 11
COUNTER = """
class Warnings(Companion):
    def __init__(self):
        self.count = 0

    def parse(self, capture):
        return capture.exact(self.count)
"""
HOOKS = {
    "on_record": """
    def on_record(self, record):
        if "warning" in record.text:
            self.count += 1
""",
    "on_block": """
    def on_block(self, block):
        self.count += block.data.count(b"warning")
""",
}


def against(label, command, baseline, most, pairs=PAIRS):
    comparison = compare(command, baseline, pairs)
    return report(label, comparison.ratio, most=most, detail=comparison)


def counting():
    cat = ["cat", build_log(2_000_000)]
    loop = bare_loop(*cat)._replace(prints="200000\n")
    for hook, most in (("on_record", 2.5), ("on_block", 0.8)):
        companion = write_companion(Path(f"{hook}.py"), COUNTER + HOOKS[hook])
        yield against(f"{hook}, 2M lines", run(companion, *cat, prints=":200000,"), loop, most)


def searching():
    tree = source_tree(1_000_000)
    search = run("rg-search", "TODO", tree, prints='"MatchLines":1000000,')
    ripgrep = Command(["sh", "-c", f"rg -n -H TODO {tree} | cat > /dev/null"])
    yield against("rg-search, 1M matching lines", search, ripgrep, 2.5)


def starting():
    imports = Command([sys.executable, "-c", "import argparse, subprocess, orjson"])
    yield against("run lines -- true", run("lines", "true", prints='"Lines":0,'), imports, 1.4, 101)
    through_exec = Command([WORKBENCH, "exec", "--", "echo", "hi"], "hi\n")
    yield against("exec -- echo hi, kept", through_exec, imports, 1.4, 101)


def memory():
    def peak_on_lines(count):
        return peak_mib(run("lines", "cat", build_log(count), prints=f'"Lines":{count},'))

    base = peak_on_lines(500_000)
    endless = run("lines", "cat", one_line(500), prints='"StdoutBytes":500000000,')
    yield report("peak of lines, 500,000 lines", base, " MiB")
    for label, peak in (
        ("5M lines", peak_on_lines(5_000_000)),
        ("500 MB with no newline", peak_mib(endless)),
    ):
        yield report(f"peak of lines, {label}", peak, " MiB", 40)
        yield report("  against 500,000 lines", peak / base, most=1.15)


def main():
    describe_install()
    ENVIRONMENT["WORKBENCH_HOME"] = str(Path.cwd())
    return not all([*starting(), *counting(), *searching(), *memory()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, chdir(temporary):
        sys.exit(main())
