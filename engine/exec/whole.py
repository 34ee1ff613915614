"""The output, kept for as long as it could be printed whole.

Invariant: apart from escapes, overdrawn frames and secrets, the bytes are the command's own.
"""

import codecs
import re

from engine.causes.printed import as_frames
from engine.envelope.text_lines import escape_output
from engine.execution.events import STREAMS, Chunk
from engine.execution.framing import Transcoder
from engine.redaction.stream import StreamRedactor

_SLACK = 65_536  # bytes past the budget that are held before it is worked out how many would show


class WholeOutput:
    """A line stands where it began, so one stream never breaks into a line of the other."""

    def __init__(self, budget: int, encoding: str) -> None:
        self._budget = budget
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._transcoders = {} if is_utf8 else {each: Transcoder(encoding) for each in STREAMS}
        self._pieces: list[tuple[str, bytearray]] | None = []  # None once it cannot fit
        self._unfinished: dict[str, bytearray] = {}  # the piece that a stream's next bytes join
        self._size = 0

    @property
    def is_long(self) -> bool:
        """Whether more than the budget has arrived. It may yet fit, without its escapes."""
        return self._size > self._budget

    def feed(self, chunk: Chunk) -> None:
        if self._pieces is None:
            return
        stream, data = chunk.stream, chunk.data
        if self._transcoders:
            data = self._transcoders[stream].feed(data)
        self._size += len(data)
        piece = self._unfinished.pop(stream, None)
        if piece is not None:
            start, newline, data = data.partition(b"\n")
            piece += start + newline
        if data:
            self._pieces.append((stream, piece := bytearray(data)))
        if piece is not None and not piece.endswith(b"\n"):
            self._unfinished[stream] = piece
        if self._size > self._budget + _SLACK:
            self._compact(self._pieces)

    def text(self, secrets: frozenset[str]) -> tuple[bytes, bool] | None:
        """What to print, and whether a secret was taken out of it. None if that is too long."""
        if self._pieces is None:
            return None
        redactors = {stream: StreamRedactor(secrets) for stream in STREAMS}
        shown = [(stream, _visible(piece)) for stream, piece in self._pieces]
        clean = b"".join(
            redactors[stream].feed(piece) + redactors[stream].finish() for stream, piece in shown
        )
        text = escape_output(clean)
        was_redacted = any(each.count for each in redactors.values())
        return (text, was_redacted) if len(text) <= self._budget else None

    def _compact(self, pieces: list[tuple[str, bytearray]]) -> None:
        for _, piece in pieces:
            end = max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1  # an escape may be half written
            piece[:end] = _visible(piece[:end])
        self._size = sum(len(piece) for _, piece in pieces)
        if self._size > self._budget + _SLACK // 2:
            self._pieces = None


def _visible(data: bytearray) -> bytes:
    """Without escapes, and without the frames that a later one was drawn over."""
    text = as_frames(data)
    if "\r" in text:
        text = re.sub(r"(?m)^[^\n]*\r(?=[^\r\n])", "", text)
    return text.encode("utf-8", "surrogateescape")
