"""Ranks the lines of a command that succeeded: warnings, the end and the start.

Invariant: the start and the end are each one unbroken stretch, but for folded lines, and warnings
never crowd them out.
"""

from collections import Counter

from engine.causes import signs
from engine.causes.candidate import Candidate, whole_warning
from engine.causes.folding import fold_diagnostics, fold_plain_lines
from engine.causes.sieve import Sieve

# A line's score is minus the number of bytes that are shown before it.
_SECOND_EXAMPLE = 1500
_REMARK = 150
_WARNING_COST = 0.25  # so that warnings get four bytes for each that the end gets


def rank_success(lines: list[Candidate], sieve: Sieve, listing: bool) -> None:
    """A `listing` is text that was asked for, as from `cat`: its start matters most."""
    for line in lines:
        if line.is_diagnostic and signs.starts_with_severity(line.text):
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
    _score_both_ends(lines, start_cost=0.5 if listing else 2)
    _score_diagnostics(lines)
    # What a command says on stderr, beside a flood on stdout, is a remark about that flood.
    stderr = {number for number, _ in sieve.stream_ends.get("stderr", ())}
    if 0 < len(stderr) == sieve.stream_counts["stderr"] < sieve.stream_counts["stdout"]:
        spent = 0
        for line in reversed(lines):
            if line.number in stderr and line.role == "other":
                line.raise_to(-spent)
                spent += len(line.text) + 1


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


def _score_diagnostics(lines: list[Candidate]) -> None:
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
