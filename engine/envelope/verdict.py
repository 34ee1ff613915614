"""The three questions that a reader has of an envelope, answered in words, and what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.contents import Contents, ListCount
from engine.envelope.cuts import omitted_path
from engine.envelope.formats import ANSWER
from engine.envelope.ladder import Envelope
from engine.redaction.spans import REDACTED
from engine.result import codes
from engine.result.clipping import counted

_MOST_LISTS = 8
_COMPLETENESS = {True: "Answer complete", False: "Answer incomplete", None: "Answer not declared"}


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
    if contents.result.complete:
        analysis = Judgement(True, "Analysis complete")
    else:
        code = f": {quote(contents.error['Code'])}" if contents.error else ""
        analysis = Judgement(False, f"Analysis incomplete{code}")
    if envelope.format == ANSWER and contents.result.complete:
        is_complete: bool | None = (
            envelope.is_whole_output or contents.result.declared_complete is not False
        )
        budget, advice = _of_an_answer(envelope)
    else:
        is_complete = contents.result.declared_complete
        budget, advice = _survival(contents, quote), _advice(envelope)
    if shows_redaction(envelope) and "redacted" not in advice:
        advice += " A secret was redacted."
    return Verdict(analysis, Judgement(is_complete, _COMPLETENESS[is_complete]), budget, advice)


def shows_redaction(envelope: Envelope) -> bool:
    """A recording is redacted when it is saved, so its replay has the marks and not the reason."""
    return codes.SENSITIVE_DATA in envelope.contents.reasons or REDACTED.encode() in envelope.text


def _of_an_answer(envelope: Envelope) -> tuple[Judgement, str]:
    """An answer leaves out repeats on purpose, so only what the budget took is a loss."""
    contents, fits = envelope.contents, Judgement(True, "Fits the budget")
    if envelope.is_whole_output:
        return fits, "The output fits the budget, so the agent gets all of it."
    if contents.data_dropped:
        return _survival(contents, str), "Raise the budget to see any of it."
    if codes.OUTPUT_BUDGET not in contents.reasons:
        return fits, "Only repeats and noise are left out."
    lost = sum(each.over_budget for each in contents.lossy)
    cut = Judgement(None, f"{counted(lost, 'item') if lost else 'Details'} cut by the budget")
    return cut, "A larger budget shows more." if contents.can_grow() else "No budget shows more."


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
    if contents.result.complete and not contents.reasons and shows_redaction(envelope):
        return "A secret was redacted when this was recorded. Nothing else was left out."
    return next_step(contents)
