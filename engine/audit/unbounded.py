"""Finds what grows in step with the output: a part of the state, or a list inside one item.

State that is bounded may still grow for a while, so the output is doubled again and again, and
only what has not levelled off by the end is named. That would not show a list inside an item, since
each copy starts new items. So there the one record that fed the list is repeated in place.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from itertools import count
from typing import Any

from engine.audit.finding import CURES, Finding
from engine.audit.injection import records_of, stuttered
from engine.authoring.companion import Block
from engine.debugger.growth import Sizes, in_step, part_sizes, parts_of_state, risen
from engine.debugger.words import scalars_in
from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How, Launch
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.recording.recording import Events, ObservedRun, Reading, observe
from engine.result.errors import FixtureError
from engine.result.limits import MIB
from engine.result.result import Result

_FEWEST_RECORDS = 512  # in the first round, so that even slow growth shows
_FEWEST_ROUNDS = 4
COPIES = 2_000  # twice the most that a Preview can hold
_MOST_FIELDS = 4


def unbounded_state(observed: ObservedRun, reading: Reading) -> list[Finding]:
    sample = records_of(reading)
    if not sample:
        return []
    found = _Trial(reading, sample, numbered=False).run(observed)
    # A set of records looks bounded when it is given the same ones again.
    if names := _keyed_by_record(reading, sample) - {finding.field for finding in found}:
        numbered = _Trial(reading, sample, numbered=True).run(observed)
        found += [finding for finding in numbered if finding.field in names]
    return found


class _Trial:
    """One replay that feeds the sample until the state levels off or has had its chance to.

    With `numbered`, each copy of a record ends in a number, so that no two are the same.
    """

    def __init__(self, reading: Reading, sample: dict[str, list[bytes]], numbered: bool) -> None:
        self._reading = reading
        self._sample = sample
        self._numbered = numbered
        self._copies = count()
        self._found: list[Finding] = []

    def run(self, observed: ObservedRun) -> list[Finding]:
        endless = self._reading.recording._replace(events=Events(self._events), encoding="utf-8")
        with suppress(FixtureError):  # a task may go on to a step that was never recorded
            observed.replacing(self._reading, endless).replay(self)
        return self._found

    def begin(
        self, launch: Launch, invocation: Invocation, reducer: Reducer
    ) -> Callable[[Block], None]:
        self._reducer = reducer
        return reducer.take

    def end(self, result: Result) -> None:
        pass

    def _events(self) -> Iterator[Event]:
        """Each chunk has been reduced by the time that the next is asked for."""
        copies = math.ceil(_FEWEST_RECORDS / sum(map(len, self._sample.values())))
        rounds: list[Sizes] = [{}]
        fed = 0
        for number in count(1):
            for chunk in self._chunks(copies << max(number - 2, 0)):
                fed += len(chunk.data)
                yield chunk
            rounds.append(part_sizes(self._reducer.companion))
            gains = risen(*rounds[-2:])
            if not gains or self._reducer.fault:
                break
            records = self._reducer.records
            if number >= _FEWEST_ROUNDS and _is_enough(records, fed, max(gains.values())):
                self._found = [self._finding(n, rounds[-1][n]) for n in in_step(*rounds[-3:])]
                break
        yield Ending(How.CANCELLED)

    def _finding(self, name: str, size: int) -> Finding:
        records = f"{self._reducer.records:,} {'distinct records' if self._numbered else 'records'}"
        message = (
            f"{name} grows in step with the output when the recording is repeated: "
            f"{size:,} bytes after {records}."
        )
        return Finding("unbounded-state", name, ("repeated",), message, CURES["growth"])

    def _chunks(self, copies: int) -> Iterator[Chunk]:
        for stream, records in self._sample.items():
            delimiter, pending = self._reading.delimiter(stream), bytearray()
            for left in reversed(range(copies)):
                end = b" %d%b" % (next(self._copies), delimiter) if self._numbered else delimiter
                pending += end.join(records) + end
                if len(pending) >= READ_SIZE or not left:
                    yield Chunk(stream, bytes(pending))
                    pending.clear()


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
