"""The caller's handle on a child process.

Invariant: no method waits longer than it says, whatever the child does. `send` never waits.
"""

import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import AsyncIterator, Generator, Iterator
from typing import Any, Self

from engine import system
from engine.execution.watchdog import TICK
from engine.isolation.channel import HEARTBEAT, MESSAGE, RAISED, frame, take_frames


class ChildLost(Exception):
    """The child gave no answer. `signal` is the one that cancelled it, if one did."""

    def __init__(self, cause: str, signal: int | None = None, timed_out: bool = False) -> None:
        super().__init__(cause, signal, timed_out)
        self.cause = cause
        self.signal = signal
        self.timed_out = timed_out

    def __str__(self) -> str:
        return self.cause


class Child:
    """A job, `job(channel, *args)`, that runs in another process."""

    def __init__(self, reader: int, writer: int) -> None:
        self.cancelled_by: int | None = None
        self.payloads: deque[bytes] = deque()  # of messages that have arrived and are not taken
        self.last_frame: tuple[bytes, bytes] | None = None  # what the job returned or raised
        self._reader = reader
        self._writer = writer
        self._unread = bytearray()
        self._unsent = bytearray()
        self._lock = threading.RLock()
        self._write = system.impatient_writer(writer)

    def send(self, message: object) -> None:
        with self._lock:
            self._unsent += frame(MESSAGE, message)
            self._flush()

    def arrived(self, seconds: float = TICK) -> Iterator[Any]:
        """The messages that have come. If there is none yet, it waits up to `seconds`."""
        self.exchange(0 if self.payloads else seconds)
        while self.payloads:
            yield pickle.loads(self.payloads.popleft())

    def messages(self) -> Iterator[Any]:
        """Each message, until the job ends."""
        while self.payloads or not self.last_frame:
            yield from self.arrived()

    async def __aiter__(self) -> AsyncIterator[Any]:
        """As `messages`, without holding up the event loop."""
        while self.payloads or not self.last_frame:
            await self._until_ready()
            for message in self.arrived(0):
                yield message

    def result(self) -> Any:
        """Wait for what the job returns. Raises ChildLost, or the engine's error that it raised."""
        while not self.last_frame:
            self.exchange(TICK)
        kind, payload = self.last_frame
        if kind == RAISED:
            raise pickle.loads(payload)
        return pickle.loads(payload)

    def __await__(self) -> Generator[Any, None, Any]:
        while not self.last_frame:
            yield from self._until_ready().__await__()
            self.exchange(0)
        return self.result()

    def cancel(self, number: int = signal.SIGTERM) -> None:
        """Ask the job to stop. A run still answers, with what had arrived."""
        if self.cancelled_by is None and not self.last_frame:
            self.cancelled_by = number
            self._signal(number)

    def close(self, lost: ChildLost | None = None) -> None:
        """Cancel the job, and hear no more of it. `result` then raises `lost`."""
        self.cancel()
        with self._lock:
            self._lose(lost or ChildLost("It was stopped before its end.", self.cancelled_by))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def exchange(self, seconds: float) -> bool:
        """Write and read what can be, waiting up to `seconds`. Whether anything was read."""
        with self._lock:
            if self.last_frame:
                return False
            is_ready = system.is_readable(self._reader, seconds, self._busy_writer)
            self._flush()
            if is_ready:
                self._read()
            return is_ready

    @property
    def _busy_writer(self) -> int | None:
        return self._writer if self._unsent else None

    def _signal(self, number: int) -> None:
        raise NotImplementedError

    def _died(self) -> ChildLost:
        """Why the pipe ended before the job's last frame."""
        raise NotImplementedError

    def _read(self) -> None:
        if not (data := os.read(self._reader, 1 << 20)):
            self._lose(self._died())
        self._unread += data
        for kind, payload in take_frames(self._unread):
            if kind == MESSAGE:
                self.payloads.append(payload)
            elif kind != HEARTBEAT:
                self._finish(kind, payload)

    def _flush(self) -> None:
        if self._unsent and not self.last_frame:
            try:
                del self._unsent[: self._write(self._unsent)]
            except BlockingIOError:
                pass
            except BrokenPipeError:  # its last frame may still be waiting to be read
                self._unsent.clear()

    def _lose(self, lost: ChildLost) -> None:
        self._finish(RAISED, pickle.dumps(lost))

    def _finish(self, kind: bytes, payload: bytes) -> None:
        if not self.last_frame:
            self.last_frame = kind, payload
            os.close(self._reader)
            os.close(self._writer)

    async def _until_ready(self) -> None:
        if not self.last_frame:
            await system.until_readable(self._reader, TICK, self._busy_writer)
