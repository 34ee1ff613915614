import json
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Preview, Result
from engine.envelope.formats import Pin
from tests.engine.envelope import strategies as any_
from tests.engine.envelope.envelopes import FORMATS, preview
from workbench.reports.outline import describe_cut, outline

ROWS = [f"{number:02}" + "x" * 188 for number in range(10)]


def lines_at(result, path, format="quiet"):
    lines = outline(Pin.of(format, 1024).fit(result))
    return [(line.kind, line.text.replace("x", "")) for line in lines if line.path[:1] == path]


def test_cuts_stand_beyond_the_end_that_gave_way():
    assert lines_at(Result(data=preview(ROWS, 5)), ("Data",)) == [
        ("json", '"Data": ['),
        *(("json", '"00",'), ("json", '"01",'), ("json", '"02",'), ("json", '"03"')),
        ("struck", '"04"'),
        ("note", "1 item, 194 B, OutputBudget"),
        ("note", "5 items, ItemLimit"),
        ("json", "],"),
    ]
    assert lines_at(Result(data=preview(ROWS, 6, "last")), ("Data",))[:6] == [
        ("json", '"Data": ['),
        ("note", "4 items, ItemLimit"),
        ("note", "2 items, 387 B, OutputBudget"),
        *(("struck", '"04"'), ("struck", '"05"'), ("json", '"06",')),
    ]


def test_dropped_data_is_shown_even_where_the_format_leaves_out_its_field():
    assert lines_at(Result(data={"A": "x" * 1000, "B": 1}), ("data",), "agentout") == [
        ("struck", '"A": "…'),
        ("struck", '"B": 1'),
        ("note", "whole value, 1,014 B, OutputBudget"),
    ]


def test_the_json_lines_are_the_envelope():
    result = Result(data={"Items": preview({"Row": [row]} for row in ROWS), "Empty": {}})
    for format in FORMATS:
        envelope = Pin.of(format, 1024).fit(result)
        text = "".join(line.text for line in outline(envelope) if line.kind == "json")
        assert json.loads(text) == json.loads(envelope.text)


def test_a_cut_in_a_field_that_agentout_folds_into_its_message_is_shown():
    result = Result(outcome="Failed", error={"Message": "password=abc"})
    assert ("note", "1 secret, SensitiveData") in lines_at(result, ("error",), "agentout")


@settings(max_examples=30)
@given(any_.results, st.sampled_from([*FORMATS, "text"]), st.sampled_from([1024, 8192]))
def test_every_cut_is_shown_once_and_all_text_is_safe(result, format, budget):
    envelope = Pin.of(format, budget).fit(result)
    lines = outline(envelope)
    notes = [line.text for line in lines if line.kind == "note"]
    assert sorted(notes) == sorted(map(describe_cut, envelope.cuts))
    drawn = "".join(line.text for line in lines)
    assert not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, drawn))
    assert not set(drawn) & set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def test_in_text_a_cut_stands_at_the_end_of_the_list_that_lost_it():
    rows = [letter * 200 for letter in "abc"]
    result = Result(data={"Head": preview(rows), "Tail": preview(rows, keep="last")})
    lines = [(line.kind, line.text[:9]) for line in outline(Pin.of("text", 1024).fit(result))]
    assert lines == [
        *[("ours", "[wb] Succ"), ("ours", "[wb] Head"), ("text", "a" * 9), ("text", "b" * 9)],
        *[("struck", "c" * 9), ("note", "1 item, 2"), ("ours", "[wb] Tail")],
        *[("note", "1 item, 2"), ("struck", "a" * 9), ("text", "b" * 9), ("text", "c" * 9)],
    ]


def test_of_a_ranked_list_the_samples_are_the_next_to_come_back_and_sizes_are_the_formats():
    rows = Preview()
    for number in range(9):
        rows.add({"Line": 1, "Message": str(number) * 100}, rank=number)
    data = {"Padding": "x" * 500, "Items": rows}
    envelope = Pin.of("text", 1024).fit(Result(data=data))
    assert envelope.positions == {("Data", "Items"): [5, 6, 7, 8]}
    assert [line.text[-1] for line in outline(envelope) if line.kind == "struck"] == ["2", "3", "4"]
    assert envelope.cuts[0].size == 5 * len("line 1: " + "0" * 100 + "\n")


def test_what_an_item_lost_stands_under_it_and_above_the_items_that_were_dropped():
    rows = Preview(shorten="Detail")
    for name in "abcdefghijkl":
        rows.add({"Message": name * 90, "Detail": "\n".join([name * 60] * 12)})
    ladder = Pin.of("text").ladder(Result(data={"Items": rows}))
    lines = outline(ladder.fit(1024))
    assert {cut.unit for cut in ladder.fit(1024).cuts} == {"item", "line"}
    letters = [line.text.strip()[0] for line in lines if line.kind in ("text", "struck")]
    assert letters == sorted(letters)
