"""A bounded list of examples that knows how many it was offered."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Literal

from engine.result import scope
from engine.result.limits import MAX_ITEMS


class Preview:
    """Examples, written as a JSON array. Under a tight budget they are the first thing trimmed.

    It holds the run's max-items, or `limit` if that is lower. `total` counts every item offered.
    """

    __slots__ = ("_items", "keep", "limit", "total")

    def __init__(self, limit: int | None = None, keep: Literal["first", "last"] = "first") -> None:
        if keep not in ("first", "last"):
            raise ValueError(f'keep must be "first" or "last", not {keep!r}')
        if limit is not None and limit < 0:
            raise ValueError(f"limit cannot be negative, and is {limit}")
        limits = [value for value in (limit, scope.max_items.get()) if value is not None]
        self.limit = min(limits, default=MAX_ITEMS.default)
        self.keep = keep
        self.total = 0
        self._items: deque[Any] = deque(maxlen=self.limit)

    @property
    def full(self) -> bool:
        """Whether `add` would only count. Never so when keeping the last: each item gets in."""
        return self.keep == "first" and len(self._items) == self.limit

    def add(self, item: object) -> None:
        self.total += 1
        if len(self._items) < self.limit or self.keep == "last":
            self._items.append(item)

    def skip(self, n: int = 1) -> None:
        """Count items without building them."""
        if n < 0:
            raise ValueError(f"cannot skip {n} items")
        self.total += n

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return f"<Preview: {len(self):,} of {self.total:,}>"
