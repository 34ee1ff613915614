"""An envelope of any format as lines, with each cut standing where it was made.

It draws every cut that the engine reported and works none out itself. All text is safe to show.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from engine.envelope.contents import Cut, Path
from engine.envelope.ladder import Envelope
from engine.envelope.text_lines import is_own_line
from engine.envelope.text_lists import first_line
from engine.result import codes
from engine.result.clipping import shorten
from workbench.wording import byte_size, counted, json_text, visible

_STRUCK_LINES = 3
_STRUCK_WIDTH = 200
_INLINE_WIDTH = 40


class OutlineLine(NamedTuple):
    depth: int
    text: str
    # A text envelope has "text" lines and, starting with [wb], "ours".
    # "struck" is a sample of what was cut; "note" gives a cut's size and reason.
    kind: Literal["json", "text", "ours", "struck", "note"] = "json"
    path: Path = ()
    cut: Cut | None = None  # of a struck line or a note
    position: int | None = None  # in its preview, of an item that is struck
    item: Any = None  # of a line that is one item of a list, sent or struck


def outline(envelope: Envelope) -> list[OutlineLine]:
    return Outliner().outline(envelope)


def struck_around(cut: Cut, position: int, depth: int, in_text: bool) -> list[OutlineLine]:
    """In place of a cut's samples, as many others: one of its items, and that item's neighbours."""
    others = [at for at in cut.positions if at not in cut.next_back]
    order = [*others, *cut.next_back] if cut.at_start else [*cut.next_back, *others]
    count = len(cut.next_back)
    first = max(min(order.index(position) - count // 2, len(order) - count), 0)
    return _struck_items(
        cut, order[first : first + count], depth, as_text if in_text else json_text
    )


def describe_cut(cut: Cut) -> str:
    """As in "7 items, 812 B, OutputBudget"."""
    return f"{describe_loss(cut)}, {cut.reason}"


def describe_loss(cut: Cut) -> str:
    amount = "whole value" if cut.unit == "value" else counted(cut.amount, cut.unit)
    return amount if cut.size is None else f"{amount}, {byte_size(cut.size)}"


class Outliner:
    """The envelopes of one ladder share their items, so one outliner writes each item once."""

    def __init__(self) -> None:
        self._within: dict[Path, list[Cut]] = {}
        self._items: dict[int, tuple[object, str]] = {}  # holding an item pins its id

    def outline(self, envelope: Envelope) -> list[OutlineLine]:
        # The budget's cuts border on what is kept; what a preview never held lies beyond them.
        cuts = sorted(envelope.cuts, key=lambda cut: cut.reason != codes.OUTPUT_BUDGET)
        if envelope.line_paths:
            return _text_outline(envelope, cuts)
        self._within = {}
        for cut in cuts:
            for depth in range(len(cut.path) + 1):
                self._within.setdefault(cut.path[:depth], []).append(cut)
        return list(self._lines(envelope.document, (), "", ""))

    def _lines(self, value: Any, path: Path, label: str, comma: str) -> Iterator[OutlineLine]:
        depth, cuts = len(path), self._within.get(path, [])
        if not isinstance(value, dict | list) or not (cuts or _is_long(value)):
            yield OutlineLine(depth, label + json_text(value) + comma, path=path)
            yield from _cut_lines(cuts, depth + 1)
            return
        is_object = isinstance(value, dict)
        members = value if is_object else range(len(value))
        # A cut stands here too if the format left out, or renamed, the member that it points at.
        cuts = [cut for cut in cuts if cut.path == path or cut.path[depth] not in members]
        yield OutlineLine(depth, label + "[{"[is_object], path=path)
        yield from _cut_lines([cut for cut in reversed(cuts) if cut.at_start], depth + 1)
        yield from self._object(value, path) if isinstance(value, dict) else self._list(value, path)
        yield from _cut_lines([cut for cut in cuts if not cut.at_start], depth + 1)
        yield OutlineLine(depth, "]}"[is_object] + comma, path=path)

    def _object(self, value: dict[str, Any], path: Path) -> Iterator[OutlineLine]:
        for number, (key, member) in enumerate(value.items(), 1):
            comma = "," * (number < len(value))
            yield from self._lines(member, (*path, key), f"{json_text(key)}: ", comma)

    def _list(self, items: list[Any], path: Path) -> list[OutlineLine]:
        """An item takes one line, however large: so examples can be counted by eye."""
        lines, depth, last = [], len(path) + 1, len(items) - 1
        for index, item in enumerate(items):
            if id(item) not in self._items:
                self._items[id(item)] = item, json_text(item)
            place = (*path, index)
            text = self._items[id(item)][1] + "," * (index < last)
            lines.append(OutlineLine(depth, text, "json", place, item=item))
            if place in self._within:
                lines += _cut_lines(self._within[place], depth + 1)
        return lines


def _text_outline(envelope: Envelope, cuts: list[Cut]) -> list[OutlineLine]:
    """A cut stands after the last line of the part that it was made in, or before the first."""
    lines = [
        OutlineLine(0, visible(text.expandtabs()), "ours" if is_own_line(text) else "text", path)
        for text, path in zip(envelope.document, envelope.line_paths, strict=True)
    ]
    spans: dict[Path, tuple[int, int]] = {}
    for number, line in enumerate(lines):
        for depth in range(1, len(line.path) + 1):
            part = line.path[:depth]
            spans[part] = spans.get(part, (number,))[0], number + 1
    places: dict[int, list[Cut]] = {}
    for cut in cuts:
        parts = (cut.path[:depth] for depth in range(len(cut.path), 0, -1))
        start, end = next((spans[part] for part in parts if part in spans), (1, 1))
        if cut.at_start:
            below_heading = start + (start < end and lines[start].kind == "ours")
            places.setdefault(below_heading, []).insert(0, cut)
        else:
            places.setdefault(end, []).append(cut)
    for place in sorted(places, reverse=True):
        lines[place:place] = _cut_lines(places[place], 1, as_text)
    return lines


def as_text(item: object) -> str:
    """Its first line in the text format, which has no keys."""
    return visible(first_line(item).expandtabs())


def _is_long(value: list[Any] | dict[str, Any]) -> bool:
    return len(value) > 4 or len(json_text(value)) > _INLINE_WIDTH


def _cut_lines(
    cuts: list[Cut], depth: int, write: Callable[[Any], str] = json_text
) -> Iterator[OutlineLine]:
    for cut in cuts:
        struck = _struck_items(cut, cut.next_back, depth, write) or [
            OutlineLine(depth, shorten(text, _STRUCK_WIDTH), "struck", cut.path, cut)
            for text in _samples(cut, write)
        ]
        note = OutlineLine(depth, describe_cut(cut), "note", cut.path, cut)
        yield from [note, *struck] if cut.at_start else [*struck, note]


def _struck_items(
    cut: Cut, positions: Sequence[int], depth: int, write: Callable[[Any], str]
) -> list[OutlineLine]:
    items = ((at, cut.removed[cut.positions.index(at)]) for at in positions)
    return [
        OutlineLine(depth, shorten(write(item), _STRUCK_WIDTH), "struck", cut.path, cut, at, item)
        for at, item in items
    ]


def _samples(cut: Cut, write: Callable[[Any], str]) -> list[str]:
    """Of what was removed, the part that stood nearest to what is kept."""
    if cut.removed is None:
        return []
    if isinstance(cut.removed, dict):
        pairs = list(cut.removed.items())[:_STRUCK_LINES]
        return [f"{write(key)}: {write(value)}" for key, value in pairs]
    if cut.unit in ("item", "line"):
        nearest = cut.removed[-_STRUCK_LINES:] if cut.at_start else cut.removed[:_STRUCK_LINES]
        return [write(item) for item in nearest]
    return [write(cut.removed)]
