"""Picks the lines that `show` was asked for, in one pass over the output.

Invariants: little more than a page of lines is held, and a search ends whatever its pattern.
"""

import re
import signal
import sys
import time
import warnings
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from engine.causes.printed import all_as_printed
from engine.result.errors import InvalidRequest
from engine.runs.long_line import LongLine, PickedLine
from engine.runs.matching import LineMatcher
from engine.runs.output import line_batches
from engine.runs.segments import Frame

# Seconds of CPU time, which a busy machine does not use up.
_SECONDS_FOR_A_BATCH, _SECONDS_IN_ALL = 1.0, 4.0
_SECONDS_A_BYTE = 1e-7  # added for a batch of long lines
_RANGE = r"(?:(\d{1,15})(?:c(\d{1,15}))?)?(?:(-|:|\.\.)(\d{1,15})?)?"


class LineRange(NamedTuple):
    first: int = 1
    last: int = sys.maxsize
    column: int = 1  # where to start in the first line

    @classmethod
    def parse(cls, text: str) -> "LineRange":
        """`A-B`, `A-`, `-B` or `A`. A may be followed by a column, as in `12c8001`."""
        found = re.fullmatch(_RANGE, re.sub(r"[\s,_]", "", text.lower()), re.ASCII)
        if not found or not (found[1] or found[4]):
            raise InvalidRequest(f"--lines takes A-B, A- or A, such as 120-180, not {text!r:.40}.")
        first = int(found[1] or 1)
        last = int(found[4] or sys.maxsize) if found[3] else first
        if last < max(first, 1):
            raise InvalidRequest(
                f"--lines {text} holds no line. Lines count from 1, and the lower number is first."
            )
        return cls(max(first, 1), last, max(int(found[2] or 1), 1))

    def __str__(self) -> str:
        start = f"{self.first}c{self.column}" if self.column > 1 else f"{self.first}"
        if self.last == self.first:
            return start
        return f"{start}-{'' if self.last == sys.maxsize else self.last}"


class Selection:
    """`picked` holds all that was asked for, or else more than fits in `enough` bytes."""

    def __init__(
        self, wanted: LineRange, pattern: re.Pattern[str] | None, context: int, enough: int
    ) -> None:
        self.picked: list[PickedLine] = []
        self.total_lines = 0
        self.matches = 0
        self.missing: list[tuple[int, int]] = []  # the first and last of lines that were not kept
        self.unsearched_from: int | None = None  # where a slow search gave up
        self._wanted, self._pattern, self._context = wanted, pattern, context
        self._matcher = LineMatcher(pattern) if pattern else None
        self._room = enough
        self._most_for_a_line = enough // 8  # a page may shorten a long one, though not this far
        self._is_full = False
        self._before: deque[PickedLine] = deque(maxlen=context)
        self._context_ends = 0
        self._give_up = time.process_time() + _SECONDS_IN_ALL

    def read(self, frames: Iterable[Frame]) -> None:
        """A search needs the main thread, where alone a signal can stop a pattern."""
        # A match just before the range has context within it, as when a page ends between them.
        first, last = self._wanted.first - self._context, self._wanted.last
        for batch in line_batches(frames, self._long_line):
            if batch.first > self.total_lines + 1:
                self.missing.append((self.total_lines + 1, batch.first - 1))
                self._before.clear()
            self.total_lines = batch.first + batch.size - 1
            is_done = self.unsearched_from or (self._is_full and not self._pattern)
            if is_done or batch.first > last or self.total_lines < first:
                continue
            if batch.long_line:
                self._take_long_line(batch.first, batch.long_line)
                continue
            start = max(first, batch.first)
            texts = all_as_printed(batch.data)[start - batch.first : last - batch.first + 1]
            if not self._pattern:
                for number, text in enumerate(texts, start):
                    self._pick(PickedLine(number, text))
            elif time.process_time() > self._give_up and start > self._wanted.first:
                self.unsearched_from = start
            else:
                with _stopped_after(_SECONDS_FOR_A_BATCH + len(batch.data) * _SECONDS_A_BYTE):
                    self._search(self._pattern, start, texts)

    def _long_line(self) -> LongLine:
        return LongLine(self._wanted.column, self._search_a_piece if self._pattern else None)

    def _search_a_piece(self, text: str, start: int) -> re.Match[str] | None:
        assert self._pattern
        if self.unsearched_from:
            return None
        # A search cannot go on from within a line, so here a slow one is refused.
        with _stopped_after(max(self._give_up + _SECONDS_FOR_A_BATCH - time.process_time(), 1e-3)):
            return self._pattern.search(text, start)

    def _take_long_line(self, number: int, long_line: LongLine) -> None:
        if self._pattern:
            line = long_line.picked(number)
            self.matches += line.match_at is not None and number >= self._wanted.first
            self._pick_near_match(line)
        else:
            self._pick(long_line.picked(number, from_column=number == self._wanted.first))

    def _search(self, pattern: re.Pattern[str], start: int, texts: list[str]) -> None:
        assert self._matcher
        hits = [start + place for place in self._matcher.places(texts)]
        self.matches += len(hits) - bisect_left(hits, self._wanted.first)
        if self._is_full:
            return
        if self._context and (hits or start <= self._context_ends):
            for number, text in enumerate(texts, start):
                self._pick_near_match(_searched(pattern, number, text))
        elif self._context:
            ending = texts[-self._context :]
            self._before.extend(map(PickedLine, count(start + len(texts) - len(ending)), ending))
        else:
            for number in hits:
                self._pick_near_match(_searched(pattern, number, texts[number - start]))

    def _pick_near_match(self, line: PickedLine) -> None:
        if line.match_at is not None:
            while self._before:
                self._pick(self._before.popleft())
            self._pick(line)
            self._context_ends = line.number + self._context
        elif line.number <= self._context_ends:
            self._pick(line)
        else:
            self._before.append(line)

    def _pick(self, line: PickedLine) -> None:
        if not self._is_full and line.number >= self._wanted.first:
            self._is_full = self._room < 0
            self.picked.append(line)
            self._room -= min(len(line.text), self._most_for_a_line) + 1


def compile_pattern(text: str, ignore_case: bool) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of what [[ may mean in a later Python
            return re.compile(text, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidRequest(
            f"--grep is not a regular expression: {error}. To find ( [ * + ? or a backslash "
            "itself, put a backslash before it."
        ) from None


def _searched(pattern: re.Pattern[str], number: int, text: str) -> PickedLine:
    match = pattern.search(text)
    return PickedLine(number, text, match.start() if match else None)


@contextmanager
def _stopped_after(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise InvalidRequest(
            "--grep took too long and was stopped. A repeat inside a repeat, as in (a+)+, or a "
            "leading .* can take for ever. Simplify the pattern."
        )

    previous = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
