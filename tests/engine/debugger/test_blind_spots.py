import pytest

from engine import Companion, Preview
from engine.debugger.blind_spots import Miss, blind_spots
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
        return [(spot.position, spot.miss) for spot in blind_spots(timeline)]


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
        assert [(each.position, each.in_error) for each in blind_spots(timeline)] == [(0, True)]
