"""A folder of kept runs, or of one run.

A repository may have brought the folder of kept runs with it. So a file is always named within an
open folder, no link is followed, and a read ends and gives no more than its limit.
"""

import os
import stat
from typing import Self

from engine import system


class Folder(system.OpenFolder):
    """Every method raises OSError."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, name: str, limit: int) -> bytes:
        with open(self._open_file(name, os.O_RDONLY), "rb") as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))

    def open_to_append(self, name: str) -> int:
        """Give a descriptor for `write_all`, which the caller closes."""
        return self._open_file(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def replace(self, name: str, data: bytes) -> None:
        """Write a file in one step. A link that has the name is replaced, not written through."""
        draft = f"{name}.{os.urandom(4).hex()}"
        descriptor = self._open_file(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
            self.rename(draft, name)
        except OSError:
            self.remove_file(draft)
            raise

    def _open_file(self, name: str, flags: int) -> int:
        descriptor = self.open(name, flags)
        status = os.fstat(descriptor)
        # A file with a second name could be anyone's: an archive can hold such a hard link.
        if not stat.S_ISREG(status.st_mode) or (flags & os.O_WRONLY and status.st_nlink > 1):
            os.close(descriptor)
            raise OSError(0, f"{name} is not an ordinary file")
        return descriptor
