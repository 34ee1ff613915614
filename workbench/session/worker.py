"""The app's handle on one worker process.

Invariant: every worker that was started is ended by `end_all`, and ends by itself if the app dies.
"""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import Any

from workbench.workers.channel import LENGTH, encode
from workbench.workers.messages import Done, Job, Problem

_LOG_BYTES = 32_768

_running: set["subprocess.Popen[bytes]"] = set()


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
        self._socket, theirs = socket.socketpair()
        # A file, not a pipe: a companion that prints without end must not keep the app busy.
        self._log = tempfile.TemporaryFile(prefix="workbench-")  # noqa: SIM115 - see close
        with theirs:
            self._process = subprocess.Popen(
                # -P: a folder named engine or workbench in the user's project is not ours.
                [sys.executable, "-P", "-m", "workbench.workers", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno(), *descriptors],
                start_new_session=True,
            )
        _running.difference_update([each for each in _running if each.poll() is not None])
        _running.add(self._process)
        self._unsent = [encode(Job(function, args, patience, os.getpid()))]
        self._writer: asyncio.StreamWriter | None = None

    def send(self, message: object) -> None:
        if self._writer is None:
            self._unsent.append(encode(message))
        elif not self._writer.is_closing():
            self._writer.write(encode(message))

    async def messages(self) -> AsyncIterator[Any]:
        """The last is Done or Problem."""
        reader, self._writer = await asyncio.open_connection(sock=self._socket)
        self._writer.writelines(self._unsent)
        try:
            while True:
                (length,) = LENGTH.unpack(await reader.readexactly(LENGTH.size))
                yield pickle.loads(await reader.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            return

    async def value(self) -> Any:
        """What the function returned. Raises WorkerFailed."""
        problem = Problem("The worker was stopped before it answered.")
        async for message in self.messages():
            if isinstance(message, Done):
                return message.value
            problem = message
        raise WorkerFailed(problem)

    def log(self) -> str:
        """The end of what the worker has printed."""
        descriptor = self._log.fileno()
        start = max(os.fstat(descriptor).st_size - _LOG_BYTES, 0)
        text = os.pread(descriptor, _LOG_BYTES, start).decode("utf-8", "surrogateescape")
        return "…\n" + text.partition("\n")[2] if start else text

    def stop(self) -> None:
        """Ask it to wind up. A recorder ends its command and keeps what arrived."""
        self._process.terminate()

    def close(self) -> None:
        self.stop()
        (self._writer or self._socket).close()
        self._log.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def end_all() -> None:
    """Wait for every worker to end. Each has a supervisor that sees to it within seconds."""
    for process in _running:
        process.terminate()
    while _running:
        with suppress(subprocess.TimeoutExpired):
            _running.pop().wait(10)
