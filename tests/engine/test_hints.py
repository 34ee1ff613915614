from hypothesis import given
from hypothesis import strategies as st

from engine.hints import hints_in, holds

words = st.text("abc é", max_size=4)


@given(words, words, st.lists(words), st.sampled_from([0, 5000]))
def test_a_text_of_any_length_holds_what_python_says(start, end, hints, filler):
    text = start + "-" * filler + end
    present = [hint for hint in hints if hint in text]
    assert hints_in(text, hints) == [hint for hint in hints if holds(text, hint)] == present
    assert hints_in(text.encode(), map(str.encode, hints)) == list(map(str.encode, present))
