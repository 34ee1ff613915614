"""Holds back the line that a read ends in the middle of. No other module does."""


class LineBuffer:
    """A line ends at any byte of `delimiters`.

    `unfinished` has no bound of its own, since each reader may give up another part of a long line.
    """

    def __init__(self, delimiters: bytes = b"\n") -> None:
        self.unfinished = bytearray()
        self._delimiters = delimiters

    def feed(self, data: bytes) -> bytes:
        """The lines that `data` completes, with their delimiters."""
        end = max(map(data.rfind, self._delimiters)) + 1
        whole = b"".join((self.take(), memoryview(data)[:end])) if end else b""
        self.unfinished += data[end:]
        return whole

    def take(self, size: int | None = None) -> bytes:
        """Give up the unfinished line, or its first `size` bytes."""
        taken = bytes(self.unfinished[:size])
        del self.unfinished[:size]
        return taken
