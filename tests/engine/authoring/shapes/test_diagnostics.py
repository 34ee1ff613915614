import re
import subprocess
from pathlib import Path

import pytest

from engine import Capture, Diagnostics, Record, render
from engine.debugger.state import fingerprints, freeze, state_size, thaw
from engine.execution.events import Ending, How
from tests.runs import err, having, out, people_read, reduce
from tests.support import ROOT, workbench

HEADING = re.compile(
    r"(?P<path>\S+):(?P<line>\d+): (?P<severity>[\w ]+): (?P<message>.*?)(?: \[(?P<code>.+)\])?"
)
FAILED = Ending(How.EXITED, 1)


class Compiler(Diagnostics):
    def on_record(self, record):
        if found := HEADING.fullmatch(record.text):
            self.report(**found.groupdict(), heading=record)
        elif record.text.startswith(" "):
            self.gather(record)
        else:
            self.other(record)


def printed(*lines, stream=out):
    return stream("".join(f"{line}\n" for line in lines).encode())


def column(result, key):
    return [item[key] for item in result.data["Items"]]


def test_severities_are_counted_however_they_are_spelled():
    words = ("error", "Fatal Error", "WARN", "warning", "warning", "hint")
    result = reduce(Compiler, printed(*(f"a.c:1: {word}: x" for word in words)), ending=FAILED)
    counts = [result.data[name] for name in ("DiagnosticCount", "ErrorCount", "WarningCount")]
    assert (counts, result.summary) == ([6, 2, 3], "2 errors, 3 warnings, 1 hint.")


def test_errors_outlast_warnings():
    warnings = [f"a.c:{n}: warning: odd [W{n}]" for n in range(104)]
    errors = [f"b.c:{n}: error: wrong" for n in range(12)]
    result = reduce(Compiler, printed(*warnings, *errors), ending=FAILED)
    assert column(result, "Severity") == ["warning"] * 8 + ["error"] * 12


@pytest.mark.parametrize(
    ("common", "rare"), [("bad {} [E1]", "bad [E2]"), ("'x{}' undeclared", "expected ';'")]
)
def test_a_late_rare_kind_is_kept(common, rare):
    lines = [f"a.c:1: error: {common.format(n)}" for n in range(400)]
    result = reduce(Compiler, printed(*lines, f"late.c:1: error: {rare}"), max_items=2)
    assert column(result, "Path") == ["a.c", "late.c"]


def test_each_stream_has_its_own_heading_and_the_last_is_kept():
    result = reduce(
        Compiler,
        printed("a.c:1: error: one", " a1"),
        printed("b.c:1: error: two", " b1", stream=err),
        printed(" a2", "make: entering", " stray"),
        err(b" b2"),
    )
    assert column(result, "Detail") == [" a1\n a2", " b1\n b2"]


def test_lines_under_a_diagnostic_that_was_not_kept_join_no_other():
    result = reduce(Compiler, printed("a:1: error: x", " a", "b:1: error: x", " b"), max_items=1)
    assert column(result, "Detail") == [" a"]


def test_a_long_detail_keeps_its_ends_and_names_the_gap():
    result = reduce(Compiler, printed("a:1: error: x", *(f" {n}" for n in range(5000))))
    lines = column(result, "Detail")[0].splitlines()
    [gap] = [int(line.split()[1].replace(",", "")) for line in lines if "left out" in line]
    assert (lines[0], lines[-1], gap + len(lines) - 1) == (" 0", " 4999", 5000)
    assert len("\n".join(lines)) <= 2000 and "FieldLimit" in result.reasons


def test_a_long_line_is_not_cut_within_a_secret():
    line = " " + "." * 480 + " gh" + "p_" + "Zx9" * 12
    assert b"Zx9" not in render(reduce(Compiler, printed("a:1: error: x", line)))


def test_duplicates_are_merged_only_on_request():
    lines = printed("a.h:1: warning: x", " one", "a.h:1: warning: x", " two", "a.h:2: warning: x")
    assert reduce(Compiler, lines).data["WarningCount"] == 3
    merged = reduce(having(Compiler, merge_duplicates=True), lines)
    assert (merged.data["WarningCount"], column(merged, "Detail")) == (2, [" one", None])


@pytest.mark.parametrize("stream", [out, err])
def test_a_failure_that_no_error_explains_is_not_clean(stream):
    lines = ("a.c:1: warning: odd", "sh: 1: protoc: not found")
    result = reduce(Compiler, printed(*lines, stream=stream), ending=FAILED)
    assert (result.error["Code"], result.data["ErrorCount"]) == ("NativeFailed", None)
    assert result.summary == "NativeFailed: At least 1 warning: sh: 1: protoc: not found"


def test_a_silent_failure_is_not_clean_unless_the_author_explains_it():
    assert reduce(Compiler, ending=FAILED).error["Code"] == "NativeFailed"
    lenient = having(Compiler, explains_exit=lambda self, code: True)
    assert reduce(lenient, ending=FAILED).summary == "No errors or warnings."


def test_parameters_need_no_super_call():
    class Strict(Compiler):
        def __init__(self, max_codes: int = 15):
            self.max_codes = max_codes

    lines = printed("a:1: error: x [A]", "a:1: error: x [B]", "a:1: error: x [B]")
    result = reduce(having(Strict), lines, params={"max_codes": "1"})
    assert result.data["ByCode"] == {"B": 2, "(other)": 1}


def test_memory_is_flat_however_many_codes_and_wordings():
    companion, sizes = Compiler(), []
    for start in (0, 3000):
        for n in range(start, start + 3000):
            companion.report("x", code=f"E{n}")
            companion.report("".join(chr(97 + int(digit)) for digit in str(n)), severity="warning")
        sizes.append(state_size(companion))
    assert sizes[1] < sizes[0] + 32


def test_other_words_are_in_the_debuggers_copy_of_the_state_but_do_not_mark_it_changed():
    companion = Compiler()
    before = fingerprints(companion)
    companion.other(Record("stdout", "sh: protoc: not found"))
    assert fingerprints(companion) == before
    copy = thaw(freeze(companion))
    copy.parse(Capture(exit_code=1))
    assert copy.why_failed == "sh: protoc: not found"


def test_people_read_every_finding_in_short_form_and_the_other_words():
    lines = printed("a.c:1: error: x [E1]", " why", "a.c:2: error: x [E1]", " how", "2 errors")
    assert people_read(having(Compiler, changes_form=True), lines, max_items=1) == lines.data
    own_report = having(Compiler, changes_form=True, short_form=False)
    assert people_read(own_report, lines) == b"2 errors\n"


@pytest.mark.needs("gcc")
def test_the_manuals_gcc_companion_is_short_agrees_with_gcc_and_passes_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/shapes.md").read_text()
    source = page.partition("# companions/gcc.py\n")[2].partition("```")[0]
    assert len([line for line in source.splitlines() if line]) <= 15
    Path("gcc.py").write_text(source)
    Path("a.c").write_text(
        "".join(f"int f{n}(void) {{ int x; return y{n}; }}\n" for n in range(30))
    )
    said = subprocess.run(["gcc", "-Wall", "a.c"], capture_output=True, text=True).stderr
    workbench("record", "gcc.py", "--out", "fixtures/a", "--", "-Wall", "a.c")
    expected = f"{said.count(': error: ')} errors, {said.count(': warning: ')} warnings."
    assert expected.encode() in workbench("replay", "fixtures/a").stdout
    audit = workbench("audit")
    assert audit.returncode == 0, audit.stdout.decode()
