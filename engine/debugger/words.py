"""Says whether a record and a piece of data hold the same words.

A companion splits, unquotes and reorders what it reads, so texts are compared by their words alone.
"""

import re
from collections.abc import Iterator
from typing import Any

from engine.authoring.companion import Record

Words = frozenset[str]

_WORD = re.compile(r"\w+")
_MOST_READ = 20_000  # characters of one text


def words_of(text: object) -> Words:
    return frozenset(_WORD.findall(str(text)[:_MOST_READ].lower()))


def words_of_record(record: Record) -> Words:
    """A JSON record is read by its values, so that its keys and escapes are not among them."""
    parsed = record.json if record.text.startswith(("{", "[")) else None
    return words_of(record.plain) if parsed is None else words_of_value(parsed)


def words_of_value(value: Any) -> Words:
    return Words().union(*map(words_of, scalars_in(value)))


def scalars_in(value: Any) -> Iterator[str | float]:
    """The strings and numbers of plain data, at any depth."""
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from scalars_in(member)
    elif value is not None and not isinstance(value, bool):
        yield value
