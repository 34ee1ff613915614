"""What a reader needs of a log, on the output of real tools where they are quick."""

import re
import subprocess
import sys
from itertools import pairwise

import pytest

from engine import CauseFinder
from engine.causes import likeness
from tests.engine.companions.test_log import GCC_ERROR, WORDS, encoded, prose
from tests.support import workbench


def finder_of(lines):
    finder = CauseFinder()
    finder.feed(lines if isinstance(lines, bytes) else encoded(lines))
    return finder


def needed(lines, exit_code=1, **options):
    excerpt = finder_of(lines).excerpt(exit_code, **options)
    return "".join(f"{line.text}\n" for line in excerpt.lines if line.is_needed)


def printed_by(*words, cwd):
    return subprocess.run(words, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


@pytest.fixture(scope="module")
def unittest_log(tmp_path_factory):
    """52 failures. Each message holds its test's name, and only the last has another cause."""
    folder = tmp_path_factory.mktemp("unittest")
    tests = [f"def test_{w}(self): self.assertEqual('{w}', 'q' * 0)" for w in sorted(WORDS[:51])]
    tests += ["def test_zzz(self): {}['zzz']", *(f"def test_{n}(self): pass" for n in range(30))]
    source = "import unittest\nclass T(unittest.TestCase):\n    " + "\n    ".join(tests)
    (folder / "test_a.py").write_text(source)
    return printed_by(sys.executable, "-m", "unittest", "-v", cwd=folder)


def test_each_cause_is_whole_and_ten_repeats_are_named(unittest_log):
    text = re.sub(r'File ".*/', 'File "', needed(unittest_log))  # the folder's name varies
    assert re.findall(r"(?m)^\w+Error: '(\w+)'", text) == ["zzz", min(WORDS[:51])]
    assert len(re.findall(r"(?m)^FAIL: ", text)) == 11
    assert "Ran 82 tests" in text and "FAILED (failures=51, errors=1)" in text
    assert "... ok" not in text and len(text) < 1400


def test_at_no_budget_does_a_name_stand_above_another_tests_assertion(unittest_log):
    excerpt = finder_of(unittest_log).excerpt(1)
    for count in range(1, len(excerpt.lines)):
        name = None
        for line in excerpt.best(count):
            if found := re.match(r"(?:FAIL|ERROR): test_(\w+)", line.text):
                name = found[1]
            elif found := re.match(r"\w+Error: '(\w+)'", line.text):
                assert found[1] == name


def test_a_few_failures_that_differ_are_each_whole():
    def failure(n):
        values = [f"    Expected: {n}", f"    Received: {n + 1}"]
        return [f"  ● cart › {WORDS[n]}", "", "    expect(received).toBe(expected)", *values, ""]

    few, many = ([line for n in range(count) for line in failure(n)] for count in (3, 59))
    assert needed(few).count("Received") == 3
    text = needed([*many, "Tests:       59 failed, 59 total"])
    assert (text.count("Received"), text.count("●"), "59 failed" in text) == (1, 11, True)


def test_one_error_needs_its_context_and_one_line_for_each_kind_of_warning():
    warnings = [[f"{w}.c:2:9: warning: unused '{w}'", "    2 | int a;"] for w in WORDS[:60]]
    after = [line for warning in warnings for line in warning]
    text = needed([*prose(50), *GCC_ERROR, *after, "make: *** [all] Error 2"])
    assert "\n".join(GCC_ERROR) in text and "Error 2" in text
    assert text.count("warning") == 1 and len(text) < 700


@pytest.mark.parametrize(
    "totals",
    [
        ["[ERROR] Tests run: 120, Failures: 100, Errors: 0, Skipped: 0"],
        ["# tests 120", "# suites 0", "# pass 20", "# fail 100"],
        ["  20 passing (9ms)", "  100 failing"],
        ["120 examples, 100 failures"],
    ],
)
def test_totals_outlast_any_number_of_errors(totals):
    errors = [f"[ERROR] {word} is not what was expected" for word in WORDS[:100]]
    best = finder_of([*errors[:50], *totals, *errors[50:], *prose(80)]).excerpt(1).best(4)
    counts = [text for text in totals if "suites" not in text]
    assert [line.text for line in best if line.role == "totals" and line.is_needed] == counts


@pytest.mark.parametrize("nothing", ["null", '""', "false", "[]", "{}"])
def test_an_error_is_found_among_fields_that_say_there_is_none(nothing):
    lines = [f'{{"id": "{text}", "error": {nothing}}}' for text in prose(12_000)]
    lines[8000] = '{"id": "kept up is ready", "error": "quota"}'
    finder = finder_of(lines)
    assert finder.excerpt(0).lead == finder.excerpt(1).lead == lines[8000]
    assert finder.error_lines() == [(8001, lines[8000])]


@pytest.mark.parametrize("closing", ["return code was: 1", "exit status 3", "Exit code is 2"])
def test_a_plain_reason_before_a_reported_exit_is_needed(closing):
    reason = "the mirror wants a newer client"
    lines = [*prose(300), "Failed to resolve:", *prose(12), reason, closing, *prose(5000)]
    best = finder_of(lines).excerpt(1).best(12)
    assert {"Failed to resolve:", reason} <= {line.text for line in best if line.is_needed}


def go_tests(last):
    lines = [f"=== RUN   Test{w}\n--- PASS: Test{w} (0.00s)" for w in WORDS[:400]]
    lines[200] = "=== RUN   TestA\n    a_test.go:5: ERROR: lost the db\n--- PASS: TestA (0.00s)"
    return [*lines, *last]


def test_an_alarming_line_of_a_passing_test_is_not_shown_alone():
    passing = finder_of(go_tests(["PASS", "ok  \tshop\t0.01s"])).excerpt(0)
    assert passing.lead is None and not any("lost" in line.text for line in passing.best(200))
    failure = ["=== RUN   TestB", "    b_test.go:9: got 3", "--- FAIL: TestB (0.00s)", "FAIL"]
    assert needed(go_tests(failure)).splitlines() == failure


def test_a_build_that_succeeded_needs_its_totals_its_kinds_of_warning_and_its_end():
    warnings = [f"{word}.c:2:9: warning: unused '{word}'" for word in WORDS[:60]]
    passes = [f"ok {n} - {word}" for n, word in enumerate(WORDS[:300])]
    lines = [*warnings, "npm warn deprecated a", *prose(500), *passes, "# pass 300", "done"]
    text = needed(lines, 0, succeeded_build=True)
    assert text.splitlines() == [warnings[0], "npm warn deprecated a", "# pass 300", "done"]
    kinds = [f"warning: {word} is old" for word in WORDS]
    assert len(needed([*kinds, "é" * 5000], 0, succeeded_build=True).encode()) <= 700


@pytest.mark.parametrize(
    ("last", "exit_code", "listing"),
    [("bye", 1, False), ("error: a", 0, False), ("error: a", 1, True)],
)
def test_without_a_cause_all_lines_are_needed(last, exit_code, listing):
    lines = [*prose(200), last]
    assert needed(lines, exit_code, listing=listing).splitlines() == lines


def test_what_a_successful_run_printed_too_ranks_lowest():
    def run(second):
        return [f"12:00:0{second} ERROR no cache for {word}" for word in WORDS[:200]]

    usual, lines = set(map(likeness, run(1))), run(2)
    lines.insert(50, "the schema is two versions behind")
    excerpt = finder_of(lines).excerpt(1, False, lambda text: likeness(text) in usual)
    assert [line.number for line in excerpt.best(1)] == [51]


def test_narrow_gaps_are_filled():
    lines = [
        line for n in range(20) for line in (f"error: {WORDS[n]} broke", *prose(n * 3 + 3)[-3:])
    ]
    numbers = [line.number for line in finder_of(lines).excerpt(1).lines if line.is_needed]
    assert 30 * sum(b - a > 1 for a, b in pairwise(numbers)) <= len(needed(lines)) / 10


@pytest.mark.parametrize(
    "form", ["src/{}.c:{}:3: error: no such name", "{}.py:{}:1: E501 too long"]
)
def test_every_error_line_is_listed_up_to_a_limit(form):
    errors = [form.format(WORDS[n % 3000] + WORDS[n // 3000], n) for n in range(50_000)]
    finder = finder_of([line for error in errors for line in (error, "working")])
    assert finder.error_lines() == [(2 * n + 1, error) for n, error in enumerate(errors)]
    finder.feed(b"error: one more\n")
    assert finder.error_lines() is None


@pytest.mark.parametrize(
    ("command", "is_listing"),
    [
        ("env -i A=1 timeout 5 /bin/cat a", True),
        ("sudo git -C a log", True),
        (r"C:\bin\rg.exe a", True),
        ("timeout 5 make", False),
        ("docker logs a", False),
        ("env", False),
    ],
)
def test_a_listing_is_known_by_its_command(command, is_listing):
    assert CauseFinder.is_listing(command.split()) == is_listing


@pytest.mark.parametrize(
    ("echo", "is_a_job"), [("##[group]Run {}", True), ("$ {}", False), ("+ {}", False)]
)
def test_a_ci_job_gets_a_tools_totals_above_the_lines_as_printed(tmp_path, echo, is_a_job):
    error = "src/a.ts(3,7): error TS2322: Type 'A' is not assignable."
    (saved := tmp_path / "job.log").write_bytes(encoded([*map(echo.format, prose(600)), error]))
    words = "run", "log", "--format", "answer", "--input", saved, "--exit-code", "1"
    first, *rest = workbench(*words).stdout.decode().splitlines()
    assert "1 error" in first and (error in rest) == is_a_job
    assert sum("not assignable" in line for line in rest) == 1
