"""Fits a result to a budget, in any format.

The ladder is one fixed sequence of stages, each showing less than the one before, and an envelope
is the first stage that fits. So a larger budget never shows less, and the same call always gives
the same bytes. The last stage holds only fields of bounded size, and fits the smallest budget.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from engine.envelope.cut import Cut, Path
from engine.envelope.format import SMALLEST_BUDGET, Contents, Format, ListCount, TaskContents
from engine.envelope.sanitized import SanitizedResult
from engine.envelope.trimming import Kept, Trimming
from engine.result import codes
from engine.result.clipping import clip, json_bytes
from engine.result.errors import InvalidRequest
from engine.result.result import Result, ordered_reasons

DEFAULT_NAMESPACE = "workbench"

_MOST_OMITTED = 3
_STDERR_BYTES = (256, 128, 64)
_SUMMARY_BYTES = (256, 160, 112, 72)  # the shortest still holds a whole code


class Envelope(NamedTuple):
    text: bytes
    format: str
    budget: int
    document: Any  # a JSON value, or the list of lines of a text envelope
    cuts: list[Cut]
    contents: Contents


class _Rung(NamedTuple):
    kept: Kept
    issues: int
    stderr_bytes: int | None = None
    data_dropped: bool = False
    bare_error: bool = False
    bare_execution: bool = False
    bare_truncation: bool = False
    summary_bytes: int | None = None


class Ladder:
    """Sanitizing is done once, here, so that `fit` is quick enough to follow a slider."""

    def __init__(self, result: Result, format: Format, namespace: str = DEFAULT_NAMESPACE) -> None:
        self.format = format
        self._result = SanitizedResult(result, format, namespace)
        self._trimming = Trimming(self._result.data, self._result.previews)
        self._top = _Rung(self._trimming.untrimmed, len(self._result.issues))
        self._hollow = self._trimming.data(self._trimming.emptied)
        self._hollow_bytes = len(orjson.dumps(self._hollow))

    def fit(self, budget: int | None = None) -> Envelope:
        budget = self.format.budget.default if budget is None else check_budget(self.format, budget)
        stage = next(stage for size, stage in self._stages(budget) if size <= budget)
        contents = self._contents(
            stage, None if stage.data_dropped else self._trimming.data(stage.kept)
        )
        document = self.format.document(contents)
        cuts = list(self._cuts(stage, contents))
        return Envelope(
            self.format.encode(document), self.format.name, budget, document, cuts, contents
        )

    def budgets(self) -> list[int]:
        """The smallest legal budget, then each one at which the envelope changes, rising."""
        ceiling = self.format.budget.highest
        found = []
        for size, _ in self._stages(ceiling):
            if size <= SMALLEST_BUDGET:
                break
            if size <= ceiling:
                found.append(size)
                ceiling = size - 1
        return [SMALLEST_BUDGET, *reversed(found)]

    def _stages(self, budget: int) -> Iterator[tuple[int, _Rung]]:
        """Each stage with its size, passing over those whose data alone is over `budget`."""
        for kept, item_bytes in self._trimming.steps(budget - self._hollow_bytes):
            stage = self._top._replace(kept=kept)
            yield self._size(stage) + item_bytes, stage
        for stage in self._lower_rungs():
            yield self._size(stage), stage

    def _lower_rungs(self) -> Iterator[_Rung]:
        result = self._result
        stage = self._top._replace(kept=self._trimming.emptied)
        for size in _STDERR_BYTES:
            yield (stage := stage._replace(stderr_bytes=size))
        if result.data not in (None, self.format.no_data):
            yield (stage := stage._replace(data_dropped=True))
        while stage.issues:
            yield (stage := stage._replace(issues=stage.issues - 1))
        if result.error and len(result.error) > 1:
            yield (stage := stage._replace(bare_error=True))
        yield (stage := stage._replace(bare_execution=True))
        for size in _SUMMARY_BYTES:
            yield (stage := stage._replace(summary_bytes=size))
        yield stage._replace(bare_truncation=True, bare_error=bool(result.error))

    def _size(self, stage: _Rung) -> int:
        """Without the items of previews."""
        contents = self._contents(stage, None if stage.data_dropped else self._hollow)
        return len(orjson.dumps(self.format.document(contents)))

    def _contents(self, stage: _Rung, data: Any) -> Contents:
        result = self._result
        extracts = list(self._extracts(stage))
        items = next((each for each, _ in extracts if each.path == self.format.items_path), None)
        lossy = [each for each, lost in extracts if lost and each is not items]
        omitted = [] if stage.bare_truncation else lossy[:_MOST_OMITTED]
        task = None
        if result.counters is not None:
            counters = {**result.counters, "OmittedIssues": result.issue_count - stage.issues}
            task = TaskContents(
                counters, result.issues[: stage.issues], next(iter(result.issues), None)
            )
        return Contents(
            command=result.command,
            namespace=result.namespace,
            summary=clip(result.summary, stage.summary_bytes)
            if stage.summary_bytes
            else result.summary,
            outcome=result.outcome,
            code=result.code,
            data=data,
            data_dropped=stage.data_dropped,
            declared_complete=result.declared_complete,
            execution=result.essentials if stage.bare_execution else result.execution,
            error=self._error(stage),
            reasons=self._reasons(stage),
            items=items,
            omitted=omitted,
            more_omitted=len(lossy) - len(omitted),
            task=task,
        )

    def _extracts(self, stage: _Rung) -> Iterator[tuple[ListCount, bool]]:
        """Each preview that still has a place, and whether it has lost items."""
        for index, preview in enumerate(self._result.previews):
            path: Path | None = preview.path
            kept = stage.kept.get(index, len(preview.items))
            if preview.outer is not None:
                path = self._trimming.relocate(preview.path, preview.outer, stage.kept)
            if path:
                total = preview.total if self._result.complete and preview.counted else None
                yield ListCount(path, kept, total), kept < preview.total

    def _error(self, stage: _Rung) -> dict[str, Any] | None:
        error = self._result.error
        if error and stage.bare_error:
            return {"Code": error["Code"], "DetailsOmitted": True}
        if error and stage.stderr_bytes and isinstance(error.get("Stderr"), str):
            return {**error, "Stderr": clip(error["Stderr"], stage.stderr_bytes, keep="last")}
        return error

    def _reasons(self, stage: _Rung) -> tuple[str, ...]:
        result = self._result
        reasons = list(result.reasons)
        if stage.bare_truncation:
            reasons = [reason for reason in reasons if reason in codes.ENGINE_REASONS]
        if stage != self._top:
            reasons.append(codes.OUTPUT_BUDGET)
        if result.counters is not None:
            if stage.issues < result.issue_count:
                reasons.append(codes.TASK_ISSUE_LIMIT)
            if stage.kept != self._top.kept or stage.data_dropped:
                reasons.append(codes.TASK_ITEM_LIMIT)
        return ordered_reasons(reasons)

    def _cuts(self, stage: _Rung, contents: Contents) -> Iterator[Cut]:
        result, format = self._result, self.format

        def taken(path: Path, unit: Any, amount: int, removed: Any, at_start: bool = False) -> Cut:
            size = json_bytes(removed) if unit == "character" else len(orjson.dumps(removed))
            return Cut(path, codes.OUTPUT_BUDGET, unit, amount, size, removed, at_start)

        if stage.data_dropped:
            yield taken(format.data_path, "value", 1, result.data)
        else:
            for index, count in stage.kept.items():
                preview, span = result.previews[index], self._trimming.span(index, count)
                if gone := preview.items[: span.start] + preview.items[span.stop :]:
                    yield taken(preview.path, "item", len(gone), gone, preview.keep == "last")
        yield from self._surviving_field_cuts(stage)
        if gone_issues := [step.name for step in result.issues[stage.issues :]]:
            yield taken(format.issues_path, "item", len(gone_issues), gone_issues)
        if unlisted := result.issue_count - len(result.issues):
            yield Cut(format.issues_path, codes.TASK_ISSUE_LIMIT, "item", unlisted)
        for path, whole, shown in (
            (format.error_path, result.error, contents.error),
            (format.execution_path, result.execution, contents.execution),
        ):
            gone_keys = {
                key: value for key, value in (whole or {}).items() if key not in (shown or {})
            }
            if path and gone_keys:
                yield taken(path, "key", len(gone_keys), gone_keys)
        if (
            result.error
            and contents.error
            and not stage.bare_error
            and contents.error != result.error
        ):
            start = result.error["Stderr"][: 1 - len(contents.error["Stderr"]) or None]
            yield taken(format.stderr_path, "character", len(start), start, at_start=True)
        if format.summary_path and contents.summary != result.summary:
            rest = result.summary[len(contents.summary) - 1 :]
            yield taken(format.summary_path, "character", len(rest), rest)

    def _surviving_field_cuts(self, stage: _Rung) -> Iterator[Cut]:
        """The sanitizer's cuts, less those in parts that the budget then took whole."""
        outermost = {self._result.previews[index].path: index for index in stage.kept}
        taken = {
            self.format.data_path: stage.data_dropped,
            self.format.error_path: stage.bare_error,
            self.format.execution_path: stage.bare_execution,
        }
        for cut in self._result.cuts:
            if taken.get(cut.path[:1]):
                continue
            holders = (outermost.get(cut.path[:depth]) for depth in range(1, len(cut.path)))
            outer = next((index for index in holders if index is not None), None)
            path = (
                cut.path if outer is None else self._trimming.relocate(cut.path, outer, stage.kept)
            )
            if path:
                yield cut._replace(path=path)


def check_budget(format: Format, budget: int) -> int:
    try:
        return format.budget.check(budget)
    except InvalidRequest as error:
        raise InvalidRequest(f"In the {format.name} format, {error}") from None
