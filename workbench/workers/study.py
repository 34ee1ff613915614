"""What the inspector works out about one timeline while nobody is waiting for it.

Invariant: `advance` does only a little, so that a key press is never far from being answered.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from engine.authoring.companion import Record
from engine.debugger.blind_spots import BlindSpot, search_blind_spots
from engine.debugger.effects import Effect, effect_of
from engine.debugger.filtered_records import FilteredRecords
from engine.debugger.origins import Origins
from engine.debugger.timeline import RecordRow, Timeline
from engine.result.result import Result
from workbench.workers.messages import RecordKind
from workbench.workers.row_text import ROW_CHARACTERS

_RECORDS_WORTH_SHOWING = 50


class Study:
    def __init__(self, timeline: Timeline, refine: Callable[[Result], Result]) -> None:
        self.blind_spots: list[BlindSpot] = []
        self.origins: Origins | None = None  # once the timeline has ended
        self.is_done = False
        self._timeline = timeline
        self._refine = refine
        self._steps = self._work()
        self._selections: dict[RecordKind, FilteredRecords] = {}

    @property
    def progress(self) -> object:
        traced = len(self.origins.item_of) if self.origins else 0
        return self.is_done, len(self.blind_spots), traced // _RECORDS_WORTH_SHOWING

    def advance(self) -> bool:
        """False if there is nothing to do, now or any more."""
        if self.is_done or not self._timeline.result:
            return False
        next(self._steps)
        return True

    def selection(self, kind: RecordKind) -> FilteredRecords:
        timeline = self._timeline
        if kind not in self._selections:
            self._selections[kind] = {
                "changed": FilteredRecords(timeline, lambda row: row.changed is not False),
                "ignored": FilteredRecords(timeline, _is_ignored),
                "suspect": FilteredRecords(timeline, self._is_suspect, self._may_hold_a_suspect),
            }[kind]
        return self._selections[kind]

    def effect(self, row: RecordRow) -> Effect | None:
        """None where the record has an item, or may yet turn out to, or no hook had it."""
        is_known = self.is_done and self.origins and row.position not in self.origins.item_of
        is_reduced = row.given and not self._timeline.fault
        return effect_of(self._timeline, row) if is_known and is_reduced else None

    def _work(self) -> Iterator[None]:
        self.origins = Origins(self._timeline, self._refine)
        found = []
        for spot in search_blind_spots(self._timeline):
            if spot:
                record = Record(spot.record.stream, spot.record.text[:ROW_CHARACTERS])
                found.append(spot._replace(record=record))
            yield
        self.blind_spots = found
        self._selections.pop("suspect", None)
        yield from self.origins.trace_all()
        self.is_done = True
        yield

    def _is_suspect(self, row: RecordRow) -> bool:
        return row.is_problem or self._has_blind_spot(row.position, row.position + 1)

    def _may_hold_a_suspect(self, start: int, stop: int) -> bool:
        timeline = self._timeline
        pieces = range(
            timeline.store.piece_number(start), timeline.store.piece_number(stop - 1) + 1
        )
        return not timeline.troubled_pieces.isdisjoint(pieces) or self._has_blind_spot(start, stop)

    def _has_blind_spot(self, start: int, stop: int) -> bool:
        index = bisect_left(self.blind_spots, start, key=lambda spot: spot.position)
        return index < len(self.blind_spots) and self.blind_spots[index].position < stop


def _is_ignored(row: RecordRow) -> bool:
    return row.changed is False and not row.is_problem
