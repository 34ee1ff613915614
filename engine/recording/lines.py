"""The output of a kept run as numbered lines.

Invariant: a line has the number that it had in the answer: lines count from 1, over both streams
and all of a task's commands, in the order in which they were completed.
"""

import codecs
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from engine.causes.printed import all_as_printed, as_printed
from engine.line_buffer import LineBuffer
from engine.recording import frames as kinds
from engine.recording.frames import Frame, fields_in, number_field, text_field
from engine.redaction.escapes import strip_escapes

NOT_KEPT = "[…]"  # in a line, where a part of it was in the middle of a run past the limit

_BATCH_BYTES = 128 * 1024
_HELD_END = 256 * 1024  # bytes, of a line that is over twice as long
_LONGEST_ESCAPE = 4096

# In characters.
_PART = 65_536 + 1  # more than the largest page holds
_LONGEST_MATCH = 16_384  # that is sure to be found; a search shows no more of a line
_BEFORE_A_MATCH = 1024

Search = Callable[[str, int], int | None]  # where a text first matches, from a position


class PickedLine(NamedTuple):
    number: int
    text: str
    match_at: int | None = None
    # Of a line that is too long to hold, the characters before `text` and after it.
    start: int = 0
    rest: int = 0

    @property
    def length(self) -> int:
        return self.start + len(self.text) + self.rest


class LongLine:
    """A line that is too long to hold, read a piece at a time.

    Its number is known only when it ends, so it keeps what any line might be asked for: its start,
    the part at `column`, and the part around the first match.
    """

    def __init__(self, column: int, search: Search | None) -> None:
        self._length = 0
        self._column = column
        self._parts = dict.fromkeys((0, column - 1), "")  # by where they start
        self._search = search
        self._match: tuple[int, int] | None = None  # where it starts, and where its part does
        self._recent = ""

    def feed(self, piece: bytes, is_last: bool = False) -> None:
        """A piece has no CR or LF, and does not end within a character or an escape."""
        if self._length:
            text = strip_escapes(piece.decode("utf-8", "surrogateescape"))
        else:
            text = as_printed(piece)
        for start, part in self._parts.items():
            place = start + len(part) - self._length
            if place >= 0:
                self._parts[start] += text[place : place + _PART - len(part)]
        self._length += len(text)
        if self._search and not self._match:
            self._look_in(text, self._search, is_last)

    def picked(self, number: int, from_column: bool = False) -> PickedLine:
        match_at, start = self._match or (None, self._column - 1 if from_column else 0)
        text = self._recent if self._match else self._parts[start]
        return PickedLine(number, text, match_at, start, self._length - start - len(text))

    def _look_in(self, piece: str, search: Search, is_last: bool) -> None:
        text = self._recent + piece
        offset = self._length - len(text)
        found = search(text, max(len(self._recent) - _LONGEST_MATCH, 0))
        # One near the end of a piece waits for the next, or `$` would match there.
        if found is not None and (is_last or found < len(text) - _LONGEST_MATCH):
            start = max(found - _BEFORE_A_MATCH, 0)
            self._match = offset + found, offset + start
            self._recent = text[start : found + _LONGEST_MATCH]
        else:
            self._recent = text[-_LONGEST_MATCH - _BEFORE_A_MATCH :]


class LineBatch(NamedTuple):
    first: int  # the number of its first line
    size: int  # in lines
    data: bytearray  # each line ends in LF
    long_line: LongLine | None = None  # instead of data, where the batch is one such line


def line_batches(
    frames: Iterable[Frame], column: int = 1, search: Search | None = None
) -> Iterator[LineBatch]:
    """Where lines were not kept, a batch does not start at the end of the one before.

    `column` and `search` say which parts of a LongLine are wanted, besides its start.
    """
    lines, after_gap = _Joiner(column, search), False
    for kind, _, payload in frames:
        if kind in kinds.SHOWN:
            lines.feed(kind, payload)
        elif kind in (kinds.BEGIN, kinds.END):
            lines.end_command()
        elif kind == kinds.GAP:
            after_gap = True
        elif kind == kinds.POSITION and after_gap:
            lines.end_batch()
            position, after_gap = fields_in(payload), False
            lines.skip_to(number_field(position, "lines") or 0, text_field(position, "open"))
        yield from lines.batches
        lines.batches.clear()
    lines.end_command()
    lines.end_batch()
    yield from lines.batches


def numbered_lines(frames: Iterable[Frame]) -> Iterator[tuple[int, str]]:
    """Each line with its number, as `show` prints it. Of a very long line, its start."""
    for batch in line_batches(frames):
        long = batch.long_line
        texts = [long.picked(batch.first).text] if long else all_as_printed(batch.data)
        yield from enumerate(texts, batch.first)


class _Joiner:
    """Joins the reads of each stream into lines, and adds those to `batches` as they end."""

    def __init__(self, column: int, search: Search | None) -> None:
        self.batches: list[LineBatch] = []
        self._column, self._search = column, search
        self._whole = bytearray()
        self._taken = 0
        self._buffers: dict[bytes, LineBuffer] = {}
        self._starts: dict[bytes, LongLine] = {}  # what came before an unfinished line's held end

    def feed(self, kind: bytes, data: bytes) -> None:
        if kind not in self._buffers:
            data = data.removeprefix(codecs.BOM_UTF8)
        buffer = self._buffers.setdefault(kind, LineBuffer())
        whole = buffer.feed(data)
        if whole and kind in self._starts:
            rest, _, whole = whole.partition(b"\n")
            self._end_line(kind, rest)
        self._whole += whole
        if len(buffer.unfinished) > 2 * _HELD_END:
            self._hold_only_the_end(kind)
        if len(self._whole) >= _BATCH_BYTES:
            self.end_batch()

    def end_command(self) -> None:
        for kind in sorted(self._buffers):
            if line := self._buffers.pop(kind).take():
                self._end_line(kind, line)

    def end_batch(self) -> None:
        if self._whole:
            self._add_batch(self._whole.count(b"\n"), self._whole)
            self._whole = bytearray()

    def skip_to(self, lines: int, open_kinds: str) -> None:
        if lines > self._taken:  # otherwise the gap lies within one line, whose start we have
            self._taken = lines
            self._buffers.clear()
            self._starts.clear()
        for kind in kinds.SHOWN:
            if kind.decode() in open_kinds:
                self._buffers.setdefault(kind, LineBuffer()).feed(NOT_KEPT.encode())

    def _add_batch(self, size: int, data: bytearray, long_line: LongLine | None = None) -> None:
        self.batches.append(LineBatch(self._taken + 1, size, data, long_line))
        self._taken += size

    def _hold_only_the_end(self, kind: bytes) -> None:
        line = self._buffers[kind].unfinished
        if drawn_over := line.rfind(b"\r", 0, -_HELD_END) + 1:  # a progress bar that never ends
            del line[:drawn_over]
            self._starts.pop(kind, None)
        if len(line) > 2 * _HELD_END:
            cut = _place_to_cut(line, len(line) - _HELD_END)
            start = self._starts.setdefault(kind, LongLine(self._column, self._search))
            start.feed(self._buffers[kind].take(cut))

    def _end_line(self, kind: bytes, line: bytes) -> None:
        start = self._starts.pop(kind, None)
        frame, _, later_frames = line.partition(b"\r")
        if start and not as_printed(later_frames).strip():
            start.feed(frame, is_last=True)
            self.end_batch()
            self._add_batch(1, bytearray(), start)
        else:
            self._whole += line + b"\n"


def _place_to_cut(line: bytearray, latest: int) -> int:
    """Not within an escape or a character."""
    if (escape := line.rfind(b"\x1b", latest - _LONGEST_ESCAPE, latest)) >= 0:
        return escape
    starts = (place for place in range(latest, latest - 4, -1) if not 0x80 <= line[place] < 0xC0)
    return next(starts, latest)
