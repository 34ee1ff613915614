import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.replay.difference import ABSENT, differences, reorderings

values = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "a", "1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=6,
)


def listed(old, new):
    return [(each.where, each.old, each.new) for each in differences(old, new)]


@given(values, values)
def test_there_is_a_difference_exactly_when_the_json_differs(old, new):
    same = json.dumps(old, sort_keys=True) == json.dumps(new, sort_keys=True)
    assert (not differences(old, new)) == same
    assert not differences(old, json.loads(json.dumps(old)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": [{"b": 1}]}, {"a": [{"b": 2}]}, [("a[0].b", 1, 2)]),
        ({"a": None}, {"b": None}, [("a", None, ABSENT), ("b", ABSENT, None)]),
        ([1, 2, 3], [0, 1, 2, 3], [("[0]", ABSENT, 0)]),
        ([1, 2, 3], [1, 3], [("[1]", 2, ABSENT)]),
        (1, True, [("(the whole envelope)", 1, True)]),
        ({"cli_version": "1"}, {"cli_version": "2"}, []),
        ({"data": {"cli_version": 1}}, {"data": {"cli_version": 2}}, [("data.cli_version", 1, 2)]),
    ],
)
def test_each_difference_has_its_path(old, new, expected):
    assert listed(old, new) == expected


def test_the_outcome_comes_first_then_completeness_then_counts():
    def envelope(n):
        return {"Summary": n, "Data": {"Items": [n], "Code": n, "Complete": n}, "Outcome": n}

    found = differences(envelope(1), envelope(2))
    order = ["Outcome", "Data.Complete", "Data.Code", "Data.Items[0]", "Summary"]
    assert [each.where for each in found] == order
    assert [each.changes_verdict for each in found] == [True, True, False, False, False]


def test_the_order_of_keys_is_no_difference_but_can_be_asked_about():
    old, new = {"x": [{"a": 1, "b": 2}]}, {"x": [{"b": 2, "a": 1}]}
    assert listed(old, new) == []
    assert list(reorderings(old, new)) == [(("x", 0), ["a", "b"], ["b", "a"])]
