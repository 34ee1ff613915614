"""Finds the parts of a companion's state that grow in step with its input.

State that is bounded may still grow for a while, so the output is doubled again and again, and
only what has not levelled off by the end is named.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, MutableMapping, MutableSequence, Set
from contextlib import suppress
from itertools import count
from types import SimpleNamespace
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.debugger.snapshot import attributes, state_size
from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How, Launch
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.recording.observed_run import ObservedRun, Reading
from engine.recording.recording import Events
from engine.result.errors import FixtureError
from engine.result.limits import MIB
from engine.result.result import Result

_SAMPLE_BYTES = 8 * MIB  # of a longer recording, only the start is repeated
_FEWEST_RECORDS = 512  # in the first round, so that even slow growth shows
_NOISE = 32  # bytes; a number takes more room as it rises
_FEWEST_ROUNDS = 4


class Growth(NamedTuple):
    name: str
    records: int
    size: int  # bytes, after that many records; about half of it came with the second half
    needs_distinct: bool  # the same records again would not have shown it


def growth_in(observed: ObservedRun, reading: Reading) -> list[Growth]:
    sample = _sample(reading)
    if not sample:
        return []
    found = _Trial(reading, sample, numbered=False).run(observed)
    # A set of records looks bounded when it is given the same ones again.
    if hoards := _hoards(reading, sample) - {growth.name for growth in found}:
        numbered = _Trial(reading, sample, numbered=True).run(observed)
        found += [growth for growth in numbered if growth.name in hoards]
    return found


class _Trial:
    """One replay that feeds the sample until the state levels off or has had its chance to."""

    def __init__(self, reading: Reading, sample: dict[str, list[bytes]], numbered: bool) -> None:
        self._reading = reading
        self._sample = sample
        self._numbered = numbered
        self._copies = count()
        self._found: list[Growth] = []

    def run(self, observed: ObservedRun) -> list[Growth]:
        endless = self._reading.recording._replace(events=Events(self._events), encoding="utf-8")
        with suppress(FixtureError):  # a task may go on to a step that was never recorded
            observed.replacing({self._reading.place: endless}).replay(self)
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
        copies = -(-_FEWEST_RECORDS // sum(map(len, self._sample.values())))
        sizes: dict[str, int] = {}
        fed = 0
        for number in count(1):
            for chunk in self._chunks(copies << max(number - 2, 0)):
                fed += len(chunk.data)
                yield chunk
            before, sizes = sizes, _sizes(self._reducer.companion)
            gains = {name: size - before.get(name, 0) for name, size in sizes.items()}
            growing = [name for name, gain in gains.items() if gain > _NOISE]
            records = self._reducer.records
            if not growing or self._reducer.fault:
                break
            if number >= _FEWEST_ROUNDS and _is_enough(records, fed, max(gains.values())):
                self._found = [
                    Growth(name, records, sizes[name], self._numbered)
                    for name in growing
                    if gains[name] > sizes[name] / 4  # twice the input, nearly twice the size
                ]
                break
        yield Ending(How.CANCELLED)

    def _chunks(self, copies: int) -> Iterator[Chunk]:
        for stream, records in self._sample.items():
            delimiter, pending = self._reading.delimiter(stream), bytearray()
            for left in reversed(range(copies)):
                end = b" %d" % next(self._copies) * self._numbered + delimiter
                pending += end.join(records) + end
                if len(pending) >= READ_SIZE or not left:
                    yield Chunk(stream, bytes(pending))
                    pending.clear()


def _is_enough(records: int, fed: int, gain: int) -> bool:
    """Whether any bound that an author might have set would have been reached by now."""
    return records >= 500_000 or fed >= 128 * MIB or (records >= 20_000 and gain >= 2 * MIB)


def _sample(reading: Reading) -> dict[str, list[bytes]]:
    """The records of each stream that the hooks get. In document mode there is none."""
    streams = {stream: bytearray() for stream in reading.reducer.streams}
    for event in reading.recording.in_utf8().events:
        if isinstance(event, Chunk) and event.stream in streams:
            streams[event.stream] += event.data[: _SAMPLE_BYTES - len(streams[event.stream])]
    sample = {}
    for stream, data in streams.items():
        if data:
            delimiter = reading.delimiter(stream)
            records = bytes(data).removesuffix(delimiter).split(delimiter)
            sample[stream] = records[:-1] or records if len(data) == _SAMPLE_BYTES else records
    return sample


def _state(companion: object) -> dict[str, object]:
    """The instance's attributes, and the containers of its classes and its module."""
    cls = type(companion)
    owners = {f"{parent.__name__}.": parent for parent in cls.__mro__}
    shared = {
        prefix + name: value
        for prefix, owner in {**owners, "": sys.modules.get(cls.__module__)}.items()
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, MutableSequence | MutableMapping | set) and not name.startswith("__")
    }
    return shared | {f"self.{name}": value for name, value in attributes(companion).items()}


def _sizes(companion: object) -> dict[str, int]:
    return {
        name: state_size(SimpleNamespace(value=value), previews=False)
        for name, value in _state(companion).items()
    }


def _hoards(reading: Reading, sample: dict[str, list[bytes]]) -> set[str]:
    """The sets and dicts that are keyed by whole records, where the records mostly differ.

    Any other keys, and a tally's, may come from a small vocabulary that we must not add to.
    """
    records = [record for each in sample.values() for record in each]
    texts = {record.decode("utf-8", "surrogateescape").rstrip("\r") for record in records}
    if 2 * len(texts) <= len(records):
        return set()
    return {
        name
        for name, value in _state(reading.reducer.companion).items()
        if isinstance(value, Set | Mapping) and not _is_tally(value) and not texts.isdisjoint(value)
    }


def _is_tally(value: object) -> bool:
    return isinstance(value, Mapping) and all(type(n) is int for n in value.values())
