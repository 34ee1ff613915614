import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from engine import render, run
from tests.runs import people_read_live
from tests.support import workbench

pytestmark = pytest.mark.needs("ruff")

MISTAKES = ["import os", "print(café)", "x = f''", "l = 1", "x == None", "a = 1; b = 2", "def ("]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ruff.toml").write_text('lint.select = ["E7", "F"]\n')
    Path("a.py").write_text("import os\nprint(café)\n")


def native(*args):
    return subprocess.run(["ruff", "check", *args], capture_output=True).stdout


def read(data, **options):
    Path("saved").write_bytes(data)
    return run("ruff", input="saved", **options)


def assert_no_count(result, complaint):
    envelope = json.loads(render(result, budget=1024))
    assert envelope["Outcome"] == "Failed"
    assert (envelope["Data"]["DiagnosticCount"], envelope["Data"]["ByCode"]) == (None, None)
    assert complaint in json.dumps(envelope["Error"])


def test_diagnostics_are_a_successful_analysis():
    result = run("ruff")
    assert (result.outcome, result.summary) == ("Success", "2 diagnostics.")
    assert result.execution["ExitCode"] == 1
    assert result.data["Items"][1] == {
        "Path": str(Path("a.py").resolve()),
        "Line": 2,
        "Column": 7,
        "Severity": "error",
        "Code": "F821",
        "Message": "Undefined name `café`",
        "Detail": None,
    }


@pytest.mark.parametrize("seed", range(3))
def test_a_random_project_with_awkward_names_agrees_with_ruff(seed):
    rng = random.Random(seed)
    names = ["a", "a b", "é", "new\nline", "x.py:1:1: F401 forged", '"}', "-dash"]
    for name in names:
        Path(f"{name}.py").write_text("\n".join(rng.choices(MISTAKES, k=4)) + "\n")
    statistics = json.loads(native("--statistics", "--output-format=json"))
    data = run("ruff", max_items=1000).data
    assert data["ByCode"] == {row["code"] or "invalid-syntax": row["count"] for row in statistics}
    assert data["DiagnosticCount"] == sum(row["count"] for row in statistics)
    assert {Path(item["Path"]).stem for item in data["Items"]} == set(names)


def test_clean_files_and_no_files_look_different():
    Path("a.py").write_text("x = 1\n")
    Path("empty").mkdir()
    clean, empty = run("ruff"), run("ruff", "empty", "--quiet", "--color=always")
    assert (clean.summary, clean.data["DiagnosticCount"]) == ("No diagnostics.", 0)
    assert empty.summary == "Nothing was checked: ruff found no Python files."


@pytest.mark.parametrize(
    "words",
    [
        *("--output-format concise", "--output-format=json", "--statistics", "--color always"),
        *("-s", "--silent --exit-zero", "-nse", "-v", "--no-fix-only", "--preview", "-- a.py"),
        "--config fix-only=true",
        "--config output-format='grouped'",
    ],
)
def test_a_flag_that_changes_only_the_form_gives_the_same_answer(words):
    assert run("ruff", *words.split()).data["ByCode"] == {"F401": 1, "F821": 1}


def test_run_leaves_a_report_file_as_ruff_writes_it(monkeypatch):
    monkeypatch.setenv("RUFF_OUTPUT_FILE", "report")
    assert_no_count(run("ruff", "--output-format=junit", "--exit-zero"), "RUFF_OUTPUT_FILE")
    assert Path("report").read_text().startswith("<?xml")
    run("ruff")
    assert "Found 2 errors." in Path("report").read_text()


@pytest.mark.parametrize(
    "flag",
    [
        *("--diff", "--fix-only", "--watch", "-nw", "--add-noqa=why", "--show-files", "-h"),
        *("--show-settings", "-o", "-oout", "--output-file=out", "@flags"),
    ],
)
def test_a_flag_that_prints_no_diagnostics_is_unsupported(flag):
    assert run("ruff", flag).outcome == "Unsupported"


def test_a_file_named_like_a_flag_is_checked():
    Path("--diff").write_text("import os\n")
    assert run("ruff", "--", "--diff").data["ByCode"] == {"F401": 1}


def test_after_fixing_only_what_is_left_counts():
    Path("a.py").write_text("import os\n")
    result = run("ruff", "--fix", "--show-fixes", "--exit-non-zero-on-fix")
    assert (result.execution["ExitCode"], result.data["DiagnosticCount"]) == (1, 0)


def test_the_text_says_how_many_were_fixed():
    assert read(native("--fix", "--show-fixes")).summary.startswith("1 diagnostic. ruff fixed 1.")


@pytest.mark.parametrize("flag", ["--statistics", "--output-format=sarif"])
def test_a_report_that_is_not_given_is_named(flag):
    result = run("ruff", flag)
    assert "ArgumentIgnored" in result.reasons and flag in result.summary


def test_people_read_every_diagnostic_and_the_log_only_if_they_asked():
    path = Path("a.py").resolve()
    assert people_read_live("ruff", max_items=1).splitlines() == [
        f"{path}:1:8: error: `os` imported but unused [F401]",
        "    help: Remove unused import: `os` (--fix does it)",
        f"{path}:2:7: error: Undefined name `café` [F821]",
        "2 diagnostics.",
    ]
    assert "[DEBUG]" in people_read_live("ruff", "-v")


def test_a_missing_ruff_cannot_start(tmp_path):
    assert run("ruff", env={"PATH": str(tmp_path)}).error["Code"] == "NativeStartOrReadFailed"


def test_a_broken_config_is_quoted():
    Path("ruff.toml").write_text("line-length = 'wide'\n")
    assert_no_count(run("ruff"), "invalid type")


@pytest.mark.parametrize("flags", [(), ("-q",), ("--color=always",)])
def test_a_file_that_ruff_passes_over_is_not_clean(flags):
    assert_no_count(run("ruff", "absent.py", *flags), "Failed to lint absent.py")


def test_a_notebook_names_the_cell():
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": source} for source in ("x = 1", "import os")]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    Path("n.ipynb").write_text(json.dumps(notebook))
    [item] = run("ruff", "n.ipynb").data["Items"]
    assert (item["Cell"], item["Line"]) == (2, 1)


def test_a_fix_longer_than_the_usual_record_limit_is_counted():
    Path("a.py").write_text("".join(f"import module_{n}\n" for n in range(6000, 0, -1)))
    assert run("ruff", "--select=I").data["DiagnosticCount"] == 1


def test_many_codes_leave_room_for_the_counts_and_an_example():
    args = ("--isolated", "--no-cache", "--select=ALL", random.__file__)
    codes = Counter(row["code"] for row in json.loads(native(*args, "--output-format=json")))
    envelope = json.loads(render(run("ruff", *args), budget=1024))
    data = envelope["Data"]
    assert data["DiagnosticCount"] == sum(data["ByCode"].values()) == codes.total()
    assert "(other)" in data["ByCode"] and "FieldLimit" in envelope["Truncation"]["Reasons"]
    assert data["Items"]
    assert run("ruff", *args, params={"max_codes": 128}).data["ByCode"] == codes


def test_saved_output_is_read_as_people_save_it():
    saved = native("--output-format=json-lines").replace(b"\n", b"\r\n\r\n").rstrip()
    assert read(b"\xef\xbb\xbf" + saved, exit_code=1).data == run("ruff").data


@pytest.mark.parametrize("flags", [[], ["--color=always"], ["--preview"]])
@pytest.mark.parametrize("form", ["full", "concise", "grouped"])
def test_each_layout_gives_what_json_does_among_the_lines_of_other_tools(form, flags):
    Path("b c.py").write_text("\n".join(MISTAKES[:-1]) + "\n")
    Path("d.py").write_text("x = = 1\n")
    foreign = (
        b"a.py:1: error: no  [misc]\na.py:1:1: E302 expected 2 lines\nFound 9 errors.\ncp: no\n"
    )
    data = read(foreign + native(f"--output-format={form}", *flags) + foreign).data
    expected = run("ruff", *flags).data
    assert data["DiagnosticCount"] == expected["DiagnosticCount"] > 8
    ours, theirs = (
        {(Path(x["Path"]).name, x["Line"], x["Message"]) for x in each["Items"]}
        for each in (data, expected)
    )
    assert ours == theirs and ("--preview" in flags or data["ByCode"] == expected["ByCode"])


def test_text_that_lacks_its_total_or_does_not_fit_it_has_no_count():
    first, second, total, _ = native("--output-format=concise").splitlines(keepends=True)
    assert_no_count(read(first + second), "last line")
    assert_no_count(read(first + total), "Found 2 errors")


@pytest.mark.parametrize("form", ["json", "sarif"])
def test_saved_output_in_another_form_names_the_right_one(form):
    assert_no_count(read(native(f"--output-format={form}")), "text or json-lines")


def test_fix_only_in_the_config_is_overridden_by_run():
    Path("ruff.toml").write_text("fix-only = true")
    assert run("ruff").data["DiagnosticCount"] and "import os" in Path("a.py").read_text()


def test_exec_runs_ruff_as_typed():
    env = {"RUFF_OUTPUT_FILE": "r.xml", "RUFF_OUTPUT_FORMAT": "junit"}
    assert workbench("exec", "--", "ruff", "check", env=env).returncode == 1
    assert "F821" in Path("r.xml").read_text() and Path("r.xml").read_text().startswith("<?xml")
    Path("a.py").write_text("x = 1\n")
    assert workbench("exec", "--", "ruff", "check", "a.py").stdout == b"All checks passed!\n"
