from hypothesis import given
from hypothesis import strategies as st

from engine.line_buffer import LineBuffer


@given(st.lists(st.text("ab\n\0", max_size=6).map(str.encode)), st.sampled_from([b"\n", b"\n\0"]))
def test_each_line_is_given_out_whole_as_soon_as_it_ends(reads, delimiters):
    buffer, given_out = LineBuffer(delimiters), b""
    for data in reads:
        given_out += buffer.feed(data)
        assert not given_out or given_out[-1] in delimiters
        assert set(delimiters).isdisjoint(buffer.unfinished)
    assert given_out + buffer.take() == b"".join(reads)
    assert buffer.take() == b""
