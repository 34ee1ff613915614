"""What the pytest built-in tells of a failure, and that its plug-in leaves the run as it is."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from engine import run
from tests.runs import people_read_live, rendered

FAILURES = """
    import json, logging

    def load(text):
        try:
            return json.loads(text)
        except ValueError as error:
            raise RuntimeError("cannot load") from error

    def test_chain():
        load("{")

    def test_printing():
        print("noise\\n" * 5000 + "last words")
        logging.getLogger("db").warning("pool is empty")
        assert False

    def test_list():
        numbers = list(range(300))
        assert numbers == [*numbers[:217], -1, *numbers[218:]]

    def test_text():
        ours, theirs = ("ab" * 400 + middle + "cd" * 99 for middle in "XY")
        assert ours == theirs

    def test_no_space():
        raise ValueError("x" * 900)

    def test_group():
        raise ExceptionGroup("many", [KeyError("one"), OSError("two")])
"""


def write(source, name="test_it.py"):
    Path(name).write_text(textwrap.dedent(source).lstrip("\n"))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.mark.parametrize("args", [("-vv",), ("-vv", "--tb=native")])
def test_a_failure_tells_enough(args):
    write(FAILURES)
    items = rendered(run("pytest", *args), budget=8192)["Data"]["Items"]
    detail = {item["Test"].partition("::test_")[2]: item["Detail"] for item in items}
    assert detail["chain"].startswith("Caused by test_it.py:5: json.decoder.JSONDecodeError: ")
    assert 'test_it.py:10: load("{")' in detail["chain"]
    assert "last words" in detail["printing"] and "pool is empty" in detail["printing"]
    assert re.search(r"-  +-1,\n +\+  +217,", detail["list"]) and "100," not in detail["list"]
    assert "abXcd" in detail["text"] and "abYcd" in detail["text"]
    assert items[4]["Message"] == "ValueError: " + "x" * 228 + "…"
    assert "KeyError: 'one'" in items[5]["Message"]


def test_a_doctest_that_raises_shows_the_projects_frames_and_not_pythons():
    write('def half(n):\n    """\n    >>> half(1)\n    """\n    return n / 0\n', "maths.py")
    [item] = run("pytest", "--doctest-modules").data["Items"]
    assert (item["Location"], item["Detail"]) == ("maths.py:3", "maths.py:5: return n / 0")
    assert item["Message"] == "UNEXPECTED EXCEPTION: ZeroDivisionError('division by zero')"


def test_each_cause_is_shown_with_its_number_in_a_small_budget():
    write("""
        import pytest
        def connect(n): raise ConnectionError(f"no database for shard {n}")
        def wrap(error): raise RuntimeError("cannot start") from error
        @pytest.mark.parametrize("n", range(22))
        def test_a(n): wrap(KeyError(n) if n < 12 else OSError("disk full"))
        @pytest.mark.parametrize("n", range(40))
        def test_b(n): print("noise\\n" * 99); connect(n)
    """)
    items = rendered(run("pytest", "--tb=line"), budget=1400)["Data"]["Items"]
    assert [item["Alike"] for item in items[:3]] == [40, 12, 10]


@pytest.mark.parametrize(
    "target",
    [
        "os.path.isfile os.path.relpath os.path.normpath os.getpid os.write",
        "json.dumps json.JSONEncoder.encode re.findall re.sub builtins.sum builtins.any",
    ],
)
def test_nothing_that_a_test_patches_changes_the_report(target):
    write(f"""
        def test_patches(monkeypatch):
            def refuse(*_, **__): raise OSError("patched")
            for target in {target.split()}: monkeypatch.setattr(target, refuse)
            assert False, "its own words"
        def test_after(): ...
    """)
    result = run("pytest", "--tb=short")
    assert result.summary == "Failed: 1 failed, 1 passed."
    [item] = result.data["Items"]
    assert item["Location"] == "test_it.py:4" and "its own words" in item["Message"]


def test_a_plugin_that_gives_every_phase_a_category_adds_no_passes():
    write("def test_a(): ...\ndef test_b(): ...\ndef test_c(absent): ...")
    write("def pytest_report_teststatus(report): return report.outcome, '', ''", "conftest.py")
    assert run("pytest").summary == "Failed: 1 error, 2 passed."


def test_a_subtest_that_passes_on_a_rerun_is_no_failure():
    write("""
        tries = []
        def test_it(subtests):
            tries.append(1)
            with subtests.test(): assert len(tries) > 1
    """)
    as_rerunfailures_does = """
        import pytest
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item):
            first = runtestprotocol(item, log=False)[1]
            first.outcome, item.session.testsfailed = "rerun", 0
            item.ihook.pytest_runtest_logreport(report=first)
        @pytest.hookimpl(tryfirst=True)
        def pytest_report_teststatus(report):
            if report.outcome == "rerun": return "rerun", "R", "RERUN"
            if report.when == "call" and report.passed and not hasattr(report, "context"):
                return "passed", ".", "PASSED"
    """
    write(as_rerunfailures_does, "conftest.py")
    result = run("pytest")
    assert (result.summary, result.exit_code) == ("Passed: 1 passed.", 0)


def test_people_read_pytests_own_report():
    write("def test_ok(): print('hello')\ndef test_no(): assert 1 == 2")
    args = ("-s", "-ra", "--tb=short")
    native = subprocess.run(["pytest", *args], capture_output=True, text=True).stdout
    read = people_read_live("pytest", *args)
    assert read.splitlines()[:-1] == native.splitlines()[:-1]  # the last line has the time


@pytest.mark.parametrize("flag", ["--durations=3", "--setup-show", "-rs"])
def test_a_listing_that_is_not_given_is_named(flag):
    result = run("pytest", flag, input=os.devnull)
    assert "ArgumentIgnored" in result.reasons and flag.partition("=")[0] in result.summary


def test_it_runs_through_a_program_that_prints_and_closes_descriptors():
    write("import subprocess, sys\nprint('syncing')\nexit(subprocess.call(sys.argv[1:]))", "via.py")
    write("""
        import importlib.util, os, sys
        def test_surroundings():
            assert not importlib.util.find_spec("workbench_launcher")
            assert os.environ["PYTHONPATH"] == "lib" and "PYTEST_PLUGINS" not in os.environ
    """)
    program = [sys.executable, "via.py", sys.executable, "-m", "pytest"]
    result = run("pytest", program=program, env={"PYTHONPATH": "lib"})
    assert result.summary == "Passed: 1 passed."


def test_a_python_that_cannot_load_the_plugin_still_runs_the_tests():
    write("def test_ok(): ...")
    program = [sys.executable, "-E", "-m", "pytest"]
    result = run("pytest", program=program)
    assert (result.exit_code, result.data["Verdict"]) == (0, "Incomplete")
    assert "1 passed" in people_read_live("pytest", program=program)


def test_a_conftest_that_cannot_load_is_quoted():
    write("import absent_module", "conftest.py")
    result = run("pytest")
    assert result.error["Code"] == "NativeFailed" and "absent_module" in result.summary
