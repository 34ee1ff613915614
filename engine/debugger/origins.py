"""Finds the records that each item of a result came from, and what any other record did.

Nothing is tracked during the run, so it works however a companion builds its lists. `parse` is
asked what it would say after some number of records, and bisection finds the first number at which
it lists the item. That record may only have flushed what an earlier one began, so the words of the
item then pick its heading from the records up to there.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from engine.authoring.companion import Record
from engine.debugger.search import records_holding
from engine.debugger.timeline import LINES_AROUND, RecordRow, Timeline, makes_a_difference
from engine.debugger.words import Words, scalars_in, words_of, words_of_record, words_of_value
from engine.envelope.cuts import Path
from engine.result.clipping import ELLIPSIS
from engine.result.preview import PreviewList
from engine.result.result import Result

_REACH = 200  # records between a heading and the last line that is gathered under it
_MOST_CANDIDATES = 2000  # records that are compared with an item in a search by words alone
_REMEMBERED_PARSES = 64


class ItemPlace(NamedTuple):
    path: Path  # of its list, within the data
    position: int


def leaves_in(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every value that is no object with members. A list is one value."""
    if isinstance(data, dict) and data:
        for key, member in data.items():
            yield from leaves_in(member, (*path, key))
    else:
        yield path, data


def lists_in(data: Any, path: Path = ()) -> dict[Path, list[Any]]:
    """The outermost lists. One inside an item is a part of that item."""
    return {at: value for at, value in leaves_in(data, path) if isinstance(value, list)}


def _offered(items: list[Any]) -> int:
    return len(items) + (items.lost if isinstance(items, PreviewList) else 0)


class Origins:
    """Of a finished timeline. `refine` applies the request's filter and map to a result."""

    def __init__(self, timeline: Timeline, refine: Callable[[Result], Result] = lambda r: r):
        assert timeline.result
        self.item_of: dict[int, ItemPlace] = {}  # by record, for the items traced so far
        self._timeline = timeline
        self._refine = refine
        self._lists = lists_in(refine(timeline.result).data)
        self._traced: dict[ItemPlace, int | None] = {}  # the heading of each
        self._headings: set[tuple[Path, int]] = set()
        self._lists_after = lru_cache(_REMEMBERED_PARSES)(self._parse_after)

    def trace_all(self) -> Iterator[None]:
        """Fill `item_of`. It yields often, so that a caller can do other work in between."""
        for path, items in self._lists.items():
            for position in range(len(items)):
                yield from self._trace(ItemPlace(path, position))

    def heading_of(self, place: ItemPlace) -> int | None:
        """The record that added an item. None if there is no such item, or no such record."""
        if place.position < len(self._lists.get(place.path, ())):
            list(self._trace(place))
        return self._traced.get(place)

    def heading_like(self, item: Any) -> int | None:
        """The record of an item of other data, such as an answer's, by its words alone."""
        named = self._named_by(item)
        return self._best(item, (), self._sharing_a_word(item), None) if named is None else named

    def _trace(self, place: ItemPlace) -> Iterator[None]:
        if place in self._traced:
            return
        item = self._lists[place.path][place.position]
        steps = _Bisection(self._lists[place.path], place.position, len(self._timeline))
        heading = self._named_by(item)
        if heading is None and self._timeline.streams:
            yield from steps.run(lambda count: self._lists_after(count).get(place.path, []))
        if last := steps.listed_after:
            heading = self._best(item, place.path, self._given_up_to(last), default=last - 1)
        elif heading is None:
            heading = self._best(item, place.path, self._sharing_a_word(item), default=None)
        self._traced[place] = heading
        if heading is not None:
            others = self._lines_above(item, heading)
            others += self._lines_below(item, heading, steps.settled_after)
            if not self._is_heading(heading):
                self.item_of[heading] = place
            self._headings.add((place.path, heading))
            for index in others:
                self.item_of.setdefault(index, place)
        yield

    def _named_by(self, item: Any) -> int | None:
        """An item of an excerpt, as `log` makes, gives the number of its own line."""
        fields = _fields(item)
        number, text = fields.get("Line"), fields.get("Text")
        if "Path" in fields or not (isinstance(number, int) and isinstance(text, str)):
            return None
        named = self._timeline.records(number - 1, number)
        return number - 1 if named and text.partition(ELLIPSIS)[0] in named[0].plain else None

    def _given_up_to(self, count: int) -> list[tuple[int, Record]]:
        """The last of the first `count` records that a hook had, latest first."""
        start = max(count - _REACH, 0)
        records = enumerate(self._timeline.records(start, count), start)
        return [pair for pair in records if pair[1].stream in self._timeline.streams][::-1]

    def _is_heading(self, index: int) -> bool:
        return any((path, index) in self._headings for path in self._lists)

    def _parse_after(self, count: int) -> dict[Path, list[Any]]:
        """Where `parse` raises, as on half a traceback, an earlier moment stands in."""
        for earlier in range(count, max(count - _REACH, -1), -1):
            result = self._timeline.result_after(earlier)
            if self._timeline.fault or not result.provenance.fault:
                break
        return lists_in(self._refine(result).data)

    def _best(
        self, item: Any, path: Path, records: Iterable[tuple[int, Record]], default: int | None
    ) -> int | None:
        """The first record that holds the most of the item's fields, and heads no other item."""
        fields = [words for value in _fields(item).values() if (words := _opening_words(value))]
        best, best_score = default, (0, False)
        for index, record in records:
            words = words_of_record(record)
            score = sum(field <= words for field in fields), (path, index) not in self._headings
            if score[0] and score > best_score:
                best, best_score = index, score
            if best_score == (len(fields), True):
                break
        return best

    def _sharing_a_word(self, item: Any) -> Iterator[tuple[int, Record]]:
        """For an item that no hook built: the records that hold its longest word."""
        word = max(sorted(words_of_value(item)), key=len, default="")
        found = records_holding(self._timeline, word) if word else ()
        for index in islice(found, _MOST_CANDIDATES):
            yield index, self._timeline.record(index)

    def _lines_above(self, item: Any, heading: int) -> tuple[int, ...]:
        """Where the item's name stands above the record, as a test's does above its exception:
        the line with the name, and those in between that the item holds."""
        name = _opening_words(next(iter(_fields(item).values()), None))
        if name <= words_of_record(self._timeline.record(heading)):
            return ()
        is_held, held = _holding_test(item), list[int]()
        texts = (text for text in map(str, scalars_in(item)) if "\n" in text)
        quoted = {line.strip() for text in texts for line in text.split("\n")}  # such as its frames
        for index, record in self._given_up_to(heading):
            if self._is_heading(index):
                break
            if name <= words_of_record(record) and record.plain.strip() not in quoted:
                return (index, *held)
            if is_held(record):
                held.append(index)
        return ()

    def _lines_below(self, item: Any, heading: int, settled_after: int) -> tuple[int, ...]:
        """The records after the heading, until the item stopped changing, that it holds."""
        is_held = _holding_test(item)
        records = self._timeline.records(heading + 1, min(settled_after, heading + _REACH))
        return tuple(index for index, each in enumerate(records, heading + 1) if is_held(each))


class _Bisection:
    """Finds after how many records one item was first listed, and after how many it was finished.

    An item can change once it is listed: lines are gathered under it, or a count in it rises. So
    when the finished item turns out to have replaced an earlier form of itself, the search goes on
    backwards, without the fields that changed.
    """

    def __init__(self, items: list[Any], position: int, records: int) -> None:
        self.listed_after = self.settled_after = 0  # 0: no record put it there
        self._items = items
        self._position = position
        self._records = records

    def run(self, list_after: Callable[[int], list[Any]]) -> Iterator[None]:
        wanted, high = _fields(self._items[self._position]), self._records
        while wanted:
            is_listed, low = self._test_for(wanted), 0
            if is_listed(list_after(0)) or not is_listed(list_after(high)):
                return
            while high - low > 1:
                # Splitting at round numbers lets the items of a list share most of their parses.
                step = 1 << (low ^ (high - 1)).bit_length() - 1
                middle = (high - 1) // step * step
                low, high = (low, middle) if is_listed(list_after(middle)) else (middle, high)
                yield
            self.listed_after, self.settled_after = high, self.settled_after or high
            wanted, high = _kept_fields(wanted, list_after(low), list_after(high)), low

    def _test_for(self, wanted: dict[Any, Any]) -> Callable[[list[Any]], bool]:
        items, position = self._items, self._position
        if isinstance(items, PreviewList) and items.keep == "last" and not items.ranks:
            # An equal item may have come and gone before, but this one's place in line is known.
            turn = _offered(items) - len(items) + position
            return lambda listed: _offered(listed) > turn
        twins_before = len(_matching(wanted, items[:position]))
        return lambda listed: len(_matching(wanted, listed)) > twins_before


def _holding_test(item: Any) -> Callable[[Record], bool]:
    words, texts = words_of_value(item), [str(each) for each in scalars_in(item)]

    def is_held(record: Record) -> bool:
        if own := words_of_record(record):
            return own <= words
        return any(record.plain.strip() in text for text in texts if record.plain.strip())

    return is_held


def _fields(item: Any) -> dict[Any, Any]:
    if isinstance(item, list):
        return dict(enumerate(item))
    return item if isinstance(item, dict) else {None: item}


def _matching(wanted: dict[Any, Any], items: list[Any]) -> list[int]:
    return [n for n, item in enumerate(items) if wanted.items() <= _fields(item).items()]


def _kept_fields(wanted: dict[Any, Any], before: list[Any], after: list[Any]) -> dict[Any, Any]:
    """What the item shares with its earlier form in `before`. Nothing, if it is new in `after`."""
    places = _matching(wanted, after)
    if not places or (_offered(after) > _offered(before) and places[-1] == len(after) - 1):
        return {}
    # An item that grows keeps its place, or moves up a sorted list.
    for earlier in before[places[-1] :]:
        fields = _fields(earlier)
        if earlier not in after and all(_grew(fields.get(k), v) for k, v in wanted.items()):
            kept = {key: value for key, value in wanted.items() if fields.get(key) == value}
            return kept if any(isinstance(each, str) for each in kept.values()) else {}
    return {}


def _grew(old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str):
        return new.startswith(old.partition("\n")[0].rstrip(ELLIPSIS))
    if isinstance(old, int | float) and isinstance(new, int | float):
        return old <= new
    return not old or isinstance(old, list | dict)


def _opening_words(value: Any) -> Words:
    """Of a field's first line. The later ones came from other records than the heading."""
    if isinstance(value, dict | list | bool | None):
        return Words()
    return words_of(str(value).partition("\n")[0])


class Effect(NamedTuple):
    """`crowded out`: it made, or joined, an item for which the list in `paths` had no room.
    `counted`: it changed the fields in `paths`. `kept`: it changed the state, but not the data.
    `ignored`: it changed nothing but what any line does, such as the count of lines in `paths`.
    """

    kind: Literal["crowded out", "counted", "kept", "ignored"]
    paths: tuple[Path, ...] = ()


def effect_of(timeline: Timeline, row: RecordRow) -> Effect:
    """For a record that was given to a hook and is no part of an item, in a finished timeline."""
    assert timeline.result
    position = row.position
    full = [
        p for p, items in lists_in(timeline.result.data).items() if _offered(items) > len(items)
    ]
    before, after = (
        _summary_of(timeline.result_after(count).data) for count in (position, position + 1)
    )
    changed = tuple(path for path in after if after[path] != before.get(path))
    if crowded := tuple(path for path in full if path in changed):
        return Effect("crowded out", crowded)
    if full and not (row.changed and changed):
        # It may be a line under a heading whose item was turned away.
        earlier = timeline.records(position - LINES_AROUND, position)
        later = timeline.records(position + 1, position + 1 + LINES_AROUND)
        if makes_a_difference(timeline, earlier, row.record, later, view=lists_in):
            return Effect("crowded out", tuple(full[:1]))
    if row.changed is False:
        return Effect("ignored", changed)
    return Effect("counted", changed) if changed else Effect("kept")


def _summary_of(data: Any) -> dict[Path, object]:
    """The data's scalars, and for each list the number of items that it was offered."""
    leaves = (leaf for leaf in leaves_in(data) if leaf[1] != {})
    return {path: _offered(value) if isinstance(value, list) else value for path, value in leaves}
