"""Marks the ranked lines that a reader needs in order to act. The rest only fill a budget.

Invariant: a failed test is needed whole, by its name alone, or not at all.
"""

from collections.abc import Iterable
from itertools import islice, pairwise

from engine.causes import likeness, signs
from engine.causes.candidate import Candidate
from engine.causes.sections import Kind, name_in

_REACH = 32  # how far below the best error a needed line may score
_MOST_NAMED = 10  # repeats of one kind
_FRAMES = 4  # of a stack trace, beside those that score high enough
_MOST_WARNINGS = 5  # kinds
_MOST_STEPS = 5
_GAP_BYTES = 30  # of the line that names a gap
_WIDEST_BRIDGE = 150  # bytes
_SUCCESS_BYTES = 700
_LAST_LINES = 4


def mark_after_failure(lines: list[Candidate], kinds: list[Kind]) -> None:
    """All stay needed if no error was found."""
    errors = [line for line in lines if line.role == "error" and line.is_shown]
    if not errors:
        return
    least = max(line.score for line in errors) - _REACH
    for line in lines:
        is_enough = line.own_score >= least and line.role not in ("warning", "remark")
        line.is_needed = (is_enough and line.sign != signs.NOISE) or line.role == "totals"
    _mark_errors(kinds)
    _unmark_recaps(lines, kinds)
    for line in _kinds_of_warning(lines)[-_MOST_WARNINGS:]:
        line.is_needed = True
    steps = {line.text: line for line in lines if line.role == "closing" and ": *** " in line.text}
    for line in list(steps.values())[-_MOST_STEPS:]:  # make's name for each target that failed
        line.is_needed = True
    _join_stretches(lines)


def mark_after_success(lines: list[Candidate]) -> None:
    """Totals, the last line, kinds of warning and the lines before the last, as room allows."""
    said = [line for line in lines if line.is_shown and not line.is_blank]
    totals = [line for line in said if line.role == "totals"]
    last = [line for line in said[-_LAST_LINES:] if line.role == "other" and not line.is_of_a_pass]
    for line in lines:
        line.is_needed = False
        line.alike = line.alike if line.role == "warning" else 1  # progress is not worth counting
    room = _SUCCESS_BYTES
    for line in dict.fromkeys([*totals, *said[-1:], *_kinds_of_warning(lines), *reversed(last)]):
        names = (line.alike > 1) + (line.role == "warning")  # of its number, and of a gap
        if (size := _bytes_in([line]) + _GAP_BYTES * names) <= room:
            line.is_needed, room = True, room - size
    for gap in _gaps(lines):
        for line in gap if all(line.is_blank for line in gap) else ():
            line.is_needed = True


def _mark_errors(kinds: list[Kind]) -> None:
    """The first of each kind is whole. Up to ten of its repeats are named."""
    for kind in kinds:
        for title, body in kind.repeats:
            for line in (title, *body):
                line.is_needed, line.is_part_of_a_repeat = False, True
    for kind in kinds:
        for section in kind.whole:
            for line in (section.title, *section.report):
                line.is_needed = True
            frames = (line for line in section.body if line.is_shown and signs.is_frame(line.text))
            for line in islice(frames, _FRAMES):
                line.is_needed = True
        names = {_identity_of(title) for title, _ in kind.whole[:1] if kind.repeats}
        for title, _ in kind.repeats if names else ():
            if len(names) <= _MOST_NAMED and title.is_shown and _identity_of(title) not in names:
                names.add(_identity_of(title))
                title.is_needed = True


def _unmark_recaps(lines: list[Candidate], kinds: list[Kind]) -> None:
    """A list of the failed tests would name all the repeats after all."""
    unnamed = [
        title for kind in kinds if kind.whole for title, _ in kind.repeats if not title.is_needed
    ]
    names = [
        name for title in unnamed if signs.names_a_test(title.text) and (name := name_in(title))
    ]
    for line in lines if names else ():
        if line.is_needed and line.role == "other":
            words = name_in(line)
            line.is_part_of_a_repeat = any(name <= words for name in names)
            line.is_needed = not line.is_part_of_a_repeat


def _identity_of(title: Candidate) -> tuple[str, str]:
    return likeness(title.text), signs.place_in(title.text)


def _kinds_of_warning(lines: list[Candidate]) -> list[Candidate]:
    firsts: dict[str, Candidate] = {}
    for line in lines:
        if line.role == "warning" and line.is_shown:
            firsts.setdefault(line.kind, line)
    return list(firsts.values())


def _join_stretches(lines: list[Candidate]) -> None:
    """Fill the narrowest gaps, until naming the others takes a tenth of the answer."""
    shown = [line for line in lines if line.is_shown and line.is_needed]
    size = _bytes_in(shown)
    count = sum(b.number - a.number > 1 for a, b in pairwise(shown)) + 1
    for gap in sorted(_gaps(lines), key=_bytes_in):
        width = _bytes_in(gap)
        if width > (_WIDEST_BRIDGE if 10 * _GAP_BYTES * count > size else _GAP_BYTES):
            break
        if not any(line.is_part_of_a_repeat and not line.is_blank for line in gap):
            size, count = size + width, count - 1
            for line in gap:
                line.is_needed = True


def _gaps(lines: list[Candidate]) -> list[list[Candidate]]:
    """Those between needed lines, of which every line could be shown."""
    shown = [line for line in lines if line.is_shown]
    needed = [index for index, line in enumerate(shown) if line.is_needed]
    return [
        shown[a + 1 : b]
        for a, b in pairwise(needed)
        if 1 < b - a == shown[b].number - shown[a].number
    ]


def _bytes_in(lines: Iterable[Candidate]) -> int:
    return sum(len(line.text.encode(errors="replace")) + 1 for line in lines)
