import shlex
from pathlib import Path

from engine.envelope.pin import Pin
from engine.fixtures.check import Check, Mismatch
from engine.fixtures.difference import differences
from workbench.reports.check_report import accept_advice, describe_check


def report(old, new, color=False):
    mismatch = Mismatch(Pin.of("quiet"), old, new, differences(old, new))
    return describe_check(Check(Path("case"), (mismatch,)), "FAILED", color)


def test_each_difference_is_a_line_and_a_changed_verdict_is_marked():
    old = {"Data": {"Lines": 3, "Complete": True}}
    new = {"Data": {"Lines": None, "Complete": False, "New": "é"}}
    assert report(old, new).splitlines() == [
        "FAILED case",
        "  quiet at 4,096 bytes",
        "  ! Data.Complete: true → false",
        "    Data.Lines: 3 → null",
        '    Data.New: (absent) → "é"',
    ]


def test_long_values_are_cut_around_the_place_where_they_part():
    old, new = ({"a": "x" * 1000 + word + "y" * 1000} for word in ("OLD", "NEW"))
    minus, plus = report(old, new).splitlines()[-2:]
    assert minus.index("OLD") == plus.index("NEW")
    assert len(minus) < 200


def test_many_differences_are_counted():
    lines = report(list(range(30)), []).splitlines()
    assert (len(lines), lines[-1]) == (28, "    and 5 more differences; --json lists them all")


def test_only_our_own_colour_reaches_the_terminal():
    old, new = {"\x1b[2J": "\x9b"}, {}
    assert report(old, new).replace("\n", "").isprintable()
    assert "\x1b[31m" in report(old, new, color=True)
    assert "\x1b[2J" not in report(old, new, color=True)


def test_the_advice_can_be_pasted_into_a_shell():
    command = accept_advice(["my case", "-x", "$(y)"]).splitlines()[-1]
    assert shlex.split(command) == ["workbench", "check", "my case", "./-x", "$(y)", "--update"]
