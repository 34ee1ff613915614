import pytest

from engine import Companion, Preview, Result, run
from engine.envelope.formats import FORMATS, Pin
from engine.envelope.verdict import verdict_of
from tests.engine.envelope.envelopes import preview

WHOLE = Result(data={"Complete": True})
ROWS = ["x" * 300] * 5
ENVELOPES = [name for name in FORMATS if name != "answer"]  # that one is made from a recording


class OneRow(Companion):
    def parse(self, capture):
        return preview(ROWS, 1)


@pytest.mark.parametrize("format", ENVELOPES)
@pytest.mark.parametrize(
    ("result", "answers", "advice"),
    [
        (WHOLE, (True, True, True), "Nothing was left out"),
        (Result(data=3), (True, None, True), "Nothing was left out"),
        (Result(data={"Complete": False}), (True, False, True), "does not fully answer"),
        (Result(data={"Complete": True, "AnswerComplete": 1}), (True, False, True), "not fully"),
        (Result(outcome="Timeout"), (False, None, True), "raise the timeout"),
        (Result(data={"Complete": True, "Rows": ROWS}), (True, True, False), "did not fit"),
        (Result(data=preview(ROWS)), (True, None, None), "no rerun needed.* raise the budget"),
        (
            run(OneRow, "true"),
            (True, None, None),
            "no rerun needed.* No setting keeps more",
        ),
        (WHOLE.filter(lambda data: False), (True, None, True), "filter said no"),
        (Result(data="password=abc"), (True, None, True), "redacted"),
        (Result(data="password=[REDACTED]"), (True, None, True), "redacted"),
        (Result(reasons=["Sampled"]), (True, None, True), "cut something itself"),
        (Result(reasons=["RecordLimit"]), (True, None, True), "Read the reasons"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_three_questions_are_answered_separately(format, result, answers, advice):
    verdict = verdict_of(Pin.of(format, 1024).fit(result))
    assert tuple(answer.good for answer in verdict[:3]) == answers
    assert all(part in verdict.next_step for part in advice.split(".*"))


def test_examples_are_counted_against_the_total_only_where_it_is_known():
    def words(outcome):
        result = Result(outcome=outcome, data=preview(range(2000), 13))
        return verdict_of(Pin.of("quiet").fit(result)).budget.words

    assert words("Success").startswith("13 of 2,000 examples sent")
    assert words("Timeout").startswith("13 examples sent")


class TwoLists(Companion):
    """Long items in one list, and short ones in another."""

    def parse(self, capture):
        long, short = Preview(), Preview()
        for _ in range(65):
            long.add("x" * 2000)
        for _ in range(6):
            short.add("y")
        return {"Items": short, "Problems": long}


def test_each_list_that_lost_items_is_named_with_what_took_them():
    verdict = verdict_of(Pin.of("quiet", 1024).fit(run(TwoLists, "true", max_items=4)))
    assert verdict.budget.words == (
        "4 of 6 examples sent in Items (max-items); 0 of 65 in Problems (max-items, budget)"
    )


@pytest.mark.parametrize("format", ENVELOPES)
def test_no_advice_is_to_raise_what_is_at_its_highest(format):
    def advice(result):
        return verdict_of(Pin.of(format, FORMATS[format].budget.highest).fit(result)).next_step

    assert "No budget shows more" in advice(Result(data=preview(ROWS * 100)))
    assert "No budget holds" in advice(Result(data={"Rows": ROWS * 100}))
    assert "raise max-items" in advice(run(TwoLists, "true", max_items=1))


@pytest.mark.parametrize(
    ("format", "code"),
    [("quiet", "NativeFailed"), ("pump", "CommandFailed"), ("agentout", "native_failed")],
)
def test_the_code_is_the_one_in_the_envelope(format, code):
    envelope = Pin.of(format).fit(Result(outcome="Failed", error={"Code": "NativeFailed"}))
    assert code.encode() in envelope.text
    assert verdict_of(envelope).analysis.words == f"Analysis incomplete: {code}"
