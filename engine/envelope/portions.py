"""The order in which one preview fills as the budget grows, and its size at each step.

Higher ranks come first, and are whole before a lower rank is shown. Items of equal rank share:
while one waits, none of the others grows past a quarter of the list. Each step shows all that the
step before it did.
"""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import groupby
from typing import Any, NamedTuple

from engine.envelope.cut import Cut
from engine.envelope.sanitize import SanitizedPreview

_SHARE = 4
_SMALL_ITEM = 200  # bytes that an item may take however short the list is


class Version(NamedTuple):
    """One way to show an item: whole, or shortened."""

    size: int
    item: Any
    lines: Sequence[str] = ()  # in the text format
    cut: Cut | None = None  # what it lacks; the path starts at the item


class Portions:
    """Step 0 shows nothing, and step `whole` everything.

    `versions` gives the item at a position, shortest first. `between` gives the bytes that stand
    between the best 0, 1, 2... items. Nothing is measured past `most_bytes`, where no budget
    reaches: one last step, which is too large for any, stands for all the rest.
    """

    def __init__(
        self,
        preview: SanitizedPreview,
        versions: Callable[[int], list[Version]],
        between: Sequence[int],
        most_bytes: int,
    ) -> None:
        self.preview = preview
        self.steps: list[tuple[int, Version]] = []  # the position that each step adds or lengthens
        self.sizes = [between[0]]
        self.counts = [0]
        self.shortened = [0]  # how many of the items shown are not whole
        self._item_bytes = 0
        shown: dict[int, Version] = {}
        for position, version in self._growth(versions):
            if self._item_bytes > most_bytes:
                self.sizes.append(max(self.sizes) + 1)
                self.counts.append(len(preview.items))
                self.shortened.append(0)
                break
            earlier = shown.get(position, Version(0, None))
            shown[position] = version
            self._item_bytes += version.size - earlier.size
            self.steps.append((position, version))
            self.sizes.append(self._item_bytes + between[len(shown)])
            self.counts.append(len(shown))
            self.shortened.append(self.shortened[-1] + bool(version.cut) - bool(earlier.cut))
        self.whole = len(self.sizes) - 1

    def shown(self, step: int) -> dict[int, Version]:
        """By position, in the order in which the items were offered."""
        return dict(sorted(dict(self.steps[:step]).items()))

    def _growth(self, versions: Callable[[int], list[Version]]) -> Iterator[tuple[int, Version]]:
        ranks = self.preview.ranks
        for _, equals in groupby(self.preview.best_first, key=lambda at: ranks[at] if ranks else 0):
            longer: list[tuple[int, int, int, Version]] = []  # a heap, the smallest on top
            for turn, position in enumerate(equals):
                shortest, *others = versions(position)
                yield position, shortest
                for version in others:
                    heappush(longer, (version.size, turn, position, version))
                while longer and longer[0][0] <= max(_SMALL_ITEM, self._item_bytes // _SHARE):
                    yield heappop(longer)[2:]
            while longer:
                yield heappop(longer)[2:]
