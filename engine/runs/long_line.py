"""A line of a kept run that is too long to hold, read a piece at a time.

Invariant: only the parts that a page could show are held: its start, the part at the column that
was asked for, and the part around the first match.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from engine.causes.printed import as_printed
from engine.redaction.escapes import strip_escapes

# In characters.
_PART = 65_536 + 1  # more than the largest page holds
_LONGEST_MATCH = 16_384  # that is sure to be found; a search shows no more of a line
_BEFORE_A_MATCH = 1024

Search = Callable[[str, int], re.Match[str] | None]  # in a text, from a position


class PickedLine(NamedTuple):
    number: int
    text: str
    match_at: int | None = None
    # Of a line that is too long to hold, the characters before `text` and after it.
    before: int = 0
    after: int = 0

    @property
    def length(self) -> int:
        return self.before + len(self.text) + self.after

    def part(self, start: int, end: int) -> str:
        return self.text[start - self.before : end - self.before]


class LongLine:
    """Its number is known only when it ends, so it keeps what any line might be asked for."""

    def __init__(self, column: int = 1, search: Search | None = None) -> None:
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
        match = search(text, max(len(self._recent) - _LONGEST_MATCH, 0))
        # One near the end of a piece waits for the next, or `$` would match there.
        if match and (is_last or match.start() < len(text) - _LONGEST_MATCH):
            start = max(match.start() - _BEFORE_A_MATCH, 0)
            self._match = offset + match.start(), offset + start
            self._recent = text[start : match.start() + _LONGEST_MATCH]
        else:
            self._recent = text[-_LONGEST_MATCH - _BEFORE_A_MATCH :]
