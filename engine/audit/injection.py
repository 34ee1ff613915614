"""Derives from a recording the bad conditions that authors never record.

Invariant: a derived recording is computed as it is read, so memory does not follow its size.
"""

import re
import signal
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from engine.execution.events import READ_SIZE, Chunk, Ending, Event, How
from engine.recording.observing import Reading, observe
from engine.recording.recording import RecordedRun, Recording, joined_reads
from engine.result import codes
from engine.result.errors import FixtureError
from engine.result.limits import MIB

# The conditions that stop a run early, and how it then ends.
STOPS = {
    "cut-short": Ending(How.CANCELLED, signal=int(signal.SIGINT)),
    "killed": Ending(How.EXITED, codes.STATUS_SIGNAL_BASE + 9),  # SIGKILL
    "timed-out": Ending(How.TIMED_OUT),
}

_COPIES = 10
_SAMPLE_BYTES = 8 * MIB
_MOST_SPLITS = 20_000  # a read for each of a million records would take minutes to replay
# Short words, since many an honest pattern takes quadratic time on one long word.
_PADDING = b" padding" * (READ_SIZE // 8)


def first_bytes(reading: Reading, streams: Iterable[str], size: int) -> dict[str, bytearray]:
    """The first `size` bytes of each, in UTF-8."""
    starts = {stream: bytearray() for stream in streams}
    for event in reading.recording.in_utf8().events:
        if isinstance(event, Chunk) and event.stream in starts:
            starts[event.stream] += event.data[: size - len(starts[event.stream])]
            if min(map(len, starts.values())) == size:
                break
    return starts


def records_of(reading: Reading) -> dict[str, list[bytes]]:
    """Those at the start of each stream that the hooks get. In document mode there is none."""
    sample = {}
    for stream, data in first_bytes(reading, reading.reducer.streams, _SAMPLE_BYTES).items():
        if data:
            delimiter = reading.delimiter(stream)
            records = bytes(data).removesuffix(delimiter).split(delimiter)
            is_cut = len(data) == _SAMPLE_BYTES and len(records) > 1
            sample[stream] = records[:-1] if is_cut else records
    return sample


def stopped(reading: Reading, ending: Ending, share: float = 0.5, whole: bool = True) -> Recording:
    """The first `share` of the output, then `ending`. With `whole`, no record is cut in two."""

    def edit(events: Iterable[Event]) -> Iterator[Event]:
        chunks = (event for event in events if isinstance(event, Chunk))
        size = sum(len(chunk.data) for chunk in chunks if chunk.stream in reading.streams)
        room, now = int(size * share), 0
        for event in events:
            if isinstance(event, Ending):
                break
            now, counted = event.at_ms, event.stream in reading.streams
            if counted and len(event.data) > room:
                if whole:
                    room = event.data.rfind(reading.delimiter(event.stream), 0, room) + 1
                yield event._replace(data=event.data[:room])
                break
            room -= len(event.data) if counted else 0
            yield event
        yield ending._replace(at_ms=now)

    return reading.recording.in_utf8().edited(edit)


def oversized(reading: Reading, stream: str, hidden: bytes | None = None) -> Recording:
    """The stream's first record, padded past the limit.

    With `hidden`, a new record comes first instead, which holds those bytes past the limit.
    """
    delimiter = reading.delimiter(stream)
    filler = _PADDING.replace(delimiter, b"_")

    def padding(at_ms: int, last: bytes) -> Iterator[Chunk]:
        for start in range(0, reading.limit + 1, len(filler)):
            yield Chunk(stream, filler[: reading.limit + 1 - start], at_ms)
        yield Chunk(stream, last, at_ms)

    def edit(events: Iterable[Event]) -> Iterator[Event]:
        rest = iter(events)
        if hidden is not None:
            yield from padding(0, b" " + hidden.replace(delimiter, b" ") + delimiter)
            yield from rest
        for event in rest:
            if isinstance(event, Ending):
                yield from padding(event.at_ms, delimiter)
                yield event
            elif event.stream == stream and (end := event.data.find(delimiter)) >= 0:
                yield event._replace(data=event.data[:end])
                yield from padding(event.at_ms, event.data[end:])
                yield from rest
            else:
                yield event

    return reading.recording.in_utf8().edited(edit)


def repeated(reading: Reading, copies: int = _COPIES) -> Recording:
    def edit(events: Iterable[Event]) -> Iterator[Event]:
        start = 0
        for remaining in reversed(range(copies)):
            last_reads: dict[str, bytes] = {}
            for event in events:
                now = start + event.at_ms
                if isinstance(event, Chunk) and event.data:
                    last_reads[event.stream] = event.data
                if isinstance(event, Chunk) or not remaining:
                    yield event._replace(at_ms=now)
            for stream, data in last_reads.items():
                delimiter = reading.delimiter(stream)
                if remaining and not data.endswith(delimiter):  # or it would run into the next copy
                    yield Chunk(stream, delimiter, now)
            start = now

    return reading.recording.in_utf8().edited(edit)


def stuttered(reading: Reading, stream: str, index: int, copies: int) -> Recording:
    """The stream's record with that index, counted from 0, comes `copies` more times in a row.

    The copies go in front of it, since it may be the last and have no delimiter.
    """
    delimiter = reading.delimiter(stream)
    record = records_of(reading)[stream][index] + delimiter

    def edit(events: Iterable[Event]) -> Iterator[Event]:
        rest, to_pass = iter(events), index
        for event in rest:
            if isinstance(event, Chunk) and event.stream == stream:
                *before, after = event.data.split(delimiter, to_pass)
                if len(before) == to_pass:
                    yield event._replace(data=event.data[: len(event.data) - len(after)])
                    yield from [event._replace(data=record)] * copies
                    yield event._replace(data=after)
                    yield from rest
                    return
                to_pass -= len(before)
            yield event

    return reading.recording.in_utf8().edited(edit)


def split(reading: Reading) -> Recording:
    """A read ends just before each delimiter, so every block holds one record."""

    def edit(events: Iterable[Event]) -> Iterator[Event]:
        left, now = _MOST_SPLITS, -1
        for event in events:
            if isinstance(event, Ending):
                yield event
                return
            before_delimiter = b"(?=" + re.escape(reading.delimiter(event.stream)) + b")"
            pieces = re.split(before_delimiter, event.data, maxsplit=left) if left else [event.data]
            left -= len(pieces) - 1
            for piece in filter(None, pieces):
                now = max(now + 1, event.at_ms)  # a fixture joins the reads of one millisecond
                yield Chunk(event.stream, piece, now)

    return reading.recording.edited(edit)


def joined(reading: Reading) -> Recording:
    """Reads are as large as they can be while the streams keep their order."""
    return reading.recording.edited(partial(joined_reads, across_times=True))


def _oversized_anywhere(reading: Reading) -> Recording:
    if not reading.streams:
        raise FixtureError("This companion reads no stream, so no record can be too long for it.")
    return oversized(reading, reading.streams[0])


class Injection(NamedTuple):
    """A bad condition that the app can put a run under."""

    description: str
    change: Callable[[Reading], Recording]

    def apply(self, run: RecordedRun) -> RecordedRun:
        """Replays the run once, to learn its companion's delimiter and limits.

        Raises FixtureError if the run cannot be replayed or started no command. In a task it
        changes the last step, on which no other step can depend.
        """
        observed = observe(run)
        if not observed.readings:
            raise FixtureError("This run started no command, so there is no output to change.")
        last = observed.readings[-1]
        return observed.replacing(last, self.change(last))


INJECTIONS = {
    "cut-short": Injection("cut short halfway", partial(stopped, ending=STOPS["cut-short"])),
    "killed": Injection("killed halfway", partial(stopped, ending=STOPS["killed"])),
    "timed-out": Injection("timed out halfway", partial(stopped, ending=STOPS["timed-out"])),
    "oversized-record": Injection("an oversized record", _oversized_anywhere),
    "read-boundaries": Injection("other read boundaries", split),
    "repeated": Injection(f"the recording repeated {_COPIES} times", repeated),
}
