"""An answer says each thing once."""

import re

import pytest

from engine.answer.answer import answer_to
from engine.envelope.formats import Pin
from engine.envelope.verdict import verdict_of
from tests.engine.answer.answers import NOISE, gcc_warnings, pytest_report, run_of, said, tsc

ALIKE = pytest_report({f"test_{n}": "KeyError: 'price'" for n in range(59)})


def test_failures_that_are_alike_are_one_cause_with_ten_names():
    answer = said(ALIKE)
    assert len(answer) < 1500 and answer.count("KeyError") == answer.count("59 failed") == 1
    assert len(re.findall(r"::test_\d+", answer)) == 11 and "and 48 more\n" in answer


def test_the_more_line_pages_to_every_repeat():
    names, skip = set(), 0
    for _ in range(20):
        answer = said(ALIKE, budget=2048, skip=skip)
        names.update(re.findall(r"^test_a.py::(\w+) at", answer, re.MULTILINE))
        if not (more := re.search(r"--skip (\d+)", answer)):
            break
        skip = int(more[1])
    assert len(names) == 59


def test_a_repeat_with_other_words_gives_those():
    lines = (tsc(("a.ts", n), message=f"Cannot find name '{x}'.") for n, x in enumerate("xyz", 1))
    assert "Alike: a.ts:2:7 ('y'.), a.ts:3:7 ('z'.)\n" in said(NOISE + "".join(lines))


def test_after_errors_each_kind_of_warning_gets_a_line():
    answer = said(gcc_warnings(90) + "a.c:3:1: error: no tok\n", 2).splitlines()
    assert answer[:2] == ["[wb] exit 2. 1 error, 90 warnings.", "a.c:3:1: error: no tok"]
    assert "(1 of 90 alike): warning -Wunused-variable" in answer[2] and len(answer) == 4


@pytest.mark.parametrize(
    "output",
    [NOISE, "".join(gcc_warnings(1).replace("unused-", f"kind{n}-") for n in range(99))],
    ids=["no companion", "many kinds of warning"],
)
def test_a_build_that_succeeds_takes_at_most_a_kilobyte(output):
    answer = said(output + "Built in 3 s\n", 0, is_build=True)
    assert len(answer.encode()) <= 1024 and "\nBuilt in 3 s\n" in answer


def test_any_other_command_that_succeeds_fills_the_budget():
    rows = "".join(
        f"{n},{chr(97 + n % 26) * (n % 7 + 1)},{chr(97 + n % 23)}\n" for n in range(3000)
    )
    assert len(said(gcc_warnings(1) + rows, 0)) > 7500


def test_naming_gaps_takes_at_most_a_tenth():
    words = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "klmnp"]
    error = "ERROR: the {0} service refused to start, as its port is taken by {0}d\n"
    answer = said("".join(NOISE[:1488] + "\n" + error.format(word) for word in words))
    named = [line for line in answer.splitlines(keepends=True) if line.endswith(" left out\n")]
    assert answer.count("refused") > 10 and len("".join(named)) <= len(answer) / 10


@pytest.mark.parametrize("output", [ALIKE, NOISE + "fatal: no\n", gcc_warnings(40) + ALIKE, "ok\n"])
def test_every_budget_is_kept_and_the_whole_is_printed_from_where_it_fits(output):
    ladder = answer_to(run_of(output)).ladder(Pin.of("answer"))
    for budget in ladder.budgets():
        envelope = ladder.fit(budget)
        assert len(envelope.text) <= budget
        assert (envelope.printed == output.encode()) is (len(output) <= budget)
        assert len(envelope.document) == len(envelope.line_paths) and envelope.cuts is not None


def test_a_note_has_the_exit_code_the_totals_the_cause_and_the_way_to_more():
    note = said(ALIKE + tsc(*((f"m{n}.ts", n) for n in range(99))), 3, is_note=True)
    assert len(note.encode()) <= 600 and note.startswith("[wb] exit 3. pytest: Failed: 59 failed")
    assert "KeyError: 'price'" in note and "\n[wb] More: workbench show k3f9a" in note


def test_a_difference_has_no_half_of_a_bracket():
    lines = (tsc(("a.ts", n), message=f"Too long ({n} > 79).") for n in (80, 81))
    assert "Alike: a.ts:81:7 (81)\n" in said(NOISE + "".join(lines))


def test_a_test_that_failed_in_two_runs_is_not_its_own_repeat():
    answer = said(NOISE + pytest_report({"test_a": "KeyError: 'a'"}) * 2)
    assert "(1 of 2 alike)" in answer and answer.count("test_a.py::test_a") == 1


def test_empty_lines_between_gaps_are_not_shown():
    step = f"ERROR: the cache is down\n\n{ALIKE}\n"
    assert "\n\n" not in said(f"{step}{step}{step}py311: exit 1\n  py311: FAIL code 1\n")


def test_frames_that_a_crash_shares_with_failures_are_shown_with_the_crash_alone():
    frames = ["at check (/app/a.js:3:1)", "at Test.run (/app/node_modules/tape/test.js:211:28)"]
    stack = "".join(f"      {frame}\n" for frame in frames)
    failures = "".join(
        f"not ok {n} sum {n}\n  ---\n    stack: |-\n      Error: sum {n}\n{stack}  ...\n"
        for n in range(1, 5)
    )
    crash = "TypeError: x is null\n" + "".join(f"    {frame}\n" for frame in frames)
    answer = said(f"{NOISE}TAP version 13\n{failures}{crash}")
    before, _, after = answer.partition("TypeError: x is null\n")
    assert "Test.run" not in before and after.startswith("    at check")


def test_a_script_has_its_last_word_beside_a_tool_that_failed():
    assert "\nCoverage is 71%, under 90%\n" in said(f"{ALIKE}Coverage is 71%, under 90%\n", 3)
    assert "Log" not in said(f"{ALIKE}make: *** [Makefile:2: test] Error 1\n", 2)


def test_the_names_of_tests_that_passed_are_not_shown_beside_a_crash():
    tests = "".join(f"# takes {'ab'[n % 2] * n} as invalid\nok {n} equal\n" for n in range(2, 150))
    answer = said(
        f"TAP version 13\nnot ok 1\n  ---\n  ...\n{tests}# merges\nTypeError: x is null\n"
    )
    assert "# merges\nTypeError: x is null\n" in answer and "as invalid" not in answer


def test_only_what_the_budget_took_counts_against_an_answer():
    errors = "".join(tsc((f"m{n}.ts", 1), code=2000 + n) for n in range(40))
    ladder = answer_to(run_of(NOISE + errors)).ladder(Pin.of("answer"))
    tight, enough, whole = (verdict_of(ladder.fit(budget)) for budget in (1024, 8192, 65_536))
    assert (tight.budget.good, enough.budget.good, whole.budget.good) == (None, True, True)


def test_a_preview_inside_a_finding_says_what_it_lost(tmp_path):
    (path := tmp_path / "users.py").write_text(
        "from engine import Diagnostics, Preview\n"
        "class Users(Diagnostics):\n"
        "    def on_record(self, record):\n"
        "        if record.text == 'broken':\n"
        "            users = Preview(limit=2)\n"
        "            for name in 'abcde':\n"
        "                users.add(name)\n"
        "            self.report('It is broken.', path='a.c', line=1, extra={'Users': users})\n"
    )
    assert "Users=[a, b, … 3 more]" in said(NOISE + "broken\n", companion=path, is_own=True)
