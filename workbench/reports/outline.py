"""An envelope of any format as lines with each cut in its place, and those cuts in plain words.

It draws every cut that the engine reported and works none out itself. All text is safe to show.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from engine.answer.layout import HEADING, REPEATS
from engine.causes.finder import role_of
from engine.envelope.advice import reason_in_words
from engine.envelope.cuts import SKIPPED, Cut, Path, omitted_path
from engine.envelope.formats import ANSWER
from engine.envelope.ladder import Envelope
from engine.envelope.text_lines import is_own_line
from engine.envelope.text_lists import ItemWriter
from engine.envelope.verdict import shows_redaction
from engine.redaction.spans import REDACTED
from engine.result import codes
from engine.result.clipping import ELLIPSIS, counted, shorten
from workbench.wording import byte_size, json_text, visible

_STRUCK_LINES = 3
_STRUCK_WIDTH = 200
_STRUCK_ERRORS = 20
_INLINE_WIDTH = 40

# What a reason leaves in the data where the companion made the cut, and so gave no place for it.
_MARKS = {
    codes.FIELD_LIMIT: ELLIPSIS,
    codes.SENSITIVE_DATA: REDACTED,
    codes.UNSUPPORTED_ENCODING: "\\x",
}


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
    """The samples of each cut stand together, beside its note."""
    return Outliner().outline(envelope)


def struck_around(cut: Cut, position: int, depth: int, in_text: bool) -> list[OutlineLine]:
    """In place of a cut's samples, as many others: one of its items, and that item's neighbours."""
    others = [at for at in cut.positions if at not in cut.next_back]
    order = [*others, *cut.next_back] if cut.at_start else [*cut.next_back, *others]
    count = len(cut.next_back)
    first = max(min(order.index(position) - count // 2, len(order) - count), 0)
    write = as_text if in_text else json_text
    return _struck_items(cut, order[first : first + count], depth, write)


def lost_errors(cut: Cut) -> list[int]:
    """The positions of the errors and failed tests among the items that the budget took."""
    items = zip(cut.positions, cut.removed if cut.positions else (), strict=True)
    return [position for position, item in items if isinstance(item, dict) and _is_error(item)]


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

    def in_place(self, envelope: Envelope) -> list[OutlineLine]:
        """Each sample stands where its item would, and the errors that were cut are samples too."""
        lines, write = self.outline(envelope), as_text if envelope.line_paths else json_text
        for cut in envelope.cuts:
            if cut.positions:
                lines = _with_samples_in_place(lines, cut, envelope.positions[cut.path], write)
        return lines

    def _lines(self, value: Any, path: Path, label: str, comma: str) -> Iterator[OutlineLine]:
        depth, cuts = len(path), self._within.get(path, [])
        if not isinstance(value, dict | list) or not (cuts or _is_long(value)):
            yield OutlineLine(depth, label + json_text(value) + comma, path=path)
            yield from _cut_lines(cuts, depth + 1)
            return
        brackets, members = ("{}", value) if isinstance(value, dict) else ("[]", range(len(value)))
        # A cut stands here too if the format left out, or renamed, the member that it points at.
        cuts = [cut for cut in cuts if cut.path == path or cut.path[depth] not in members]
        yield OutlineLine(depth, label + brackets[0], path=path)
        yield from _cut_lines([cut for cut in reversed(cuts) if cut.at_start], depth + 1)
        yield from self._object(value, path) if isinstance(value, dict) else self._list(value, path)
        yield from _cut_lines([cut for cut in cuts if not cut.at_start], depth + 1)
        yield OutlineLine(depth, brackets[1] + comma, path=path)

    def _object(self, value: dict[str, Any], path: Path) -> Iterator[OutlineLine]:
        for number, (key, member) in enumerate(value.items(), 1):
            comma = "," if number < len(value) else ""
            yield from self._lines(member, (*path, key), f"{json_text(key)}: ", comma)

    def _list(self, items: list[Any], path: Path) -> list[OutlineLine]:
        """An item takes one line, however large: so examples can be counted by eye."""
        lines, depth, last = [], len(path) + 1, len(items) - 1
        for index, item in enumerate(items):
            if id(item) not in self._items:
                self._items[id(item)] = item, json_text(item)
            place = (*path, index)
            text = self._items[id(item)][1] + ("," if index < last else "")
            lines.append(OutlineLine(depth, text, "json", place, item=item))
            if place in self._within:
                lines += _cut_lines(self._within[place], depth + 1)
        return lines


def _with_samples_in_place(
    lines: list[OutlineLine], cut: Cut, sent: list[int], write: Callable[[Any], str]
) -> list[OutlineLine]:
    lines = [line for line in lines if line.cut is not cut or line.kind == "note"]
    note, depth = next(n for n, line in enumerate(lines) if line.cut is cut), len(cut.path)
    starts: dict[str | int, int] = {}  # the first line of each item that is sent, by its index
    for number, line in enumerate(lines):
        if len(line.path) > depth and line.path[:depth] == cut.path:
            starts.setdefault(line.path[depth], number)
    if list(starts) != list(range(len(sent))):  # the format has its own order
        starts = {}
    end = note + 1 if cut.at_start else note
    positions = sorted({*cut.next_back, *lost_errors(cut)[:_STRUCK_ERRORS]})
    samples = zip(positions, _struck_items(cut, positions, lines[note].depth, write), strict=True)
    placed = [(starts.get(bisect_left(sent, at), end), line) for at, line in samples]
    for place, line in sorted(placed, key=lambda each: each[0])[::-1]:
        lines.insert(place, line)
    return lines


def _is_error(item: dict[str, Any]) -> bool:
    if "Severity" in item or "Test" in item:
        return bool(item.get("Severity", "error") == "error")
    return "Line" in item and _reads_as_an_error(str(item.get("Text", "")))


@lru_cache(maxsize=8192)  # every stage of a sweep asks about the same lines
def _reads_as_an_error(text: str) -> bool:
    return role_of(text.encode()) == "error"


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
    # What an item lost stands under that item, and so above what its list lost.
    for cut in sorted(cuts, key=lambda cut: -len(cut.path)):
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
    if isinstance(item, dict) and HEADING in item:  # an answer writes these as lines of its own
        item = {key: value for key, value in item.items() if key not in (HEADING, REPEATS)}
    return visible(ItemWriter([item]).lines(0)[0].expandtabs())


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
    if cut.unit == "line" and write is as_text:  # they are written already
        return [visible(line.expandtabs()) for line in cut.removed[:_STRUCK_LINES]]
    if cut.unit in ("item", "line"):
        nearest = cut.removed[-_STRUCK_LINES:] if cut.at_start else cut.removed[:_STRUCK_LINES]
        return [write(item) for item in nearest]
    return [write(cut.removed)]


class Omission(NamedTuple):
    """Cuts of one kind, at one place or at the same place in many items."""

    where: str  # empty if no line of the envelope stands for it
    what: str  # how much went; empty if only the companion knows
    why: str
    group: str = ""  # of its cuts, as `group_of` gives it
    mark: str = ""  # or else, the text that its lines hold

    @property
    def words(self) -> str:
        return f"{self.what}. {self.why}" if self.what else self.why


def omissions(
    envelope: Envelope, lines: Sequence[OutlineLine], quote: Callable[[str], str] = visible
) -> list[Omission]:
    """`lines` are its outline. `quote` is applied to the words that come from the run."""
    groups: dict[str, list[Cut]] = {}
    for cut in envelope.cuts:
        groups.setdefault(group_of(cut), []).append(cut)
    found = []
    for group, cuts in groups.items():
        first, *others = cuts
        size = None if first.size is None else sum(cut.size or 0 for cut in cuts)
        what = describe_loss(first._replace(amount=sum(cut.amount for cut in cuts), size=size))
        where = _any_item(first) if others else omitted_path(first.path)
        places = f" in {counted(len(cuts), 'place')}" if others else ""
        found.append(Omission(quote(where), what + places, why_cut(first, envelope), group))
    explained = {cut.reason for cut in envelope.cuts}
    if envelope.contents.lossy:
        explained |= {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT}
    redacted = [codes.SENSITIVE_DATA] if shows_redaction(envelope) else []
    reasons = dict.fromkeys([*envelope.contents.reasons, *redacted])
    for reason in (each for each in reasons if each not in explained):
        mark = _MARKS.get(reason, "")
        marked = [line for line in lines if mark and mark in line.text and _is_data(line)]
        more = f" and {len(marked) - 1:,} more" if len(marked) > 1 else ""
        where = quote(_place_of(marked[0])) + more if marked else ""
        found.append(Omission(where, "", reason_in_words(reason, quote), mark=mark))
    return found


def why_cut(cut: Cut, envelope: Envelope) -> str:
    """One sentence. It is the envelope's own, unless the cut tells more than its reason does."""
    if cut.reason == codes.OUTPUT_BUDGET:
        return "This did not fit the budget."
    if cut.reason == SKIPPED:
        return "Skipped on request."
    if cut.reason != codes.ITEM_LIMIT:
        return reason_in_words(cut.reason)
    count = next((each for each in envelope.contents.lossy if each.path == cut.path), None)
    if count and count.at_max_items:
        return f"Only counted: a list keeps at most {count.kept + count.over_budget:,} (max-items)."
    if envelope.format == ANSWER:
        return "Only counted: repeats, or lines that rank too low."
    return "Only counted: the companion chose not to keep them."


def group_of(cut: Cut) -> str:
    return f"{cut.reason} {cut.unit} {_any_item(cut)}"


def _is_data(line: OutlineLine) -> bool:
    return line.kind in ("json", "text") and line.path[:1] not in (("Summary",), ("summary",))


def _place_of(line: OutlineLine) -> str:
    is_output = line.path[:1] == ("Output",)
    return f"line {int(line.path[1]) + 1:,}" if is_output else omitted_path(line.path)


def _any_item(cut: Cut) -> str:
    path = (part if isinstance(part, str) else 0 for part in cut.path)
    return omitted_path(tuple(path)).replace("[0]", "[*]")
