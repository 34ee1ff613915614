"""Checks fixtures in the background: all that are in a folder, or those of one companion."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any

from engine.audit.audit import Audit
from engine.authoring.loading import split_path
from engine.envelope.formats import Pin
from engine.fixtures.check import Check, StaleCheck, accept
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, find_fixtures
from engine.routing import FALLBACK
from workbench.session.watcher import Watcher
from workbench.wording import at_most
from workbench.workers import jobs
from workbench.workers.messages import Problem
from workbench.workers.worker import Worker


class FixtureChecks:
    """Some fixtures, each with its latest check. It calls each of `on_change` as they come in."""

    def __init__(self, patience: float) -> None:
        self.checks: dict[Path, Check | None] = {}  # None until it has been checked
        self.audits: dict[Path, Audit] = {}
        self.patience = patience
        self.on_change: list[Callable[[], None]] = []
        self._task: asyncio.Task[None] | None = None

    @property
    def waiting(self) -> list[Path]:
        return [path for path, check in self.checks.items() if check is None]

    @property
    def failing(self) -> list[Path]:
        return [path for path, check in self.checks.items() if check and not check.passed]

    def failing_pin(self, path: Path) -> Pin | None:
        """The first envelope that differs, at which to open the fixture."""
        check = self.checks.get(path)
        return check.mismatches[0].pin if check and check.mismatches else None

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        if self._task:
            self._task.cancel()
        self._task = asyncio.create_task(work)
        self._changed()

    async def _run(self, job: Callable[..., Any], *args: Any) -> Any:
        """What the job returns. A companion that takes the worker down fails its own fixture."""
        with Worker(job, *args, patience=self.patience) as worker:
            async for message in worker:
                if isinstance(message, Check):
                    self.checks[self.waiting[0]] = message
                elif isinstance(message, Audit):
                    self.audits[message.path] = message
                else:
                    self.checks = dict.fromkeys(message)
                self._changed()
            try:
                return await worker
            except Problem as problem:
                for path in self.waiting[:1]:
                    self.checks[path] = Check(path, problem=str(problem))
                return None

    def _changed(self) -> None:
        for listener in list(self.on_change):
            listener()


class FolderChecks(FixtureChecks):
    """All that are under fixtures/, checked again whenever a companion's file is saved."""

    def __init__(self, patience: float) -> None:
        super().__init__(patience)
        self._watcher = Watcher(self.recheck)

    @property
    def mismatched(self) -> list[Check]:
        return [check for check in self.checks.values() if check and check.mismatches]

    def recheck(self) -> None:
        self.checks = dict.fromkeys(find_fixtures([DEFAULT_FOLDER]))
        files = (split_path(jobs.companion_of(path)) for path in self.checks)
        self._watcher.add(file for file, _ in filter(None, files))
        self._check_waiting()

    def recheck_one(self, path: Path) -> None:
        self.checks[path] = None
        self._check_waiting()

    def accept(self, envelopes: Iterable[tuple[Path, Pin]]) -> None:
        """Expect what the companions give today for these envelopes.

        Raises FixtureError. A fixture that has changed since its check is checked again instead.
        """
        wanted, stale = set(envelopes), []
        try:
            for check in self.mismatched:
                chosen = (each for each in check.mismatches if (check.path, each.pin) in wanted)
                documents = {each.pin: each.actual for each in chosen}
                try:
                    self.checks[check.path] = accept(check, documents)
                except StaleCheck:
                    stale.append(check.path)
        finally:
            self.checks.update(dict.fromkeys(stale))
            self._check_waiting()
        if stale:
            names = ", ".join(at_most(list(map(str, stale)), 3, "…"))
            raise StaleCheck(f"Changed on disk, so checked again and not accepted: {names}")

    def close(self) -> None:
        self._watcher.close()
        super().close()

    def _check_waiting(self) -> None:
        async def check() -> None:
            while self.waiting:
                self._watcher.add(await self._run(jobs.check, self.waiting) or ())
                self._changed()

        self._start(check())


class CompanionChecks(FixtureChecks):
    """The fixtures of the companion that is being debugged, checked and then audited.

    They are sought under fixtures/, and beside the fixture that was `opened`, if one was.
    """

    def __init__(self, patience: float, opened: Fixture | None = None) -> None:
        super().__init__(patience)
        self.is_busy = False
        self._folders = [DEFAULT_FOLDER, *([str(opened.path.parent)] if opened else [])]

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

        async def check_and_audit() -> None:
            if self.is_busy:
                await self._run(jobs.check_and_audit, companion, self._folders, self.patience)
                self.is_busy = False
                self._changed()

        self.is_busy = companion != FALLBACK and any(map(os.path.isdir, self._folders))
        self.checks, self.audits = dict.fromkeys(self.checks if self.is_busy else ()), {}
        self._start(check_and_audit())
