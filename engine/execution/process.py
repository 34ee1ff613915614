"""Starts a native command, and yields its output as events.

There is one loop, and two ways to hold the command:

    supervised   `run`, the app   a session of its own, no stdin, no colour; nothing outlives it
    attached     `exec`           the caller's stdin, environment and process group, as from a shell

Invariants: both streams are drained together. A supervised command has ended once it is closed,
however this process ends. An attached one gets each signal once, and its background children live
on unless the run was stopped.
"""

import os
import re
import selectors
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple

from engine import system
from engine.execution import watchdog
from engine.execution.events import READ_SIZE, STDERR, STDOUT, Chunk, Ending, Event, How, Launch
from engine.result import codes
from engine.result.errors import InvalidRequest

_NO_TERMINAL = {
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "TERM": "dumb",
    "GIT_TERMINAL_PROMPT": "0",
}
_DESCRIPTORS = {STDOUT: 1, STDERR: 2}
_LAST_READS = 32  # more than a pipe holds, and a bound in case a writer goes on

# In seconds:
_LOOK_UP_EVERY = 0.02  # a signal must be answered within 0.15
_AFTER_EXIT = 1.0  # for a background child that holds the output open to finish
_LAST_WORDS = 0.03  # for the command to answer a signal before we do
_AFTER_INTERRUPT = 2.0  # for the command to say where it was when the deadline passed
_CLEAN_UP = 5.0  # for the command to end after a signal, once we have answered


class Attachment(NamedTuple):
    """How a command is attached to our caller."""

    on_tick: Callable[[], None] = lambda: None  # called many times a second while it runs
    one_pipe: bool = False  # stderr joins stdout, so that their order is exact
    own_stderr: bool = False  # it writes to our stderr itself, and we do not see that
    passes_through: bool = False  # its bytes also go to our own stdout and stderr


def process_events(launch: Launch) -> Iterator[Event]:
    """The events of a supervised command. Raises InvalidRequest if there is nothing to start."""
    with closing(Command(launch)) as command:
        yield from command.events()


class Command:
    """Read `events` once, then `close` it. With no `attachment`, it is supervised."""

    def __init__(self, launch: Launch, attachment: Attachment | None = None) -> None:
        self.lost_its_reader = False  # what read the bytes that it passes through has gone
        self.write_failure = ""  # why else some of those bytes were lost, such as a full disk
        self.exit_code_after_signal: int | None = None  # if it ended by itself, once we answered
        self._launch, self._attachment = launch, attachment
        self._resources = ExitStack()
        self._selector = self._resources.enter_context(system.PipeSelector())
        self._pipes: dict[str, int] = {}  # those that are still open, by stream
        self._has_started = False
        self._ending: Ending | None = None
        self._signals_seen = 0

    @property
    def exit_code(self) -> int | None:
        """As a shell reports it. None while it runs, and if it never started."""
        status = self._tree.exit_code() if self._has_started else None
        return codes.STATUS_SIGNAL_BASE - status if status and status < 0 else status

    @property
    def died_of(self) -> int | None:
        """The signal that ended it, if the run was not stopped."""
        if self._ending and self._ending.how is How.EXITED:
            return -self._tree.returncode if self._tree.returncode < 0 else None
        return None

    def events(self) -> Iterator[Event]:
        launch = self._launch
        if not launch.argv:
            raise InvalidRequest("There is no command to run. Put it after --, as in: -- make test")
        if stop := watchdog.early_ending(launch.deadline):
            yield stop
            return
        reports = None
        if launch.report_files:
            from engine.execution.report_files import ReportFiles  # most companions read none

            reports = ReportFiles(launch)
        try:
            self._start()
        except (OSError, ValueError) as error:
            yield _could_not_start(launch, error)
            return
        exited_at = None
        while not self._is_over and not (stop := watchdog.early_ending(launch.deadline)):
            yield from self._read(_LOOK_UP_EVERY)
            if self._attachment:
                self._attachment.on_tick()
                if self.exit_code is not None:
                    exited_at = exited_at or time.monotonic()
                    if time.monotonic() > exited_at + _AFTER_EXIT:
                        break
        # The code and the time are read before any signal of ours can be their cause.
        self._ending = self._now(stop or watchdog.early_ending(float("inf")) or Ending(How.EXITED))
        yield from self._leave(self._ending) if self._attachment else self._supervise(self._ending)
        yield reports.added_to(self._ending) if reports else self._ending

    def close(self) -> None:
        """This can take seconds after a signal, so an answer should be delivered first."""
        if self._has_started and self._attachment and watchdog.cancelled_by():
            self._wait_for_its_clean_up()
            self.exit_code_after_signal = self.exit_code
        if self._has_started and (self._pipes or self._tree.poll() is None):
            self._end_tree()
        for stream in list(self._pipes):
            self._close_pipe(stream)
        self._resources.close()

    def _start(self) -> None:
        launch, attachment = self._launch, self._attachment
        cwd, stdin = launch.options.cwd, launch.options.stdin
        if stdin is None and not attachment:
            stdin = os.devnull
        options: dict[str, Any] = {}
        env = _environment(launch.env if attachment else {**_NO_TERMINAL, **launch.env}, cwd)
        with ExitStack() as its_ends:
            # Registered before the command starts, so that epoll knows which was written first.
            for stream in self._streams_to_read():
                self._pipes[stream], options[stream] = system.pipe()
                its_ends.callback(os.close, options[stream])
                self._selector.register(self._pipes[stream], selectors.EVENT_READ, stream)
            if attachment and attachment.one_pipe:
                options[STDERR] = subprocess.STDOUT
            if stdin is not None:
                options["stdin"] = 0 if stdin == "-" else its_ends.enter_context(open(stdin, "rb"))
            # One that cannot start is tried without its launcher, to fail as any other does.
            has_launcher = launch.launcher and system.can_start(launch.argv[0], env, cwd)
            argv = (*launch.launcher, *launch.argv) if has_launcher else launch.argv
            pipes, is_attached = self._pipes.values(), attachment is not None
            self._tree = system.ProcessTree(
                argv, env, pipes, is_attached, self._resources, cwd=cwd, **options
            )
        self._has_started, self._started = True, time.monotonic()

    def _streams_to_read(self) -> tuple[str, ...]:
        how = self._attachment
        return (STDOUT,) if how and (how.one_pipe or how.own_stderr) else (STDOUT, STDERR)

    @property
    def _is_over(self) -> bool:
        """Whether it has exited, and nothing holds its output open."""
        return not self._pipes and self._tree.poll() is not None

    def _now(self, ending: Ending) -> Ending:
        return ending._replace(exit_code=self.exit_code, at_ms=self._elapsed_ms())

    def _elapsed_ms(self) -> int:
        return int((time.monotonic() - self._started) * 1000)

    def _supervise(self, ending: Ending) -> Iterator[Chunk]:
        """End whatever still runs."""
        is_over = self._is_over
        if is_over:  # a signal that came after its end stopped nothing
            has_leftovers = self._tree.has_leftovers(supervised=watchdog.is_watching())
            self._ending = ending._replace(how=How.EXITED, signal=None, left_children=has_leftovers)
        if not is_over or not self._tree.group_is_empty():
            self._end_tree()
        yield from self._read_the_rest()

    def _leave(self, ending: Ending) -> Iterator[Chunk]:
        """Do what a terminal would: pass a signal on, interrupt at the deadline, or let it be."""
        if ending.signal:
            self._pass_signals_on()
            yield from self._read_for(_LAST_WORDS)
            self._ending = self._now(ending)
        elif ending.exit_code is None:
            self._tree.interrupt()
            yield from self._read_for(_AFTER_INTERRUPT)
            self._end_tree()
            yield from self._read_the_rest()
        else:
            yield from self._read_the_rest()
            self._ending = ending._replace(how=How.EXITED, output_held=bool(self._pipes))
            passes_through = self._attachment and self._attachment.passes_through
            for stream, pipe in list(self._pipes.items()):
                to = _DESCRIPTORS[stream] if passes_through else subprocess.DEVNULL
                system.hand_over(pipe, to)
                self._close_pipe(stream)

    def _pass_signals_on(self) -> None:
        for number in watchdog.signals_received()[self._signals_seen :]:
            self._signals_seen += 1
            self._tree.pass_on(number)

    def _wait_for_its_clean_up(self) -> None:
        give_up, are_children_told = time.monotonic() + _CLEAN_UP, False
        while not self._is_over and time.monotonic() < give_up:
            self._pass_signals_on()
            self._read(_LOOK_UP_EVERY)  # what it prints now comes after the answer
            are_children_told |= self._tree.was_signalled_as_a_whole
            if self.exit_code is not None and not are_children_told:
                # A wrapper such as `sh -c` dies without a word to the tool behind it.
                self._tree.interrupt(watchdog.signals_received()[-1])
                are_children_told = True

    def _end_tree(self) -> None:
        self._tree.end()
        # Not for ever: we may have no right to kill it, as under sudo.
        with suppress(subprocess.TimeoutExpired):
            self._tree.wait(_LOOK_UP_EVERY)

    def _read(self, seconds: float) -> list[Chunk]:
        """What it has printed. Waits `seconds` for that or, with no pipe open, for its exit."""
        if not self._pipes:
            with suppress(subprocess.TimeoutExpired):
                self._tree.wait(seconds)
            return []
        chunks = []
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, READ_SIZE):
                chunks.append(Chunk(key.data, data, self._elapsed_ms()))
                if self._attachment and self._attachment.passes_through:
                    self._pass_through(key.data, data)
            else:
                self._close_pipe(key.data)
        return chunks

    def _pass_through(self, stream: str, data: bytes) -> None:
        try:
            system.write_all(_DESCRIPTORS[stream], data)
        except ConnectionError:
            if self.exit_code is None:  # its next write then fails, as it would without us
                self.lost_its_reader = True
                self._close_pipe(stream)
        except OSError as error:
            self.write_failure = f"Cannot write to {stream}: {error.strerror}."

    def _read_for(self, seconds: float) -> Iterator[Chunk]:
        give_up = time.monotonic() + seconds
        while not self._is_over and time.monotonic() < give_up:
            yield from self._read(_LOOK_UP_EVERY / 2)

    def _read_the_rest(self) -> Iterator[Chunk]:
        """What is in the pipes now."""
        for _ in range(_LAST_READS if self._pipes else 0):
            yield from self._read(0)

    def _close_pipe(self, stream: str) -> None:
        self._selector.unregister(pipe := self._pipes.pop(stream))
        os.close(pipe)


def _environment(changes: Mapping[str, str | None], cwd: str | None) -> dict[str, str]:
    """The caller's, with these changes. None removes a variable."""
    where = {} if cwd is None else {"PWD": os.path.abspath(cwd)}
    wanted = {**system.callers_environment(), **where, **changes}
    return {name: str(value) for name, value in wanted.items() if value is not None}


def _could_not_start(launch: Launch, error: OSError | ValueError) -> Ending:
    program, cwd, stdin = launch.argv[0], launch.options.cwd, launch.options.stdin
    cause = getattr(error, "strerror", None) or error
    culprit = getattr(error, "filename", None)
    if stdin is not None and culprit == stdin:
        raise InvalidRequest(f"Cannot read the stdin file {stdin}: {cause}.")
    if cwd is not None and culprit == cwd:
        message = f"Cannot enter the directory {cwd}: {cause}. Check cwd."
        return Ending(How.IO_ERROR, message=message)
    if isinstance(error, FileNotFoundError) or not program:
        advice = _advice(program, cwd)
        return Ending(How.NO_PROGRAM, message=f"No such program: {program}. {advice}")
    return Ending(How.IO_ERROR, message=f"Cannot start {program}: {cause}.")


def _advice(program: str, cwd: str | None) -> str:
    if os.path.dirname(program) and os.path.isfile(os.path.join(cwd or "", program)):
        return "The file is there, so check the interpreter on its first line, and its line ends."
    if program in ("cd", "pushd"):
        return "No shell runs the command, so choose its folder with --cwd."
    if program == "export" or re.match(r"[A-Za-z_]\w*=\S*$", program):
        return "No shell runs the command, so set a variable with --env NAME=VALUE."
    shell_words = ". source set unset eval exec exit alias ulimit umask command type for while if"
    if program in shell_words.split() or re.search(r"[\s|&;<>$`(*]|^~", program):
        return "No shell runs the command. Give each word apart, or use: -- sh -c 'LINE'"
    return "Install it, or check its name and PATH."
