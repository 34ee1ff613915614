"""What an envelope left out and why, in words for a reader who knows none of our codes."""

from collections.abc import Callable
from typing import NamedTuple

from engine.envelope.advice import reason_in_words
from engine.envelope.contents import SKIPPED, Cut, omitted_path
from engine.envelope.ladder import Envelope
from engine.envelope.verdict import shows_redaction
from engine.redaction.spans import REDACTED
from engine.result import codes
from workbench.reports.outline import OutlineLine, describe_loss
from workbench.wording import counted, visible

_WHY = {
    codes.OUTPUT_BUDGET: "did not fit the budget",
    codes.FIELD_LIMIT: "past the most that one value may hold, at any budget",
    codes.SENSITIVE_DATA: f"replaced by {REDACTED}",
    codes.TASK_ISSUE_LIMIT: "only the worst steps are listed",
    SKIPPED: "skipped on request",
}


class Omission(NamedTuple):
    """Cuts of one kind, at one place or at the same place in many items."""

    key: str  # as `group_of` gives it; empty where no line of the envelope stands for it
    where: str
    what: str
    why: str


def omissions(envelope: Envelope, quote: Callable[[str], str] = visible) -> list[Omission]:
    """`quote` is applied to the words that come from the run."""
    groups: dict[str, list[Cut]] = {}
    for cut in envelope.cuts:
        groups.setdefault(group_of(cut), []).append(cut)
    found = []
    for key, (first, *others) in groups.items():
        cuts = [first, *others]
        size = None if first.size is None else sum(cut.size or 0 for cut in cuts)
        what = describe_loss(first._replace(amount=sum(cut.amount for cut in cuts), size=size))
        where = _any_item(first) if others else omitted_path(first.path)
        places = f" in {counted(len(cuts), 'place')}" if others else ""
        found.append(Omission(key, quote(where), what + places, _why(first, envelope)))
    explained = {cut.reason for cut in envelope.cuts}
    if envelope.contents.lossy:
        explained |= {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT}
    reasons = [*envelope.contents.reasons, *[codes.SENSITIVE_DATA] * shows_redaction(envelope)]
    unplaced = (reason for reason in dict.fromkeys(reasons) if reason not in explained)
    return [*found, *(Omission("", "", "", reason_in_words(each, quote)) for each in unplaced)]


def in_plain_words(line: OutlineLine, envelope: Envelope) -> str:
    """A line's text, with a note's code spelled out."""
    if line.cut and line.kind == "note":
        return f"{describe_loss(line.cut)}, {_why(line.cut, envelope)}"
    return line.text


def group_of(cut: Cut) -> str:
    return f"{cut.reason} {cut.unit} {_any_item(cut)}"


def _why(cut: Cut, envelope: Envelope) -> str:
    if cut.reason != codes.ITEM_LIMIT:
        return _WHY[cut.reason]
    count = next((each for each in envelope.contents.lossy if each.path == cut.path), None)
    if count and count.at_max_items:
        return f"only counted: a list keeps at most {count.kept + count.over_budget:,} (max-items)"
    return "only counted: the companion chose not to keep them"


def _any_item(cut: Cut) -> str:
    path = (part if isinstance(part, str) else 0 for part in cut.path)
    return omitted_path(tuple(path)).replace("[0]", "[*]")
