"""The app's handles on its child processes.

Invariant: every worker that was started is ended by `end_all`, and ends by itself if the app dies.
"""

import asyncio
import os
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from engine.isolation.child import ChildLost, SpawnedChild
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import LoadFailed
from engine.system import pread
from workbench.workers.inspector import inspect
from workbench.workers.messages import Ask, InspectorSetup, Problem, Readout

_LOG_BYTES = 32_768

_running: set["Worker"] = set()


class Worker(SpawnedChild):
    """Calls `job(channel, *args)` in a new process, which inherits `descriptors`.

    `async for` gives the messages that the job sends. `await` gives what it returns, or raises
    Problem.
    """

    def __init__(
        self, job: Callable[..., Any], *args: Any, patience: float, descriptors: Sequence[int] = ()
    ) -> None:
        # A file, not a pipe: a companion that prints without end must not keep the app busy.
        self._log = tempfile.TemporaryFile(prefix="workbench-")  # noqa: SIM115 - see close
        super().__init__(job, *args, patience=patience, descriptors=descriptors, output=self._log)
        _running.difference_update([each for each in _running if each.has_ended()])
        _running.add(self)

    def result(self) -> Any:
        try:
            return super().result()
        except (ChildLost, InvalidRequest, FixtureError, LoadFailed, OSError) as error:
            raise Problem(str(error), getattr(error, "fault", None)) from None

    def log(self) -> str:
        """The end of what the worker has printed."""
        descriptor = self._log.fileno()
        start = max(os.fstat(descriptor).st_size - _LOG_BYTES, 0)
        text = pread(descriptor, _LOG_BYTES, start).decode("utf-8", "surrogateescape")
        return "…\n" + text.partition("\n")[2] if start else text

    def close(self, lost: ChildLost | None = None) -> None:
        super().close(lost)
        self._log.close()


def end_all() -> None:
    """Wait for every worker to end. Each has a supervisor that sees to it within seconds."""
    for worker in _running:
        worker.close()
    while _running:
        _running.pop().has_ended(10)


class Inspection(Worker):
    """One inspector: one version of the companion, with one set of options, on one recording.

    If the worker ends by itself, `listener` hears a Problem while `alive` is false.
    """

    def __init__(
        self,
        setup: InspectorSetup,
        patience: float,
        listener: Callable[["Inspection", Readout | Problem], None],
    ) -> None:
        super().__init__(inspect, setup, patience=patience, descriptors=setup.handle.descriptors)
        self.setup = setup
        self.alive = True
        self._listener = listener
        self._answers: deque[asyncio.Future[Any]] = deque()
        self._task = asyncio.create_task(self._listen())

    async def ask(self, question: Ask) -> Any:
        """None if the worker ends first."""
        if not self.alive:
            return None
        self._answers.append(answer := asyncio.get_running_loop().create_future())
        self.send(question)
        return await answer

    def close(self, lost: ChildLost | None = None) -> None:
        self._task.cancel()
        self._end()
        super().close(lost)

    async def _listen(self) -> None:
        last = Problem("The companion's process ended without an answer.")
        async for message in self:
            if isinstance(message, Readout | Problem):
                last = message if isinstance(message, Problem) else last
                self._listener(self, message)
            else:
                self._resolve(message)
            if not self.alive:  # the listener has closed it
                return
        try:
            await self
        except Problem as problem:
            last = problem
        self._end()
        self._listener(self, last)

    def _resolve(self, value: object) -> None:
        if not (answer := self._answers.popleft()).done():
            answer.set_result(value)

    def _end(self) -> None:
        self.alive = False
        while self._answers:
            self._resolve(None)
