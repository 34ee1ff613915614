import json

from hypothesis import given
from hypothesis import strategies as st

from engine.result.clipping import clip


def size(text):
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


@given(st.text('a"\n\x01é日😀', max_size=30), st.integers(3, 60))
def test_as_much_of_either_end_as_fits_is_kept(text, limit):
    starts = [text, *(text[:length] + "…" for length in reversed(range(len(text))))]
    ends = [text, *("…" + text[start + 1 :] for start in range(len(text)))]
    assert clip(text, limit) == next(each for each in starts if size(each) <= limit)
    assert clip(text, limit, "last") == next(each for each in ends if size(each) <= limit)
