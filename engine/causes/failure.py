"""Ranks the lines of a command that failed: each cause, and the lines that explain it.

A diagnostic scores by its sign, less for being far from an exit and for repeating a kind. The lines
around it score a little less with each step away. Any other line scores by its nearness to an exit.

Invariants: the first error of each kind outranks every second example, and every error outranks
every warning.
"""

from collections import Counter
from math import log2

from engine.causes import signs
from engine.causes.candidate import (
    Candidate,
    close_small_gaps,
    neighbours,
    remarks_under,
    whole_warning,
)
from engine.causes.folding import fold_diagnostics, fold_plain_lines
from engine.causes.sieve import Sieve

_SCORES = {signs.ERROR: 100, signs.PLACE: 88, signs.CLOSING: 78, signs.SUSPECT: 76}
_SCORES[signs.WARNING] = 70
_LAST_LINE, _BEFORE_AN_EXIT, _ODD_ONE_OUT = 84, 76, 70
_PER_DOUBLING = 5  # what a plain line loses when it is twice as far from an exit
_FAR, _FARTHEST = 3.5, 18  # the same for a diagnostic, and the most that it can lose so
_OTHER_NAMES, _SAME_WORDS, _MORE_EXAMPLES = 8, 16, 3
_TITLE = 4
# What a line loses for each step away from its diagnostic.
_NESTED, _AFTER, _FRAME, _BEFORE = 1.5, 3, 3, 6
_ADVICE = 20
_REACH = 30
_COMMON, _REPEATED_LINE = 16, 0.1  # a line of a common shape adds little to a distance


def rank_failure(lines: list[Candidate], sieve: Sieve) -> None:
    _name_kinds(lines)
    fold_diagnostics(lines, sieve.shapes)
    distances = _distances_to_an_exit(lines, sieve)
    _score_plain_lines(lines, distances, sieve)
    diagnostics = _score_diagnostics(lines, distances)
    if any(line.role == "error" for line in lines):
        _omit_what_explains_nothing(lines)
    for index, score in diagnostics:
        if lines[index].sign == signs.WARNING:
            for distance, remark in enumerate(remarks_under(lines, index), 1):
                remark.raise_to(score - _NESTED * distance)
        elif lines[index].sign != signs.CLOSING:
            _explain(lines, index, score, 1)
            _explain(lines, index, score, -1)
    errors = [line for line in lines if line.role == "error" and not line.folded]
    _put_warnings_below(lines, min((line.score for line in errors), default=_LAST_LINE))
    fold_plain_lines(lines, sieve.shapes, cause_found=bool(errors))
    lines[-1].folded = lines[-1].folded and lines[-1].role != "other"
    close_small_gaps(lines)


def first_real_diagnostic(lines: list[Candidate], sieve: Sieve) -> Candidate | None:
    """The first of the best errors that say why. Failing that, the last words before the end."""
    errors = [line for line in lines if line.role == "error" and not line.folded]
    for group in (
        [line for line in errors if not (signs.is_title(line.text) or signs.is_frame(line.text))],
        errors,
        [line for line in lines if line.sign == signs.SUSPECT and not line.folded],
    ):
        if group:
            good_enough = max(line.score for line in group) - 14
            return next(line for line in group if line.score >= good_enough)
    closing = next((line.number for line in lines if line.sign == signs.CLOSING), None)
    stderr = {number for number, _ in sieve.stream_ends.get("stderr", ())}
    said = (
        line
        for line in reversed(lines)
        if (line.number < closing if closing else line.number in stderr)
        and line.sign == signs.PLAIN
        and any(map(str.islower, line.text))
    )
    return next(said, None)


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
            if below and under[0].indent > line.indent and below.number - line.number < 2 * _REACH:
                line.kind += below.kind
        elif below and below.number - line.number < 2 * _REACH:
            line.kind, below = f"title of {below.kind}", None


def _distances_to_an_exit(lines: list[Candidate], sieve: Sieve) -> list[float]:
    """For each line, how many follow it before a failure's exit is reported or the output ends."""
    distances, distance = [], 0.0
    for line in reversed(lines):
        if line.sign == signs.CLOSING and signs.tells_of_an_exit(line.text):
            distance = 0.0
        distances.append(distance)
        distance += 1 if sieve.shapes[line.shape] < _COMMON else _REPEATED_LINE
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
        if line.sign == signs.NOISE:
            line.score -= _PER_DOUBLING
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
    lowest_first = dict(_SCORES)
    firsts, repeats = [], []
    for index, line in enumerate(lines):
        line.role = signs.ROLES.get(line.sign, "other")
        if not line.is_diagnostic or line.folded:
            continue
        score = _SCORES[line.sign] - min(_FARTHEST, _FAR * log2(1 + distances[index] / 20))
        score -= _TITLE * (line.sign == signs.ERROR and signs.is_title(line.text))
        if count := examples[line.kind]:
            score -= _SAME_WORDS if line.shape in shapes else _OTHER_NAMES
            repeats.append((index, score, _MORE_EXAMPLES * log2(count)))
        else:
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


def _omit_what_explains_nothing(lines: list[Candidate]) -> None:
    """Tests that passed, frames of a standard library, and what stands under a folded line."""
    for index, line in enumerate(lines[:-1]):
        if not line.is_diagnostic and signs.says_nothing_of_a_failure(line.text):
            line.omitted = True
        elif line.indent and signs.is_standard_frame(line.text):
            line.omitted = True
            for under in neighbours(lines, index, 1, 2):
                under.omitted |= under.indent > line.indent and not under.is_diagnostic
            for above in neighbours(lines, index, -1, 1) if ".go:" in line.text else ():
                above.omitted = True  # Go names the function first
        elif line.folded:
            for remark in remarks_under(lines, index):
                remark.folded = True


def _explain(lines: list[Candidate], index: int, score: float, step: int) -> None:
    """Score the lines after (`step` 1) or before (-1) a diagnostic."""
    cause = lines[index]
    shapes = {cause.shape}
    belongs = cause.role == "error"
    for distance, line in enumerate(neighbours(lines, index, step, _REACH)):
        if line.omitted:
            continue
        is_nested = line.indent > cause.indent or signs.continues_a_diagnostic(line.text)
        if line.is_diagnostic and not is_nested:
            if line.sign in (signs.WARNING, signs.CLOSING) or line.shape in shapes:
                break
            belongs = belongs and step > 0 and signs.is_title(cause.text)
        if line.is_blank:
            score -= _NESTED / 3
        elif step > 0:
            is_aside = line.sign == signs.NOISE or signs.is_frame(line.text)
            score -= _FRAME if is_aside else _NESTED if is_nested else _AFTER
            belongs = belongs and (is_nested or (distance < 2 and line.shape not in shapes))
        else:  # a traceback stands above its message
            score -= _AFTER if is_nested else _BEFORE
            belongs = belongs and is_nested
        line.raise_to(score - _ADVICE * (line.sign == signs.NOISE))
        if (
            belongs
            and line.sign != signs.NOISE
            and not (line.folded and line.is_diagnostic and line.shape in shapes)
        ):
            line.folded = False
            line.role = "detail" if line.role == "other" else line.role
        shapes.add(line.shape)


def _put_warnings_below(lines: list[Candidate], lowest_error: float) -> None:
    for index, line in enumerate(lines):
        if line.sign == signs.WARNING:
            warning = whole_warning(lines, index)
            line.score = max(each.score for each in warning) + 0.1
            for each in warning:
                each.role, each.folded = "warning" if each is line else "remark", line.folded
                if each.score > lowest_error - 2:  # keeps the order among warnings
                    each.score = lowest_error - 2 + each.score / 100
