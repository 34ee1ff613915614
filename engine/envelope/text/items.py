"""Writes the items of one list as lines, with no key said twice.

An object's first line starts with its place and message, in the form that compilers use. Its other
fields follow as columns, which the list's heading names. Text of several lines goes underneath.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from engine.envelope.cut import Path, dotted
from engine.envelope.text.lines import is_ours, ours, split_lines, theirs
from engine.result.clipping import ELLIPSIS

SEPARATOR = " | "
_INDENT = "  "
_LONGEST_CELL = 80  # a longer list of strings is written one to a line
_UNLABELLED = (("Detail",), ("Message",), ("Text",))  # they need no name to be understood

# How many items the list at a path has lost.
Lost = Callable[[Path], int]


class _SplitItem(NamedTuple):
    lead: str  # its place and message
    message_rest: list[str]
    fields: dict[Path, Any]  # all else; the members of an object within it are fields too


class ItemWriter:
    def __init__(self, items: list[Any], path: Path, lost: Lost) -> None:
        self._items, self._path, self._lost = items, path, lost
        self._split = [_split(item) if isinstance(item, dict) else None for item in items]
        objects = [each for each in self._split if each]
        # A field that needs lines of its own in one item has them in all.
        self._blocks = {
            key
            for each in objects
            for key, value in each.fields.items()
            if _needs_lines(value) or (each.lead and key == ("Detail",))
        }
        cells = [key for each in objects for key in each.fields if key not in self._blocks]
        keys = list(dict.fromkeys(cells))
        # Where most cells would be empty, or the rows differ in kind, each value gets its key.
        alike = len(objects) == len(items) and len({bool(each.lead) for each in objects}) == 1
        dense = 3 * len(cells) >= len(keys) * len(items)
        # Tests stand far from the heading, with their details between them.
        self._columns = keys if alike and dense and not any("Test" in i for i in items) else []
        leads = ["…"] * bool(self._columns and objects[0].lead)
        self.heading = SEPARATOR.join([*leads, *map(dotted, self._columns)])

    def lines(self, position: int) -> list[str]:
        item, split = self._items[position], self._split[position]
        path = (*self._path, position)
        if split is None:
            first, *rest = split_lines(item) if type(item) is str else [self._inline(item, path)]
            return [theirs(first), *_indented(rest)]
        cells = {
            key: self._inline(value, (*path, *key))
            for key, value in split.fields.items()
            if key not in self._blocks
        }
        if self._columns:
            row = [cells.get(key, "-") for key in self._columns]
        else:
            row = [", ".join(f"{dotted(key)}={text}" for key, text in cells.items())] * bool(cells)
        lines = [theirs(SEPARATOR.join([split.lead, *row] if split.lead else row) or "-")]
        lines += _indented(split.message_rest)
        for key, value in split.fields.items():
            if key in self._blocks:
                lines += self._block(key, value, (*path, *key))
        return lines

    def _inline(self, value: Any, path: Path) -> str:
        return inline(value, path, self._lost)

    def _block(self, key: Path, value: Any, path: Path) -> list[str]:
        if not isinstance(value, list):
            lines = split_lines(self._inline(value, path)) if value != "" else []
        elif all(isinstance(each, str) for each in value):
            lines = [line for each in value for line in split_lines(each)]
        else:
            writer = ItemWriter(value, path, self._lost)
            heading = writer.heading and f" ({writer.heading})"
            lines = [line for position in range(len(value)) for line in writer.lines(position)]
            lines = [line if is_ours(line) else _INDENT + line for line in lines]
            return [f"{_INDENT}{theirs(dotted(key) + heading)}:", *lines, *self._more(key, path)]
        label = [theirs(f"{_INDENT}{dotted(key)}:")] * bool(lines and key not in _UNLABELLED)
        return [*label, *_indented(lines), *self._more(key, path)]

    def _more(self, key: Path, path: Path) -> list[str]:
        lost = self._lost(path)
        return [ours(f"{lost:,} more in {dotted(key)} left out")] if lost else []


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


def _split(item: dict[str, Any]) -> _SplitItem:
    rest = dict(item)
    lead, message_rest = _lead(rest) if "Line" in item or "Message" in item else ("", [])
    cut_line = message_rest[-1] if message_rest else ""
    if cut_line.endswith(ELLIPSIS) and str(rest.get("Detail")).startswith(cut_line[:-1]):
        message_rest.pop()  # the detail goes on from the start of that line
    return _SplitItem(lead, message_rest, dict(_fields(rest, ())))


def _fields(holder: dict[str, Any], path: Path) -> Iterator[tuple[Path, Any]]:
    """A null is left out, unless it is a count: that must not be taken for none."""
    for key, value in holder.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, (*path, key))
        elif value is not None or key.endswith("Count"):
            yield (*path, key), "unknown" if value is None else value


def _lead(fields: dict[str, Any]) -> tuple[str, list[str]]:
    """As in `path:line:column: severity code: message`, and the message's further lines.

    What it uses is taken out of `fields`.
    """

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
    message, *rest = split_lines(take("Message", str) or take("Text", str))
    return ": ".join(filter(None, (place, kind, message))), rest


def _needs_lines(value: Any) -> bool:
    if not isinstance(value, list):
        return isinstance(value, str) and "\n" in value
    if any(isinstance(each, dict) or _needs_lines(each) for each in value):
        return True
    return sum(len(each) for each in value if isinstance(each, str)) > _LONGEST_CELL


def _indented(lines: list[str]) -> list[str]:
    """Lines that are all indented already, as a compiler's are, stay as they were printed."""
    indent = "" if all(line.startswith((_INDENT, "\t")) for line in lines if line) else _INDENT
    return [theirs(indent + line) if line.strip() else "" for line in lines]
