"""Marks the ranked lines that a reader needs in order to act. The rest only fill a budget."""

from engine.causes import signs
from engine.causes.candidate import Candidate

_LEAST_SCORE = 66
_SUCCESS_BYTES = 700


def mark_after_failure(lines: list[Candidate]) -> None:
    if not any(line.role == "error" and line.is_shown for line in lines):
        return
    for line in lines:
        line.is_needed = line.score >= _LEAST_SCORE or line.role == "totals"


def mark_after_success(lines: list[Candidate]) -> None:
    shown = [line for line in lines if line.is_shown and not line.is_blank]
    kinds = {line.kind: line for line in reversed(shown) if line.role == "warning"}
    totals = [line for line in shown if line.role == "totals"]
    last = [line for line in shown[-4:] if not signs.has_passed(line.text)]
    for line in lines:
        line.is_needed = False
    room = _SUCCESS_BYTES
    for line in dict.fromkeys([*totals, *shown[-1:], *reversed(kinds.values()), *last[::-1]]):
        if len(line.text) < room:
            line.is_needed, room = True, room - len(line.text) - 1
