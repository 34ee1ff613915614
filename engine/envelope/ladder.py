"""Fits a result to a budget, in any format, and lists what that cut.

The ladder is one fixed sequence of rungs, each showing less than the one before, and an envelope
is the first rung that fits. So a larger budget never shows less, and the same call always gives
the same bytes. The last rung holds only fields of bounded size, and fits the smallest budget.

On the upper rungs, previews give up their items: the lowest priority first, and among equals the
preview with the most bytes. Sizes are kept by arithmetic, so that trying a step costs the same
however large the data is.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from engine.envelope.contents import Contents, Cut, ListCount, Path, Recall, TaskContents
from engine.envelope.layout import Format, Kept, Layout, Portions
from engine.envelope.sanitize import SanitizedResult
from engine.result import codes
from engine.result.clipping import clip, compact_json, json_bytes
from engine.result.limits import SMALLEST_BUDGET
from engine.result.result import Result, ordered_reasons

DEFAULT_NAMESPACE = "workbench"

_MOST_OMITTED = 3
_NEXT_BACK = 3
# The kept run has these changes too, so it has nothing more to give.
_NOT_RECALLABLE = (codes.SENSITIVE_DATA, codes.UNSUPPORTED_ENCODING)
_STDERR_BYTES = (256, 128, 64)
_SUMMARY_BYTES = (256, 160, 112, 72)  # the shortest still holds a whole code


class Rung(NamedTuple):
    kept: Kept
    issues: int
    stderr_bytes: int | None = None
    data_dropped: bool = False
    bare_error: bool = False
    bare_execution: bool = False
    bare_truncation: bool = False
    summary_bytes: int | None = None  # and those of each notice


def lower_rungs(result: SanitizedResult, emptied: Kept) -> Iterator[Rung]:
    """Those below the one at which every preview is empty."""
    rung = Rung(emptied, len(result.issues))
    for size in _STDERR_BYTES:
        yield (rung := rung._replace(stderr_bytes=size))
    if result.data not in (None, result.format.no_data):
        yield (rung := rung._replace(data_dropped=True))
    while rung.issues:
        yield (rung := rung._replace(issues=rung.issues - 1))
    if result.error and len(result.error) > 1:
        yield (rung := rung._replace(bare_error=True))
    yield (rung := rung._replace(bare_execution=True))
    for size in _SUMMARY_BYTES:
        yield (rung := rung._replace(summary_bytes=size))
    yield rung._replace(bare_truncation=True, bare_error=bool(result.error))


class Trimming:
    """A preview inside another goes with the item that holds it: only the outermost are trimmed."""

    def __init__(self, portions: dict[int, Portions]) -> None:
        self.untrimmed: Kept = {index: each.whole for index, each in portions.items()}
        self.emptied: Kept = dict.fromkeys(portions, 0)
        # A step can make a list smaller, as when a short line closes a gap. Sorting by the largest
        # size so far keeps each preview's steps in their order.
        steps = sorted(
            (each.preview.priority, -size, index, -step)
            for index, each in portions.items()
            for step, size in enumerate(accumulate(each.sizes[1:], max), 1)
        )
        self._order = [index for _, _, index, _ in steps]  # the preview that gives way at each step
        changes = (
            portions[index].sizes[-back - 1] - portions[index].sizes[-back]
            for _, _, index, back in steps
        )
        whole = sum(each.sizes[-1] for each in portions.values())
        self._bytes = list(accumulate(changes, initial=whole))  # before each step, and after all

    def steps(self, most_bytes: int) -> Iterator[tuple[Kept, int]]:
        """Each state with its previews' bytes, from the first in which they fit `most_bytes`."""
        end = len(self._bytes)
        first = next((step for step, size in enumerate(self._bytes) if size <= most_bytes), end)
        given_up = Counter(self._order[:first])
        kept = {index: whole - given_up[index] for index, whole in self.untrimmed.items()}
        for step in range(first, end):
            yield dict(kept), self._bytes[step]
            if step < len(self._order):
                kept[self._order[step]] -= 1


class Envelope:
    """A result within one budget. What only the app and reports need is worked out when they ask.

    `text` is the bytes to send, and `printed` adds the last newline. `document` is the JSON value,
    or in text the list of lines, and then `line_paths` holds the part that each line shows.
    """

    is_whole_output = False

    def __init__(self, ladder: "Ladder", budget: int) -> None:
        self.format, self.budget = ladder.format.name, budget
        self._ladder = ladder
        self._rung = rung = ladder.first_that_fits(budget)
        # The items that each outermost preview shows, by its path and then by their positions.
        self._sent = {
            portions.preview.path: portions.shown(rung.kept[index])
            for index, portions in ladder.layout.portions.items()
        }
        lists = {path: [each.item for each in sent.values()] for path, sent in self._sent.items()}
        self.contents = ladder.contents(rung, ladder.result.data_with(lists))
        self.document, self.line_paths = ladder.layout.write(self.contents, rung.kept)
        self.text = ladder.format.encode(self.document)
        self.printed = self.text + b"\n"

    @cached_property
    def cuts(self) -> list[Cut]:
        """All that it lacks, whether the budget took that or no budget would bring it back."""
        return [*self._data_cuts(), *self._field_cuts(), *self._other_cuts()]

    @property
    def positions(self) -> dict[Path, list[int]]:
        """Of the items sent, in each outermost preview."""
        return {path: list(sent) for path, sent in self._sent.items()}

    @property
    def can_grow(self) -> bool:
        """Whether some larger budget shows more."""
        return self._ladder.can_grow(self._rung)

    def _data_cuts(self) -> Iterator[Cut]:
        layout, result = self._ladder.layout, self._ladder.result
        if self._rung.data_dropped:
            yield _taken(result.format.data_path, "value", 1, result.data)
            return
        for number, portions in sorted(layout.portions.items()):
            preview = portions.preview
            shown = self._sent[preview.path]
            if best_first := preview.best_first[len(shown) :]:
                positions = tuple(sorted(best_first))
                yield Cut(
                    preview.path,
                    codes.OUTPUT_BUDGET,
                    "item",
                    len(positions),
                    size=layout.item_bytes(number, positions),
                    removed=[preview.items[at] for at in positions],
                    at_start=preview.keep == "last",
                    positions=positions,
                    next_back=tuple(sorted(best_first[:_NEXT_BACK])),
                )
            for index, version in enumerate(shown.values()):
                if version.cut:
                    yield version.cut._replace(path=(*preview.path, index, *version.cut.path))

    def _field_cuts(self) -> Iterator[Cut]:
        """The sanitizer's cuts, less those in parts that the budget then took whole."""
        format, rung = self._ladder.format, self._rung
        taken = {
            format.data_path: rung.data_dropped,
            format.error_path: rung.bare_error,
            format.execution_path: rung.bare_execution,
        }
        sent = self.positions
        for cut in self._ladder.result.cuts:
            if not taken.get(cut.path[:1]) and (path := _as_sent(cut.path, sent)) is not None:
                yield cut._replace(path=path)

    def _other_cuts(self) -> Iterator[Cut]:
        result, format, contents = self._ladder.result, self._ladder.format, self.contents
        if gone_issues := [step.name for step in result.issues[self._rung.issues :]]:
            yield _taken(format.issues_path, "item", len(gone_issues), gone_issues)
        if unlisted := result.issue_count - len(result.issues):
            yield Cut(format.issues_path, codes.TASK_ISSUE_LIMIT, "item", unlisted)
        error, error_sent = result.error or {}, contents.error or {}
        for path, whole, shown in (
            (format.error_path, error, error_sent),
            (format.execution_path, result.execution, contents.execution),
        ):
            if path and (gone := {key: whole[key] for key in whole if key not in shown}):
                yield _taken(path, "key", len(gone), gone)
        if error_sent != error and not self._rung.bare_error:
            start = error["Stderr"][: 1 - len(error_sent["Stderr"]) or None]
            yield _taken(format.stderr_path, "character", len(start), start, at_start=True)
        if format.summary_path and contents.summary != result.summary:
            rest = result.summary[len(contents.summary) - 1 :]
            yield _taken(format.summary_path, "character", len(rest), rest)
        if contents.notices != result.notices:
            yield _taken(format.notices_path, "value", 1, result.notices)


def _taken(path: Path, unit: Any, amount: int, removed: Any, at_start: bool = False) -> Cut:
    size = json_bytes(removed) if unit == "character" else len(compact_json(removed))
    return Cut(path, codes.OUTPUT_BUDGET, unit, amount, size, removed, at_start)


def _as_sent(path: Path, sent: dict[Path, list[int]]) -> Path | None:
    """Where a part of the result stands in an envelope. None if it is in an item that was cut.

    `sent` holds the positions of the items that each outermost preview shows, rising.
    """
    for depth in range(1, len(path)):
        if (positions := sent.get(path[:depth])) is not None:
            index = bisect_left(positions, int(path[depth]))
            is_sent = positions[index : index + 1] == [path[depth]]
            return (*path[:depth], index, *path[depth + 1 :]) if is_sent else None
    return path


class Ladder:
    """Sanitizing and measuring are done once, so that `fit` is quick enough to follow a slider.

    `run_id` names the kept run that holds what is left out. `notices` are the caller's sentences.
    """

    _largest: Rung | None = None
    _is_finding_largest = False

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
    def _lower_rungs(self) -> list[Rung]:
        return list(lower_rungs(self.result, self._trimming.emptied))

    @property
    def largest(self) -> Rung:
        """The rung of the largest budget. It is measured with the advice that it gives itself."""
        if self._largest is None:
            self._is_finding_largest = True
            self._largest = self.first_that_fits(self.format.budget.highest)
            self._is_finding_largest = False
        return self._largest

    def fit(self, budget: int | None = None) -> Envelope:
        return Envelope(self, self.format.checked(budget))

    def can_grow(self, rung: Rung) -> bool:
        """Whether a larger budget shows more than this rung does."""

        def depth(each: Rung) -> tuple[int, int]:
            is_lower = each.stderr_bytes is not None
            return -sum(each.kept.values()), self._lower_rungs.index(each) if is_lower else -1

        return not self._is_finding_largest and depth(rung) > depth(self.largest)

    def budgets(self) -> list[int]:
        """The smallest legal budget, then each one at which the envelope changes, rising."""
        ceiling = self.format.budget.highest
        found = []
        for size, _ in self.rungs(ceiling):
            if size <= SMALLEST_BUDGET:
                break
            if size <= ceiling:
                found.append(size)
                ceiling = size - 1
        return [SMALLEST_BUDGET, *reversed(found)]

    def first_that_fits(self, budget: int) -> Rung:
        return next(rung for size, rung in self.rungs(budget) if size <= budget)

    def rungs(self, budget: int) -> Iterator[tuple[int, Rung]]:
        """Each rung with its size, passing over the first ones, whose data alone is too large."""
        layout = self.layout
        for kept, list_bytes in self._trimming.steps(budget - layout.least_bytes):
            rung = Rung(kept, len(self.result.issues))
            yield self._frame_bytes(rung) + list_bytes, rung
        empty_lists = sum(each.sizes[0] for each in layout.portions.values())
        for rung in self._lower_rungs:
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
            recall=_recall(result, self._run_id, kept, reasons) if self._run_id else None,
            notices=notices,
            can_grow=self.format.gives_advice and self.can_grow(rung),
        )

    def _list_counts(self, rung: Rung) -> Iterator[ListCount]:
        """Each outermost preview, and those within the items sent that have something to say."""
        result, portions = self.result, self.layout.portions
        sent: dict[Path, list[int]] = {}
        for index, preview in enumerate(result.previews):
            path: Path | None = preview.path
            kept = held = len(preview.items)
            if preview.outer is None:
                kept = portions[index].counts[rung.kept[index]]
            elif held == preview.total and path != self.format.items_path:
                continue
            else:
                holder = result.previews[preview.outer]
                if holder.path not in sent:
                    count = portions[preview.outer].counts[rung.kept[preview.outer]]
                    sent[holder.path] = sorted(holder.best_first[:count])
                path = _as_sent(preview.path, sent)
            if path is None:
                continue
            yield ListCount(
                path,
                kept,
                total=preview.total if result.complete and preview.counted else None,
                skipped=preview.skipped,
                over_budget=held - kept,
                never_held=preview.total - preview.skipped - held,
                at_max_items=result.max_items in (held, None),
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


def _recall(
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
