"""Differences between two envelopes, as lines for a pane."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from engine.fixtures.difference import Difference, differences
from workbench.reports.check_report import sides
from workbench.widgets.json_line import paint_json
from workbench.widgets.pane import PaneLine
from workbench.wording import json_text

_MOST_DIFFERENCES = 200
_MOST_GONE = 4  # lines in a row


def comparison_lines(old: Any, new: Any) -> list[PaneLine]:
    """Only what differs between two envelopes: the lines of a text, or the values in JSON."""
    if isinstance(new, list):
        return list(_changed_lines(plain_diff(old, new)))
    found = differences(old, new)
    entries = [_line(each)._replace(wraps=None) for each in found[:_MOST_DIFFERENCES]]
    if (more := len(found) - _MOST_DIFFERENCES) > 0:
        entries.append(PaneLine([(f"and {more:,} more", "dim")]))
    return entries


def plain_diff(old: Any, new: Any) -> list[PaneLine]:
    """Both envelopes as one, with - and + before the lines that only one has. `old` may be None."""
    is_text = isinstance(new, list)
    as_lines = list if is_text else _json_lines
    before, after = list(as_lines(old)) if old else [], list(as_lines(new))
    lines: list[PaneLine] = []
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        gone, came = before[old_start:old_end], after[new_start:new_end]
        if tag == "equal":
            painter = None if is_text else paint_json
            lines += (PaneLine([f"  {text}"], wraps=False, painter=painter) for text in came)
        else:
            lines += (PaneLine([(f"- {text}", "bad")], hanging=4) for text in gone)
            lines += (PaneLine([(f"+ {text}", "good")], hanging=4) for text in came)
    return lines


def is_changed(line: PaneLine) -> bool:
    """For a line of `plain_diff`."""
    return not line.plain.startswith(" ")


def _changed_lines(diff: list[PaneLine]) -> Iterator[PaneLine]:
    """Many lines that went are only counted, so that they do not bury those that came."""
    for sign, group in groupby(diff, key=lambda line: line.plain[0]):
        lines = list(group)
        if sign == "-" and len(lines) > _MOST_GONE:
            shown = _MOST_GONE - 1
            lines[shown:] = [PaneLine([(f"- and {len(lines) - shown:,} more lines", "dim")])]
        if sign != " ":
            yield from lines


def _json_lines(value: Any, label: str = "", indent: str = "") -> Iterator[str]:
    """An item takes one line, so that no part of it is paired with a part of another."""
    if not (isinstance(value, dict | list) and value):
        yield f"{indent}{label}{json_text(value)}"
    elif isinstance(value, list):
        yield f"{indent}{label}["
        yield from (f"{indent}  {json_text(item)}" for item in value)
        yield f"{indent}]"
    else:
        yield f"{indent}{label}{{"
        for key, member in value.items():
            yield from _json_lines(member, f"{json_text(key)}: ", f"{indent}  ")
        yield f"{indent}}}"


def _line(difference: Difference) -> PaneLine:
    old, new = sides(difference)
    where = f"! {difference.where}" if difference.changes_verdict else difference.where
    return PaneLine([(where, "name"), "  ", (old, "bad"), " → ", (new, "good")])
