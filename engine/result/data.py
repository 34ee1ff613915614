"""Turns whatever an author returns into plain Python values, remembering which lists are previews.

Invariant: `Data.value` holds only dicts, lists, strings, numbers, booleans and None, and no cycle.
"""

import dataclasses
import enum
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, MappingView, Set
from itertools import chain, count
from typing import Any, NamedTuple

from engine.redaction.secrets import Redactor, governing_key
from engine.result.preview import Preview

# Far past any format's depth limit, which is the one that readers meet, and safe to recurse to.
_DEEPEST = 100


class Extent(NamedTuple):
    """Marks one list of the data as a preview."""

    items: list[Any]
    lost: int = 0
    keep: str = "first"
    counted: bool = True  # False where its items were made from only some of another list's


class Data(NamedTuple):
    value: Any
    previews: tuple[Extent, ...] = ()

    @property
    def lost_items(self) -> bool:
        return any(extent.lost for extent in self.previews)


def plain_data(
    value: object,
    previews: Iterable[Extent] = (),
    text: Callable[[str, str | None], str] | None = None,
) -> Data:
    """A plain copy of `value`.

    A list marked in `previews` stays a preview, so one that is passed on whole keeps its total.
    `text`, if given, rewrites each string; it is told the key that the string stands under.
    """
    copier = _Copier(previews, text, lambda key: text(key, None) if text else key)
    return Data(copier.copy(value, None, 0), tuple(copier.previews))


def redacted_data(data: Data, redactor: Redactor) -> Data:
    """A copy with no secret in any string or key."""
    copier = _Copier(data.previews, redactor.clean, redactor.clean_name)
    return Data(copier.copy(data.value, None, 0), tuple(copier.previews))


def distinct_key(key: str, taken: Collection[Any]) -> str:
    """Two keys that read alike once they are cleaned stay two keys."""
    numbered = (f"{key} #{number}" for number in count(len(taken) + 1))
    return next(name for name in chain([key], numbered) if name not in taken)


class _Copier:
    def __init__(
        self,
        previews: Iterable[Extent],
        text: Callable[[str, str | None], str] | None,
        key_text: Callable[[str], str],
    ) -> None:
        self.known = {id(extent.items): extent for extent in previews}
        self.text = text
        self.key_text = key_text
        self.previews: list[Extent] = []
        self.open: set[int] = set()
        # Copying a shared part once keeps the work linear. Holding the original pins its id.
        self.done: dict[tuple[int, str | None], tuple[object, Any]] = {}

    def copy(self, value: Any, key: str | None, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            return self.text(value, key) if self.text else value
        if value is None or kind in (int, float, bool):
            return value
        if id(value) in self.open:
            return "[cycle]"
        if depth > _DEEPEST:
            return "[too deep]"
        memo = id(value), key if self.text else None
        if memo not in self.done:
            self.open.add(id(value))
            try:
                self.done[memo] = value, self._convert(value, key, depth + 1)
            except Exception:  # reading a foreign object runs its author's code
                self.done[memo] = value, _marker(value)
            self.open.remove(id(value))
        return self.done[memo][1]

    def _convert(self, value: Any, key: str | None, depth: int) -> Any:
        if isinstance(value, Mapping):
            return self._object(value.items(), key, depth)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self._object(zip(value._fields, value, strict=True), key, depth)
        if isinstance(value, list | tuple | deque | MappingView | Preview):
            items = [self.copy(item, key, depth) for item in value]  # type: ignore[union-attr]
            if isinstance(value, Preview):
                self.previews.append(Extent(items, value.total - len(items), value.keep))
            elif id(value) in self.known:
                self.previews.append(self.known[id(value)]._replace(items=items))
            return items
        if isinstance(value, Set):
            return _in_order([self.copy(item, key, depth) for item in value])
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return self._object(((name, getattr(value, name)) for name in names), key, depth)
        return self.copy(_scalar(value), key, depth)

    def _object(
        self, pairs: Iterable[tuple[Any, Any]], outer: str | None, depth: int
    ) -> dict[Any, Any]:
        copied: dict[Any, Any] = {}
        for key, value in pairs:
            name = self.key_text(key) if type(key) is str else self.copy(key, None, depth)
            if isinstance(name, list | dict) or name in copied:
                name = distinct_key(str(name), copied)
            copied[name] = self.copy(value, governing_key(outer, key) if self.text else None, depth)
        return copied


def _in_order(items: list[Any]) -> list[Any]:
    """A set's own order changes from one process to the next."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _scalar(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, bytes | bytearray):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    text = value.isoformat() if hasattr(value, "isoformat") else str(value)
    # An address would make two replays differ.
    return _marker(value) if re.search(" at 0x[0-9a-f]+", text) else text


def _marker(value: object) -> str:
    return f"[{type(value).__name__} object]"
