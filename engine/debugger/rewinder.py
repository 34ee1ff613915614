"""Gives the reducer as it stood after any number of records.

Copying a state costs about a hundred times what reducing a record does, so checkpoints are sparse,
and a seek replays forward from the nearest one. A state that cannot be copied has none, and is
replayed from the start.
"""

import time
from bisect import bisect_right
from collections.abc import Callable

from engine.debugger.record_store import RecordStore, Scratch
from engine.debugger.snapshot import freeze, thaw
from engine.execution.reducer import Reducer

_LONGEST_REPLAY = 0.002  # seconds of reducing between checkpoints
_COST_RATIO = 5  # or this many times what the last one cost, when the state is large


class Rewinder:
    def __init__(self, store: RecordStore, scratch: Scratch, fresh: Callable[[], Reducer]) -> None:
        self._store = store
        self._scratch = scratch
        self._fresh = fresh
        self._counts: list[int] = []
        self._places: list[tuple[int, int]] = []
        self._credit = 0.0
        self._spare: tuple[int, Reducer] | None = None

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
        nearest = bisect_right(self._counts, count) - 1
        reached = self._counts[nearest] if nearest >= 0 else 0
        if self._spare and reached <= self._spare[0] <= count:
            (reached, reducer), self._spare = self._spare, None
        elif nearest < 0 or not (reducer := thaw(self._scratch.get(*self._places[nearest]))):
            reached, reducer = 0, self._fresh()
        for block in self._store.blocks(reached, count):
            reducer.take(block)
        return reducer

    def give_back(self, count: int, reducer: Reducer) -> None:
        """Keep a reducer that has taken `count` records: the next seek is usually just ahead."""
        self._spare = count, reducer
