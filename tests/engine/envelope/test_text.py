"""The format text, example by example."""

import pytest

from engine import Preview, Result, render, run
from engine.envelope.formats import Pin
from engine.fixtures.difference import differences
from tests.engine.envelope.envelopes import preview, read, step, task_result


def text(result, budget=4096, run_id=None, notices=()):
    return Pin.of("text", budget).fit(result, run_id, notices).document


def items(*values):
    """The lines of one list, below the first."""
    return text(Result(data={"Items": preview(values)}))[1:]


def log(summary, length, lines, **fields):
    shown = preview({"Line": number, "Text": line} for number, line in lines.items())
    shown.skip(length - len(lines))
    data = {"Lines": length, "ObservedLines": length, "Complete": True, "Items": shown}
    return Result(summary, data=data, execution={"ExitCode": 2}, **fields)


def failures(count, detail_lines):
    found = Preview(1000, shorten="Detail")
    for number in range(count):
        detail = "\n".join(f"frame {line} of cause {number}" for line in range(detail_lines))
        found.add({"Test": f"t{number}", "Message": f"cause {number}", "Detail": detail})
    return Result(data={"Items": found})


def test_an_excerpt_names_its_gaps_and_does_not_quote_its_cause_twice():
    cause = "src/lexer.c:88:12: error: 'tok' undeclared"
    lines = {1204: cause, 1205: "   88 | return tok;", 1207: "[wb] no", 2412: "make: *** Error 1"}
    assert text(log(f"2,412 lines: {cause}", 2412, lines), run_id="k3f9") == [
        "[wb] exit 2. 2,412 lines, 4 shown.",
        "[wb] lines 1-1203 left out",
        cause,
        "   88 | return tok;",
        "[wb] line 1206 left out",
        "\\[wb] no",
        "[wb] lines 1208-2411 left out",
        "make: *** Error 1",
        "[wb] More: workbench show k3f9 --grep TEXT, or --lines 1154-1203",
    ]


def test_a_quote_stays_in_the_summary_while_its_line_is_not_shown():
    first = text(log("9 lines: error: disk full", 9, {1: "start"}))[0]
    assert first == "[wb] exit 2. 9 lines, 1 shown. error: disk full"


def test_an_excerpt_beside_other_data_is_named_and_counts_its_repeats():
    excerpt = {"Lines": None, "ObservedLines": 7, "Items": [{"Line": 1, "Text": "a", "Alike": 6}]}
    assert text(Result("1 error.", data={"Items": ["x\ny"], "Log": excerpt})) == [
        *("[wb] 1 error.", "x", "  y", "[wb] Log: 7 lines seen, total unknown, 1 shown."),
        *("a", "[wb] 6 lines like that in all", "[wb] lines 2-7 left out"),
    ]


def test_diagnostics_read_as_a_compiler_prints_them():
    whole = {"Path": "a.c", "Line": 3, "Column": 7, "Severity": "error", "Code": "E1"}
    link = dict.fromkeys(whole) | {"Severity": "error", "Message": "undefined f", "Detail": None}
    assert items(whole | {"Message": "bad", "Detail": "    3 | x\n      | ^"}, link) == [
        *("a.c:3:7: error E1: bad", "    3 | x", "      | ^", "error: undefined f")
    ]


def test_a_failed_test_has_its_place_its_group_and_its_detail():
    item = {"Test": "t", "Location": "t.py:8", "Message": "1 != 2", "Detail": ["log"], "Alike": 384}
    assert items(item) == ["t at t.py:8 (1 of 384 alike): 1 != 2", "  log"]


def test_other_objects_are_a_table_with_each_key_said_once():
    rows = [{"Name": "a", "Size": {"Bytes": 1}, "Tags": ["x", "y"]}, {"Name": "b", "Tags": []}]
    assert items(*rows) == [
        "[wb] Items (Name | Size.Bytes | Tags):",
        "a | 1 | [x, y]",
        "b | - | []",
    ]


def test_a_list_within_an_item_goes_under_it_and_says_what_it_lost():
    found = preview([{"Line": 1, "Message": "m"}] * 3, 1)
    assert items({"File": "a", "FindingCount": None, "Found": found}) == [
        *("[wb] Items (File | FindingCount):", "a | unknown", "  Found:", "  line 1: m"),
        "[wb] 2 more in Found left out",
    ]


def test_scalars_counters_and_long_text():
    data = {"Notes": "a\nb", "Count": 2, "ObservedCount": 2, "ByCode": {"E1": 2}, "Upstream": None}
    assert text(Result("Done.", data=data | {"Complete": True}))[1:] == [
        *("[wb] Count=2, Upstream=none", "[wb] ByCode: E1=2", "[wb] Notes:", "a", "b")
    ]


def test_nothing_found_could_not_read_and_cut_to_fit_look_different():
    def lines(script, budget=4096):
        return "\n".join(text(run("lines", "sh", "-c", script, max_items=1000), budget))

    nothing, failed, cut = lines("true"), lines("echo oops >&2; exit 3"), lines("seq 900", 1024)
    assert nothing == "[wb] exit 0. 0 lines.\n[wb] Lines=0, Problems=[], Tail=[]"
    assert failed.startswith("[wb] exit 3. NativeFailed")
    assert "Lines=unknown (at least 1)" in failed
    assert "Incomplete" in failed
    assert failed.count("oops") == 1  # though the error's Stderr holds it too
    assert "of 900 shown, cut to fit" in cut


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (Result(data="password=" + "abc123"), "Secrets were redacted."),
        (Result(data=["x" * 900] * 9), "The data did not fit the budget"),
        (Result(data="x" * 3000), "A long value was cut."),
        (Result(data=preview(range(9), 2)), "first 2 of 9 shown, cut by the item limit"),
        (Result(data=1).filter(lambda data: False), "The filter said no"),
        (Result(reasons=["Sampled"]), "The companion notes: Sampled."),
        (Result(data=[]), "The data is empty."),
        (task_result([step("a", "Failed"), step("b")]), "Step a: NativeFailed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_loss_is_said_in_words(result, words):
    assert words in "\n".join(text(result))


def test_the_last_line_gets_the_rest_only_if_something_was_left_out():
    assert text(Result("All.", data=[1]), run_id="k3", notices=["a\nb"]) == [
        *("[wb] All.", "[wb] a\\nb", "1")
    ]
    cut = Result(data={"Items": preview(range(9), 2)})
    assert text(cut, run_id="k3")[-1].endswith("--grep TEXT, or workbench replay k3 --skip 2")
    document = Pin.of("quiet").fit(cut, "k3").document
    assert (document["Run"], document["More"]) == ("k3", "workbench replay k3 --skip 2")
    assert not {"Run", "More", "Notices"} & read(cut).keys()


def test_skipped_items_are_told_from_those_that_were_cut():
    result = run("jsonl", "seq", "9", max_items=2, skip=3)
    assert text(result, run_id="k3")[-4:] == [
        "[wb] Items: next 2 of 9 shown, the first 3 skipped, cut by the item limit",
        *("4", "5", "[wb] More: workbench show k3 --grep TEXT, or workbench replay k3 --skip 5"),
    ]
    omitted = {"Path": "Data.Items", "Kept": 2, "Total": 9, "Skipped": 3}
    assert read(result)["Truncation"]["Omitted"] == [omitted]
    assert read(result, "pump")["Truncation"]["SkippedCount"] == 3


def test_an_item_too_long_for_the_budget_keeps_both_ends():
    lines = text(Result(data=preview(["start " + "x" * 2000 + " error: broke"])), 1024)
    assert lines[1].startswith("start x")
    assert lines[1].endswith("x error: broke")
    assert len(lines[1]) > 600
    assert lines[2] == "[wb] Long items were shortened to fit."


@pytest.mark.parametrize("format", ["quiet", "pump", "agentout", "text"])
def test_long_items_of_one_rank_share_the_budget(format):
    envelope = Pin.of(format, 1400).fit(failures(3, 80))
    assert all(f"frame 0 of cause {number}".encode() in envelope.text for number in range(3))
    cuts = [cut for cut in envelope.cuts if cut.reason == "OutputBudget"]
    assert [(cut.unit, cut.path[2]) for cut in cuts] == [("line", 0), ("line", 1), ("line", 2)]
    assert not any(cut.removed[0].encode() in envelope.text for cut in cuts)
    assert "OutputBudget" in envelope.contents.reasons


@pytest.mark.parametrize("format", ["quiet", "text"])
def test_shortened_items_only_grow_with_the_budget(format):
    ladder = Pin.of(format).ladder(failures(6, 40))
    envelopes = [ladder.fit(budget) for budget in ladder.budgets()]
    assert [len(each.text) for each in envelopes[1:]] == ladder.budgets()[1:]
    for cause in range(6):
        frames = [each.text.count(f"of cause {cause}".encode()) for each in envelopes]
        assert frames == sorted(frames)
        assert frames[-1] == 40


def test_a_stored_envelope_survives_an_editor_and_differs_by_line():
    pin, good = Pin.of("text"), text(Result("2 found.", data={"Complete": True, "N": 2}))
    assert pin.read_back(b"\xef\xbb\xbf" + pin.stored(good).replace(b"\n", b"\r\n")) == good
    [count] = differences(good, text(Result("2 found.", data={"Complete": True, "N": 3})))
    assert (count.where, count.changes_verdict) == ("line 2", False)
    for worse in (Result("2 found.", data={"Complete": False}), Result(outcome="Timeout")):
        assert differences(good, text(worse))[0].changes_verdict


def test_errors_stand_before_warnings_that_were_printed_earlier():
    items = [{"Severity": word, "Message": f"{word} one\nmore"} for word in ("warning", "error")]
    lines = render(Result(data={"Items": items}), "text").decode().splitlines()[1:]
    assert lines == ["error: error one", "  more", "warning: warning one", "  more"]
