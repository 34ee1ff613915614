"""Text of any length in bounded room.

Invariant: a cut is marked where it was made, and never leaves part of a secret behind.
"""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator

from engine.result import clipping
from engine.result.clipping import ELLIPSIS, SECRET_CHARACTERS, redacted, shorten_output

DETAIL_CHARACTERS = 2000  # just under what an envelope allows one string
LINE_CHARACTERS = 400
_COMPARED_CHARACTERS = 100_000  # of a long line, with the next
# What stands before one side of a comparison: `-`, `+`, `left:`, `Received string:`.
_LABEL = r"\s*(?:[-+]|[A-Za-z][\w ]{0,20}:)?\s*"
_BEFORE_DIFFERENCE, _AROUND_DIFFERENCE = 40, 140  # characters

Lines = str | Iterable[str] | None


def shortened_bytes(text: str, most: int) -> str:
    """`text`, or at most `most` bytes of its UTF-8 and an ellipsis."""
    start = text[:most].encode(errors="replace")[:most].decode(errors="ignore")
    if len(start) == len(text):
        return text
    return shorten_output(text + " ", len(start) + 1).rstrip(" ")


def lines_in(given: Lines) -> list[str]:
    texts = [given] if isinstance(given, str) else given or ()
    return [line for text in texts for line in text.removesuffix("\n").split("\n")]


def _shared_length(texts: list[str]) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071 - these are not paths


def _where_they_differ(*pair: str) -> list[str] | None:
    """Two long lines from just before their first difference, if they start alike."""
    starts = [label.end() if (label := re.match(_LABEL, line)) else 0 for line in pair]
    values = [line[start:] for line, start in zip(pair, starts, strict=True)]
    shared = _shared_length(values)
    if shared < _AROUND_DIFFERENCE or values[0] == values[1]:
        return None
    window = slice(max(shared - SECRET_CHARACTERS, 0), shared + SECRET_CHARACTERS)
    values = [redacted(value[window]) for value in values]
    skipped = max(_shared_length(values) - _BEFORE_DIFFERENCE, 0)
    return [
        line[:start][:_BEFORE_DIFFERENCE]
        + ELLIPSIS
        + shorten_output(value[skipped:], _AROUND_DIFFERENCE)
        for line, start, value in zip(pair, starts, values, strict=True)
    ]


class BoundedLines:
    """The first lines and the last, in about `room` characters.

    A long line keeps its two ends; two that start alike keep the part where they differ.
    """

    __slots__ = ("_end", "_end_room", "_left_out", "_long", "_start", "_start_room", "is_cut")

    def __init__(self, lines: Lines = None, room: int = DETAIL_CHARACTERS) -> None:
        self._start: list[str] = []
        self._end: deque[str] | None = None  # made once the start is full, which is rare
        self._end_room = room // 3
        self._start_room = room - self._end_room - len("… 1,000,000 lines left out …\n")
        self._left_out = 0
        self._long = ""  # the last line as it came, if it was a long one
        self.is_cut = False
        if lines:
            for text in [lines] if isinstance(lines, str) else lines:
                self.add(text)

    def add(self, text: str) -> None:
        """Add one or more lines."""
        for line in text.removesuffix("\n").split("\n"):
            if len(line) > LINE_CHARACTERS:
                self._add_long(line)
            else:
                self._long = ""
                self._append(line)

    def _add_long(self, line: str) -> None:
        self.is_cut = True
        if pair := self._long and _where_they_differ(self._long, line):
            if self._end:
                self._end_room += len(self._end.pop()) + 1
            else:
                self._start_room += len(self._start.pop()) + 1
            self._long = ""
            self.add("\n".join(pair))
        else:
            self._long = line[:_COMPARED_CHARACTERS]
            self._append(shorten_output(line, LINE_CHARACTERS, keep_end=True))

    def _append(self, line: str) -> None:
        if self._end is None:
            if len(line) < self._start_room:
                self._start.append(line)
                self._start_room -= len(line) + 1
                return
            self._end = deque()
            self._end_room += self._start_room
        self._end.append(line)
        self._end_room -= len(line) + 1
        while self._end_room < 0:
            oldest = self._end.popleft()
            self._left_out += clipping.lines_behind(oldest)
            self._end_room += len(oldest) + 1
            self.is_cut = True

    def __iter__(self) -> Iterator[str]:
        return iter([*self._start, *clipping.gap_of(self._left_out), *(self._end or ())])

    def __str__(self) -> str:
        return "\n".join(self).strip("\n").rstrip()

    def __repr__(self) -> str:
        return repr(str(self))
