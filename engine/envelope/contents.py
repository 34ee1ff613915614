"""What an envelope holds at one rung of the ladder, and what it left out, both as data."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from engine.envelope.cuts import Path, as_sent
from engine.envelope.sanitize import SanitizedResult
from engine.result import codes
from engine.result.clipping import clip
from engine.result.limits import SMALLEST_BUDGET
from engine.result.result import ordered_reasons

_MOST_OMITTED = 3
# The kept run has these changes too, so it has nothing more to give.
_NOT_RECALLABLE = (codes.SENSITIVE_DATA, codes.UNSUPPORTED_ENCODING)

# The step that each outermost preview is at, by its path.
Kept = dict[Path, int]


class Rung(NamedTuple):
    kept: Kept
    issues: int
    stderr_bytes: int | None = None
    data_dropped: bool = False
    bare_error: bool = False
    bare_execution: bool = False
    bare_truncation: bool = False
    summary_bytes: int | None = None  # and those of each notice


class ListCount(NamedTuple):
    """How much of one preview an envelope shows."""

    path: Path
    kept: int
    total: int | None  # None unless the run was complete, and so counted them all
    skipped: int  # the caller asked for the list to start after these
    over_budget: int  # items that the preview held and the budget took
    never_held: int  # items that it only counted
    at_max_items: bool  # so max-items, and no limit of the companion's, is why it held no more

    @property
    def is_lossy(self) -> bool:
        return bool(self.skipped or self.over_budget or self.never_held)


class Recall(NamedTuple):
    """How to get what an envelope left out, from the kept run."""

    run_id: str
    lines: tuple[int, int] | None = None  # the part of the output most worth reading next
    skip: int = 0  # the items of a list that have been seen

    @property
    def command(self) -> str:
        if self.skip:
            return f"workbench replay {self.run_id} --skip {self.skip}"
        lines = f" --lines {self.lines[0]}-{self.lines[1]}" if self.lines else ""
        return f"workbench show {self.run_id}{lines}"


class Contents:
    """All of its text is sanitized.

    `shown` holds how many items each outermost preview shows, and `is_trimmed` says whether any is
    less than whole. `can_grow` works out whether a larger budget shows more, which takes time.
    """

    def __init__(
        self,
        result: SanitizedResult,
        rung: Rung,
        data: Any,
        shown: dict[Path, int],
        is_trimmed: bool,
        can_grow: Callable[[], bool],
    ) -> None:
        self.result, self.rung, self.shown, self.can_grow = result, rung, shown, can_grow
        self.outcome, self.code = result.outcome, result.code  # as the quiet format spells it
        self.data, self.data_dropped = None if rung.data_dropped else data, rung.data_dropped
        self.execution = result.essentials if rung.bare_execution else result.execution
        self.error = self._error()
        self.reasons = self._reasons(is_trimmed)
        self.recall = self._recall(result.run_id) if result.run_id else None

        self.summary, self.notices = result.summary, () if rung.bare_truncation else result.notices
        if most := rung.summary_bytes:
            self.summary = clip(self.summary, most)
            self.notices = tuple(clip(notice, most) for notice in self.notices)

        self.is_task = bool(result.counters)
        # In the quiet format's names and order.
        self.counters = {**result.counters, "OmittedIssues": result.issue_count - rung.issues}
        self.issues = result.issues[: rung.issues]  # their codes in the format's own spelling

        counts = list(self._list_counts())
        self.own_list = next((c for c in counts if c.path == result.format.items_path), None)
        self.lossy = [each for each in counts if each.is_lossy]
        others = [each for each in self.lossy if each is not self.own_list]
        self.omitted = [] if rung.bare_truncation else others[:_MOST_OMITTED]  # JSON names these
        self.more_omitted = len(others) - len(self.omitted)

    def _error(self) -> dict[str, Any] | None:
        error, rung = self.result.error, self.rung
        if error and rung.bare_error:
            return {"Code": error["Code"], "DetailsOmitted": True}
        if error and rung.stderr_bytes and isinstance(error.get("Stderr"), str):
            return {**error, "Stderr": clip(error["Stderr"], rung.stderr_bytes, keep="last")}
        return error

    def _reasons(self, is_trimmed: bool) -> tuple[str, ...]:
        result, rung = self.result, self.rung
        reasons = list(result.reasons)
        if rung.bare_truncation:
            reasons = [reason for reason in reasons if reason in codes.ENGINE_REASONS]
        if is_trimmed or rung.stderr_bytes:
            reasons.append(codes.OUTPUT_BUDGET)
        if rung.issues < result.issue_count:
            reasons.append(codes.TASK_ISSUE_LIMIT)
        if result.counters and (is_trimmed or rung.data_dropped):
            reasons.append(codes.TASK_ITEM_LIMIT)
        return ordered_reasons(reasons)

    def _list_counts(self) -> Iterator[ListCount]:
        """Each outermost preview, and those within the items sent that have lost something."""
        result = self.result
        sent: dict[Path, list[int]] = {}
        for preview in result.previews:
            if (outer := preview.outer) is not None:
                if not preview.lost:
                    continue
                if outer.path not in sent:
                    sent[outer.path] = sorted(outer.best_first[: self.shown[outer.path]])
            if path := as_sent(preview.path, sent):
                kept = self.shown.get(preview.path, len(preview))
                yield ListCount(
                    path,
                    kept,
                    total=preview.total if result.complete and preview.counted else None,
                    skipped=preview.skipped,
                    over_budget=len(preview) - kept,
                    never_held=preview.lost - preview.skipped,
                    at_max_items=result.max_items in (len(preview), None),
                )

    def _recall(self, run_id: str) -> Recall | None:
        """None if nothing is missing."""
        result = self.result
        for preview in sorted(result.outermost, key=lambda each: -each.priority):
            count = self.shown[preview.path]
            if excerpt := result.excerpts.get(preview.path):
                if lines := excerpt.worth_reading(count):
                    return Recall(run_id, lines)
            elif preview.skipped + count < preview.total:
                pages = count and not result.counters  # skipping does not reach a task's steps
                return Recall(run_id, skip=preview.skipped + count if pages else 0)
        for path, excerpt in result.excerpts.items():
            if path not in self.shown and (lines := excerpt.worth_reading(excerpt.length)):
                return Recall(run_id, lines)
        incomplete = not result.complete or result.declared_complete is False
        missing = incomplete or any(reason not in _NOT_RECALLABLE for reason in self.reasons)
        # Whole data may still stand for far more output, as one error does for a long build.
        stands_for_more = not result.excerpts and (result.output_bytes or 0) > SMALLEST_BUDGET
        return Recall(run_id) if missing or stands_for_more else None
