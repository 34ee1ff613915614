"""Runs a job in a fork of this process, which supervises it.

A fork costs next to nothing, but copies every lock and replaces signal handlers. So this is for a
process that is ours, with one thread. Any other calls `SpawnedChild`.
On Windows a job is sent to a new interpreter, so it must hold no generator or file object.
"""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from engine import system
from engine.execution import watchdog
from engine.isolation.channel import HEARTBEAT, RAISED, RETURNED, Channel, frame, framed
from engine.isolation.child import Child, ChildLost
from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import Breakpoint, LoadFailed

Job = Callable[[Channel], Any]

_WIND_UP = 2.5  # seconds for the job to end its command, parse and answer, once time is up


class ForkedChild(Child):
    """It is killed if it is silent for longer than `patience`, or outlasts `timeout`.

    What the job prints goes to stderr. A cancelling signal reaches it as KeyboardInterrupt, unless
    it is in `watchdog.cancelling`. With `inbound`, it receives from that pipe and not from us.
    """

    def __init__(
        self,
        job: Job,
        timeout: float = math.inf,
        patience: float = math.inf,
        inbound: int | None = None,
        adopts: bool = False,
    ) -> None:
        (reader, their_writer), (their_reader, writer) = system.pipe(), system.pipe()
        theirs = their_reader if inbound is None else inbound, their_writer
        work = partial(_work, job, Channel(*theirs), patience)
        self.fork = system.Fork(work, theirs, (reader, writer), adopts)
        os.close(their_reader)
        os.close(their_writer)
        super().__init__(reader, writer)
        self._deadline = time.monotonic() + timeout
        self._longest_silence = patience + _WIND_UP
        self._silence = self._overtime = 0.0

    def exchange(self, seconds: float) -> bool:
        started, was_dead = time.monotonic(), self.fork.exit_code is not None
        heard = super().exchange(seconds)
        if self.last_frame:
            return heard
        # A wait that took far longer was spent suspended, which is not held against the job.
        waited = min(time.monotonic() - started, 2 * watchdog.TICK)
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

    def _signal(self, number: int) -> None:
        self.fork.send_signal(number)

    def _died(self) -> ChildLost:
        if self.cancelled_by:
            return ChildLost("It was stopped before its end.", self.cancelled_by)
        code = self.fork.kill()
        how = f"signal {-code}" if code < 0 else f"exit code {code}"
        return ChildLost(f"The companion's process ended without an answer ({how}).")

    def _finish(self, kind: bytes, payload: bytes) -> None:
        super()._finish(kind, payload)
        self.fork.kill()


@contextmanager
def supervising(
    job: Job, timeout: float = math.inf, patience: float = math.inf, inbound: int | None = None
) -> Iterator[Child]:
    """A forked child that our signals cancel, and none of whose processes outlives it."""
    system.hold_signals(signals := system.heeded_signals())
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


def _stop_at_breakpoint(*_: object, **__: object) -> NoReturn:
    """pdb would wait for a terminal that this process has not, until it was killed as hung."""
    raise Breakpoint("For pdb, open the run with `workbench open` and press D.")


def _work(job: Job, channel: Channel, patience: float) -> NoReturn:
    child, supervisor = os.getpid(), os.getppid()
    signals = system.heeded_signals()

    def beat() -> None:
        with suppress(EOFError):
            channel.write(framed(HEARTBEAT, b""))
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
                last = RETURNED, job(channel)
        except (InvalidRequest, FixtureError, LoadFailed, OSError) as error:
            last = RAISED, error
        with suppress(Exception):  # the author may have closed or replaced it
            sys.stderr.flush()
        if os.getpid() == child:  # and not a copy that the author forked
            channel.write(frame(*last))
    except (KeyboardInterrupt, EOFError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())  # a mistake of ours: the engine catches an author's
    finally:
        os._exit(0)
