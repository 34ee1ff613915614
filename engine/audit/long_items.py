"""Finds a list, or a text of many lines, that grows without bound inside one item.

A Preview bounds the number of items and not their size. Repeating the whole output would not show
this, since each copy starts new items. So the one record that fed the list is repeated in place.
"""

from collections.abc import Iterator
from typing import Any

from engine.audit.finding import CURES, Finding
from engine.audit.injection import records_of, stuttered
from engine.recording.observed_run import ObservedRun, Reading, observe
from engine.result.errors import FixtureError

COPIES = 2_000  # twice the most that a Preview can hold

_MOST_FIELDS = 4


def long_items(observed: ObservedRun, reading: Reading) -> Iterator[Finding]:
    last_members = {field: members[-1] for field, members in _lists(reading.result.data)}
    for field, member in list(last_members.items())[:_MOST_FIELDS]:
        if not (source := _source_of(member, reading)):
            continue
        try:
            again = observe(
                observed.replacing({reading.place: stuttered(reading, *source, COPIES)})
            )
        except FixtureError:  # a task may go on to a step that was never recorded
            continue
        results = [each.result for each in again.readings if each.place == reading.place]
        lists = [members for each in results for at, members in _lists(each.data) if at == field]
        if (longest := max(map(len, lists), default=0)) >= COPIES:
            message = (
                f"{field} grows without bound inside one item: it has {longest:,} entries "
                f"when one record comes {COPIES:,} times."
            )
            yield Finding("unbounded-item", field, ("repeated",), message, CURES["long item"])


def _lists(value: Any, field: str = "Data") -> Iterator[tuple[str, list[Any]]]:
    """Each list inside an item that is not empty. A text counts as the list of its lines."""
    in_item = "[*]" in field
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _lists(member, f"{field}.{key}")
    elif isinstance(value, list):
        if in_item and value:
            yield field, value
        for member in value:
            yield from _lists(member, f"{field}[*]")
    elif in_item and isinstance(value, str) and "\n" in value:
        yield field, [line for line in value.split("\n") if line.strip()] or [""]


def _source_of(member: object, reading: Reading) -> tuple[str, int] | None:
    """The stream and index of the last record that holds the most of the member's values."""
    values = [text.encode("utf-8", "replace") for text in _texts(member) if text]
    best, source = 1, None
    for stream, records in records_of(reading).items():
        for index, record in enumerate(records):
            if (held := sum(len(value) for value in values if value in record)) >= best:
                best, source = held, (stream, index)
    return source


def _texts(value: object) -> list[str]:
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [text for member in members for text in _texts(member)]
    return [str(value).strip()]
