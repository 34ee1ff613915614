"""A list that came from a preview stays true to it through a task or a map."""

import pytest

from engine import Task, run
from tests.runs import Texts, out, reduce, rendered

LONG = out(b"".join(b"%03d %s\n" % (number, b"x" * 90) for number in range(100)))


@pytest.mark.parametrize(
    ("change", "kept", "total"),
    [
        (lambda items: items.__delitem__(slice(3, None)), 3, None),
        (lambda items: items.append("mine"), 21, None),
        (lambda items: items.reverse(), 20, 1000),
    ],
)
def test_a_task_that_changes_a_steps_list_gives_no_false_total(change, kept, total):
    class Changes(Task):
        def body(self):
            data = self.step("numbers", Texts, "seq", "1000").data
            change(data["Items"])
            return data

    omitted = rendered(run(Changes))["Truncation"]["Omitted"]
    assert omitted == [{"Path": "Data.Items", "Kept": kept, "Total": total}]


@pytest.mark.parametrize(
    "expression", ["Items", "Items[]", "Items[*].{T: @}", "Items[?@ != 'x']", "sort(Items)"]
)
def test_a_list_that_a_map_makes_of_a_preview_is_trimmed(expression):
    envelope = rendered(reduce(Texts, LONG, max_items=100, map=expression), budget=2048)
    (omitted,) = envelope["Truncation"]["Omitted"]
    assert (omitted["Kept"], omitted["Total"]) == (len(envelope["Data"]), 100)
    assert len(envelope["Data"]) > 10


def test_jmespath_takes_a_preview_for_an_array():
    assert reduce(Texts, LONG, map="[length(Items), type(Items)]").data == [20, "array"]


def test_a_mapped_list_has_no_total_if_its_preview_had_lost_items():
    envelope = rendered(reduce(Texts, LONG, max_items=50, map="Items[?@ != 'x']"), budget=2048)
    assert envelope["Truncation"]["Omitted"][0]["Total"] is None


def test_a_list_that_only_holds_a_preview_keeps_its_places():
    count, items = rendered(reduce(Texts, LONG, map="[Count, Items]"), budget=1024)["Data"]
    assert count == 100 and 0 < len(items) < 20
