"""`lint` against real linters, and beside the tools whose lines look like theirs."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from engine import run
from engine.authoring.loading import load
from engine.execution.events import Ending, How
from tests.runs import out, reduce

ALIKE = ("cc", "go-build", "lint", "mypy", "ruff")
LINES = {
    "cc": ["a.c:3:1: error: no", r"C:\src\a.c:3:1: warning: no", "a.c(3,1): error C2065: no"],
    "go-build": ["./a.go:3:1: undefined: x", "a.go:3:1: x (type) is not an expression"],
    "mypy": ["a.py:3: error: No  [misc]", r"C:\src\a.py:3:1: error: No  [misc]"],
    "ruff": ["a.py:3:1: F821 Undefined name `x`", "a.py:1:8: F401 [*] `os` imported but unused"],
    "lint": [
        "a.py:3:1: F821 undefined name 'x'",
        r"src\a.py:3:0: C0114: Missing module docstring (missing-module-docstring)",
        "a.go:3:1: ineffectual assignment to x (ineffassign)",
        "a.md:3 MD041/first-line-heading First line in a file should be a heading",
    ],
    None: [
        "a.py:3:import os",
        "a.c:3: * a comment",
        "a.py:3:    raise Error",
        "test_a.py:3: AssertionError",
        "test_a.py:3: in test_total",
        "a.py:3: DeprecationWarning: old",
        "a.rb:3:in `total'",
        "    a_test.go:3: got 1 (want)",
        "main.go:3: listening",
        "t.cc:3: Failure",
        "12:30:01: started",
    ],
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.py").write_text("import os\nprint( absent)\n")


def read(name, lines, exit_code=1):
    return reduce(name, out("\n".join(lines).encode()), ending=Ending(How.EXITED, exit_code))


def places(result):
    return sorted((item["Line"], item["Code"]) for item in result.data["Items"])


@pytest.mark.parametrize(("name", "line"), [(n, x) for n, lines in LINES.items() for x in lines])
def test_each_line_is_recognised_by_one_built_in_at_most(name, line):
    found = [each for each in ALIKE if re.match(load(each).cls.recognized_by, line)]
    assert found == ([name] if name else [])


@pytest.mark.parametrize("name", ALIKE)
def test_each_counts_only_its_own_lines_among_all(name):
    everything = [line for lines in LINES.values() for line in lines]
    assert read(name, everything).data["DiagnosticCount"] == len(LINES[name])


def test_the_bare_form_counts_where_no_linter_is_known_but_no_trace_or_log_does():
    bare = ["a.yml:3:1: [warning] too many spaces (colons)", "a.sh:7: quote this"]
    result = read("lint", [*LINES[None], *bare])
    assert places(result) == [(3, "colons"), (7, None)] and result.data["WarningCount"] == 1
    assert read("lint", LINES[None], None).data["DiagnosticCount"] is None


@pytest.mark.needs("pylint")
def test_pylint():
    said = json.loads(subprocess.run(["pylint", "-fjson", "a.py"], capture_output=True).stdout)
    result = run("lint", "pylint", "a.py")
    assert places(result) == sorted((each["line"], each["message-id"]) for each in said)
    assert (result.outcome, result.data["ErrorCount"]) == ("Success", 1)


@pytest.mark.needs("flake8")
def test_flake8():
    result = run("lint", "flake8", "--color=always", "--show-source", "--statistics", "a.py")
    assert places(result) == [(1, "F401"), (2, "E201"), (2, "F821")]


@pytest.mark.needs("go")
@pytest.mark.needs("golangci-lint")
def test_golangci_lint(tmp_path):
    Path("go.mod").write_text("module ex\n\ngo 1.19\n")
    Path("a.go").write_text("package a\n\nfunc idle() {}\n")
    env = {"GOLANGCI_LINT_CACHE": str(tmp_path / "cache"), "GOFLAGS": "-buildvcs=false"}
    result = run("lint", "golangci-lint", "run", "--allow-parallel-runners", env=env)
    assert places(result) == [(3, "unused")] and result.data["DiagnosticCount"] == 1
    assert result.data["Items"][0]["Detail"] == "func idle() {}\n     ^"
