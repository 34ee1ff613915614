"""Ranks the lines of a command that failed: each cause, and the lines that explain it.

A diagnostic scores by its sign, less for being far from an exit and for repeating a kind. The lines
around it score a little less with each step away. Any other line scores by its nearness to an exit.

Invariants: among diagnostics of one sign, the first of each kind scores above every second example;
and every error outranks every warning.
"""

from collections import Counter
from itertools import pairwise
from math import inf, log2

from engine.causes import signs
from engine.causes.candidate import (
    Candidate,
    close_small_gaps,
    neighbours,
    whole_warning,
)
from engine.causes.explanation import explain
from engine.causes.folding import fold_diagnostics, fold_plain_lines
from engine.causes.sieve import Sieve

_SCORES = {
    signs.ERROR: 100,
    signs.PLACE: 88,
    signs.CLOSING: 78,
    signs.SUSPECT: 76,
    signs.WARNING: 70,
}
# The scores of lines with no sign.
_LAST_LINE = 84
_BELOW_BEST_ERROR = (5, 9, 13)  # the last lines, from the end, are no lower than this
_BEFORE_AN_EXIT = 76
_ODD_ONE_OUT = 70  # the only line of its shape, among lines of common ones
_PER_DOUBLING = 5  # lost by being twice as far from an exit
# What a diagnostic loses.
_FAR = 3.5  # by being twice as far from an exit
_FARTHEST = 18  # at most, by its distance
_TITLE = 4  # by saying what failed, and not why
_OTHER_NAMES = 8  # by repeating a kind
_SAME_WORDS = 16  # by repeating a shape too
_MORE_EXAMPLES = 5  # by having twice as many examples before it
_PER_CHARACTER = 0.04  # by being a second example, and a long one

_TOTALS = 94  # the score of a count of failures among the last lines
_LAST_WORDS = 30  # lines
_TITLE_REACH = 60  # lines from a title to its error
_COMMON = 16  # lines of one shape
_COMMON_LINE = 0.1  # what such a line adds to a distance, where another adds 1


def rank_failure(lines: list[Candidate], sieve: Sieve) -> None:
    _name_kinds(lines)
    fold_diagnostics(lines, sieve.shapes)
    _join_tagged_lines(lines)
    distances = _distances_to_an_exit(lines, sieve)
    _score_plain_lines(lines, distances, sieve)
    diagnostics = _score_diagnostics(lines, distances)
    explain(lines, diagnostics)
    errors = [line for line in lines if line.role == "error" and not line.folded]
    _raise_last_words(lines, max((line.score for line in errors), default=0))
    _put_warnings_below(lines, min((line.score for line in errors), default=_LAST_LINE))
    fold_plain_lines(lines, sieve.shapes, cause_found=bool(errors))
    lines[-1].folded = lines[-1].folded and lines[-1].role != "other"
    close_small_gaps(lines)


def _name_kinds(lines: list[Candidate]) -> None:
    """A title, such as a failed test's name, is of the kind of the error under it."""
    below: Candidate | None = None
    for index, line in reversed(list(enumerate(lines))):
        if not line.is_diagnostic:
            continue
        line.kind = signs.kind_of(line.text)
        if line.sign != signs.ERROR:
            continue
        if not signs.is_title(line.text):
            below = line
        elif line.text.endswith(":") and (under := neighbours(lines, index, 1, 1)):
            line.kind += signs.kind_of(under[0].text)
            if (
                below
                and under[0].indent > line.indent
                and below.number - line.number < _TITLE_REACH
            ):
                line.kind += below.kind
        elif below and below.number - line.number < _TITLE_REACH:
            line.kind, below = f"title of {below.kind}", None


def _join_tagged_lines(lines: list[Candidate]) -> None:
    """In a run of lines with one tag, a line with no sign but the tag continues the one above."""
    for above, line in pairwise(lines):
        tag = signs.tag_of(line.text) if line.sign == signs.ERROR and line.alike == 1 else ""
        in_a_run = tag and above.text.startswith(tag) and not (above.folded or line.folded)
        if in_a_run and signs.sign_of(line.text.removeprefix(tag)) == signs.PLAIN:
            line.sign, line.indent = signs.PLAIN, 1


def _distances_to_an_exit(lines: list[Candidate], sieve: Sieve) -> list[float]:
    """For each line, how many follow it before a failure's exit is reported or the output ends."""
    distances, distance = [], 0.0
    for line in reversed(lines):
        if line.sign == signs.CLOSING and signs.tells_of_an_exit(line.text):
            distance = 0.0
        distances.append(distance)
        distance += 1 if sieve.shapes[line.shape] < _COMMON else _COMMON_LINE
    return distances[::-1]


def _score_plain_lines(lines: list[Candidate], distances: list[float], sieve: Sieve) -> None:
    # A buffered stdout may arrive after the words on stderr that were printed last.
    from_stream_end = {
        number: distance
        for end in sieve.stream_ends.values()
        for distance, (number, _) in enumerate(reversed(end))
    }
    for index, (line, distance) in enumerate(zip(lines, distances, strict=True)):
        distance = min(distance, from_stream_end.get(line.number, distance))
        line.score = _BEFORE_AN_EXIT - _PER_DOUBLING * log2(1 + distance)
        if line.sign in (signs.NOISE, signs.CLOSING):
            line.score -= 2 * _PER_DOUBLING
        elif sieve.shapes[line.shape] == 1 and _is_among_repeats(lines, index, sieve):
            line.raise_to(_ODD_ONE_OUT)
    next((line for line in reversed(lines) if not line.is_blank), lines[-1]).score = _LAST_LINE


def _is_among_repeats(lines: list[Candidate], index: int, sieve: Sieve) -> bool:
    around = lines[max(index - 4, 0) : index + 5]
    return sum(sieve.shapes[line.shape] > 100 and not line.is_blank for line in around) >= 6


def _score_diagnostics(lines: list[Candidate], distances: list[float]) -> list[tuple[int, float]]:
    """Returns the index and the score of each diagnostic."""
    examples: Counter[str] = Counter()
    shapes = set()
    lowest_first = dict.fromkeys(_SCORES, inf)
    firsts, repeats = [], []
    for index, line in enumerate(lines):
        line.role = signs.ROLES.get(line.sign, "other")
        if not line.is_diagnostic or line.folded:
            continue
        score = _SCORES[line.sign] - min(_FARTHEST, _FAR * log2(1 + distances[index] / 20))
        score -= _TITLE * (line.sign == signs.ERROR and signs.is_title(line.text))
        if count := examples[line.kind]:
            score -= _SAME_WORDS if line.shape in shapes else _OTHER_NAMES
            loss = _MORE_EXAMPLES * log2(count) + _PER_CHARACTER * max(len(line.text) - 160, 0)
            repeats.append((index, score, loss))
        else:
            if line.sign == signs.CLOSING and len(lines) - index <= _LAST_WORDS:
                score = max(score, _TOTALS * signs.counts_failures(line.text))
            lowest_first[line.sign] = min(lowest_first[line.sign], score)
            firsts.append((index, score))
        examples[line.kind] += 1
        shapes.add(line.shape)
    scored = firsts + [
        (index, min(score, lowest_first[lines[index].sign] - 1) - loss)
        for index, score, loss in repeats
    ]
    for index, score in scored:
        lines[index].raise_to(score)
    return scored


def _raise_last_words(lines: list[Candidate], best_error: float) -> None:
    """A command that survived many errors may give its real reason last, in plain words."""
    last = (line for line in reversed(lines) if not line.is_blank)
    for line, loss in zip(last, _BELOW_BEST_ERROR, strict=False):
        if line.sign not in (signs.PLAIN, signs.SUSPECT):
            break
        line.raise_to(best_error - loss)


def _put_warnings_below(lines: list[Candidate], lowest_error: float) -> None:
    for index, line in enumerate(lines):
        if line.sign == signs.WARNING:
            warning = whole_warning(lines, index)
            line.score = max(each.score for each in warning) + 0.1
            for each in warning:
                each.role, each.folded = "warning" if each is line else "remark", line.folded
                if each.score > lowest_error - 2:  # keeps the order among warnings
                    each.score = lowest_error - 2 + each.score / 100
