"""Results built by hand, and filter and map."""

import json
import sys

import pytest

from engine import InvalidRequest, Result, render
from tests.engine.envelope.envelopes import preview

TIMED_OUT = Result(outcome="Timeout", data={"Seen": 1}, error={"Message": "Too slow."})


def never(data):
    pytest.fail("it should not have been called")


def fail(data):
    raise KeyError("Branch")


def test_a_result_needs_nothing_but_gives_a_failure_a_code():
    assert (Result().outcome, Result().error, Result(None).summary) == ("Success", None, "")
    assert Result().execution == {"AnalysisComplete": True}
    assert Result(outcome="Failed").error == {"Code": "Failed"}
    assert Result(outcome="Failed").execution == {"AnalysisComplete": False}
    assert Result(reasons="Sampled").reasons == ("Sampled",)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"outcome": "ok"}, "Success, Failed, Timeout, Unsupported"),
        ({"error": "It broke."}, "error must map names to values"),
        ({"execution": [1]}, "execution must map names to values"),
        ({"execution": {"AnalysisComplete": "yes"}}, "True or False"),
        ({"execution": {"ExitCode": "1"}}, "ExitCode"),
    ],
)
def test_a_wrong_field_is_named(fields, cause):
    with pytest.raises(InvalidRequest, match=cause):
        Result(**fields)


def test_a_result_keeps_its_own_copy_of_what_it_was_given():
    data, error = {"Rows": [1]}, {"Code": "Broke"}
    result = Result(outcome="Failed", data=data, error=error)
    data["Rows"].append(2)
    assert (result.data, error) == ({"Rows": [1]}, {"Code": "Broke"})


def test_filter_and_map_see_the_whole_data_once_and_before_the_budget():
    rows, seen = ["x" * 3000] * 100, []
    result = Result(data={"Rows": preview(rows)})
    result = result.filter(lambda data: seen.append(data) is None)
    result = result.map(lambda data: seen.append(data) or len(data["Rows"]))
    documents = [json.loads(render(result, budget=budget)) for budget in (1024, 2048)]
    assert seen == [{"Rows": rows}] * 2
    assert [(each["Data"], each["Truncation"]["Applied"]) for each in documents] == [
        (100, False)
    ] * 2


def test_neither_can_change_the_result_that_it_reads():
    result = Result(data={"Rows": [1]})
    assert result.filter(lambda data: data["Rows"].pop() == 1).data == {"Rows": [1]}
    assert result.map(lambda data: data["Rows"].pop()).data == 1
    assert result.data == {"Rows": [1]}


def test_a_filter_that_says_no_leaves_null_and_skips_the_map():
    result = Result(data=preview("abc", 1)).filter(lambda data: False).map(never).filter(never)
    assert (result.outcome, result.data) == ("Success", None)
    assert result.reasons == ("ItemLimit", "Filtered")


def test_a_map_cannot_bring_back_what_a_preview_dropped():
    result = Result(data=preview("abc", 2), reasons=["Sampled"]).map(len)
    assert result.data == 2
    assert result.reasons == ("ItemLimit", "IntermediateTruncation", "Sampled")
    assert Result(data=preview("abc")).map(len).reasons == ()


def test_a_preview_that_a_map_passes_on_stays_one():
    result = Result(data={"Items": preview("abc", 2)}).map(lambda data: {"Rows": data["Items"]})
    omitted = json.loads(render(result))["Truncation"]["Omitted"]
    assert omitted == [{"Path": "Data.Rows", "Kept": 2, "Total": 3}]


def test_a_map_cannot_free_a_secret():
    token = "ghp" + "_" + "a1B2" * 9
    result = Result(data={"password": "abc", "credentials": {"Pin": "def"}, token: token})
    mapped = result.map(lambda data: [data["password"], data["credentials"]["Pin"], *data])
    assert mapped.data == ["[REDACTED]", "[REDACTED]", "password", "credentials", "[REDACTED]"]
    assert mapped.reasons == ("SensitiveData",)


@pytest.mark.parametrize(
    ("refine", "cause"),
    [
        (lambda result: result.filter(lambda data: 1), "must return a bool, not int"),
        (lambda result: result.filter(fail), "The filter raised KeyError"),
        (lambda result: result.map(fail), "The map raised KeyError"),
        (lambda result: result.map(lambda data: sys.exit(3)), "SystemExit"),
    ],
)
def test_a_fault_fails_the_result_but_hides_no_earlier_failure(refine, cause):
    result = refine(Result(data={}))
    assert (result.outcome, result.data) == ("Failed", None)
    assert result.error["Code"] == "TransformationFailed"
    assert cause in result.error["Message"]
    assert result.summary.startswith("TransformationFailed")
    assert result.execution["AnalysisComplete"] is False

    result = refine(TIMED_OUT)
    assert (result.outcome, result.error) == ("Timeout", TIMED_OUT.error)
    assert result.reasons == ("TransformationFailed",)


def test_partial_data_is_mapped_and_a_failure_with_none_is_not():
    assert TIMED_OUT.map(lambda data: data["Seen"]).data == 1
    assert Result(outcome="Failed").map(never).filter(never).reasons == ()
