"""The three questions that a reader has of an envelope, answered in words, and what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.contents import Contents, ListCount, omitted_path
from engine.envelope.ladder import Envelope
from engine.redaction.spans import REDACTED
from engine.result import codes
from engine.result.limits import MAX_ITEMS

_MOST_LISTS = 8
# Reasons that say only that examples or details are missing.
_SIZE_REASONS = {
    *(codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT, codes.OUTPUT_BUDGET, codes.FIELD_LIMIT),
    *(codes.SENSITIVE_DATA, codes.UNSUPPORTED_ENCODING, codes.TASK_ISSUE_LIMIT),
}


class Judgement(NamedTuple):
    good: bool | None  # None: neither good nor bad, but worth knowing
    words: str


class Verdict(NamedTuple):
    analysis: Judgement  # Was the output fully analysed?
    answer: Judgement  # Does the data say that it answers the request?
    budget: Judgement  # Did the answer survive the budget?
    next_step: str


def verdict_of(envelope: Envelope, quote: Callable[[str], str] = str) -> Verdict:
    """`quote` is applied to the words that come from the run: codes and the names of lists."""
    contents = envelope.contents
    if _analysed(contents):
        analysis = Judgement(True, "Analysis complete")
    else:
        code = f": {quote(contents.error['Code'])}" if contents.error else ""
        analysis = Judgement(False, f"Analysis incomplete{code}")
    answer = {
        True: Judgement(True, "Answer complete"),
        False: Judgement(False, "Answer incomplete"),
        None: Judgement(None, "Answer not declared"),
    }[contents.declared_complete]
    return Verdict(analysis, answer, _survival(contents, quote), _advice(envelope))


def shows_redaction(envelope: Envelope) -> bool:
    """A recording is redacted when it is saved, so its replay has the marks and not the reason."""
    return codes.SENSITIVE_DATA in envelope.contents.reasons or REDACTED.encode() in envelope.text


def _analysed(contents: Contents) -> bool:
    return contents.outcome == codes.SUCCESS and bool(contents.execution["AnalysisComplete"])


def _survival(contents: Contents, quote: Callable[[str], str]) -> Judgement:
    if contents.data_dropped:
        return Judgement(False, "Data dropped by the budget")
    if lossy := contents.lossy:
        losses = [
            f"{_count(each)}{'' if index else ' examples sent'} in "
            f"{quote(omitted_path(each.path[1:] or each.path))} ({_causes(each)})"
            for index, each in enumerate(lossy[:_MOST_LISTS])
        ]
        if (more := len(lossy) - _MOST_LISTS) > 0:
            losses.append(f"and {more:,} more")
        return Judgement(None, "; ".join(losses))
    if codes.OUTPUT_BUDGET in contents.reasons:
        return Judgement(None, "Details cut by the budget")
    return Judgement(True, "Fits the budget")


def _count(count: ListCount) -> str:
    return f"{count.kept:,}" if count.total is None else f"{count.kept:,} of {count.total:,}"


def _causes(count: ListCount) -> str:
    causes = {
        "--skip": count.skipped,
        "max-items" if count.at_max_items else "the companion's limit": count.never_held,
        "budget": count.over_budget,
    }
    return ", ".join(cause for cause, lost in causes.items() if lost)


def _advice(envelope: Envelope) -> str:
    """An envelope's own advice, less what cannot be followed at this budget and these limits."""
    contents = envelope.contents
    whole = _analysed(contents) and contents.declared_complete is not False
    if contents.outcome == codes.SUCCESS and contents.data_dropped and not envelope.can_grow:
        advice = "No budget holds the data. Put long lists in a Preview, or map it smaller."
    elif contents.data_dropped or not whole or not _SIZE_REASONS.issuperset(contents.reasons):
        advice = next_step(contents)
    elif contents.lossy or codes.OUTPUT_BUDGET in contents.reasons:
        advice = f"The count is exact: no rerun needed. {_way_to_more(envelope)}"
    elif not contents.reasons and shows_redaction(envelope):
        return "A secret was redacted when this was recorded. Nothing else was left out."
    else:
        advice = next_step(contents)
    unsaid = shows_redaction(envelope) and "redacted" not in advice
    return f"{advice} A secret was redacted." if unsaid else advice


def _way_to_more(envelope: Envelope) -> str:
    lossy = envelope.contents.lossy
    more = "For more examples" if lossy else "For more detail"
    if envelope.can_grow:
        return f"{more}, raise the budget."
    if codes.OUTPUT_BUDGET in envelope.contents.reasons:
        return f"No budget shows more. {more}, narrow the request."
    if any(e.never_held and e.at_max_items and e.kept < MAX_ITEMS.highest for e in lossy):
        return f"{more}, raise max-items."
    if any(each.never_held for each in lossy):
        return f"No setting keeps more. {more}, narrow the request."
    return "For the items that were skipped, leave out --skip."
