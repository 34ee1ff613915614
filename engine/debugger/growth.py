"""Measures a companion's state, and says which parts of it grow in step with the input.

The inspector and the audit both judge by `in_step`. They differ only in how much they feed.
"""

import sys
from bisect import bisect_right
from collections.abc import MutableMapping, MutableSequence
from typing import NamedTuple

from engine.debugger.state import attributes, shape_attributes, size_of, state_size

Sizes = dict[str, int]  # bytes, by the name of a part of the state

_NOISE = 32  # bytes; a number takes more room as it rises
_SAMPLE_RATIO = 1.1  # sampling geometrically keeps the cost within ten times that of the last
_FEWEST_RECORDS = 100  # to judge by


def parts_of_state(companion: object) -> dict[str, object]:
    """The instance's attributes, and the containers of its classes and its module."""
    cls = type(companion)
    owners = {f"{parent.__name__}.": parent for parent in cls.__mro__}
    shared = {
        prefix + name: value
        for prefix, owner in {**owners, "": sys.modules.get(cls.__module__)}.items()
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, MutableSequence | MutableMapping | set) and not name.startswith("__")
    }
    return shared | {f"self.{name}": value for name, value in attributes(companion).items()}


def part_sizes(companion: object) -> Sizes:
    """Previews are left out, since they stop growing when they are full. So do a shape's tables."""
    bounded = {f"self.{name}" for name in shape_attributes(companion)}
    parts = parts_of_state(companion)
    return {name: size_of(parts[name], previews=False) for name in parts if name not in bounded}


def risen(before: Sizes, after: Sizes) -> Sizes:
    """The parts that have grown, and by how much."""
    gains = {name: size - before.get(name, 0) for name, size in after.items()}
    return {name: gain for name, gain in gains.items() if gain > _NOISE}


def in_step(quarter: Sizes, half: Sizes, whole: Sizes) -> list[str]:
    """Given the sizes after these shares of the input: the parts that grow as it does.

    Such a part rose in both stretches, and the second half of the input brought more than a quarter
    of its size. A table of keys that fills up early does neither.
    """
    earlier, later = risen(quarter, half), risen(half, whole)
    return [name for name, gain in later.items() if name in earlier and gain > whole[name] / 4]


class _SizeSample(NamedTuple):
    records: int
    size: int  # with the previews
    parts: Sizes


class SizeHistory(NamedTuple):
    sizes: tuple[int, ...]  # bytes, at even steps through the run
    unbounded: bool  # it grows in step with the input


class GrowthMeter:
    def __init__(self, companion: object) -> None:
        self._companion = companion
        self._samples: list[_SizeSample] = []
        self.sample(0)

    def offer(self, records: int) -> None:
        if records > self._samples[-1].records * _SAMPLE_RATIO:
            self.sample(records)

    def sample(self, records: int) -> None:
        companion = self._companion
        self._samples.append(_SizeSample(records, state_size(companion), part_sizes(companion)))

    def growth(self, points: int) -> SizeHistory:
        records = self._samples[-1].records
        sizes = tuple(self._at(records * step // (points - 1)).size for step in range(points))
        growing = in_step(*(self._at(records // share).parts for share in (4, 2, 1)))
        return SizeHistory(sizes, records >= _FEWEST_RECORDS and bool(growing))

    def _at(self, records: int) -> _SizeSample:
        return self._samples[bisect_right(self._samples, records, key=lambda s: s.records) - 1]
