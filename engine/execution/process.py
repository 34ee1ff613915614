"""Starts a native command in a session of its own, and yields its output.

Invariant: both streams are drained together, and however the generator or this process ends, so
has the command.
"""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from engine.execution import watchdog
from engine.execution.command import Command, could_not_start, require_command
from engine.execution.environment import NO_TERMINAL
from engine.execution.events import Ending, Event, How, Launch
from engine.execution.process_tree import MARK_VARIABLE, ProcessTree

_LOOK_UP_EVERY = 0.05  # seconds between looks at the deadline while the command is silent
# Reads a process group's id, then kills the group when its input ends.
_GUARD = 'read group && { read _; kill -s KILL -- "-$group"; }'


def process_events(launch: Launch) -> Iterator[Event]:
    require_command(launch)
    if stop := watchdog.early_ending(launch.deadline):
        yield stop
        return
    mark = os.urandom(8).hex()
    # A run inside a run keeps the outer mark, so that the outer deadline finds it too.
    marks = f"{os.environ.get(MARK_VARIABLE, '')} {mark}".lstrip()
    env = {**NO_TERMINAL, **launch.env, MARK_VARIABLE: marks}
    with _guard() as guard_group:
        try:
            # A new session has no terminal to open, and is a process group that can be ended.
            command = Command(
                launch.argv, launch, env, stdin=subprocess.DEVNULL, start_new_session=True
            )
        except (OSError, ValueError) as error:
            yield could_not_start(launch, error)
            return
        guard_group(command.process.pid)
        with closing(command):
            tree = ProcessTree(command.process.pid, command.open_pipes, mark)
            yield from _events(command, tree, launch.deadline)


def _events(command: Command, tree: ProcessTree, deadline: float) -> Iterator[Event]:
    stop = None
    try:
        while not command.is_over and not stop:
            yield from command.read(_LOOK_UP_EVERY)
            stop = None if command.is_over else watchdog.early_ending(deadline)
    finally:
        # Read before any signal of ours can be the cause.
        exit_code, at_ms, is_over = command.exit_code, command.elapsed_ms, command.is_over
        left_children = is_over and tree.has_leftovers(supervised=watchdog.is_watching())
        if not is_over or not tree.group_is_empty():
            tree.end(reap=command.process.poll)
            # Not for ever: we may have no right to kill it, as under sudo.
            with suppress(subprocess.TimeoutExpired):
                command.process.wait(_LOOK_UP_EVERY)
    yield from command.read_the_rest()
    ending = stop or Ending(How.EXITED)
    yield ending._replace(exit_code=exit_code, at_ms=at_ms, left_children=left_children)


@contextmanager
def _guard() -> Iterator[Callable[[int], object]]:
    """A shell outside our process group, which ends the command's group if we are killed."""
    reader, writer = os.pipe()
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    shell = None
    try:
        with suppress(OSError):
            actions = [(os.POSIX_SPAWN_DUP2, reader, 0), *quiet]
            argv = ["sh", "-c", _GUARD]
            shell = os.posix_spawn("/bin/sh", argv, {}, file_actions=actions, setpgroup=0)
        yield lambda group: os.write(writer, b"%d\n" % group)
    finally:
        if shell:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(shell, signal.SIGKILL)
                os.waitpid(shell, 0)
        os.close(reader)
        os.close(writer)
