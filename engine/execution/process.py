"""Starts a native command and yields its output.

Invariant: both streams are drained together, and however the generator ends, so has the command.
"""

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from engine.execution import watchdog
from engine.execution.events import READ_SIZE, STDERR, STDOUT, Chunk, Ending, Event, How, Launch
from engine.execution.process_tree import MARK_VARIABLE, ProcessTree
from engine.result import codes
from engine.result.errors import InvalidRequest

_NO_TERMINAL = {
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
}
_LOOK_UP_EVERY = 0.05  # seconds between looks at the deadline while the command is silent
_LAST_READS = 32  # more than a pipe holds, and a bound in case a writer could not be killed


def process_events(launch: Launch) -> Iterator[Event]:
    if not launch.argv:
        raise InvalidRequest("There is no command to run. Put it after --, as in: -- make test")
    if stop := watchdog.early_ending(launch.deadline):
        yield stop
        return
    mark = os.urandom(8).hex()
    try:
        process = _start(launch, mark)
    except (OSError, ValueError) as error:
        yield _could_not_start(launch, error)
        return
    assert process.stdout and process.stderr
    # Not `with process`, which would wait for ever on one that we may not kill, as under sudo.
    with process.stdout, process.stderr:
        yield from _Command(process, mark, launch.deadline).events()


class _Command:
    def __init__(self, process: "subprocess.Popen[bytes]", mark: str, deadline: float) -> None:
        assert process.stdout and process.stderr
        self._process = process
        self._deadline = deadline
        self._started = time.monotonic()
        self._open = {process.stdout.fileno(): STDOUT, process.stderr.fileno(): STDERR}
        self._tree = ProcessTree(process.pid, mark, self._open)
        self._poll = select.poll()
        for pipe in self._open:
            self._poll.register(pipe, select.POLLIN)

    def events(self) -> Iterator[Event]:
        stop = None
        try:
            while (self._open or self._process.returncode is None) and not stop:
                if self._open:
                    yield from self._read(_LOOK_UP_EVERY)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        self._process.wait(_LOOK_UP_EVERY)
                if self._open or self._process.returncode is None:
                    stop = watchdog.early_ending(self._deadline)
        finally:
            status = self._process.poll()  # before any signal of ours can be its cause
            at_ms = self._now_ms()
            if self._open or status is None or not self._tree.group_is_empty():
                self._tree.end(reap=self._process.poll)
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_LOOK_UP_EVERY)
        for _ in range(_LAST_READS if self._open else 0):
            yield from self._read(0)
        if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
            status = None  # the host program has exit codes thrown away, and Popen then says 0
        elif status is not None and status < 0:
            status = codes.STATUS_SIGNAL_BASE - status
        yield (stop or Ending(How.EXITED))._replace(exit_code=status, at_ms=at_ms)

    def _read(self, wait: float) -> Iterator[Chunk]:
        for pipe, _ in self._poll.poll(wait * 1000):
            if data := os.read(pipe, READ_SIZE):
                yield Chunk(self._open[pipe], data, self._now_ms())
            else:
                self._poll.unregister(pipe)
                del self._open[pipe]

    def _now_ms(self) -> int:
        return int((time.monotonic() - self._started) * 1000)


def _start(launch: Launch, mark: str) -> "subprocess.Popen[bytes]":
    # A run inside a run keeps the outer mark, so that the outer deadline finds it too.
    marks = f"{os.environ.get(MARK_VARIABLE, '')} {mark}".lstrip()
    wanted = {**os.environ, **_NO_TERMINAL, **launch.env, MARK_VARIABLE: marks}
    cwd, stdin = launch.options.cwd, launch.options.stdin
    if cwd is not None and "PWD" not in launch.env:
        wanted["PWD"] = os.path.abspath(cwd)
    with ExitStack() as files:
        if stdin is None or stdin == "-":
            descriptor = subprocess.DEVNULL if stdin is None else 0
        else:
            descriptor = files.enter_context(open(stdin, "rb")).fileno()
        return subprocess.Popen(
            launch.argv,
            bufsize=0,
            stdin=descriptor,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env={name: str(value) for name, value in wanted.items() if value is not None},
            start_new_session=True,  # no terminal to open, and a process group to end
        )


def _could_not_start(launch: Launch, error: OSError | ValueError) -> Ending:
    program, cwd, stdin = launch.argv[0], launch.options.cwd, launch.options.stdin
    cause = getattr(error, "strerror", None) or error
    culprit = getattr(error, "filename", None)
    if stdin is not None and culprit == stdin:
        raise InvalidRequest(f"Cannot read the stdin file {stdin}: {cause}.")
    if cwd is not None and culprit == cwd:
        return Ending(
            How.IO_ERROR, message=f"Cannot enter the directory {cwd}: {cause}. Check cwd."
        )
    if isinstance(error, FileNotFoundError):
        message = f"No such program: {program}. Install it, or check its name and PATH."
        return Ending(How.NO_PROGRAM, message=message)
    return Ending(How.IO_ERROR, message=f"Cannot start {program}: {cause}.")
