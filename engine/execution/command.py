"""A native command with a pipe on each of its two output streams."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from engine.execution.environment import command_environment
from engine.execution.events import READ_SIZE, STREAMS, Chunk, Ending, How, Launch
from engine.result import codes
from engine.result.errors import InvalidRequest

_LAST_READS = 32  # more than a pipe holds, and a bound in case a writer goes on


class Command:
    """Starts at once, or raises OSError or ValueError. `options` go to Popen."""

    def __init__(
        self, argv: Sequence[str], launch: Launch, env: Mapping[str, str | None], **options: Any
    ) -> None:
        cwd, stdin = launch.options.cwd, launch.options.stdin
        # Made before the command starts, so that epoll knows which stream was written first.
        self._selector = selectors.DefaultSelector()
        self.open_pipes: list[int] = []
        with ExitStack() as ours, ExitStack() as theirs:
            ours.callback(self.close)
            for stream in STREAMS:
                reader, options[stream] = os.pipe()
                theirs.callback(os.close, options[stream])
                self._selector.register(reader, selectors.EVENT_READ, stream)
                self.open_pipes.append(reader)
            if stdin is not None:
                options["stdin"] = 0 if stdin == "-" else theirs.enter_context(open(stdin, "rb"))
            environment = command_environment(env, cwd)
            if launch.launcher and _can_start(argv[0], environment, cwd):
                argv = (*launch.launcher, *argv)
            self.process = subprocess.Popen(argv, cwd=cwd, env=environment, **options)
            ours.pop_all()
        self._started = time.monotonic()

    @property
    def is_over(self) -> bool:
        """Whether it has exited, and nothing holds its output open."""
        return not self.open_pipes and self.process.poll() is not None

    @property
    def exit_code(self) -> int | None:
        """As a shell reports it. None while it runs."""
        status = self.process.poll()
        if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
            return None  # the host program has exit codes thrown away, and Popen then says 0
        return codes.STATUS_SIGNAL_BASE - status if status and status < 0 else status

    @property
    def elapsed_ms(self) -> int:
        return int((time.monotonic() - self._started) * 1000)

    def read(self, seconds: float) -> list[Chunk]:
        """What it has printed. Waits `seconds` for that or, with no pipe open, for its exit."""
        if not self.open_pipes:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(seconds)
            return []
        chunks = []
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, READ_SIZE):
                chunks.append(Chunk(key.data, data, self.elapsed_ms))
            else:
                self._selector.unregister(key.fd)
                self.open_pipes.remove(key.fd)
                os.close(key.fd)
        return chunks

    def read_the_rest(self) -> Iterator[Chunk]:
        """What is in the pipes now."""
        for _ in range(_LAST_READS if self.open_pipes else 0):
            yield from self.read(0)

    def close(self) -> None:
        while self.open_pipes:
            os.close(self.open_pipes.pop())
        self._selector.close()


def _can_start(program: str, environment: Mapping[str, str], cwd: str | None) -> bool:
    """One that cannot is tried without its launcher, so that it fails as any other program does."""
    folders = [""] if os.sep in program else os.get_exec_path(environment)
    paths = (os.path.join(cwd or "", folder, program) for folder in folders)
    return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


def require_command(launch: Launch) -> None:
    if not launch.argv:
        raise InvalidRequest("There is no command to run. Put it after --, as in: -- make test")


def could_not_start(launch: Launch, error: OSError | ValueError) -> Ending:
    program, cwd, stdin = launch.argv[0], launch.options.cwd, launch.options.stdin
    cause = getattr(error, "strerror", None) or error
    culprit = getattr(error, "filename", None)
    if stdin is not None and culprit == stdin:
        raise InvalidRequest(f"Cannot read the stdin file {stdin}: {cause}.")
    if cwd is not None and culprit == cwd:
        message = f"Cannot enter the directory {cwd}: {cause}. Check cwd."
        return Ending(How.IO_ERROR, message=message)
    if isinstance(error, FileNotFoundError):
        advice = _advice(program, cwd)
        return Ending(How.NO_PROGRAM, message=f"No such program: {program}. {advice}")
    return Ending(How.IO_ERROR, message=f"Cannot start {program}: {cause}.")


def _advice(program: str, cwd: str | None) -> str:
    if os.sep in program and os.path.isfile(os.path.join(cwd or "", program)):
        return "The file is there, so check the interpreter on its first line, and its line ends."
    if program in ("cd", "pushd"):
        return "No shell runs the command, so choose its folder with --cwd."
    if program == "export" or re.match(r"[A-Za-z_]\w*=\S*$", program):
        return "No shell runs the command, so set a variable with --env NAME=VALUE."
    shell_words = ". source set unset eval exec exit alias ulimit umask command type for while if"
    if program in shell_words.split() or re.search(r"[\s|&;<>$`(*]|^~", program):
        return "No shell runs the command. Give each word apart, or use: -- sh -c 'LINE'"
    return "Install it, or check its name and PATH."
