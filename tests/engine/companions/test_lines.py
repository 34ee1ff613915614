import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Block, Capture, render, run
from engine.companions.lines import Lines
from tests.support import python


def fed(*blocks):
    companion = Lines()
    for lines in filter(None, blocks):
        companion.on_block(Block("stdout", "".join(f"{line}\n" for line in lines).encode()))
    return companion.parse(Capture())


def test_a_million_lines_are_counted_and_the_previews_add_up():
    document = json.loads(render(run("lines", "seq", "-f", "%.0f", "1000000")))
    data = document["Data"]
    assert (data["Lines"], document["Execution"]["StdoutBytes"]) == (1_000_000, 6_888_896)
    assert data["Items"] == [str(n) for n in range(1, 21)]
    assert data["Tail"] == [str(n) for n in range(999_981, 1_000_001)]
    assert document["Truncation"]["Omitted"] == [
        {"Path": "Data.Items", "Kept": 20, "Total": 1_000_000},
        {"Path": "Data.Tail", "Kept": 20, "Total": 999_980},
    ]


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(["", "ok", "é", "error: a", "FAILED b"]), max_size=45)))
def test_each_line_has_its_place_wherever_blocks_end(blocks):
    lines = [line for block in blocks for line in block]
    problems = [line for line in lines if " " in line]
    for data in (fed(*blocks), fed(*([line] for line in lines))):
        assert (list(data["Items"]), data["Lines"]) == (lines[:20], len(lines))
        assert (list(data["Tail"]), data["Tail"].total) == (lines[20:][-20:], len(lines[20:]))
        assert (list(data["Problems"]), data["Problems"].total) == (problems[-20:], len(problems))


# agentout has no Summary to carry a line too long for Problems: see the next test.
@pytest.mark.parametrize(
    ("format", "detail"),
    [("quiet", 0), ("quiet", 400), ("pump", 0), ("pump", 400), ("agentout", 0)],
)
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_the_line_that_explains_a_failure_survives_the_smallest_budget(format, stream, detail):
    code = f"""
        import sys
        print("compiling a unit of the project\\n" * 50000, end="", flush=True)
        print("error: link" + " x" * {detail // 2}, file=sys.{stream})
        sys.exit(1)
    """
    result = run("lines", *python(code))
    assert (result.outcome, result.execution["ExitCode"]) == ("Failed", 1)
    assert (result.data["Lines"], result.data["ObservedLines"]) == (None, 50_001)
    assert b"error: link" in render(result, format=format, budget=1024)


def test_a_problem_too_long_for_the_budget_is_reported_as_omitted():
    result = run("lines", *python("print('error:', 'x ' * 400); exit(1)"))
    omitted = json.loads(render(result, format="agentout", budget=1024))["truncation"]["omitted"]
    assert {"path": "data.Problems", "kept": 0, "total": None} in omitted


def test_the_only_error_is_found_after_12_megabytes():
    result = run("lines", *python("print(('noise ' * 20 + '\\n') * 100000 + 'error: at last')"))
    assert result.data["Problems"] == ["error: at last"]
    assert result.summary == "100,001 lines; 1 looks like an error."
    assert b"error: at last" in render(result, budget=1024)


@pytest.mark.parametrize(
    "line",
    [
        "\x1b[2K\x1b[31merror: x\x1b[0m",
        "\x1b]0;title\x07error: x",
        "a.c:3:1: fatal error: b.h: No such file or directory",
        "error[E0308]: mismatched types",
        "make: *** [all] Error 1",
        "npm ERR! code 1",
        "ValueError: bad",
        "Traceback (most recent call last):",
        "sh: 1: cc: not found",
        "10 errors",
        "0 errors, 2 failed",
        "12:00:01.0 ERROR lost the connection",
        "worker 0 error: lost the connection",
        "error: 0.5 is too low",
    ],
)
def test_lines_that_look_like_errors(line):
    assert list(fed([line])["Problems"]) == [line]


@pytest.mark.parametrize(
    "line",
    [
        "compiling src/error.c",
        "cc -Werror main.c",
        "test_error_path ... ok",
        "12 passed, 0 failed",
        "Failures: 0, Errors: 0.",
        "finished without errors",
        "using the default",
        "\x1b]0;error\x07fine",
    ],
)
def test_lines_that_do_not(line):
    assert not fed([line])["Problems"]


def test_escapes_are_removed_and_other_encodings_shown(tmp_path):
    (saved := tmp_path / "saved").write_bytes(b"\xef\xbb\xbf\x1b[31merror: x\x1b[0m\r\n\r\ncaf\xe9")
    document = json.loads(render(run("lines", input=saved)))
    assert document["Data"]["Items"] == ["error: x", "", "caf\\xe9"]
    assert (document["Data"]["Lines"], document["Data"]["Problems"]) == (3, ["error: x"])
    assert document["Truncation"]["Reasons"] == ["UnsupportedEncoding"]


@pytest.mark.parametrize("frames", [200, 9000])
def test_of_progress_frames_the_last_is_shown(frames):
    result = run("lines", *python(f"print('\\rcopying a file' * {frames} + '\\rsaved')"))
    assert (result.outcome, result.data["Items"]) == ("Success", ["saved"])


@pytest.mark.parametrize("format", ["quiet", "pump", "agentout", "text"])
def test_an_error_at_the_end_of_a_long_line_is_shown(format):
    result = run("lines", *python("print('ab ' * 1000 + 'error: link step broke'); exit(1)"))
    assert b"error: link step broke" in render(result, format=format, budget=1024)
