from hypothesis import given
from hypothesis import strategies as st

from engine.result.clipping import counted, shorten
from workbench.wording import byte_size, json_text, visible


def test_what_a_terminal_would_act_on_or_hide_is_written_out():
    assert visible("a\x1b[2J\n\t\0\x7f") == r"a\x1b[2J\n\t\0\x7f"
    assert visible("\x9b\u202e\U000e0001") == r"\u009b\u202e\U000e0001"
    assert visible("caf\udce9") == r"caf\xe9"


def test_ordinary_text_is_left_alone():
    assert visible("café\u00a0日本 [bold]") == "café\u00a0日本 [bold]"


def test_joined_and_recent_emoji_and_persian_are_left_alone():
    scotland = "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in "gbsct") + "\U000e007f"
    for text in ("👩\u200d💻", "❤\ufe0f\u200d🔥", "\U0001fae8", scotland, "می\u200cخواهم"):
        assert visible(f"{text}\n") == f"{text}\\n"


def test_a_joiner_or_tag_that_shapes_nothing_is_written_out():
    assert visible("a\u200db \u200c x\U000e0067") == r"a\u200db \u200c x\U000e0067"


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_becomes_one_line_that_can_be_encoded(text):
    written = visible(text)
    assert len(written.splitlines()) <= 1
    assert all(byte >= 0x20 for byte in written.encode())


def test_json_is_one_safe_line():
    assert json_text({"é": "\x9b\n"}) == r'{"é": "\u009b\n"}'


def test_small_phrases():
    assert [shorten("abcd", 4), shorten("abcde", 4)] == ["abcd", "abc…"]
    assert [counted(1, "line"), counted(1200, "line")] == ["1 line", "1,200 lines"]


def test_a_size_never_rounds_up_to_a_thousand_of_its_unit():
    sizes = [65_536, 100_000, 999_999, 5_100_000, 999_999_999]
    assert list(map(byte_size, sizes)) == ["65,536 B", "100 KB", "1.0 MB", "5.1 MB", "1.0 GB"]
