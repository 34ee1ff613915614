import re

from hypothesis import given
from hypothesis import strategies as st

from engine.recording.page import LinePattern

PARTS = ("ask", "ASK", "kiss", "ski", "é", " ", ".", "^", "$", r"\b", "[ak]", "s?", "s*", "(?!ask)")
PARTS += (r"\s", "[^a]", r"\W", r"[\s.]", "[^]]", r"\Z", r"(?<!\s)")
TEXTS = ("ask", "ASK", "kiss", "ski", "é", "É", " ", "s")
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
    ours = LinePattern(written, bool(flags))
    ours.allow(10)
    wanted = [place for place, text in enumerate(texts) if pattern.search(text)]
    assert ours.places(texts) == wanted
