"""How the store reads and writes one file, in a folder that a repository may have brought.

Invariants: a file is named within an open folder, and no link is followed; a read ends, and gives
no more than its limit, whatever the file holds; no text can be found in the bytes that we write.
"""

import json
import os
import stat
import zlib
from typing import Any

_SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK  # opening a named pipe would otherwise wait for ever
_FASTEST = 1
# zlib copies what it cannot shorten, such as one short line of Japanese, and grep would find that
# copy. So every bit of its output is inverted.
_INVERTED = bytes(range(255, -1, -1))


def open_folder(name: str, within: int | None = None) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=within)


def read_file(folder: int, name: str, limit: int) -> bytes:
    with open(_open(folder, name, os.O_RDONLY), "rb") as file:
        return file.read(min(limit, os.fstat(file.fileno()).st_size))


def replace_file(folder: int, name: str, data: bytes) -> None:
    """A link that has the name is replaced, and not written through."""
    draft = f"{name}.{os.urandom(4).hex()}"
    descriptor = _open(folder, draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
    try:
        _write(descriptor, data)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise
    finally:
        os.close(descriptor)


class PackedFile:
    """Appends to a compressed file. What was written can be read at once, and after a kill."""

    def __init__(self, folder: int, name: str, is_short: bool = False) -> None:
        self._descriptor = _open(folder, name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        # Setting up the usual tables takes longer than compressing a few lines.
        window_bits, memory_level = (10, 2) if is_short else (zlib.MAX_WBITS, zlib.DEF_MEM_LEVEL)
        self._compressor = zlib.compressobj(_FASTEST, zlib.DEFLATED, window_bits, memory_level)

    def write(self, data: bytes, last: bool = False) -> None:
        """After the `last` write, another PackedFile may append to the same file."""
        packed = self._compressor.compress(data)
        packed += self._compressor.flush(zlib.Z_FINISH if last else zlib.Z_SYNC_FLUSH)
        _write(self._descriptor, packed.translate(_INVERTED))

    def close(self) -> None:
        os.close(self._descriptor)


def append_packed(folder: int, name: str, data: bytes) -> None:
    file = PackedFile(folder, name, is_short=len(data) < 4096)
    try:
        file.write(data, last=True)
    finally:
        file.close()


def read_packed(folder: int, name: str, limit: int) -> bytes:
    """At most `limit` bytes of what was written, up to where the file stops or is damaged."""
    packed = read_file(folder, name, limit).translate(_INVERTED)
    parts = []
    while packed and limit > 0:
        decompressor = zlib.decompressobj()
        try:
            parts.append(decompressor.decompress(packed, limit))
        except zlib.error:
            break
        limit -= len(parts[-1])
        packed = decompressor.unused_data if parts[-1] else b""
    return b"".join(parts)


def json_line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _open(folder: int, name: str, flags: int) -> int:
    descriptor = os.open(name, flags | _SAFELY, 0o600, dir_fd=folder)
    status = os.fstat(descriptor)
    # A file with a second name could be anyone's: an archive can hold such a hard link.
    if not stat.S_ISREG(status.st_mode) or (flags & os.O_WRONLY and status.st_nlink > 1):
        os.close(descriptor)
        raise OSError(0, f"{name} is not an ordinary file")
    return descriptor


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
