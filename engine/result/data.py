"""Turns whatever an author returns into plain Python values.

Invariant: plain data holds only dicts, lists, strings, numbers, booleans and None, and no cycle.
A list that came from a preview is a PreviewList.
"""

import enum
import os
import re
from collections import deque
from collections.abc import (
    AsyncIterable,
    Awaitable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    MappingView,
    Set,
)
from itertools import chain, count
from typing import Any

from engine.redaction.secrets import Redactor, governing_key, key_of
from engine.result.preview import Preview, PreviewList

# Far past any format's depth limit, which is the one that readers meet, and safe to recurse to.
_DEEPEST = 100


class UnreadValue(TypeError):
    """The data holds a generator or the like, whose items nobody has read."""

    def __init__(self, value: object) -> None:
        self.kind = type(value).__name__
        self.path = ""

    def __str__(self) -> str:
        return f"Data{self.path} is a {self.kind} object. Give a list or a Preview of its items."


def plain_data(value: object) -> Any:
    """A plain copy of `value`. Raises UnreadValue."""
    return _Copier(None).copy(value, None, 0)


def redacted_data(data: object, redactor: Redactor) -> Any:
    """A plain copy with no secret in any string or key."""
    return _Copier(redactor).copy(data, None, 0)


def distinct_key(key: str, taken: Collection[Any]) -> str:
    """Two keys that read alike once they are cleaned stay two keys."""
    numbered = (f"{key} #{number}" for number in count(len(taken) + 1))
    return next(name for name in chain([key], numbered) if name not in taken)


class _Copier:
    def __init__(self, redactor: Redactor | None) -> None:
        self.redactor = redactor
        self.open: set[int] = set()
        # Copying a shared part once keeps the work linear. Holding the original pins its id.
        self.done: dict[tuple[int, str | None], tuple[object, Any]] = {}

    def copy(self, value: Any, key: str | None, depth: int, place: object = None) -> Any:
        """`place` is the value's key or index in what holds it."""
        kind = type(value)
        if kind is str:
            return self.redactor.clean(value, key) if self.redactor else value
        if value is None or kind in (int, float, bool):
            return value
        if id(value) in self.open:
            return "[cycle]"
        if depth > _DEEPEST:
            return "[too deep]"
        memo = id(value), key
        if memo not in self.done:
            self.open.add(id(value))
            try:
                self.done[memo] = value, self._convert(value, key, depth + 1)
            except UnreadValue as error:
                if place is not None:
                    error.path = (f"[{place}]" if type(place) is int else f".{place}") + error.path
                raise
            except Exception:  # reading a foreign object runs its author's code
                self.done[memo] = value, _marker(value)
            self.open.remove(id(value))
        return self.done[memo][1]

    def _convert(self, value: Any, key: str | None, depth: int) -> Any:
        if isinstance(value, Mapping):
            return self._object(value, key, depth)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self._object(dict(zip(value._fields, value, strict=True)), key, depth)
        if isinstance(value, list | tuple | deque | MappingView | Preview):
            items = [self.copy(item, key, depth, at) for at, item in enumerate(value)]  # type: ignore[arg-type]
            is_preview = isinstance(value, Preview | PreviewList)
            return PreviewList.of(value, items) if is_preview else items  # type: ignore[arg-type]
        if isinstance(value, Set):
            return _in_order([self.copy(item, key, depth) for item in value])
        if hasattr(type(value), "__dataclass_fields__"):
            from dataclasses import fields  # slow to import, and loaded by now if it is needed

            names = (field.name for field in fields(value))
            return self._object({name: getattr(value, name) for name in names}, key, depth)
        return self.copy(_scalar(value), key, depth)

    def _object(self, fields: Mapping[Any, Any], outer: str | None, depth: int) -> dict[Any, Any]:
        copied: dict[Any, Any] = {}
        for key, value in fields.items():
            if type(key) is not str:
                name = self.copy(key, None, depth)
            else:
                name = self.redactor.clean_name(key) if self.redactor else key
            if isinstance(name, list | dict) or name in copied:
                name = distinct_key(str(name), copied)
            governing = governing_key(outer, key_of(key, fields)) if self.redactor else None
            copied[name] = self.copy(value, governing, depth, name)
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
    if isinstance(value, Iterator | AsyncIterable | Awaitable):
        raise UnreadValue(value)
    text = value.isoformat() if hasattr(value, "isoformat") else str(value)
    if not re.search(" at 0x[0-9a-f]+", text):
        return text
    if isinstance(value, Iterable):
        raise UnreadValue(value)
    return _marker(value)  # an address would make two replays differ


def _marker(value: object) -> str:
    return f"[{type(value).__name__} object]"
