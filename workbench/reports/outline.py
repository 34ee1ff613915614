"""An envelope as indented lines, with each cut standing where it was made.

It draws every cut that the engine reported and works none out itself. All text is safe to show.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from engine.envelope.cut import Cut, Path
from engine.envelope.ladder import Envelope
from engine.result import codes
from workbench.wording import byte_size, counted, json_text, shorten

_STRUCK_LINES = 3
_STRUCK_WIDTH = 200
_INLINE_WIDTH = 40


class Line(NamedTuple):
    depth: int
    text: str
    # "struck" is a sample of what was cut; "note" gives a cut's size and reason.
    kind: Literal["json", "struck", "note"] = "json"
    path: Path = ()


def outline(envelope: Envelope) -> list[Line]:
    return Outliner().outline(envelope)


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

    def outline(self, envelope: Envelope) -> list[Line]:
        self._within = {}
        # The budget's cuts border on what is kept; what a preview never held lies beyond them.
        for cut in sorted(envelope.cuts, key=lambda cut: cut.reason != codes.OUTPUT_BUDGET):
            for depth in range(len(cut.path) + 1):
                self._within.setdefault(cut.path[:depth], []).append(cut)
        return list(self._lines(envelope.document, (), "", ""))

    def _lines(self, value: Any, path: Path, label: str, comma: str) -> Iterator[Line]:
        depth, cuts = len(path), self._within.get(path, [])
        if not isinstance(value, dict | list) or not (cuts or _is_long(value)):
            yield Line(depth, label + json_text(value) + comma, path=path)
            yield from _cut_lines(cuts, depth + 1)
            return
        is_object = isinstance(value, dict)
        members = value if is_object else range(len(value))
        # A cut stands here too if the format left out, or renamed, the member that it points at.
        cuts = [cut for cut in cuts if cut.path == path or cut.path[depth] not in members]
        yield Line(depth, label + "[{"[is_object], path=path)
        yield from _cut_lines([cut for cut in reversed(cuts) if cut.at_start], depth + 1)
        yield from self._object(value, path) if isinstance(value, dict) else self._list(value, path)
        yield from _cut_lines([cut for cut in cuts if not cut.at_start], depth + 1)
        yield Line(depth, "]}"[is_object] + comma, path=path)

    def _object(self, value: dict[str, Any], path: Path) -> Iterator[Line]:
        for number, (key, member) in enumerate(value.items(), 1):
            comma = "," * (number < len(value))
            yield from self._lines(member, (*path, key), f"{json_text(key)}: ", comma)

    def _list(self, items: list[Any], path: Path) -> list[Line]:
        """An item takes one line, however large: so examples can be counted by eye."""
        lines, depth, last = [], len(path) + 1, len(items) - 1
        for index, item in enumerate(items):
            if id(item) not in self._items:
                self._items[id(item)] = item, json_text(item)
            place = (*path, index)
            lines.append(
                Line(depth, self._items[id(item)][1] + "," * (index < last), "json", place)
            )
            if place in self._within:
                lines += _cut_lines(self._within[place], depth + 1)
        return lines


def _is_long(value: list[Any] | dict[str, Any]) -> bool:
    return len(value) > 4 or len(json_text(value)) > _INLINE_WIDTH


def _cut_lines(cuts: list[Cut], depth: int) -> Iterator[Line]:
    for cut in cuts:
        samples = (shorten(text, _STRUCK_WIDTH) for text in _samples(cut))
        struck = [Line(depth, text, "struck", cut.path) for text in samples]
        note = Line(depth, describe_cut(cut), "note", cut.path)
        yield from [note, *struck] if cut.at_start else [*struck, note]


def _samples(cut: Cut) -> list[str]:
    """Of what was removed, the part that stood nearest to what is kept."""
    if cut.removed is None:
        return []
    if isinstance(cut.removed, dict):
        pairs = list(cut.removed.items())[:_STRUCK_LINES]
        return [f"{json_text(key)}: {json_text(value)}" for key, value in pairs]
    if cut.unit == "item":
        nearest = cut.removed[-_STRUCK_LINES:] if cut.at_start else cut.removed[:_STRUCK_LINES]
        return [json_text(item) for item in nearest]
    return [json_text(cut.removed)]
