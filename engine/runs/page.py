"""Writes one page of a kept run's output, as `workbench show` prints it.

Invariants: a page fits its budget; every line that is not the command's starts with `[wb]`; and
whatever was asked for and is not on the page is named, with the command that gives it.
"""

import re
import shlex
from bisect import bisect_right
from typing import NamedTuple

from engine.envelope.text.lines import ours, plural, theirs
from engine.redaction.escapes import strip_escapes
from engine.redaction.spans import REDACTED
from engine.result.clipping import ELLIPSIS, escape_undecodable
from engine.result.errors import InvalidRequest
from engine.result.limits import MIB, Limit
from engine.runs.kept_run import FINISHED, KILLED, RUNNING, KeptRun
from engine.runs.long_line import PickedLine
from engine.runs.segments import RUN_LIMIT
from engine.runs.selection import LineRange, Selection, compile_pattern

BUDGET = Limit("budget", 8192, 1024, 65_536)
CONTEXT = Limit("context", 0, 0, 1000)
_GREPS_SYNTAX = r"\\[|<>]|\[\[:"  # it means something else here, and so finds nothing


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
            words += [f"--grep{gap}{shlex.quote(self.grep)}"]
            words += ["-i"] * self.ignore_case + [f"-C {self.context}"] * bool(self.context)
        words += [f"--budget {self.budget}"] * (self.budget != BUDGET.default)
        return words + [f"--lines {self.lines}"] * (self.lines != LineRange())


def show_page(run: KeptRun, request: PageRequest) -> str:
    """Also records that more was asked for. Raises InvalidRequest.

    With `grep`, call it in the main thread: only a signal can stop an endless pattern.
    """
    BUDGET.check(request.budget)
    CONTEXT.check(request.context)
    pattern = None if request.grep is None else compile_pattern(request.grep, request.ignore_case)
    selection = Selection(request.lines, pattern, request.context if pattern else 0, request.budget)
    selection.read(run.frames())
    run.note_asked(" ".join(["show", *request.options()]))
    return _Page(run, request, selection).text()


def show_answer(run: KeptRun) -> str:
    if (answer := run.answer()) is not None:
        return strip_escapes(answer)  # only a forged one has any
    cause = {
        RUNNING: "it goes on",
        KILLED: "it was killed before it answered",
        FINISHED: "the disk was full",
    }[run.state]
    raise InvalidRequest(
        f"Run {run.id} has no answer on record: {cause}. For its output: workbench show {run.id}"
    )


class _Page:
    def __init__(self, run: KeptRun, request: PageRequest, selection: Selection) -> None:
        self._run, self._request, self._selection = run, request, selection
        self._heading = _ours(self._opening())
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
            if place := sum(line.number < first for line in picked) % max(len(rows), 1):
                body.insert(place, _ours([f"lines {first}-{last} were not kept"]))
                break
        closing = ["Secrets are redacted."] * any(REDACTED in row for row in rows)
        if self._shortened and picked and self._shortened <= picked[-1].number:
            whole = f"workbench show {self._run.id} --lines {self._shortened}"
            closing.append(f"Long lines are cut at {ELLIPSIS}. The first, whole: {whole}")
        if rest and rest.column > 1:
            closing.append(f"Line {rest.first} goes on: it has {picked[0].length:,} characters.")
        if rest:
            closing.append(f"More: {self._command_for(rest)}")
        return self._heading + "".join(body) + _ours(closing)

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
        lines = plural(selection.total_lines, "line")
        if run.state == RUNNING:
            first = f"Run {run.id} is still running. {lines} so far."
        elif run.state == KILLED:
            first = f"Run {run.id} was killed, so its output may be incomplete. {lines} arrived."
        else:
            first = f"Run {run.id}: exit {run.exit_code}. {lines}{', stopped early' * run.stopped}."
        opening = [f"{first} {self._finding()}".rstrip()]
        if not selection.matches and re.search(_GREPS_SYNTAX, self._request.grep or ""):
            opening.append(r"The syntax is Python's, not grep's: write a|b, (a), \b and \d.")
        if run.lacks_middle:
            lost = "".join(f" Lines {a}-{b} were not kept." for a, b in selection.missing[:1])
            limit = RUN_LIMIT // MIB
            opening.append(f"Past {limit} MiB, a run keeps only its start and its end.{lost}")
        elif selection.missing:
            opening.append("Part of this run cannot be read: its files are damaged.")
        return opening

    def _finding(self) -> str:
        selection, wanted = self._selection, self._request.lines
        if wanted.first > max(selection.total_lines, 1):
            return f"There is no line {wanted.first}."
        if self._request.grep is None:
            return ""
        last = min(wanted.last, selection.total_lines)
        last = selection.unsearched_from - 1 if selection.unsearched_from else last
        is_all = (wanted.first, last) == (1, selection.total_lines)
        where = "" if is_all else f" in lines {wanted.first}-{last}"
        slow = " The pattern is slow, so the search stopped." * bool(selection.unsearched_from)
        count = selection.matches
        matches = f"{count:,} match{'es' * (count > 1)}" if count else "No match"
        return f"{matches}{where}.{slow}"


def _ours(sentences: list[str]) -> str:
    return "".join(ours(sentence) + "\n" for sentence in sentences)


def _part(line: PickedLine, start: int, end: int) -> str:
    before, after = ELLIPSIS * (start > 0), ELLIPSIS * (end < line.length)
    return theirs(escape_undecodable(before + line.part(start, end) + after))


def _size(line: PickedLine, start: int, end: int) -> int:
    return len(_part(line, start, end).encode())


def _numbered(line: PickedLine, start: int, end: int) -> str:
    return f"{line.number}: {_part(line, start, end)}\n"
