"""Takes in both streams of one run: counts them, frames them, and keeps what `parse` will need.

Invariant: memory is bounded by the record and capture limits, whatever the command prints.
"""

from collections.abc import Iterator
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.execution.events import STDERR, STDOUT, STREAMS, Chunk
from engine.execution.framing import Framer, Transcoder
from engine.redaction.multiline import MultilineMask

# Far more than an Error shows, so that any secret in the part shown is seen whole.
STDERR_TAIL = 65_536


class Received(NamedTuple):
    stdout_bytes: int = 0
    stderr_bytes: int = 0
    stdout: str = ""
    stderr: str = ""
    over_capture_limit: bool = False
    masked_streams: frozenset[str] = frozenset()  # those in which a private key was found
    undecodable: str = ""  # why the encoding could not be applied at all
    lines_end_in_cr: bool = False  # those of stdout


class Intake:
    """`capture_limit` is None unless the run is in document mode."""

    def __init__(
        self,
        encoding: str,
        delimiter: str,
        record_limit: int,
        capture_limit: int | None,
        shorten: bool = False,
    ) -> None:
        self._capture_limit = capture_limit
        self._transcoders = {stream: Transcoder(encoding) for stream in STREAMS}
        self._framers = {
            STDOUT: Framer(STDOUT, delimiter, record_limit, shorten),
            STDERR: Framer(STDERR, "\n", record_limit, shorten),
        }
        self._sizes = dict.fromkeys(STREAMS, 0)
        self._stdout = bytearray()
        self._stderr = bytearray()
        self._tail = max(STDERR_TAIL, capture_limit or 0)

    def feed(self, chunk: Chunk) -> Iterator[Block]:
        self._sizes[chunk.stream] += len(chunk.data)
        return self._frame(chunk.stream, chunk.data, final=False)

    def finish(self) -> Iterator[Block]:
        for stream, framer in self._framers.items():
            yield from self._frame(stream, b"", final=True)
            yield from framer.finish()

    @property
    def over_capture_limit(self) -> bool:
        return self._capture_limit is not None and self._sizes[STDOUT] > self._capture_limit

    def received(self) -> Received:
        masked = {stream for stream, framer in self._framers.items() if framer.keys.masked}
        texts = {}
        for stream, data in ((STDOUT, self._stdout), (STDERR, self._stderr[-self._tail :])):
            keys = MultilineMask()
            texts[stream] = keys.text(data.decode("utf-8", "surrogateescape"))
            if keys.masked:
                masked.add(stream)
        return Received(
            self._sizes[STDOUT],
            self._sizes[STDERR],
            texts[STDOUT],
            texts[STDERR],
            self.over_capture_limit,
            frozenset(masked),
            # A shell's own complaints on stderr are rarely in the command's encoding.
            self._transcoders[STDOUT].refusal,
            self._framers[STDOUT].lines_end_in_cr,
        )

    def _frame(self, stream: str, data: bytes, final: bool) -> Iterator[Block]:
        data = self._transcoders[stream].feed(data, final)
        if stream == STDERR:
            self._stderr += data
            if len(self._stderr) > 2 * self._tail:
                del self._stderr[: -self._tail]
        elif self._capture_limit is not None:
            if self.over_capture_limit:
                self._stdout.clear()
            else:
                self._stdout += data
        return self._framers[stream].feed(data)
