import re

from hypothesis import given
from hypothesis import strategies as st

from engine.recording.page import LineMatcher

PARTS = ("ask", "ASK", "kiss", "ski", "é", " ", ".", "^", "$", r"\b", "[ak]", "s?", "s*", "(?!ask)")
TEXTS = ("ask", "ASK", "kiss", "a\u017fk", "K\u0130SS", "ski", "é", "É", " ", "s")
GROUPS = ("{}{}", "{}|{}", "({}|{})", "(?:{})?{}", "(?i:{}){}", "(?-i:{}){}", "({}|){}")
patterns = st.recursive(
    st.sampled_from(PARTS),
    lambda inner: st.builds(str.format, st.sampled_from(GROUPS), inner, inner),
    max_leaves=5,
)


@given(
    patterns,
    st.sampled_from([0, re.IGNORECASE]),
    st.lists(st.lists(st.sampled_from(TEXTS), max_size=3).map("".join), min_size=20, max_size=30),
)
def test_the_lines_are_those_that_the_pattern_itself_finds(written, flags, texts):
    pattern = re.compile(written, flags)
    wanted = [place for place, text in enumerate(texts) if pattern.search(text)]
    assert LineMatcher(pattern).places(texts) == wanted
