"""Differences between two envelopes, as lines for a pane."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from itertools import zip_longest

from engine.fixtures.changes import Change, with_changes
from engine.fixtures.check import Mismatch
from engine.fixtures.difference import Difference
from workbench.reports.check_report import Row, sides
from workbench.widgets.json_line import paint_json
from workbench.widgets.pane import PaneLine

_MOST_DIFFERENCES = 200


def difference_entries(differences: list[Difference], wraps: bool = True) -> list[PaneLine]:
    entries = [_line(each)._replace(wraps=wraps) for each in differences[:_MOST_DIFFERENCES]]
    if (more := len(differences) - _MOST_DIFFERENCES) > 0:
        entries.append(PaneLine([(f"and {more:,} more", "dim")]))
    return entries


def row_lines(rows: Iterable[Row]) -> list[PaneLine]:
    """The rows of `check`'s report, so that the app groups changes as the command line does."""
    rows = list(rows)
    shallowest = min((row.depth for row in rows), default=0)
    lines = []
    for depth, words, difference in rows:
        line = _line(difference, words) if difference else PaneLine([words])
        lines.append(line._replace(indent=2 * (depth - shallowest)))
    return lines


def side_by_side(
    mismatch: Mismatch, changes: Collection[Change]
) -> tuple[list[PaneLine], list[PaneLine], int]:
    """The envelope without and with the changes, line by line, and the first line that differs."""
    old, new = (
        [] if document is None else mismatch.pin.stored(document).decode().split("\n")[:-1]
        for document in (mismatch.expected, with_changes(mismatch, changes))
    )
    left: list[PaneLine] = []
    right: list[PaneLine] = []
    changed = []
    # In JSON, a line gains a comma when a new one follows it, and that is no change to it.
    comma = "," if mismatch.pin.suffix == ".json" else ""
    bare_old, bare_new = ([line.removesuffix(comma) for line in lines] for lines in (old, new))
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, bare_old, bare_new
    ).get_opcodes():
        for before, after in zip_longest(old[old_start:old_end], new[new_start:new_end]):
            if tag == "equal":
                left.append(PaneLine([f"  {before}"], wraps=False, painter=paint_json))
                right.append(PaneLine([f"  {after}"], wraps=False, painter=paint_json))
            else:
                changed.append(len(left))
                left.append(PaneLine([(f"- {before}", "bad")] if before else [], wraps=False))
                right.append(PaneLine([(f"+ {after}", "good")] if after else [], wraps=False))
    return left, right, min(changed, default=0)


def _line(difference: Difference, before: str = "") -> PaneLine:
    old, new = sides(difference)
    where = "! " * difference.changes_verdict + difference.where
    return PaneLine([(before, "dim"), (where, "name"), "  ", (old, "bad"), " → ", (new, "good")])
