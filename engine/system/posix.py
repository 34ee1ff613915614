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
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, NoReturn, TypeVar

assert sys.platform != "win32"

IS_WINDOWS = False  # only for saying what does not work there
TICK_SIGNAL = signal.SIGALRM
STATE_HOME = "~/.local/state"
READING = os.O_RDONLY | os.O_NONBLOCK  # or opening a named pipe could wait for ever

# What Windows lacks, or must do in another way.
chown = os.chown
nice = os.nice
pipe = os.pipe
pread = os.pread
relative_path = os.path.relpath  # always with /, so that it can be stored
PipeSelector = selectors.DefaultSelector

_CANCELLING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_LINUX = sys.platform == "linux"
_MARK_VARIABLE = "WORKBENCH_RUN"
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_GRACE = 0.3  # between SIGTERM and SIGKILL
_KILL_PATIENCE = 1.0
_LAST_MOMENTS = 0.05  # for a child that ends by itself just after its parent
_PR_SET_CHILD_SUBREAPER = 36
_WITNESS = "trap 'exit 1' HUP INT QUIT TERM; read _; exit 0"
# Reads a command's id, then kills its group when the input ends. If that ends before the id has
# come, the command may have begun all the same, and is looked for by its mark.
_GUARD = """read ids || ids=$(grep -ls "$0" /proc/*/environ | cut -d/ -f3)
read _; for id in $ids; do kill -s KILL -- "-$id" "$id"; done"""

_Value = TypeVar("_Value")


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
    return [each for each in _CANCELLING if not (under_nohup and each is signal.SIGHUP)]


def hold_signals(numbers: Iterable[int] = _CANCELLING) -> ExitStack:
    """They wait until what this returns is closed, or they are let through."""
    held, mask = ExitStack(), signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    held.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
    return held


def let_signals_through(numbers: Iterable[int]) -> None:
    """For signals that have been given a new handler while they were held."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)


def tick_every(seconds: float) -> Callable[[], object]:
    """Send this process TICK_SIGNAL, until the function that this returns is called."""
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    return lambda: signal.setitimer(signal.ITIMER_REAL, 0)


def prepare_process() -> None:
    """For a process that is ours. Its caller may have had our children's exit codes thrown away."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def as_exit_status(code: int) -> int:
    """An exit code, as `sys.exit` must be given it."""
    return min(code, 255)  # a fixture from Windows may have a larger one


# Pipes and files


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
    with ExitStack() as waiting:
        script = "exec 3<&0; command -p cat <&3 &"
        _start_shell(waiting, script, stdin=pipe, stdout=destination, start_new_session=True)


def write_at(descriptor: int, offset: int, data: bytes | bytearray) -> None:
    if os.pwrite(descriptor, data, offset) < len(data):
        raise OSError(0, "the disk is full")


def sync(path: os.PathLike[str]) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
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

    def call(self, function: Callable[..., _Value], name: str, *args: int) -> _Value:
        """Call a function of `os`, such as `unlink`, on a name in this folder."""
        return function(name, *args, dir_fd=self._descriptor)

    def open(self, name: str, flags: int) -> int:
        return self.call(os.open, name, flags | READING | os.O_NOFOLLOW, 0o600)

    def rename(self, old: str, new: str) -> None:
        os.rename(old, new, src_dir_fd=self._descriptor, dst_dir_fd=self._descriptor)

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
        prepare_process()
        if adopts and _LINUX:
            import ctypes

            # Orphans become our children, however well they hide.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        with hold_signals():
            if (pid := os.fork()) == 0:
                for descriptor in our_pipes:
                    os.close(descriptor)
                work()
        self.returncode: int | None = None  # as Popen gives it, once `reap` has seen it end
        self._pid, self._adopts, self._born = pid, adopts, _birth(pid) if adopts else 0

    def reap(self) -> bool:
        """Collect the dead, and return whether it, or any that we have adopted, still lives."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1 if self._adopts else self._pid, os.WNOHANG))[0]:
                if ended[0] == self._pid:
                    self.returncode = os.waitstatus_to_exitcode(ended[1])
            return True
        return False

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            _send(os.kill, self._pid, number)

    def end(self) -> int:
        """Make sure that it is dead, and return its exit code."""
        if self.returncode is None:
            self.send_signal(signal.SIGKILL)
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self.returncode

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


class ProcessTree(subprocess.Popen[bytes]):
    """A command, which knows the processes that descend from it.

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
        self.was_signalled_as_a_whole = False  # as far as `pass_on` has seen
        self._resources, self._mark = resources, "" if is_attached else os.urandom(8).hex()
        if is_attached:
            # The caller's descriptors stay open for it, as `diff <(a) <(b)` needs.
            self._start(argv, env=env, close_fds=False, **options)
            self._witness = _start_shell(resources, _WITNESS)
        else:
            if guard := _start_shell(resources, _GUARD, self._mark, start_new_session=True):
                resources.callback(guard.kill)
            # A run inside a run keeps the outer mark, so that the outer deadline finds it too.
            marks = f"{os.environ.get(_MARK_VARIABLE, '')} {self._mark}".lstrip()
            # A new session has no terminal to open, and is a process group that can be ended.
            self._start(argv, env={**env, _MARK_VARIABLE: marks}, start_new_session=True, **options)
            if guard and guard.stdin:
                with suppress(BrokenPipeError):
                    guard.stdin.write(b"%d\n" % self.pid)
        self._born = _birth(self.pid)
        self._pipes = {f"pipe:[{os.fstat(pipe).st_ino}]" for pipe in pipes}

    def _start(self, argv: Sequence[str], **options: Any) -> None:
        try:
            super().__init__(argv, **options)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no `#!` line, which a shell would run by itself.
            super().__init__(["/bin/sh", "-c", '"$@"', "sh", *argv], **options)

    def exit_code(self) -> int | None:
        """As `poll`, which wrongly says 0 where the host program has exit codes thrown away."""
        code = self.poll()
        return None if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN else code

    def pass_on(self, number: int) -> None:
        """Give an attached command a signal of ours, unless it was sent to our whole group.

        A shell in the group is the witness. It handles a pending signal before its input's end.
        """
        if witness := self._witness:
            witness.communicate()
        self._witness = _start_shell(self._resources, _WITNESS)
        if witness and witness.returncode:
            self.was_signalled_as_a_whole = True
        else:
            self.send_signal(number)

    def group_is_empty(self) -> bool:
        return not _send(os.killpg, self.pid, 0)

    def has_leftovers(self, supervised: bool) -> bool:
        """Whether the command, which has exited, left processes that will be ended.

        They are those of its group and, under a supervisor, any that this has adopted.
        """
        if not _LINUX or (self.group_is_empty() and not (supervised and _has_siblings())):
            return not self.group_is_empty()
        time.sleep(_LAST_MOMENTS)

        def is_leftover(process: _Process) -> bool:
            return process.session == self.pid or (supervised and process.parent == os.getppid())

        return bool(_members(self._born, is_leftover))

    def interrupt(self, number: int = signal.SIGINT) -> None:
        for process in _members(self._born, self._is_member) if _LINUX else [self]:
            _send(os.kill, process.pid, number)

    def end(self) -> None:
        if _LINUX:
            _end(self._born, self._is_member)
        else:
            _send(os.killpg, self.pid, signal.SIGTERM)
            give_up = time.monotonic() + _GRACE
            while not self.group_is_empty() and time.monotonic() < give_up:
                time.sleep(0.01)
                self.poll()  # a zombie still counts as one of its group
        # One signal to the whole group also catches a process that forks faster than it is found.
        _send(os.killpg, self.pid, signal.SIGKILL)
        self.kill()  # an attached command leads no group

    def _is_member(self, process: _Process) -> bool:
        if process.session == self.pid or (process.pid, process.born) == (self.pid, self._born):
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


def _start_shell(
    resources: ExitStack, *words: str, **options: Any
) -> subprocess.Popen[bytes] | None:
    """None if it cannot start. Closing `resources` ends its input, and waits for it."""
    quiet = subprocess.DEVNULL
    options = {"stdin": subprocess.PIPE, "stdout": quiet, "stderr": quiet, "cwd": "/", **options}
    with suppress(OSError):
        shell = subprocess.Popen(["/bin/sh", "-c", *words], bufsize=0, env={}, **options)
        return resources.enter_context(shell)
    return None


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
