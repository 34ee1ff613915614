"""The folder of kept runs: where it is, how its runs are named, and which of them must go.

    runs/.gitignore, runs/format
    runs/START-ID/         a run that goes on, or was killed; its keeper holds a lock on the folder
    runs/START-ID-SIZE/    a run that is over

A name holds all that the limits need, so enforcing them takes one listing and opens no finished
run. Nothing outside `runs/` is ever read or removed, whatever the names and links in it say.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.result.errors import InvalidRequest
from engine.result.limits import MIB
from engine.runs.files import open_folder, read_file, replace_file

FORMAT_VERSION = 1
MOST_RUNS = 500
MOST_BYTES = 256 * MIB
MOST_DAYS = 14

# A run's files, beside the segments of its output.
FACTS, ANSWER, OWN_ENVELOPE = "facts", "answer", "own-envelope"

_DAY_MS = 86_400_000
_START_DIGITS = 13  # of a time in milliseconds, so that names sort by age
_LETTERS, _DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"  # none that looks like another
_ID_LENGTH = 5
_STEM_LENGTH = _START_DIGITS + 1 + _ID_LENGTH


class RunStore:
    """`home` may be a link only where the user named it: a project's could point anywhere."""

    def __init__(self, home: str, in_project: bool = False) -> None:
        self.home = home
        self.in_project = in_project
        self.path = os.path.join(home, "runs")

    def create(self) -> int:
        """Open the folder for writing, making it if need be. Raises OSError and InvalidRequest."""
        os.makedirs(self.home, 0o700, exist_ok=True)
        folder = self._open(create=True)
        try:
            _make_private(folder)
            # Both are checked each time, since a repository may have brought its own.
            for name, content in (".gitignore", b"*\n"), ("format", b"%d\n" % FORMAT_VERSION):
                if _short_file(folder, name) != content:
                    self._check_format(folder)
                    replace_file(folder, name, content)
        except BaseException:
            os.close(folder)
            raise
        return folder

    @contextmanager
    def opened(self) -> Iterator[int | None]:
        """The folder, for reading, or None if there is none yet. Raises InvalidRequest."""
        try:
            folder = self._open(create=False)
        except FileNotFoundError:
            yield None
            return
        except OSError as error:
            is_link = os.path.islink(self.path) or (self.in_project and os.path.islink(self.home))
            cause = "a link leads there, which is never followed" if is_link else error.strerror
            raise InvalidRequest(
                f"Cannot use {self.path}: {cause}. Remove it, or set WORKBENCH_HOME."
            ) from None
        try:
            self._check_format(folder)
            yield folder
        finally:
            os.close(folder)

    def tidy(self) -> None:
        """Remove the runs that are past a limit."""
        with self.opened() as folder:
            if folder is not None:
                enforce_limits(folder)

    def clear(self) -> tuple[int, int]:
        """Remove every run, even one that goes on. Gives the numbers removed and left."""
        with self.opened() as folder:
            if folder is None:
                return 0, 0
            removed = sum(remove_run(folder, name) for name in run_names(folder))
            return removed, len(run_names(folder))

    def _open(self, create: bool) -> int:
        home = open_folder(self.home if self.in_project else os.path.realpath(self.home))
        try:
            if create:
                # A folder that the user named and uses for other things keeps its permissions.
                if self.in_project or not os.listdir(home):
                    _make_private(home)
                with suppress(FileExistsError):
                    os.mkdir("runs", 0o700, dir_fd=home)
            return open_folder("runs", home)
        finally:
            os.close(home)

    def _check_format(self, folder: int) -> None:
        version = _short_file(folder, "format").strip()
        if version.isdigit() and int(version) > FORMAT_VERSION:
            raise InvalidRequest(
                f"{self.path} has format {int(version)}, which is newer than the format "
                f"{FORMAT_VERSION} that this version reads. Upgrade companion-workbench, or "
                "remove that folder."
            )


def run_names(folder: int) -> list[str]:
    """Newest first. A run dated in the future counts as the oldest, or it would never go."""
    names = [
        name
        for name in os.listdir(folder)
        if name.isascii()
        and name[:_START_DIGITS].isdigit()
        and name[_START_DIGITS : _START_DIGITS + 1] == "-"
        and (len(name) == _STEM_LENGTH or name[_STEM_LENGTH + 1 :].isdigit())
    ]
    names.sort(reverse=True)
    soon = _start_text(now_ms() + 60_000)
    if names and names[0] > soon:
        names.sort(key=lambda name: name > soon)
    return names


def name_for_a_new_run(folder: int) -> str:
    taken = os.listdir(folder)
    # The limits are enforced when a run ends, which the runs that were killed never did.
    if list(map(len, taken)).count(_STEM_LENGTH) > 1:
        enforce_limits(folder)
    # An id's second character is a digit, so that it is never a word such as `last` or `lines`.
    alphabets = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * (_ID_LENGTH - 2))
    in_use = "/".join(taken)
    while True:
        choices = zip(alphabets, os.urandom(_ID_LENGTH), strict=True)
        run_id = "".join(alphabet[byte % len(alphabet)] for alphabet, byte in choices)
        if run_id not in in_use:
            return f"{_start_text(now_ms())}-{run_id}"


def could_be_id(word: str) -> bool:
    return len(word) == _ID_LENGTH and word.isalnum() and word[0].isalpha() and word[1].isdigit()


def id_in(name: str) -> str:
    return name[_START_DIGITS + 1 : _STEM_LENGTH]


def start_in(name: str) -> int:
    return int(name[:_START_DIGITS])


def is_sealed(name: str) -> bool:
    return len(name) > _STEM_LENGTH


def now_ms() -> int:
    return int(time.time() * 1000)


def lock_run(run: int) -> None:
    """Until every process that shares this descriptor has closed it or ended."""
    fcntl.flock(run, fcntl.LOCK_EX)


def is_locked(run: int) -> bool:
    try:
        fcntl.flock(run, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(run, fcntl.LOCK_UN)
    return False


def seal(folder: int, name: str, run: int) -> str:
    """Put the size of a run that is over into its name, and give that name."""
    os.rename(name, sealed := f"{name}-{_size(run)}", src_dir_fd=folder, dst_dir_fd=folder)
    return sealed


def has_expired(name: str, status: os.stat_result) -> bool:
    return now_ms() - min(start_in(name), status.st_mtime * 1000) > MOST_DAYS * _DAY_MS


def enforce_limits(folder: int) -> None:
    """Remove the oldest runs until the rest are within every limit. One that goes on is spared."""
    names, running = run_names(folder), set()
    sizes = [int(name[_STEM_LENGTH + 1 :] or -1) for name in names]
    for place in [place for place, size in enumerate(sizes) if size < 0]:
        names[place], sizes[place], goes_on = _inspect(folder, names[place])
        if goes_on:
            running.add(names[place])
    count, total = len(names), sum(sizes)
    for name, size in zip(reversed(names), reversed(sizes), strict=True):
        if name in running:
            continue
        if count <= MOST_RUNS and total <= MOST_BYTES:
            try:
                if not has_expired(name, os.lstat(name, dir_fd=folder)):
                    return
            except OSError:  # another process has just removed or sealed it
                continue
        remove_run(folder, name)
        count, total = count - 1, total - size


def remove_run(folder: int, name: str) -> bool:
    """Whether it was there and is gone. A link in a run's place is removed, not followed."""
    with suppress(OSError):
        try:
            run = open_folder(name, folder)
        except OSError:
            os.unlink(name, dir_fd=folder)
            return True
        try:
            for file in os.listdir(run):
                with suppress(OSError):
                    os.unlink(file, dir_fd=run)
        finally:
            os.close(run)
        os.rmdir(name, dir_fd=folder)
        return True
    return False


def _inspect(folder: int, name: str) -> tuple[str, int, bool]:
    """An unsealed run's name, size, and whether it goes on. One that was killed is sealed."""
    with suppress(OSError):
        run = open_folder(name, folder)
        try:
            # Its keeper takes the lock before it writes a file, so an empty run may be starting.
            size = _size(run)
            goes_on = is_locked(run)
            return seal(folder, name, run) if size and not goes_on else name, size, goes_on
        finally:
            os.close(run)
    return name, 0, False


def _size(run: int) -> int:
    return sum(os.lstat(file, dir_fd=run).st_size for file in os.listdir(run))


def _make_private(folder: int) -> None:
    status = os.fstat(folder)
    if status.st_uid != os.geteuid():
        raise PermissionError("the folder is another user's")
    if status.st_mode & 0o077:
        os.fchmod(folder, status.st_mode & 0o700)


def _short_file(folder: int, name: str) -> bytes:
    try:
        return read_file(folder, name, 16)
    except OSError:
        return b""


def _start_text(ms: int) -> str:
    return f"{ms:0{_START_DIGITS}}"
