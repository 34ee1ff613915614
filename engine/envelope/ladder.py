"""Fits a result to a budget, in any format, and lists what that cut.

The ladder is one fixed sequence of rungs, each showing less than the one before, and an envelope
is the first rung that fits. So a larger budget never shows less, and the same call always gives
the same bytes. The last rung holds only fields of bounded size, and fits the smallest budget.

On the upper rungs, previews give up their items: the lowest priority first, and among equals the
preview with the most bytes. Sizes are kept by arithmetic, so that trying a step costs the same
however large the data is.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

from engine.envelope.contents import Contents, Kept, Rung
from engine.envelope.cuts import Cut, Path, as_sent
from engine.envelope.json_formats import JsonLayout
from engine.envelope.layout import Layout, Portions
from engine.envelope.sanitize import SanitizedResult
from engine.result import codes
from engine.result.clipping import compact_json, json_bytes
from engine.result.limits import SMALLEST_BUDGET

_NEXT_BACK = 3
_STDERR_BYTES = (256, 128, 64)
_SUMMARY_BYTES = (256, 160, 112, 72)  # the shortest still holds a whole code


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

    def __init__(self, portions: dict[Path, Portions]) -> None:
        self.untrimmed: Kept = {path: each.whole for path, each in portions.items()}
        self.emptied: Kept = dict.fromkeys(portions, 0)
        # A step can make a list smaller, as when a short line closes a gap. Sorting by the largest
        # size so far keeps each preview's steps in their order.
        steps = sorted(
            (each.preview.priority, -size, index, -step, path)
            for index, (path, each) in enumerate(portions.items())
            for step, size in enumerate(accumulate(each.sizes[1:], max), 1)
        )
        self._order = [step[-1] for step in steps]  # the preview that gives way at each step
        changes = (
            portions[path].sizes[-back - 1] - portions[path].sizes[-back]
            for _, _, _, back, path in steps
        )
        whole = sum(each.sizes[-1] for each in portions.values())
        self._bytes = list(accumulate(changes, initial=whole))  # before each step, and after all

    def steps(self, most_bytes: int) -> Iterator[tuple[Kept, int]]:
        """Each state with its previews' bytes, from the first in which they fit `most_bytes`."""
        end = len(self._bytes)
        first = next((step for step, size in enumerate(self._bytes) if size <= most_bytes), end)
        given_up = Counter(self._order[:first])
        kept = {path: whole - given_up[path] for path, whole in self.untrimmed.items()}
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
        rung, portions = ladder.first_that_fits(budget), ladder.layout.portions
        # The items that each outermost preview shows, by its path and then by their positions.
        self._sent = {path: portions[path].shown(step) for path, step in rung.kept.items()}
        lists = {path: [each.item for each in sent.values()] for path, sent in self._sent.items()}
        self.contents = ladder.contents(rung, ladder.result.data_with(lists))
        self.document, self.line_paths = ladder.layout.write(self.contents)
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

    def _data_cuts(self) -> Iterator[Cut]:
        layout, result = self._ladder.layout, self._ladder.result
        if self.contents.data_dropped:
            yield _taken(result.format.data_path, "value", 1, result.data)
            return
        for preview in result.outermost:
            shown = self._sent[preview.path]
            if best_first := preview.best_first[len(shown) :]:
                positions = tuple(sorted(best_first))
                yield Cut(
                    preview.path,
                    codes.OUTPUT_BUDGET,
                    "item",
                    len(positions),
                    size=layout.item_bytes(preview, positions),
                    removed=[preview[at] for at in positions],
                    at_start=preview.keep == "last",
                    positions=positions,
                    next_back=tuple(sorted(best_first[:_NEXT_BACK])),
                )
            for index, version in enumerate(shown.values()):
                if version.cut:
                    yield version.cut._replace(path=(*preview.path, index, *version.cut.path))

    def _field_cuts(self) -> Iterator[Cut]:
        """The sanitizer's cuts, less those in parts that the budget then took whole."""
        format, rung = self._ladder.format, self.contents.rung
        taken: dict[Path | None, bool] = {
            format.data_path: rung.data_dropped,
            format.error_path: rung.bare_error,
            format.execution_path: rung.bare_execution,
        }
        sent = self.positions
        for cut in self._ladder.result.cuts:
            if not taken.get(cut.path[:1]) and (path := as_sent(cut.path, sent)) is not None:
                yield cut._replace(path=path)

    def _other_cuts(self) -> Iterator[Cut]:
        result, format, contents = self._ladder.result, self._ladder.format, self.contents
        if gone_issues := [step.name for step in result.issues[contents.rung.issues :]]:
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
        if error_sent != error and not contents.rung.bare_error:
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


class Ladder:
    """Sanitizing and measuring are done once, so that `fit` is quick enough to follow a slider."""

    _largest: Rung | None = None
    _is_finding_largest = False

    def __init__(self, result: SanitizedResult) -> None:
        self.result, self.format = result, result.format

    # The app holds a ladder for each format, and looks at one: the others are never measured.
    @cached_property
    def layout(self) -> Layout:
        if self.format.is_json:
            return JsonLayout(self.result)
        from engine.envelope.text_layout import TextLayout  # a JSON envelope starts without it

        return TextLayout(self.result)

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

    def fit(self, budget: int) -> Envelope:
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
        return self.layout.frame_bytes(self.contents(rung, self.result.hollow_data))

    def contents(self, rung: Rung, data: Any) -> Contents:
        shown = {path: self.layout.portions[path].counts[step] for path, step in rung.kept.items()}
        is_trimmed = rung.kept != self._trimming.untrimmed
        return Contents(self.result, rung, data, shown, is_trimmed, partial(self.can_grow, rung))
