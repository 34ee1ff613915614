"""Lists that are an excerpt of the command's output, and the gaps that they leave in it.

An excerpt is an object whose `Items` are `{Line, Text}` or `{Line, Text, Alike}`, in rising order
of `Line`, beside the output's length in `Lines` or `ObservedLines`.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from engine.envelope.cuts import Path

COUNT_KEYS = ("Lines", "ObservedLines")
_ITEM_KEYS = {"Line", "Text", "Alike"}
_PAGE = 50  # lines to suggest reading
_LEAD_IN = 10


class OutputExcerpt:
    def __init__(self, holder: dict[str, Any]) -> None:
        items = holder["Items"]
        best_first = getattr(items, "best_first", range(len(items)))  # a preview has its own order
        self._numbers = [items[at]["Line"] for at in best_first]
        self.exact = type(holder.get("Lines")) is int
        self.length: int = max([holder["Lines" if self.exact else "ObservedLines"], *self._numbers])

    def gaps(self, shown: Iterable[int]) -> Iterator[range]:
        """Before each of the lines `shown`, and after the last. A gap may be empty."""
        return (range(a + 1, b) for a, b in pairwise([0, *shown, self.length + 1]))

    @cached_property
    def splits(self) -> list[tuple[int, range]]:
        """Each line, best first, with the gap that it is in while only better lines are shown."""
        shown, splits = [0, self.length + 1], []
        for number in self._numbers:
            at = bisect_left(shown, number)
            splits.append((number, range(shown[at - 1] + 1, shown[at])))
            shown.insert(at, number)
        return splits

    def worth_reading(self, count: int) -> tuple[int, int] | None:
        """A page around the best line that is not among the `count` shown. None if all are."""
        if count < len(self._numbers):
            focus, gap = self.splits[count]
        elif gaps := [gap for gap in self.gaps(sorted(self._numbers)) if gap]:
            focus = self._numbers[0] if self._numbers else self.length
            gap = min(gaps, key=lambda gap: min(abs(focus - gap[0]), abs(focus - gap[-1])))
        else:
            return None
        first = max(gap[0], min(focus - _LEAD_IN, gap.stop - _PAGE))
        # A gap of a few lines is of little use without what follows it.
        return first, min(first + _PAGE - 1, gap[-1] if len(gap) >= _LEAD_IN else self.length)


def find_excerpts(value: Any, path: Path) -> Iterator[tuple[Path, OutputExcerpt]]:
    """Those in sanitized data, by the path of their `Items`."""
    if isinstance(value, dict):
        if is_excerpt(value):
            yield (*path, "Items"), OutputExcerpt(value)
        for key, member in value.items():
            yield from find_excerpts(member, (*path, key))


def is_excerpt(holder: Any) -> bool:
    if not isinstance(holder, dict):
        return False
    items, counts = holder.get("Items"), [holder.get(key) for key in COUNT_KEYS]
    if not isinstance(items, list) or not any(type(count) is int for count in counts):
        return False
    if not all(count is None or (type(count) is int and count >= 0) for count in counts):
        return False
    if not items:  # `Lines` may then belong to another list
        return sum(isinstance(member, list) for member in holder.values()) == 1
    return all(map(_is_line, items)) and all(
        a < b for a, b in pairwise([0, *(item["Line"] for item in items)])
    )


def _is_line(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and item.keys() <= _ITEM_KEYS
        and type(item.get("Line")) is int
        and item["Line"] < 2**62
        and isinstance(item.get("Text"), str)
        and type(item.get("Alike", 1)) is int
    )
