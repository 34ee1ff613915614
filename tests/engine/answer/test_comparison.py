"""An answer says what changed since the run before."""

import pytest

from engine.answer.answer import answer_to
from engine.envelope.formats import Pin
from engine.execution.events import How
from tests.engine.answer.answers import NOISE, gcc_warnings, pytest_report, run_of, tsc

A, B = {"test_a": "KeyError: 'a'"}, {"test_b": "OSError: no /tmp/pytest-1/x at 0x7f00aa00"}


def last_of(*runs, **call):
    """The answer to the last of some runs of one command. A run is its output, or more."""
    earlier = {}
    for run in runs:
        text, *rest = (run, 1) if isinstance(run, str) else run
        answer = answer_to(run_of(text, *rest, **call, **earlier))
        earlier = {"earlier_id": "e4rly", "earlier": answer.findings}
    return answer.printed(Pin.of("answer")).decode()


def change(*runs, **call):
    lines = [line for line in last_of(*runs, **call).split("\n") if "Since e4rly: " in line]
    return lines and lines[0].partition(": ")[2]


@pytest.mark.parametrize("count", [202, 5000])
def test_a_new_finding_leads_however_many_old_ones_there_are(count):
    def errors(shift):
        return [tsc((f"m{n % 9}.ts", n + shift), code=2000 + n % 1500) for n in range(count)]

    answer = last_of("".join(errors(1)), "".join(errors(2)) + tsc(("z.ts", 9), code=2000))
    lines = [line for line in answer.split("\n") if "causes shown" not in line]
    assert lines[1:3] == [f"[wb] Since e4rly: 1 new, 0 gone, {count:,} as before.", "[wb] New:"]
    assert lines[3].startswith("z.ts:9:7: ") and lines[4] == "[wb] As before:"


def test_of_like_findings_the_one_at_a_new_place_is_new():
    before, after = (tsc(*(("a.ts", n) for n in lines)) for lines in ((5, 20, 30), (5, 9, 21, 31)))
    assert "[wb] New:\na.ts:9:7" in last_of(NOISE + before, NOISE + after)


def test_after_whole_output_the_line_comes_last_and_names_what_is_new():
    output = pytest_report(A | B)
    first, _, last = last_of(pytest_report(B), output).rpartition("[wb] Since e4rly: ")
    assert first == output
    assert last == "1 new, 0 gone, 1 as before. New: test_a.py::test_a: KeyError: 'a'\n"


def test_an_address_or_a_temporary_path_changes_nothing():
    moved = {"test_b": "OSError: no /tmp/pytest-2/x at 0x7f11bb00"}
    assert change(pytest_report(A | B), pytest_report(moved)) == "0 new, 1 gone, 1 as before."


@pytest.mark.parametrize(
    "stopped",
    [
        (pytest_report(A, ending="stopping after 1 failures"), 1),
        (tsc(("a.ts", 1)), 2),
        ("Segmentation fault\n", 139),
        (pytest_report(A), None, "log", How.TIMED_OUT),
    ],
    ids=["-x", "a compile error", "a crash", "a timeout"],
)
def test_nothing_is_gone_unless_the_run_got_as_far(stopped):
    assert "gone" not in change(pytest_report(A | B), stopped)
    assert change(pytest_report(A | B), stopped, pytest_report(A | B)).startswith("0 new, ")


def test_a_tool_that_is_silent_when_it_is_content_has_its_findings_gone():
    assert change(tsc(("a.ts", 1)), ("", 0)) == "0 new, 1 gone, 0 as before."
    assert change(tsc(("a.ts", 1)), pytest_report(A)).startswith("1 new, 1 gone")


def test_a_warning_is_gone_only_if_its_file_was_built_again():
    warned = gcc_warnings(2), 0
    assert "gone" not in change(warned, ("make: Nothing to be done for 'all'.\n", 0))
    assert change(warned, ("cc -c -o sizes.o sizes.c\n", 0)) == "0 new, 2 gone, 0 as before."


def test_the_error_lines_of_log_are_compared_too():
    old, new = (f"ERROR: the {name} is down after 0.{len(name)}s\n" for name in ("db", "cache"))
    answer = last_of(NOISE + old, NOISE + old.replace("0.2", "0.9") + NOISE + new)
    assert answer.split("\n")[1].endswith(f"1 new, 0 gone, 1 as before. New: {new.strip()}")


def test_runs_with_no_findings_have_no_such_line():
    assert not change((pytest_report({}), 0), (pytest_report({}), 0))


def test_past_its_limit_the_comparison_says_so(monkeypatch):
    for module in ("engine.answer.findings", "engine.authoring.shapes.shape"):
        monkeypatch.setattr(f"{module}.MOST_FINDINGS", 5)
    errors = tsc(*(("a.ts", n) for n in range(9)))
    assert change(errors, errors).startswith("not compared")


def test_a_failure_is_the_same_when_a_crash_leaves_its_line_to_log():
    crashed = "test_a (m.T.test_a) ... FAIL\ntest_b (m.T.test_b) ... "
    whole = (
        f"{crashed}ok\n\n{'=' * 70}\nFAIL: test_a (m.T.test_a)\n{'-' * 70}\n"
        f"AssertionError: 1 != 2\n\n{'-' * 70}\nRan 2 tests in 0.001s\n\nFAILED (failures=1)\n"
    )
    assert change(whole, (crashed, 3)).startswith("0 new, 0 as before. 1 not seen")
    assert change(whole, (crashed, 3), (crashed, 3), ("", 0)) == "0 new, 1 gone, 0 as before."
    assert "0 gone" in change((crashed, 3), whole)


def test_of_failures_with_one_name_the_one_at_a_new_place_is_new():
    def tap(*lines):
        points = (f"not ok {n} equal\n#   at a.t line {at}.\n" for n, at in enumerate(lines, 1))
        return f"{NOISE}1..{len(lines)}\n{''.join(points)}"

    assert "[wb] New:\nequal at a.t:3:" in last_of(tap(8), tap(3, 8))


def test_a_new_finding_is_named_once_beside_a_new_line_of_the_log():
    answer = last_of(pytest_report(B), f"{NOISE}{pytest_report(A | B)}ERROR: the db is down\n")
    assert "New: ERROR: the db is down\n" in answer and answer.count("::test_a") == 1


def test_a_failure_is_not_gone_while_far_fewer_tests_run():
    whole, bailed = pytest_report(A | B, passed=30), pytest_report(A, passed=2)
    assert "gone" not in change(whole, bailed) + change(whole, bailed, bailed)
    assert change(whole, bailed, pytest_report(A, passed=31)) == "0 new, 1 gone, 1 as before."


def test_a_failure_is_not_gone_because_its_test_is_skipped():
    skipping = pytest_report({}).replace("3 passed", "3 passed, 1 skipped").replace("d 3", "d 4")
    assert "1 not seen" in change(pytest_report(A), (skipping.replace("...", "...s"), 0))
