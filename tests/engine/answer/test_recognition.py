"""A tool is known by its output, whatever started it."""

import json
import re
from itertools import chain, zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.answer import recognition
from engine.answer.answer import answer_to, replay_for
from engine.authoring.companion import Block
from engine.authoring.loading import load
from engine.authoring.names import built_in_names
from engine.envelope.formats import Pin
from tests.engine.answer.answers import NOISE, behind, pytest_report, run_of, said, tsc
from tests.support import write_companion

FAILING = pytest_report({"test_one": "KeyError: 'price'"})
ACME = """
class Acme(Diagnostics):
    recognized_by = r"acme: \\d+ problems"
    def on_record(self, record):
        if record.text.startswith("BAD "):
            self.report(record.text[4:], path="shop.acme")
"""


def test_the_patterns_read_from_the_files_are_the_classes_own():
    declared = {name: getattr(load(name).cls, "recognized_by", None) for name in built_in_names()}
    assert dict(recognition.built_in_recognizers()) == {k: v for k, v in declared.items() if v}


@given(st.data())
def test_no_match_is_lost_to_the_search_for_needed_text(data):
    pieces = [
        "ab",
        "c",
        " 23 ",
        r"\.",
        r"\d",
        r"\d+",
        "7?",
        r"\d{0,2}",
        "[x|)]",
        "(d|e)",
        "(?:f)?",
        "g*",
        "h+",
        "i{0,2}",
        "|",
    ]
    pattern = "".join(data.draw(st.lists(st.sampled_from(pieces), min_size=1, max_size=6)))
    line = data.draw(st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True))
    blocks = [Block("stdout", f"{line}\n".encode())]
    assert recognition.recognize(blocks, [recognition.Recognizer("x", pattern)])


@pytest.mark.parametrize(
    "prefix",
    [
        *("[test] ", "[0] ", "@shop/web:test: ", "packages/web test: ", "web-1  | ", "[ci] [0] "),
        *("[@shop/web]: ", "@shop/web: "),
        "\x1b[36m[test]\x1b[39m ",
    ],
)
def test_a_runners_prefix_is_seen_through(prefix):
    first, cause, *_ = (
        said(NOISE + behind(prefix, FAILING)).replace("[wb] pytest:\n", "").split("\n")
    )
    assert first == "[wb] exit 1. pytest: Failed: 1 failed, 3 passed."
    assert cause == "test_a.py::test_one at test_a.py:10: KeyError: 'price'"


def test_a_step_of_docker_build_is_seen_through_though_its_seconds_change():
    step = "".join(f"#9 {n * 1.7:.3f} {line}\n" for n, line in enumerate(FAILING.splitlines()))
    answer = said(f"{NOISE}#9 [4/4] RUN pytest\n{step}#9 DONE 30.1s\n")
    assert answer.startswith("[wb] exit 1. pytest: Failed: 1 failed, 3 passed.\n")
    assert "\ntest_a.py::test_one at test_a.py:10: KeyError: 'price'\n" in answer


def test_tools_side_by_side_each_get_their_totals_and_their_causes():
    outputs = [
        behind("[a] ", pytest_report({}, passed=9)),
        behind("[types] ", "".join(tsc((f"m{n}.ts", 1), code=2000 + n) for n in range(300))),
        behind("[b] ", FAILING),
    ]
    turns = zip_longest(*(each.splitlines(keepends=True) for each in outputs), fillvalue="")
    answer = said("".join(chain(*turns)), budget=1024)
    totals = answer.partition("\n")[0]
    assert "tsc: 300 errors." in totals and "pytest in [b]: Failed: 1 failed, 3 passed." in totals
    assert totals.endswith("pytest in [a]: Passed: 9 passed.")
    assert "KeyError: 'price'" in answer and "m0.ts:1:7: error TS2000" in answer


@pytest.mark.parametrize(
    ("flooding", "late"), [("", "[b] "), ("[a] ", ""), ("[a] ", "[a] [b] "), ("[0] ", "[1] ")]
)
def test_a_flood_behind_one_prefix_hides_no_other(flooding, late):
    flood = "".join(f"{flooding}acme: {'x' * (n % 50)}\n" for n in range(1000))
    blocks = [Block("stdout", text.encode()) for text in (flood, f"{late}acme: x\n{late}acme: y\n")]
    found = recognition.recognize(blocks, [recognition.Recognizer("acme", "acme: ")])
    assert [each.prefix for each in found] == [flooding, late]
    assert found[1].lines == [1001, 1002]


def test_each_reader_is_named_with_its_lines():
    readers = answer_to(run_of(NOISE + tsc(("a.ts", 1), ("b.ts", 2)) + NOISE)).readers
    assert [reader[:3] for reader in readers] == [("tsc", 401, 402)]


def test_a_failure_that_no_companion_explains_leads():
    answer = said(pytest_report({}) + NOISE + "deploy.sh: line 3: rsync: command not found\n", 127)
    assert "The command failed" in answer and "rsync: command not found" in answer


def test_another_steps_error_is_shown_beside_the_findings():
    traceback = 'Traceback (most recent call last):\n  File "gen.py", line 2\nOSError: disk full\n'
    answer = said(tsc(("a.ts", 1)) + NOISE + traceback)
    assert "a.ts:1:7" in answer and traceback in answer and answer.count("TS2322") == 1


def test_a_report_that_a_test_printed_is_not_another_tools():
    captured = " Captured stdout call ".center(80, "-") + "\n" + tsc(("a.ts", 1))
    report = FAILING.replace("10: KeyError\n", "10: KeyError\n" + captured)
    assert said(NOISE + report).startswith("[wb] exit 1. Failed: 1 failed, 3 passed.\n")


def test_a_listing_stays_a_listing():
    answer = said(NOISE + FAILING, 0, command=["cat", "saved.log"])
    assert answer.startswith("[wb] exit 0. 4") and "step 3 of" in answer


def test_with_a_json_format_the_data_is_the_one_tools():
    answer = answer_to(run_of(NOISE + behind("[0] ", FAILING), 2, format="quiet"))
    envelope = json.loads(answer.printed(Pin.of("quiet")))
    assert (envelope["Data"]["Failed"], envelope["Execution"]["ExitCode"]) == (1, 2)


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_a_trusted_projects_companion_is_recognised(tmp_path, monkeypatch, is_trusted):
    write_companion(tmp_path / "companions" / "acme.py", ACME)
    write_companion(tmp_path / "companions" / "broken.py", "recognized_by = (")
    (tmp_path / "workbench.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKBENCH_TRUST", str(int(is_trusted)))
    answer = said(NOISE + "BAD no price\nacme: 1 problems\nfatal: cannot push\n")
    assert ("shop.acme: error: no price" in answer) is is_trusted
    assert "fatal: cannot push" in answer  # acme has not said that the other lines are its own


@pytest.mark.parametrize("pattern", ["(unclosed", "(a+)+$x"])
def test_a_pattern_that_is_wrong_costs_the_others_nothing(tmp_path, monkeypatch, pattern):
    monkeypatch.setattr("engine.answer.parts._SECONDS", 0.1)
    path = write_companion(tmp_path / "odd.py", ACME.replace(r"acme: \d+ problems", pattern))
    assert "1 failed, 3 passed" in said(
        NOISE + "x" + "a" * 99 + "\n" + "a" * 99 + "x\n" + FAILING, companion=path
    )


def test_a_long_output_is_read_as_a_short_one_is(monkeypatch):
    output = "".join(
        NOISE * 3 + each for each in (FAILING, tsc(("a.ts", 1)), "fatal: no\n", FAILING)
    )
    short = said(output)
    monkeypatch.setattr("engine.answer.parts._LONG_OUTPUT", 0)
    assert said(output) == short and "2 failed, 6 passed" in short and "fatal: no" in short


def test_a_line_that_differs_only_in_its_digits_is_still_tried():
    blocks = [Block("stdout", b"acme: 0 failed\nacme: 7 failed\n")]
    [found] = recognition.recognize(blocks, [recognition.Recognizer("x", "acme: [1-9] failed")])
    assert found.lines == [2]


def test_lines_that_only_start_with_ok_are_no_test_run():
    output = "".join(f"ok {number}\n" for number in range(1, 2000))
    assert "tap" not in said(output + "a.c:3:1: error: no tok\n", 2)


def test_another_format_of_a_routed_run_is_that_of_the_tool_that_spoke():
    run, pin = run_of(NOISE + FAILING, 2, "cc", is_routed=True), Pin.of("quiet")
    assert json.loads(pin.fit(replay_for(run, [pin])).text)["Data"]["Failed"] == 1
