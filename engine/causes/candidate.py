"""A kept line while it is being ranked: the lines that belong with it, and those it stands for.

One line stands for those that are near-identical: the same but for their digits. Lines whose
numbers may be the information, as errors in different places or a table's rows, are not folded.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import inf
from typing import NamedTuple

from engine.causes import signs
from engine.causes.sieve import KeptLine

_GAP_NAME = len("[wb] line 1000 left out")

_MANY_ERRORS = 16
_MANY = 5
_SHORT_LINE = 16  # a few of these take less room than it does to say that they were folded


class RankedLine(NamedTuple):
    number: int  # from 1, over both streams
    text: str
    rank: int  # higher is more worth reading; no two are equal
    alike: int  # how many lines of the output are near-identical to it, itself included
    role: str  # "error", "detail" (explains an error), "warning", "totals", "closing" or "other"
    shortened: bool
    is_needed: bool = True  # in order to act; False if it would only fill a budget


class Candidate:
    """The higher its `score`, the longer it outlasts a tight budget."""

    def __init__(self, kept: KeptLine) -> None:
        self.number = kept.number
        self.text = kept.text
        self.shortened = kept.shortened
        self.sign = kept.sign
        self.shape = kept.shape
        self.indent = len(kept.text) - len(kept.text.lstrip())
        self.kind = ""  # diagnostics of one kind are examples of one cause
        self.role = "other"  # as in RankedLine, or "remark" for a line that belongs to a warning
        self.score = 0.0
        self.alike = 1
        self.folded = False  # a near-identical line stands for it
        self.omitted = False  # not worth showing at any budget
        self.is_needed = True
        self.is_blank = self.indent == len(kept.text)
        self.is_repeat = False  # a diagnostic, and not the first of its kind
        self.is_part_of_a_repeat = False
        self.is_of_a_pass = False  # a test that passed, or what it printed
        self.own_score = 0.0  # before repeats have lent theirs

    @property
    def is_shown(self) -> bool:
        return not (self.folded or self.omitted)

    @property
    def is_diagnostic(self) -> bool:
        return self.sign not in (signs.PLAIN, signs.NOISE)

    def ranked(self, rank: int) -> RankedLine:
        role = "other" if self.role == "remark" else self.role
        return RankedLine(
            self.number, self.text, rank, self.alike, role, self.shortened, self.is_needed
        )

    def raise_to(self, score: float) -> None:
        self.score = max(self.score, score)


def neighbours(lines: list[Candidate], index: int, step: int, most: int) -> list[Candidate]:
    """Up to `most` lines printed directly after (`step` 1) or before (-1), nearest first."""
    found = lines[index + 1 : index + 1 + most] if step > 0 else lines[max(index - most, 0) : index]
    number = lines[index].number
    return [
        line
        for distance, line in enumerate(found[::step], 1)
        if line.number == number + step * distance
    ]


def remarks_under(lines: list[Candidate], index: int) -> list[Candidate]:
    """The source excerpt and the notes that belong to a line."""
    found = []
    for line in neighbours(lines, index, 1, 12):
        is_nested = line.indent > lines[index].indent and not line.is_blank
        is_tagged = line.text.startswith("[")  # its tag may make it look like an error of its own
        if (line.sign in signs.ROLES and not is_tagged) or not (
            is_nested or signs.continues_a_diagnostic(line.text)
        ):
            break
        found.append(line)
    return found


def whole_warning(lines: list[Candidate], index: int) -> list[Candidate]:
    """A warning first, then its remarks and the line that introduces it."""
    above = [each for each in neighbours(lines, index, -1, 1) if signs.introduces(each.text)]
    return [lines[index], *remarks_under(lines, index), *above]


def close_small_gaps(lines: list[Candidate]) -> None:
    """A blank line or a rule is shown only between two others. A very short line fills its gap."""
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        is_spacer = line.is_blank or (len(line.text) > 8 and not line.text.strip("-="))
        if is_spacer or (len(line.text) < _GAP_NAME and line.role == "other"):
            joins = after.number - before.number == 2 and before.is_shown and after.is_shown
            between = min(before.score, after.score) - 0.001 if joins else -inf
            line.score = between if is_spacer else max(line.score, between)


def fold_diagnostics(lines: list[Candidate], shape_counts: Mapping[bytes, int]) -> None:
    """The first of each group stands for the rest. Errors in different places stay apart."""
    under = {a.number: b.text for a, b in pairwise(lines) if a.is_diagnostic and b.indent}

    def place_of(line: Candidate) -> str:
        return signs.place_in(line.text) or signs.place_in(under.get(line.number, ""))

    for group, total in _groups([line for line in lines if line.is_diagnostic], shape_counts):
        first = group[0]
        is_error = first.sign in (signs.ERROR, signs.PLACE)
        is_many = total >= (_MANY if first.sign == signs.WARNING else _MANY_ERRORS)
        places = set(map(place_of, group)) if is_error else {""}
        if is_many and len(places) == 1:
            _fold(group, first, total)
        # An error with no place of its own is told from its twin by the lines around it.
        elif len(first.text) > _SHORT_LINE and (not is_error or signs.place_in(first.text)):
            for twins in _identical(group):
                _fold(twins, twins[0], len(twins))
        if is_many:
            first.alike = total


def fold_plain_lines(
    lines: list[Candidate], shape_counts: Mapping[bytes, int], cause_found: bool
) -> None:
    """The best of each group stands for the rest. Once a cause is found, numbers matter less."""
    plain = [line for line in lines if not line.is_diagnostic and not line.omitted]
    for members, total in _groups(plain, shape_counts):
        group = [line for line in members if line.role == "other" and not line.folded]
        if not group or not any(map(str.isalpha, group[0].text)):
            continue
        best = max(group, key=lambda line: line.score)
        if signs.introduces(best.text) or len({signs.place_in(each.text) for each in group}) > 1:
            continue
        is_prose = _is_a_sentence(best.text)
        if total >= _MANY and (
            (is_prose and cause_found)
            or ((is_prose or len(_identical(group)) == 1) and _counts_up(group))
        ):
            _fold(group, best, total)
        elif cause_found and len(best.text) > _SHORT_LINE:
            for twins in _identical(group):
                shown = max(twins, key=lambda line: line.score)
                copies = sum(line.text == shown.text for line in members)
                if copies == len(members):  # so those that were not kept are taken for copies too
                    copies = total
                _fold(twins, shown, copies if len(twins) > 1 else 1)


def _groups(
    lines: list[Candidate], shape_counts: Mapping[bytes, int]
) -> Iterator[tuple[list[Candidate], int]]:
    """Each group of near-identical lines, and its size in the whole output."""
    groups = defaultdict(list)
    for line in lines:
        groups[line.shape, line.sign, line.kind].append(line)
    kept = Counter(line.shape for line in lines)
    # The lines of a shape that were not kept count for its largest group.
    for group in sorted(groups.values(), key=len, reverse=True):
        shape = group[0].shape
        unkept = shape_counts.get(shape, 0) - kept.pop(shape) if shape in kept else 0
        if (total := len(group) + max(unkept, 0)) > 1:
            yield group, total


def _identical(group: list[Candidate]) -> list[list[Candidate]]:
    twins = defaultdict(list)
    for line in group:
        twins[line.text].append(line)
    return list(twins.values())


def _fold(group: list[Candidate], shown: Candidate, total: int) -> None:
    for line in group:
        line.folded = line is not shown
    shown.alike = total


def _is_a_sentence(text: str) -> bool:
    """Not a bare name or a row of numbers."""
    return sum(any(map(str.isalpha, word)) for word in text.split()) > 1


def _counts_up(group: list[Candidate]) -> bool:
    """Whether all that changes from line to line is a counter."""
    rows = [re.findall(r"[0-9]+", line.text) for line in group]
    changing = {column for column in zip(*rows, strict=False) if len(set(column)) > 1}
    if not changing:
        return not group[0].indent  # source code repeats its lines
    counter = list(map(int, changing.pop()))
    return not changing and counter == sorted(counter)
