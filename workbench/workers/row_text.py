"""What a record's row shows. For a JSON record, that is what tells it from its neighbours."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from engine.authoring.companion import Record
from engine.result.clipping import shorten

_ROW_CHARACTERS = 500
_NEIGHBOURS = 4  # on each side
_MOST_FIELDS = 80
_VALUE_CHARACTERS = 100
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")

_Fields = dict[tuple[str, ...], str]


def row_texts(records: Sequence[Record]) -> list[str]:
    parsed = [_fields_of(record.text) if record.text[:1] == "{" else {} for record in records]
    texts = []
    for index, (record, fields) in enumerate(zip(records, parsed, strict=True)):
        around = parsed[max(index - _NEIGHBOURS, 0) : index] + parsed[index + 1 :][:_NEIGHBOURS]
        texts.append((_telling(fields, around) or record.text)[:_ROW_CHARACTERS])
    return texts


def _telling(fields: _Fields, around: list[_Fields]) -> str:
    """The first field, which tends to name the kind of record, then sentences, then the rest."""
    first = next((path for path in fields if not _TIME.match(fields[path])), ())

    def tells(path: tuple[str, ...]) -> bool:
        nearby = [other.get(path) for other in around if other and (path in other or path == first)]
        return nearby.count(fields[path]) < max(len(nearby), 1)

    telling = sorted(
        filter(tells, fields), key=lambda path: (path != first, " " not in fields[path], len(path))
    )
    # Every record has its own time, which says little of it.
    timeless = [path for path in telling if not _TIME.match(fields[path])]
    return "  ".join(f"{path[-1]}: {fields[path]}" for path in timeless or telling)


@lru_cache(256)
def _fields_of(text: str) -> _Fields:
    try:
        return dict(islice(_flattened(json.loads(text), ()), _MOST_FIELDS))
    except (ValueError, RecursionError):
        return {}


def _flattened(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flattened(member, (*path, key))
    elif isinstance(value, list):
        for member in value[:1]:
            yield from _flattened(member, path)
    elif value is not None:
        text = value.strip().partition("\n")[0] if isinstance(value, str) else json.dumps(value)
        if text:
            yield path, shorten(text, _VALUE_CHARACTERS)
