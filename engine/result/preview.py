"""A bounded list of examples that knows how many it was offered, and such lists in plain data."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, Literal

from engine.result.limits import MAX_ITEMS
from engine.result.scope import current_scope


class Preview:
    """Examples, written as a JSON array. Under a tight budget they are the first thing trimmed.

    It holds the run's max-items, or `limit` if that is lower. `total` counts every item offered.
    It is emptied before a preview of higher `priority` loses an item. `shorten` names a key of
    its items whose text the budget may cut short, where it would otherwise drop the item.

    `keep` says whether the first or the last items stay. Raises ValueError for any other word, and
    for a negative limit.
    """

    __slots__ = ("_items", "_ranked", "keep", "limit", "priority", "shorten", "total")

    def __init__(
        self,
        limit: int | None = None,
        keep: Literal["first", "last"] = "first",
        priority: float = 0,
        shorten: str | None = None,
    ) -> None:
        if keep not in ("first", "last"):
            raise ValueError(f'keep must be "first" or "last", not {keep!r}')
        if limit is not None and limit < 0:
            raise ValueError(f"limit cannot be negative, and is {limit}")
        scope = current_scope()
        limits = [value for value in (limit, scope.max_items) if value is not None]
        # Items that the run will skip are held too: which they are is known only at the end.
        self.limit = min(limits, default=MAX_ITEMS.default) + scope.skip
        self.keep = keep
        self.priority = _number("priority", priority)
        self.shorten = shorten
        self.total = 0
        self._items: deque[Any] = deque(maxlen=self.limit)
        # From the first rank on, the items are here instead: a heap of (rank, tie-break, item)
        # whose root is the next to go.
        self._ranked: list[tuple[float, int, Any]] | None = None

    @property
    def full(self) -> bool:
        """Whether `add` would only count. Never so with ranks, or when keeping the last."""
        return self.keep == "first" and self._ranked is None and len(self._items) == self.limit

    def wants(self, rank: float = 0) -> bool:
        """Whether an item of this rank would get in now. If not, `skip` it and save building it."""
        ranked = self._ranked
        if len(ranked or self._items) < self.limit:
            return True
        lowest = ranked[0][0] if ranked else 0
        return self.limit > 0 and (rank > lowest or (rank == lowest and self.keep == "last"))

    def add(self, item: object, rank: float = 0) -> None:
        """Offer an item. The highest ranks are kept, and `keep` decides between equal ones."""
        self.total += 1
        if rank != 0 or self._ranked is not None:
            self._add_ranked(item, _number("rank", rank))
        elif len(self._items) < self.limit or self.keep == "last":
            self._items.append(item)

    def skip(self, n: int = 1) -> None:
        """Count `n` items without building them. Raises ValueError if `n` is negative."""
        if n < 0:
            raise ValueError(f"cannot skip {n} items")
        self.total += n

    def __iter__(self) -> Iterator[Any]:
        """In the order offered."""
        if self._ranked is None:
            return iter(self._items)
        return map(itemgetter(2), self._ranked_in_order())

    def __len__(self) -> int:
        return len(self._items if self._ranked is None else self._ranked)

    def __repr__(self) -> str:
        return f"<Preview: {len(self):,} of {self.total:,}>"

    def _add_ranked(self, item: object, rank: float) -> None:
        sign = -1 if self.keep == "first" else 1
        if self._ranked is None:
            self._ranked = [(0, sign * place, old) for place, old in enumerate(self._items)]
            heapq.heapify(self._ranked)
            self._items.clear()
        push = heapq.heappush if len(self._ranked) < self.limit else heapq.heappushpop
        push(self._ranked, (rank, sign * self.total, item))

    def _ranked_in_order(self) -> list[tuple[float, int, Any]]:
        return sorted(self._ranked or (), key=itemgetter(1), reverse=self.keep == "first")


class PreviewList(list[Any]):
    """A preview as it stands in plain data: an ordinary list that knows what it left out."""

    def __init__(
        self,
        items: Iterable[Any] = (),
        lost: int = 0,
        keep: str = "first",
        priority: float = 0,
        ranks: tuple[float, ...] = (),
        counted: bool = True,
        mapped: bool = False,
        shorten: str | None = None,
        skipped: int = 0,
    ) -> None:
        super().__init__(items)
        self.lost = lost  # items that were offered and are not here, the skipped ones included
        self.keep = keep
        self.priority = priority
        self.mapped = mapped  # a map made it from the items of previews
        self.shorten = shorten
        self.skipped = skipped
        self._ranks = ranks
        self._counted = counted
        self._length = len(self)

    @classmethod
    def of(cls, preview: "Preview | PreviewList", items: Iterable[Any]) -> "PreviewList":
        """`preview` with `items` in the places of its own."""
        if isinstance(preview, Preview):
            ranks = tuple(rank for rank, _, _ in preview._ranked_in_order())
            lost = preview.total - len(preview)
            return cls(items, lost, preview.keep, preview.priority, ranks, shorten=preview.shorten)
        same = cls(items)
        vars(same).update(vars(preview))
        return same

    @property
    def counted(self) -> bool:
        """Whether its length and `lost` add up to a true total.

        Not so once a task or a map has added or removed items: nobody knows what it would have
        done with the lost ones.
        """
        return self._counted and not (self.lost and len(self) != self._length)

    @property
    def ranks(self) -> tuple[float, ...]:
        """One for each item, or none."""
        return self._ranks if len(self._ranks) == len(self) else ()

    def best_first(self) -> list[int]:
        """The places of the items, from the last that a budget takes to the first."""
        places = range(len(self))[:: 1 if self.keep == "first" else -1]
        ranks = self.ranks
        return sorted(places, key=ranks.__getitem__, reverse=True) if ranks else list(places)

    def skipping(self, count: int) -> "PreviewList":
        """Without the `count` items that an envelope shows soonest."""
        return self._only(self.best_first()[count:], skipped=min(count, len(self)))

    def best(self, count: int) -> "PreviewList":
        """Only the `count` items that an envelope shows soonest."""
        return self._only(self.best_first()[:count], self.skipped)

    def _only(self, places: list[int], skipped: int) -> "PreviewList":
        places, ranks = sorted(places), self.ranks
        return PreviewList(
            (self[place] for place in places),
            self.lost + len(self) - len(places),
            self.keep,
            self.priority,
            tuple(ranks[place] for place in places) if ranks else (),
            self.counted,
            shorten=self.shorten,
            skipped=skipped,
        )


# JMESPath knows an array by the name of its class, and would refuse `length(Items)`.
PreviewList.__name__ = "list"


def _number(name: str, value: float) -> float:
    if not isinstance(value, int | float) or value != value:
        raise TypeError(f"{name} must be a number, not {value!r}")
    return value


def lists_in(data: Any, into_previews: bool = True) -> Iterator[list[Any]]:
    """Each list once, however many parts share it, and before those that it holds."""
    seen: set[int] = set()
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list | dict) and id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, dict):
                waiting += reversed(value.values())
                continue
            yield value
            if into_previews or not isinstance(value, PreviewList):
                waiting += reversed(value)


def previews_in(data: Any, into_previews: bool = True) -> list[PreviewList]:
    return [each for each in lists_in(data, into_previews) if isinstance(each, PreviewList)]


def has_lost_items(data: Any) -> bool:
    return any(preview.lost for preview in previews_in(data))


def skipping(data: Any, count: int) -> Any:
    """The data with each outermost preview started `count` items later."""
    return _replaced(data, lambda old: old.skipping(count) if type(old) is PreviewList else None)


def without_previews(data: Any) -> Any:
    """A copy in which every list is exactly a `list`."""
    return _replaced(data, lambda _: None)


def with_previews(data: Any, source: Any) -> Any:
    """Undoes `without_previews(source)`, whatever a program has done to the data since.

    A list that the program has changed can still be trimmed, but its total is no longer known.
    """
    if isinstance(data, dict) and isinstance(source, dict):
        return {key: with_previews(part, source.get(key)) for key, part in data.items()}
    if not (isinstance(data, list) and isinstance(source, list)):
        return data
    if data == source:
        return source
    if isinstance(source, PreviewList):
        return PreviewList(data, 0, source.keep, source.priority, counted=not source.lost)
    return list(map(with_previews, data, chain(source, repeat(None))))


def with_mapped_previews(mapped: Any, source: Any) -> Any:
    """A map's data, in which a new list is a preview if the map had previews to make it from.

    So `Items[].Path` is trimmed to the budget as `Items` is, and is not dropped whole.
    """
    previews = [each for each in previews_in(source, into_previews=False) if each]
    plain = [each for each in lists_in(source, into_previews=False) if type(each) is list]
    counted = not has_lost_items(source)

    def as_preview(new: list[Any]) -> list[Any] | None:
        if isinstance(new, PreviewList) or new in plain:
            return new
        if any(inner in previews for inner in previews_in(new, into_previews=False)):
            return None  # as in `[Lines, Items]`, where Items is what gives way
        like = next((each for each in previews if len(each) == len(new)), PreviewList())
        return PreviewList(new, 0, like.keep, like.priority, like.ranks, counted, mapped=True)

    return _replaced(mapped, as_preview) if previews else mapped


def _replaced(data: Any, replace: Callable[[list[Any]], list[Any] | None]) -> Any:
    """A copy. Where `replace` gives None for a list, it is asked about those inside."""
    done: dict[int, Any] = {}  # so that shared parts cost one visit

    def visit(value: Any) -> Any:
        if not isinstance(value, list | dict):
            return value
        if id(value) not in done:
            if isinstance(value, dict):
                done[id(value)] = {key: visit(part) for key, part in value.items()}
            else:
                new = replace(value)
                done[id(value)] = list(map(visit, value)) if new is None else new
        return done[id(value)]

    return visit(data)
