"""Signals, pipes, files and processes on Windows. `posix.py` says what each public name is for.

Here a tree of processes is a Job Object, a fork is a new interpreter that is sent its work, a lock
is a named event, and a signal for a child is a byte on a pipe.
"""

import _thread
import _winapi
import ctypes
import errno
import hashlib
import math
import msvcrt
import os
import re
import selectors
import signal
import stat
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NoReturn, TypeVar

assert sys.platform == "win32"

IS_WINDOWS = True
TICK_SIGNAL = signal.SIGFPE  # there is no SIGALRM, and Python never raises this one
STATE_HOME = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
READING = os.O_RDONLY | os.O_BINARY

_CANCELLING = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
_HOME = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
# The python.exe of a virtual environment only starts this one, which would be a second process.
_PYTHON = getattr(sys, "_base_executable", sys.executable)
_PIPE_BYTES, _WRITE_BYTES = 1 << 20, 1 << 15
_MOST_DESCRIPTORS = 512  # that a fork looks for
_SHORTEST_NAP, _LONGEST_NAP = 0.0005, 0.01
_LAST_MOMENTS = 0.05  # for a child that ends by itself just after its parent
_KILL_PATIENCE = 1.0

_CREATE_SUSPENDED = 4
_PIPE_NOWAIT = 1
_SHARE_ALL = 7
_CREATION_MODES = {0: 3, os.O_CREAT: 4, os.O_CREAT | os.O_EXCL: 1}  # as CreateFile numbers them
_ERROR_ACCESS_DENIED, _ERROR_HANDLE_EOF = 5, 38
_JOB_ACCOUNTING, _JOB_LIMITS = 1, 9
_BREAKAWAY_OK, _KILL_ON_JOB_CLOSE = 0x800, 0x2000

_Value = TypeVar("_Value")
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_Handle = ctypes.c_void_p
_kernel.CreateJobObjectW.restype = _kernel.CreateEventW.restype = _Handle
_kernel.CreateFileW.restype = _Handle


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _naps(seconds: float | None) -> Iterator[float]:
    """How long to sleep between looks at something that Windows cannot wait for."""
    give_up, nap = time.monotonic() + (math.inf if seconds is None else seconds), _SHORTEST_NAP
    while (left := give_up - time.monotonic()) > 0:
        yield min(nap, left)
        nap = min(nap * 1.5, _LONGEST_NAP)


def _wait_until(condition: Callable[[], object], seconds: float | None) -> bool:
    for nap in _naps(seconds):
        if condition():
            return True
        time.sleep(nap)
    return bool(condition())


# This process and its signals

_pending: set[int] = set()  # signals that came while they were held


def callers_environment() -> dict[str, str]:
    return dict(os.environ)


def heeded_signals() -> list[signal.Signals]:
    return list(_CANCELLING)


def hold_signals(numbers: Iterable[int] = _CANCELLING) -> ExitStack:
    def release(number: int, handler: Any) -> None:
        if signal.getsignal(number) is _keep_for_later:
            signal.signal(number, handler)

    held = ExitStack()
    if threading.current_thread() is threading.main_thread():  # no handler runs in any other
        held.callback(let_signals_through, numbers)
        for number in numbers:
            held.callback(release, number, signal.signal(number, _keep_for_later))
    return held


def let_signals_through(numbers: Iterable[int]) -> None:
    for number in _pending.intersection(numbers):
        _pending.remove(number)
        signal.raise_signal(number)


def _keep_for_later(number: int, _: object) -> None:
    _pending.add(number)


def tick_every(seconds: float) -> Callable[[], object]:
    stopped = threading.Event()

    def tick() -> None:
        while not stopped.wait(seconds):
            _thread.interrupt_main(TICK_SIGNAL)

    def stop() -> None:
        stopped.set()
        ticker.join()

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    return stop


def as_exit_status(code: int) -> int:
    return ctypes.c_int32(code).value


def prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def nice(_: int) -> None:
    process = _Handle(_winapi.GetCurrentProcess())
    _kernel.SetPriorityClass(process, subprocess.IDLE_PRIORITY_CLASS)


# Pipes and files


def pipe() -> tuple[int, int]:
    reader, writer = _winapi.CreatePipe(None, _PIPE_BYTES)
    return _descriptor_of(reader), _descriptor_of(writer)


def _descriptor_of(handle: int) -> int:
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


class PipeSelector(selectors.SelectSelector):
    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        def ready() -> list[tuple[selectors.SelectorKey, int]]:
            return [(key, key.events) for key in self.get_map().values() if _has_news(key.fd)]

        return ready() if _wait_until(ready, timeout) else []


def is_readable(reader: int, seconds: float | None, writer: int | None = None) -> bool:
    return _wait_until(lambda: _has_news(reader), seconds if writer is None else _SHORTEST_NAP)


async def until_readable(reader: int, seconds: float, writer: int | None = None) -> None:
    import asyncio  # slow to import, and loaded by now

    for nap in _naps(seconds if writer is None else _LONGEST_NAP):
        await asyncio.sleep(nap)
        if _has_news(reader):
            return


def _has_news(reader: int) -> bool:
    try:
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(reader))[0])
    except OSError:  # it has ended, or is no pipe
        return True


def impatient_writer(writer: int) -> Callable[[bytearray], int]:
    handle = msvcrt.get_osfhandle(writer)
    _winapi.SetNamedPipeHandleState(handle, _PIPE_NOWAIT, None, None)

    def write(data: bytearray) -> int:
        done = 0  # in pieces, since a write that does not fit whole may write nothing
        while piece := bytes(data[done : done + _WRITE_BYTES]):
            if not (written := _winapi.WriteFile(handle, piece)[0]):
                break
            done += written
        return done

    return write


def write_all(descriptor: int, data: bytes) -> None:
    try:
        # Unlike `os.write`, this has a console take the bytes as UTF-8.
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
    except OSError as error:
        if error.errno == errno.EINVAL:  # as the C library reports it
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
        raise


def hand_over(pipe: int, destination: int) -> None:
    with suppress(OSError):
        subprocess.Popen(
            [_PYTHON, "-ISc", "import os\nwhile data := os.read(0, 65536): os.write(1, data)"],
            stdin=pipe,
            stdout=destination,
            stderr=subprocess.DEVNULL,
            cwd=os.path.dirname(_PYTHON),  # a folder that is in use cannot be removed
            creationflags=subprocess.DETACHED_PROCESS,
        )


def relative_path(path: str | os.PathLike[str], start: str | os.PathLike[str] = os.curdir) -> str:
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:  # on another drive
        return os.path.abspath(path).replace(os.sep, "/")


def pread(descriptor: int, size: int, offset: int) -> bytes:
    buffer = ctypes.create_string_buffer(size)
    return ctypes.string_at(buffer, _transfer(_kernel.ReadFile, descriptor, offset, buffer, size))


def write_at(descriptor: int, offset: int, data: bytes | bytearray) -> None:
    if _transfer(_kernel.WriteFile, descriptor, offset, bytes(data), len(data)) < len(data):
        raise OSError(0, "the disk is full")


def _transfer(call: Any, descriptor: int, offset: int, buffer: object, size: int) -> int:
    handle, done = _Handle(msvcrt.get_osfhandle(descriptor)), ctypes.c_uint32()
    overlapped = ctypes.create_string_buffer(struct.pack("PPQP", 0, 0, offset, 0))
    succeeded = call(handle, buffer, size, ctypes.byref(done), overlapped)
    _checked(succeeded or ctypes.get_last_error() == _ERROR_HANDLE_EOF)
    return done.value


def sync(path: os.PathLike[str]) -> None:
    # Only what can be opened for writing can be synced, and a folder cannot.
    with suppress(PermissionError), open(path, "r+b") as file:
        os.fsync(file.fileno())


def chown(path: os.PathLike[str], user: int, group: int) -> None:
    """A file takes its rights from its folder."""


class OpenFolder:
    """It is known by its path, so it is lost when it is renamed."""

    def __init__(self, path: str, within: "OpenFolder | None" = None) -> None:
        self._path: str = os.path.abspath(os.path.join(within._path if within else "", path))
        self._lock = ExitStack()
        status = os.lstat(self._path)
        if _is_link(status) or not stat.S_ISDIR(status.st_mode):
            raise NotADirectoryError(errno.ENOTDIR, "it is not an ordinary folder")

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_lock": ExitStack()}  # a fork leaves the lock with its parent

    def close(self) -> None:
        self._lock.close()

    def names(self) -> list[str]:
        return os.listdir(self._path)

    def call(self, function: Callable[..., _Value], name: str, *args: Any) -> _Value:
        return function(os.path.join(self._path, name), *args)

    def open(self, name: str, flags: int) -> int:
        with suppress(FileNotFoundError):
            if _is_link(self.call(os.lstat, name)):
                raise OSError(errno.ELOOP, f"{name} is a link")
        # Unlike `os.open`, this lets others remove the file while it is open.
        access = _Handle(_winapi.GENERIC_READ | _winapi.GENERIC_WRITE * bool(flags & os.O_WRONLY))
        mode = _CREATION_MODES[flags & (os.O_CREAT | os.O_EXCL)]
        handle = self.call(_kernel.CreateFileW, name, access, _SHARE_ALL, None, mode, 0, None)
        _checked(handle != _Handle(-1).value)
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT | flags & os.O_APPEND)

    def rename(self, old: str, new: str) -> None:
        self.call(os.replace, old, os.path.join(self._path, new))

    def make_private(self) -> None:
        """A folder takes its rights from the one that it is in."""

    def lock(self) -> None:
        _wait_until(lambda: self._try_lock(self._lock), None)

    def is_locked(self) -> bool:
        with ExitStack() as briefly:
            return not self._try_lock(briefly)

    def _try_lock(self, until: ExitStack) -> bool:
        """The lock is an event named after the folder, since an open file would stop a rename."""
        path = os.fsencode(os.path.normcase(os.path.realpath(self._path)))
        name = f"Global\\workbench-{hashlib.sha256(path).hexdigest()}"
        ctypes.set_last_error(0)
        event = _kernel.CreateEventW(None, False, False, name)
        if ctypes.get_last_error() in (_winapi.ERROR_ALREADY_EXISTS, _ERROR_ACCESS_DENIED):
            _kernel.CloseHandle(_Handle(event))
            return False
        until.callback(_winapi.CloseHandle, _checked(event))
        return True


def _is_link(status: os.stat_result) -> bool:
    return status.st_reparse_tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)


# Our own children


class _Leader(subprocess.Popen[bytes]):
    """A process in a job of its own. With `ends_with_us`, the job ends when it is let go of."""

    _job: _Handle | None = None
    _handle: int

    def __init__(self, argv: Sequence[str] | str, ends_with_us: bool, **options: Any) -> None:
        self._job = _Handle(_checked(_kernel.CreateJobObjectW(None, None)))
        flags = _BREAKAWAY_OK | _KILL_ON_JOB_CLOSE * ends_with_us
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only its flags set.
        limits = struct.pack("qqINNINII0q6Q4N", 0, 0, flags, *[0] * 16)
        _checked(_kernel.SetInformationJobObject(self._job, _JOB_LIMITS, limits, len(limits)))
        # Suspended, so that it starts nothing before it is in the job. A new group ignores Ctrl+C.
        creation = _CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP * ends_with_us
        super().__init__(argv, creationflags=creation, **options)
        if not _kernel.AssignProcessToJobObject(self._job, _Handle(self._handle)):
            error = ctypes.WinError(ctypes.get_last_error())
            self.kill()
            raise error
        ctypes.WinDLL("ntdll").NtResumeProcess(_Handle(self._handle))

    def group_is_empty(self) -> bool:
        counts = ctypes.create_string_buffer(48)
        _checked(_kernel.QueryInformationJobObject(self._job, _JOB_ACCOUNTING, counts, 48, None))
        return not struct.unpack("40xI4x", counts.raw)[0]  # ActiveProcesses

    def end(self) -> int:
        _kernel.TerminateJobObject(self._job, 1)
        _wait_until(self.group_is_empty, _KILL_PATIENCE)
        return self.wait()

    def let_go(self) -> None:
        _kernel.CloseHandle(self._job)
        self._job = None

    __del__ = let_go


class _Interpreter(_Leader):
    def __init__(self, code: str, *args: str, descriptors: Sequence[int], **options: Any) -> None:
        signals, writer = pipe()
        self._signals = open(writer, "wb", buffering=0)  # noqa: SIM115 - closed with this object
        with ExitStack() as copies:
            copies.callback(os.close, signals)
            handles = {}
            for descriptor in (signals, *descriptors):
                copies.callback(os.close, copy := os.dup(descriptor))
                os.set_inheritable(copy, True)
                handles[descriptor] = msvcrt.get_osfhandle(copy)
            # Our own folder goes first for one import, so that a user's `engine` cannot stand in.
            prelude = (
                f"import sys; sys.path.insert(0, {_HOME!a}); from {__name__} import _begin; "
                f"del sys.path[0]; _begin({handles}, {signals}); "
            )
            options["env"] = {**options["env"], "__PYVENV_LAUNCHER__": sys.executable}
            super().__init__(
                [_PYTHON, "-B", "-P", "-c", prelude + code, *args],
                ends_with_us=True,
                startupinfo=subprocess.STARTUPINFO(
                    lpAttributeList={"handle_list": list(handles.values())}
                ),
                **options,
            )

    def send_signal(self, number: int) -> None:
        with suppress(OSError):
            self._signals.write(bytes([number]))


start_python = _Interpreter


def _begin(handles: Mapping[int, int], signals: int) -> None:
    """The first act of an _Interpreter. Signals are held until it has handlers for them."""
    for number, handle in handles.items():
        os.set_handle_inheritable(handle, False)
        if (descriptor := _descriptor_of(handle)) != number:
            os.dup2(descriptor, number, inheritable=False)
            os.close(descriptor)
    prepare_process()
    hold_signals()

    def raise_signals() -> None:
        while number := os.read(signals, 1):
            signal.raise_signal(number[0])

    threading.Thread(target=raise_signals, daemon=True).start()


class Fork(_Interpreter):
    def __init__(
        self,
        work: Callable[[], NoReturn],
        its_pipes: Sequence[int],
        our_pipes: Sequence[int],
        adopts: bool,
    ) -> None:
        import tempfile  # both are slow to import, and a short output needs no fork

        import cloudpickle  # type: ignore[import-not-found, import-untyped, unused-ignore]

        with tempfile.TemporaryFile(prefix="workbench-") as file, ExitStack() as ends:
            started, its_end = pipe()
            ends.callback(os.close, started)
            ends.callback(is_readable, started, None)  # its start is not held against its work
            ends.callback(os.close, its_end)
            cloudpickle.dump(work, file)  # unlike pickle, it sends a closure
            file.seek(0)
            files = filter(_is_a_file, range(3, _MOST_DESCRIPTORS))
            super().__init__(
                "import os, pickle; sys.path[:] = sys.argv[1:]; "
                f"work = pickle.load(open({file.fileno()}, 'rb')); os.close({its_end}); work()",
                *map(os.fspath, sys.path),
                descriptors=[its_end, *its_pipes, *files],
                env=os.environ,
                stdout=1,
                stderr=2,
            )

    def reap(self) -> bool:
        return self.poll() is None

    end_family = _Leader.end


def _is_a_file(descriptor: int) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(descriptor).st_mode)
    return False


# Native commands


def split_words(line: str) -> list[str]:
    """A backslash is part of a path here, and escapes nothing."""
    import shlex

    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    return list(words)


def can_start(program: str, environment: Mapping[str, str], cwd: str | None) -> bool:
    return _file_of(program, {k.upper(): v for k, v in environment.items()}, cwd) is not None


def _file_of(program: str, env: Mapping[str, str], cwd: str | None) -> str | None:
    """As PowerShell finds it: a bare name is never looked for in the working directory."""
    endings = (".com", ".exe", ".bat", ".cmd")
    names = [program] if program.lower().endswith(endings) else [program + e for e in endings]
    folders = [""] if os.path.dirname(program) else filter(None, env.get("PATH", "").split(";"))
    paths = (os.path.join(cwd or "", f.strip('"'), name) for f in folders for name in names)
    return next(map(os.path.abspath, filter(os.path.isfile, paths)), None)


def _batch_line(words: Sequence[str]) -> str:
    """Has cmd.exe give each word to a batch file as text. Raises ValueError if nothing can."""
    line = " ".join(map(_quoted_for_cmd, words))
    if re.search(r"[%\r\n]", line):
        raise ValueError("cmd.exe would change a % or a line break on its way to a batch file")
    return f'cmd.exe /d /v:off /s /c "{line}"'


def _quoted_for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w#$*+\-./:?@\\]+", word, re.ASCII):
        return word
    # A doubled quote leaves cmd.exe inside the quotes, where & and | mean nothing.
    return '"' + re.sub(r'(\\*)"', r'\1\1""', word + '"')[:-1]


class ProcessTree(_Leader):
    was_signalled_as_a_whole = True

    def __init__(
        self,
        argv: Sequence[str],
        env: dict[str, str],
        pipes: Collection[int],
        is_attached: bool,
        resources: ExitStack,
        **options: Any,
    ) -> None:
        env, cwd = {name.upper(): value for name, value in env.items()}, options["cwd"]
        if cwd is not None:
            os.scandir(cwd).close()  # Popen's own error would not name the folder
        if not (file := _file_of(argv[0], env, cwd)):
            if os.path.dirname(argv[0]) and os.path.isfile(os.path.join(cwd or "", argv[0])):
                raise ValueError("Windows starts a script only through its interpreter")
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        line: Sequence[str] | str = argv
        if file.lower().endswith((".bat", ".cmd")):
            line = _batch_line([file, *argv[1:]])
            file = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), r"System32\cmd.exe")
        super().__init__(line, not is_attached, executable=file, env=env, **options)
        resources.callback(self.let_go)

    def exit_code(self) -> int | None:
        return self.poll()

    def pass_on(self, number: int) -> None:
        """Ctrl+C reaches every process of a console."""

    def has_leftovers(self, supervised: bool) -> bool:
        return not _wait_until(self.group_is_empty, _LAST_MOMENTS)

    def interrupt(self, number: int = signal.SIGINT) -> None:
        """Ctrl+C cannot be sent to it alone."""
        self.end()
