"""Finds what grows in step with the output: a part of the state, or a list inside one item.

State that is bounded may still grow for a while, so the output is doubled again and again, and
only what has not levelled off by the end is named. That would not show a list inside an item, since
each copy starts new items. So there the one record that fed the list is repeated in place.
"""

import math
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from itertools import count
from typing import Any

from engine.audit.finding import CURES, Finding
from engine.audit.injection import records_of, stuttered
from engine.debugger.growth import Sizes, in_step, part_sizes, parts_of_state, risen
from engine.debugger.words import scalars_in
from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How
from engine.recording.observing import ObservedRun, Reading, ReadingCollector, observe
from engine.recording.recording import Events
from engine.result.errors import FixtureError
from engine.result.limits import MIB

_FEWEST_RECORDS = 512  # in the first round, so that even slow growth shows
_FEWEST_ROUNDS = 4
COPIES = 2_000  # twice the most that a Preview can hold
_MOST_FIELDS = 4


def unbounded_state(observed: ObservedRun, reading: Reading) -> list[Finding]:
    sample = records_of(reading)
    if not sample:
        return []
    found = _growing_parts(observed, reading, sample, numbered=False)
    # A set of records looks bounded when it is given the same ones again.
    if names := _keyed_by_record(reading, sample) - {finding.field for finding in found}:
        numbered = _growing_parts(observed, reading, sample, numbered=True)
        found += [finding for finding in numbered if finding.field in names]
    return found


def _growing_parts(
    observed: ObservedRun, reading: Reading, sample: dict[str, list[bytes]], numbered: bool
) -> list[Finding]:
    """From one replay that feeds the sample until the state levels off or has had its chance to.

    With `numbered`, each copy of a record ends in a number, so that no two are the same.
    """
    collector, numbers = ReadingCollector(), count()
    found: list[Finding] = []

    def chunks(copies: int) -> Iterator[Chunk]:
        for stream, records in sample.items():
            delimiter, pending = reading.delimiter(stream), bytearray()
            for left in reversed(range(copies)):
                end = b" %d%b" % (next(numbers), delimiter) if numbered else delimiter
                pending += end.join(records) + end
                if len(pending) >= READ_SIZE or not left:
                    yield Chunk(stream, bytes(pending))
                    pending.clear()

    def events() -> Iterator[Event]:
        """Each chunk has been reduced by the time that the next is asked for."""
        copies = math.ceil(_FEWEST_RECORDS / sum(map(len, sample.values())))
        rounds: list[Sizes] = [{}]
        fed = 0
        for number in count(1):
            for chunk in chunks(copies << max(number - 2, 0)):
                fed += len(chunk.data)
                yield chunk
            reducer = collector.reducer
            rounds.append(part_sizes(reducer.companion))
            gains = risen(*rounds[-2:])
            if not gains or reducer.fault:
                break
            if number >= _FEWEST_ROUNDS and _is_enough(reducer.records, fed, max(gains.values())):
                after = f"{reducer.records:,} {'distinct records' if numbered else 'records'}"
                found.extend(_grows(n, rounds[-1][n], after) for n in in_step(*rounds[-3:]))
                break
        yield Ending(How.CANCELLED)

    endless = reading.recording._replace(events=Events(events), encoding="utf-8")
    with suppress(FixtureError):  # a task may go on to a step that was never recorded
        observe(observed.replacing(reading, endless), collector)
    return found


def _grows(name: str, size: int, after: str) -> Finding:
    message = (
        f"{name} grows in step with the output when the recording is repeated: "
        f"{size:,} bytes after {after}."
    )
    return Finding("unbounded-state", name, ("repeated",), message, CURES["growth"])


def _is_enough(records: int, fed: int, gain: int) -> bool:
    """Whether any bound that an author might have set would have been reached by now."""
    return records >= 500_000 or fed >= 128 * MIB or (records >= 20_000 and gain >= 2 * MIB)


def _keyed_by_record(reading: Reading, sample: dict[str, list[bytes]]) -> set[str]:
    """The sets and dicts that are keyed by whole records, where the records mostly differ.

    Any other keys, and a tally's, may come from a small vocabulary that we must not add to.
    """
    records = [record for each in sample.values() for record in each]
    texts = {record.decode("utf-8", "surrogateescape").rstrip("\r") for record in records}
    if 2 * len(texts) <= len(records):
        return set()
    return {
        name
        for name, value in parts_of_state(reading.reducer.companion).items()
        if isinstance(value, Set | Mapping) and not _is_tally(value) and not texts.isdisjoint(value)
    }


def _is_tally(value: object) -> bool:
    return isinstance(value, Mapping) and all(type(n) is int for n in value.values())


def long_items(observed: ObservedRun, reading: Reading) -> Iterator[Finding]:
    last_members = {field: members[-1] for field, members in _lists(reading.result.data)}
    for field, member in list(last_members.items())[:_MOST_FIELDS]:
        if not (source := _source_of(member, reading)):
            continue
        try:
            again = observe(observed.replacing(reading, stuttered(reading, *source, COPIES)))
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
    values = [str(value).strip().encode("utf-8", "replace") for value in scalars_in(member)]
    best, source = 1, None
    for stream, records in records_of(reading).items():
        for index, record in enumerate(records):
            if (held := sum(len(value) for value in values if value in record)) >= best:
                best, source = held, (stream, index)
    return source
