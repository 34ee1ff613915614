"""Differences between two envelopes, as lines for a pane."""

from difflib import SequenceMatcher
from itertools import zip_longest

from engine.fixtures.check import Mismatch
from engine.fixtures.difference import Difference
from workbench.reports.check_report import sides
from workbench.widgets.envelope_pane import paint_json
from workbench.widgets.pane import PaneLine

_MOST_DIFFERENCES = 200


def difference_entries(differences: list[Difference], wraps: bool = True) -> list[PaneLine]:
    entries = []
    for difference in differences[:_MOST_DIFFERENCES]:
        old, new = sides(difference)
        where = "! " * difference.changes_verdict + difference.where
        entries.append(
            PaneLine([(where, "name"), "  ", (old, "bad"), " → ", (new, "good")], wraps=wraps)
        )
    if (more := len(differences) - _MOST_DIFFERENCES) > 0:
        entries.append(PaneLine([(f"and {more:,} more", "dim")]))
    return entries


def mismatch_entries(mismatch: Mismatch) -> list[PaneLine]:
    if mismatch.unreadable:
        return [PaneLine([(mismatch.unreadable, "bad")])]
    return difference_entries(mismatch.differences)


def side_by_side(mismatch: Mismatch) -> tuple[list[PaneLine], list[PaneLine], int]:
    """Both envelopes, padded so that their lines stay level, and the first line that differs."""
    old, new = (
        mismatch.pin.stored(document).decode().removesuffix("\n").split("\n")
        for document in (mismatch.expected, mismatch.actual)
    )
    left: list[PaneLine] = []
    right: list[PaneLine] = []
    changed = []
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old, new
    ).get_opcodes():
        for before, after in zip_longest(old[old_start:old_end], new[new_start:new_end]):
            if tag == "equal":
                left.append(PaneLine([f"  {before}"], wraps=False, painter=paint_json))
                right.append(left[-1])
            else:
                changed.append(len(left))
                left.append(PaneLine([(f"- {before}", "bad")] if before else [], wraps=False))
                right.append(PaneLine([(f"+ {after}", "good")] if after else [], wraps=False))
    return left, right, min(changed, default=0)
