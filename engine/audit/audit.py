"""Replays a fixture under faults, and finds where its companion misleads.

Invariant: a finding rests on a replay that showed it. A replay that gives no data, or that leads
a task to a step with no recording, says nothing false and so is no finding.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from engine.audit.counts import Field, is_count, numbers_in, written
from engine.audit.elsewhere import comparable, elsewhere, unrefined
from engine.audit.injection import STOPS, joined, oversized, repeated, split, stopped
from engine.audit.unbounded import growth_in
from engine.authoring.loading import load
from engine.execution.events import Chunk
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.difference import ABSENT, differences, reorderings
from engine.fixtures.fixture import load_fixture
from engine.recording.observed_run import ObservedRun, Reading, observe
from engine.recording.recording import RecordedRun, Recording
from engine.result import codes
from engine.result.errors import FixtureError
from engine.result.limits import MIB, RECORD_LIMIT
from engine.result.result import Result

MOST_STEPS = 20  # each costs some twenty replays of the whole task

_CLAIMS = ("Complete", "AnswerComplete")
_SHARES = {0.5: "halfway", 0: "before any output", 1: "after all its output"}
_HIDDEN_BYTES = 4096
_MOST_HELD = 32 * MIB

_CURES = {
    "claim": "Use capture.complete.",
    "task claim": 'Make it true only if the data of every step says "Complete".',
    "kill": "Take 137, the exit code of a killed command, out of success_codes.",
    "count": "Use capture.exact(n), or start its name with Observed.",
    "task count": "Make it None unless its step is complete, or start its name with Observed.",
    "growth": "Count records and keep examples in a Preview, or set a bound.",
    "again": "Create all state in __init__, not on the class; use no clock or random number.",
    "elsewhere": "Sort a set before you use its order; use no clock, hash() or process id.",
    "blocks": "Carry what is unfinished from one block to the next, or use on_record.",
}


class Finding(NamedTuple):
    kind: str  # false-claim, wrong-count, unbounded-state or not-deterministic
    field: str
    faults: tuple[str, ...]  # every fault that showed it; `message` tells of the first
    message: str
    cure: str
    step: tuple[str, ...] = ()


class Audit(NamedTuple):
    path: Path
    findings: tuple[Finding, ...] = ()
    problem: str | None = None  # why it could not be audited

    @property
    def passed(self) -> bool:
        return not self.findings and self.problem is None


def audit_fixtures(paths: Iterable[Path], patience: float = DEFAULT_PATIENCE) -> Iterator[Audit]:
    with elsewhere(patience) as others:
        for path in paths:
            try:
                observed = observe(_held(unrefined(load_fixture(path).run)))
                yield Audit(path, findings_in(observed, others.envelopes_of(path)))
            except FixtureError as error:
                yield Audit(path, problem=str(error))


def findings_in(
    observed: ObservedRun, envelopes_elsewhere: Iterable[Any] = ()
) -> tuple[Finding, ...]:
    """One for each kind, field and step."""
    found = list(_unsteadiness(observed, envelopes_elsewhere))
    steady = not found  # if not, any two replays may differ, whatever was done to the recording
    for reading in observed.readings[:MOST_STEPS]:
        found += _Examination(observed, reading, steady).findings()
    merged: dict[object, Finding] = {}
    for finding in found:
        first = merged.setdefault(key := (finding.kind, finding.field, finding.step), finding)
        merged[key] = first._replace(faults=tuple(dict.fromkeys(first.faults + finding.faults)))
    return tuple(merged.values())


def _held(run: RecordedRun) -> RecordedRun:
    """In memory, unless it is large: reading the files would take longer than all the replays."""
    room, recordings = _MOST_HELD, []
    for recording in run.recordings:
        events = []
        for event in recording.events:
            events.append(event)
            room -= len(event.data) + 200 if isinstance(event, Chunk) else 0  # 200: the objects
            if room < 0:
                return run
        recordings.append(recording._replace(events=events))
    return run._replace(recordings=recordings)


def _unsteadiness(observed: ObservedRun, envelopes_elsewhere: Iterable[Any]) -> list[Finding]:
    # A file is run afresh for each replay, which would hide state that is kept on its class.
    request = observed.run.request
    loaded = observed.run._replace(request=request._replace(companion=load(request.companion).cls))
    first = comparable(loaded.replay())
    for _ in range(2):
        again = comparable(loaded.replay())
        if found := _changes(first, again, "replayed", "replayed again", _CURES["again"]):
            return found
    here = comparable(observed.result)
    for there in envelopes_elsewhere:
        when = "replayed in another process, at another time"
        if found := _changes(here, there, "another-process", when, _CURES["elsewhere"]):
            return found
    return []


def _changes(old: Any, new: Any, fault: str, when: str, cure: str) -> list[Finding]:
    """The most telling difference, if there is one."""
    return [
        Finding(
            "not-deterministic",
            each.where,
            (fault,),
            f"{each.where} changes from {_shown(each.old)} to {_shown(each.new)} when {when}.",
            cure,
        )
        for each in (differences(old, new) or list(reorderings(old, new)))[:1]
    ]


def _shown(value: object) -> str:
    text = "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:59] + "…"


class _Examination:
    """Every fault, applied to one recording."""

    def __init__(self, observed: ObservedRun, reading: Reading, steady: bool) -> None:
        self._surveyed = observed
        self._reading = reading
        self._steady = steady
        self._twice = reading._replace(recording=repeated(reading, 2))
        self._result_twice = self._replay(self._twice.recording)
        self._once = _numbers(observed.result)
        self._doubled = _numbers(self._result_twice)

    def findings(self) -> Iterator[Finding]:
        for part in (self._stops, self._oversized_records, self._boundaries, self._growth):
            for finding in part():
                yield finding._replace(step=self._reading.recording.step)

    def _stops(self) -> Iterator[Finding]:
        whole = self._surveyed.result
        for fault, ending in STOPS.items():
            words = f"the run is {fault.replace('-', ' ')}"
            # A parser that chokes on half of the output may still lie about none, or all of it.
            for share, where in _SHARES.items():
                result = self._replay(stopped(self._reading, ending, share))
                yield from self._lies(result, whole, fault, f"{words} {where}")
        cut = STOPS["cut-short"]
        result = self._replay(stopped(self._reading, cut, whole=False))
        yield from self._lies(result, whole, "cut-short", "the run is cut short inside a record")
        # A tally of one record has no key until that record arrives, and is right from then on.
        result = self._replay(stopped(self._twice, cut, share=0.6))
        when = "the output comes twice and is cut short"
        yield from self._lies(result, self._result_twice, "cut-short", when)

    def _oversized_records(self) -> Iterator[Finding]:
        reading = self._reading
        for stream in reading.streams:
            # What lies past the limit is the stream's own text, so it holds what is looked for.
            for hidden in (None, _start_of(reading.recording, stream)):
                recording = oversized(reading, stream, hidden)
                result = self._replay(recording)
                truth = self._replay(recording, unlimited=True) if self._counts(result) else None
                truth = truth if truth and truth.outcome == codes.SUCCESS else None
                when = f"a record on {stream} is over the limit"
                yield from self._lies(result, truth, "oversized-record", when)

    def _boundaries(self) -> Iterator[Finding]:
        if not self._steady:
            return
        for reading in (self._reading, self._twice):
            few, many = self._replay(joined(reading)), self._replay(split(reading))
            # The number of the record at which on_block raised does depend on the blocks.
            if few and many and not (few.provenance.fault and many.provenance.fault):
                old, new = comparable(few), comparable(many)
                when = "the same bytes arrive in smaller reads"
                if found := _changes(old, new, "read-boundaries", when, _CURES["blocks"]):
                    yield from found
                    return

    def _growth(self) -> Iterator[Finding]:
        for growth in growth_in(self._surveyed, self._reading):
            records = f"{growth.records:,} {'distinct ' * growth.needs_distinct}records"
            message = (
                f"{growth.name} grows in step with the output when the recording is repeated: "
                f"{growth.size:,} bytes after {records}."
            )
            yield Finding("unbounded-state", growth.name, ("repeated",), message, _CURES["growth"])

    def _lies(
        self, result: Result | None, truth: Result | None, fault: str, when: str
    ) -> Iterator[Finding]:
        """`truth` is the result that the same run would have had without the fault."""
        if result is None:
            return

        def cure(name: str) -> str:
            if fault == "killed" and result.outcome == codes.SUCCESS:
                return _CURES["kill"]
            return _CURES[f"task {name}" if result.provenance.task else name]

        for claim in _CLAIMS:
            if isinstance(result.data, dict) and result.data.get(claim) is True:
                message = f"Data.{claim} is true when {when}."
                yield Finding("false-claim", f"Data.{claim}", (fault,), message, cure("claim"))
        right = _numbers(truth) if self._steady else {}
        for field, value in self._counts(result).items():
            # A number that is 0 without the fault is counting the fault, as in LostRecords.
            if right.get(field) not in (None, 0, value):
                name = written(field)
                message = f"{name} is {value:,}, not {right[field]:,} or null, when {when}."
                yield Finding("wrong-count", name, (fault,), message, cure("count"))

    def _counts(self, result: Result | None) -> dict[Field, int]:
        return {
            field: value
            for field, value in _numbers(result).items()
            if is_count(field, self._once.get(field, 0), self._doubled.get(field))
        }

    def _replay(self, recording: Recording, unlimited: bool = False) -> Result | None:
        run = self._surveyed.replacing({self._reading.place: recording})
        if unlimited:
            run = run.with_options(run.request.options._replace(record_limit=RECORD_LIMIT.highest))
        try:
            return run.replay()
        except FixtureError:
            return None


def _numbers(result: Result | None) -> dict[Field, int]:
    return numbers_in(result.data) if result else {}


def _start_of(recording: Recording, stream: str) -> bytes:
    start = b""
    for event in recording.in_utf8().events:
        if isinstance(event, Chunk) and event.stream == stream:
            start += event.data
            if len(start) >= _HIDDEN_BYTES:
                break
    return start[:_HIDDEN_BYTES]
