"""Runs a job in a child process, and gives the caller a handle on it.

The child's own watchdog stops a hook that loops in Python. The child's parent, its supervisor, runs
no author's code, and deals with a hook that hangs in C, swallows every exception, calls `os._exit`
or crashes the interpreter.

    ForkedChild:   caller, which is the supervisor ⇄ child
    SpawnedChild:  caller ⇄ supervisor ⇄ child

A fork costs next to nothing, but copies every lock and replaces signal handlers. So it is for a
process that is ours, with one thread. Any program, thread or event loop may spawn.
Each ⇄ is two pipes that carry frames: a kind, a length and a pickle.

Invariant: no method of a handle waits longer than it says, whatever the child does.
"""

import math
import os
import pickle
import signal
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any, NoReturn, Self, TypeVar, cast

from engine import system
from engine.authoring.neighbours import programs_own_path
from engine.execution import watchdog
from engine.execution.watchdog import TICK
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import Breakpoint, LoadFailed

_HEARTBEAT, _MESSAGE, _RETURNED, _RAISED = b".", b"+", b"=", b"!"
_HEADER = struct.Struct("<cQ")
_WIND_UP = 2.5  # seconds for the job to end its command, parse and answer, once time is up
_STOPPED = "It was stopped before its end."
# Our own folder goes first for one import, so that a user's `engine` cannot stand in for ours.
_SUPERVISOR = (
    "import sys; sys.path.insert(0, sys.argv.pop()); import engine; del sys.path[0]; "
    f"from {__name__} import relay; relay(*map(float, sys.argv[1:]))"
)

_Value = TypeVar("_Value")
Job = Callable[["Channel"], Any]


class ChildLost(Exception):
    """The child gave no answer. `signal` is the one that cancelled it, if one did."""

    def __init__(self, cause: str, signal: int | None = None, timed_out: bool = False) -> None:
        super().__init__(cause, signal, timed_out)
        self.cause = cause
        self.signal = signal
        self.timed_out = timed_out

    def __str__(self) -> str:
        return self.cause


class Channel:
    """The child's end. It blocks, and raises EOFError once the caller has gone."""

    def __init__(self, reader: int, writer: int) -> None:
        self.reader, self.writer = reader, writer

    def send(self, message: object) -> None:
        self.write(_MESSAGE, pickle.dumps(message))

    def ready(self, seconds: float | None = 0) -> bool:
        return system.is_readable(self.reader, seconds)

    def receive(self) -> Any:
        _, size = _HEADER.unpack(self._read(_HEADER.size))
        return pickle.loads(self._read(size))

    def write(self, kind: bytes, payload: bytes) -> None:
        try:
            # A heartbeat is written by a signal handler, and must not land inside another frame.
            with system.hold_signals([system.TICK_SIGNAL]):
                system.write_all(self.writer, _HEADER.pack(kind, len(payload)) + payload)
        except BrokenPipeError:
            raise EOFError from None

    def close(self) -> None:
        os.close(self.reader)
        os.close(self.writer)

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            self.ready(None)  # on Windows, a read that waits would hold up the heartbeat
            if not (more := os.read(self.reader, size - len(data))):
                raise EOFError
            data += more
        return data


class Child:
    """The caller's end. A subclass starts `_process`, and gives it `_its_end`."""

    _process: system.Fork | subprocess.Popen[bytes]

    def __init__(self) -> None:
        self.cancelled_by: int | None = None
        self.payloads: deque[bytes] = deque()  # of messages that have arrived and are not taken
        self.last_frame: tuple[bytes, bytes] | None = None  # what the job returned or raised
        (self._reader, its_writer), (its_reader, self._writer) = system.pipe(), system.pipe()
        self._its_end = Channel(its_reader, its_writer)
        self._unread, self._unsent = bytearray(), bytearray()
        self._lock = threading.RLock()
        self._write = system.impatient_writer(self._writer)

    def send(self, message: object) -> None:
        """It never waits."""
        payload = pickle.dumps(message)
        with self._lock:
            self._unsent += _HEADER.pack(_MESSAGE, len(payload)) + payload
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
        if kind == _RAISED:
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
            self._process.send_signal(number)

    def close(self, lost: ChildLost | None = None) -> None:
        """Cancel the job, and hear no more of it. `result` then raises `lost`."""
        self.cancel()
        with self._lock:
            self._lose(lost or ChildLost(_STOPPED, self.cancelled_by))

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

    def _died(self) -> ChildLost:
        """Why the pipe ended before the job's last frame."""
        return ChildLost("It was stopped before it answered.", self.cancelled_by)

    def _read(self) -> None:
        if not (data := os.read(self._reader, 1 << 20)):
            self._lose(self._died())
        self._unread += data
        while len(self._unread) >= _HEADER.size:
            kind, size = _HEADER.unpack_from(self._unread)
            if len(self._unread) < (end := _HEADER.size + size):
                return
            payload = bytes(self._unread[_HEADER.size : end])
            del self._unread[:end]
            if kind == _MESSAGE:
                self.payloads.append(payload)
            elif kind != _HEARTBEAT:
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
        self._finish(_RAISED, pickle.dumps(lost))

    def _finish(self, kind: bytes, payload: bytes) -> None:
        if not self.last_frame:
            self.last_frame = kind, payload
            os.close(self._reader)
            os.close(self._writer)

    async def _until_ready(self) -> None:
        if not self.last_frame:
            await system.until_readable(self._reader, TICK, self._busy_writer)


class ForkedChild(Child):
    """It is killed if it is silent for longer than `patience`, or outlasts `timeout`.

    What the job prints goes to stderr. A cancelling signal reaches it as KeyboardInterrupt, unless
    it is in `watchdog.cancelling`. With `inbound`, it receives from that pipe and not from us.
    On Windows a job is sent to a new interpreter, so it must hold no generator or file object.
    """

    def __init__(
        self,
        job: Job,
        timeout: float = math.inf,
        patience: float = math.inf,
        inbound: int | None = None,
        adopts: bool = False,
    ) -> None:
        super().__init__()
        pipes = self._its_end.reader if inbound is None else inbound, self._its_end.writer
        work = partial(_work, job, Channel(*pipes), patience, os.getpid())
        self._process = self.fork = system.Fork(work, pipes, (self._reader, self._writer), adopts)
        self._its_end.close()
        self._deadline = time.monotonic() + timeout
        self._longest_silence = patience + _WIND_UP
        self._silence = self._overtime = 0.0

    def exchange(self, seconds: float) -> bool:
        started, was_dead = time.monotonic(), self.fork.returncode is not None
        heard = super().exchange(seconds)
        if self.last_frame:
            return heard
        # A wait that took far longer was spent suspended, which is not held against the job.
        waited = min(time.monotonic() - started, 2 * TICK)
        self._silence = 0.0 if heard else self._silence + waited
        if self.cancelled_by or time.monotonic() > self._deadline:
            self._overtime += waited
        if was_dead and not heard:  # something that it forked holds the pipe open
            self._lose(self._died())
        elif self._silence > self._longest_silence or self._overtime > _WIND_UP:
            cause = "The companion did not return and could not be interrupted, so it was killed."
            self._lose(ChildLost(cause, self.cancelled_by, timed_out=True))
        else:
            self.fork.reap()
        return heard

    def _died(self) -> ChildLost:
        if number := self.cancelled_by or watchdog.cancelled_by():  # it is in our process group
            return ChildLost(_STOPPED, number)
        code = self.fork.end()
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        return ChildLost(f"The companion's process ended without an answer ({how}).")

    def _finish(self, kind: bytes, payload: bytes) -> None:
        super()._finish(kind, payload)
        self.fork.end()


class SpawnedChild(Child):
    """Calls `job(channel, *args)`. Both must be things that pickle can send.

    The child inherits `descriptors`, has `env` added to its environment, and prints to `output`,
    or else to our stderr. It ends when we do, with every process that it started.
    """

    _process: subprocess.Popen[bytes]

    def __init__(
        self,
        job: Callable[..., Any],
        *args: Any,
        timeout: float = math.inf,
        patience: float = math.inf,
        descriptors: Sequence[int] = (),
        env: Mapping[str, str] = {},
        output: IO[bytes] | int | None = None,
        stdin: int | None = subprocess.DEVNULL,
    ) -> None:
        super().__init__()
        pipes = self._its_end.reader, self._its_end.writer
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        try:
            self.send(programs_own_path())
            self.send((job, args))
            self._process = system.start_python(
                _SUPERVISOR,
                *map(str, (*pipes, os.getpid(), timeout, patience, home)),
                stdin=stdin,
                stdout=2 if output is None else output,
                stderr=output,
                env={**system.callers_environment(), **env},
                descriptors=[*pipes, *descriptors],
            )
        except BaseException:
            self._lose(ChildLost("It could not be started."))
            raise
        finally:
            self._its_end.close()

    def has_ended(self, seconds: float = 0) -> bool:
        """Whether the supervisor has gone, which is the last of the job's processes to go."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def result(self) -> Any:
        try:
            return super().result()
        finally:
            self.has_ended(TICK if self.last_frame else 0)


class ReusedChild(ExitStack):
    """Makes many calls in one child, and has `start(job)` make another when a call takes it down.

    None is started before the first call.
    """

    def __init__(self, start: Callable[[Job], AbstractContextManager[Child]]) -> None:
        super().__init__()
        self._start = start
        self._child: Child | None = None

    def call(self, function: Callable[..., _Value], *args: Any) -> _Value:
        """`function(*args)` in the child. Raises as `Child.result` does, for this call alone."""
        try:
            if not self._child or self._child.last_frame:
                self._child = self.enter_context(self._start(_serve))
            self._child.send((function, args))
            for answer in self._child.messages():
                return cast(_Value, answer)
            return cast(_Value, self._child.result())
        except BaseException:  # also an interrupt, or its answer would be taken for the next call's
            self.close()
            raise


@contextmanager
def supervising(
    job: Job, timeout: float = math.inf, patience: float = math.inf, inbound: int | None = None
) -> Iterator[Child]:
    """A forked child that our signals cancel, and none of whose processes outlives it."""
    system.hold_signals(signals := system.heeded_signals())  # until they can cancel it
    child = ForkedChild(job, timeout, patience, inbound, adopts=True)
    handlers = {each: signal.signal(each, lambda n, _: child.cancel(n)) for each in signals}
    system.let_signals_through(signals)
    try:
        yield child
    finally:
        was_cancelled = child.cancelled_by
        child.close()
        child.fork.end_family()
        if not was_cancelled:  # otherwise an impatient second signal could cost the answer
            for number, handler in handlers.items():
                signal.signal(number, handler)


def relay(reader: float, writer: float, caller: float, timeout: float, patience: float) -> None:
    """A SpawnedChild's supervisor. It passes the child's frames on without unpickling them."""
    for descriptor in (reader, writer):
        os.set_inheritable(int(descriptor), False)
    to_caller = Channel(int(reader), int(writer))
    with suppress(EOFError, KeyboardInterrupt):
        with supervising(_received_job, timeout, patience, inbound=int(reader)) as child:
            while not child.last_frame:
                child.exchange(TICK)
                if os.getppid() != caller:
                    child.cancel()
                while child.payloads:
                    to_caller.write(_MESSAGE, child.payloads.popleft())
        to_caller.write(*child.last_frame)
    os._exit(0)


def _received_job(channel: Channel) -> Any:
    sys.path += [folder for folder in channel.receive() if folder not in sys.path]
    job, args = channel.receive()
    return job(channel, *args)


def _serve(channel: Channel) -> NoReturn:
    while True:
        function, args = channel.receive()
        channel.send(function(*args))


def _stop_at_breakpoint(*_: object, **__: object) -> NoReturn:
    """pdb would wait for a terminal that this process has not, until it was killed as hung."""
    raise Breakpoint("For pdb, open the run with `workbench open` and press D.")


def _work(job: Job, channel: Channel, patience: float, supervisor: int) -> NoReturn:
    child, signals = os.getpid(), system.heeded_signals()

    def beat() -> None:
        with suppress(EOFError):
            channel.write(_HEARTBEAT, b"")
        if os.getppid() != supervisor:
            os.kill(child, signal.SIGTERM)

    def interrupt(*_: object) -> None:
        for number in signals:  # a second one would cut the cleaning up short
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    try:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        if not os.environ.get("PYTHONBREAKPOINT"):
            sys.breakpointhook = _stop_at_breakpoint
        for number in signals:
            signal.signal(number, interrupt)
        system.let_signals_through([*signals, system.TICK_SIGNAL])
        try:
            with watchdog.watching(patience, beat):
                kind, value = _RETURNED, job(channel)
        except (InvalidRequest, FixtureError, LoadFailed, OSError) as error:
            kind, value = _RAISED, error
        with suppress(Exception):  # the author may have closed or replaced it
            sys.stderr.flush()
        if os.getpid() == child:  # and not a copy that the author forked
            channel.write(kind, pickle.dumps(value))
    except (KeyboardInterrupt, EOFError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())  # a mistake of ours: the engine catches an author's
    finally:
        os._exit(0)
