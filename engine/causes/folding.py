"""Lets one line stand for those that are near-identical: the same but for their digits.

Invariant: lines whose numbers may be the information, such as errors in different places or
the rows of a table, are not folded.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from engine.causes import signs
from engine.causes.candidate import Candidate

_MANY_ERRORS = 16
_MANY = 5
_SHORT_LINE = 16  # a few of these take less room than it does to say that they were folded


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
