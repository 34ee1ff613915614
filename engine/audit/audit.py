"""Replays a fixture under bad conditions, and finds where its companion misleads.

Invariant: every finding and warning rests on a replay that showed it.
"""

import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from engine.answer.answer import answered, as_read
from engine.answer.call import Call
from engine.audit.claims import Examination, change_between, changes_on_replay, comparable
from engine.audit.finding import Finding
from engine.audit.injection import joined, split
from engine.audit.missed import missed_failure, missed_lines
from engine.audit.unbounded import long_items
from engine.authoring.loading import name_of
from engine.envelope.formats import ANSWER, Pin
from engine.execution.events import Chunk
from engine.execution.request import Request
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.check import linked
from engine.fixtures.fixture import load_fixture
from engine.isolation.child import ChildLost, ReusedChild, SpawnedChild
from engine.recording.observing import ObservedRun, observe
from engine.recording.recording import RecordedRun
from engine.result.errors import FixtureError
from engine.result.limits import MIB, SMALLEST_BUDGET
from engine.routing import FALLBACK

MOST_STEPS = 20  # each costs some twenty replays of the whole task

_MOST_HELD = 32 * MIB
_HASH_SEEDS = ("1", "2", "3")  # a set of two has the same order under one seed in two
_TRUE_TIME_NS = time.time_ns
_AHEAD = 400 * 86_400 + 3_723  # seconds; another year, month, day, hour, minute and second


class Audit(NamedTuple):
    path: Path
    findings: tuple[Finding, ...] = ()
    warnings: tuple[Finding, ...] = ()  # worth a look, but no proof of a lie
    problem: str | None = None  # why it could not be audited

    @property
    def passed(self) -> bool:
        return not self.findings and self.problem is None


class Auditor:
    """Runs the companions in child processes, so that one that dies costs only its own fixture.

    One child does the audit. Each of the others replays the fixture once more, under its own hash
    seed and a clock that is set ahead, for what two replays in one process cannot show.
    """

    def __init__(self, patience: float = DEFAULT_PATIENCE) -> None:
        spawn = partial(SpawnedChild, patience=patience)
        self._main = ReusedChild(spawn)
        # What a companion prints has been shown once already.
        self._others = [
            ReusedChild(partial(spawn, env={"PYTHONHASHSEED": seed}, output=subprocess.DEVNULL))
            for seed in _HASH_SEEDS
        ]

    def audit(self, path: Path) -> Audit:
        try:
            audit, here = self._main.call(_audit, path)
            if here is None:
                return audit
            for other in self._others:
                there = other.call(_envelopes_at_another_time, path)
                if found := _first_change(here, there, "another-process"):
                    return audit._replace(findings=_merged([*found, *audit.findings]))
        except (ChildLost, FixtureError) as error:
            return Audit(path, problem=str(error))
        return audit

    def close(self) -> None:
        for child in (self._main, *self._others):
            child.close()


def audit_fixtures(paths: Iterable[Path], patience: float = DEFAULT_PATIENCE) -> Iterator[Audit]:
    with closing(Auditor(patience)) as auditor:
        yield from map(auditor.audit, paths)


def findings_in(observed: ObservedRun) -> tuple[Finding, ...]:
    """All that can be found within one process."""
    found = changes_on_replay(observed)
    deterministic = not found
    for reading in observed.readings[:MOST_STEPS]:
        examination = Examination(observed, reading, deterministic)
        for finding in (*missed_failure(observed.run, reading), *examination.findings()):
            found.append(finding._replace(step=reading.recording.step))
    return _merged(found)


def warnings_in(observed: ObservedRun) -> tuple[Finding, ...]:
    found = list(missed_lines(observed.run, MOST_STEPS))
    for reading in observed.readings[:MOST_STEPS]:
        step = reading.recording.step
        found += (warning._replace(step=step) for warning in long_items(observed, reading))
    return _merged(found)


def _audit(path: Path) -> tuple[Audit, Any]:
    """The audit, and the envelopes for other processes to match, unless that is pointless."""
    findings: list[Finding] = []
    warnings: list[Finding] = []
    try:
        run, pins = _run_of(path)
        run, envelopes = _held(run), []
        for share in (shares := as_read(run)):
            observed = observe(_held(share))
            name = "" if share is run else name_of(share.request.companion)
            findings += (each._replace(companion=name) for each in findings_in(observed))
            warnings += (each._replace(companion=name) for each in warnings_in(observed))
            envelopes.append(comparable(observed.result))
        if len(shares) > 1:  # each is given the errors of the others, and rightly passes them over
            warnings = [each for each in warnings if each.kind != "blind-spot"]
        envelopes += (answers := _answers(run, pins))
        if pins and not any(each.kind == "not-deterministic" for each in findings):
            findings += _changes_in_the_answer(run, pins, answers)
    except FixtureError as error:
        return Audit(path, problem=str(error)), None
    varies = any("replayed" in finding.conditions for finding in findings)
    return Audit(path, _merged(findings), _merged(warnings)), None if varies else envelopes


def _answers(run: RecordedRun, pins: Sequence[Pin]) -> list[Any]:
    if not pins:
        return []
    result = answered(run)
    return [{"Answer": pin.fit(result).document} for pin in pins]


def _changes_in_the_answer(run: RecordedRun, pins: Sequence[Pin], first: Any) -> list[Finding]:
    """It must be the same on each replay, and however the reads are split."""
    others = [("replayed", run)]
    if not any(recording.step for recording in run.recordings):
        by_lines = observe(run._replace(request=Request(FALLBACK, ("output",))))
        for reading, change in product(by_lines.readings, (split, joined)):
            others.append(("read-boundaries", run._replace(recordings=[change(reading)])))
    changes = (_first_change(first, _answers(other, pins), name) for name, other in others)
    return next(filter(None, changes), [])


def _first_change(old: Sequence[Any], new: Sequence[Any], condition: str) -> list[Finding]:
    changes = (change_between(*pair, condition) for pair in zip_longest(old, new))
    return next(filter(None, changes), [])


def _envelopes_at_another_time(path: Path) -> list[Any]:
    """It sets this process's clock ahead for good."""
    time.time_ns = lambda: _TRUE_TIME_NS() + _AHEAD * 10**9
    time.time = lambda: time.time_ns() / 10**9
    run, pins = _run_of(path)
    return [*(comparable(share.replay()) for share in as_read(run)), *_answers(run, pins)]


def _run_of(path: Path) -> tuple[RecordedRun, list[Pin]]:
    """The run, and the answers to compare: those pinned, and the smallest, which is seldom whole.

    Its filter and map are left out, since they could hide or rename what the companion says.
    """
    fixture = linked(load_fixture(path))
    run, pins = fixture.run, [pin for pin in fixture.pins if pin.format == ANSWER]
    if pins or Call.read(run.call).through == "exec":
        pins.append(Pin.of(ANSWER, SMALLEST_BUDGET))
    return run.with_options(run.request.options._replace(filter=None, map=None)), pins


def _merged(found: Iterable[Finding]) -> tuple[Finding, ...]:
    """One for each kind, field, step and companion, with all the conditions that showed it."""
    merged: dict[object, Finding] = {}
    for finding in found:
        key = finding.kind, finding.field, finding.step, finding.companion
        first = merged.setdefault(key, finding)
        conditions = tuple(dict.fromkeys(first.conditions + finding.conditions))
        merged[key] = first._replace(conditions=conditions)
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
