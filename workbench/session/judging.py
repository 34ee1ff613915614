"""The inspector's verdict: whether the envelope can be trusted, and the one thing to do next.

Invariant: it is all green only once nothing suspect is left to be found, here or in a fixture.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from engine.envelope.ladder import Envelope
from engine.envelope.verdict import Judgement, verdict_of
from engine.result import codes
from workbench.session.checking import CompanionFixtures
from workbench.session.session import Session
from workbench.wording import counted

_DOUBTS = {"nothing-used": "No record was used", "same-message": "Failures share one Message"}
_FIRST_SIGNAL_STATUS = 126  # from here on, an exit code is the shell's and not the tool's


class Opinion(NamedTuple):
    judgements: list[Judgement]
    advice: str


def opinion_of(session: Session) -> Opinion:
    envelope, shown = session.fitting.envelope, session.fitting.shown
    if envelope is None or shown is None:
        return Opinion([], "")
    if shown.kind == "provisional":
        advice = "This is what an agent would get if the command stopped now. Press x to stop it."
        return Opinion([Judgement(None, "Under way")], advice)
    verdict = verdict_of(envelope)
    judgements = list(_suspicions(session))
    if not verdict.analysis.good:
        judgements.insert(0, verdict.analysis)
    elif not verdict.answer.good:
        judgements.insert(0, verdict.answer)
    elif session.readout and session.readout.suspects is None:
        judgements.append(Judgement(None, "Checking"))
    elif not any(suspect.is_grave for suspect in session.navigation.suspects):
        judgements.insert(0, Judgement(True, "Complete"))
    judgements += [verdict.budget] * (not verdict.budget.good)
    judgements += _of_fixtures(session.fixtures)
    return Opinion(judgements, next(_advice(session, envelope), verdict.next_step))


def _suspicions(session: Session) -> Iterator[Judgement]:
    suspects = session.navigation.suspects
    kinds = Counter((each.kind, each.is_grave) for each in suspects if each.kind)
    for (kind, is_grave), count in kinds.items():
        if kind == "in the Error":
            words = f"{counted(count, 'cause')} only in the Error"
        else:
            words = _DOUBTS.get(kind) or counted(count, kind)
        yield Judgement(False if is_grave else None, words)


def _of_fixtures(fixtures: CompanionFixtures) -> list[Judgement]:
    """As in "1 of 4 fixtures fails · audit clean"."""
    total, failing, audits = len(fixtures.checks), len(fixtures.failing), fixtures.audits.values()
    if not total:
        return []
    if failing:
        checked = f"{failing:,} of {counted(total, 'fixture')} {_agreeing(failing, 'fail')}"
    elif None in fixtures.checks.values():
        return [Judgement(None, f"Checking {counted(total, 'fixture')}")]
    else:
        checked = f"{counted(total, 'fixture')} {'passes' if total == 1 else 'pass'}"
    good: bool | None = None
    if failed := sum(not audit.passed for audit in audits):
        good, audited = False, f"{failed:,} {_agreeing(failed, 'fail')} audit"
    elif warned := sum(bool(audit.warnings) for audit in audits):
        audited = f"audit warns of {warned:,}"
    elif len(audits) < total:
        audited = "auditing" if fixtures.is_busy else "not audited"
    else:
        good, audited = True, "audit clean"
    return [Judgement(False if failing else good, f"{checked} · {audited}")]


def _agreeing(count: int, verb: str) -> str:
    return verb + "s" * (count == 1)


def _advice(session: Session, envelope: Envelope) -> Iterator[str]:
    """All that comes before the envelope's own next step, the most pressing first."""
    navigation = session.navigation
    if navigation.view.cut_here:
        yield "This is the envelope had the run stopped here. Press esc for the real one."
    if session.raised and not session.raised.is_early:
        yield "Press e to mend the companion. Saving it replays the run."
    if session.recording.alterations:
        yield "Press s to save this altered run, or esc for the real one."
    selected = navigation.listing.suspects.get(navigation.cursor)
    if selected and selected.cure and navigation.view.cursor is not None:
        yield f"{selected.cure} Press e to edit."
    if (code := _unlisted_exit_code(session, envelope)) is not None:
        yield f"If exit {code} only means that the tool found problems, add it to success_codes."
    if session.is_a_visit:
        accept = ", or s to accept this envelope" * (session.is_as_referenced is False)
        yield f"Press F to go back{accept}."
    if any(suspect.is_grave for suspect in navigation.suspects):
        yield "Press ! to go to each suspect record."
    if session.fixtures.troubled:
        yield f"Press F to open {session.fixtures.troubled[0]}."


def _unlisted_exit_code(session: Session, envelope: Envelope) -> int | None:
    """The exit code, if it alone fails a run in which the companion found something."""
    contents, readout = envelope.contents, session.readout
    code = contents.execution.get("ExitCode")
    has_items = any(envelope.positions.values()) or contents.lossy
    if not (readout and readout.success_codes and has_items and isinstance(code, int)):
        return None
    is_unlisted = code not in readout.success_codes and 0 < code < _FIRST_SIGNAL_STATUS
    return code if is_unlisted and contents.code == codes.NATIVE_FAILED else None
