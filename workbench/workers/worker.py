"""The app's handles on its child processes.

Invariant: every worker that was started is ended by `end_all`, and ends by itself if the app dies.
"""

import asyncio
import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from engine.isolation.child import ChildLost
from engine.isolation.spawning import SpawnedChild
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import LoadFailed
from engine.system import read_at
from workbench.workers import inspector
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    Done,
    Problem,
    Readout,
    RecordingHandle,
    Response,
    Viewpoint,
)

_LOG_BYTES = 32_768

_running: set[SpawnedChild] = set()
Listener = Callable[["Inspection", Readout | Problem], None]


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
        text = read_at(descriptor, start, _LOG_BYTES).decode("utf-8", "surrogateescape")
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


class Inspection:
    """One inspector: one version of the companion, with one set of options, on one recording.

    If the worker ends by itself, `listener` hears a Problem while `alive` is false.
    """

    def __init__(
        self,
        handle: RecordingHandle,
        view: Viewpoint,
        namespace: str,
        live: bool,
        patience: float,
        listener: Listener,
        records_only: bool,
    ) -> None:
        self.handle = handle
        self.records_only = records_only
        self.alive = True
        self.loaded: CompanionInfo | None = None
        function = inspector.browse if records_only else inspector.inspect
        self.worker = Worker(
            function,
            handle,
            view,
            namespace,
            live,
            patience=patience,
            descriptors=handle.descriptors,
        )
        self._answers: deque[asyncio.Future[Any]] = deque()
        self._task = asyncio.create_task(self._listen(listener))

    async def ask(self, question: Ask) -> Any:
        """None if the worker ends first."""
        if not self.alive:
            return None
        self._answers.append(answer := asyncio.get_running_loop().create_future())
        self.worker.send(question)
        return await answer

    def close(self) -> None:
        self._task.cancel()
        self._end()
        self.worker.close()

    async def _listen(self, listener: Listener) -> None:
        last = Problem("The companion's process ended without an answer.")
        async for message in self.worker.messages():
            if not self.alive:  # closed by the listener, with more messages already read
                return
            if isinstance(message, Response):
                self._resolve(message.value)
            elif isinstance(message, CompanionInfo):
                self.loaded = message
            elif isinstance(message, Readout | Problem):
                last = message if isinstance(message, Problem) else last
                listener(self, message)
        if self.alive:
            self._end()
            listener(self, last)

    def _resolve(self, value: object) -> None:
        if not (answer := self._answers.popleft()).done():
            answer.set_result(value)

    def _end(self) -> None:
        self.alive = False
        while self._answers:
            self._resolve(None)
