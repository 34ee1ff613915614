import re

import pytest

from engine import Companion, Preview, Record, TestReport
from engine.debugger.suspects import Miss, blind_spots, doubts
from tests.engine.debugger.timelines import ByHand, NeverFlushes, Shaped, diagnostics, timeline_of

LINK_ERROR = "a.c:(.text+0x9): undefined reference to `helper'"
CLOSING = ["collect2: error: ld returned 1 exit status", "make: *** [Makefile:2: all] Error 1"]


class OnlyStdout(ByHand):
    streams = ("stdout",)


class OnlyCounts(Companion):
    streams = ("stderr",)
    success_codes = (0, 1)
    errors = 0

    def on_record(self, record):
        self.errors += ": error: " in record.text

    def parse(self, capture):
        return {"Errors": self.errors}


def found(companion, **output):
    with timeline_of(companion, **output) as timeline:
        return [(spot.position, spot.miss) for spot in blind_spots(timeline) if spot]


@pytest.mark.parametrize("companion", [ByHand, Shaped, OnlyCounts, "lines", "log"])
@pytest.mark.parametrize("count", [1, 45])
def test_a_correct_companion_has_none_even_where_its_preview_is_full(companion, count):
    assert found(companion, stderr=[*diagnostics(count), *CLOSING], max_items=3) == []


@pytest.mark.parametrize(("severity", "exit_code"), [("error", 1), ("warning", 0)])
def test_a_missed_stream(severity, exit_code):
    spots = found(OnlyStdout, stderr=list(diagnostics(3, severity)), exit_code=exit_code)
    assert spots == [(0, Miss.NEVER_GOT), (3, Miss.NEVER_GOT), (6, Miss.NEVER_GOT)]


@pytest.mark.parametrize("companion", [ByHand, Shaped, OnlyCounts])
def test_an_error_that_was_only_counted_as_a_line(companion):
    output = [*diagnostics(2), LINK_ERROR, *CLOSING]
    assert found(companion, stderr=output) == [(6, Miss.IGNORED)]


@pytest.mark.parametrize(
    ("count", "severity", "exit_code"), [(1, "error", 1), (3, "warning", 0), (310, "error", 1)]
)
def test_a_last_diagnostic_that_was_never_added(count, severity, exit_code):
    spots = found(NeverFlushes, stderr=list(diagnostics(count, severity)), exit_code=exit_code)
    assert spots == [(3 * (count - 1), Miss.NEVER_ADDED)]


def test_a_lost_diagnostic_whose_words_another_item_holds():
    output = ["a.c:1: error: wrong", "  a.c 2 error", "a.c:2: error: wrong"]
    assert found(NeverFlushes, stderr=output) == [(2, Miss.NEVER_ADDED)]


def test_a_diagnostic_is_not_lost_because_the_next_is_far_away():
    first, second = "a.c:1: error: one thing", "a.c:2: error: another"
    output = [first, *["compiling"] * 500, second, *["compiling"] * 500]
    assert found(NeverFlushes, stdout=output) == [(501, Miss.NEVER_ADDED)]


def test_quoted_source_code_is_no_cause():
    output = ["a.c:1: error: wrong type", 'int x = "error: none";', "    ^   ~~~~~~~~~~~~~"]
    assert found(OnlyCounts, stderr=output) == []


def test_a_tool_that_succeeded_may_print_the_word_error():
    assert found(ByHand, stdout=[LINK_ERROR, "error: in a commit's subject"], exit_code=0) == []


def test_a_line_that_counts_only_under_its_heading():
    class Sections(Companion):
        success_codes = (0, 1)
        inside, failed = False, 0

        def on_record(self, record):
            self.failed += self.inside and record.text.startswith("FAILED")
            self.inside |= record.text == "results"

        def parse(self, capture):
            return self.failed

    assert found(Sections, stdout=["results", "FAILED one", "FAILED two"]) == []


def test_a_companion_that_owns_up_is_not_blind():
    class Strict(Companion):
        success_codes = (0, 1)

        def on_record(self, record):
            self.unrecognized(record)

    assert found(Strict, stdout=["hello", LINK_ERROR]) == []


def test_a_complaint_on_a_stream_that_is_rightly_unread_is_left_to_the_error():
    class Paths(Companion):
        def __init__(self):
            self.paths = Preview()

        def on_record(self, record):
            self.paths.add(record.text)

        def parse(self, capture):
            return self.paths

    assert found(Paths, stderr=["fatal: not a git repository"], exit_code=128) == []
    assert found(ByHand, stderr=["fatal: not a git repository"], exit_code=128) == []


def test_a_cause_that_only_the_error_quotes_is_told_apart():
    with timeline_of(Shaped, stderr=[LINK_ERROR, *CLOSING]) as timeline:
        spots = filter(None, blind_spots(timeline))
        assert [(each.position, each.in_error) for each in spots] == [(0, True)]


class IgnoresFarBelowAHeading(ByHand):
    in_recap = False

    def on_record(self, record):
        self.in_recap |= record.text == "recap"
        return self.ignore(record) if self.in_recap else super().on_record(record)


class IgnoresBlocks(Companion):
    success_codes = (0, 1)

    def on_block(self, block):
        self.ignore(block)


class IgnoresInParse(Companion):
    success_codes = (0, 1)

    def parse(self, capture):
        for text in capture.stdout.splitlines():
            self.ignore(Record("stdout", text))


@pytest.mark.parametrize("companion", [IgnoresFarBelowAHeading, IgnoresBlocks, IgnoresInParse])
def test_ignore_settles_a_line(companion):
    output = ["recap", *["waiting"] * 300, f"\x1b[31m{LINK_ERROR}\x1b[0m"]
    assert found(ByHand, stdout=output) == [(301, Miss.IGNORED)]
    assert found(companion, stdout=output) == []


def test_ignore_settles_no_other_line():
    output = [LINK_ERROR, "recap", "error: as was said"]
    assert found(IgnoresFarBelowAHeading, stdout=output) == [(0, Miss.IGNORED)]


def unittest_failures(reasons, word="FAIL"):
    for n, reason in enumerate(reasons):
        yield from ("=" * 70, f"{word}: test_{n} (shop.Cart)", "-" * 70)
        yield "Traceback (most recent call last):"
        yield from (f'  File "shop.py", line {n + 1}, in test_{n}', "    check()", reason, "")


DIFFERENT = [f"AssertionError: {n} != {n + 100}" for n in range(12)]


class Unittest(TestReport):
    """Passes over the line "Traceback", and explains with the last line."""

    def on_record(self, record):
        if named := re.match(r"FAIL: (.*)", record.text):
            self.report("failed", named[1], heading=record)
        elif record.text.startswith("="):
            self.end_heading(record)
        elif not record.text.startswith(("-", "Traceback")):
            self.gather(record)

    def explain(self, lines):
        *frames, reason = filter(None, lines)
        return None, reason, frames


def test_the_heading_of_a_reported_failure_is_none():
    assert found(Unittest, stdout=list(unittest_failures(DIFFERENT)), max_items=3) == []


def test_the_headings_of_a_failure_that_was_missed_are():
    output = [*unittest_failures(DIFFERENT[:1]), *unittest_failures(["KeyError: 'a'"], "ERROR")]
    output[9] = "ERROR: test_other (shop.Cart)"
    assert [position for position, _ in found(Unittest, stdout=output)] == [9, 11, 14]


def test_a_name_between_rules_is_one_only_if_no_item_has_it():
    class Recap(TestReport):
        def on_record(self, record):
            if record.text.startswith("FAILED"):
                self.report("failed", record.text.split()[1], message="")

    output = ["____ Cart.test_a ____", "____ test_b ____", "FAILED t.py::Cart::test_a"]
    assert found(Recap, stdout=output) == [(1, Miss.IGNORED)]


def doubted(companion, **output):
    with timeline_of(companion, **output) as timeline:
        return [(doubt.kind, doubt.position) for doubt in doubts(timeline) if doubt]


@pytest.mark.parametrize(
    ("companion", "output", "is_doubted"),
    [
        (Unittest, ["", "ok first", "ok second"], True),
        (Shaped, ["", "a.c(3,1) style too long"], True),
        (Shaped, ["", "cc -c a.c"], False),
        (IgnoresBlocks, ["", "ok first"], False),
        (ByHand, ["", "it is counted"], False),
        (Unittest, [""], False),
    ],
)
def test_records_that_change_nothing_are_doubted(companion, output, is_doubted):
    assert doubted(companion, stdout=output, exit_code=0) == [("nothing-used", 1)] * is_doubted


@pytest.mark.parametrize("keeps_detail", [True, False])
@pytest.mark.parametrize(
    "message", ["Traceback (most recent call last):", "AssertionError", "It failed", ""]
)
def test_one_message_for_failures_that_differ_is_doubted(message, keeps_detail):
    class Vague(Unittest):
        def explain(self, lines):
            return None, message, lines * keeps_detail

    assert doubted(Vague, stdout=list(unittest_failures(DIFFERENT))) == [("same-message", 6)]


@pytest.mark.parametrize(
    "reasons", [DIFFERENT, ["KeyError: 'a'"] * 12, ["it broke"] * 3 + DIFFERENT]
)
def test_failures_that_are_alike_may_have_one_message(reasons):
    assert doubted(Unittest, stdout=list(unittest_failures(reasons))) == []
