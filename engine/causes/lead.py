"""Chooses the one line that a Summary quotes, from lines that are already ranked."""

from engine.causes import signs
from engine.causes.candidate import Candidate
from engine.causes.sieve import Sieve

_NEARLY_BEST = 14  # an earlier error leads if it scores within this of the best
_AGAIN_AND_AGAIN = 16


def first_real_diagnostic(lines: list[Candidate], sieve: Sieve) -> Candidate | None:
    """The first of the best errors that say why. Failing that, the last words before the end."""
    errors = [line for line in lines if line.role == "error" and not line.folded]
    reasons = [line for line in errors if not signs.is_title(line.text)]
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


def first_remark(lines: list[Candidate]) -> Candidate | None:
    """After a success: the first error, or else the first warning."""
    diagnostics = (line for line in lines if line.is_diagnostic)
    return min(diagnostics, key=lambda line: line.sign != signs.ERROR, default=None)
