import json

from hypothesis import given
from hypothesis import strategies as st

from workbench.agents.setup.json_edits import appended, removed, without_comments

TEXT = st.text('a",:]}/*\\\né', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


@given(
    others=st.dictionaries(TEXT, VALUES, max_size=2),
    items=st.lists(VALUES, min_size=1, max_size=3),
    value=VALUES,
    indent=st.sampled_from([None, 0, 1, "\t"]),
    line_end=st.sampled_from(["\n", "\r\n", ' // a ", ]\n', " /* , */\n"]),
)
def test_a_value_is_added_and_any_is_removed_and_all_else_stays(
    others, items, value, indent, line_end
):
    text = json.dumps({"list": items, **others}, indent=indent).replace("\n", line_end)
    longer = appended(text, ("list",), value)
    assert json.loads(without_comments(longer)) == {"list": [*items, value], **others}
    assert removed(longer, ("list", len(items))) == text
    for position in range(len(items)):
        rest = items[:position] + items[position + 1 :]
        shorter = removed(text, ("list", position))
        assert json.loads(without_comments(shorter)) == {"list": rest, **others}
