"""Gives each kept line a score: the higher it is, the longer the line outlasts a tight budget.

After a failure, a diagnostic scores by its sign, less for being far from an exit and for repeating
a kind. It lends its score to the lines that explain it, a little less with each step away. Any
other line scores by its nearness to an exit. Among diagnostics of one sign, the first of each kind
scores above every second example, and every error outranks every warning.

After a success, warnings, the end and the start take turns. The start and the end are each one
unbroken stretch, but for folded lines, and warnings never crowd them out.
"""

from collections import Counter
from collections.abc import Callable
from heapq import nlargest
from itertools import pairwise
from math import inf, log2
from operator import itemgetter
from typing import NamedTuple

from engine.causes import signs
from engine.causes.candidate import (
    Candidate,
    RankedLine,
    close_small_gaps,
    fold_diagnostics,
    fold_plain_lines,
    neighbours,
    remarks_under,
    whole_warning,
)
from engine.causes.needed import mark_after_failure, mark_after_success
from engine.causes.printed import from_its_sign
from engine.causes.sections import (
    LogSection,
    failed_tests,
    group_by_kind,
    help_on_options,
    output_of_passing_tests,
)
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
_LAST_TOTALS = 101
_TOTALS_REACH = 4  # lines
_USUAL = 1000  # lost by a line that a successful run printed too
_LAST_WORDS = 30  # lines
_TITLE_REACH = 60  # lines from a title to its error
_COMMON = 16  # lines of one shape
_COMMON_LINE = 0.1  # what such a line adds to a distance, where another adds 1
_CLEANING_UP = 12  # added for the lines after the last exit, if none of them is an error
_EARLIER_STEP = 100
_SURVIVED = 1000  # added by a step that is said to have gone well

# What is lost with each step.
_BLANK = 0.5
_NESTED = 0.8  # indented under the diagnostic: values, a source excerpt
_AFTER = 2  # any other line after it, and a frame of a stack trace
_BEFORE = 6
_ADVICE = 20  # lost by that line alone

_REACH = 30
_MOST_EXPLAINED = 500  # diagnostics; no budget holds more with their lines
_MANY_PASSES = 5  # fewer may be values, as in "Expected:  OK"

_NEARLY_BEST = 14  # an earlier error leads if it scores within this of the best
_AGAIN_AND_AGAIN = 16

# A line's score is minus the number of bytes that are shown before it.
_SECOND_EXAMPLE = 1500
_REMARK = 150
_WARNING_COST = 0.25  # so that warnings get four bytes for each that the end gets

_HUNK_HEADINGS = ("@@ -", "Diff in ")  # the second is rustfmt's
_DIFF_LINES = (*_HUNK_HEADINGS, " ", "+", "-", "diff ", "index ")
_VERY_LONG = 1000  # characters; such a line gets the budget that the others leave

_Scores = list[tuple[int, float]]  # the index of each line, and its score


class Excerpt(NamedTuple):
    lines: list[RankedLine]  # in the order printed
    lead: str | None  # the first real diagnostic

    def best(self, count: int) -> list[RankedLine]:
        """The `count` lines of highest rank, in the order printed."""
        return [line for line in self.lines if line.rank >= len(self.lines) - count]


def excerpt_of(
    sieve: Sieve,
    exit_code: int | None,
    listing: bool,
    is_usual: Callable[[str], bool] | None,
    succeeded_build: bool,
) -> Excerpt:
    """`CauseFinder.excerpt` describes the arguments."""
    lines = list(map(Candidate, sieve.kept()))
    if not lines:
        return Excerpt([], None)
    failed = exit_code != 0 and not succeeded_build
    if failed and exit_code is None:
        failed = any(line.sign in (signs.ERROR, signs.PLACE, signs.CLOSING) for line in lines)
    listing = listing or _is_a_diff(lines)
    if failed and not listing:
        _rank_failure(lines, sieve, is_usual)
        lead = _first_real_diagnostic(lines, sieve)
    else:
        _rank_success(lines, sieve, listing)
        lead = _first_remark(lines)
        if succeeded_build and not listing:
            mark_after_success(lines)
    shown = [line for line in lines if line.is_shown]
    shown.sort(key=lambda line: (line.score, -line.number))
    shown.sort(key=lambda line: len(line.text) <= _VERY_LONG or line is lead)
    ranked = (line.ranked(rank) for rank, line in enumerate(shown))
    return Excerpt(sorted(ranked), from_its_sign(lead.text.strip()) if lead else None)


def _is_a_diff(lines: list[Candidate]) -> bool:
    """As a formatter's check prints. Its lines are source code, whatever their words."""
    if not any(line.text.startswith(_HUNK_HEADINGS) for line in lines):
        return False
    changed = sum(line.text.startswith(("+", "-")) for line in lines)
    others = [line for line in lines if line.text and not line.text.startswith(_DIFF_LINES)]
    has_cause = any(line.sign in (signs.ERROR, signs.PLACE, signs.SUSPECT) for line in others)
    return not has_cause and len(others) < len(lines) / 20 < changed


def _rank_failure(
    lines: list[Candidate], sieve: Sieve, is_usual: Callable[[str], bool] | None
) -> None:
    """Score the lines of a command that failed, and mark those that are needed."""
    usual = (
        [line for line in lines if not line.is_blank and is_usual(line.text)] if is_usual else []
    )
    for line in usual:
        line.sign = signs.PLAIN
    for line in output_of_passing_tests(lines):
        line.sign, line.omitted = signs.PLAIN, True
    for line in help_on_options(lines):
        line.sign = signs.NOISE
    sections = failed_tests(lines)
    _name_kinds(lines, sections)
    fold_diagnostics(lines, sieve.shapes)
    _join_tagged_lines(lines)
    distances = _distances_to_an_exit(lines, sieve)
    _score_plain_lines(lines, distances, sieve)
    firsts, repeats = _score_diagnostics(lines, distances)
    errors = [line for line in lines if line.role == "error" and not line.folded]
    if errors:
        _omit_what_explains_nothing(lines)
    _explain(lines, firsts)
    _raise_last_words(lines, max(errors, key=lambda line: line.score, default=None))
    for line in lines:
        line.own_score = line.score
    _explain(lines, repeats)
    _put_warnings_below(lines, min((line.score for line in errors), default=_LAST_LINE))
    kinds = group_by_kind(lines, sections)
    for section in (section for kind in kinds for section in kind.whole):
        for line in section.report:  # a failure with holes in it would mislead
            line.folded = line.folded and section.title.folded
            line.role = "detail" if line.role == "other" else line.role
    fold_plain_lines(lines, sieve.shapes, cause_found=bool(errors))
    lines[-1].folded = lines[-1].folded and lines[-1].role != "other"
    for line in _name_totals(lines):
        line.folded = line.omitted = False
        line.raise_to(_LAST_TOTALS)
    for line in usual:
        if line.role == "other":
            line.score = line.own_score = line.score - _USUAL
    mark_after_failure(lines, kinds)
    _keep_names_with_their_lines(sections)
    close_small_gaps(lines)


def _keep_names_with_their_lines(sections: list[LogSection]) -> None:
    """Or a line of one test would seem to belong to the test whose name is shown above it."""
    for section in sections:
        title, shown = section.title, [line for line in section.said if line.is_shown]
        if shown:
            title.folded = title.omitted = False
            title.raise_to(max(line.score for line in shown) + 0.01)
            title.is_needed |= any(line.is_needed for line in shown)


def _name_totals(lines: list[Candidate]) -> list[Candidate]:
    """Totals may be printed for each suite. These are the last that count a failure, or else the
    last of all, with those beside them."""
    found = [line for line in lines if line.role != "error" and signs.gives_totals(line.text)]
    last = [line for line in found if line.sign == signs.CLOSING][-1:] or found[-1:]
    totals = [line for line in found if abs(line.number - last[0].number) <= _TOTALS_REACH]
    totals = list({(line.shape, line.sign): line for line in totals}.values())
    for line in totals:
        line.role = "totals"
    return totals


def _name_kinds(lines: list[Candidate], sections: list[LogSection]) -> None:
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
    for section in sections:
        said = [line for line in section.said if not signs.is_frame(line.text)]
        reasons = [
            line for line in said if line.sign in signs.ERRORS and not signs.is_title(line.text)
        ]
        kinds = [line.kind for line in reasons[:1]] or [signs.kind_of(x.text) for x in said[:2]]
        section.title.kind = f"title of {' '.join(kinds)}"


def _join_tagged_lines(lines: list[Candidate]) -> None:
    """In a run of lines with one tag, a line with no sign but the tag continues the one above.

    But the first sentence under an error's bare code is its message.
    """
    lacks_message = False
    for above, line in pairwise(lines):
        lacks_message |= signs.is_a_bare_code(above.text)
        if lacks_message and len(signs.untagged(line.text).split()) > 3:
            lacks_message = False
            continue
        tag = signs.tag_of(line.text) if line.sign == signs.ERROR and line.alike == 1 else ""
        in_a_run = tag and above.text.startswith(tag) and not (above.folded or line.folded)
        if in_a_run and signs.sign_of(line.text.removeprefix(tag)) == signs.PLAIN:
            line.sign, line.indent = signs.PLAIN, 1


def _distances_to_an_exit(lines: list[Candidate], sieve: Sieve) -> list[float]:
    """For each line, how many follow it before a failure's exit is reported or the output ends."""
    exits = [index for index, line in enumerate(lines[:-1]) if _is_an_exit(line)]
    is_cleaning_up = exits and not any(line.sign in signs.ERRORS for line in lines[exits[-1] :])
    distances, distance = [], 0.0
    for line in reversed(lines):
        if _is_an_exit(line):
            distance = 0.0
        elif signs.tells_of_a_clean_exit(line.text):
            distance += _SURVIVED
        distances.append(distance)
        is_filler = line.is_blank or line.sign in (signs.CLOSING, signs.NOISE)
        distance += _COMMON_LINE if is_filler or sieve.shapes[line.shape] >= _COMMON else 1
        if line is lines[-1] and is_cleaning_up:
            distance += _CLEANING_UP
        if signs.starts_a_step(line.text):
            distance += _EARLIER_STEP
    return distances[::-1]


def _score_plain_lines(lines: list[Candidate], distances: list[float], sieve: Sieve) -> None:
    # A buffered stdout may arrive after the words on stderr that were printed last.
    from_stream_end = {
        number: distance
        for end in sieve.stream_ends.values()
        for distance, (number, _) in enumerate(reversed(end))
    }
    for index, (line, distance) in enumerate(zip(lines, distances, strict=True)):
        if line.number in from_stream_end and len(sieve.stream_ends) > 1:
            distance = min(distance, from_stream_end[line.number])
        line.score = _BEFORE_AN_EXIT - _PER_DOUBLING * log2(1 + distance)
        if line.sign in (signs.NOISE, signs.CLOSING):
            line.score -= 2 * _PER_DOUBLING
        elif sieve.shapes[line.shape] == 1 and _is_among_repeats(lines, index, sieve):
            line.raise_to(_ODD_ONE_OUT)
    next((line for line in reversed(lines) if not line.is_blank), lines[-1]).score = _LAST_LINE


def _is_among_repeats(lines: list[Candidate], index: int, sieve: Sieve) -> bool:
    around = lines[max(index - 4, 0) : index + 5]
    return sum(sieve.shapes[line.shape] > 100 and not line.is_blank for line in around) >= 6


def _score_diagnostics(lines: list[Candidate], distances: list[float]) -> tuple[_Scores, _Scores]:
    """Returns the first of each kind, which it scores, and the repeats."""
    examples: Counter[str] = Counter()
    shapes = set()
    lowest_first = dict.fromkeys(_SCORES, inf)
    firsts, repeats = [], []
    for index, line in enumerate(lines):
        line.role = signs.ROLES.get(line.sign, "other")
        line.is_repeat = line.folded or line.kind in examples
        if not line.is_diagnostic or line.folded:
            continue
        score = _SCORES[line.sign] - min(_FARTHEST, _FAR * log2(1 + distances[index] / 20))
        score -= _TITLE * _says_only_what_failed(lines, index)
        if count := examples[line.kind]:
            score -= _SAME_WORDS if line.shape in shapes else _OTHER_NAMES
            loss = _MORE_EXAMPLES * log2(count) + _PER_CHARACTER * max(len(line.text) - 160, 0)
            repeats.append((index, score, loss))
        else:
            if line.sign == signs.CLOSING and len(lines) - index <= _LAST_WORDS:
                score = max(score, _TOTALS * signs.counts_failures(line.text))
            lowest_first[line.sign] = min(lowest_first[line.sign], score)
            firsts.append((index, score))
            line.raise_to(score)
        examples[line.kind] += 1
        shapes.add(line.shape)
    return firsts, [
        (index, min(score, lowest_first[lines[index].sign] - 1) - loss)
        for index, score, loss in repeats
    ]


def _says_only_what_failed(lines: list[Candidate], index: int) -> bool:
    """Not so a line that ends in a colon and goes on in plain words, which have only its score."""
    line = lines[index]
    if line.sign != signs.ERROR or not signs.is_title(line.text):
        return False
    under = neighbours(lines, index, 1, 1)
    return not (line.text.endswith(":") and any(each.sign == signs.PLAIN for each in under))


def _raise_last_words(lines: list[Candidate], best: Candidate | None) -> None:
    """The real reason may come in plain words: last of all, or before the best error's exit."""
    if not best:
        return
    said = [line for line in lines if not line.is_blank and not line.omitted]
    exits = (at for at, line in enumerate(said) if line.number > best.number and _is_an_exit(line))
    for end in {len(said), next(exits, 0)}:
        for line, loss in zip(reversed(said[:end]), _BELOW_BEST_ERROR, strict=False):
            if line.sign not in (signs.PLAIN, signs.SUSPECT):
                break
            line.raise_to(best.score - loss)


def _is_an_exit(line: Candidate) -> bool:
    return line.sign == signs.CLOSING and signs.tells_of_an_exit(line.text)


def _put_warnings_below(lines: list[Candidate], lowest_error: float) -> None:
    for index, line in enumerate(lines):
        if line.sign == signs.WARNING:
            warning = whole_warning(lines, index)
            line.score = max(each.score for each in warning) + 0.1
            for each in warning:
                each.role, each.folded = "warning" if each is line else "remark", line.folded
                if each.score > lowest_error - 2:  # keeps the order among warnings
                    each.score = lowest_error - 2 + each.score / 100


def _explain(lines: list[Candidate], diagnostics: _Scores) -> None:
    """Let each diagnostic lend its score to the lines that explain it."""
    for index, score in diagnostics:
        lines[index].raise_to(score)
    for index, score in sorted(nlargest(_MOST_EXPLAINED, diagnostics, key=itemgetter(1))):
        line = lines[index]
        if line.sign == signs.WARNING:
            for distance, remark in enumerate(remarks_under(lines, index), 1):
                remark.raise_to(score - _NESTED * distance)
        elif line.sign == signs.CLOSING:
            if line.text.rstrip().endswith(":"):  # as in "2 failures:"
                _lend(lines, index, score, step=1)
        elif not line.folded:
            _lend(lines, index, score, step=1)
            _explain_from_above(lines, index, score)


def _explain_from_above(lines: list[Candidate], index: int, score: float) -> None:
    quote = neighbours(lines, index, -1, 4)[::-1]
    if not signs.quotes_source(line.text for line in quote):
        _lend(lines, index, score, step=-1)
    elif not signs.untagged(quote[0].text).lstrip().startswith(("node:", "internal/")):
        for line in quote:  # a syntax error has no other place
            line.role, line.folded = "detail", False
            line.raise_to(score - _AFTER)


def _omit_what_explains_nothing(lines: list[Candidate]) -> None:
    """Tests that passed, frames of a standard library, and what stands under a folded line."""
    passes = [at for at, line in enumerate(lines[:-1]) if signs.has_passed(line.text)]
    for index in passes if len(passes) >= _MANY_PASSES else ():
        for line in (lines[index], *remarks_under(lines, index)):
            line.omitted = not line.is_diagnostic
    for index, line in enumerate(lines[:-1]):
        if signs.is_bare_tag(line.text):
            line.omitted = True
        elif (line.indent or signs.tag_of(line.text)) and signs.is_standard_frame(line.text):
            line.omitted = True
            for under in neighbours(lines, index, 1, 2):
                under.omitted |= under.indent > line.indent and not under.is_diagnostic
            for above in neighbours(lines, index, -1, 1) if ".go:" in line.text else ():
                above.omitted = True  # Go names the function first
        elif line.folded and line.is_diagnostic:
            for remark in remarks_under(lines, index):
                remark.folded = True


def _lend(lines: list[Candidate], index: int, score: float, step: int) -> None:
    """Score the lines after (`step` 1) or before (-1) a diagnostic, up to the next one."""
    cause = lines[index]
    shapes = {cause.shape}
    belongs = cause.role == "error"  # while so, a line is a detail, and is not folded away
    is_title = belongs and signs.is_title(cause.text)
    flush_lines = 2  # so many that are not indented may hold its message, if they come first
    for line in neighbours(lines, index, step, _REACH):
        if line.omitted:
            continue
        is_nested = line.indent > cause.indent or signs.continues_a_diagnostic(line.text)
        is_repeat = line.is_diagnostic and (line.shape in shapes or line.kind == cause.kind)
        if line.is_diagnostic and not is_nested:
            if is_repeat or line.sign in (signs.WARNING, signs.CLOSING):
                break
            belongs = belongs and step > 0 and is_title
        if line.is_blank:
            score -= _BLANK
        elif step > 0:
            is_aside = line.sign == signs.NOISE or signs.is_frame(line.text)
            score -= _NESTED if is_nested and not is_aside else _AFTER
            belongs = belongs and (is_nested or (flush_lines > 0 and line.shape not in shapes))
            flush_lines = 0 if is_nested else flush_lines - 1
        elif is_title:  # what stands above a title is about something else
            score -= 2 * _BEFORE
            belongs = False
        elif line.text.lstrip().startswith("at "):  # such frames stand under their own message
            break
        else:  # a traceback stands above its message
            score -= _AFTER if is_nested else _BEFORE
            belongs = belongs and (is_nested or signs.is_frame(line.text))
        if line.sign == signs.NOISE:
            line.raise_to(score - _ADVICE)
            continue
        line.raise_to(score)
        if belongs and not is_repeat:
            line.folded = False
            line.role = "detail" if line.role == "other" else line.role
        shapes.add(line.shape)


def _first_real_diagnostic(lines: list[Candidate], sieve: Sieve) -> Candidate | None:
    """The first of the best errors that say why. Failing that, the last words before the end."""
    errors = [line for line in lines if line.role == "error" and not line.folded]
    reasons = [line for line in errors if not (line.is_repeat or signs.is_title(line.text))]
    for group in (
        # An error that is logged again and again, with no place, was survived.
        [line for line in reasons if line.alike < _AGAIN_AND_AGAIN or signs.place_in(line.text)],
        reasons,
        errors,
    ):
        if group:
            good_enough = max(line.score for line in group) - _NEARLY_BEST
            return next(line for line in group if line.score >= good_enough)
    if suspects := [line for line in lines if line.sign == signs.SUSPECT and not line.folded]:
        return suspects[-1]  # a chain of reasons ends with its root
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


def _first_remark(lines: list[Candidate]) -> Candidate | None:
    """After a success: the first error, or else the first warning."""
    diagnostics = (line for line in lines if line.is_diagnostic)
    return min(diagnostics, key=lambda line: line.sign != signs.ERROR, default=None)


def _rank_success(lines: list[Candidate], sieve: Sieve, listing: bool) -> None:
    """A `listing` is text that was asked for, as from `cat`: its start matters most."""
    if not listing:
        _mark_passing_tests(lines)
    for line in lines:
        if line.is_diagnostic and not line.is_of_a_pass and signs.starts_with_severity(line.text):
            line.sign = signs.WARNING if line.sign == signs.WARNING else signs.ERROR
            line.role, line.kind = signs.ROLES[line.sign], signs.kind_of(line.text)
        else:
            line.sign = signs.PLAIN
    fold_diagnostics(lines, sieve.shapes)
    for index, line in enumerate(lines):
        for remark in whole_warning(lines, index)[1:] if line.is_diagnostic else ():
            remark.role, remark.folded = "remark", line.folded
    if not listing:
        fold_plain_lines(lines, sieve.shapes, cause_found=False)
    for line in (lines[0], lines[-1]):
        line.folded = line.folded and line.role != "other"
    if not listing:
        _name_totals(lines)
    _score_both_ends(lines, start_cost=0.5 if listing else 2)
    _score_warnings(lines)
    # What a command says on stderr, beside a flood on stdout, is a remark about that flood.
    stderr = {number for number, _ in sieve.stream_ends.get("stderr", ())}
    if 0 < len(stderr) == sieve.stream_counts["stderr"] < sieve.stream_counts["stdout"]:
        spent = 0
        for line in reversed(lines):
            if line.number in stderr and line.role == "other":
                line.raise_to(-spent)
                spent += len(line.text) + 1


def _mark_passing_tests(lines: list[Candidate]) -> None:
    """Where all tests passed, an error is one that some test logged. Alone, it would mislead."""
    passes = [line for line in lines if signs.has_passed(line.text)]
    errors = [line for line in lines if line.sign in signs.ERRORS] * (len(passes) >= _MANY_PASSES)
    for line in (*passes, *errors, *output_of_passing_tests(lines)):
        line.is_of_a_pass = True


def _score_both_ends(lines: list[Candidate], start_cost: float) -> None:
    shown = [line for line in lines if not line.folded]
    spent = 1.0
    for line in shown:
        line.score = -spent
        spent += (len(line.text) + 1) * start_cost
    spent = 1.5
    for line in reversed(shown):
        line.raise_to(-spent)
        spent += len(line.text) + 1


def _score_warnings(lines: list[Candidate]) -> None:
    """Errors, then warnings; one of each kind, then the other examples."""
    seen: Counter[str] = Counter()
    order = []
    for index, line in enumerate(lines):
        if line.is_diagnostic and not line.folded:
            order.append((seen[line.kind] > 0, line.sign != signs.ERROR, seen[line.kind], index))
            seen[line.kind] += 1
    spent = 0.0
    for is_repeat, _, _, index in sorted(order):
        line, *remarks = whole_warning(lines, index)
        score = -spent - _SECOND_EXAMPLE * is_repeat
        for distance, remark in enumerate(remarks):
            remark.raise_to(score - _REMARK - distance)
        line.raise_to(max([score, *(remark.score + 0.1 for remark in remarks)]))
        spent += sum(len(each.text) for each in (line, *remarks)) * _WARNING_COST
