"""The three questions that a reader has of an envelope, answered in words, and what to do next."""

from collections.abc import Callable
from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.contents import Contents, ListCount, omitted_path
from engine.envelope.formats import ANSWER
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
    if envelope.format == ANSWER and _analysed(contents):
        return _of_an_answer(envelope, analysis)
    return Verdict(analysis, answer, _survival(contents, quote), _advice(envelope))


def shows_redaction(envelope: Envelope) -> bool:
    """A recording is redacted when it is saved, so its replay has the marks and not the reason."""
    return codes.SENSITIVE_DATA in envelope.contents.reasons or REDACTED.encode() in envelope.text


def _of_an_answer(envelope: Envelope, analysis: Judgement) -> Verdict:
    """An answer leaves out repeats on purpose, so only what the budget took is a loss."""
    is_whole, contents = envelope.is_whole_output, envelope.contents
    if contents.declared_complete is False and not is_whole:
        answer = Judgement(False, "Answer incomplete")
    else:
        answer = Judgement(True, "Answer complete")
    budget, advice = Judgement(True, "Fits the budget"), "Only repeats and noise are left out."
    if is_whole:
        advice = "The output fits the budget, so the agent gets all of it."
    elif contents.data_dropped:
        budget, advice = _survival(contents, str), "Raise the budget to see any of it."
    elif codes.OUTPUT_BUDGET in contents.reasons:
        lost = sum(each.over_budget for each in contents.lossy)
        what = f"{lost:,} item{'s' * (lost != 1)}" if lost else "Details"
        budget = Judgement(None, f"{what} cut by the budget")
        advice = "A larger budget shows more." if envelope.can_grow else "No budget shows more."
    return Verdict(
        analysis, answer, budget, advice + " A secret was redacted." * shows_redaction(envelope)
    )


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
