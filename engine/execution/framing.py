"""Bytes in, blocks of whole records out, for both streams of a run. No I/O.

Invariants: any split of the same bytes gives the same records, and memory is bounded by the record
and capture limits, whatever the command prints.
"""

import codecs
from collections.abc import Iterator
from typing import NamedTuple

from engine.authoring.companion import Block
from engine.execution.events import STDERR, STDOUT, STREAMS, Chunk
from engine.line_buffer import LineBuffer
from engine.redaction.known import KnownSecrets
from engine.redaction.stream import StreamMask, decided_end
from engine.result.limits import RECORD_LIMIT

_KEEP_BYTES = "workbench.keep-bytes"
_GAP = " … ".encode()  # stands for the middle of a shortened record
_LONGEST_WORD = 256


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    """Like surrogateescape, which gives up on the ASCII bytes of a broken UTF-16 pair."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("ascii", "surrogateescape"), error.end


codecs.register_error(_KEEP_BYTES, _keep_bytes)


class Transcoder:
    """Turns one stream into UTF-8 without a BOM. Bytes that do not decode pass unchanged."""

    def __init__(self, encoding: str) -> None:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._decoder = None if is_utf8 else codecs.getincrementaldecoder(encoding)(_KEEP_BYTES)
        self._start: bytes | None = b""  # held while it may yet become a BOM
        self.refusal = ""  # why the encoding could not be applied at all

    def feed(self, data: bytes, final: bool = False) -> bytes:
        if self._decoder:
            held = self._decoder.getstate()[0]
            try:
                data = self._decoder.decode(data, final).encode("utf-8", "surrogateescape")
            except UnicodeError as error:  # such as "utf-16" for a stream with no BOM
                data, self._decoder, self.refusal = held + data, None, str(error)
        if self._start is None:
            return data
        data = self._start + data
        if len(data) < len(codecs.BOM_UTF8) and codecs.BOM_UTF8.startswith(data) and not final:
            self._start = data
            return b""
        self._start = None
        return data.removeprefix(codecs.BOM_UTF8)


def utf16_variant(start: bytes) -> str:
    """The encoding of a stream that starts so, if it looks like UTF-16. Otherwise empty."""
    for variant in ("utf-16-le", "utf-16-be"):
        line, newline, _ = start[:512].decode(variant, "replace").partition("\n")
        plain = sum(" " <= each <= "~" for each in line)
        # A `-z` list of one-letter names also alternates with NULs, but has no space or newline.
        is_text = plain > max(len(line) // 2, 1) and (newline or " " in line or '"' in line)
        if (is_text or line.startswith("\ufeff")) and "\0" not in line and 0 in start:
            return variant
    return ""


class Framer:
    """Splits one stream of UTF-8 into records. A record is given out when it ends, even if cut."""

    def __init__(
        self,
        stream: str,
        delimiter: str,
        limit: int,
        shorten: bool = False,
        mask: StreamMask | None = None,
    ) -> None:
        self._mask = mask  # None for output that has been redacted already
        self._undecided = b""  # a whole line that the next may show to hold a secret
        self._stream = stream
        self._delimiter = delimiter.encode()
        self._limit = limit
        self._shorten = shorten
        self._buffer = LineBuffer(self._delimiter)
        self._has_delimiter = False
        self.lines_end_in_cr = False  # known at the end: there is no LF, and CR parts the text

    def feed(self, data: bytes) -> Iterator[Block]:
        whole = self._buffer.feed(data)
        if self._shorten:
            del self._buffer.unfinished[self._limit : -self._limit]
        else:  # two bytes past the limit tell "too long" from "ends in CR"
            del self._buffer.unfinished[self._limit + 2 :]
        if not whole:
            return
        self._has_delimiter = True
        if self._delimiter == b"\n" and b"\r" in whole:
            whole = whole.replace(b"\r\n", b"\n")
        whole = self._undecided + whole
        decided = decided_end(whole) if self._mask and self._delimiter == b"\n" else len(whole)
        self._undecided = whole[decided:]
        yield from self._blocks(whole[:decided])

    def finish(self) -> Iterator[Block]:
        if last := self._buffer.take():
            self.lines_end_in_cr = not self._has_delimiter and b"\r" in last.strip()
            last += self._delimiter
        yield from self._blocks(self._undecided + last)
        self._undecided = b""

    def _blocks(self, whole: bytes) -> Iterator[Block]:
        start = position = 0
        # Hop a limit at a time: a stretch that long with no delimiter is an oversized record.
        while len(whole) - position > self._limit + 1:
            found = whole.rfind(self._delimiter, position, position + self._limit + 1)
            if found >= 0:
                position = found + 1
                continue
            if start < position:
                yield self._block(whole[start:position])
            end = whole.index(self._delimiter, position + self._limit)
            yield self._block(self._cut(whole, position, end) + self._delimiter, clipped=True)
            start = position = end + 1
        if start < len(whole):
            yield self._block(whole[start:])

    def _cut(self, whole: bytes, start: int, end: int) -> bytes:
        if not self._shorten:
            return whole[start : _character_start(whole, start + self._limit)]
        half = (self._limit - len(_GAP)) // 2 - 4
        head = whole[start : _character_start(whole, start + half)]
        tail = whole[_character_start(whole, end - half) : end]
        # Redaction could not recognize part of a secret, so a word that was cut goes whole.
        if (space := head.rfind(b" ", -_LONGEST_WORD)) >= 0:
            head = head[:space]
        return head + _GAP + tail[tail.find(b" ", 0, _LONGEST_WORD) + 1 :]

    def _block(self, data: bytes, clipped: bool = False) -> Block:
        data = self._mask.data(data, self._delimiter) if self._mask else data
        return Block(self._stream, data, clipped, self._delimiter)


def _character_start(data: bytes, index: int) -> int:
    """Cutting inside a character would make good text look like a wrong encoding."""
    for start in range(index, index - 4, -1):
        if data[start] & 0xC0 != 0x80:
            return start if start == index or data[start] >= 0xC0 else index
    return index


# Far more than an Error shows, so that any secret in the part shown is seen whole.
STDERR_TAIL = 65_536


class Received(NamedTuple):
    stdout_bytes: int = 0
    stderr_bytes: int = 0
    stdout: str = ""
    stderr: str = ""
    over_capture_limit: bool = False
    masked_streams: frozenset[str] = frozenset()  # those in which a secret was masked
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
        is_redacted: bool = False,
    ) -> None:
        self._capture_limit = capture_limit
        self._transcoders = {stream: Transcoder(encoding) for stream in STREAMS}
        self._known = KnownSecrets()  # what either stream gives away goes from both
        self._masks = {} if is_redacted else {each: StreamMask(self._known) for each in STREAMS}
        self._framers = {
            STDOUT: Framer(STDOUT, delimiter, record_limit, shorten, self._masks.get(STDOUT)),
            STDERR: Framer(STDERR, "\n", record_limit, shorten, self._masks.get(STDERR)),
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
        masked = {stream for stream, mask in self._masks.items() if mask.masked}
        texts = {}
        for stream, data in ((STDOUT, self._stdout), (STDERR, self._stderr[-self._tail :])):
            mask = StreamMask(self._known)
            texts[stream] = mask.text(data.decode("utf-8", "surrogateescape"))
            if mask.masked:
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


def line_intake(encoding: str, is_redacted: bool = False) -> Intake:
    """One that frames lines as the output for people has them."""
    return Intake(encoding, "\n", RECORD_LIMIT.default, None, shorten=True, is_redacted=is_redacted)
