"""A run's output on disk: frames, in numbered files of 4 MiB each before compression.

Past 64 MiB the segments in the middle are removed, so the start and the end remain even after a
kill. Each segment opens by saying how much came before it, which keeps line numbers true.
"""

import os
import struct
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Any

from engine.result.limits import MIB
from engine.runs.files import PackedFile, append_packed, json_line, read_packed

RUN_LIMIT = 64 * MIB

# The kinds of frame. These four hold JSON:
POSITION = b"P"  # first in a segment: the lines and bytes before it, and the lines left open
REQUEST = b"R"  # once, before the first command
BEGIN, END = b"B", b"E"  # around each command
# These hold bytes. "The output", which `show` numbers, is the frames of the first three kinds.
STDOUT_SHOWN, STDERR_SHOWN, FOR_PEOPLE = SHOWN = b"1", b"2", b"3"
STDOUT_UNSHOWN, STDERR_UNSHOWN = b"4", b"5"  # of a companion that changes the tool's form
RAW = (STDOUT_SHOWN, STDERR_SHOWN, STDOUT_UNSHOWN, STDERR_UNSHOWN)
GAP = b"G"  # never written: a reader is given it where something is missing

Frame = tuple[bytes, int, bytes]  # kind, time in ms, payload

_HEADER = struct.Struct("<cQI")  # kind, time in ms, length of the payload
_PREFIX = "output."
_UNFINISHED = "unfinished"
_SEGMENTS = 16
_SEGMENTS_OF_START = _SEGMENTS // 2
_LONGEST_PAYLOAD = MIB
_LEAST_COST = 32  # a shorter frame counts as this long, which bounds the frames in a segment


class SegmentWriter:
    """Raises OSError."""

    def __init__(self, run: int) -> None:
        self._run = run
        self._file: PackedFile | None = None
        self._has_unfinished = False
        self._segments = 0
        self._cost = 0
        self._lines = 0
        self._raw_bytes = 0
        self._open_lines: set[bytes] = set()  # the kinds whose last frame stopped within a line

    def write_fields(self, kind: bytes, fields: dict[str, Any]) -> None:
        self._write(kind, 0, json_line(fields))
        if kind == END:
            self._lines += len(self._open_lines)
            self._open_lines.clear()

    def write_bytes(self, kind: bytes, at_ms: int, data: bytes) -> None:
        for start in range(0, len(data), _LONGEST_PAYLOAD):
            self._write(kind, at_ms, piece := data[start : start + _LONGEST_PAYLOAD])
            if kind in RAW:
                self._raw_bytes += len(piece)
            if kind in SHOWN:
                self._lines += piece.count(b"\n")
                (self._open_lines.discard if piece[-1] == 10 else self._open_lines.add)(kind)

    def set_unfinished(self, lines: dict[bytes, bytes]) -> None:
        """The start of a line, by kind, which stands after the last frame until it is replaced."""
        if self._has_unfinished:
            os.unlink(_UNFINISHED, dir_fd=self._run)
        frames = b"".join(_frame(kind, 0, line) for kind, line in lines.items() if line)
        self._has_unfinished = bool(frames)
        if frames:
            append_packed(self._run, _UNFINISHED, frames)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _write(self, kind: bytes, at_ms: int, payload: bytes) -> None:
        frame = _frame(kind, at_ms, payload)
        is_full = self._cost >= self._segments * (RUN_LIMIT // _SEGMENTS)
        if not self._file or (is_full and kind != END):
            position = {"lines": self._lines, "bytes": self._raw_bytes}
            still_open = {"open": b"".join(self._open_lines).decode()}
            frame = _frame(POSITION, 0, json_line(position | still_open)) + frame
            self._file = self._next_file()
        self._cost += max(len(payload), _LEAST_COST)
        self._file.write(frame)

    def _next_file(self) -> PackedFile:
        self.close()
        if self._segments >= _SEGMENTS:
            oldest_of_end = self._segments - _SEGMENTS + _SEGMENTS_OF_START
            os.unlink(f"{_PREFIX}{oldest_of_end}", dir_fd=self._run)
        self._segments += 1
        return PackedFile(self._run, f"{_PREFIX}{self._segments - 1}")


def segment_numbers(run: int) -> list[int]:
    endings = (name.removeprefix(_PREFIX) for name in os.listdir(run) if name.startswith(_PREFIX))
    return sorted(int(each) for each in endings if each.isdecimal())[:_SEGMENTS]


def lacks_its_middle(run: int) -> bool:
    return max(segment_numbers(run), default=0) >= _SEGMENTS


def read_frames(run: int, numbers: list[int]) -> Iterator[Frame]:
    """The frames of these segments, as far as each can be read.

    No more is read than a writer could have written, so a forged run cannot keep us busy.
    """
    allowance = RUN_LIMIT + 16 * MIB  # for the arguments, and the frame that overfills a segment
    previous = -1
    for number in numbers:
        try:
            data = read_packed(run, f"{_PREFIX}{number}", 16 * MIB)
        except OSError:  # such as one that a run which goes on has just removed
            continue
        if number != previous + 1:
            yield GAP, 0, b""
        previous = number
        for frame in _frames_in(data):
            allowance -= max(len(frame[2]), _LEAST_COST)
            if allowance < 0:
                return
            yield frame


def read_unfinished(run: int) -> list[Frame]:
    try:
        return list(_frames_in(read_packed(run, _UNFINISHED, MIB)))
    except OSError:  # as a rule, there is no such line
        return []


def replace_in_output(run: int, texts: Iterable[str], replacement: str) -> None:
    """Rewrite the segments that hold any of `texts`, which are no more than a line each."""
    wanted = sorted((each.encode("utf-8", "surrogateescape") for each in texts), key=len)

    def replaced(kind: bytes, at_ms: int, payload: bytes) -> Frame:
        for each in reversed(wanted) if kind in (*SHOWN, *RAW) else ():
            payload = payload.replace(each, replacement.encode())
        return kind, at_ms, payload

    for number in segment_numbers(run):
        old = [frame for frame in read_frames(run, [number]) if frame[0] != GAP]
        if (new := list(starmap(replaced, old))) != old:
            draft = f"draft.{number}"
            append_packed(run, draft, b"".join(starmap(_frame, new)))
            os.rename(draft, f"{_PREFIX}{number}", src_dir_fd=run, dst_dir_fd=run)


def _frames_in(data: bytes) -> Iterator[Frame]:
    offset = 0
    while offset + _HEADER.size <= len(data):
        kind, at_ms, length = _HEADER.unpack_from(data, offset)
        offset += _HEADER.size + length
        if offset <= len(data):
            yield kind, at_ms, data[offset - length : offset]


def _frame(kind: bytes, at_ms: int, payload: bytes) -> bytes:
    return _HEADER.pack(kind, at_ms, len(payload)) + payload
