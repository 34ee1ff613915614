"""Writes one page of a kept run's output, as `workbench show` prints it.

Invariants: a page fits its budget; every line that is not the command's starts with `[wb]`; and
whatever was asked for and is not on the page is named, with the command that gives it.
"""

import re
import shlex
import sys
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, takewhile
from typing import NamedTuple

from engine.causes.printed import all_as_printed
from engine.envelope.text_lines import outside_line, own_line
from engine.recording.frames import END, Frame, ending_in
from engine.recording.kept_run import FINISHED, KILLED, RUN_LIMIT, RUNNING, KeptRun
from engine.recording.lines import LongLine, PickedLine, line_batches
from engine.redaction.escapes import strip_escapes
from engine.redaction.spans import REDACTED
from engine.result.clipping import ELLIPSIS, clip, counted, escape_undecodable
from engine.result.errors import InvalidRequest
from engine.result.limits import LARGEST_BUDGET, MIB, SMALLEST_BUDGET, Limit

BUDGET = Limit("budget", 8192, SMALLEST_BUDGET, LARGEST_BUDGET)
CONTEXT = Limit("context", 0, 0, 1000)
_COMMAND_BYTES = 100
_GREPS_SYNTAX = r"\\[|<>]"  # it means something else here, and so finds nothing

# Seconds of CPU time, which a busy machine does not use up.
_SECONDS_FOR_A_BATCH, _SECONDS_IN_ALL = 1.0, 4.0
_SECONDS_A_BYTE = 1e-7  # added for a batch of long lines
# The parts of a pattern that cannot look past a newline: an escape, a set, a plain group, a count
# or a character. With any other part, such as a look-ahead, each line is searched by itself.
_SET = r"\[\^?+(?:[^\\\[\]]|\\.)++\]"
_SIMPLE_PART = rf"\\[bdsDSwW\W]|{_SET}|\((?:\?:|(?![?*]))|\{{[\d,]*\}}|[^\\(\[{{]"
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


class PageRequest(NamedTuple):
    lines: LineRange = LineRange()
    grep: str | None = None
    ignore_case: bool = False
    context: int = CONTEXT.default
    budget: int = BUDGET.default

    def options(self) -> list[str]:
        """As they are typed after `workbench show RUN`."""
        words = []
        if self.grep is not None:
            gap = "=" if self.grep.startswith("-") else " "
            words.append(f"--grep{gap}{shlex.quote(self.grep)}")
            if self.ignore_case:
                words.append("-i")
            if self.context:
                words.append(f"-C {self.context}")
        if self.budget != BUDGET.default:
            words.append(f"--budget {self.budget}")
        if self.lines != LineRange():
            words.append(f"--lines {self.lines}")
        return words


def show_page(run: KeptRun, request: PageRequest) -> str:
    """One page of the output. It records that more was asked for. Raises InvalidRequest."""
    BUDGET.check(request.budget)
    CONTEXT.check(request.context)
    pattern = None if request.grep is None else LinePattern(request.grep, request.ignore_case)
    selection = Selection(request, pattern)
    selection.read(run.frames())
    page = _Page(run, request, selection).text()
    run.note_asked(" ".join(["show", *request.options()]))
    return page


def show_answer(run: KeptRun) -> str:
    """What the agent was told. Raises InvalidRequest if that is not on record."""
    if (answer := run.answer()) is not None:
        return strip_escapes(answer)  # only a forged one has any
    cause = {
        RUNNING: "it goes on",
        KILLED: "it was killed before it answered",
        FINISHED: "its files are damaged" if run.is_damaged() else "the disk was full",
    }[run.state]
    raise InvalidRequest(
        f"Run {run.id} has no answer on record: {cause}. For its output: workbench show {run.id}"
    )


class _Page:
    def __init__(self, run: KeptRun, request: PageRequest, selection: "Selection") -> None:
        self._run, self._request, self._selection = run, request, selection
        self._heading = _own_lines(self._opening())
        self._shortened: int | None = None  # the first line of a search that is shown in part

    def text(self) -> str:
        picked = self._selection.picked
        rows = list(map(self._row, picked))

        def page(shown: int) -> str:
            return self._page(rows[:shown], self._rest(picked[shown].number))

        whole = self._page(rows, self._rest(self._selection.unsearched_from))
        if not picked or self._fits(whole):
            return whole
        shown = bisect_right(range(1, len(rows)), False, key=lambda n: not self._fits(page(n)))
        return page(shown) if shown else self._part_of_a_line(picked[0])

    def _fits(self, page: str) -> bool:
        return len(page.encode()) <= self._request.budget

    def _rest(self, first: int | None, column: int = 1) -> LineRange | None:
        last = min(self._request.lines.last, self._selection.total_lines)
        if self._run.state == RUNNING:
            last = self._request.lines.last
        return None if first is None else LineRange(first, last, column)

    def _page(self, rows: list[str], rest: LineRange | None) -> str:
        picked = self._selection.picked[: len(rows)]
        body = list(rows)
        for first, last in self._selection.missing:
            place = sum(line.number < first for line in picked)
            if 0 < place < len(picked):
                body.insert(place, _own_lines([f"lines {first}-{last} were not kept"]))
                break
        closing = ["Secrets are redacted."] if any(REDACTED in row for row in rows) else []
        if self._shortened and picked and self._shortened <= picked[-1].number:
            whole = f"workbench show {self._run.id} --lines {self._shortened}"
            closing.append(f"Long lines are cut at {ELLIPSIS}. The first, whole: {whole}")
        if rest and rest.column > 1:
            closing.append(f"Line {rest.first} goes on: it has {picked[0].length:,} characters.")
        if rest:
            closing.append(f"More: {self._command_for(rest)}")
        return self._heading + "".join(body) + _own_lines(closing)

    def _command_for(self, rest: LineRange) -> str:
        options = self._request._replace(lines=rest).options()
        command = " ".join(["workbench show", self._run.id, *options])
        if command.isprintable() and len(command.encode()) <= self._request.budget // 4:
            return command
        return f"the same command, with --lines {rest}"

    def _column(self, line: PickedLine) -> int:
        wanted = self._request.lines
        return wanted.column if line.number == wanted.first and self._request.grep is None else 1

    def _row(self, line: PickedLine) -> str:
        if self._request.grep is None:
            start = self._column(line) - 1
            return _numbered(line, start, start + self._request.budget)
        # A search shows the part around the match, so that one long line cannot fill its page.
        most = self._request.budget // 4
        is_long = line.length > most or _size(line, 0, most) > most
        start = max((line.match_at or 0) - most // 16, 0) if is_long else 0
        length = bisect_right(range(1, most), most, key=lambda n: _size(line, start, start + n))
        if start or length < line.length:
            self._shortened = self._shortened or line.number
        return _numbered(line, start, start + length)

    def _part_of_a_line(self, line: PickedLine) -> str:
        start = self._column(line) - 1

        def page(length: int) -> str:
            row = _numbered(line, start, start + length)
            return self._page([row], self._rest(line.number, start + length + 1))

        lengths = range(1, min(self._request.budget, line.length - start))
        return page(bisect_right(lengths, False, key=lambda n: not self._fits(page(n))))

    def _opening(self) -> list[str]:
        run, selection = self._run, self._selection
        lines = counted(selection.total_lines, "line")
        name = f"Run {run.id} ({clip(_printable(run.command), _COMMAND_BYTES)})"
        if run.is_damaged():
            first = f"{name}: its files are damaged, so output may be missing. {lines} can be read."
        elif run.state == RUNNING:
            first = f"{name} is still running. {lines} so far."
        elif run.state == KILLED:
            first = f"{name} was killed, so its output may be incomplete. {lines} arrived."
        else:
            early = ", stopped early" if run.stopped else ""
            first = f"{name}: exit {run.exit_code}. {lines}{early}."
        opening = [f"{first} {self._finding()}".rstrip()]
        if not selection.matches and re.search(_GREPS_SYNTAX, self._request.grep or ""):
            opening.append(r"The syntax is Python's, not grep's: write a|b, (a), \b and \d.")
        if run.lacks_middle:
            lost = "".join(f" Lines {a}-{b} were not kept." for a, b in selection.missing[:1])
            limit = RUN_LIMIT // MIB
            opening.append(f"Past {limit} MiB, a run keeps only its start and its end.{lost}")
        elif selection.missing:
            opening.append("Lines {}-{} cannot be read.".format(*selection.missing[0]))
        if selection.guessed_encoding:
            name = selection.guessed_encoding
            opening.append(f"The output looked like UTF-16, so it was read as --encoding {name}.")
        return opening

    def _finding(self) -> str:
        selection, wanted = self._selection, self._request.lines
        if wanted.first > max(selection.total_lines, 1):
            return f"There is no line {wanted.first}."
        if self._request.grep is None:
            return ""
        last, slow = min(wanted.last, selection.total_lines), ""
        if selection.unsearched_from:
            last, slow = (
                selection.unsearched_from - 1,
                " The pattern is slow, so the search stopped.",
            )
        is_all = (wanted.first, last) == (1, selection.total_lines)
        where = "" if is_all else f" in lines {wanted.first}-{last}"
        count = selection.matches
        matches = "No match" if not count else "1 match" if count == 1 else f"{count:,} matches"
        return f"{matches}{where}.{slow}"


def _printable(command: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in command)


def _own_lines(sentences: list[str]) -> str:
    return "".join(own_line(sentence) + "\n" for sentence in sentences)


def _part(line: PickedLine, start: int, end: int) -> str:
    before, after = ELLIPSIS if start else "", ELLIPSIS if end < line.length else ""
    text = line.text[start - line.start : end - line.start]
    return outside_line(escape_undecodable(before + text + after))


def _size(line: PickedLine, start: int, end: int) -> int:
    return len(_part(line, start, end).encode())


def _numbered(line: PickedLine, start: int, end: int) -> str:
    return f"{line.number}: {_part(line, start, end)}\n"


class Selection:
    """`picked` holds all that was asked for, or else more than fits the budget."""

    def __init__(self, request: PageRequest, pattern: "LinePattern | None") -> None:
        self.picked: list[PickedLine] = []
        self.total_lines = 0
        self.matches = 0
        self.guessed_encoding = ""
        self.missing: list[tuple[int, int]] = []  # the first and last of lines that were not kept
        self.unsearched_from: int | None = None  # where a slow search gave up
        self._wanted, self._pattern = request.lines, pattern
        self._context = request.context if pattern else 0
        self._room = request.budget
        self._most_for_a_line = self._room // 8  # a page may shorten a long one, but not this far
        self._is_full = False
        self._before: deque[PickedLine] = deque(maxlen=self._context)
        self._context_ends = 0
        self._give_up = time.process_time() + _SECONDS_IN_ALL

    def read(self, frames: Iterable[Frame]) -> None:
        # A match just before the range has context within it, as when a page ends between them.
        first, last = self._wanted.first - self._context, self._wanted.last
        search = self._search_a_piece if self._pattern else None
        for batch in line_batches(self._noting_the_encoding(frames), self._wanted.column, search):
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
                self._pattern.allow(_SECONDS_FOR_A_BATCH + len(batch.data) * _SECONDS_A_BYTE)
                self._search(self._pattern, start, texts)

    def _noting_the_encoding(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if frame[0] == END:
                self.guessed_encoding = ending_in(frame[2]).guessed_encoding
            yield frame

    def _search_a_piece(self, text: str, start: int) -> int | None:
        assert self._pattern
        if self.unsearched_from:
            return None
        # A search cannot go on from within a line, so here a slow one is refused.
        self._pattern.allow(self._give_up + _SECONDS_FOR_A_BATCH - time.process_time())
        return self._pattern.first_match(text, start)

    def _take_long_line(self, number: int, long_line: LongLine) -> None:
        if self._pattern:
            line = long_line.picked(number)
            self.matches += line.match_at is not None and number >= self._wanted.first
            self._pick_near_match(line)
        else:
            self._pick(long_line.picked(number, from_column=number == self._wanted.first))

    def _search(self, pattern: "LinePattern", start: int, texts: list[str]) -> None:
        hits = [start + place for place in pattern.places(texts)]
        self.matches += len(hits) - bisect_left(hits, self._wanted.first)
        if self._is_full:
            return
        numbers: Sequence[int] = range(start, start + len(texts))
        if not self._context:
            numbers = hits
        elif not hits and start > self._context_ends:
            numbers = numbers[-self._context :]  # they may stand before a match in the next batch
        matching = set(hits)
        for number in takewhile(lambda _: not self._is_full, numbers):
            text = texts[number - start]
            match_at = pattern.first_match(text) if number in matching else None
            self._pick_near_match(PickedLine(number, text, match_at))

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


class LinePattern:
    """A pattern for single lines. Raises InvalidRequest if it is wrong, or outruns its time."""

    def __init__(self, text: str, ignore_case: bool) -> None:
        import regex  # unlike `re`, it has a timeout; it is slow to import

        flags = regex.IGNORECASE if ignore_case else 0
        try:
            self._pattern = regex.compile(text, flags)
        except (regex.error, OverflowError, RecursionError, ValueError) as error:
            raise InvalidRequest(
                f"--grep is not a regular expression: {error}. To find ( [ * + ? or a backslash "
                "itself, put a backslash before it."
            ) from None
        # One search of many lines is far quicker than a search of each, with its own timeout.
        parts = re.findall(_SIMPLE_PART, text)
        self._to_line_end = None
        if "".join(parts) == text and text.isprintable():
            in_a_line = "".join(map(_not_matching_a_newline, parts))
            self._to_line_end = regex.compile(f"(?:{in_a_line}).*", flags | regex.MULTILINE)
        self._deadline = 0.0

    def allow(self, seconds: float) -> None:
        """Give the searches that follow this much CPU time in all."""
        self._deadline = time.process_time() + seconds

    def first_match(self, text: str, start: int = 0) -> int | None:
        with self._time_left() as timeout:
            match = self._pattern.search(text, start, timeout=timeout)
        return match.start() if match else None

    def places(self, lines: list[str]) -> list[int]:
        """Those of the lines that match, rising."""
        with self._time_left() as timeout:
            if not self._to_line_end:
                return list(self._searching_each(lines, timeout))
            matches = self._to_line_end.finditer("\n".join(lines), timeout=timeout)
            starts = [match.start() for match in matches]
        ends = list(accumulate(len(line) + 1 for line in lines)) if starts else []
        return sorted({bisect_right(ends, start) for start in starts})

    def _searching_each(self, lines: list[str], timeout: float) -> Iterator[int]:
        look_again = 0.0  # at the CPU's clock, which is slower to read than the wall's
        for place, line in enumerate(lines):
            if time.monotonic() > look_again:
                look_again = time.monotonic() + timeout / 10
                if time.process_time() > self._deadline:
                    raise TimeoutError
            if self._pattern.search(line, timeout=timeout):
                yield place

    @contextmanager
    def _time_left(self) -> Iterator[float]:
        try:
            if (seconds := self._deadline - time.process_time()) <= 0:
                raise TimeoutError
            yield seconds
        except (TimeoutError, MemoryError):
            raise InvalidRequest(
                "--grep took too long and was stopped. A repeat inside a repeat, as in (a+)+, or a "
                "leading .* can take for ever. Simplify the pattern."
            ) from None


def _not_matching_a_newline(part: str) -> str:
    may_match_one = part in ("\\s", "\\D", "\\W") or re.match(r"\[(?:\^|.*\\)", part)
    return f"(?:(?!\\n){part})" if may_match_one else part
