"""Checks fixtures in the background, and steps through what has changed in them."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from engine.audit.audit import Audit
from engine.authoring.loading import split_path
from engine.envelope.formats import Pin
from engine.fixtures.check import Check, Mismatch, StaleCheck, accept, change_of
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, find_fixtures, load_fixture
from engine.result.errors import FixtureError
from engine.routing import FALLBACK
from workbench.session.watcher import Watcher
from workbench.workers import jobs
from workbench.workers.messages import Done, Problem
from workbench.workers.worker import Worker

ReviewStep = list[tuple[Path, Mismatch]]


class FixtureChecks:
    """The fixtures under a folder, each with its latest check, kept fresh as files are saved."""

    def __init__(self, folder: str, patience: float, on_change: Callable[[], None]) -> None:
        self.checks: dict[Path, Check | None] = {}  # None until it has been checked
        self._folder = folder
        self.patience = patience
        self.on_change = [on_change]
        self._task: asyncio.Task[None] | None = None
        self._watcher = Watcher(self.recheck)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks.values() if check and check.mismatches]

    @property
    def waiting(self) -> int:
        """How many have yet to be checked."""
        return sum(check is None for check in self.checks.values())

    def recheck(self) -> None:
        self.checks = dict.fromkeys(find_fixtures([self._folder]))
        self._watcher.add(filter(None, map(_companion_file, self.checks)))
        self._start()

    def recheck_one(self, path: Path) -> None:
        self.checks[path] = None
        self._start()

    def accept(self, envelopes: Iterable[tuple[Path, Pin]]) -> None:
        """Expect what the companions give today for these envelopes.

        Raises FixtureError. A fixture that has changed since its check is checked again instead.
        """
        wanted, stale = set(envelopes), []
        try:
            for check in self.failures:
                chosen = (each for each in check.mismatches if (check.path, each.pin) in wanted)
                documents = {each.pin: each.actual for each in chosen}
                try:
                    self.checks[check.path] = accept(check, documents)
                except StaleCheck:
                    stale.append(check.path)
        finally:
            self.checks.update(dict.fromkeys(stale))
            self._start()
        if stale:
            names = ", ".join(map(str, stale[:3])) + ", …" * (len(stale) > 3)
            raise StaleCheck(f"Changed on disk, so checked again and not accepted: {names}")

    async def add_pin(self, path: Path, pin: Pin) -> bool:
        """Whether it was new. Raises WorkerFailed."""
        with Worker(jobs.pin, path, pin, patience=self.patience) as worker:
            is_new: bool = await worker.value()
        self.recheck_one(path)
        return is_new

    def close(self) -> None:
        self._watcher.close()
        if self._task:
            self._task.cancel()

    def _start(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = asyncio.create_task(self._check_all())
        self._changed()

    def _changed(self) -> None:
        for listener in list(self.on_change):
            listener()

    async def _check_all(self) -> None:
        """A companion that takes its worker down fails its own fixture, and the rest go on."""
        while waiting := [path for path, check in self.checks.items() if check is None]:
            cause = "The worker ended without an answer."
            with Worker(jobs.check, waiting, patience=self.patience) as worker:
                async for message in worker.messages():
                    if isinstance(message, Check):
                        self.checks[waiting.pop(0)] = message
                        self._changed()
                    elif isinstance(message, Done):
                        self._watcher.add(message.value or ())
                    elif isinstance(message, Problem):
                        cause = message.message
            if waiting:
                self.checks[waiting[0]] = Check(waiting[0], problem=cause)
                self._changed()


class CompanionFixtures:
    """The fixtures of the companion that is being debugged, checked and then audited.

    They are sought under fixtures/, and beside the fixture that was `opened`, if one was.
    """

    def __init__(self, patience: float, opened: Fixture | None = None) -> None:
        self.checks: dict[Path, Check | None] = {}  # None until it has been checked
        self.audits: dict[Path, Audit] = {}
        self.is_busy = False
        self.on_change: list[Callable[[], None]] = []
        self._folders = [DEFAULT_FOLDER, *([str(opened.path.parent)] if opened else [])]
        self._patience = patience
        self._task: asyncio.Task[None] | None = None

    @property
    def failing(self) -> list[Path]:
        return [path for path, check in self.checks.items() if check and not check.passed]

    @property
    def troubled(self) -> list[Path]:
        """Those that fail their check, then their audit, then those that the audit warns of."""
        failed = [path for path, audit in self.audits.items() if not audit.passed]
        warned = [path for path, audit in self.audits.items() if audit.warnings]
        return list(dict.fromkeys([*self.failing, *failed, *warned]))

    def audit_of(self, fixture: Path) -> Audit | None:
        real = fixture.resolve()
        return next((audit for path, audit in self.audits.items() if path.resolve() == real), None)

    def examine(self, companion: str) -> None:
        """Start afresh."""
        self.close()
        self.is_busy = companion != FALLBACK and any(map(os.path.isdir, self._folders))
        self.checks, self.audits = dict.fromkeys(self.checks if self.is_busy else ()), {}
        if self.is_busy:
            self._task = asyncio.create_task(self._listen(companion))
        self._changed()

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _listen(self, companion: str) -> None:
        arguments = companion, self._folders, self._patience
        with Worker(jobs.check_and_audit, *arguments, patience=self._patience) as worker:
            async for message in worker.messages():
                waiting = (path for path, check in self.checks.items() if check is None)
                if isinstance(message, list):
                    self.checks = dict.fromkeys(message)
                elif isinstance(message, Check):
                    self.checks[next(waiting)] = message
                elif isinstance(message, Audit):
                    self.audits[message.path] = message
                elif isinstance(message, Problem) and (path := next(waiting, None)):
                    self.checks[path] = Check(path, problem=message.message)  # it took the worker
                self.is_busy = not isinstance(message, Done | Problem)
                self._changed()

    def _changed(self) -> None:
        for listener in self.on_change:
            listener()


def failing_pin(check: Check | None) -> Pin | None:
    """The first envelope that differs, at which to open the fixture."""
    return check.mismatches[0].pin if check and check.mismatches else None


def _companion_file(path: Path) -> str | None:
    try:
        located = split_path(str(load_fixture(path).run.request.companion))
    except FixtureError:
        return None
    return located[0] if located else None


class Reviewing:
    """Each step is the envelopes that differ alike, starting with those of the fixture `first`.

    Invariant: the steps are worked out afresh from the latest checks, so what has been accepted or
    mended leaves the review. What is accepted is always a whole envelope that the engine gave.
    """

    def __init__(self, checking: FixtureChecks, first: Path) -> None:
        self._checking = checking
        self._first = first
        self._skipped: set[tuple[Path, Pin]] = set()
        self._done = 0
        self._example = 0
        self._steps: list[ReviewStep] = []

    @property
    def step(self) -> ReviewStep:
        """Empty at the end, and while fixtures are being checked."""
        return self._steps[0] if self._steps else []

    @property
    def example(self) -> int:
        """Which of the step's envelopes is on view."""
        return self._example % len(self.step)

    @property
    def place(self) -> str:
        return f"{self._done + 1:,} of {self._done + len(self._steps):,}"

    def refresh(self) -> None:
        steps: dict[object, ReviewStep] = {}
        failures = [] if self._checking.waiting else self._checking.failures
        for check in sorted(failures, key=lambda check: check.path != self._first):
            for mismatch in check.mismatches:
                if (envelope := (check.path, mismatch.pin)) not in self._skipped:
                    changes = frozenset(map(change_of, mismatch.differences))
                    steps.setdefault(changes or envelope, []).append((check.path, mismatch))
        self._steps = list(steps.values())

    def turn(self, by: int) -> None:
        self._example += by

    def skip(self) -> None:
        if self.step:
            self._skipped.update((path, mismatch.pin) for path, mismatch in self.step)
            self._advance()
            self.refresh()

    def accept(self, only_on_view: bool = False) -> None:
        """Raises FixtureError."""
        if step := self.step:
            chosen = [step[self.example]] if only_on_view else step
            self._checking.accept((path, mismatch.pin) for path, mismatch in chosen)
            if len(chosen) == len(step):
                self._advance()

    def _advance(self) -> None:
        self._done, self._example = self._done + 1, 0
