"""One inspector worker: one version of the companion, with one set of options, on one recording."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from workbench.session.worker import Worker
from workbench.workers import inspector
from workbench.workers.messages import (
    Ask,
    CompanionInfo,
    Problem,
    Readout,
    RecordingHandle,
    Response,
    Viewpoint,
)

Listener = Callable[["Inspection", Readout | Problem], None]


class Inspection:
    """If the worker ends by itself, `listener` hears a Problem while `alive` is false."""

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
