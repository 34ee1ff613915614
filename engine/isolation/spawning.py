"""Runs a job under a new interpreter, which forks it and supervises it.

It touches none of the caller's signal handlers, so any thread or event loop may use it.
Invariant: the job, and every process that it started, ends when the caller does.
"""

import math
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

from engine import system
from engine.authoring.neighbours import programs_own_path
from engine.execution.watchdog import TICK
from engine.isolation.channel import MESSAGE, Channel, framed
from engine.isolation.child import Child, ChildLost
from engine.isolation.forking import supervising

# Our own folder goes first for one import, so that a user's `engine` cannot stand in for ours.
_PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv.pop()); import engine; del sys.path[0]; "
    f"from {__name__} import relay; relay(*map(float, sys.argv[1:]))"
)


class SpawnedChild(Child):
    """Calls `job(channel, *args)`. Both must be things that pickle can send.

    The child inherits `descriptors`, has `env` added to its environment, and prints to `output`,
    or else to our stderr.
    """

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
        (reader, their_writer), (their_reader, writer) = system.pipe(), system.pipe()
        super().__init__(reader, writer)
        numbers = map(str, (their_reader, their_writer, os.getpid(), timeout, patience))
        home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        try:
            self.send(programs_own_path())
            self.send((job, args))
            self._process = system.start_python(
                _PROGRAM,
                *numbers,
                home,
                stdin=stdin,
                stdout=2 if output is None else output,
                stderr=output,
                env={**system.callers_environment(), **env},
                descriptors=[their_reader, their_writer, *descriptors],
            )
        except BaseException:
            self._lose(ChildLost("It could not be started."))
            raise
        finally:
            os.close(their_reader)
            os.close(their_writer)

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

    def _signal(self, number: int) -> None:
        self._process.send_signal(number)

    def _died(self) -> ChildLost:
        return ChildLost("It was stopped before it answered.", self.cancelled_by)


def relay(reader: float, writer: float, caller: float, timeout: float, patience: float) -> None:
    """The new interpreter's program. It passes the child's frames on without unpickling them."""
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
                    to_caller.write(framed(MESSAGE, child.payloads.popleft()))
        to_caller.write(framed(*child.last_frame))
    os._exit(0)


def _received_job(channel: Channel) -> Any:
    sys.path += [folder for folder in channel.receive() if folder not in sys.path]
    job, args = channel.receive()
    return job(channel, *args)
