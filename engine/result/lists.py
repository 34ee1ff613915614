"""Finds and replaces the lists in plain data."""

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any

from engine.result.preview import PreviewList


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

    A list is a preview again if it stands where one stood or, having moved, equals one.
    """
    previews = [each for each in previews_in(source) if each]
    done: dict[tuple[int, int], Any] = {}  # so that shared parts cost one visit

    def visit(value: Any, old: Any) -> Any:
        if not isinstance(value, list | dict):
            return value
        if (pair := (id(value), id(old))) not in done:
            done[pair] = in_dict(value, old) if isinstance(value, dict) else in_list(value, old)
        return done[pair]

    def in_dict(value: dict[Any, Any], old: Any) -> dict[Any, Any]:
        old = old if isinstance(old, dict) else {}
        return {key: visit(part, old.get(key)) for key, part in value.items()}

    def in_list(value: list[Any], old: Any) -> list[Any]:
        if not isinstance(old, list):
            old = next((each for each in previews if each == value), [])
        items = list(map(visit, value, chain(old, repeat(None))))
        return PreviewList.of(old, items) if isinstance(old, PreviewList) else items

    return visit(data, source)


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
