"""The three questions that a reader has of an envelope, answered in words."""

from typing import NamedTuple

from engine.envelope.advice import next_step
from engine.envelope.ladder import Envelope
from engine.result import codes


class Answer(NamedTuple):
    good: bool | None  # None: neither good nor bad, but worth knowing
    words: str


class Verdict(NamedTuple):
    analysis: Answer  # Was the output fully analysed?
    answer: Answer  # Does the data say that it answers the request?
    budget: Answer  # Did the answer survive the budget?
    next_step: str


def verdict_of(envelope: Envelope) -> Verdict:
    view = envelope.view
    if view.outcome == codes.SUCCESS and view.execution["AnalysisComplete"]:
        analysis = Answer(True, "Analysis complete")
    else:
        analysis = Answer(False, "Analysis incomplete" + (f": {view.code}" if view.code else ""))
    answer = {
        True: Answer(True, "Answer complete"),
        False: Answer(False, "Answer incomplete"),
        None: Answer(None, "Answer not declared"),
    }[view.declared_complete]
    return Verdict(analysis, answer, _survival(envelope), next_step(view))


def _survival(envelope: Envelope) -> Answer:
    view = envelope.view
    if view.data_dropped:
        return Answer(False, "Data dropped by the budget")
    for extract in (view.items, *view.omitted):
        if extract and any(
            cut.path == extract.path and cut.unit == "item" for cut in envelope.cuts
        ):
            total = "" if extract.total is None else f" of {extract.total:,}"
            return Answer(None, f"{extract.kept:,}{total} examples sent")
    if codes.OUTPUT_BUDGET in view.reasons:
        return Answer(None, "Details cut by the budget")
    return Answer(True, "Fits the budget")
