"""Writes any data as text: an object's short values on one line, then its longer parts."""

from collections.abc import Iterator
from typing import Any

from engine.envelope.cut import Path, dotted
from engine.envelope.excerpt import COUNT_KEYS
from engine.envelope.sanitized import SanitizedResult
from engine.envelope.text.items import inline
from engine.envelope.text.lines import ours, split_lines, theirs
from engine.envelope.text.listing import ExcerptListing, ItemListing, Listing

_SHORT_LIST = 80
_CLAIMS = ("Complete", "AnswerComplete")

Part = tuple[str, Path] | Listing  # a line with the path of what it shows, or a list


class DataWriter:
    def __init__(self, result: SanitizedResult) -> None:
        self._result = result
        self._previews = {each.path: each for each in result.previews}
        outermost = (each.path for each in result.previews if each.outer is None and each.total)
        self._holders = {path[:depth] for path in outermost for depth in range(1, len(path))}

    def parts(self) -> Iterator[Part]:
        data, path = self._result.data, self._result.format.data_path
        if data in ({}, [], "") and not self._lost(path):
            yield ours("The data is empty."), path
        elif data is not None:
            yield from self._value(data, path, "")

    def _value(self, value: Any, path: Path, name: str) -> Iterator[Part]:
        if isinstance(value, dict):
            yield from self._object(value, path, name)
        elif path in self._holders:  # the budget trims each preview in it, so each gets its lines
            for index, member in enumerate(value):
                yield from self._value(member, (*path, index), dotted((*path[1:], index)))
        elif isinstance(value, list):
            preview, complete = self._previews.get(path), self._result.complete
            yield ItemListing(value, path, name, self._lost, preview, complete)
        else:
            if name:
                yield ours(f"{name}:"), path
            yield from (
                (theirs(line), path) for line in split_lines(inline(value, path, self._lost))
            )

    def _object(self, value: dict[str, Any], path: Path, name: str) -> Iterator[Part]:
        excerpt = self._result.excerpts.get((*path, "Items"))
        members = {
            key: member
            for key, member in value.items()
            if not _goes_without_saying(key, value, len(path) == 1, self._lost((*path, key)))
            and not (excerpt and key in (*COUNT_KEYS, "Items"))
        }
        longer = {key: each for key, each in members.items() if self._is_long(each, (*path, key))}
        if pairs := [self._pair(key, value, path) for key in members if key not in longer]:
            yield ours(f"{name}: {', '.join(pairs)}" if name else ", ".join(pairs)), path
        # Objects are mostly counters, which belong with the short values.
        keys = sorted(longer, key=lambda key: not self._is_flat(longer[key], (*path, key)))
        unnamed = not name  # lines that follow only our own need no name
        if excerpt and unnamed and not all(self._is_flat(longer[k], (*path, k)) for k in keys):
            name_of_excerpt = "Output"
        else:
            name_of_excerpt = name
        for key in keys:
            plain = key == "Items" and unnamed and isinstance(longer[key], list)
            label = "" if plain else dotted((*path[1:], key)) or '""'
            yield from self._value(longer[key], (*path, key), label)
            unnamed = unnamed and self._is_flat(longer[key], (*path, key))
        if excerpt:
            yield ExcerptListing(value["Items"], (*path, "Items"), name_of_excerpt, excerpt)

    def _pair(self, key: str, holder: dict[str, Any], path: Path) -> str:
        value, observed = holder[key], holder.get(f"Observed{key}")
        if value is None and type(observed) is int:
            return f"{key}=unknown (at least {observed})"
        if value is None:
            # Only data that calls itself complete can mean "there is none" by null.
            known = self._result.complete and self._result.declared_complete
            return f"{key}={'none' if known and not key.endswith('Count') else 'unknown'}"
        return f"{key}={inline(value, (*path, key), self._lost)}"

    def _is_long(self, value: Any, path: Path) -> bool:
        """Whether it needs lines of its own."""
        if isinstance(value, str):
            return "\n" in value
        if not isinstance(value, list):
            return isinstance(value, dict) and bool(value)
        if path in self._previews:
            return self._previews[path].total > 0
        nested = any(isinstance(each, dict | list) or self._is_long(each, path) for each in value)
        return nested or sum(len(str(each)) + 2 for each in value) > _SHORT_LIST

    def _is_flat(self, value: Any, path: Path) -> bool:
        """Whether it is an object that takes just one line."""
        return (
            isinstance(value, dict)
            and (*path, "Items") not in self._result.excerpts
            and not any(self._is_long(each, (*path, key)) for key, each in value.items())
        )

    def _lost(self, path: Path) -> int:
        preview = self._previews.get(path)
        return preview.total - len(preview.items) if preview else 0


def _goes_without_saying(key: str, holder: dict[str, Any], is_root: bool, lost: int) -> bool:
    """An envelope says when it is incomplete, and `_pair` gives the lower bound of a count."""
    value = holder[key]
    if key in _CLAIMS:
        return isinstance(value, bool) and (value or is_root)
    if key == "Items" and is_root and len(holder) > 2:
        return value == [] and not lost
    if value == [] and is_root and holder.get("Items"):  # a side list, such as a tool's notes
        return not lost
    exact = key.removeprefix("Observed")
    return exact != key and type(value) is int and holder.get(exact, "") in (None, value)
