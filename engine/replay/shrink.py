"""Cuts a failing run to the fewest records that fail in the same way.

Invariant: what is returned was replayed, and failed as the whole run did. Unless time ran out,
no single record can be taken from it.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from engine import codes
from engine.errors import FixtureError
from engine.execution.events import STREAMS, Chunk, Ending, Event
from engine.replay.recording import RecordedRun
from engine.replay.survey import Reading, Survey, survey
from engine.result import Result

SEARCH_SECONDS = 60


class Shrunk(NamedTuple):
    run: RecordedRun
    records_before: int
    records_after: int


class _Read(NamedTuple):
    """The read in which a record ended. Records that arrived together stay together."""

    place: int
    number: int
    stream: str
    at_ms: int


_Record = tuple[_Read, bytes]  # with its delimiter, if it had one


def shrink(run: RecordedRun, seconds: float = SEARCH_SECONDS) -> Shrunk:
    """Raises FixtureError if the run does not fail. After `seconds`, gives the best so far."""
    give_up = time.monotonic() + seconds
    whole = survey(run)
    if whole.result.outcome == codes.SUCCESS:
        raise FixtureError(
            "This run does not fail, so there is nothing to shrink. Record one that does."
        )
    wanted = _failure(whole)
    endings: dict[int, Ending] = {}
    records = {each.place: list(_records(each, endings)) for each in whole.readings}
    everything = [record for each in records.values() for record in each]

    def fails(kept: Sequence[_Record]) -> bool:
        try:
            return _failure(survey(_keeping(whole, kept, endings))) == wanted
        except FixtureError:  # the task now asks for a step that was never recorded
            return False

    # Where a hook raised, its record alone is usually enough. That spares the search, each of
    # whose trials would have to wait out a hook that loops.
    culprits = [record for each in whole.readings for record in _culprit(each, records[each.place])]
    start = next((kept for kept in (culprits, everything) if fails(kept)), None)
    if start is None:
        raise FixtureError(
            "This run did not fail in the same way when it was replayed again. Check its "
            "encoding, and use `workbench audit` to see whether its companion is deterministic."
        )
    fewest = _fewest(start, fails, give_up)
    small = survey(_keeping(whole, fewest, endings))
    used = small.run._replace(recordings=[each.recording for each in small.readings])
    return Shrunk(used, len(everything), len(fewest))


def _fewest(
    kept: list[_Record], fails: Callable[[Sequence[_Record]], bool], give_up: float
) -> list[_Record]:
    """Delta debugging: drop each stretch that is not needed, then try stretches half as long."""
    length = len(kept)
    while kept:
        length = (min(length, len(kept)) + 1) // 2
        before = len(kept)
        # From the end: what follows a failure is never needed, and costs the most to replay.
        for start in reversed(range(0, before, length)):
            if time.monotonic() > give_up:
                return kept
            if fails(without := kept[:start] + kept[start + length :]):
                kept = without
        if length == 1 and len(kept) == before:
            break
    return kept


def _failure(surveyed: Survey) -> object:
    """Every task fails with one code, so the way in which its steps failed counts too."""
    steps = {(each.recording.step, _way(each.result)) for each in surveyed.readings}
    return _way(surveyed.result), {(step, way) for step, way in steps if step and way}


def _way(result: Result) -> tuple[object, ...]:
    if not result.error:
        return ()
    way = (result.outcome, result.error["Code"])
    if not (fault := result.provenance.fault):
        return way
    # Where a loop happened to be stopped differs from one replay to the next.
    return (*way, fault.hook, fault.type, None if fault.interrupted else fault.place)


def _records(reading: Reading, endings: dict[int, Ending]) -> Iterator[_Record]:
    """In the order that the companion is given them. Notes the recording's ending."""
    pending = {stream: bytearray() for stream in STREAMS}
    for number, event in enumerate(reading.recording.in_utf8().events):
        if isinstance(event, Ending):
            endings[reading.place] = event
            for stream, rest in pending.items():
                if rest:
                    yield _Read(reading.place, number, stream, event.at_ms), bytes(rest)
            return
        read = _Read(reading.place, number, event.stream, event.at_ms)
        delimiter, held = reading.delimiter(event.stream), pending[event.stream]
        held += event.data
        if delimiter in event.data:
            *texts, unfinished = bytes(held).split(delimiter)
            held[:] = unfinished
            yield from ((read, text + delimiter) for text in texts)


def _culprit(reading: Reading, records: list[_Record]) -> list[_Record]:
    fault = reading.reducer.fault
    if not fault or not fault.record:
        return []
    given = (record for record in records if record[0].stream in reading.streams)
    return list(islice(given, fault.record - 1, fault.record))


def _keeping(whole: Survey, kept: Sequence[_Record], endings: dict[int, Ending]) -> RecordedRun:
    chunks: dict[int, list[Event]] = {place: [] for place in endings}
    for read, records in groupby(kept, key=itemgetter(0)):
        data = b"".join(map(itemgetter(1), records))
        chunks[read.place].append(Chunk(read.stream, data, read.at_ms))
    recordings = [
        each.recording._replace(events=[*chunks[each.place], endings[each.place]], encoding="utf-8")
        for each in whole.readings
    ]
    return whole.run._replace(recordings=recordings)
