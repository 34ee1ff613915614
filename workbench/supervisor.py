"""Runs a job in a forked process, so that an author's code cannot take the answer down with it.

The job's own watchdog stops a hook that loops in Python. This is the second line: for a hook that
hangs in C, swallows every exception, calls `os._exit` or crashes the interpreter. The supervisor
runs no author's code, and it outlives every process that the job started.
"""

import marshal
import math
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from engine.execution import process_tree, watchdog

_HEARTBEAT, _ANSWER = b".", b"="
_WIND_UP = 2.5  # seconds for the job to end its command, parse and answer, once time is up


class Lost(NamedTuple):
    """Why a job gave no answer."""

    cause: str
    signal: int | None = None  # it was cancelled
    timed_out: bool = False


def supervise(
    job: Callable[[], Any],
    *,
    timeout: float = math.inf,
    patience: float = math.inf,
    ends_with_parent: bool = False,
) -> Any:
    """What `job` returns, which must be built-in values, or Lost.

    Whatever the job prints goes to stderr. SIGINT and SIGTERM reach it as KeyboardInterrupt,
    unless it is in `watchdog.cancelling`.
    """
    process_tree.adopt_orphans()
    reader, writer = os.pipe()
    signals = watchdog.heeded_signals()
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    if (pid := os.fork()) == 0:
        os.close(reader)
        _work(job, writer, patience, signals)
    os.close(writer)
    worker = _Worker(pid, reader, timeout, patience, os.getppid() if ends_with_parent else None)
    for number in signals:
        signal.signal(number, lambda number, _: worker.cancel(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
    try:
        return worker.answer()
    finally:
        worker.end()


def _work(
    job: Callable[[], Any], pipe: int, patience: float, signals: list[signal.Signals]
) -> NoReturn:
    supervisor = os.getppid()

    def beat() -> None:
        if os.getppid() == supervisor:
            os.write(pipe, _HEARTBEAT)
        else:
            os.kill(os.getpid(), signal.SIGTERM)

    def interrupt(*_: object) -> None:
        for number in signals:  # a second one would cut the cleaning up short
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    try:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        for number in signals:
            signal.signal(number, interrupt)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
        with watchdog.watching(patience, beat):
            answer = marshal.dumps(job())
        with suppress(OSError, ValueError):
            sys.stderr.flush()
        with open(pipe, "wb") as file:
            file.write(_ANSWER + answer)
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())  # a fault of ours: the engine catches an author's
    finally:
        os._exit(0)


class _Worker:
    def __init__(
        self, pid: int, pipe: int, timeout: float, patience: float, parent: int | None
    ) -> None:
        self._pid = pid
        self._born = process_tree.birth(pid)
        self._pipe = pipe
        self._parent = parent
        self._deadline = time.monotonic() + timeout + _WIND_UP
        self._longest_silence = patience + _WIND_UP
        self._signal: int | None = None
        self._status: int | None = None

    def cancel(self, number: int) -> None:
        if self._signal is None and self._status is None:
            self._signal = number
            self._deadline = min(self._deadline, time.monotonic() + _WIND_UP)
            with suppress(ProcessLookupError):
                os.kill(self._pid, number)

    def answer(self) -> Any:
        received = b""
        silence = 0.0  # counted in waits, so that time spent suspended is not held against the job
        while silence < self._longest_silence and time.monotonic() < self._deadline:
            if select.select([self._pipe], [], [], watchdog.TICK)[0]:
                silence = 0.0
                if not (data := os.read(self._pipe, 1 << 20)):
                    return self._decode(received)
                received = (received + data).lstrip(_HEARTBEAT)
            elif self._status is not None:  # dead, though something it forked holds the pipe
                return self._decode(received)
            else:
                silence += watchdog.TICK
            self._reap()
            if self._parent is not None and os.getppid() != self._parent:
                self.cancel(signal.SIGTERM)
        cause = "The companion did not return and could not be interrupted, so it was killed."
        return Lost(cause, self._signal, timed_out=True)

    def end(self) -> None:
        self._bury()
        os.close(self._pipe)
        if self._reap():
            process_tree.end_children(self._born)
            self._reap()

    def _decode(self, received: bytes) -> Any:
        with suppress(EOFError, ValueError):
            return marshal.loads(received.removeprefix(_ANSWER))
        if self._signal:
            return Lost("It was stopped before its end.", self._signal)
        code = self._bury()
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        return Lost(f"The companion's process ended without an answer ({how}).")

    def _bury(self) -> int:
        """Make sure that the worker is dead, and return its exit code."""
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self._status = os.waitpid(self._pid, 0)[1]
        return os.waitstatus_to_exitcode(self._status)

    def _reap(self) -> bool:
        """Collect the dead, adopted orphans too, and return whether any child still lives."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self._pid:
                    self._status = child[1]
        except ChildProcessError:
            return False
        return True
