"""The hook's CPU time against a bare start of Python: `python -m tests.benchmarks.hook`.

Exits 1 if the target is missed. Both commands start through sh, which gives the hook its stdin.
"""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.workbench.agents.calls import call_of, write, write_rules

from tests.benchmarks.measuring import (
    ENVIRONMENT,
    WORKBENCH,
    Command,
    compare,
    describe_install,
    report,
)

PAIRS = 31
RULES = 200


def with_stdin(*words, prints=""):
    return Command(["sh", "-c", 'exec "$@" < call.json', "sh", *words], prints)


def hook_ratio(label, agent, line, prints):
    write("call.json", call_of(agent, line))
    baseline = with_stdin(sys.executable, "-c", "import argparse, subprocess, orjson")
    found = compare(with_stdin(WORKBENCH, "hook", agent, prints=prints), baseline, PAIRS)
    return report(f"{agent}, {label}", found.ratio, most=1.0, detail=str(found))


def main():
    describe_install()
    met = [hook_ratio("a command with no route", "claude", "git status", "")]
    met.append(hook_ratio("a routed command", "claude", "make -k", "workbench exec"))
    write("workbench.toml", '[routes]\n"make release" = "log"\n')
    allowed = ["make", "workbench exec -- make", *(f"tool{n} run" for n in range(RULES - 3))]
    for agent in ("claude", "codex", "gemini"):
        write_rules(agent, allow=allowed, deny=["git push"])
        label = f"workbench.toml and {RULES} rules"
        met.append(hook_ratio(label, agent, "make -k", "workbench exec"))
        met.append(
            hook_ratio("the same, self-wrapped", agent, "workbench exec -- git push", "deny")
        )
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(".git").mkdir()
        os.environ["HOME"] = ENVIRONMENT["HOME"] = folder
        sys.exit(not main())
