"""The three questions that a reader has of an envelope, answered in words."""

from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.ladder import Envelope
from engine.result import codes


class Judgement(NamedTuple):
    good: bool | None  # None: neither good nor bad, but worth knowing
    words: str


class Verdict(NamedTuple):
    analysis: Judgement  # Was the output fully analysed?
    answer: Judgement  # Does the data say that it answers the request?
    budget: Judgement  # Did the answer survive the budget?
    next_step: str


def verdict_of(envelope: Envelope) -> Verdict:
    contents = envelope.contents
    if contents.outcome == codes.SUCCESS and contents.execution["AnalysisComplete"]:
        analysis = Judgement(True, "Analysis complete")
    else:
        analysis = Judgement(
            False, "Analysis incomplete" + (f": {contents.code}" if contents.code else "")
        )
    answer = {
        True: Judgement(True, "Answer complete"),
        False: Judgement(False, "Answer incomplete"),
        None: Judgement(None, "Answer not declared"),
    }[contents.declared_complete]
    return Verdict(analysis, answer, _survival(envelope), next_step(contents))


def _survival(envelope: Envelope) -> Judgement:
    contents = envelope.contents
    if contents.data_dropped:
        return Judgement(False, "Data dropped by the budget")
    for extract in (contents.items, *contents.omitted):
        if extract and any(
            cut.path == extract.path and cut.unit == "item" for cut in envelope.cuts
        ):
            total = "" if extract.total is None else f" of {extract.total:,}"
            return Judgement(None, f"{extract.kept:,}{total} examples sent")
    if codes.OUTPUT_BUDGET in contents.reasons:
        return Judgement(None, "Details cut by the budget")
    return Judgement(True, "Fits the budget")
