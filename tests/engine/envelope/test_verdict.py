import pytest

from engine import Result
from engine.envelope.pin import Pin
from engine.envelope.verdict import verdict_of
from tests.engine.envelope.envelopes import FORMATS, preview

WHOLE = Result(data={"Complete": True})
ROWS = ["x" * 300] * 5


@pytest.mark.parametrize("format", FORMATS)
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
        (Result(data=preview(ROWS, 1)), (True, None, None), "no rerun needed.* raise max-items"),
        (WHOLE.filter(lambda data: False), (True, None, True), "filter said no"),
        (Result(data="password=abc"), (True, None, True), "redacted"),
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

    assert words("Success") == "13 of 2,000 examples sent"
    assert words("Timeout") == "13 examples sent"
