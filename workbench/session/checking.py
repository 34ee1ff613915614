"""The fixtures under a folder, each with its latest check, kept fresh as companions are saved."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from engine.authoring.loading import split_path
from engine.envelope.pin import Pin
from engine.fixtures.changes import Change, with_changes
from engine.fixtures.check import Check, StaleCheck, accept
from engine.fixtures.fixture import find_fixtures, load_fixture
from engine.result.errors import FixtureError
from workbench.session.watcher import Watcher
from workbench.session.worker import Worker
from workbench.workers import jobs
from workbench.workers.messages import Done, Problem


class Checking:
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

    def accept(self, envelopes: Iterable[tuple[Path, Pin]], changes: Collection[Change]) -> None:
        """Expect these changes in these envelopes.

        Raises FixtureError. A fixture that has changed since its check is checked again instead.
        """
        wanted, stale = set(envelopes), []
        try:
            for check in self.failures:
                chosen = (each for each in check.mismatches if (check.path, each.pin) in wanted)
                documents = {each.pin: with_changes(each, changes) for each in chosen}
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


def _companion_file(path: Path) -> str | None:
    try:
        located = split_path(str(load_fixture(path).run.request.companion))
    except FixtureError:
        return None
    return located[0] if located else None
