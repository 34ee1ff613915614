from hypothesis import given
from hypothesis import strategies as st

from engine.exec.whole import WholeOutput
from tests.runs import err, out


def whole(*chunks, budget=1024):
    output = WholeOutput(budget, "utf-8")
    for chunk in chunks:
        output.feed(chunk)
    return output.text(frozenset())


def test_a_line_stands_where_it_began_and_is_never_broken_into():
    assert whole(out(b"a"), err(b"E\n"), out(b"b\nc\n")) == (b"ab\nE\nc\n", False)


def test_a_secret_is_found_across_reads_of_the_other_stream():
    chunks = out(b"https://me:hun"), err(b"E\n"), out(b"ter22@host/\n")
    assert whole(*chunks) == (b"https://me:[REDACTED]@host/\nE\n", True)


def test_one_byte_over_the_budget_does_not_fit():
    assert whole(out(b"x" * 1024)) == (b"x" * 1024, False)
    assert whole(out(b"x" * 1025)) is None


@given(st.lists(st.lists(st.sampled_from([b"a", b"\xff", b" ", b"\n", b"\r\n"])).map(b"".join)))
def test_plain_output_comes_back_exactly_however_it_was_read(reads):
    assert whole(*map(out, reads), budget=65_536) == (b"".join(reads), False)
