"""How the size of a companion's state moved over a run."""

from bisect import bisect_right
from typing import NamedTuple

from engine.debugger.snapshot import state_size

_SAMPLE_RATIO = 1.1  # sampling geometrically keeps the cost within ten times that of the last
_FEWEST_RECORDS = 100  # to judge by
_BYTES_PER_RECORD = 0.5


class _Sample(NamedTuple):
    records: int
    size: int
    size_without_previews: int


class SizeHistory(NamedTuple):
    sizes: tuple[int, ...]  # bytes, at even steps through the run
    unbounded: bool  # it grows in step with the input


class GrowthMeter:
    def __init__(self, companion: object) -> None:
        self._companion = companion
        self._samples: list[_Sample] = []
        self.sample(0)

    def offer(self, records: int) -> None:
        if records > self._samples[-1].records * _SAMPLE_RATIO:
            self.sample(records)

    def sample(self, records: int) -> None:
        sizes = state_size(self._companion), state_size(self._companion, previews=False)
        self._samples.append(_Sample(records, *sizes))

    def growth(self, points: int) -> SizeHistory:
        last = self._samples[-1]
        sizes = tuple(self._at(last.records * step // (points - 1)).size for step in range(points))
        # Two stretches must both rise: a table of keys that fills up early levels off.
        quarter, half = self._at(last.records // 4), self._at(last.records // 2)
        rising = _rises(quarter, half) and _rises(half, last)
        return SizeHistory(sizes, last.records >= _FEWEST_RECORDS and rising)

    def _at(self, records: int) -> _Sample:
        return self._samples[bisect_right(self._samples, records, key=lambda s: s.records) - 1]


def _rises(before: _Sample, after: _Sample) -> bool:
    grown = after.size_without_previews - before.size_without_previews
    return grown > _BYTES_PER_RECORD * (after.records - before.records)
