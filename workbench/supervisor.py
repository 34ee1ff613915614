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
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from engine.execution import process_tree, watchdog

# The worker writes heartbeats and messages. A message is a header and a marshalled value.
_HEARTBEAT, _WORD, _ANSWER = b".", b"+", b"="
_HEADER = struct.Struct("<cQ")
_WIND_UP = 2.5  # seconds for the job to end its command, parse and answer, once time is up

_to_supervisor: int | None = None  # the pipe, in a worker


class Lost(NamedTuple):
    """Why a job gave no answer."""

    cause: str
    signal: int | None = None  # it was cancelled
    timed_out: bool = False
    words: tuple[Any, ...] = ()  # what it gave to `leave_word`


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
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # ignored by our caller, it would lose exit codes
    reader, writer = os.pipe()
    signals = watchdog.heeded_signals()
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    if (pid := os.fork()) == 0:
        os.close(reader)
        _work(job, writer, patience, signals)
    os.close(writer)
    worker = _Worker(pid, reader, timeout, patience, os.getppid() if ends_with_parent else None)
    handlers = {number: signal.signal(number, worker.cancel) for number in signals}
    signal.pthread_sigmask(signal.SIG_UNBLOCK, signals)
    try:
        return worker.answer()
    finally:
        worker.end()
        if not worker.signal:  # otherwise an impatient second signal could cost the answer
            for number, handler in handlers.items():
                signal.signal(number, handler)


def leave_word(value: Any) -> None:
    """From inside a job: leave built-in values for the Lost that it may yet become."""
    _send(_WORD, value)


def _send(kind: bytes, value: Any) -> None:
    assert _to_supervisor is not None
    payload = marshal.dumps(value)
    # No heartbeat may land in the middle of a message.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        with open(_to_supervisor, "wb", closefd=False) as pipe:
            pipe.write(_HEADER.pack(kind, len(payload)) + payload)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _work(
    job: Callable[[], Any], pipe: int, patience: float, signals: list[signal.Signals]
) -> NoReturn:
    global _to_supervisor
    _to_supervisor = pipe
    worker, supervisor = os.getpid(), os.getppid()

    def beat() -> None:
        if os.getppid() == supervisor:
            os.write(pipe, _HEARTBEAT)
        else:
            os.kill(worker, signal.SIGTERM)

    def interrupt(*_: object) -> None:
        for number in signals:  # a second one would cut the cleaning up short
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    try:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        for number in signals:
            signal.signal(number, interrupt)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [*signals, signal.SIGALRM])
        with watchdog.watching(patience, beat):
            answer = job()
        with suppress(Exception):  # the author may have closed or replaced it
            sys.stderr.flush()
        if os.getpid() == worker:  # and not a copy that the author forked
            _send(_ANSWER, answer)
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
        self._deadline = time.monotonic() + timeout
        self._longest_silence = patience + _WIND_UP
        self._status: int | None = None
        self._unread = bytearray()
        self._words: list[Any] = []
        self.signal: int | None = None

    def cancel(self, number: int, _: object = None) -> None:
        if self.signal is None:
            self.signal = number
            if self._status is None:
                with suppress(ProcessLookupError):
                    os.kill(self._pid, number)

    def answer(self) -> Any:
        poll = select.poll()
        poll.register(self._pipe, select.POLLIN)
        silence = overtime = 0.0
        while silence < self._longest_silence and overtime < _WIND_UP:
            started = time.monotonic()
            if heard := poll.poll(watchdog.TICK * 1000):
                if not (data := os.read(self._pipe, 1 << 20)):
                    return self._died()
                for kind, value in self._messages(data):
                    if kind == _ANSWER:
                        return value
                    self._words.append(value)
            elif self._status is not None:  # dead, though something it forked holds the pipe
                return self._died()
            # A wait that took far longer was spent suspended, which is not held against the job.
            waited = min(time.monotonic() - started, 2 * watchdog.TICK)
            silence = 0.0 if heard else silence + waited
            if self.signal or time.monotonic() > self._deadline:
                overtime += waited
            self._reap()
            if self._parent is not None and os.getppid() != self._parent:
                self.cancel(signal.SIGTERM)
        cause = "The companion did not return and could not be interrupted, so it was killed."
        return Lost(cause, self.signal, timed_out=True, words=tuple(self._words))

    def end(self) -> None:
        self._bury()
        os.close(self._pipe)
        if self._reap():
            process_tree.end_children(self._born)
            self._reap()

    def _messages(self, data: bytes) -> Iterator[tuple[bytes, Any]]:
        """Those that `data` completes."""
        self._unread += data
        while True:
            while self._unread.startswith(_HEARTBEAT):
                del self._unread[0]
            if len(self._unread) < _HEADER.size:
                return
            kind, size = _HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := _HEADER.size + size):
                return
            yield kind, marshal.loads(self._unread[_HEADER.size : end])
            del self._unread[:end]

    def _died(self) -> Lost:
        cause = "It was stopped before its end."
        if not self.signal:
            code = self._bury()
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            cause = f"The companion's process ended without an answer ({how})."
        return Lost(cause, self.signal, words=tuple(self._words))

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
