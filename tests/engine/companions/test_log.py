import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import CauseFinder, render, run
from engine.companions.log import Log
from engine.execution.events import Ending, How
from engine.fixtures.fixture import load_fixture
from tests.runs import err, out, reduce
from tests.support import ROOT, python

WORDS = ["".join(random.Random(n).choices("bdgjkmpqvwz", k=6)) for n in range(3000)]
GCC_ERROR = [
    "src/lexer.c:88:12: error: 'tok' undeclared (first use in this function)",
    "   88 |     return tok->next;",
    "      |            ^~~",
]


def encoded(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def prose(count):
    """Lines that all differ, and hold no sign."""
    return [f"{WORDS[n % 3000]} {WORDS[n // 3000]} is ready" for n in range(count)]


def result_of(lines, exit_code=1):
    return reduce(Log, out(encoded(lines)), ending=Ending(How.EXITED, exit_code))


def text_of(result, budget=4096):
    return render(result, "text", budget).decode()


def recorded(name, budget):
    return text_of(load_fixture(ROOT / "fixtures/log" / name).run.replay(), budget)


@pytest.mark.parametrize("exit_code", [0, 1, 2, 137, 255, None])
def test_any_exit_code_is_a_finished_analysis(exit_code):
    result = result_of(["a", "b"], exit_code)
    assert (result.outcome, result.data["Lines"], result.data["Complete"]) == ("Success", 2, True)
    assert result.data["Items"] == [{"Line": 1, "Text": "a"}, {"Line": 2, "Text": "b"}]


@pytest.mark.parametrize("exit_code", [2, None])
def test_an_early_cause_is_found_behind_lines_that_only_look_like_one(exit_code):
    decoys = [f"compiling src/error_{n}.c\ntest_fails_{n} PASSED" for n in range(20_000)]
    lines = [*prose(5000), *GCC_ERROR, *decoys, *prose(30_000), "make: *** [all] Error 2"]
    result = result_of(lines, exit_code)
    assert "\n".join(GCC_ERROR) in text_of(result, 1024)
    assert {"Line": 5001, "Text": GCC_ERROR[0]} in result.data["Items"]
    assert GCC_ERROR[0] in result.summary


def test_a_cause_with_no_telling_word_is_found_by_its_stream_or_its_rarity():
    odd, filler = "the frobnicator is askew", encoded(prose(20_000))
    by_stream = reduce(
        Log, out(filler), err(encoded([odd])), out(filler), ending=Ending(How.EXITED, 1)
    )
    steps = [f"step {n} done" for n in range(40_000)]
    for result in (by_stream, result_of([*steps, odd, *steps])):
        assert odd in text_of(result, 1024)


def test_each_kind_comes_before_a_second_example_and_places_are_not_folded():
    common = [f"src/a.ts({n},7): error TS2322: Type 'A' is not assignable." for n in range(400)]
    rare = "src/z.ts(3,1): error TS2304: Cannot find name 'zork'."
    text = text_of(result_of([*common[:350], rare, *common[350:]]), 1024)
    assert rare in text and f"{common[0]}\n[wb] 400 lines like" in text and common[1] in text


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize("line", ["warning: retry {} of 90000", "downloading chunk {} of 90000"])
def test_near_identical_lines_are_shown_once_with_their_number(line, exit_code):
    result = result_of(["start", *map(line.format, range(90_000)), "error: gave up"], exit_code)
    assert [item.get("Alike") for item in result.data["Items"]] == [None, 90_000, None]


def test_a_reason_in_the_last_line_outlasts_the_neighbours_of_errors_that_were_survived():
    survived = [
        f"ERROR retry {WORDS[n]}" if n % 5 == 0 else line for n, line in enumerate(prose(400))
    ]
    reason = "Table orders has 14 rows with no customer."
    assert reason in text_of(result_of([*survived, reason]), 1024)


def test_the_number_of_a_repeated_line_counts_those_that_explain_an_error_too():
    block = ["    @parametrize('n', range(40))", "E   assert {} < 0"]
    lines = [
        line.format(WORDS[n] if n < 5 else n) for n in range(40) for line in [*block, *prose(3)]
    ]
    items = result_of(lines).data["Items"]
    assert {item.get("Alike", 40) for item in items if item["Text"] == block[0]} == {40}


def test_a_test_run_shows_its_totals_and_no_passing_test():
    tests = [f"a.c:{n}:{WORDS[n]}:{'PASS' if n % 2 else 'FAIL: ' + WORDS[n]}" for n in range(20)]
    totals = "50% tests passed, 10 tests failed out of 20"
    text = text_of(result_of([*tests, *prose(200), totals, *prose(20)]), 1024)
    assert totals in text and tests[0] in text and "PASS" not in text


def test_rows_of_data_are_not_folded():
    rows = [f"epoch {n} has loss 0.{n * 7919 % 1000}" for n in range(200)]
    assert [item["Text"] for item in result_of(rows, 0).data["Items"]] == rows


def test_a_success_shows_warnings_the_end_and_the_start_and_fills_the_budget():
    lines = prose(40_000)
    lines[20_000] = "a.c:2:9: warning: unused variable 'x'"
    for budget in (1024, 8192):
        text = text_of(result_of(lines, 0), budget)
        assert all(line in text for line in (lines[0], lines[20_000], lines[-1]))
        assert len(text) > 0.9 * budget


def test_a_listing_is_its_start_and_its_end_whatever_its_words(tmp_path):
    source = [f'    raise ValueError("error: case {n} failed")' for n in range(2000)]
    (tmp_path / "a.py").write_bytes(encoded(source))
    for result in (
        run("log", "cat", tmp_path / "a.py"),
        run("log", "sh", "-c", "cd . && cat a.py | head -5000", cwd=tmp_path),
        run("log", "diff", "/dev/null", tmp_path / "a.py"),
    ):
        text = text_of(result)
        assert text.count("left out") == 1 and "like that" not in text
        assert source[0] in text and source[-1] in text and len(text) > 3900


@pytest.mark.parametrize("format", ["quiet", "pump", "agentout", "text"])
@pytest.mark.parametrize("length", [3000, 300_000])
def test_a_long_line_shows_its_error_at_the_smallest_budget(format, length):
    result = result_of(["ab " * (length // 3) + "error: link step broke"])
    assert result.data["Complete"] and "FieldLimit" in result.reasons
    assert b"error: link step broke" in render(result, format, 1024)


def test_a_few_long_lines_fill_the_budget():
    code = "for letter in 'abcdefghij': print((letter * 5 + ' ') * 200)"
    assert len(render(run("log", *python(code)), "text", 8192)) > 7000


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_document_on_one_line_fills_the_budget_and_keeps_its_end(count):
    result = result_of([f"{name} {' '.join(WORDS)} {name}-end" for name in "abc"[:count]], 0)
    text = text_of(result, 8192)
    assert len(text) > 7000 and "a-end" in text
    assert b"a-end" in render(result, "quiet", 8192)


def test_a_long_line_leaves_room_for_the_short_ones_around_it():
    lines = [*prose(5), " ".join(WORDS), "error: upload refused"]
    text = text_of(result_of(lines), 1024)
    assert all(line in text for line in [*lines[:5], lines[-1]])


@pytest.mark.parametrize("heading", ["@@ -{0},3 +{0},3 @@", "Diff in /src/a.rs:{0}:"])
def test_a_formatters_diff_is_a_listing(heading):
    hunks = [
        f"{heading.format(n)}\n def {WORDS[n]}():\n-  raise Error('failed')\n+    raise Error()"
        for n in range(500)
    ]
    text = text_of(result_of([*hunks, "1 file would be reformatted"]))
    assert text.count("left out") == 1
    assert hunks[0] in text and "would be reformatted" in text


@pytest.mark.parametrize("indent", ["", "    "])
def test_a_failed_tests_long_diff_is_no_listing(indent):
    diff = ["@@ -1,900 +1,900 @@", *(f"{indent}-{word}" for word in WORDS[:900])]
    lines = [*diff, f"{indent}Test failed: totals differ (a_test.rb:7)", *diff]
    assert "totals differ" in text_of(result_of(lines), 1024)


def test_a_secret_of_the_environment_is_not_cut_in_two():
    secret = "Zq8" + "vK2mW9xLp4" * 3
    code = "import os; print('error:', 'a' * 280, os.environ['MY_TOKEN'], 'b' * 900); exit(1)"
    text = text_of(run("log", *python(code), env={"MY_TOKEN": secret}))
    assert secret[:6] not in text and "Secrets were redacted" in text


@pytest.mark.parametrize(
    ("name", "budget", "present", "absent"),
    [
        ("make-keep-going", 1024, ["undeclared", "expected", "unary", "break"], ["warning"]),
        ("link-error", 1024, ["undefined reference to `helper'"], []),
        ("shell-step", 1024, ["cp: cannot stat"], []),
        (
            "cargo-test",
            2048,
            ["left: 4\n right: 5", "left: 22\n right: 50", "ParseIntError", "src/lib.rs:47"],
            ["... ok", "/rustc/", "core::"],
        ),
        ("go-test", 1024, ["got 3, want 4", "nil map"], ["PASS", "testing.go"]),
        ("python-chain", 1024, ["JSONDecodeError", "config is broken", "300 lines like"], []),
        ("node", 1024, ["return u.name", "TypeError: Cannot read"], ["node:internal"]),
    ],
)
def test_a_real_failure_is_enough_to_act_on(name, budget, present, absent):
    text = recorded(name, budget)
    assert [each for each in present if each not in text] == []
    assert [each for each in absent if each in text] == []


def test_maven_leads_with_the_compiler_and_says_it_once():
    result = load_fixture(ROOT / "fixtures/log/maven").run.replay()
    assert "incompatible types" in result.summary
    assert [text_of(result).count(each) for each in ("incompatible types", "symbol:  ")] == [1, 1]


PIECES = [
    *GCC_ERROR,
    "",
    "a.c:1:1: warning: x",
    "Traceback (most recent call last):",
    "\r",
    "é" * 700,
]


@settings(max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["stdout", "stderr"]), st.sampled_from(PIECES), st.integers(1, 60)
        )
    ),
    st.sampled_from([0, 1, None]),
)
def test_the_excerpt_does_not_depend_on_where_blocks_end(runs, exit_code):
    whole, stepped = CauseFinder(), CauseFinder()
    printed = []
    for stream, line, count in runs:
        printed += [line] * count
        whole.feed(encoded([line] * count), stream)
        for _ in range(count):
            stepped.feed(encoded([line]), stream)
    excerpt = whole.excerpt(exit_code)
    assert excerpt == stepped.excerpt(exit_code)
    assert bool(excerpt.lines) == bool(printed)
    assert all(printed[line.number - 1].startswith(line.text[:50]) for line in excerpt.lines)


def test_state_levels_off_on_lines_that_all_differ():
    finder, sizes = CauseFinder(), []
    for word in WORDS[:40]:
        finder.feed(encoded(f"{word} {other}: warning: {other} is odd" for other in WORDS))
        sizes.append(len(pickle.dumps(finder)))
    assert max(sizes[20:]) < 1.1 * max(sizes[:20]) < 2_000_000
