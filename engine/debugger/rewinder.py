"""Gives the reducer as it stood after any number of records.

Copying a state costs about a hundred times what reducing a record does, so checkpoints are sparse,
and a seek replays forward from the nearest one. A state that cannot be copied has none, and is
replayed from the start. One step in the app is several seeks to nearly the same place, so a long
seek leaves one more checkpoint just short of its goal.
"""

import time
from bisect import bisect_right
from collections.abc import Callable

from engine.debugger.record_store import RecordStore, Scratch
from engine.debugger.snapshot import freeze, thaw
from engine.execution.reducer import Reducer

_LONGEST_REPLAY = 0.002  # seconds of reducing between checkpoints
_COST_RATIO = 5  # or this many times what the last one cost, when the state is large
_NEAR = 64  # records


class Rewinder:
    def __init__(self, store: RecordStore, scratch: Scratch, fresh: Callable[[], Reducer]) -> None:
        self._store = store
        self._scratch = scratch
        self._fresh = fresh
        self._counts: list[int] = []
        self._places: list[tuple[int, int]] = []
        self._credit = 0.0
        self._spare: tuple[int, Reducer] | None = None
        self._recent: tuple[int, bytes] | None = None

    def offer(self, count: int, reducer: Reducer, seconds: float) -> None:
        """`reducer` has taken `count` records, the last of them in `seconds`."""
        self._credit += seconds
        if self._credit < 0:
            return
        started = time.perf_counter()
        if frozen := freeze(reducer):
            self._counts.append(count)
            self._places.append(self._scratch.put(frozen))
        self._credit = -max(_LONGEST_REPLAY, _COST_RATIO * (time.perf_counter() - started))

    def seek(self, count: int) -> Reducer:
        """A reducer that has taken `count` records, and is the caller's to use up."""
        reached, reducer = self._nearest(count)
        if count - reached > 2 * _NEAR:
            self._replay(reducer, reached, count - _NEAR)
            reached = count - _NEAR
            if frozen := freeze(reducer):
                self._recent = reached, frozen
        self._replay(reducer, reached, count)
        return reducer

    def give_back(self, count: int, reducer: Reducer) -> None:
        """Keep a reducer that has taken `count` records: the next seek is usually just ahead."""
        self._spare = count, reducer

    def _nearest(self, count: int) -> tuple[int, Reducer]:
        """The reducer to be had that has taken the most records, up to `count`."""
        index = bisect_right(self._counts, count) - 1
        reached, frozen = self._counts[index] if index >= 0 else 0, None
        if self._recent and reached <= self._recent[0] <= count:
            reached, frozen = self._recent
        if self._spare and reached <= self._spare[0] <= count:
            spare, self._spare = self._spare, None
            return spare
        if frozen is None and index >= 0:
            frozen = self._scratch.get(*self._places[index])
        reducer = frozen and thaw(frozen)
        return (reached, reducer) if reducer else (0, self._fresh())

    def _replay(self, reducer: Reducer, start: int, stop: int) -> None:
        for block in self._store.blocks(start, stop):
            reducer.take(block)
