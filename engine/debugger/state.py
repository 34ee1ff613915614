"""A companion's state in words, and what one record changed in it."""

import reprlib
from collections import deque
from collections.abc import Mapping, Set
from itertools import islice
from typing import Any, NamedTuple

from engine.debugger.snapshot import attributes, freeze
from engine.result.preview import Preview

_LARGE = 500  # members; past this a container is told apart by its size and its end
_MOST_PARTS = 6


class _Brief(reprlib.Repr):
    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """In the author's order, where reprlib would sort the keys."""
        shown = islice(x.items(), self.maxdict if level > 0 else 0)
        pairs = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in shown]
        return "{" + ", ".join(pairs + ["..."] * (len(x) > len(pairs))) + "}"


_brief = _Brief()
_brief.maxstring = _brief.maxother = 120
_brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxdict = _brief.maxdeque = 8
_brief.maxlevel = 3


class Attribute(NamedTuple):
    name: str
    value: str
    old: str | None = None  # set exactly when the record changed it; empty for a new member
    parts: tuple["Attribute", ...] = ()  # the members of a container that are new or changed


class Picture(NamedTuple):
    """One attribute at one moment, sharing nothing that the next record could change."""

    text: str
    fingerprint: object
    parts: dict[str, str]


def fingerprint(value: Any) -> object:
    """Equal for equal values, and cheap enough to take after every record."""
    if value is None or isinstance(value, str | int | bytes):
        return type(value), value
    if isinstance(value, Preview):
        return value.total, len(value)
    if isinstance(value, list | deque) and len(value) > _LARGE:
        return len(value), fingerprint(value[-1])
    if isinstance(value, Set) and len(value) > _LARGE:
        return len(value)
    return freeze(value) or _brief.repr(value)


def fingerprints(companion: object) -> dict[str, object]:
    return {name: fingerprint(value) for name, value in attributes(companion).items()}


def weight(taken: dict[str, object]) -> int:
    """How many bytes were copied to take these fingerprints."""
    return sum(len(each) for each in taken.values() if isinstance(each, bytes))


def pictures(companion: object) -> dict[str, Picture]:
    return {
        name: Picture(_describe(value), fingerprint(value), _parts(value))
        for name, value in attributes(companion).items()
    }


def compare(before: dict[str, Picture], after: dict[str, Picture]) -> list[Attribute]:
    unset = Picture("(unset)", object(), {})
    compared = []
    for name in before | after:
        old, new = before.get(name, unset), after.get(name, unset)
        if old.fingerprint == new.fingerprint:
            compared.append(Attribute(name, new.text))
            continue
        parts = (
            Attribute(key, new.parts[key], old.parts.get(key, ""))
            for key in new.parts
            if old.parts.get(key) != new.parts[key]
        )
        compared.append(Attribute(name, new.text, old.text, tuple(islice(parts, _MOST_PARTS))))
    return compared


def _describe(value: Any) -> str:
    if isinstance(value, Preview):
        return f"{len(value):,} of {value.total:,}"
    if isinstance(value, Mapping):
        shown = _brief.repr(dict(islice(value.items(), _brief.maxdict + 1)))
        return shown if len(value) <= _brief.maxdict else f"{len(value):,} keys: {shown}"
    if isinstance(value, list | deque | Set) and len(value) > _brief.maxlist:
        return f"{len(value):,} items: {_brief.repr(list(islice(value, _brief.maxlist + 1)))}"
    if not any("__repr__" in vars(cls) for cls in type(value).__mro__[:-1]):
        return f"{type(value).__name__} {_brief.repr(attributes(value))}"
    return _brief.repr(value)


def _parts(value: Any) -> dict[str, str]:
    if isinstance(value, Mapping):
        members = islice(value.items(), _LARGE)
        return {f"[{_brief.repr(key)}]": _brief.repr(member) for key, member in members}
    if isinstance(value, Preview) and value.keep == "last":
        return {f"[{value.total - 1}]": _brief.repr(item) for item in list(value)[-1:]}
    if isinstance(value, Preview | list | deque):
        items = list(value) if isinstance(value, Preview) else value
        return {f"[{len(items) - 1}]": _brief.repr(items[-1])} if items else {}
    return {f".{name}": _brief.repr(member) for name, member in attributes(value).items()}
