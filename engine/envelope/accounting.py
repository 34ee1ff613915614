"""Lists every cut in an envelope: those that its rung of the ladder made, and the sanitizer's."""

from collections.abc import Iterator
from typing import Any

from engine.envelope.contents import Contents
from engine.envelope.cut import Cut, Path
from engine.envelope.layout import Layout
from engine.envelope.portions import Version
from engine.envelope.rung import Rung
from engine.envelope.sanitized import SanitizedResult
from engine.result import codes
from engine.result.clipping import json_bytes
from engine.result.compact_json import compact_json

_NEXT_BACK = 3

# The items that each outermost preview shows, by its path and then by their positions in it.
Sent = dict[Path, dict[int, Version]]


def cuts_of(
    result: SanitizedResult, layout: Layout, rung: Rung, contents: Contents, sent: Sent
) -> Iterator[Cut]:
    format = result.format
    if rung.data_dropped:
        yield _taken(format.data_path, "value", 1, result.data)
    else:
        yield from _item_cuts(layout, sent)
    yield from _surviving_field_cuts(result, rung, sent)
    if gone_issues := [step.name for step in result.issues[rung.issues :]]:
        yield _taken(format.issues_path, "item", len(gone_issues), gone_issues)
    if unlisted := result.issue_count - len(result.issues):
        yield Cut(format.issues_path, codes.TASK_ISSUE_LIMIT, "item", unlisted)
    for path, whole, shown in (
        (format.error_path, result.error, contents.error),
        (format.execution_path, result.execution, contents.execution),
    ):
        gone_keys = {key: value for key, value in (whole or {}).items() if key not in (shown or {})}
        if path and gone_keys:
            yield _taken(path, "key", len(gone_keys), gone_keys)
    if result.error and contents.error and not rung.bare_error and contents.error != result.error:
        start = result.error["Stderr"][: 1 - len(contents.error["Stderr"]) or None]
        yield _taken(format.stderr_path, "character", len(start), start, at_start=True)
    if format.summary_path and contents.summary != result.summary:
        rest = result.summary[len(contents.summary) - 1 :]
        yield _taken(format.summary_path, "character", len(rest), rest)
    if contents.notices != result.notices:
        yield _taken(format.notices_path, "value", 1, result.notices)


def _taken(path: Path, unit: Any, amount: int, removed: Any, at_start: bool = False) -> Cut:
    size = json_bytes(removed) if unit == "character" else len(compact_json(removed))
    return Cut(path, codes.OUTPUT_BUDGET, unit, amount, size, removed, at_start)


def _item_cuts(layout: Layout, sent: Sent) -> Iterator[Cut]:
    for number, portions in sorted(layout.portions.items()):
        preview = portions.preview
        shown = sent[preview.path]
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


def _surviving_field_cuts(result: SanitizedResult, rung: Rung, sent: Sent) -> Iterator[Cut]:
    """The sanitizer's cuts, less those in parts that the budget then took whole."""
    format = result.format
    taken = {
        format.data_path: rung.data_dropped,
        format.error_path: rung.bare_error,
        format.execution_path: rung.bare_execution,
    }
    indexes = {path: {at: index for index, at in enumerate(shown)} for path, shown in sent.items()}
    for cut in result.cuts:
        if taken.get(cut.path[:1]):
            continue
        depth = next((n for n in range(1, len(cut.path)) if cut.path[:n] in indexes), None)
        if depth is None:
            yield cut
        elif (index := indexes[cut.path[:depth]].get(int(cut.path[depth]))) is not None:
            yield cut._replace(path=(*cut.path[:depth], index, *cut.path[depth + 1 :]))
