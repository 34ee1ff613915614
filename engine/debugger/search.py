"""Finds records of a kind in a timeline: the next one, or all of them."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from engine.debugger.timeline import RecordRow, Timeline
from engine.execution.events import STDERR

_RECORDS_AT_ONCE = 64

# What a RecordRow says besides its place and its record: (given, changed, unrecognized, raised).
_Marks = tuple[bool, bool | None, bool, bool]


class Query(NamedTuple):
    """`text` is what to look for, or the attribute to watch (empty: any)."""

    kind: Literal["text", "change", "stderr"]
    text: str = ""


def search(
    timeline: Timeline,
    query: Query,
    start: int,
    backwards: bool = False,
    abandoned: Callable[[], bool] = lambda: False,
) -> int | None:
    """The nearest match after `start`, which is itself the last to be tried."""
    store = timeline.store
    if not len(store):
        return None
    step, origin = -1 if backwards else 1, store.piece_number(min(max(start, 0), len(store) - 1))
    for distance in range(store.piece_count + 1):
        if abandoned():
            break
        found = list(_matches(timeline, query, (origin + distance * step) % store.piece_count))
        for index in found[::step]:
            if distance or (index - start) * step > 0:
                return index
    return None


def records_holding(timeline: Timeline, text: str) -> Iterator[int]:
    for number in range(timeline.store.piece_count):
        yield from _matches(timeline, Query("text", text), number)


def _matches(timeline: Timeline, query: Query, number: int) -> Iterator[int]:
    piece = timeline.store.piece(number)
    if query.kind == "stderr" and piece.stream == STDERR:
        yield from range(piece.first, piece.stop)
    elif query.kind == "change" and piece.stream in timeline.streams:
        yield from timeline.changes(query.text or None, piece.first, piece.stop)
    elif query.kind == "text":
        (block,) = timeline.store.blocks(piece.first, piece.stop)
        text = block.data.decode("utf-8", "surrogateescape")
        if query.text == query.text.lower():  # a capital letter asks for the exact case
            text = text.lower()
        if query.text in text:
            records = text.split(block.delimiter.decode())[:-1]
            yield from (n for n, each in enumerate(records, piece.first) if query.text in each)


class FilteredRecords:
    """Those of one kind, found a few at a time so that a long run never keeps a caller waiting.

    Memory holds nine bytes for each. `worth_reading` can rule a range of records out without their
    being replayed.
    """

    def __init__(
        self,
        timeline: Timeline,
        wanted: Callable[[RecordRow], bool],
        worth_reading: Callable[[int, int], bool] = lambda start, stop: True,
    ) -> None:
        self._read = 0  # records
        self._timeline = timeline
        self._wanted = wanted
        self._worth_reading = worth_reading
        self._positions = array("q")
        self._marks = bytearray()  # for each position, an index into the next
        self._distinct_marks: list[_Marks] = []

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def is_complete(self) -> bool:
        return self._read == len(self._timeline)

    @property
    def percent_read(self) -> int:
        return 100 if self.is_complete else 100 * self._read // len(self._timeline)

    def advance(self) -> None:
        start, self._read = self._read, min(self._read + _RECORDS_AT_ONCE, len(self._timeline))
        if self._worth_reading(start, self._read):
            for row in filter(self._wanted, self._timeline.rows(start, self._read)):
                if (marks := row[2:]) not in self._distinct_marks:
                    self._distinct_marks.append(marks)
                self._positions.append(row.position)
                self._marks.append(self._distinct_marks.index(marks))

    def nearest(self, position: int) -> int:
        """The index of the first record found from `position` on, else of the last; -1 if none."""
        return min(bisect_left(self._positions, position), len(self) - 1)

    def rows(self, start: int, stop: int) -> list[RecordRow]:
        """By their indexes among the records found."""
        span = slice(max(start, 0), stop)
        return [
            RecordRow(position, self._timeline.record(position), *self._distinct_marks[marks])
            for position, marks in zip(self._positions[span], self._marks[span], strict=True)
        ]
