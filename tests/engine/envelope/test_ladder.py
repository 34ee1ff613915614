"""The rungs, in order, and the cuts that each reports."""

from itertools import groupby

import pytest

from engine import Result, render
from engine.envelope.formats import Pin
from engine.result import codes
from tests.engine.envelope.envelopes import (
    FORMATS,
    parse,
    preview,
    read,
    reasons,
    step,
    task_result,
)

ROWS = [f"{number:03}" + "x" * 45 for number in range(100)]


def test_an_envelope_of_exactly_the_budget_is_left_alone():
    result = Result(data="é" * 600)
    size = len(render(result))
    assert read(result, budget=size)["Data"] == "é" * 600
    assert read(result, budget=size - 1)["Data"] is None


def test_a_preview_gives_way_from_the_end_it_does_not_keep():
    result = Result(data={"Head": preview(ROWS), "Tail": preview(ROWS, keep="last"), "N": 100})
    data = read(result, budget=1024)["Data"]
    assert data["Head"] == ROWS[: len(data["Head"])] != []
    assert data["Tail"] == ROWS[-len(data["Tail"]) :] != []
    assert data["N"] == 100


def test_the_preview_with_the_most_bytes_gives_way_first():
    result = Result(data={"Many": preview(range(60)), "Large": preview(["x" * 200] * 10)})
    data = read(result, budget=1024)["Data"]
    assert (len(data["Many"]), len(data["Large"])) == (60, 3)


def test_a_preview_inside_another_is_named_by_where_it_ends_up():
    files = [{"Name": row, "Lines": preview("abc", 1 if row == ROWS[-1] else 3)} for row in ROWS]
    document = read(Result(data=preview(files, keep="last")), budget=1024)
    last = len(document["Data"]) - 1
    assert document["Truncation"]["Omitted"] == [
        {"Path": "Data", "Kept": last + 1, "Total": 100},
        {"Path": f"Data[{last}].Lines", "Kept": 1, "Total": 3},
    ]


def test_plain_data_is_dropped_whole_and_never_picked_over():
    document = read(Result(data={"Count": 100, "Rows": ROWS}), budget=1024)
    assert (document["Data"], document["Outcome"]) == (None, "Success")
    assert reasons(document) == ["OutputBudget"]


def test_the_rungs_are_taken_in_order():
    result = Result(
        summary="😀" * 150,
        outcome="Failed",
        data={"Plain": "p" * 200, "Items": preview(ROWS[:5])},
        execution={"ExitCode": 3, "Host": "h" * 300},
        error={"Code": "Broke", "Message": "m" * 200, "Stderr": "s" * 400 + "the end"},
        reasons=["Own" + "r" * 50, "Other" + "r" * 50, "Third" + "r" * 50],
    )
    ladder = Pin.of("quiet").ladder(result)
    documents = [parse(ladder.fit(budget).text) for budget in reversed(ladder.budgets())]

    def losses(document):
        error = document["Error"]
        return (
            not document["Data"] or len(document["Data"]["Items"]) < 5,
            len(error.get("Stderr", "")) < 407,
            document["Data"] is None,
            error == {"Code": "Broke", "DetailsOmitted": True},
            document["Execution"] == {"ExitCode": 3, "AnalysisComplete": False},
            document["Summary"] != "Broke: " + "😀" * 150,
        )

    assert [key for key, _ in groupby(map(losses, documents))] == [
        (True,) * taken + (False,) * (6 - taken) for taken in range(7)
    ]
    assert all(each["Error"].get("Stderr", "the end").endswith("the end") for each in documents)
    assert documents[-1]["Summary"].startswith("Broke: 😀")


def test_agentout_says_that_an_errors_details_were_omitted():
    result = Result(outcome="Failed", error={"Code": "Broke", "Message": "m" * 2000})
    error = read(result, "agentout", 1024)["error"]
    assert error == {"code": "broke", "message": "Details omitted."}


@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_never_splits_a_character(format):
    result = Result("日" * 9000, data=preview(["日" * 9000, "日"], keep="last"))
    for budget in range(1024, 1031):
        assert reasons(read(result, format, budget)) == ["FieldLimit", "OutputBudget"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("is_task", [False, True])
@pytest.mark.parametrize(
    "code", ["\x01" * 900, "aB" * 900, "ParserFailed"], ids=["\\x01", "aB", "ours"]
)
def test_the_largest_essentials_fit_the_smallest_budget(format, is_task, code):
    name = '"' * 900
    notes = [*codes.ENGINE_REASONS, *(f"{number}{name}" for number in range(1100))]
    lossy = {f"{number}{name}": preview("ab", 1) for number in range(5)}
    result = Result(name, "Unsupported", lossy, name, {"ExitCode": -(2**32)}, {"Code": code}, notes)
    if is_task:
        result = task_result([step(name, "Failed", notes[:20], code) for _ in range(10)], [lossy])
        result.command, result.summary, result.reasons = name, name, notes
    document = read(result, format, 1024, namespace=name)
    assert len(reasons(document)) == len(codes.ENGINE_REASONS)


@pytest.mark.parametrize("format", FORMATS)
def test_budgets_lists_exactly_where_the_bytes_change(format):
    result = Result(
        outcome="Failed",
        data={
            "Plain": "p" * 450,
            "Items": preview(range(30)),
            "Tail": preview(ROWS[:2], keep="last"),
        },
        error={"Code": "Broke", "Stderr": "s" * 450},
    )
    ladder = Pin.of(format).ladder(result)
    changes = [next(run) for _, run in groupby(range(1024, 1700), lambda n: ladder.fit(n).text)]
    assert ladder.budgets() == changes
    assert len(changes) > 10


def test_rungs_that_change_nothing_add_no_budget():
    result = Result(data={"Plain": "p" * 1000, "Items": preview(["x" * 200])})
    assert len(Pin.of("quiet").ladder(result).budgets()) == 3  # no data, no item, everything


def test_a_cut_within_dropped_data_is_not_reported_as_well():
    envelope = Pin.of("quiet", 1024).fit(Result(data=["password=abc", "x" * 3000]))
    assert [(cut.path, cut.reason) for cut in envelope.cuts] == [(("Data",), "OutputBudget")]


def test_fitting_reports_what_it_cut():
    rows = ["password=abc", *ROWS]
    envelope = Pin.of("quiet", 1024).fit(Result(data={"Items": preview(rows, 50)}))
    kept = len(envelope.document["Data"]["Items"])
    gone = rows[kept:50]
    assert {cut[:5] for cut in envelope.cuts} == {
        (("Data", "Items"), "OutputBudget", "item", len(gone), 51 * len(gone) + 1),
        (("Data", "Items"), "ItemLimit", "item", 51, None),
        (("Data", "Items", 0), "SensitiveData", "secret", 1, None),
    }
    assert envelope.cuts[0].removed == gone


def test_rendering_leaves_the_result_as_it_was():
    result = Result(data={"Items": preview(ROWS), "password": "abc"})
    for format in FORMATS:
        render(result, format, 1024)
    assert result.data == {"Items": ROWS, "password": "abc"}
