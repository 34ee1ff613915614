"""An answer says each thing once."""

import re

import pytest

from engine.answer import answer_to
from engine.envelope.pin import Pin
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
