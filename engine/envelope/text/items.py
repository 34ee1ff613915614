"""Writes the items of one list as lines, with no key said twice.

An object's first line starts with its place and message, in the form that compilers use. Its other
fields follow as columns, which the list's heading names. Text of several lines goes underneath.
"""

from collections.abc import Callable
from typing import Any

from engine.envelope.cut import Path
from engine.envelope.text.lines import split_lines, theirs

SEPARATOR = " | "
_INDENT = "  "
_LONGEST_CELL = 80  # a longer list of strings is written one to a line

# How many items the list at a path has lost.
Lost = Callable[[Path], int]


class ItemWriter:
    def __init__(self, items: list[Any], path: Path, lost: Lost) -> None:
        self._items, self._path, self._lost = items, path, lost
        self._parts = [_parts(item) if isinstance(item, dict) else None for item in items]
        objects = [each for each in self._parts if each]
        named = dict.fromkeys(key for _, cells, _ in objects for key in cells)
        filled = sum(len(cells) for _, cells, _ in objects)
        # Where most cells would be empty, or the rows differ in kind, each value gets its key.
        alike = len(objects) == len(items) and len({bool(lead) for lead, _, _ in objects}) == 1
        self._columns = list(named) if alike and 3 * filled >= len(named) * len(items) else []
        blocks = {key for _, _, under in objects for key in under} - {"Message", "Text"}
        self._labels_blocks = len(blocks) > 1 or not blocks.isdisjoint(named)
        leads = ["…"] * bool(self._columns and objects[0][0])
        self.heading = SEPARATOR.join([*leads, *self._columns])

    def lines(self, position: int) -> list[str]:
        item, parts = self._items[position], self._parts[position]
        path = (*self._path, position)
        if parts is None:
            first, *rest = (
                split_lines(item) if type(item) is str else [inline(item, path, self._lost)]
            )
            return [theirs(first), *_indented(rest)]
        lead, cells, under = parts
        written = {key: inline(value, (*path, key), self._lost) for key, value in cells.items()}
        if self._columns:
            row = [written.get(key, "-") for key in self._columns]
        else:
            row = [", ".join(f"{key}={text}" for key, text in written.items())] * bool(written)
        lines = [theirs(SEPARATOR.join([lead, *row] if lead else row) or "-")]
        for key, block in under.items():
            if self._labels_blocks and key not in ("Message", "Text"):
                lines.append(theirs(f"{_INDENT}{key}:"))
            lost = self._lost((*path, key))
            lines += _indented([*block, f"… {lost:,} more"] if lost else block)
        return lines


def first_line(item: Any) -> str:
    return ItemWriter([item], (), nothing_lost).lines(0)[0]


def nothing_lost(path: Path) -> int:
    return 0


def inline(value: Any, path: Path, lost: Lost) -> str:
    """Any value, within a line."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        pairs = (f"{key}={inline(each, (*path, key), lost)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        members = [inline(each, (*path, index), lost) for index, each in enumerate(value)]
        more = [f"… {count:,} more"] if (count := lost(path)) else []
        return f"[{', '.join([*members, *more])}]"
    return "null" if value is None else str(value).lower()


def _parts(item: dict[str, Any]) -> tuple[str, dict[str, Any], dict[str, list[str]]]:
    """The start of an object's first line, its other short values, and its longer ones as lines."""
    fields = {key: value for key, value in item.items() if value is not None}
    under: dict[str, list[str]] = {}
    lead = _lead(fields, under) if "Line" in item or "Message" in item else ""
    cells = {}
    for key, value in fields.items():
        block = _as_lines(value, always=key == "Detail" and bool(lead))
        if block is None:
            cells[key] = value
        elif any(block):
            under[key] = block
    return lead, cells, under


def _lead(fields: dict[str, Any], under: dict[str, list[str]]) -> str:
    """As in `path:line:column: severity code: message`. Takes what it uses out of `fields`."""

    def take(key: str, *kinds: type) -> str:
        return str(fields.pop(key)) if type(fields.get(key)) in kinds else ""

    place = take("Path", str)
    if place and (line := take("Line", int)):
        place = ":".join(filter(None, (place, line, take("Column", int))))
    elif line := take("Line", int):
        place = f"line {line}"
    if test := take("Test", str):
        place = " at ".join(filter(None, (test, take("Location", str) or place)))
    if type(fields.get("Alike")) is int and (alike := fields.pop("Alike")) > 1:
        place = f"{place} (1 of {alike:,} alike)".lstrip()
    kind = " ".join(filter(None, (take("Severity", str), take("Code", str, int))))
    key = "Message" if "Message" in fields else "Text"
    message, *rest = split_lines(take(key, str))
    if rest:
        under[key] = rest
    return ": ".join(filter(None, (place, kind, message)))


def _as_lines(value: Any, always: bool) -> list[str] | None:
    """None for a value that belongs in a cell."""
    if isinstance(value, str):
        return split_lines(value) if always or "\n" in value else None
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        long = sum(map(len, value)) > _LONGEST_CELL or any("\n" in each for each in value)
        if long or always:
            return [line for each in value for line in split_lines(each)]
    return None


def _indented(lines: list[str]) -> list[str]:
    """Lines that are all indented already, as a compiler's are, stay as they were printed."""
    indent = "" if all(line.startswith((_INDENT, "\t")) for line in lines if line) else _INDENT
    return [theirs(indent + line) if line else "" for line in lines]
