import json

import pytest

from engine import Companion, Preview, TestReport
from engine.debugger.origins import ItemPlace, Origins
from engine.execution.request import Options, refinement
from tests.engine.debugger.timelines import ByHand, NeverFlushes, Shaped, diagnostics, timeline_of


def headings(companion, path=("Items",), **output):
    with timeline_of(companion, **output) as timeline:
        origins, items = Origins(timeline), timeline.result.data
        items = items[path[0]] if path else items
        return [origins.heading_of(ItemPlace(path, n)) for n in range(len(items))]


def collecting(keep="first", rank=lambda text: 0):
    class Collecting(Companion):
        def __init__(self):
            self.items = Preview(3, keep)

        def on_record(self, record):
            if not record.text.startswith("#"):
                self.items.add(record.text, rank(record.text))

        def parse(self, capture):
            return self.items

    return Collecting


@pytest.mark.parametrize("companion", [ByHand, NeverFlushes, Shaped])
def test_an_item_gathered_over_several_records_comes_from_its_heading(companion):
    with timeline_of(companion, stdout=["make all"] * 700, stderr=list(diagnostics(4))) as timeline:
        origins = Origins(timeline)
        list(origins.trace_all())
        assert origins.heading_of(ItemPlace(("Items",), 1)) == 703
        assert [origins.item_of[700 + n].position for n in range(9)] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
        assert 699 not in origins.item_of


def test_a_record_with_the_same_words_that_added_nothing_is_passed_over():
    assert headings(collecting(), (), stdout=["# a", "a", "# a", "a", "# a"]) == [1, 3]


def test_the_last_of_many_equal_items():
    assert headings(collecting("last"), (), stdout=["y"] * 1000) == [997, 998, 999]


def test_ranked_items():
    numbers = [n * 7919 % 3001 for n in range(3001)]
    expected = sorted(numbers.index(n) for n in (2998, 2999, 3000))
    assert headings(collecting(rank=int), (), stdout=numbers) == expected


def test_a_group_comes_from_its_first_member_however_far_back():
    class Tests(TestReport):
        def on_record(self, record):
            outcome, test, message = record.text.split(" ", 2)
            self.report(outcome, test, message=message)

    passes = ["passed t fine"] * 400
    output = [
        "failed a no database",
        *passes,
        "failed b wrong sum",
        *passes,
        "failed c no database",
    ]
    assert headings(Tests, stdout=output) == [0, 401, 802]


def test_items_that_parse_builds_from_a_table():
    class Tally(Companion):
        def __init__(self):
            self.counts = {}

        def on_record(self, record):
            self.counts[record.text] = self.counts.get(record.text, 0) + 1

        def parse(self, capture):
            by_count = sorted(self.counts.items(), key=lambda pair: -pair[1])
            return [{"Name": name.upper(), "Count": count} for name, count in by_count]

    assert headings(Tally, (), stdout=["pear", "fig", "fig", "pear", "fig"]) == [1, 0]


def test_items_of_a_document():
    class Whole(Companion):
        def parse(self, capture):
            return json.loads(capture.stdout)

    lines = ["[", '{"name": "pear", "n": 1},', '{"name": "pear", "n": 2}', "]"]
    assert headings(Whole, (), stdout=lines) == [1, 2]


def test_items_that_a_map_made():
    with timeline_of(ByHand, stderr=list(diagnostics(3))) as timeline:
        origins = Origins(timeline, refinement(Options(map="Items[].Line")))
        assert origins.heading_of(ItemPlace((), 2)) == 6
        assert origins.heading_of(ItemPlace((), 3)) is None


def test_the_lines_of_log_even_where_they_repeat():
    lines = [*["compiling"] * 300, "a.c:1: error: no such name", *["compiling"] * 300]
    with timeline_of("log", stdout=lines) as timeline:
        origins, items = Origins(timeline), timeline.result.data["Items"]
        found = [origins.heading_of(ItemPlace(("Items",), n)) for n in range(len(items))]
    assert 300 in found
    assert found == [item["Line"] - 1 for item in items]
