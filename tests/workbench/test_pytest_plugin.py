import os
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from tests.engine.made_runs import edit_json
from tests.support import workbench, write_companion

COUNTER = """
    class Counter(Companion):
        def parse(self, capture):
            return {"Words": len(capture.stdout.split()) + 0}
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A project with a companion, two fixtures of it and one ordinary test."""
    root = tmp_path_factory.mktemp("template")
    write_companion(root / "counter.py", COUNTER)
    workbench("record", "counter.py", "--out", "fixtures/one", "--", "echo", "a b", cwd=root)
    shutil.copytree(root / "fixtures/one", root / "fixtures/two é")
    (root / "test_own.py").write_text("def test_own(): ...")
    return root


@pytest.fixture(autouse=True)
def project(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_pytest(*args, python_flags=("-P",), **options):
    """Only our entry point is loaded, which halves the time of a run."""
    finished = subprocess.run(
        [sys.executable, *python_flags, "-m", "pytest", "-p", "workbench", "-rA", *args],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        timeout=120,
        **options,
    )
    return finished.returncode, finished.stdout


def passed(output):
    return sorted(line[7:] for line in output.splitlines() if line.startswith("PASSED "))


def test_pytest_finds_the_plugin_by_itself():
    assert entry_points(group="pytest11")["workbench"].dist.name == "companion-workbench"


@pytest.mark.parametrize("args", [(), ("-p", "xdist", "-n", "2")])
def test_each_fixture_is_one_test_beside_the_projects_own(args):
    status, output = run_pytest("--workbench", "fixtures", "--workbench=fixtures/one", *args)
    assert passed(output) == ["fixtures/one", "fixtures/two é", "test_own.py::test_own"]
    assert status == 0


def test_a_failure_reads_as_in_workbench_check():
    write_companion(Path("counter.py"), COUNTER.replace("+ 0", "+ 1"))
    status, output = run_pytest("--workbench=fixtures/one", "-m", "workbench", "--strict-markers")
    difference, summary = workbench("check", "fixtures/one").stdout.decode().split("\n\n")
    assert "Data.Words: 2 → 3" in difference
    assert difference in output and summary.partition("\n")[2] in output
    assert (status, passed(output)) == (1, [])


def test_a_damaged_fixture_fails_alone():
    Path("fixtures/one/fixture.json").unlink()
    status, output = run_pytest("--workbench=fixtures", "-m", "workbench")
    assert (status, passed(output)) == (1, ["fixtures/two é"])
    assert "UNREADABLE fixtures/one" in output


def test_a_looping_companion_fails_its_test():
    write_companion(
        Path("counter.py"), "class Loop(Companion):\n def parse(self, _):\n  while 1: 1"
    )
    status, output = run_pytest("--workbench=fixtures/one", "-o", "workbench_patience=0.3")
    assert (status, passed(output)) == (1, ["test_own.py::test_own"])
    assert "did not return within 0.3 s" in output


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ((), ["fixtures/one", "fixtures/two é", "test_own.py::test_own"]),
        (("fixtures/one",), ["fixtures/one"]),
        (("test_own.py",), ["test_own.py::test_own"]),
    ],
)
def test_the_ini_option_yields_to_the_paths_given(args, expected):
    Path("pytest.ini").write_text("[pytest]\nworkbench = fixtures\n")
    assert passed(run_pytest(*args)[1]) == expected


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("--workbench=fixtures", "--workbench=fixturs"), "fixturs does not exist"),
        (("--workbench=fixtures", "-o", "workbench_patience=soon"), "'soon' is not a number"),
    ],
)
def test_a_wrong_request_is_a_usage_error(args, complaint):
    status, output = run_pytest(*args)
    assert status == pytest.ExitCode.USAGE_ERROR
    assert complaint in output


def own_package(name):
    Path(name).mkdir()
    Path(name, "__init__.py").write_text("OWNER = 'the project'")


def test_unless_asked_it_collects_nothing_and_leaves_our_names_to_the_project():
    own_package("engine")
    own_package("workbench")
    Path("test_own.py").write_text(
        "import engine, workbench\n"
        "def test_own(): assert engine.OWNER == workbench.OWNER == 'the project'"
    )
    assert passed(run_pytest()[1]) == ["test_own.py::test_own"]
    assert passed(run_pytest(python_flags=())[1]) == ["test_own.py::test_own"]


def test_an_engine_ahead_of_ours_matters_only_when_fixtures_are_asked_for():
    own_package("engine")
    assert run_pytest(python_flags=())[0] == 0
    status, output = run_pytest("--workbench=fixtures", python_flags=())
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "Run `workbench check` instead" in output


def test_a_companion_that_ends_its_process_does_not_take_pytest_along():
    write_companion(Path("dies.py"), "import os; os._exit(0)")
    edit_json(Path("fixtures/one/fixture.json"), lambda m: m.update(companion="../../dies.py"))
    status, output = run_pytest("--workbench=fixtures")
    assert (status, passed(output)) == (1, ["fixtures/two é", "test_own.py::test_own"])
    assert "ended without an answer" in output


def test_the_audit_is_one_more_test():
    status, output = run_pytest("--workbench=fixtures/one", "--workbench-audit", "-m", "workbench")
    assert (status, passed(output)) == (1, ["fixtures/one"])
    assert "FAILED fixtures/one::audit" in output and "Cure: Use capture.exact" in output
