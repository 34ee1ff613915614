"""A command that is attached to our caller: it has their stdin, environment and process group.

Invariant: the command's background children are left running, unless the run is stopped.
"""

import errno
import signal
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress

from engine.execution import watchdog
from engine.execution.command import Command, could_not_start
from engine.execution.environment import NO_COLOUR_OR_PAGER
from engine.execution.events import Chunk, Ending, Event, How, Launch, Output
from engine.execution.process_tree import ProcessTree

_LOOK_UP_EVERY = 0.02  # seconds; a signal must be answered within 0.15
_AFTER_EXIT = 1.0  # seconds for a child that holds the output open to finish
_LAST_WORDS = 0.03  # seconds for the command to answer a signal before we do


class AttachedCommand:
    """`on_tick` is called many times a second while the command runs."""

    def __init__(self, deadline: float, on_tick: Callable[[], None]) -> None:
        self.deadline = deadline
        self.ending: Ending | None = None
        self.output_held = False  # by a background child, after the command had exited
        self._on_tick = on_tick
        self._running: tuple[Command, ProcessTree] | None = None

    def source(self, launch: Launch) -> Output:
        return Output(self._events(launch), launch.options.encoding)

    @property
    def died_of(self) -> int | None:
        """The signal that ended it, if none of ours did."""
        if self._running and self.ending and self.ending.how is How.EXITED:
            status = self._running[0].process.returncode
            return -status if status < 0 else None
        return None

    def close(self) -> None:
        """End a command that was stopped. This can take a second, so the answer goes first."""
        if self._running:
            command, tree = self._running
            if not self.ending or self.ending.how is not How.EXITED:
                _end(command, tree)
            command.close()
            self._running = None

    def _events(self, launch: Launch) -> Iterator[Event]:
        self.ending = watchdog.early_ending(self.deadline)
        if not self.ending:
            try:
                command = _start(launch.argv, launch)
            except (OSError, ValueError) as error:
                self.ending = could_not_start(launch, error)
            else:
                self._running = command, ProcessTree(command.process.pid, command.open_pipes)
                self.ending = yield from self._follow(*self._running)
        assert self.ending
        yield self.ending

    def _follow(self, command: Command, tree: ProcessTree) -> Generator[Chunk, None, Ending]:
        exited_at = None
        while not (stop := watchdog.early_ending(self.deadline)) and not command.is_over:
            if exited_at is None and command.exit_code is not None:
                exited_at = time.monotonic()
            if exited_at and time.monotonic() > exited_at + _AFTER_EXIT:
                break
            yield from command.read(_LOOK_UP_EVERY)
            self._on_tick()
        exit_code = command.exit_code
        if stop and stop.signal:
            tree.send(stop.signal)
            give_up = time.monotonic() + _LAST_WORDS
            while not command.is_over and time.monotonic() < give_up:
                yield from command.read(_LAST_WORDS / 3)
            exit_code = command.exit_code
        elif stop and exit_code is None:
            _end(command, tree)
            yield from command.read_the_rest()
        else:
            yield from command.read_the_rest()
            stop, self.output_held = None, bool(command.open_pipes)
            for pipe in command.open_pipes:
                _discard(pipe)
        return (stop or Ending(How.EXITED))._replace(exit_code=exit_code, at_ms=command.elapsed_ms)


def _start(argv: Sequence[str], launch: Launch) -> Command:
    try:
        # The caller's descriptors stay open for it, as `diff <(a) <(b)` needs.
        return Command(argv, launch, {**NO_COLOUR_OR_PAGER, **launch.env}, close_fds=False)
    except OSError as error:
        if error.errno != errno.ENOEXEC or argv is not launch.argv:
            raise
    # A script with no `#!` line, which a shell would run by itself.
    return _start(["/bin/sh", "-c", '"$@"', "sh", *argv], launch)


def _end(command: Command, tree: ProcessTree) -> None:
    tree.end(reap=command.process.poll)
    command.process.send_signal(signal.SIGKILL)  # it leads no group, so `end` may have missed it
    with suppress(subprocess.TimeoutExpired):
        command.process.wait(_LOOK_UP_EVERY)


def _discard(pipe: int) -> None:
    """With no reader, a child that prints later would die of SIGPIPE."""
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        subprocess.Popen(
            ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"],
            stdin=pipe,
            stdout=quiet,
            stderr=quiet,
            cwd="/",
            env={},
            start_new_session=True,
        ).wait()
