"""How each format shows a task's counters, issues and projection."""

import pytest

from tests.engine.envelope.envelopes import FORMATS, preview, read, reasons, step, task_result


def accounts(document):
    """The counters, in order, and the names of the listed steps."""
    if "task" in document:
        counters = dict(document["task"])
        return counters, [issue["step"] for issue in counters.pop("issues")]
    if "Execution" in document:
        fields = list(document["Execution"].items())
        return dict(fields[-8:-1]), [issue["Step"] for issue in fields[-1][1]]
    return document["Data"]["Status"], [issue["Step"] for issue in document["Data"]["Issues"]]


def test_each_format_has_its_own_names():
    failed = step("b", "Failed", ["RecordLimit"], execution={"ExitCode": 2})
    result = task_result([step("a"), failed], [1, 2])
    quiet, pump, agentout = (read(result, format) for format in FORMATS)
    assert (quiet["Data"], quiet["Error"]["Code"]) == ([1, 2], "TaskFailed")
    assert list(quiet["Execution"].items())[-8:] == [
        *(("Steps", 2), ("Failed", 1), ("Timeouts", 0), ("Unsupported", 0), ("Truncated", 1)),
        *(("ScriptErrors", 0), ("OmittedIssues", 0)),
        (
            "Issues",
            [
                {
                    "Step": "b",
                    "Outcome": "Failed",
                    "Code": "NativeFailed",
                    "Reasons": ["RecordLimit"],
                }
            ],
        ),
    ]
    assert reasons(quiet) == ["IntermediateTruncation"]
    assert list(pump["Data"]["Status"].items())[:3] == [("Steps", 2), ("Failed", 1), ("Timeout", 0)]
    assert pump["Data"]["Items"] == [1, 2]
    assert list(pump["Data"]["Issues"][0].items()) == [
        ("Step", "b"),
        ("Outcome", "Failed"),
        ("ExitCode", 2),
        ("ErrorCode", "CommandFailed"),
        ("RetryAdvice", "CorrectRequest"),
        ("Truncated", True),
        ("TotalCount", None),
        ("Reasons", ["RecordLimit"]),
    ]
    assert (agentout["data"], agentout["error"]["code"]) == ([1, 2], "task_failed")
    assert agentout["task"]["issues"] == [
        {"step": "b", "outcome": "Failed", "code": "native_failed", "reasons": ["RecordLimit"]}
    ]


@pytest.mark.parametrize(
    ("outcomes", "raises", "expected"),
    [
        (["Failed", "Timeout", "Unsupported"], True, "Timeout"),
        (["Unsupported", "Failed"], False, "Failed"),
        (["Unsupported"], True, "Failed"),
        (["Success", "Unsupported"], False, "Unsupported"),
        (["Success"], False, "Success"),
    ],
)
def test_the_worst_step_gives_the_outcome(outcomes, raises, expected):
    document = read(task_result([step("s", outcome) for outcome in outcomes], raises=raises))
    assert document["Outcome"] == expected
    assert document["Execution"]["ScriptErrors"] == raises
    assert (document["Error"] or {}).get("Code") == (
        None if expected == "Success" else "TaskFailed"
    )


@pytest.mark.parametrize("format", FORMATS)
def test_three_issues_are_listed_worst_first(format):
    steps = [step("cut", reasons=["ItemLimit"]), step("fine")]
    steps += [step(outcome, outcome) for outcome in ("Unsupported", "Failed", "Timeout")]
    document = read(task_result(steps), format)
    counters, listed = accounts(document)
    assert listed == ["Timeout", "Failed", "Unsupported"]
    assert list(counters.values()) == [5, 1, 1, 1, 1, 0, 1]
    assert "TaskIssueLimit" in reasons(document)


@pytest.mark.parametrize("format", FORMATS)
def test_a_late_failure_is_not_crowded_out_by_truncated_successes(format):
    steps = [step(f"s{number}", reasons=["ItemLimit"]) for number in range(19)]
    counters, listed = accounts(read(task_result([*steps, step("last", "Failed")]), format, 1024))
    assert listed[0] == "last"
    assert list(counters.values()) == [20, 1, 0, 0, 19, 0, 20 - len(listed)]


@pytest.mark.parametrize("format", FORMATS)
def test_the_projection_goes_before_the_issues_and_the_counters_never(format):
    steps = [step(letter * 900, "Failed", ["r" * 64, "s" * 64]) for letter in "abc"]
    document = read(task_result(steps, ["x" * 400]), format, 1024)
    counters, listed = accounts(document)
    assert "x" * 400 not in str(document)
    assert len(listed) < 3
    assert listed == [letter * 61 + "…" for letter in "abc"[: len(listed)]]
    assert list(counters.values()) == [3, 3, 0, 0, 3, 0, 3 - len(listed)]
    projection = "TaskProjectionLimit" if format == "pump" else "TaskItemLimit"
    assert {projection, "TaskIssueLimit", "OutputBudget"} <= set(reasons(document))


def test_in_pump_the_worst_step_gives_the_advice():
    def advice(*steps, raises=False):
        return read(task_result(steps, raises=raises), "pump")["RetryAdvice"]

    assert (
        advice(step("a", "Unsupported"), step("b", "Failed", code="RecordLimit")) == "NarrowRequest"
    )
    assert advice(step("a", "Failed"), step("b", "Timeout")) == "Unknown"
    assert advice(step("a", reasons=["ItemLimit"]), raises=True) == "CorrectRequest"


def test_in_pump_a_body_that_runs_out_of_time_is_not_called_a_wrong_request():
    result = task_result(raises=True)
    result.outcome = "Timeout"
    assert read(result, "pump")["RetryAdvice"] == "Unknown"


def test_yielded_values_are_a_preview():
    result = task_result(values=range(30), max_items=4)
    assert read(result)["Truncation"] == {
        "Applied": True,
        "Reasons": ["TaskItemLimit"],
        "Omitted": [{"Path": "Data", "Kept": 4, "Total": 30}],
    }
    truncation = read(result, "pump")["Truncation"]
    assert truncation["Reasons"] == ["TaskProjectionLimit"]
    assert (truncation["ReturnedCount"], truncation["TotalCount"]) == (4, 30)


def test_in_pump_a_returned_value_outlasts_the_previews_in_it():
    answer = {"Count": 20, "Rows": preview(["x" * 100] * 20)}
    document = read(task_result(values=answer, yields=False), "pump", 1024)
    [shown] = document["Data"]["Items"]
    assert shown["Count"] == 20
    assert document["Truncation"]["Omitted"] == [
        {"Path": "Data.Items[0].Rows", "Kept": len(shown["Rows"]), "Total": 20}
    ]
    assert document["Truncation"]["ReturnedCount"] == document["Truncation"]["TotalCount"] == 1


def test_in_pump_a_returned_value_that_does_not_fit_is_not_called_an_example():
    document = read(task_result(values={"Rows": ["x" * 100] * 20}, yields=False), "pump", 1024)
    truncation = document["Truncation"]
    assert (truncation["ReturnedCount"], truncation["TotalCount"]) == (0, 1)
    assert document["RetryAdvice"] == "NarrowRequest"
    assert "no rerun" not in truncation["NextRequest"]


def test_in_pump_a_filtered_projection_has_no_total():
    result = task_result(values=[1, 2]).filter(lambda data: False)
    assert read(result, "pump")["Truncation"]["TotalCount"] is None


def test_in_pump_a_task_with_no_projection_cannot_lose_one():
    steps = [step(letter * 900, reasons=["r" * 64, "s" * 64]) for letter in "abc"]
    document = read(task_result(steps, yields=False), "pump", 1024)
    assert "TaskIssueLimit" in reasons(document)
    assert "TaskProjectionLimit" not in reasons(document)
    assert document["RetryAdvice"] == "SafeToRetry"
