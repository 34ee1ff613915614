"""Which of the data's items the envelope on view holds, where, and what cut the others.

The inspector says which item of the data a record became. Whether that item was sent depends on
the format and the budget, so it is read here from the envelope, as fast as the slider moves.
"""

from typing import Literal, NamedTuple

from engine.debugger.effects import Effect
from engine.debugger.origins import ItemPlace, lists_in
from engine.envelope.contents import Path, dotted
from engine.envelope.formats import FORMATS
from engine.envelope.ladder import Envelope
from engine.result import codes

_CUTTERS = {codes.OUTPUT_BUDGET: "the budget", codes.FIELD_LIMIT: "the format's limit on a list"}
_MOST_FIELDS = 3


class Fate(NamedTuple):
    kind: Literal["sent", "cut", "blind spot", "problem", "other"]
    words: str


class SentItems:
    """Relates the items of the data to their places in one envelope."""

    def __init__(self, envelope: Envelope, data_lists: tuple[Path, ...]) -> None:
        self._envelope = envelope
        self._root = root = FORMATS[envelope.format].data_path
        self._paths: dict[Path, Path] = {}  # of each list, in the envelope by that in the data
        self._positions: dict[Path, list[int]] = {}
        sent = lists_in(envelope.contents.data, root)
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

    def fate_of(self, item: ItemPlace) -> Fate:
        place = self._paths.get(item.path)
        if place is None:
            return Fate("cut", "cut by the budget, with all the data")
        if item.position in (positions := self._positions[item.path]):
            return Fate("sent", f"sent in {dotted((*place, positions.index(item.position)))}")
        cuts = [cut for cut in self._envelope.cuts if cut.path == place and cut.unit == "item"]
        taking = [cut for cut in cuts if item.position in cut.positions]
        others = [cut for cut in cuts if not cut.positions]
        reason = next((cut.reason for cut in taking + others), "")
        return Fate("cut", f"cut from {dotted(place)} by {_CUTTERS.get(reason, 'max-items')}")

    def fate_from(self, effect: Effect) -> Fate:
        if effect.kind == "crowded out":
            place = self._paths.get(effect.paths[0], (*self._root, *effect.paths[0]))
            return Fate("cut", f"cut from {dotted(place)} by max-items, or the preview's limit")
        fields = ", ".join(dotted(path or self._root) for path in effect.paths[:_MOST_FIELDS])
        words = {
            "counted": f"in no item; it changed {fields}",
            "kept": "changed the state, but not the data",
            "ignored": "ignored" + f", but counted in {fields}" * bool(fields),
        }
        return Fate("other", words[effect.kind])
