"""Fits a result to a budget, in any format.

The ladder is one fixed sequence of rungs, each showing less than the one before, and an envelope
is the first rung that fits. So a larger budget never shows less, and the same call always gives
the same bytes. The last rung holds only fields of bounded size, and fits the smallest budget.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from engine.envelope.contents import Contents, ListCount, TaskContents
from engine.envelope.cut import Cut, Path
from engine.envelope.format import Format
from engine.envelope.layout import Layout
from engine.envelope.recall import recall
from engine.envelope.rules import SMALLEST_BUDGET
from engine.envelope.rung import Rung, lower_rungs
from engine.envelope.sanitized import SanitizedResult
from engine.envelope.trimming import Trimming
from engine.result import codes
from engine.result.clipping import clip
from engine.result.errors import InvalidRequest
from engine.result.result import Result, ordered_reasons

DEFAULT_NAMESPACE = "workbench"

_MOST_OMITTED = 3


class Envelope:
    """A result within one budget. What only the app and reports need is worked out when they ask.

    `text` is the bytes to send. `document` is the JSON value, or in text the list of lines, and
    then `line_paths` holds the part of the result that each line shows.
    """

    def __init__(self, ladder: "Ladder", budget: int) -> None:
        self.format, self.budget = ladder.format.name, budget
        self._ladder = ladder
        self._rung = rung = ladder.first_that_fits(budget)
        self._sent = {
            portions.preview.path: portions.shown(rung.kept[index])
            for index, portions in ladder.layout.portions.items()
        }
        lists = {path: [each.item for each in sent.values()] for path, sent in self._sent.items()}
        self.contents = ladder.contents(rung, ladder.result.data_with(lists))
        self.document, self.line_paths = ladder.layout.write(self.contents, rung.kept)
        self.text = ladder.format.encode(self.document)

    @cached_property
    def cuts(self) -> list[Cut]:
        from engine.envelope.accounting import cuts_of

        ladder = self._ladder
        return list(cuts_of(ladder.result, ladder.layout, self._rung, self.contents, self._sent))

    @property
    def positions(self) -> dict[Path, list[int]]:
        """Of the items sent, in each outermost preview."""
        return {path: list(sent) for path, sent in self._sent.items()}

    @property
    def can_grow(self) -> bool:
        """Whether some larger budget shows more."""
        return self._rung != self._ladder.largest


class Ladder:
    """Sanitizing and measuring are done once, so that `fit` is quick enough to follow a slider.

    `run_id` names the kept run that holds what is left out. `notices` are the caller's sentences.
    """

    def __init__(
        self,
        result: Result,
        format: Format,
        namespace: str = DEFAULT_NAMESPACE,
        run_id: str | None = None,
        notices: Sequence[str] = (),
    ) -> None:
        self.format = format
        self._run_id = run_id
        self.result = SanitizedResult(result, format, namespace, notices)

    # The app holds a ladder for each format, and looks at one: the others are never measured.
    @cached_property
    def layout(self) -> Layout:
        return self.format.layout(self.result)

    @cached_property
    def _trimming(self) -> Trimming:
        return Trimming(self.layout.portions)

    @cached_property
    def largest(self) -> Rung:
        return self.first_that_fits(self.format.budget.highest)

    def fit(self, budget: int | None = None) -> Envelope:
        budget = self.format.budget.default if budget is None else check_budget(self.format, budget)
        return Envelope(self, budget)

    def naming(self, run_id: str) -> "Ladder":
        """The same ladder, with envelopes that name a kept run. What it has measured is shared."""
        ladder = object.__new__(Ladder)
        ladder.format, ladder.result, ladder._run_id = self.format, self.result, run_id
        ladder.layout, ladder._trimming = self.layout, self._trimming
        return ladder

    def budgets(self) -> list[int]:
        """The smallest legal budget, then each one at which the envelope changes, rising."""
        ceiling = self.format.budget.highest
        found = []
        for size, _ in self._rungs(ceiling):
            if size <= SMALLEST_BUDGET:
                break
            if size <= ceiling:
                found.append(size)
                ceiling = size - 1
        return [SMALLEST_BUDGET, *reversed(found)]

    def first_that_fits(self, budget: int) -> Rung:
        return next(rung for size, rung in self._rungs(budget) if size <= budget)

    def _rungs(self, budget: int) -> Iterator[tuple[int, Rung]]:
        """Each rung with its size, passing over the first ones, whose data alone is too large."""
        layout = self.layout
        for kept, list_bytes in self._trimming.steps(budget - layout.least_bytes):
            rung = Rung(kept, len(self.result.issues))
            yield self._frame_bytes(rung) + list_bytes, rung
        empty_lists = sum(each.sizes[0] for each in layout.portions.values())
        for rung in lower_rungs(self.result, self._trimming.emptied):
            yield self._frame_bytes(rung) + (0 if rung.data_dropped else empty_lists), rung

    def _frame_bytes(self, rung: Rung) -> int:
        return self.layout.frame_bytes(self.contents(rung, self.result.hollow_data), rung.kept)

    def contents(self, rung: Rung, data: Any) -> Contents:
        result = self.result
        counts = list(self._list_counts(rung))
        items = next((each for each in counts if each.path == self.format.items_path), None)
        lossy = [each for each in counts if each.skipped or each.over_budget or each.never_held]
        others = [each for each in lossy if each is not items]
        omitted = [] if rung.bare_truncation else others[:_MOST_OMITTED]
        reasons = self._reasons(rung)
        summary, notices = result.summary, () if rung.bare_truncation else result.notices
        if rung.summary_bytes:
            summary = clip(summary, rung.summary_bytes)
            notices = tuple(clip(notice, rung.summary_bytes) for notice in notices)
        kept = {each.path: each.kept for each in counts} if self._run_id else {}
        return Contents(
            command=result.command,
            namespace=result.namespace,
            summary=summary,
            outcome=result.outcome,
            code=result.code,
            data=None if rung.data_dropped else data,
            data_dropped=rung.data_dropped,
            details_cut=rung.stderr_bytes is not None,
            declared_complete=result.declared_complete,
            execution=result.essentials if rung.bare_execution else result.execution,
            error=self._error(rung),
            reasons=reasons,
            items=items,
            lossy=lossy,
            omitted=omitted,
            more_omitted=len(others) - len(omitted),
            task=self._task(rung),
            run_id=self._run_id,
            recall=recall(result, self._run_id, kept, reasons) if self._run_id else None,
            notices=notices,
        )

    def _list_counts(self, rung: Rung) -> Iterator[ListCount]:
        """Each outermost preview, and those within the items sent that have something to say."""
        result, portions = self.result, self.layout.portions
        indexes: dict[int, dict[int, int]] = {}  # of the items sent, by position
        for index, preview in enumerate(result.previews):
            path, kept, outer = preview.path, len(preview.items), preview.outer
            if outer is None:
                kept = portions[index].counts[rung.kept[index]]
            elif kept == preview.total and path != self.format.items_path:
                continue
            else:
                holder = portions[outer]
                if outer not in indexes:
                    shown = sorted(holder.preview.best_first[: holder.counts[rung.kept[outer]]])
                    indexes[outer] = {at: number for number, at in enumerate(shown)}
                depth = len(holder.preview.path)
                if (number := indexes[outer].get(int(path[depth]))) is None:
                    continue
                path = (*path[:depth], number, *path[depth + 1 :])
            held = len(preview.items)
            yield ListCount(
                path,
                kept,
                total=preview.total if result.complete and preview.counted else None,
                skipped=preview.skipped,
                over_budget=held - kept,
                never_held=preview.total - preview.skipped - held,
                at_max_items=held == result.max_items,
            )

    def _task(self, rung: Rung) -> TaskContents | None:
        result = self.result
        if result.counters is None:
            return None
        counters = {**result.counters, "OmittedIssues": result.issue_count - rung.issues}
        return TaskContents(counters, result.issues[: rung.issues], next(iter(result.issues), None))

    def _error(self, rung: Rung) -> dict[str, Any] | None:
        error = self.result.error
        if error and rung.bare_error:
            return {"Code": error["Code"], "DetailsOmitted": True}
        if error and rung.stderr_bytes and isinstance(error.get("Stderr"), str):
            return {**error, "Stderr": clip(error["Stderr"], rung.stderr_bytes, keep="last")}
        return error

    def _reasons(self, rung: Rung) -> tuple[str, ...]:
        result = self.result
        reasons = list(result.reasons)
        trimmed = rung.kept != self._trimming.untrimmed
        if rung.bare_truncation:
            reasons = [reason for reason in reasons if reason in codes.ENGINE_REASONS]
        if trimmed or rung.stderr_bytes:
            reasons.append(codes.OUTPUT_BUDGET)
        if result.counters is not None:
            if rung.issues < result.issue_count:
                reasons.append(codes.TASK_ISSUE_LIMIT)
            if trimmed or rung.data_dropped:
                reasons.append(codes.TASK_ITEM_LIMIT)
        return ordered_reasons(reasons)


def check_budget(format: Format, budget: int) -> int:
    try:
        return format.budget.check(budget)
    except InvalidRequest as error:
        raise InvalidRequest(f"In the {format.name} format, {error}") from None
