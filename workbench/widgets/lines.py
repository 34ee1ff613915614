"""Lines for a pane: JSON in colour, and the differences between two envelopes."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Any

from rich.text import Text

from engine.fixtures.difference import Difference
from workbench.reports.check_report import sides
from workbench.widgets.pane import PaneLine
from workbench.widgets.text import STYLES, Role
from workbench.wording import json_text, visible

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(:)?|([-\w.+]++)')
_ESCAPE = re.compile(r"\\.")
_LINE = re.compile(r"((?:[^\\]|\\[^n])*+)(\\n|$)")
_AS_PRINTED = {'\\"': '"', "\\\\": "\\", "\\t": "\t"}
_MOST_DIFFERENCES = 200
_MOST_GONE = 4  # lines in a row


@lru_cache(2048)
def json_line(text: str, indent: int = 0) -> PaneLine:
    """A line of JSON. Where it wraps, each line of a string that has several starts a row.

    Such a string loses its escapes, which would shift a compiler's caret off its column.
    """
    if "\\n" not in text:
        return PaneLine((text,), indent, painter=paint_json)
    parts: list[tuple[str, Role]] = []
    first_parts, end = [], 0  # of the rows
    for token in _TOKEN.finditer(text):
        parts.append((text[end : token.start()], "plain"))
        end = token.end()
        if token[2] or token[3]:
            parts += [(token[1], "name"), (":", "plain")] if token[2] else [(token[3], "key")]
        elif len(lines := [each for each in _LINE.findall(token[1][1:-1]) if any(each)]) < 2:
            parts.append((token[1], "plain"))
        else:
            parts.append(('"', "plain"))
            for line, newline in lines:
                first_parts.append(len(parts))
                parts += [(_as_printed(line), "plain"), (newline, "faint")]
            parts.append(('"', "plain"))
    parts.append((text[end:], "plain"))
    offsets = [0, *accumulate(len(words) for words, _ in parts)]
    return PaneLine(tuple(parts), indent, breaks=tuple(offsets[part] for part in first_parts))


def json_lines(value: object, most: int) -> list[PaneLine]:
    """The first lines of the value, indented."""
    lines = json.dumps(value, indent=2, ensure_ascii=False).split("\n")[:most]
    return [json_line(visible(n.lstrip(" ")), len(n) - len(n.lstrip(" "))) for n in lines]


def paint_json(text: Text) -> None:
    for token in _TOKEN.finditer(text.plain):
        if token[2]:
            text.stylize(STYLES["name"], *token.span(1))
        elif token[3]:
            text.stylize(STYLES["key"], *token.span())
        else:
            for escape in _ESCAPE.finditer(text.plain, *token.span()):
                if escape[0] == "\\n":
                    text.stylize(STYLES["faint"], *escape.span())


def _as_printed(line: str) -> str:
    return _ESCAPE.sub(lambda escape: _AS_PRINTED.get(escape[0], escape[0]), line).expandtabs()


def comparison_lines(old: Any, new: Any, found: list[Difference]) -> list[PaneLine]:
    """Only what differs between two envelopes: the lines of a text, or what was `found` in JSON."""
    if isinstance(new, list):
        return list(_changed_lines(plain_diff(old, new)))
    entries = [_difference_line(each) for each in found[:_MOST_DIFFERENCES]]
    if (more := len(found) - _MOST_DIFFERENCES) > 0:
        entries.append(PaneLine([(f"and {more:,} more", "dim")]))
    return entries


def plain_diff(old: Any, new: Any) -> list[PaneLine]:
    """Both envelopes as one, with - and + before the lines that only one has. `old` may be None."""
    is_text = isinstance(new, list)
    as_lines = list if is_text else _indented_json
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


def _indented_json(value: Any, label: str = "", indent: str = "") -> Iterator[str]:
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
            yield from _indented_json(member, f"{json_text(key)}: ", f"{indent}  ")
        yield f"{indent}}}"


def _difference_line(difference: Difference) -> PaneLine:
    old, new = sides(difference)
    where = f"! {difference.where}" if difference.changes_verdict else difference.where
    return PaneLine([(where, "name"), "  ", (old, "bad"), " → ", (new, "good")], wraps=None)
