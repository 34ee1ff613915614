import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.redaction.escapes import strip_escapes


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[2K\x1b[31merror: x\x1b[0m",
        "\x1b[38;2;255;0;0m\x1b[?25lerror: x\x1b(B\x1b[m",
        "\x1b]0;a title\x07error: x",
        "\x1b]8;;file:///a\x1b\\error\x1b]8;;\x1b\\: x",
        "\x1bPq#0\x1b\\\x1b7error: x\x1b8",
        "\x9b31merror: \x9d0;title\x9cx",
        "error: x\x1b",
    ],
    ids=ascii,
)
def test_only_the_text_is_left(text):
    assert strip_escapes(text) == "error: x"


def test_a_title_that_never_ends_does_not_swallow_the_text():
    assert strip_escapes("\x1b]0;title\nerror: x\x07") == "0;title\nerror: x\x07"


@given(st.text("\x1b\x9b\x9d\x07[]\\0;m \n"))
def test_no_sequence_forms_from_what_is_left_and_no_line_is_lost(text):
    plain = strip_escapes(text)
    assert not set(plain) & set("\x1b\x9b\x9d")
    assert plain.count("\n") == text.count("\n")
