"""Where runs are kept, how they are named, and which of them must go.

    runs/.gitignore, runs/format
    runs/START-ID.PROJECT.COMMAND/            it goes on, and its recorder holds a lock on it
    runs/START-ID.PROJECT.COMMAND-SIZE-END/   it is over

PROJECT and COMMAND are hashes. Format 1 had neither, nor END. A name holds all that it takes to
list a project's runs, to find a command's earlier runs and to enforce the limits, so each of those
costs one listing. Nothing outside `runs/` is read or removed, whatever the names and links say.
"""

import os
import re
import stat
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from engine import system
from engine.project import find_root, state_folder
from engine.result.errors import InvalidRequest
from engine.result.limits import MIB

HOME_VARIABLE = "WORKBENCH_HOME"
PROJECT_FOLDER = ".workbench"

FORMAT_VERSION = 2
MOST_DAYS = 14
MOST_RUNS, MOST_BYTES = 500, 256 * MIB  # of one project
_PROJECTS_AT_THE_LIMIT = 4  # all projects together may have this many times as much

_DAY_MS = 86_400_000
_LETTERS, _DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"  # none that looks like another
_ID_LENGTH = 5
_NO_PROJECT = "00000000"
_NAME = r"/((\d{13})-(\w{5})(?:\.(\w{8})\.(\w{8}))?(?:-(\d{1,15})(?:-(\d{13}))?)?)(?=/)"


class Folder(system.OpenFolder):
    """A folder of kept runs, or of one run. Every method raises OSError.

    A repository may have brought it along. So a file is always named within an open folder, no
    link is followed, and a read ends and gives no more than its limit.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, name: str, limit: int) -> bytes:
        with open(self._open_file(name, os.O_RDONLY), "rb") as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))

    def append(self, name: str, data: bytes, creates: bool = True) -> None:
        flags = os.O_WRONLY | os.O_APPEND | (os.O_CREAT if creates else 0)
        descriptor = self._open_file(name, flags)
        try:
            system.write_all(descriptor, data)
        finally:
            os.close(descriptor)

    def replace(self, name: str, data: bytes) -> None:
        """Write a file in one step. A link that has the name is replaced, not written through."""
        draft = f"{name}.{os.urandom(4).hex()}"
        descriptor = self._open_file(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            self.rename(draft, name)
        except OSError:
            self.call(os.unlink, draft)
            raise

    def _open_file(self, name: str, flags: int) -> int:
        descriptor = self.open(name, flags)
        status = os.fstat(descriptor)
        # A file with a second name could be anyone's: an archive can hold such a hard link.
        if not stat.S_ISREG(status.st_mode) or (flags & os.O_WRONLY and status.st_nlink > 1):
            os.close(descriptor)
            raise OSError(0, f"{name} is not an ordinary file")
        return descriptor


class RunName(NamedTuple):
    """The name of a run's folder, and its parts. Times are in milliseconds since 1970."""

    text: str
    start: str
    id: str
    project: str
    command: str
    size: str  # empty until the run is over
    end: str

    @property
    def last_active(self) -> str:
        return self.end or self.start

    def has_expired(self, runs: Folder) -> bool:
        """Raises OSError if the run has been removed or renamed."""
        active = min(int(self.last_active), runs.call(os.lstat, self.text).st_mtime * 1000)
        return _now_ms() - active > MOST_DAYS * _DAY_MS


class Place(NamedTuple):
    """A folder that has a `runs/` in it."""

    home: str
    in_project: bool = False  # then `home` may not be a link: a project's could point anywhere
    project: str | None = None  # where projects share the place, the hash of the one to list

    @property
    def path(self) -> str:
        return os.path.join(self.home, "runs")

    def create(self) -> Folder:
        """Open `runs/` for writing, making it if need be. Raises OSError and InvalidRequest."""
        os.makedirs(self.home, 0o700, exist_ok=True)
        runs = self._open(create=True)
        try:
            runs.make_private()
            # Both are checked each time, since a repository may have brought its own.
            for name, content in (".gitignore", b"*\n"), ("format", b"%d\n" % FORMAT_VERSION):
                if _short_file(runs, name) != content:
                    self._check_format(runs)
                    runs.replace(name, content)
        except BaseException:
            runs.close()
            raise
        return runs

    @contextmanager
    def opened(self) -> Iterator[Folder | None]:
        """`runs/`, or None if there is none yet. Raises InvalidRequest."""
        try:
            runs = self._open(create=False)
        except OSError as error:
            is_there = os.path.lexists(self.home if self.in_project else self.path)
            if not is_there or isinstance(error, FileNotFoundError):
                yield None
                return
            is_link = os.path.islink(self.path) or (self.in_project and os.path.islink(self.home))
            cause = "a link leads there, which is never followed" if is_link else error.strerror
            raise InvalidRequest(
                f"Cannot use {self.path}: {cause}. Remove it, or set {HOME_VARIABLE}."
            ) from None
        with runs:
            self._check_format(runs)
            yield runs

    def lists(self, name: RunName) -> bool:
        """Whether the run is one of the current project's."""
        return self.project in (None, name.project or _NO_PROJECT)

    def enforce_limits(self, runs: Folder) -> None:
        """Remove the runs that ended first, until the rest are within every limit."""
        names = [name if name.size else _sealed_if_killed(runs, name) for name in run_names(runs)]
        names.sort(key=lambda name: time_rank(name.last_active))
        gone = _remove_oldest(runs, list(filter(self.lists, names)), 1)
        if self.project:
            _remove_oldest(runs, [n for n in names if n not in gone], _PROJECTS_AT_THE_LIMIT)

    def _open(self, create: bool) -> Folder:
        with Folder(self.home if self.in_project else os.path.realpath(self.home)) as home:
            if create:
                # A folder that the user named and uses for other things keeps its permissions.
                if self.in_project or not home.names():
                    home.make_private()
                with suppress(FileExistsError):
                    home.call(os.mkdir, "runs", 0o700)
            return Folder("runs", home)

    def _check_format(self, runs: Folder) -> None:
        version = _short_file(runs, "format").strip()
        if version.isdigit() and int(version) > FORMAT_VERSION:
            raise InvalidRequest(
                f"{self.path} has format {int(version)}, which is newer than the format "
                f"{FORMAT_VERSION} that this version reads. Upgrade companion-workbench, or "
                "remove that folder."
            )


class RunStore(NamedTuple):
    """The places of a project's runs. A run goes in the first that can be written; all are read."""

    places: tuple[Place, ...]
    root: str | None = None  # of the project

    def opened(self) -> Iterator[tuple[Place, Folder]]:
        """Each place that exists. Raises InvalidRequest if none can be read and one is unusable."""
        problem, is_usable = None, False
        for place in self.places:
            try:
                with place.opened() as runs:
                    if runs:
                        is_usable = True
                        yield place, runs
            except InvalidRequest as error:
                problem = problem or error
        if problem and not is_usable:
            raise problem

    def nearby(self) -> "RunStore":
        """The places of the projects around and within this one, and of its git worktrees.

        A sandbox leaves a run in whichever of them its command was typed in.
        """
        import glob  # only an id that is not found comes here

        if not self.root or not self.places[-1].in_project:
            return RunStore(())
        roots = [self.root]
        while (outer := find_root(os.path.dirname(roots[-1]))) not in (None, roots[-1]):
            roots.append(str(outer))
        # Git links a worktree and its main checkout both ways, each by a path in a small file.
        roots += [path.partition("/.git/")[0] for path in _paths_in([f"{self.root}/.git"])]
        patterns = [f"{glob.escape(root)}/.git/worktrees/*/gitdir" for root in roots]
        links = [file for pattern in patterns for file in glob.glob(pattern)]
        roots += map(os.path.dirname, _paths_in(links))
        homes = [os.path.join(root, PROJECT_FOLDER) for root in roots]
        for folders in (["*"], ["*", "*"], ["*", "*", "*"]):
            pattern = os.path.join(glob.escape(self.root), *folders, PROJECT_FOLDER)
            homes += glob.glob(pattern, include_hidden=True)
        return RunStore(tuple(Place(home, in_project=True) for home in dict.fromkeys(homes)))

    def tidy(self) -> None:
        """Remove the runs that are past a limit. Raises as `opened` does."""
        for place, runs in self.opened():
            place.enforce_limits(runs)

    def clear(self) -> tuple[int, int]:
        """Remove the project's runs, even one that goes on. Return the numbers removed and left."""
        removed = left = 0
        for place, runs in self.opened():
            removed += sum(
                _remove(runs, name.text) for name in filter(place.lists, run_names(runs))
            )
            left += sum(map(place.lists, run_names(runs)))
        return removed, left


def current_store() -> RunStore:
    """The store of the working directory's project."""
    root = find_root()
    if home := os.environ.get(HOME_VARIABLE):
        return RunStore((Place(os.path.abspath(os.path.expanduser(home))),), root)
    state = Place(state_folder(), project=_project_hash(root))
    # An agent's sandbox may write nowhere but in the project.
    in_project = [Place(os.path.join(root, PROJECT_FOLDER), in_project=True)] if root else []
    return RunStore((state, *in_project), root)


class NewRun:
    """The folder of a run that goes on, locked. Raises OSError if no place can be written."""

    def __init__(self, store: RunStore, command: str) -> None:
        self._store = store
        for place in store.places:
            with suppress(OSError, InvalidRequest):
                self._make(place, command)
                return
        raise OSError("there is no place to keep a run")

    def seal(self) -> None:
        """Mark the run as over, and remove those that are now past a limit."""
        with suppress(OSError):
            _seal(self._runs, self._name, self.folder)
        self._close()
        with suppress(OSError, InvalidRequest):
            self._store.tidy()

    def remove(self) -> None:
        _remove(self._runs, self._name)
        self._close()

    def _make(self, place: Place, command: str) -> None:
        self._runs = place.create()
        try:
            taken = "/".join(self._runs.names()) + "/"
            # The limits are enforced when a run ends, which the runs that were killed never did.
            if len(re.findall(r"\.\w{8}\.\w{8}/", taken)) > 1:
                place.enforce_limits(self._runs)
            self.id = _new_id(taken)
            self._name = f"{_now_ms():013}-{self.id}.{_project_hash(self._store.root)}.{command}"
            self._runs.call(os.mkdir, self._name, 0o700)
            self.folder = Folder(self._name, self._runs)
            self.folder.lock()
        except OSError:
            self._runs.close()
            raise
        self.path = os.path.join(place.path, self._name)

    def _close(self) -> None:
        self.folder.close()
        self._runs.close()


def run_names(runs: Folder, holding: str = "") -> list[RunName]:
    """The runs whose names hold a text, in no order."""
    return _parsed([name for name in runs.names() if holding in name])


def time_rank(time_ms: str) -> str:
    """A key to sort by. A run dated in the future is the oldest, or it would be `last` for ever."""
    return time_ms if int(time_ms) < time.time() * 1000 + 60_000 else ""


def _parsed(names: list[str]) -> list[RunName]:
    return list(map(RunName._make, re.findall(_NAME, f"/{'/'.join(names)}/", re.ASCII)))


def command_hash(words: Sequence[str], folder: str) -> str:
    """What the names of all runs of these redacted words in this folder have in common."""
    return _hash("\0".join([os.path.realpath(folder), *words]))


def could_be_id(word: str) -> bool:
    return len(word) == _ID_LENGTH and word.isalnum() and word[0].isalpha() and word[1].isdigit()


def size_of(run: Folder) -> int:
    return sum(run.call(os.lstat, file).st_size for file in run.names())


def _new_id(taken: str) -> str:
    # Its second character is a digit, so that it is never a word such as `last` or `lines`.
    alphabets = (_LETTERS, _DIGITS, *[_LETTERS + _DIGITS] * (_ID_LENGTH - 2))
    while True:
        choices = zip(alphabets, os.urandom(_ID_LENGTH), strict=True)
        run_id = "".join(alphabet[byte % len(alphabet)] for alphabet, byte in choices)
        if f"-{run_id}" not in taken:
            return run_id


def _project_hash(root: str | None) -> str:
    return _hash(root) if root else _NO_PROJECT


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')):08x}"


def _now_ms() -> int:
    return int(time.time() * 1000)


def _seal(runs: Folder, name: str, run: Folder) -> RunName:
    runs.rename(name, sealed := f"{name}-{size_of(run)}-{_now_ms():013}")
    return _parsed([sealed])[0]


def _sealed_if_killed(runs: Folder, name: RunName) -> RunName:
    """The name that an unsealed run has afterwards. Only that of one which goes on has no size."""
    with suppress(OSError), Folder(name.text, runs) as run:
        # Its recorder takes the lock before it writes a file, so an empty run may be starting.
        has_begun = bool(run.names())
        if run.is_locked():
            return name
        if has_begun:
            return _seal(runs, name.text, run)
    return name._replace(size="0")


def _remove_oldest(runs: Folder, oldest_first: list[RunName], shares: int) -> set[RunName]:
    """Return those removed. A run that goes on is spared."""
    count, total = len(oldest_first), sum(int(name.size or 0) for name in oldest_first)
    removed = set()
    for name in oldest_first:
        if not name.size:
            continue
        if count <= MOST_RUNS * shares and total <= MOST_BYTES * shares:
            try:
                if not name.has_expired(runs):
                    break
            except OSError:  # another process has just removed or sealed it
                continue
        _remove(runs, name.text)
        removed.add(name)
        count, total = count - 1, total - int(name.size)
    return removed


def _remove(runs: Folder, name: str) -> bool:
    """Return whether it was there and is gone. A link in a run's place is removed, not followed."""
    with suppress(OSError):
        try:
            run = Folder(name, runs)
        except OSError:
            runs.call(os.unlink, name)
            return True
        with run:
            for file in run.names():
                with suppress(OSError):
                    run.call(os.unlink, file)
        runs.call(os.rmdir, name)
        return True
    return False


def _paths_in(git_files: list[str]) -> Iterator[str]:
    for path in filter(os.path.isfile, git_files):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            named = os.fsdecode(file.read(4096)).removeprefix("gitdir:").strip()
            yield os.path.realpath(os.path.join(os.path.dirname(path), named))


def _short_file(runs: Folder, name: str) -> bytes:
    try:
        return runs.read(name, 16)
    except OSError:
        return b""
