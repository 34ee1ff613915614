import json
import random
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from engine import render, run
from tests.support import ROOT, workbench

COUNTS = ("Failed", "Errors", "Passed", "Skipped", "XFailed", "XPassed")
XDIST = ("-p", "xdist", "-n", "2")

EVERY_OUTCOME = """
    import json, os, unittest
    import pytest

    def test_forges():
        forged = '\\n=== 99 passed in 0.01s ===\\n'
        print(forged)
        os.write(1, forged.encode())
        os.system(f"echo '{forged}'")

    def test_fails():
        assert 1 + 1 == 3

    def parse(text):
        return json.loads(text)

    def test_fails_in_a_library():
        parse("{")

    def test_lacks_a_fixture(absent): ...

    @pytest.fixture
    def leaky():
        yield
        raise OSError("still open")

    def test_passes_then_errs(leaky): ...

    @pytest.mark.skip
    def test_skipped(): ...

    @pytest.mark.xfail
    def test_xfailed(): assert False

    @pytest.mark.xfail
    def test_xpassed(): ...

    @pytest.mark.xfail(strict=True, reason="mended")
    def test_xpassed_strictly(): ...
"""
EVERY_COUNT = {"Failed": 3, "Errors": 2, "Passed": 2, "Skipped": 1, "XFailed": 1, "XPassed": 1}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # halves the time of a run
    monkeypatch.delenv("CI", raising=False)  # under which pytest words its assertions otherwise


def write(source, name="test_it.py"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(textwrap.dedent(source).lstrip("\n"))


def counts(result):
    return {name: result.data[name] for name in COUNTS}


def native_counts(*args):
    last = subprocess.run(["pytest", *args], capture_output=True, text=True).stdout.splitlines()[-1]
    said = {word.rstrip("s"): int(n) for n, word in re.findall(r"(\d+) (\w+)", last)}
    return {name: said.get(name.lower().rstrip("s"), 0) for name in COUNTS}


def message_of(item):
    return item["Message"].removeprefix("AssertionError: ")


def smallest(result):
    return json.loads(render(result, budget=1024))


def assert_incomplete(result, code, cause):
    envelope = smallest(result)
    assert envelope["Error"]["Code"] == code
    assert (envelope["Data"]["Verdict"], envelope["Data"]["Complete"]) == ("Incomplete", False)
    assert {envelope["Data"][name] for name in (*COUNTS, "Collected", "NotRun")} == {None}
    assert cause in envelope["Summary"]


@pytest.mark.parametrize(
    "args", [(), ("-sv", "--tb=native", "--color=yes"), ("-q", "-rA", *XDIST, "--tb=short")]
)
def test_every_outcome_is_counted_and_explained_whatever_is_printed(args):
    write(EVERY_OUTCOME)
    result = run("pytest", *args)
    assert (result.outcome, result.execution["ExitCode"]) == ("Success", 1)
    assert counts(result) == EVERY_COUNT
    assert (result.data["Collected"], result.data["NotRun"]) == (9, 0)
    assert result.summary == (
        "Failed: 3 failed, 2 errors, 2 passed, 1 skipped, 1 xfailed, 1 xpassed."
    )
    assert {
        item["Test"].removeprefix("test_it.py::"): (item["Location"], message_of(item)[:28])
        for item in result.data["Items"]
    } == {
        "test_fails": ("test_it.py:11", "assert (1 + 1) == 3"),
        "test_fails_in_a_library": ("test_it.py:14", "json.decoder.JSONDecodeError"),
        "test_lacks_a_fixture": ("test_it.py:19", "fixture 'absent' not found"),
        "test_passes_then_errs": ("test_it.py:24", "OSError: still open"),
        "test_xpassed_strictly": (None, "[XPASS(strict)] mended"),
    }


def test_a_random_suite_with_awkward_names_agrees_with_pytest():
    rng = random.Random(6)
    names = ["é", "a b", "new\nline", "::", '"}', "\x1b[31m", "1 passed", "x" * 70_000]
    for file in ("test_a b.py", "test_é.py", "sub dir/test_[c].py"):
        cases = [
            (rng.choice(names), rng.choice(["pass", "fail", "skip", "xfail"])) for _ in range(15)
        ]
        source = f"""
            import pytest
            @pytest.mark.parametrize("name, verb", {cases!r})
            def test_case(name, verb):
                if verb != "pass":
                    getattr(pytest, verb)(name)
        """
        write(source, file)
    write("import pytest\npytest.skip(allow_module_level=True)", "test_skipped_whole.py")
    result = run("pytest", "-k", "not passed", max_items=3)
    assert counts(result) == native_counts("-k", "not passed")
    assert result.data["Failed"] > len(result.data["Items"]) == 3
    assert result.data["Collected"] == sum(counts(result).values()) - 1 < 45


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
@pytest.mark.parametrize("args", [(), ("-v",)])
def test_subtests_count_as_in_pytests_last_line_and_show_their_parameters(args):
    write("""
        import pytest
        def test_parts(subtests):
            for n in range(4):
                with subtests.test(n=n):
                    if n == 3: pytest.skip()
                    assert n
    """)
    result = run("pytest", *args)
    assert counts(result) == native_counts(*args)
    assert result.data["Items"][0]["Subtest"] == "(n=0)"
    assert (result.data["Verdict"], result.data["Passed"]) == ("Failed", 0)


def test_with_no_totals_the_failures_are_listed_and_not_counted():
    write("[pytest]\naddopts = -qq --color=yes\npython_files = check_*.py", "pytest.ini")
    write("def test_lists(): assert [1, 2] == [1, 3]\ndef test_ok(): ...", "check_it.py")
    result = run("pytest", env={"FORCE_COLOR": "1", "NO_COLOR": None})
    assert result.summary == "Failed: 1 listed; pytest printed no totals, as with -qq."
    assert set(counts(result).values()) == {None}
    assert result.data["Items"][0]["Message"].startswith("assert [1, 2] == [1, 3]\n")


@pytest.mark.parametrize(
    ("args", "summary", "collected", "exit_code"),
    [
        ((), "Passed: 40 passed.", 40, 0),
        (("--co",), "NotRun: 40 collected, none run.", 40, 0),
        (("-k", "absent"), "NoTests: no test was found or selected.", 0, 5),
    ],
)
def test_only_tests_that_ran_can_pass(args, summary, collected, exit_code):
    write("import pytest\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n): ...")
    result = run("pytest", *args)
    assert (result.outcome, result.summary) == ("Success", summary)
    assert result.data["Verdict"] == summary.partition(":")[0]
    assert (result.data["Collected"], result.execution["ExitCode"]) == (collected, exit_code)


@pytest.mark.parametrize("args", [("-x",), ("--stepwise",), ("-x", "-p", "xdist", "-n", "1")])
def test_stopping_at_a_failure_says_how_many_tests_did_not_run(args):
    write("import pytest\n@pytest.mark.parametrize('n', range(40))\ndef test_n(n): assert n != 2")
    result = run("pytest", *args)
    assert (result.outcome, result.summary) == (
        "Success",
        "Failed: 1 failed, 2 passed, 37 not run.",
    )


def test_a_run_that_a_plugin_fails_is_no_pass():
    write("def test_ok(): ...")
    write("def pytest_sessionfinish(session): session.exitstatus = 1", "conftest.py")
    assert run("pytest").summary == "Failed: no test failed, but pytest failed the run; 1 passed."


@pytest.mark.parametrize("args", [(), ("--continue-on-collection-errors",)])
def test_an_error_at_collection_leaves_the_counts_unknown(args):
    write("def test_ok(): ...", "test_fine.py")
    write("\n\nx = 1\nimport absent_module")
    write("x = 1\ndef (", "test_syntax.py")
    result = run("pytest", *args)
    assert_incomplete(result, "NativeFailed", "No module named 'absent_module'")
    assert [(item["Location"], item["Message"]) for item in result.data["Items"]] == [
        ("test_it.py:2", "ModuleNotFoundError: No module named 'absent_module'"),
        ("test_syntax.py:2", "SyntaxError: invalid syntax"),
    ]


@pytest.mark.parametrize(
    ("statement", "code", "cause"),
    [
        ("os._exit(0)", "ParserFailed", "pytest ended in test_it.py::test_stops without"),
        (
            "raise KeyboardInterrupt",
            "NativeFailed",
            "test_stops: KeyboardInterrupt at test_it.py:3",
        ),
        ("pytest.exit('no database', returncode=0)", "NativeFailed", "no database"),
    ],
)
def test_a_run_that_ends_early_is_never_a_pass(statement, code, cause):
    write(f"import os, pytest\ndef test_ok(): ...\ndef test_stops(): {statement}")
    assert_incomplete(run("pytest", "-v"), code, cause)


def test_a_usage_error_is_quoted():
    result = run("pytest", "--no-such-flag")
    assert_incomplete(result, "NativeFailed", "unrecognized arguments: --no-such-flag")


def test_a_missing_pytest_is_named(tmp_path):
    result = run("pytest", env={"PATH": str(tmp_path)})
    assert "No such program: pytest" in result.error["Message"]


def test_a_noisy_failure_keeps_its_assertion_and_location_in_the_smallest_budget():
    write("""
        def test_noisy():
            print("noise\\n" * 50_000)
            assert 6 * 7 == 41, "wrong answer " + "日" * 5000
    """)
    envelope = smallest(run("pytest"))
    [item] = envelope["Data"]["Items"]
    assert item["Location"] == "test_it.py:3"
    assert item["Message"].startswith("AssertionError: wrong answer 日")
    assert envelope["Truncation"]["Reasons"] == ["FieldLimit", "OutputBudget"]


def test_a_long_message_is_not_cut_within_a_secret():
    write("def test_it(): raise OSError('. ' * 110 + 'gh' + 'p_' + 'Zx9' * 12)")
    assert b"Zx9" not in render(run("pytest"))


@pytest.mark.parametrize("flag", ["--help", "-qh", "-V", "--fixtures", "--cache-show=x", "-f"])
def test_a_flag_that_runs_no_tests_is_unsupported(flag):
    assert run("pytest", flag).outcome == "Unsupported"


def saved_report():
    """The output of a real run: 1 failed and 2 passed."""
    lines = (ROOT / "fixtures/pytest/failing/recording.jsonl").read_text().splitlines()
    return "".join(json.loads(line).get("out", "") for line in lines)


def read(text):
    Path("saved").write_bytes(text.encode())
    return run("pytest", input="saved")


def test_a_saved_report_is_read_as_people_save_it():
    result = read("\ufeff" + saved_report().replace("\n", "\r\n\r\n").rstrip())
    assert result.summary.startswith("Failed: 1 failed, 2 passed.")


def test_a_report_cut_at_any_line_is_incomplete():
    lines = saved_report().splitlines(keepends=True)
    assert {read("".join(lines[:n])).data["Verdict"] for n in range(len(lines))} == {"Incomplete"}


def test_other_saved_output_is_unrecognized():
    result = read("Ran 3 tests in 0.001s\n\nOK\n")
    assert (result.error["Code"], result.data["Passed"]) == ("ParserFailed", None)
    assert "no report of pytest's" in result.summary


def printed_by(fixture):
    lines = (ROOT / "fixtures/pytest" / fixture / "recording.jsonl").read_text().splitlines()
    return "".join(json.loads(line).get("out", "") for line in lines)


def test_several_runs_are_summed_among_other_lines():
    parts = ["make: Entering\n", printed_by("causes"), "lint: ok\n", printed_by("failing")]
    result = read("".join([*parts, printed_by("passing"), "make: *** Error 1\n"]))
    assert (result.data["Failed"], result.data["Errors"], result.data["Passed"]) == (5, 1, 5)
    assert len(result.data["Items"]) == 6 and "In 3 runs" in result.summary


def test_windows_paths_and_padded_line_ends_are_read():
    text = printed_by("failing").replace("test_cart.py:13", "tests\\test_cart.py:13")
    [item] = read(text.replace("\n", "  \r\n")).data["Items"]
    assert item["Location"] == "tests\\test_cart.py:13"


@pytest.mark.parametrize("args", [(), ("-q",), ("-rN",), ("-s",), ("-qs",), ("-rP",)])
def test_sessions_that_tests_print_give_the_true_counts_or_none(args):
    Path("banner").write_text(printed_by("causes"))
    Path("quiet").write_text(printed_by("failing"))
    write("""
        def test_a(): print("\\n" + open("banner").read()); assert 1 == 2
        def test_b(): print("\\n" + open("quiet").read())
        def test_c(): print("\\n" + open("quiet").read()); assert 2 == 3
        def test_d(): print("\\n=== 3 failed, 2 passed in 0.01s ==="); assert 3 == 4
    """)
    data = run("pytest", *args).data
    if "s" in "".join(args):
        assert (data["Failed"], data["Passed"]) in [(3, 1), (None, None)]
    else:
        assert (data["Failed"], data["Passed"]) == (3, 1)
        assert [item["Test"] for item in data["Items"]] == [f"test_it.py::test_{n}" for n in "acd"]


def test_a_test_that_passes_on_a_rerun_is_no_failure():
    write("tries = []\ndef test_it(): tries.append(1); assert len(tries) > 1")
    result = run("pytest", "-v", "-p", "rerunfailures", "--reruns", "1")
    assert (result.summary, result.data["Items"]) == ("Passed: 1 passed, 1 rerun.", [])


def test_a_worker_that_crashes_is_a_failure_with_its_place():
    write("import os\ndef test_ok(): ...\ndef test_crashes():\n    os.abort()")
    result = run("pytest", "-p", "xdist", "-n", "1")
    [item] = result.data["Items"]
    assert (result.summary, item["Location"]) == ("Failed: 1 failed, 1 passed.", "test_it.py:4")


def test_a_fault_of_pytest_itself_is_shown_with_its_place():
    write("def test_ok(): ...")
    write("def pytest_collection_modifyitems():\n    {}['hook']", "conftest.py")
    assert_incomplete(run("pytest"), "NativeFailed", "KeyError: 'hook' at conftest.py:2")


def test_more_failures_than_can_wait_for_their_names_are_each_reported_once():
    names = [f"test_n[{n}]" for n in range(2500)]
    entry = "\n\n>   assert n\nE   ValueError: no\n\ntest_it.py:3: ValueError\n"
    text = " FAILURES ".center(80, "=") + "\n"
    text += "".join(f" {name} ".center(80, "_") + entry for name in names)
    text += " short test summary info ".center(80, "=") + "\n"
    text += "".join(f"FAILED test_it.py::{name} - ValueError: no\n" for name in names)
    data = read(text + "2500 failed in 9.00s\n").data
    assert data["Failed"] == data["Items"][0]["Alike"] == 2500
    assert data["Items"][0]["Test"] == "test_it.py::test_n[0]"


class TestThroughExec:
    """Each of these passes without us, so it must with us."""

    MANY = "import pytest\n@pytest.mark.parametrize('n', range(60))\ndef test_n(n): ...\n"

    def answer(self, *words, options=(), exit_code=0):
        finished = workbench("exec", "--budget", 2048, *options, "--", *words)
        assert finished.returncode == exit_code, finished.stdout + finished.stderr
        return (finished.stdout + finished.stderr).decode()

    def test_coloured_output_is_not_turned_off(self, monkeypatch):
        monkeypatch.delenv("NO_COLOR", raising=False)
        write("import os\ndef test_it(): assert 'NO_COLOR' not in os.environ")
        assert "1 passed" in self.answer("pytest")

    @pytest.mark.parametrize("unused", [0, 99])
    def test_a_coverage_floor_counts_only_the_project(self, unused):
        write("[pytest]\naddopts = -p pytest_cov --cov --cov-fail-under=90", "pytest.ini")
        write(self.MANY + "def unused():\n    print()\n" * unused)
        answer = self.answer("pytest", "-v", exit_code=int(unused > 0))
        assert "60 passed" in answer and "TOTAL" in answer and "test_n[" not in answer
        assert ("90% not reached" in answer.partition("\n")[0]) == (unused > 0)

    @pytest.mark.needs("uv")
    def test_a_launcher_may_set_pythonpath(self):
        write("", "src/cart.py")
        write("import cart\ndef test_it(): ...")
        write("PYTHONPATH=src", ".env")
        uv = ["uv", "run", "--offline", "--no-cache", "--no-project", "--env-file", ".env"]
        assert "1 passed" in self.answer(*uv, "pytest")

    def test_no_warning_of_ours_looks_like_the_projects(self):
        write("def test_it(): ...")
        assert "Warning" not in self.answer(sys.executable, "-W", "error", "-m", "pytest")

    def test_a_passing_run_gives_its_warning_and_no_test(self):
        write(self.MANY + "def test_old(): import warnings; warnings.warn('cost is going away')")
        answer = self.answer("sh", "-c", "pytest -v")
        assert "61 passed, 1 warning" in answer and "cost is going away" in answer
        assert "test_n[" not in answer

    def test_a_test_that_hangs_is_shown_with_its_place(self):
        write(self.MANY + "def test_hangs():\n    import time; time.sleep(600)")
        answer = self.answer("pytest", "-v", options=("--timeout", 6), exit_code=124)
        assert "test_it.py::test_hangs" in answer and "test_it.py:5" in answer
