"""Finds the numbers in a companion's data, and tells the counts from the rest.

Data declares no types, so there are two kinds of evidence: a number that doubles when the output
does is a count, and so is one named like a count. In doubt, a number is not one.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

_COUNT_WORDS = {"count", "counts", "total", "totals", "num", "by"}
# A word that, anywhere in a name, shows that it promises no total of the whole output.
_NO_TOTAL = {
    *("observed", "shown", "returned", "kept", "omitted", "step", "steps", "alike"),
    *("first", "last", "latest", "current", "min", "max", "minimum", "maximum", "peak"),
    *("longest", "shortest", "largest", "smallest", "average", "mean", "median"),
}
# Last words that make a number a place, a label, a time or a rate.
_NOT_COUNTED = {
    *("line", "lineno", "column", "index", "offset", "position", "number", "no", "at"),
    *("id", "code", "status", "address", "seed", "progress", "speed"),
    *("ns", "us", "ms", "secs", "seconds", "minutes", "hours", "days", "elapsed"),
}
_DATES = {"created", "modified", "updated", "started", "finished", "ended"}


class Item(NamedTuple):
    """An item of a list, known by its strings: its index changes when the output does."""

    strings: tuple[str, ...]


Field = tuple[str | Item, ...]


def numbers_in(data: object) -> dict[Field, int]:
    return dict(_numbers(data, ()))


def is_count(field: Field, value: int, doubled: int | None) -> bool:
    """`doubled` is what the field holds when the output comes twice."""
    names = [words_of(part) for part in field if isinstance(part, str)]
    words = {word for name in names for word in name}
    last = names[-1][-1] if names and names[-1] else ""
    if words & _NO_TOTAL or last in _NOT_COUNTED:
        return False
    if doubled is not None and value < doubled and abs(doubled - 2 * value) <= 1:  # 1: a header
        return True
    if any(isinstance(part, Item) for part in field):
        return False  # a number in an example describes that example
    plural_or_participle = re.search(r"(?:[^su]s|ed)$", last) and last not in _DATES
    return bool(words & _COUNT_WORDS or plural_or_participle)


def written(field: Field) -> str:
    """As in Data.ByCode.E501, or Data.Files[src/a.py].Warnings."""
    parts = (f".{p}" if isinstance(p, str) else f"[{', '.join(p.strings)}]" for p in field)
    return "Data" + "".join(parts)


def _numbers(value: Any, field: Field) -> Iterator[tuple[Field, int]]:
    if type(value) is int:
        yield field, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _numbers(member, (*field, str(key)))
    elif isinstance(value, list):
        # A pair from `most_common` is a row too.
        rows = [dict(enumerate(row)) if isinstance(row, list) else row for row in value]
        labelled = [(_label(row), row) for row in rows if isinstance(row, dict)]
        uses = Counter(label for label, _ in labelled)
        for label, row in labelled:
            if label.strings and uses[label] == 1:
                yield from _numbers(row, (*field, label))


def _label(row: dict[Any, Any]) -> Item:
    return Item(tuple(value for value in row.values() if isinstance(value, str)))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
