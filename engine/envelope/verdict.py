"""The three questions that a reader has of an envelope, answered in words, and what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.contents import Contents, ListCount, omitted_path
from engine.envelope.ladder import Envelope
from engine.redaction.spans import REDACTED
from engine.result import codes

_MOST_LISTS = 8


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
    contents = envelope.contents
    if _analysed(contents) and not contents.reasons and shows_redaction(envelope):
        return "A secret was redacted when this was recorded. Nothing else was left out."
    advice = next_step(contents._replace(can_grow=envelope.can_grow))
    unsaid = shows_redaction(envelope) and "redacted" not in advice
    return f"{advice} A secret was redacted." if unsaid else advice
