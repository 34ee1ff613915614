"""The system calls that recordings need. No other file of this package depends on POSIX.

A repository may have brought the folder of kept runs with it. So a file is always named within an
open folder, no link is followed, and a read ends and gives no more than its limit.
"""

import fcntl
import os
import stat
from typing import Self

_SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK  # opening a named pipe would otherwise wait for ever


class Folder:
    """An open folder. It stays open when it is renamed. Every method raises OSError."""

    def __init__(self, path: str, within: "Folder | None" = None) -> None:
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        self._descriptor: int = os.open(path, flags, dir_fd=within._descriptor if within else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self._descriptor)

    def names(self) -> list[str]:
        return os.listdir(self._descriptor)

    def has(self, name: str) -> bool:
        return os.access(name, os.F_OK, dir_fd=self._descriptor)

    def status(self, name: str) -> os.stat_result:
        return os.lstat(name, dir_fd=self._descriptor)

    def read(self, name: str, limit: int) -> bytes:
        with open(self._open(name, os.O_RDONLY), "rb") as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))

    def open_to_append(self, name: str) -> int:
        """Give a descriptor for `write_all`, which the caller closes."""
        return self._open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def replace(self, name: str, data: bytes) -> None:
        """Write a file in one step. A link that has the name is replaced, not written through."""
        draft = f"{name}.{os.urandom(4).hex()}"
        descriptor = self._open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        try:
            write_all(descriptor, data)
            self.rename(draft, name)
        except OSError:
            self.remove_file(draft)
            raise
        finally:
            os.close(descriptor)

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

    def _open(self, name: str, flags: int) -> int:
        descriptor = os.open(name, flags | _SAFELY, 0o600, dir_fd=self._descriptor)
        status = os.fstat(descriptor)
        # A file with a second name could be anyone's: an archive can hold such a hard link.
        if not stat.S_ISREG(status.st_mode) or (flags & os.O_WRONLY and status.st_nlink > 1):
            os.close(descriptor)
            raise OSError(0, f"{name} is not an ordinary file")
        return descriptor


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read without moving the file's position, which other processes share."""
    return os.pread(descriptor, size, offset)


def write_at(descriptor: int, offset: int, data: bytes | bytearray) -> None:
    if os.pwrite(descriptor, data, offset) < len(data):
        raise OSError(0, "the disk is full")
