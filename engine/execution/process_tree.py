"""Finds and ends every process that a run started. This is the only platform code.

POSIX offers the process group. Linux's /proc also shows those that left it.
"""

import os
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

MARK_VARIABLE = "WORKBENCH_RUN"

_LINUX = sys.platform == "linux"
_GRACE = 0.3  # between SIGTERM and SIGKILL
_KILL_PATIENCE = 1.0
_LAST_MOMENTS = 0.05  # for a child that ends by itself just after its parent
_PR_SET_CHILD_SUBREAPER = 36
_WITNESS = "trap 'exit 1' HUP INT QUIT TERM; read _; exit 0"


class _Process(NamedTuple):
    pid: int
    parent: int
    session: int
    born: int  # clock ticks since boot; with the pid, it tells a process from a later namesake


class ProcessTree:
    """The processes that descend from `root`.

    An orphan no longer shows its descent, so it is known by what it inherited: the session that
    `root` leads, the writing end of one of `pipes`, or the `mark` in its environment.
    """

    def __init__(self, root: int, pipes: Collection[int], mark: str | None = None) -> None:
        self._root = root
        self._born = birth(root)
        self._mark = mark and mark.encode()
        self._pipes = {f"pipe:[{os.fstat(pipe).st_ino}]" for pipe in pipes}

    def group_is_empty(self) -> bool:
        return not _send(os.killpg, self._root, 0)

    def has_leftovers(self, supervised: bool) -> bool:
        """Whether the root, which has exited, left processes that will be ended.

        They are those of its group and, under a supervisor, any that this has adopted.
        """
        if not _LINUX or (self.group_is_empty() and not (supervised and _has_siblings())):
            return not self.group_is_empty()
        time.sleep(_LAST_MOMENTS)

        def is_leftover(process: _Process) -> bool:
            return process.session == self._root or (supervised and process.parent == os.getppid())

        return bool(_members(self._born, is_leftover))

    def send(self, number: int) -> None:
        members = _members(self._born, self._is_member) if _LINUX else []
        for pid in [process.pid for process in members] if _LINUX else [self._root]:
            _send(os.kill, pid, number)

    def end(self, reap: Callable[[], object]) -> None:
        """`reap` collects the root once it is dead: a zombie still counts as one of its group."""
        if _LINUX:
            _end(self._born, self._is_member)
        else:
            _send(os.killpg, self._root, signal.SIGTERM)
            give_up = time.monotonic() + _GRACE
            while not self.group_is_empty() and time.monotonic() < give_up:
                time.sleep(0.01)
                reap()
        # One signal to the whole group also catches a process that forks faster than it is found.
        _send(os.killpg, self._root, signal.SIGKILL)

    def _is_member(self, process: _Process) -> bool:
        if process.session == self._root or (process.pid, process.born) == (self._root, self._born):
            return True
        with suppress(OSError), open(f"/proc/{process.pid}/environ", "rb") as environment:
            if self._mark and self._mark in environment.read():
                return True
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
            for entry in descriptors:
                with suppress(OSError):
                    writes = entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR
                    if writes and os.readlink(entry.path) in self._pipes:
                        return True
        return False


class GroupWitness:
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


def adopt_orphans() -> None:
    """Have orphaned descendants become this process's children, however well they hide."""
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_children(born_since: int) -> None:
    """End this process's children and theirs, sparing older ones that a shell left to it."""
    if _LINUX:
        _end(born_since, lambda process: process.parent == os.getpid())


def birth(pid: int) -> int:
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
