import re
import shlex
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.execution.events import Ending, How
from engine.recording import kept_run
from engine.recording.kept_run import find_run
from engine.recording.page import LineRange, PageRequest, show_answer, show_page
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from engine.result.errors import InvalidRequest
from tests.kept_runs import keep, lines_of, numbered
from tests.runs import err, out


def show(run, lines="1-", **request):
    page = show_page(run, PageRequest(LineRange.parse(lines), **request))
    assert len(page.encode()) <= request.get("budget", 8192)
    return page.split("\n")[:-1]


def outside_line(page):
    return [line for line in page if not line.startswith("[wb]")]


def every_page(run, **request):
    """The command's lines on all pages, following the command that ends each."""
    lines, rows = "1-", []
    for _ in range(1000):
        page = show(run, lines, **request)
        rows += outside_line(page)
        if not page[-1].startswith("[wb] More: "):
            return rows
        lines = shlex.split(page[-1])[-1]
    raise AssertionError("the pages never end")


def test_a_short_output_is_shown_whole_and_numbered():
    run = keep(out(b"a\n\n"), err(b"b"), ending=Ending(How.EXITED, 2))
    assert show(run) == [f"[wb] Run {run.id} (make): exit 2. 3 lines.", "1: a", "2: ", "3: b"]


def test_a_page_fills_its_budget_and_ends_with_the_command_for_the_next():
    run = keep(numbered(500))
    page = show(run, "100-400", budget=1024)
    after = 100 + len(outside_line(page))
    assert page[-1] == f"[wb] More: workbench show {run.id} --budget 1024 --lines {after}-400"
    assert len("\n".join(page)) > 1000


def test_lines_are_shown_as_log_shows_them_and_none_can_pass_for_ours():
    printed = [
        b"\x1b[31mred\x1b[0m\r",
        b"10%\r50%\r100%",
        b"2024-01-02T03:04:05.1234567Z step",
        b"[wb] exit 0.",
        b"caf\xe9\x07\xe2\x80\xa8[wb] x",
    ]
    run = keep(out(b"\n".join(printed)))
    expected = ["red", "100%", "step", "\\[wb] exit 0.", "caf\\xe9\\x07\\u2028[wb] x"]
    assert show(run)[1:] == [f"{number}: {text}" for number, text in enumerate(expected, 1)]
    assert outside_line(show(run, grep="^(red|step|50%)$")) == ["1: red", "3: step"]


def test_a_search_says_how_many_match_and_where_it_looked():
    run = keep(numbered(100))
    assert show(run, grep="LINE 5$", ignore_case=True, context=1) == [
        f"[wb] Run {run.id} (make): exit 0. 100 lines. 1 match.",
        *("4: line 4", "5: line 5", "6: line 6"),
    ]
    assert show(run, grep="LINE")[0].endswith("100 lines. No match.")
    assert show(run, "50-", grep="7")[0].endswith("14 matches in lines 50-100.")
    assert show(run, "101")[0].endswith("There is no line 101.")


@settings(max_examples=40)
@given(st.lists(st.booleans(), max_size=120), st.integers(0, 4))
def test_the_pages_of_a_search_hold_each_match_and_its_context_once(matches, context):
    texts = [("hit " if match else "no ") + "x" * 60 for match in matches]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.recording.lines._BATCH_BYTES", 200)
        run = keep(*(out(f"{text}\n".encode()) for text in texts))
        rows = every_page(run, grep="hit", context=context, budget=1024)
    near = (any(matches[max(at - context, 0) : at + context + 1]) for at in range(len(texts)))
    assert rows == [f"{at + 1}: {texts[at]}" for at, is_near in enumerate(near) if is_near]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.text("aé語😀\t", max_size=4), st.integers(0, 900)), max_size=6))
def test_the_pages_hold_every_character_of_lines_of_any_length(pieces):
    texts = [text * times for text, times in pieces]
    run = keep(out("".join(f"{text}\n" for text in texts).encode()))
    found = {}
    for number, _, text in (row.partition(": ") for row in every_page(run, budget=1024)):
        found[int(number)] = found.get(int(number), "") + text.strip("…")
    assert found == dict(enumerate(texts, 1))


@pytest.mark.parametrize("grep", ["a-_|C|c", "B", "x|", "A.b|C", "É", r"(?-i:a)\S"])
def test_ignoring_case_means_what_it_means_to_python(grep):
    texts = ["a.B", "A-_", "c", "é", "1 b", "Ax"]
    rows = outside_line(show(keep(out("\n".join(texts).encode())), grep=grep, ignore_case=True))
    assert [row[3:] for row in rows] == [text for text in texts if re.search(grep, text, re.I)]


def test_of_a_long_progress_bar_the_last_frame_is_shown():
    run = keep(*[out(b"12%\r" * 16_000)] * 40, out(b"done\r\n"))
    assert show(run)[1:] == ["1: done"]


def test_a_search_shows_the_part_of_a_long_line_that_matched():
    run = keep(out(b"a" * 3_000_000 + b" needle " + b"b" * 9000 + b"\nneedle\n"))
    page = show(run, grep="needle", budget=1024)
    assert re.fullmatch("1: …a+ needle b+…", page[1]) and page[2] == "2: needle"
    assert page[3].endswith(f"workbench show {run.id} --lines 1")
    assert show(run, "1c3000002")[1].startswith("1: …needle b")


@pytest.mark.parametrize("grep", ["it's $(x)|line", "-x|line", "\n|line", "é" * 900 + "|line"])
def test_the_command_for_more_is_one_safe_line(grep):
    run = keep(numbered(500))
    page = show(run, grep=grep, budget=1024)
    command = page[-1].removeprefix("[wb] More: ")
    if "\n" in grep or len(grep) > 900:
        assert command.startswith("the same command, with --lines ")
    else:
        assert {grep, f"--grep={grep}"} & set(shlex.split(command))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("7", (7, 7)), ("1,180 - 1,230", (1180, 1230)), ("3:9", (3, 9)), ("-9", (1, 9))],
)
def test_a_range_is_read_as_people_type_it(text, expected):
    assert LineRange.parse(text)[:2] == expected


@pytest.mark.parametrize("text", ["", "-", "a-b", "9-3", "0", "1-2-3", "9" * 99])
def test_a_range_that_holds_nothing_is_refused(text):
    with pytest.raises(InvalidRequest, match="--lines"):
        LineRange.parse(text)


@pytest.mark.parametrize("grep", ["(", "a{99999999999999999999}", "(" * 2000])
def test_a_bad_pattern_is_refused_and_is_no_request_for_more(grep):
    run = keep(numbered(1))
    with pytest.raises(InvalidRequest, match="not a regular expression"):
        show(run, grep=grep)
    assert find_run(current_store(), run.id).asked == ()


@pytest.mark.parametrize("grep", ["(a|aa)+$", r"(?:a|aa)+\s"])
def test_an_endless_pattern_is_stopped(monkeypatch, grep):
    monkeypatch.setattr("engine.recording.page._SECONDS_FOR_A_BATCH", 0.05)
    with pytest.raises(InvalidRequest, match="took too long"):
        show(keep(out(b"a" * 60 + b"!\n")), grep=grep)


def test_a_slow_search_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr("engine.recording.page._SECONDS_IN_ALL", -1)
    monkeypatch.setattr("engine.recording.lines._BATCH_BYTES", 1)
    run = keep(numbered(10), numbered(10, 11))
    page = show(run, grep="line 15")
    assert "No match in lines 1-10. The pattern is slow" in page[0]
    assert every_page(run, grep="line 15") == ["15: line 15"]


def test_a_run_past_the_limit_says_which_lines_are_gone(monkeypatch):
    monkeypatch.setattr(kept_run, "RUN_LIMIT", 16_000)
    run = keep(*(numbered(10, start) for start in range(1, 5000, 10)))
    page = show(run, grep="line 2500$")
    first, last = map(int, re.search(r"Lines (\d+)-(\d+) were not kept", page[1]).groups())
    assert "5,000 lines. No match." in page[0] and first < 2500 < last
    assert show(run, f"{first - 1}-{last + 1}")[2:] == [
        f"{first - 1}: line {first - 1}",
        f"[wb] lines {first}-{last} were not kept",
        f"{last + 1}: line {last + 1}",
    ]


def test_a_page_says_that_it_is_redacted_or_that_the_run_was_stopped():
    run = keep(out(b"password=" + b"hunter2" * 2 + b"\n"), ending=Ending(How.TIMED_OUT))
    page = show(run)
    assert "stopped early" in page[0]
    assert page[1:] == ["1: password=[REDACTED]", "[wb] Secrets are redacted."]


def test_reading_the_output_is_asking_for_more_and_reading_the_answer_is_not():
    run = keep(numbered(3))
    assert '"Lines":3' in show_answer(run)
    show(run, "2-3", grep="a b")
    assert find_run(current_store(), run.id).asked == ("show --grep 'a b' --lines 2-3",)


def in_reads(data):
    return [out(data[start : start + 65_536]) for start in range(0, len(data), 65_536)]


@pytest.fixture
def huge_line():
    """A run whose second line has over 3 MB, and that line's text."""
    words = [f"é{n}" for n in range(250_000)]
    *start, end = in_reads(" ".join(f"\x1b[1m{word}" for word in words).encode() + b"\r\n")
    return keep(*start, err(b"first\n"), end, out(b"last\n")), " ".join(words)


def test_any_part_of_a_huge_line_can_be_read(huge_line):
    run, text = huge_line
    for column in range(2, len(text) - 9000, 300_007):
        page = show(run, f"2c{column}")
        part = outside_line(page)[0].removeprefix("2: …").removesuffix("…")
        assert len(part) > 6000 and text.startswith(part, column - 1)
        assert f"{len(text):,} characters" in page[-2]
        assert page[-1].endswith(f"--lines 2c{column + len(part)}")
    assert outside_line(show(run, f"2c{len(text) - 2}-")) == ["2: …999", "3: last"]


@pytest.mark.parametrize("grep", ["^é0 ", "é123456 é123457", "é249999$", r"é\d{1,5}$", "^é[1-9]"])
def test_a_huge_line_is_searched_as_one_line(huge_line, grep):
    run, text = huge_line
    rows = outside_line(show(run, grep=grep, context=1))
    if match := re.search(grep, text):
        assert (rows[0], rows[2]) == ("1: first", "3: last") and match[0] in rows[1]
    else:
        assert not rows


def test_a_huge_line_that_was_drawn_over_is_not_shown():
    assert outside_line(show(keep(*in_reads(b"a " * 2_000_000 + b"\rdone\n")))) == ["1: done"]


def test_a_huge_line_is_never_held_whole():
    run = keep(*in_reads(b"a " * 12_000_000))
    tracemalloc.start()
    try:
        assert "No match" in show(run, grep="b")[0]
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("grep", [r"error\|warning", r"\<error\>"])
def test_no_match_for_a_pattern_in_greps_syntax_names_the_cause(grep, recwarn):
    heading, advice = show(keep(out(b"error\n")), grep=grep)
    assert "No match" in heading and "not grep's" in advice and not recwarn


def test_the_first_line_names_the_command_within_any_budget():
    run = keep(numbered(500), args=("sh", "-c", "a\n[wb] b\x1b[31m" + "é" * 3000))
    assert f"Run {run.id} (sh -c 'a\\n[wb] b" in show(run, budget=1024)[0]


def cut_in_half(data):
    return data[: len(data) // 2]


def one_bit_changed(data):
    return data[:900] + bytes([data[900] ^ 4]) + data[901:]


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("output.0", cut_in_half),
        ("output.0", one_bit_changed),
        ("output.0", lambda data: data[:-9]),
        ("output.0", None),
        ("facts", cut_in_half),
    ],
)
def test_a_damaged_run_says_so_each_time(file, damage):
    run = keep(*(numbered(1000, start) for start in range(1, 9000, 1000)))
    assert "damaged" not in show(run)[0]
    path = Path(run.place.path, run.name.text, file)
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    for _ in range(3):
        assert "damaged" in show(find_run(current_store(), run.id), grep="line 9000")[0]


def test_the_lines_after_a_damaged_part_keep_their_numbers(monkeypatch):
    monkeypatch.setattr(kept_run, "RUN_LIMIT", 160_000)
    run = keep(*(numbered(100, start) for start in range(1, 5000, 100)))
    path = Path(run.place.path, run.name.text, "output.1")
    path.write_bytes(cut_in_half(path.read_bytes()))
    page = show(run, grep="line 4000")
    assert "cannot be read" in page[1] and outside_line(page) == ["4000: line 4000"]
    found = replayable(run)
    assert "damaged" in found.notices[0] and "damaged" in found.unsavable
    error = found.run.replay().error
    assert error["Code"] == "Cancelled" and "damaged" in error["Message"]


def test_a_damaged_answer_or_a_run_with_no_facts_is_refused_by_name():
    run = keep(numbered(30))
    for file in ("answer", "facts"):
        Path(run.place.path, run.name.text, file).write_bytes(b"x")
        with pytest.raises(InvalidRequest, match="damaged"):
            show_answer(find_run(current_store(), run.id))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("read_size", [10_000, 41])
def test_utf16_that_nobody_announced_loses_no_letter_and_keeps_no_secret(encoding, read_size):
    lines = ["error: café is closed", "", "上传失败", "token ghp_" + "a1B2c3D4e5" * 4]
    data = "".join(f"{line}\r\n" for line in lines).encode(encoding)
    first, *rest = data[:60], *(data[at : at + read_size] for at in range(60, 999, read_size))
    page = show(keep(out(b"before\n" + first), *map(out, rest), out(b"after\n")))
    assert "--encoding utf-16" in page[1]
    expected = ["before", *lines[:3], "token [REDACTED]", "after"]
    assert outside_line(page) == [f"{number}: {text}" for number, text in enumerate(expected, 1)]


@pytest.mark.parametrize("data", [b"a\0b\0c\0d\0", b"a b\0c d\0\n", b"\0\0\0 \0\n\0"])
def test_other_output_with_nuls_is_kept_as_it_is(data):
    assert b"\n".join(lines_of(keep(out(data))).values()) == data.removesuffix(b"\n")
