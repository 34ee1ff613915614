"""The output of a kept run as numbered lines.

Invariant: a line has the number that it had in the answer: lines count from 1, over both streams
and all of a task's commands, in the order in which they were completed.
"""

import codecs
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.causes.printed import all_as_printed
from engine.runs import segments
from engine.runs.kept_run import KeptRun, fields_in, number_field, text_field

NOT_KEPT = "[…]"  # in a line, where a part of it was in the middle of a run past the limit

_BATCH_BYTES = 128 * 1024
_LAST_FRAMES = 256 * 1024  # bytes; of frames drawn over each other with CR, only the last is shown


class LineBatch(NamedTuple):
    first: int  # the number of its first line
    size: int  # in lines
    data: bytearray  # each line ends in LF


def line_batches(frames: Iterable[segments.Frame]) -> Iterator[LineBatch]:
    """Where lines were not kept, a batch does not start at the end of the one before."""
    lines, after_gap = _Joiner(), False
    for kind, _, payload in frames:
        if kind in segments.SHOWN:
            lines.feed(kind, payload)
            if len(lines.whole) >= _BATCH_BYTES:
                yield lines.take()
        elif kind in (segments.BEGIN, segments.END):
            lines.end_command()
        elif kind == segments.GAP:
            after_gap = True
        elif kind == segments.POSITION and after_gap:
            if lines.whole:
                yield lines.take()
            position, after_gap = fields_in(payload), False
            lines.skip_to(number_field(position, "lines") or 0, text_field(position, "open"))
    lines.end_command()
    if lines.whole:
        yield lines.take()


def last_lines(run: KeptRun, count: int) -> list[tuple[int, str]]:
    """With their numbers, as `show` would print them."""
    lines: list[tuple[int, str]] = []
    for batch in deque(line_batches(run.frames(only_the_end=True)), maxlen=2):
        lines += enumerate(all_as_printed(batch.data), batch.first)
    return lines[-count:]


class _Joiner:
    def __init__(self) -> None:
        self.whole = bytearray()
        self._taken = 0
        self._unfinished: dict[bytes, bytearray] = {}

    def feed(self, kind: bytes, data: bytes) -> None:
        if kind not in self._unfinished:
            self._unfinished[kind] = bytearray()
            data = data.removeprefix(codecs.BOM_UTF8)
        unfinished = self._unfinished[kind]
        if end := data.rfind(b"\n") + 1:
            self.whole += unfinished
            self.whole += data[:end]
            unfinished.clear()
        unfinished += data[end:]
        if len(unfinished) > 2 * _LAST_FRAMES and b"\r" in data:  # a progress bar that never ends
            del unfinished[: unfinished.rfind(b"\r", 0, -_LAST_FRAMES) + 1]

    def end_command(self) -> None:
        for _, unfinished in sorted(self._unfinished.items()):
            if unfinished:
                self.whole += unfinished
                self.whole += b"\n"
        self._unfinished.clear()

    def take(self) -> LineBatch:
        batch = LineBatch(self._taken + 1, self.whole.count(b"\n"), self.whole)
        self._taken += batch.size
        self.whole = bytearray()
        return batch

    def skip_to(self, lines: int, open_kinds: str) -> None:
        if lines > self._taken:  # otherwise the gap lies within one line, whose start we have
            self._taken = lines
            self._unfinished.clear()
        for kind in segments.SHOWN:
            if kind.decode() in open_kinds:
                self._unfinished.setdefault(kind, bytearray()).extend(NOT_KEPT.encode())
