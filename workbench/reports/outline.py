"""An envelope as indented lines, with each cut standing where it was made.

It draws the cuts that the engine reported and works none out itself. All text is safe to show.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from engine import codes
from engine.envelope.cut import Cut, Path
from engine.envelope.ladder import Envelope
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
    return list(_Outliner(envelope.cuts).lines(envelope.document, (), "", ""))


def describe_cut(cut: Cut) -> str:
    """As in "7 items, 812 B, OutputBudget"."""
    amount = "whole value" if cut.unit == "value" else counted(cut.amount, cut.unit)
    size = [] if cut.size is None else [byte_size(cut.size)]
    return ", ".join([amount, *size, cut.reason])


class _Outliner:
    def __init__(self, cuts: list[Cut]) -> None:
        self._at: dict[Path, list[Cut]] = {}
        self._within: dict[Path, list[Cut]] = {}
        # The budget's cuts border on what is kept; what a preview never held lies beyond them.
        for cut in sorted(cuts, key=lambda cut: cut.reason != codes.OUTPUT_BUDGET):
            self._at.setdefault(cut.path, []).append(cut)
            for depth in range(len(cut.path) + 1):
                self._within.setdefault(cut.path[:depth], []).append(cut)

    def lines(self, value: Any, path: Path, label: str, comma: str) -> Iterator[Line]:
        depth = len(path)
        if not self._spreads(value, path):
            yield Line(depth, label + json_text(value) + comma, path=path)
            for cut in self._within.get(path, []):
                yield from _cut_lines(cut, depth + 1)
            return
        is_object = isinstance(value, dict)
        cuts = self._at.get(path, [])
        yield Line(depth, label + "[{"[is_object], path=path)
        for cut in reversed(cuts):
            if cut.at_start:
                yield from _cut_lines(cut, depth + 1)
        members = value.items() if is_object else enumerate(value)
        for number, (key, member) in enumerate(members, 1):
            name = f"{json_text(key)}: " if is_object else ""
            yield from self.lines(member, (*path, key), name, "," * (number < len(value)))
        for cut in cuts:
            if not cut.at_start:
                yield from _cut_lines(cut, depth + 1)
        if is_object and not path:  # a format may leave out the very field that was cut
            for field, inside in self._within.items():
                if len(field) == 1 and field[0] not in value:
                    yield from (line for cut in inside for line in _cut_lines(cut, 1))
        yield Line(depth, "]}"[is_object] + comma, path=path)

    def _spreads(self, value: Any, path: Path) -> bool:
        """An item of a list takes one line, however large: so examples can be counted by eye."""
        if not isinstance(value, dict | list) or (path and isinstance(path[-1], int)):
            return False
        return path in self._within or len(value) > 4 or len(json_text(value)) > _INLINE_WIDTH


def _cut_lines(cut: Cut, depth: int) -> Iterator[Line]:
    if cut.removed is None:
        samples = []
    elif isinstance(cut.removed, dict):
        samples = [
            f"{json_text(key)}: {json_text(value)}"
            for key, value in list(cut.removed.items())[:_STRUCK_LINES]
        ]
    elif cut.unit == "item":
        nearest = cut.removed[-_STRUCK_LINES:] if cut.at_start else cut.removed[:_STRUCK_LINES]
        samples = [json_text(item) for item in nearest]
    else:
        samples = [json_text(cut.removed)]
    struck = [Line(depth, shorten(text, _STRUCK_WIDTH), "struck", cut.path) for text in samples]
    note = Line(depth, describe_cut(cut), "note", cut.path)
    yield from [note, *struck] if cut.at_start else [*struck, note]
