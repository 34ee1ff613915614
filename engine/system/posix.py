"""Signals, pipes, files and processes on Linux, macOS and their like.

To end a tree of processes, POSIX offers the group. Linux's /proc also shows those that left it.
"""

import errno
import fcntl
import os
import select
import selectors
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

assert sys.platform != "win32"

IS_WINDOWS = False  # only for saying what does not work there
CANCELLING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
TICK_SIGNAL = signal.SIGALRM
STATE_HOME = "~/.local/state"

_LINUX = sys.platform == "linux"
_MARK_VARIABLE = "WORKBENCH_RUN"
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_GRACE = 0.3  # between SIGTERM and SIGKILL
_KILL_PATIENCE = 1.0
_LAST_MOMENTS = 0.05  # for a child that ends by itself just after its parent
_PR_SET_CHILD_SUBREAPER = 36
_WITNESS = "trap 'exit 1' HUP INT QUIT TERM; read _; exit 0"
# Reads a process group's id, then kills the group when its input ends.
_GUARD = 'read group && { read _; kill -s KILL -- "-$group"; }'


# This process and its signals


def callers_environment() -> dict[str, str]:
    """Ours, without the LC_CTYPE that Python sets for itself when it starts in the C locale."""
    environment = dict(os.environ)
    if sys.flags.utf8_mode and environment.get("LC_CTYPE") in _COERCED_LOCALES:
        # Linux keeps the environment as it was when the process began.
        with suppress(OSError), open("/proc/self/environ", "rb") as file:
            entries = os.fsdecode(file.read()).split("\0")
            del environment["LC_CTYPE"]
            environment.update(e.partition("=")[::2] for e in entries if e.startswith("LC_CTYPE="))
    return environment


def heeded_signals() -> list[signal.Signals]:
    """The cancelling signals, less SIGHUP under nohup."""
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [each for each in CANCELLING_SIGNALS if not (under_nohup and each is signal.SIGHUP)]


def hold_signals(numbers: Iterable[int] = CANCELLING_SIGNALS) -> Callable[[], object]:
    """They wait until the function that this returns is called, or they are let through."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    return lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def let_signals_through(numbers: Iterable[int]) -> None:
    """For signals that have been given a new handler while they were held."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)


def tick_every(seconds: float) -> Callable[[], object]:
    """Send this process TICK_SIGNAL, until the function that this returns is called."""
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    return lambda: signal.setitimer(signal.ITIMER_REAL, 0)


def keep_exit_codes() -> None:
    """Our caller may have had those of our children thrown away."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def loses_exit_codes() -> bool:
    return signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN


def as_exit_status(code: int) -> int:
    """An exit code, as `sys.exit` must be given it."""
    return min(code, 255)  # a fixture from Windows may have a larger one


def use_utf8_streams() -> None:
    """The locale has seen to that."""


def lower_priority() -> None:
    os.nice(19)


# Pipes

pipe = os.pipe
PipeSelector = selectors.DefaultSelector


def is_readable(reader: int, seconds: float | None, writer: int | None = None) -> bool:
    """Waits up to `seconds` for that, or for room in `writer`."""
    poll = select.poll()  # unlike `select`, it takes the high descriptors of a busy host program
    poll.register(reader, select.POLLIN)
    if writer is not None:
        poll.register(writer, select.POLLOUT)
    return reader in dict(poll.poll(None if seconds is None else seconds * 1000))


async def until_readable(reader: int, seconds: float, writer: int | None = None) -> None:
    """The same wait, without holding up the event loop."""
    import asyncio  # slow to import, and loaded by now

    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    with ExitStack() as stack, suppress(TimeoutError):
        # The loop gets copies: ours may be closed, and their numbers reused, while it waits.
        stack.callback(os.close, reader := os.dup(reader))
        loop.add_reader(reader, ready.set)
        stack.callback(loop.remove_reader, reader)
        if writer is not None:
            stack.callback(os.close, writer := os.dup(writer))
            loop.add_writer(writer, ready.set)
            stack.callback(loop.remove_writer, writer)
        async with asyncio.timeout(seconds):
            await ready.wait()


def impatient_writer(writer: int) -> Callable[[bytearray], int]:
    """A function that writes what fits at once. It raises BlockingIOError and BrokenPipeError."""
    os.set_blocking(writer, False)
    return lambda data: os.write(writer, data)


def write_all(descriptor: int, data: bytes) -> None:
    """Unbuffered, so that a failure shows here and not at exit. Raises OSError."""
    unwritten = memoryview(data)
    while unwritten:
        try:
            unwritten = unwritten[os.write(descriptor, unwritten) :]
        except BlockingIOError:  # Node.js, for one, leaves its pipes non-blocking
            with selectors.DefaultSelector() as selector:
                selector.register(descriptor, selectors.EVENT_WRITE)
                selector.select()


def hand_over(pipe: int, destination: int) -> None:
    """Leave a reader behind: with none, a child that prints later would die of SIGPIPE."""
    with suppress(OSError):
        subprocess.Popen(
            ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"],
            stdin=pipe,
            stdout=destination,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={},
            start_new_session=True,
        ).wait()


# Files

relative_path = os.path.relpath  # always with /, so that it can be stored


def open_to_read(path: str) -> int:
    """It does not wait, as opening a named pipe that nobody writes to otherwise would."""
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read regardless of the file's position, which other processes share."""
    return os.pread(descriptor, size, offset)


def write_at(descriptor: int, offset: int, data: bytes | bytearray) -> None:
    if os.pwrite(descriptor, data, offset) < len(data):
        raise OSError(0, "the disk is full")


def sync(path: os.PathLike[str]) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)


def copy_owner(source: str, destination: os.PathLike[str]) -> None:
    os.chown(destination, os.stat(source).st_uid, os.stat(source).st_gid)


@contextmanager
def locked(folder: os.PathLike[str], waits: bool = True) -> Iterator[None]:
    """Others wait until the block ends or we are killed. One that will not wait gets OSError."""
    with _opened(folder) as descriptor:
        if waits:
            with suppress(OSError):  # some network file systems cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


@contextmanager
def _opened(path: os.PathLike[str]) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


class OpenFolder:
    """It stays open when it is renamed, and follows no link. Every method raises OSError."""

    def __init__(self, path: str, within: "OpenFolder | None" = None) -> None:
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        self._descriptor: int = os.open(path, flags, dir_fd=within._descriptor if within else None)

    def close(self) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return os.listdir(self._descriptor)

    def has(self, name: str) -> bool:
        return os.access(name, os.F_OK, dir_fd=self._descriptor)

    def status(self, name: str) -> os.stat_result:
        return os.lstat(name, dir_fd=self._descriptor)

    def open(self, name: str, flags: int) -> int:
        flags |= os.O_NOFOLLOW | os.O_NONBLOCK  # opening a named pipe would wait for ever
        return os.open(name, flags, 0o600, dir_fd=self._descriptor)

    def rename(self, old: str, new: str) -> None:
        os.rename(old, new, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)

    def make_folder(self, name: str) -> None:
        os.mkdir(name, 0o700, dir_fd=self._descriptor)

    def remove_file(self, name: str) -> None:
        os.unlink(name, dir_fd=self._descriptor)

    def remove_folder(self, name: str) -> None:
        os.rmdir(name, dir_fd=self._descriptor)

    def make_private(self) -> None:
        status = os.fstat(self._descriptor)
        if status.st_uid != os.geteuid():
            raise PermissionError("the folder is another user's")
        if status.st_mode & 0o077:
            os.fchmod(self._descriptor, status.st_mode & 0o700)

    def lock(self) -> None:
        """Hold a lock until this process and its forks have all closed the folder, or ended."""
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)

    def is_locked(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        return False


# Our own children


def start_python(
    code: str, *args: str, descriptors: Sequence[int], **options: Any
) -> subprocess.Popen[bytes]:
    """A new interpreter, beyond the reach of Ctrl+C. It has `descriptors` by the same numbers."""
    # -B: a companion's neighbour, edited twice within a second, would be loaded stale.
    argv = [sys.executable, "-B", "-P", "-c", code, *args]
    return subprocess.Popen(argv, pass_fds=descriptors, start_new_session=True, **options)


class Fork:
    """A copy of this process that calls `work`, with the cancelling signals held.

    It has our open files and the pipes in `its_pipes`, but not those in `our_pipes`. With
    `adopts`, `end_family` can find all that it starts.
    """

    def __init__(
        self,
        work: Callable[[], NoReturn],
        its_pipes: Sequence[int],
        our_pipes: Sequence[int],
        adopts: bool,
    ) -> None:
        keep_exit_codes()
        if adopts and _LINUX:
            import ctypes

            # Orphans become our children, however well they hide.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        release_signals = hold_signals()
        if (pid := os.fork()) == 0:
            for descriptor in our_pipes:
                os.close(descriptor)
            work()
        release_signals()
        self.exit_code: int | None = None  # as Popen gives it, once `reap` has seen it end
        self._pid, self._adopts, self._born = pid, adopts, _birth(pid) if adopts else 0

    def reap(self) -> bool:
        """Collect the dead, and return whether it, or any that we have adopted, still lives."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1 if self._adopts else self._pid, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
            return True
        return False

    def send_signal(self, number: int) -> None:
        if self.exit_code is None:
            _send(os.kill, self._pid, number)

    def kill(self) -> int:
        """Make sure that it is dead, and return its exit code."""
        if self.exit_code is None:
            self.send_signal(signal.SIGKILL)
            self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self.exit_code

    def end_family(self) -> None:
        """End our children and theirs, sparing older ones that a shell left to us."""
        if self.reap() and _LINUX:
            _end(self._born, lambda process: process.parent == os.getpid())
            self.reap()


# Native commands


def split_words(line: str) -> list[str]:
    """As a shell would. Raises ValueError."""
    import shlex

    return shlex.split(line)


def can_start(program: str, environment: Mapping[str, str], cwd: str | None) -> bool:
    folders = [""] if os.sep in program else os.get_exec_path(environment)
    paths = (os.path.join(cwd or "", folder, program) for folder in folders)
    return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


class _Process(NamedTuple):
    pid: int
    parent: int
    session: int
    born: int  # clock ticks since boot; with the pid, it tells a process from a later namesake


class ProcessTree:
    """Starts a command with Popen's `options`, and knows the processes that descend from it.

    An attached one shares our terminal and its signals. Any other ends if we are killed. What must
    be released afterwards is put in `resources`. Raises OSError and ValueError.

    An orphan no longer shows its descent, so it is known by what it inherited: the session that
    the command leads, the writing end of one of `pipes`, or a mark in its environment.
    """

    def __init__(
        self,
        argv: Sequence[str],
        env: dict[str, str],
        pipes: Collection[int],
        is_attached: bool,
        resources: ExitStack,
        **options: Any,
    ) -> None:
        self._mark = "" if is_attached else os.urandom(8).hex()
        if is_attached:
            # The caller's descriptors stay open for it, as `diff <(a) <(b)` needs.
            self.process = _popen(argv, env=env, close_fds=False, **options)
            self._witness = resources.enter_context(closing(_GroupWitness()))
        else:
            # A run inside a run keeps the outer mark, so that the outer deadline finds it too.
            marks = f"{os.environ.get(_MARK_VARIABLE, '')} {self._mark}".lstrip()
            guard_group = resources.enter_context(_guard())
            # A new session has no terminal to open, and is a process group that can be ended.
            env = {**env, _MARK_VARIABLE: marks}
            self.process = _popen(argv, env=env, start_new_session=True, **options)
            guard_group(self.process.pid)
        self._root, self._born = self.process.pid, _birth(self.process.pid)
        self._pipes = {f"pipe:[{os.fstat(pipe).st_ino}]" for pipe in pipes}

    def pass_on(self, number: int) -> None:
        """Give an attached command a signal of ours, unless it was sent to our whole group."""
        if not self._witness.was_signalled():
            self.process.send_signal(number)

    def was_signalled_as_a_whole(self) -> bool:
        return self._witness.has_seen_one

    def group_is_empty(self) -> bool:
        return not _send(os.killpg, self._root, 0)

    def has_leftovers(self, supervised: bool) -> bool:
        """Whether the command, which has exited, left processes that will be ended.

        They are those of its group and, under a supervisor, any that this has adopted.
        """
        if not _LINUX or (self.group_is_empty() and not (supervised and _has_siblings())):
            return not self.group_is_empty()
        time.sleep(_LAST_MOMENTS)

        def is_leftover(process: _Process) -> bool:
            return process.session == self._root or (supervised and process.parent == os.getppid())

        return bool(_members(self._born, is_leftover))

    def interrupt(self, number: int = signal.SIGINT) -> None:
        members = _members(self._born, self._is_member) if _LINUX else []
        for pid in [process.pid for process in members] if _LINUX else [self._root]:
            _send(os.kill, pid, number)

    def end(self) -> None:
        if _LINUX:
            _end(self._born, self._is_member)
        else:
            _send(os.killpg, self._root, signal.SIGTERM)
            give_up = time.monotonic() + _GRACE
            while not self.group_is_empty() and time.monotonic() < give_up:
                time.sleep(0.01)
                self.process.poll()  # a zombie still counts as one of its group
        # One signal to the whole group also catches a process that forks faster than it is found.
        _send(os.killpg, self._root, signal.SIGKILL)
        self.process.kill()  # an attached command leads no group

    def _is_member(self, process: _Process) -> bool:
        if process.session == self._root or (process.pid, process.born) == (self._root, self._born):
            return True
        with suppress(OSError), open(f"/proc/{process.pid}/environ", "rb") as environment:
            if self._mark and self._mark.encode() in environment.read():
                return True
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
            for entry in descriptors:
                with suppress(OSError):
                    writes = entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR
                    if writes and os.readlink(entry.path) in self._pipes:
                        return True
        return False


class _GroupWitness:
    """A process in our group, which tells a signal to the group from one that only we were sent."""

    def __init__(self) -> None:
        self.has_seen_one = False
        self._shell = self._start()

    def was_signalled(self) -> bool:
        """Whether the group has been sent a signal since this was last asked."""
        self.close()  # a pending signal is handled before the end of its input is
        is_signalled = self._shell is not None and self._shell.returncode != 0
        self.has_seen_one |= is_signalled
        self._shell = self._start()
        return is_signalled

    def close(self) -> None:
        if self._shell:
            self._shell.communicate()

    @staticmethod
    def _start() -> subprocess.Popen[bytes] | None:
        argv, quiet = ["/bin/sh", "-c", _WITNESS], subprocess.DEVNULL
        with suppress(OSError):
            return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={})
        return None


def _popen(argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(argv, **options)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    # A script with no `#!` line, which a shell would run by itself.
    return subprocess.Popen(["/bin/sh", "-c", '"$@"', "sh", *argv], **options)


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


def _birth(pid: int) -> int:
    process = _read(pid, zombies=True) if _LINUX else None
    return process.born if process else 0


def _has_siblings() -> bool:
    """Whether our parent has other children. Much quicker than reading every process."""
    parent = os.getppid()
    try:
        with open(f"/proc/{parent}/task/{parent}/children", "rb") as file:
            return len(file.read().split()) > 1
    except OSError:
        return True


def _end(born_since: int, is_member: Callable[[_Process], bool]) -> None:
    known: set[tuple[int, int]] = set()
    started = time.monotonic()
    while time.monotonic() - started < _GRACE + _KILL_PATIENCE:
        members = _members(born_since, lambda p: (p.pid, p.born) in known or is_member(p))
        if not members:
            return
        overdue = time.monotonic() - started > _GRACE
        for process in members:
            if overdue or (process.pid, process.born) not in known:
                known.add((process.pid, process.born))
                _send(os.kill, process.pid, signal.SIGKILL if overdue else signal.SIGTERM)
        time.sleep(0.005)


def _members(born_since: int, is_member: Callable[[_Process], bool]) -> list[_Process]:
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    children: dict[int, list[_Process]] = {}
    members = []
    for process in map(_read, pids):
        if process and process.born >= born_since and process.pid != os.getpid():
            if is_member(process):
                members.append(process)
            else:
                children.setdefault(process.parent, []).append(process)
    for process in members:  # grows as it is read
        members += children.pop(process.pid, [])
    return members


def _read(pid: int, zombies: bool = False) -> _Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # the name may hold anything
    except OSError:
        return None
    # A process whose main thread has ended looks like a zombie while its other threads go on.
    if not fields or (fields[0] in b"ZX" and int(fields[17]) <= 1 and not zombies):
        return None
    return _Process(pid, parent=int(fields[1]), session=int(fields[3]), born=int(fields[19]))


def _send(kill: Callable[[int, int], None], target: int, number: int) -> bool:
    try:
        kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
