import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from engine import render, run
from tests.support import workbench

pytestmark = pytest.mark.needs("mypy")

MISTAKES = ["len(1)", "print(café)", "1 + ''", "''.absent", "reveal_type(1)", "abs()"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Shared, so that only the first run pays for the standard library's stubs."""
    return tmp_path_factory.mktemp("mypy-cache")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPY_CACHE_DIR", str(cache))
    Path("mypy.ini").write_text("[mypy]\n")
    Path("clean.py").write_text("x = 1\n")


def native(*args):
    return subprocess.run(["mypy", *args], capture_output=True).stdout


def read(data, **options):
    Path("saved").write_bytes(data)
    return run("mypy", input="saved", **options)


def assert_no_count(result, complaint):
    envelope = json.loads(render(result, budget=1024))
    assert envelope["Outcome"] == "Failed"
    assert (envelope["Data"]["DiagnosticCount"], envelope["Data"]["ByCode"]) == (None, None)
    assert complaint in json.dumps([envelope["Error"], envelope["Data"]["Items"]])


def test_a_random_project_with_awkward_names_agrees_with_mypy():
    rng = random.Random(6)
    files = [f"{name}.py" for name in ("a b", "é", "x:1: forged", '"}', "-dash")]
    for file in files:
        Path(file).write_text("\n".join(["len(1)", *rng.choices(MISTAKES, k=6)]) + "\n")
    said = native("--", *files).decode()
    result = run("mypy", "--", *files, max_items=1000)
    assert (result.outcome, result.execution["ExitCode"]) == ("Success", 1)
    assert result.data["DiagnosticCount"] == int(re.search(r"Found (\d+) errors", said)[1])
    assert result.data["ByCode"] == Counter(re.findall(r": error: .*  \[([\w-]+)\]\n", said))
    assert {item["Path"] for item in result.data["Items"]} == set(files)
    assert json.loads(render(result, budget=1024))["Data"]["Items"]

    few = run("mypy", "--", *files, params={"max_codes": 1}).data["ByCode"]
    assert (len(few), sum(few.values())) == (2, result.data["DiagnosticCount"])


@pytest.mark.parametrize(
    ("code", "note"), [("reveal_type(1)", "Revealed type"), ("def f():\n  x: int = 1", "untyped")]
)
def test_notes_are_shown_but_neither_counted_nor_a_failure(code, note):
    Path("noted.py").write_text(code)
    result = run("mypy", "noted.py")
    assert (result.summary, result.exit_code) == ("No errors; 1 note.", 0)
    assert (result.data["DiagnosticCount"], result.data["Items"]) == (0, [])
    assert note in result.data["Notes"][0]["Message"]


def test_an_error_has_its_hint_and_mypys_own_column():
    Path("hinted.py").write_text("a = [1]\nb: list[float] = a\nreveal_type(a)\n")
    said = native("--show-column-numbers", "hinted.py").decode()
    result = run("mypy", "hinted.py")
    [item] = result.data["Items"]
    assert f"hinted.py:2:{item['Column']}: error: {item['Message']}" in said
    assert "is invariant" in item["Detail"] and result.exit_code == 1


def test_remarks_and_logging_leave_a_clean_run_clean():
    Path("mypy.ini").write_text("[mypy]\nwarn_unused_configs = True\n[mypy-absent.*]\n")
    result = run("mypy", "-v", "clean.py")
    assert (result.summary, result.data["DiagnosticCount"]) == ("No errors.", 0)


def test_a_message_that_quotes_an_error_is_one_in_colour_and_with_no_code():
    Path("mypy.ini").write_text("[mypy]\npretty = True\nhide_error_codes = True\n")
    Path("odd.py").write_text("from typing import Literal\nx: Literal['a: error: b'] = 1\n")
    flags = ("--pretty", "--error-summary", "--color-output", "--show-error-context")
    result = run("mypy", *flags, "odd.py", env={"MYPY_FORCE_COLOR": "1"})
    assert (result.summary, result.data["ByCode"]) == ("1 error.", {"(none)": 1})
    [item] = result.data["Items"]
    assert (item["Path"], item["Line"]) == ("odd.py", 2)
    assert "a: error: b" in item["Message"]


@pytest.mark.parametrize(
    ("file", "text", "args", "complaint"),
    [
        ("mypy.ini", "strict = True\n", (), "no section headers"),
        ("mypy.ini", "[mypy]\n[mypy-a]\npython_version = 3.11\n", (), "per-module flags"),
        ("pyproject.toml", "[tool.mypy]\nstrictt = true\n", (), "Unrecognized option"),
        ("settings", "[mypy\n", ("--config", "settings"), "no section headers"),
    ],
)
def test_a_warning_about_the_config_comes_with_the_count(file, text, args, complaint):
    Path("mypy.ini").unlink()
    Path(file).write_text(text)
    result = run("mypy", *args, "clean.py")
    assert (result.outcome, result.data["DiagnosticCount"]) == ("Success", 0)
    assert complaint in result.summary and complaint in result.data["ConfigWarnings"][0]


def test_each_form_gives_the_same_errors_among_the_lines_of_other_tools():
    long = 'from typing import Literal\nx: Literal["' + "a" * 70 + '"] = 1\n'
    Path("a.py").write_text(long + "\n".join(MISTAKES) + "\nint(1, 2, 3)\n")
    foreign = b"a.c:1:2: error: no\nmanage.py: error: unrecognized arguments\nFound 9 errors.\n"
    forms = [[], ["--pretty"], ["--show-error-end", "--show-error-context"], ["-O", "json"]]
    found = [read(foreign + native(*form, "a.py") + foreign).data for form in forms]
    errors = [[(x["Line"], x["Code"], x["Message"]) for x in data["Items"]] for data in found]
    assert [data["ErrorCount"] for data in found] == [7] * 4 and errors == [errors[0]] * 4
    assert "Possible overload variants" in found[0]["Items"][-1]["Detail"]


def test_text_that_lacks_its_total_or_does_not_fit_it_has_no_count():
    first, second, total = native("-c", "len(1)\nabs()").splitlines(keepends=True)
    assert read(first + second + total + first + second + total).data["ErrorCount"] == 4
    assert_no_count(read(first + second), "last line")
    assert_no_count(read(first + total), "Found 2 errors")


def test_run_and_exec_leave_a_report_file_as_mypy_writes_it():
    native("--junit-xml", "bare.xml", "-c", "len(1)")
    assert run("mypy", "--junit-xml", "run.xml", "-c", "len(1)").data["ErrorCount"] == 1
    workbench("exec", "--", "mypy", "--junit-xml", "exec.xml", "-c", "len(1)")
    reports = [re.sub(r'time="\S+"', "", path.read_text()) for path in Path().glob("*.xml")]
    assert reports == [reports[0]] * 3


def test_a_usage_error_is_quoted():
    assert_no_count(run("mypy", "--no-such-flag"), "--no-such-flag")


def test_a_config_that_stops_mypy_is_quoted():
    Path("mypy.ini").write_text("[mypy]\nplugins = absent\n")
    assert_no_count(run("mypy", "clean.py"), "Error importing plugin")


def test_an_error_that_stops_the_checking_is_shown_but_gives_no_count():
    Path("broken.py").write_text("def (\n")
    assert_no_count(run("mypy", "broken.py"), "broken.py")


@pytest.mark.parametrize("flag", ["-h", "-V", "--vers", "--install-types", "--non-interactive"])
def test_a_flag_that_prints_no_report_is_unsupported(flag):
    assert run("mypy", flag).outcome == "Unsupported"


def test_saved_output_is_read_as_people_save_it():
    saved = native("--output=json", "-c", "len(1)\nprint(café)").replace(b"\n", b"\r\n\r\n")
    data = read(b"\xef\xbb\xbf" + saved.rstrip()).data
    assert data["ByCode"] == {"arg-type": 1, "name-defined": 1}
    assert 'Name "café" is not defined' in data["Items"][1]["Message"]


@pytest.mark.parametrize("text", [b"[]", b"{}"])
def test_saved_output_of_something_else_is_not_clean(text):
    assert_no_count(read(text), "not the output of mypy")


def test_exit_code_1_without_a_diagnostic_is_not_clean():
    assert_no_count(read(b"", exit_code=1), "printed no diagnostic")
