"""The output of a kept run as numbered lines.

Invariant: a line has the number that it had in the answer: lines count from 1, over both streams
and all of a task's commands, in the order in which they were completed.
"""

import codecs
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from engine.causes.printed import all_as_printed, as_printed
from engine.runs import segments
from engine.runs.kept_run import KeptRun, fields_in, number_field, text_field
from engine.runs.long_line import LongLine

NOT_KEPT = "[…]"  # in a line, where a part of it was in the middle of a run past the limit

_BATCH_BYTES = 128 * 1024
_HELD_END = 256 * 1024  # bytes, of a line that is over twice as long
_LONGEST_ESCAPE = 4096


class LineBatch(NamedTuple):
    first: int  # the number of its first line
    size: int  # in lines
    data: bytearray  # each line ends in LF
    long_line: LongLine | None = None  # instead of data, where the batch is one such line


def line_batches(
    frames: Iterable[segments.Frame], long_line: Callable[[], LongLine] = LongLine
) -> Iterator[LineBatch]:
    """Where lines were not kept, a batch does not start at the end of the one before."""
    lines, after_gap = _Joiner(long_line), False
    for kind, _, payload in frames:
        if kind in segments.SHOWN:
            lines.feed(kind, payload)
        elif kind in (segments.BEGIN, segments.END):
            lines.end_command()
        elif kind == segments.GAP:
            after_gap = True
        elif kind == segments.POSITION and after_gap:
            lines.end_batch()
            position, after_gap = fields_in(payload), False
            lines.skip_to(number_field(position, "lines") or 0, text_field(position, "open"))
        yield from lines.batches
        lines.batches.clear()
    lines.end_command()
    lines.end_batch()
    yield from lines.batches


def last_lines(run: KeptRun, count: int) -> list[tuple[int, str]]:
    """With their numbers, as `show` would print them. Of a very long line, its start."""
    lines: list[tuple[int, str]] = []
    for batch in deque(line_batches(run.frames(only_the_end=True)), maxlen=2):
        long = batch.long_line
        texts = [long.picked(batch.first).text] if long else all_as_printed(batch.data)
        lines += enumerate(texts, batch.first)
    return lines[-count:]


class _Joiner:
    def __init__(self, long_line: Callable[[], LongLine]) -> None:
        self.batches: list[LineBatch] = []
        self._long_line = long_line
        self._whole = bytearray()
        self._taken = 0
        self._unfinished: dict[bytes, bytearray] = {}
        self._starts: dict[bytes, LongLine] = {}  # what came before an unfinished line's held end

    def feed(self, kind: bytes, data: bytes) -> None:
        if kind not in self._unfinished:
            self._unfinished[kind] = bytearray()
            data = data.removeprefix(codecs.BOM_UTF8)
        unfinished = self._unfinished[kind]
        if kind in self._starts and b"\n" in data:
            rest, _, data = data.partition(b"\n")
            unfinished += rest
            self._end_line(kind)
        if end := data.rfind(b"\n") + 1:
            self._whole += unfinished
            self._whole += data[:end]
            unfinished.clear()
        unfinished += data[end:]
        if len(unfinished) > 2 * _HELD_END:
            self._hold_only_the_end(kind)
        if len(self._whole) >= _BATCH_BYTES:
            self.end_batch()

    def end_command(self) -> None:
        for kind, unfinished in sorted(self._unfinished.items()):
            if unfinished:
                self._end_line(kind)
        self._unfinished.clear()

    def end_batch(self) -> None:
        if self._whole:
            self._add_batch(self._whole.count(b"\n"), self._whole)
            self._whole = bytearray()

    def skip_to(self, lines: int, open_kinds: str) -> None:
        if lines > self._taken:  # otherwise the gap lies within one line, whose start we have
            self._taken = lines
            self._unfinished.clear()
            self._starts.clear()
        for kind in segments.SHOWN:
            if kind.decode() in open_kinds:
                self._unfinished.setdefault(kind, bytearray()).extend(NOT_KEPT.encode())

    def _add_batch(self, size: int, data: bytearray, long_line: LongLine | None = None) -> None:
        self.batches.append(LineBatch(self._taken + 1, size, data, long_line))
        self._taken += size

    def _hold_only_the_end(self, kind: bytes) -> None:
        line = self._unfinished[kind]
        if drawn_over := line.rfind(b"\r", 0, -_HELD_END) + 1:  # a progress bar that never ends
            del line[:drawn_over]
            self._starts.pop(kind, None)
        if len(line) > 2 * _HELD_END:
            cut = _place_to_cut(line, len(line) - _HELD_END)
            self._starts.setdefault(kind, self._long_line()).feed(bytes(line[:cut]))
            del line[:cut]

    def _end_line(self, kind: bytes) -> None:
        line, start = self._unfinished[kind], self._starts.pop(kind, None)
        frame, _, later_frames = bytes(line).partition(b"\r")
        if start and not as_printed(later_frames).strip():
            start.feed(frame, is_last=True)
            self.end_batch()
            self._add_batch(1, bytearray(), start)
        else:
            self._whole += line + b"\n"
        line.clear()


def _place_to_cut(line: bytearray, latest: int) -> int:
    """Not within an escape or a character."""
    if (escape := line.rfind(b"\x1b", latest - _LONGEST_ESCAPE, latest)) >= 0:
        return escape
    starts = (place for place in range(latest, latest - 4, -1) if not 0x80 <= line[place] < 0xC0)
    return next(starts, latest)
