"""Which items the envelope on view holds, and what cut the others.

The inspector says which item of the data a record became. Whether that item was sent depends on
the format and the budget, so it is read here from the envelope, as fast as the slider moves.
"""

import enum
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from engine.answer.layout import HEADING, REPEATS
from engine.answer.recognition import split_prefix
from engine.debugger.origins import Effect, ItemPlace, lists_in
from engine.debugger.timeline import RecordRow
from engine.debugger.words import Words, scalars_in, words_of, words_of_value
from engine.envelope.cuts import Path, dotted
from engine.envelope.formats import ANSWER, FORMATS
from engine.envelope.ladder import Envelope, Ladder
from engine.result import codes

_CUTTERS = {codes.OUTPUT_BUDGET: "the budget", codes.FIELD_LIMIT: "the format's limit on a list"}
_MOST_FIELDS = 3


class Mark(enum.StrEnum):
    SENT = "✔"
    CUT = "✂"
    USED = "●"
    SUSPECT = "!"
    UNUSED = " "


class Marking(NamedTuple):
    mark: Mark
    words: str = ""


class Quotations:
    """Finds the item of an answer that quotes a line of the output, by the words of the two.

    An answer draws on several companions and on log, so no one replay could trace all its items.
    """

    def __init__(self, ladder: Ladder) -> None:
        root = len(ladder.format.data_path)
        self.items: dict[ItemPlace, Any] = {
            ItemPlace(preview.path[root:], position): item
            for preview in ladder.result.outermost
            for position, item in enumerate(preview)
        }
        self.lists = tuple(dict.fromkeys(place.path for place in self.items))
        self._by_number: dict[int, ItemPlace] = {}  # the lines that log chose
        self._by_text: dict[str, ItemPlace] = {}
        self._findings: list[tuple[ItemPlace, Words, Words]] = []  # with its name, and all words
        self._found: dict[tuple[str, ItemPlace | None], ItemPlace | None] = {}
        self._latest: tuple[object, dict[int, ItemPlace]] = None, {}
        for place, item in self.items.items():
            fields = item if isinstance(item, dict) else {"": item}
            if fields.keys() >= {"Line", "Text"} and "Path" not in fields:
                self._by_number[fields["Line"]] = place
                self._by_text.setdefault(fields["Text"].strip(), place)
            else:
                naming = ("Test",) if "Test" in fields else ("Path", "Line", "Message")
                name = [str(fields[key]).partition("\n")[0] for key in naming if fields.get(key)]
                own = [value for key, value in fields.items() if key not in (HEADING, REPEATS)]
                self._findings.append((place, words_of_value(name), words_of_value(own)))

    def items_of(self, rows: list[RecordRow], are_numbered: bool) -> dict[int, ItemPlace]:
        """By position. `are_numbered`: the rows are all the lines of the output, as log's were."""
        if rows is self._latest[0]:
            return self._latest[1]
        found: dict[int, ItemPlace] = {}
        self._latest = rows, found
        for position, record, *_ in rows:
            line = split_prefix(record.plain)[1]
            place = self._by_number.get(position + 1) if are_numbered else None
            if not place and self._by_text and not are_numbered:
                place = self._by_text.get(line.strip())
            if place := place or self._finding_of(line, found.get(position - 1)):
                found[position] = place
        return found

    def _finding_of(self, line: str, above: ItemPlace | None) -> ItemPlace | None:
        if (line, above) not in self._found:
            self._found[line, above] = self._search(line, above)
        return self._found[line, above]

    def _search(self, line: str, above: ItemPlace | None) -> ItemPlace | None:
        words = _words_of_line(line)
        if not any(len(word) > 1 and not word.isdecimal() for word in words):  # such as a caret
            texts = scalars_in(self.items[above]) if above and line.strip() else ()
            return above if any(line.strip() in str(text) for text in texts) else None
        holding = [place for place, _, held in self._findings if words <= held]
        named = (place for place, name, _ in self._findings if name and name <= words)
        return above if above in holding else next(named, None) or next(iter(holding), None)


class SentItems:
    """Relates the items of the data to their places in one envelope."""

    def __init__(self, envelope: Envelope, data_lists: tuple[Path, ...]) -> None:
        self.is_an_answer = envelope.format == ANSWER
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
            if self._was_taken_out(line, place, index):
                return Marking(Mark.CUT, f"cut{self._at('from', *place, index)} by the budget")
            return Marking(Mark.SENT, f"sent{self._at('in', *place, index)}")
        cuts = [cut for cut in self._envelope.cuts if cut.path == place and cut.unit == "item"]
        taking = [cut for cut in cuts if item.position in cut.positions]
        others = [cut for cut in cuts if not cut.positions]
        cutter = _CUTTERS.get(next((cut.reason for cut in taking + others), ""), "max-items")
        return Marking(Mark.CUT, f"cut{self._at('from', *place)} by {cutter}")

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

    def _at(self, preposition: str, *path: str | int) -> str:
        """An answer has no fields to name."""
        return "" if self.is_an_answer else f" {preposition} {dotted(path)}"

    def _was_taken_out(self, line: str, place: Path, index: int) -> bool:
        """Whether the budget took this line out of an item that was sent."""
        envelope, item = self._envelope, (*place, index)
        cuts = [cut.removed for cut in envelope.cuts if cut.path[: len(item)] == item]
        if not (cuts and _is_among(line, scalars_in(cuts))):
            return False
        if envelope.line_paths:
            lines = zip(envelope.document, envelope.line_paths, strict=True)
            return not _is_among(line, (text for text, path in lines if path[: len(item)] == item))
        return not _is_among(line, scalars_in(self._sent[place][index]))


def _words_of_line(line: str) -> Words:
    """Less a runner's prefix, the E with which pytest marks an exception, and any rule of _."""
    return words_of(re.sub(r"^E |(?<!\w)_++(?!\w)", "", split_prefix(line)[1]))


def _is_among(line: str, texts: Iterable[object]) -> bool:
    """Whether a line of the texts has all its words or, if it has none, is the same."""
    words, lines = _words_of_line(line), (e for text in texts for e in str(text).split("\n"))
    return any(words <= words_of(each) if words else line.strip() == each.strip() for each in lines)
