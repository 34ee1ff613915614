import shlex
from pathlib import Path

from markdown_it import MarkdownIt

from engine.envelope.formats import Pin
from engine.fixtures.check import Check, Mismatch
from engine.fixtures.difference import differences
from workbench.reports.check_report import accept_advice, as_markdown, as_text, sections_of


def failed(name, old, new):
    mismatch = Mismatch(Pin.of("quiet"), old, new, differences(old, new))
    return Check(Path(name), (mismatch,)), "FAILED"


def items(count, total=1, **fields):
    return {"Data": {"Total": total, "Items": [{"Line": n, **fields} for n in range(count)]}}


def report(old, new, color=False):
    return as_text(sections_of([failed("case", old, new)]), color)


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
    assert (len(lines), lines[-1]) == (28, "    and 5 more differences")


def test_only_our_own_colour_reaches_the_terminal():
    old, new = {"\x1b[2J": "\x9b"}, {}
    assert report(old, new).replace("\n", "").isprintable()
    assert "\x1b[31m" in report(old, new, color=True)
    assert "\x1b[2J" not in report(old, new, color=True)


def test_the_advice_can_be_pasted_into_a_shell():
    command = accept_advice(["my case", "-x", "$(y)"]).splitlines()[-1]
    assert shlex.split(command) == ["workbench", "check", "my case", "./-x", "$(y)", "--update"]


def test_one_change_to_many_items_is_told_once():
    assert report(items(20), items(20, Column=7)).splitlines()[2:] == [
        "    Data.Items[*].Column added, in 20 items",
        "      Data.Items[0].Column: (absent) → 7",
    ]


def test_one_change_to_many_fixtures_is_told_once_and_hides_no_other():
    checks = [failed(name, items(3), items(3, 1 + (name == "b"), Column=7)) for name in "abc"]
    assert as_text(sections_of(checks)).splitlines() == [
        "Data.Items[*].Column added, in 3 fixtures",
        "    a: Data.Items[0].Column: (absent) → 7",
        "",
        "FAILED a (only the changes above)",
        "FAILED c (only the changes above)",
        "",
        "FAILED b",
        "  quiet at 4,096 bytes",
        "    Data.Total: 1 → 2",
    ]
    assert (
        "Column: 7\n```\n\n- Failed `a` (only the changes above)\n"
        "- Failed `c` (only the changes above)\n\n#### Failed `b`\n"
    ) in as_markdown(sections_of(checks), "")


def test_markdown_keeps_outside_text_in_code():
    nasty = "\n```\n@team <img src=x> `"
    checks = [failed(name + nasty, {nasty: 1}, {nasty: nasty, name: nasty}) for name in "ab"]
    tokens = MarkdownIt().parse(as_markdown(sections_of(checks), "2 fixtures: 2 failed."))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not [child for child in inline if child.type == "text" and "@" in child.content]
    assert [token.info for token in tokens if token.type == "fence"] == ["diff"] * 3


def test_markdown_fits_in_a_comment():
    checks = [failed(f"case-{n}", {f"a{n}": "x" * 200}, {}) for n in range(1000)]
    text = as_markdown(sections_of(checks), "1,000 fixtures: 1,000 failed.")
    assert len(text) < 65_536 and "more do not fit" in text
