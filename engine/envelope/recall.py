"""Chooses the one command that gets what an envelope left out of a kept run."""

from engine.envelope.contents import Recall
from engine.envelope.cut import Path
from engine.envelope.rules import SMALLEST_BUDGET
from engine.envelope.sanitized import SanitizedResult
from engine.result import codes

# The kept run has these changes too, so it has nothing more to give.
_NOT_RECALLABLE = (codes.SENSITIVE_DATA, codes.UNSUPPORTED_ENCODING)


def recall(
    result: SanitizedResult, run_id: str, counts: dict[Path, int], reasons: tuple[str, ...]
) -> Recall | None:
    """`counts` holds how many items each outermost preview shows. None if nothing is missing."""
    lists = [each for each in result.previews if each.outer is None]
    for preview in sorted(lists, key=lambda each: -each.priority):
        count = counts[preview.path]
        if excerpt := result.excerpts.get(preview.path):
            if lines := excerpt.worth_reading(count):
                return Recall(run_id, lines)
        elif preview.skipped + count < preview.total:
            pages = count and result.counters is None  # skipping does not reach a task's steps
            return Recall(run_id, skip=preview.skipped + count if pages else 0)
    for path, excerpt in result.excerpts.items():
        if path not in counts and (lines := excerpt.worth_reading(excerpt.length)):
            return Recall(run_id, lines)
    incomplete = not result.complete or result.declared_complete is False
    missing = incomplete or any(reason not in _NOT_RECALLABLE for reason in reasons)
    # Whole data may still stand for far more output, as one error does for a long build.
    stands_for_more = not result.excerpts and (result.output_bytes or 0) > SMALLEST_BUDGET
    return Recall(run_id) if missing or stands_for_more else None
