"""What became of each record, in the envelope on view.

The inspector says which item of the data a record became. Whether that item was sent depends on
the format and the budget, so it is read here from the envelope, as fast as the slider moves.
"""

import enum
from typing import NamedTuple

from engine.debugger.effects import Effect
from engine.debugger.origins import ItemPlace, lists_in
from engine.debugger.quoting import scalars_in
from engine.envelope.contents import Path, dotted
from engine.envelope.formats import FORMATS
from engine.envelope.ladder import Envelope
from engine.result import codes

_CUTTERS = {codes.OUTPUT_BUDGET: "the budget", codes.FIELD_LIMIT: "the format's limit on a list"}
_MOST_FIELDS = 3


class Mark(enum.Enum):
    SENT = "✔"
    CUT = "✂"
    USED = "●"
    SUSPECT = "!"
    UNUSED = " "


class Marking(NamedTuple):
    mark: Mark
    words: str = ""


class SentItems:
    """Relates the items of the data to their places in one envelope."""

    def __init__(self, envelope: Envelope, data_lists: tuple[Path, ...]) -> None:
        self._envelope = envelope
        self._root = root = FORMATS[envelope.format].data_path
        self._paths: dict[Path, Path] = {}  # of each list, in the envelope by that in the data
        self._positions: dict[Path, list[int]] = {}
        self._sent = sent = lists_in(envelope.contents.data, root)
        for path in data_lists:
            # The pump format wraps data that is no object, or whose Items is no list.
            spellings = (*root, *path), (*root, "Items", *path), (*root, "Value", *path)
            if place := next((each for each in spellings if each in sent), None):
                self._paths[path] = place
                self._positions[path] = envelope.positions.get(place, list(range(len(sent[place]))))

    def item_at(self, path: Path) -> ItemPlace | None:
        """The item that stands at, or around, this place in the envelope."""
        for in_data, place in self._paths.items():
            index = path[len(place)] if path[: len(place)] == place != path else None
            if isinstance(index, int) and index < len(self._positions[in_data]):
                return ItemPlace(in_data, self._positions[in_data][index])
        return None

    def cut_item(self, place: Path, position: int) -> ItemPlace | None:
        in_data = (path for path, each in self._paths.items() if each == place)
        return next((ItemPlace(path, position) for path in in_data), None)

    def marking_of(self, item: ItemPlace, line: str) -> Marking:
        """For a line of the output that is a part of `item`."""
        place = self._paths.get(item.path)
        if place is None:
            return Marking(Mark.CUT, "cut by the budget, with all the data")
        if item.position in (positions := self._positions[item.path]):
            index = positions.index(item.position)
            if self._was_taken_out(line.strip(), place, index):
                return Marking(Mark.CUT, f"cut from {dotted((*place, index))} by the budget")
            return Marking(Mark.SENT, f"sent in {dotted((*place, index))}")
        cuts = [cut for cut in self._envelope.cuts if cut.path == place and cut.unit == "item"]
        taking = [cut for cut in cuts if item.position in cut.positions]
        others = [cut for cut in cuts if not cut.positions]
        cutter = _CUTTERS.get(next((cut.reason for cut in taking + others), ""), "max-items")
        return Marking(Mark.CUT, f"cut from {dotted(place)} by {cutter}")

    def marking_from(self, effect: Effect) -> Marking:
        """For a line that is a part of no item that the data holds."""
        if effect.kind == "crowded out":
            place = dotted(self._paths.get(effect.paths[0], (*self._root, *effect.paths[0])))
            return Marking(Mark.CUT, f"cut from {place} by max-items, or the preview's limit")
        fields = ", ".join(dotted(path or self._root) for path in effect.paths[:_MOST_FIELDS])
        return {
            "counted": Marking(Mark.USED, f"in no item; it changed {fields}"),
            "kept": Marking(Mark.USED, "changed the state, but not the data"),
            "ignored": Marking(Mark.UNUSED, f"only counted in {fields}" if fields else "not used"),
        }[effect.kind]

    def _was_taken_out(self, line: str, place: Path, index: int) -> bool:
        """Whether the budget took this line out of an item that was sent."""
        item = (*place, index)
        cuts = (cut for cut in self._envelope.cuts if cut.path[: len(item)] == item)
        if not any(line == str(each).strip() for cut in cuts for each in scalars_in(cut.removed)):
            return False
        kept = "\n".join(map(str, scalars_in(self._sent[place][index])))
        return line not in map(str.strip, kept.split("\n"))
