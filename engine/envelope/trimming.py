"""The first rung of the ladder: the order in which previews give up their items.

Sizes are kept by arithmetic, so that trying a stage costs the same however large the data is.
"""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson

from engine.envelope.cut import Path
from engine.envelope.sanitize import Listed

# How many items each outermost preview shows, by its index among all the previews.
Kept = dict[int, int]


class Trimming:
    """A preview inside another is never the larger, so only outermost ones are trimmed."""

    def __init__(self, data: Any, previews: list[Listed]) -> None:
        self._data = data
        self._previews = previews
        self.untrimmed: Kept = {
            index: len(each.items) for index, each in enumerate(previews) if each.outer is None
        }
        self.emptied: Kept = dict.fromkeys(self.untrimmed, 0)
        self._order: list[int] = []  # the preview that gives way at each step
        self._bytes: list[int] = []  # of all items still shown, before each step and after the last
        self._plan()

    def _plan(self) -> None:
        sizes = {index: self._item_sizes(self._previews[index]) for index in self.untrimmed}
        heap = [(-sum(each), index) for index, each in sizes.items() if each]
        heapq.heapify(heap)
        self._bytes.append(-sum(size for size, _ in heap))
        while heap:
            size, index = heapq.heappop(heap)
            freed = sizes[index].pop()
            self._order.append(index)
            self._bytes.append(self._bytes[-1] - freed)
            if sizes[index]:
                heapq.heappush(heap, (size + freed, index))

    @staticmethod
    def _item_sizes(preview: Listed) -> list[int]:
        """From the last item to go to the first, each but that last with its comma."""
        items = preview.items if preview.keep == "first" else reversed(preview.items)
        return [len(orjson.dumps(item)) + bool(rank) for rank, item in enumerate(items)]

    def steps(self, most_bytes: int) -> Iterator[tuple[Kept, int]]:
        """Each state with its items' bytes, from the first whose items fit in `most_bytes`."""
        first = bisect_left(self._bytes, -most_bytes, key=lambda size: -size)
        given_up = Counter(self._order[:first])
        kept = {index: count - given_up[index] for index, count in self.untrimmed.items()}
        for step in range(first, len(self._bytes)):
            yield dict(kept), self._bytes[step]
            if step < len(self._order):
                kept[self._order[step]] -= 1

    def data(self, kept: Kept) -> Any:
        """The data with its previews trimmed. Only the containers on their paths are copied."""
        root = [self._data]
        copied: set[int] = set()
        for index, count in kept.items():
            if count == self.untrimmed[index]:
                continue
            path: Path = (0, *self._previews[index].path[1:])
            holder: Any = root
            for part in path[:-1]:
                if id(holder[part]) not in copied:
                    holder[part] = holder[part].copy()
                    copied.add(id(holder[part]))
                holder = holder[part]
            holder[path[-1]] = self._previews[index].items[self.span(index, count)]
        return root[0]

    def span(self, index: int, count: int) -> slice:
        preview = self._previews[index]
        start = len(preview.items) - count if preview.keep == "last" else 0
        return slice(start, start + count)

    def relocate(self, path: Path, outer: int, kept: Kept) -> Path | None:
        """Where something inside the preview `outer` stands after trimming. None if it is gone."""
        depth = len(self._previews[outer].path)
        span, position = self.span(outer, kept[outer]), int(path[depth])
        if not span.start <= position < span.stop:
            return None
        return (*path[:depth], position - span.start, *path[depth + 1 :])
