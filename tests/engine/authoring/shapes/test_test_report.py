import json

import pytest

from engine import TestReport
from engine.debugger.state import state_size
from engine.execution.events import Ending, How
from tests.runs import err, having, out, people_read, reduce

FAILED = Ending(How.EXITED, 1)


class Runner(TestReport):
    """Each JSON line is a call: a method's name and its keywords. `FAIL name` is a heading."""

    def on_record(self, record):
        if call := record.json:
            getattr(self, call[0])(**call[1])
        elif record.text.startswith("FAIL "):
            self.report("failed", record.text[5:], heading=record)
        else:
            self.gather(record)


def call(method, **keywords):
    return out(json.dumps([method, keywords]).encode() + b"\n")


def report(outcome, test="t", **keywords):
    return call("report", outcome=outcome, test=test, **keywords)


def rows(result, *keys):
    return [tuple(item[key] for key in keys) for item in result.data["Items"]]


@pytest.mark.parametrize(
    ("outcomes", "summary"),
    [
        (["passed", "skipped"], "Passed: 1 passed, 1 skipped."),
        (["passed", "failed"], "Failed: 1 failed, 1 passed."),
        (["skipped"], "NotRun: 1 skipped."),
        ([], "NoTests: no test was found or selected."),
    ],
)
def test_the_verdict_follows_the_outcomes(outcomes, summary):
    result = reduce(Runner, *map(report, outcomes))
    assert (result.summary, result.data["Verdict"]) == (summary, summary.partition(":")[0])


def test_a_large_late_cause_leads_and_each_cause_comes_before_a_repeat():
    own = [report("failed", f"own{n}", location=f"t:{n}", message="assert 0") for n in range(30)]
    common = [report("failed", location="db:1", message=f"no row {n}") for n in range(384)]
    result = reduce(Runner, *own, *common, ending=FAILED, max_items=3)
    assert rows(result, "Location", "Alike") == [("db:1", 384), ("t:0", 1), ("t:1", 1)]
    assert (result.data["Failed"], result.data["Items"].lost) == (414, 411)


def test_a_repeat_that_says_something_new_comes_before_a_copy():
    def failure(test, status, detail="got it"):
        return report("failed", test, location="a:1", message=f"status {status}", detail=detail)

    copies = [failure("copy", 500)] * 50
    result = reduce(Runner, *copies, failure("detail", 500, "lost it"), failure("words", 404))
    assert rows(result, "Test", "Alike")[:4] == [
        (test, 52) for test in ("copy", "words", "detail", "copy")
    ]


def test_repeats_take_turns():
    failures = [report("failed", f"{m}{n}", message=m * 9) for m in "ab" for n in range(9)]
    result = reduce(Runner, *failures, max_items=5)
    assert [test for (test,) in rows(result, "Test")] == ["a0", "b0", "a1", "b1", "a2"]


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        (("a:1", "KeyError: 'x'"), ("a:1", "KeyError: 'y'"), 2),
        (("a:1", "KeyError: 'x'"), ("b:2", "KeyError: 'x'"), 2),
        (("a:1", "no <Db at 0x7f00aa01>"), ("b:2", "no <Db at 0x7f00bb02>"), 2),
        (("a:1", "KeyError: 'x'"), ("b:2", "KeyError: 'y'"), 1),
        (("a:1", "KeyError: 'x'"), ("a:1", "TypeError: 'x'"), 1),
        (("a:1", "differ: [(1, 2), (1[9 chars]3)] != []"), ("a:1", "differ: [(4,)] != [5]"), 2),
        (("a:1", "Error: (db.Locked) try later"), ("a:1", "Error: (db.Gone) no such table"), 1),
        (("a:1", "called `unwrap()` on: Locked"), ("a:1", "called `unwrap()` on: Gone"), 1),
        (("a:1", "assert 1 == 2"), ("b:2", "assert 1 == 2"), 1),
    ],
)
def test_what_makes_one_cause(first, second, alike):
    failures = [report("failed", location=at, message=words) for at, words in (first, second)]
    assert rows(reduce(Runner, *failures), "Alike") == [(alike,), (alike,)]


def test_a_heading_gathers_its_lines_up_to_the_end_of_the_output():
    text = b"FAIL one\nsetting up\n  a_test.go:7: got 1\n  more\nFAIL two\n\nboom\nat (b.js:3:9)"
    assert rows(reduce(Runner, out(text)), "Test", "Location", "Message", "Detail") == [
        ("one", "a_test.go:7", "got 1", "setting up\n  more"),
        ("two", "b.js:3", "boom", "at (b.js:3:9)"),
    ]


def test_a_gap_counts_all_the_lines_that_both_bounds_left_out():
    [(detail,)] = rows(reduce(Runner, out(b"FAIL t\nboom\n" + b"line\n" * 9000)), "Detail")
    [gap] = [line.split()[1] for line in detail.splitlines() if "left out" in line]
    assert int(gap.replace(",", "")) + detail.splitlines().count("line") == 9000


def test_held_output_goes_to_its_own_test():
    held = [call("hold", test=test, text=f"from {test}\n") for test in "abab"]
    result = reduce(Runner, *held, report("passed", "a"), report("failed", "b", message="no"))
    assert rows(result, "Detail") == [("from b\nfrom b",)]


def test_the_tools_totals_replace_the_counts_unless_they_contradict_the_failures():
    totals = call("add_totals", passed="20", failed=1)
    assert (
        reduce(Runner, report("failed"), totals, totals).summary == "Failed: 2 failed, 40 passed."
    )
    assert reduce(Runner, report("failed"), report("failed"), totals).data["Failed"] is None


def test_a_failure_outside_any_test_leads_and_leaves_the_counts_unknown():
    broken = report("error", "b.test.js", message="Cannot find module 'x'")
    result = reduce(Runner, report("failed", message="no"), broken, ending=FAILED)
    assert result.summary == (
        "NativeFailed: Incomplete: 1 failed so far; b.test.js: Cannot find module 'x'."
    )
    assert (result.data["Failed"], rows(result, "Test")) == (None, [("b.test.js",), ("t",)])


def test_a_failed_run_without_a_failed_test_is_no_pass():
    result = reduce(Runner, report("passed"), err(b"error: linking failed\n"), ending=FAILED)
    assert result.summary == "NativeFailed: Incomplete: 1 passed so far; error: linking failed."


def test_a_message_without_spaces_keeps_its_start():
    result = reduce(Runner, report("failed", message="é" * 9000))
    assert (rows(result, "Message"), result.reasons) == ([("é" * 250 + "…",)], ("FieldLimit",))


def test_memory_is_flat_however_many_causes_and_waiting_tests():
    companion, sizes = Runner(), []
    for start in (10_000, 12_000):
        for n in range(start, start + 2000):
            companion.report("failed", f"t{n}", location=f"a:{n}", message=f"no {n}")
            companion.hold(f"waiting{n}", "words")
        sizes.append(state_size(companion))
    assert sizes[1] < sizes[0] + 32


def test_people_read_each_failure_in_short_form():
    failure = report("failed", location="a:1", message="no", detail=["why"])
    said = people_read(having(Runner, changes_form=True), report("passed"), failure)
    assert said == b"FAILED t at a:1\n    no\n    why\n"
