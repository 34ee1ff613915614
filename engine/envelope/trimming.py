"""The first rung of the ladder: the order in which previews give up their items.

The lowest priority gives way first, and among equals the preview with the most bytes. Sizes are
kept by arithmetic, so that trying a step costs the same however large the data is.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from engine.envelope.layout import Kept
from engine.envelope.portions import Portions


class Trimming:
    """A preview inside another goes with the item that holds it: only the outermost are trimmed."""

    def __init__(self, portions: dict[int, Portions]) -> None:
        self.untrimmed: Kept = {index: each.whole for index, each in portions.items()}
        self.emptied: Kept = dict.fromkeys(portions, 0)
        # A step can make a list smaller, as when a short line closes a gap. Sorting by the largest
        # size so far keeps each preview's steps in their order.
        steps = sorted(
            (each.preview.priority, -size, index, -step)
            for index, each in portions.items()
            for step, size in enumerate(accumulate(each.sizes[1:], max), 1)
        )
        self._order = [index for _, _, index, _ in steps]  # the preview that gives way at each step
        changes = (
            portions[index].sizes[-back - 1] - portions[index].sizes[-back]
            for _, _, index, back in steps
        )
        whole = sum(each.sizes[-1] for each in portions.values())
        self._bytes = list(accumulate(changes, initial=whole))  # before each step, and after all

    def steps(self, most_bytes: int) -> Iterator[tuple[Kept, int]]:
        """Each state with its previews' bytes, from the first in which they fit `most_bytes`."""
        end = len(self._bytes)
        first = next((step for step, size in enumerate(self._bytes) if size <= most_bytes), end)
        given_up = Counter(self._order[:first])
        kept = {index: whole - given_up[index] for index, whole in self.untrimmed.items()}
        for step in range(first, end):
            yield dict(kept), self._bytes[step]
            if step < len(self._order):
                kept[self._order[step]] -= 1
