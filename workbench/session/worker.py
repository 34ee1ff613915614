"""The app's handle on one child process, with a log of what that prints.

Invariant: every worker that was started is ended by `end_all`, and ends by itself if the app dies.
"""

import os
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from engine.isolation.child import ChildLost
from engine.isolation.spawning import SpawnedChild
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import LoadFailed
from workbench.workers.messages import Done, Problem

_LOG_BYTES = 32_768

_running: set[SpawnedChild] = set()


class WorkerFailed(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


class Worker:
    """Calls `function(channel, *args)` in a new process, which inherits `descriptors`."""

    def __init__(
        self,
        function: Callable[..., Any],
        *args: Any,
        patience: float,
        descriptors: Sequence[int] = (),
    ) -> None:
        # A file, not a pipe: a companion that prints without end must not keep the app busy.
        self._log = tempfile.TemporaryFile(prefix="workbench-")  # noqa: SIM115 - see close
        self._child = SpawnedChild(
            function, *args, patience=patience, descriptors=descriptors, output=self._log
        )
        self.send = self._child.send
        self.stop = self._child.cancel  # a recorder ends its command, and keeps what arrived
        _running.difference_update([each for each in _running if each.has_ended()])
        _running.add(self._child)

    async def messages(self) -> AsyncIterator[Any]:
        """The last is Done or Problem."""
        async for message in self._child:
            yield message
        try:
            yield Done(await self.value())
        except WorkerFailed as failure:
            yield failure.problem

    async def value(self) -> Any:
        """What the function returned. Raises WorkerFailed."""
        try:
            return await self._child
        except (ChildLost, InvalidRequest, FixtureError, LoadFailed, OSError) as error:
            raise WorkerFailed(Problem(str(error), getattr(error, "fault", None))) from None

    def log(self) -> str:
        """The end of what the worker has printed."""
        descriptor = self._log.fileno()
        start = max(os.fstat(descriptor).st_size - _LOG_BYTES, 0)
        text = os.pread(descriptor, _LOG_BYTES, start).decode("utf-8", "surrogateescape")
        return "…\n" + text.partition("\n")[2] if start else text

    def close(self) -> None:
        self._child.close()
        self._log.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def end_all() -> None:
    """Wait for every worker to end. Each has a supervisor that sees to it within seconds."""
    for child in _running:
        child.close()
    while _running:
        _running.pop().has_ended(10)
