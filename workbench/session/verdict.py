"""The inspector's verdict: whether the envelope can be trusted, and the one thing to do next.

Invariant: it is all green only once nothing suspect is left to be found, here or in a fixture.
"""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from engine.authoring.loading import split_path
from engine.envelope.formats import ANSWER
from engine.envelope.verdict import Judgement, verdict_of
from engine.project import COMPANIONS_FOLDER, find_root, is_trusted
from engine.result import codes
from engine.result.clipping import counted
from engine.routing import FALLBACK
from workbench.session.fixture_checks import CompanionChecks
from workbench.session.session import Session

_DOUBTS = {"nothing-used": "No record was used", "same-message": "Failures share one Message"}


class Opinion(NamedTuple):
    judgements: list[Judgement]
    advice: str


def opinion_of(session: Session) -> Opinion:
    envelope, result = session.envelope.fitted, session.envelope.result
    if envelope is None or result is None:
        return Opinion([], "")
    if result.kind == "provisional":
        advice = "This is what an agent would get if the command stopped now. x stops it."
        return Opinion([Judgement(None, "Under way")], advice if session.recording.running else "")
    verdict = verdict_of(envelope)
    judgements = list(_suspicions(session))
    if result.gave_way and envelope.format in result.from_answer:
        judgements.insert(0, Judgement(False, "The companion gave way to log"))
    elif not verdict.analysis.good:
        judgements.insert(0, verdict.analysis)
    elif own_error := _own_error(session):
        judgements.insert(0, Judgement(False, f"Analysis incomplete: {own_error}"))
    elif not verdict.answer.good:
        judgements.insert(0, verdict.answer)
    elif session.readout.suspects is None:
        judgements.append(Judgement(None, "Checking"))
    elif not any(suspect.is_grave for suspect in session.navigation.suspects):
        judgements.insert(0, Judgement(True, "Complete"))
    if not verdict.budget.good:
        judgements.append(verdict.budget)
    is_sound = all(each.good is not False for each in judgements)
    cure = ""
    if is_sound and (recognition := _of_recognition(session)):
        judgement, cure = recognition
        judgements.append(judgement)
    judgements += _of_fixtures(session.fixtures)
    steps = chain(_repairs(session), [cure], _hints(session), [verdict.next_step])
    return Opinion(judgements, next(filter(None, steps)))


def _own_error(session: Session) -> str | None:
    """An answer is complete even where its companion's own result is not, since log stands in."""
    is_own = session.companion == session.request.companion and session.envelope.quotations
    return session.readout.error_code if is_own else None


def _suspicions(session: Session) -> Iterator[Judgement]:
    suspects = session.navigation.suspects
    kinds = Counter((each.kind, each.is_grave) for each in suspects if each.kind)
    for (kind, is_grave), count in kinds.items():
        if kind == "in the Error":
            if len(kinds) > 1:  # the others say more
                continue
            words = f"{counted(count, 'cause')} only in the Error"
        else:
            words = _DOUBTS.get(kind) or counted(count, kind)
        yield Judgement(False if is_grave else None, words)


def _of_fixtures(fixtures: CompanionChecks) -> list[Judgement]:
    """As in "1 of 4 fixtures fails · audit clean"."""
    total, failing, audits = len(fixtures.checks), len(fixtures.failing), fixtures.audits.values()
    if not total:
        return []
    if failing:
        some = f"{failing:,} of " if failing < total else ""
        checked = f"{some}{counted(total, 'fixture')} {_agreeing(failing, 'fail')}"
    elif fixtures.waiting:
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
    return f"{verb}s" if count == 1 else verb


def _repairs(session: Session) -> Iterator[str]:
    """The most pressing first."""
    navigation, differs = session.navigation, session.comparison.is_as_referenced is False
    if navigation.view.cut_here:
        yield "This is the envelope had the run stopped here. Press esc for the real one."
    raised, problem = session.readout.raised, session.problem
    if (raised and not raised.is_early) or (problem and problem.fault):
        yield "Press e to mend the companion. Saving it replays the run."
    if session.recording.alterations:
        yield "Press s to save this altered run, or esc for the real one."
    selected = navigation.listing.suspects.get(navigation.cursor)
    if selected and selected.cure and navigation.view.cursor is not None:
        yield f"{selected.cure} Press e to edit."
    if code := session.readout.unlisted_exit_code:
        yield f"If exit {code} only means that the tool found problems, add it to success_codes."
    if session.final and session.final.gave_way and not problem:
        yield session.final.gave_way
    if session.is_a_visit:
        yield f"Press F to go back{', or s to accept this envelope' if differs else ''}."
    if any(suspect.is_grave for suspect in navigation.suspects):
        yield "Press ! to go to each suspect record."
    if (error := _own_error(session)) == codes.NATIVE_FAILED:
        yield "The command failed, and the companion reports no cause. Press e to edit it."
    elif error:
        yield "Press f to see the companion's own Error."
    if session.fixture and differs:
        yield "If this envelope is the right one, press s to accept it."
    if session.fixtures.troubled:
        yield f"Press F to open {session.fixtures.troubled[0]}."


def _hints(session: Session) -> Iterator[str]:
    final, envelope = session.final, session.envelope.fitted
    if not (final and envelope and envelope.format == ANSWER):
        return
    if session.companion == FALLBACK and final.readers:
        yield "Each tool has its own companion. Press c to debug one of them."
    elif session.companion == FALLBACK and final.execution.get("ExitCode"):
        yield "No companion knows this tool. Select a line that only it prints; press w."
    elif envelope.is_whole_output and session.companion != FALLBACK:
        yield "The output fits, so the agent gets all of it. Press f for the companion's data."


def _of_recognition(session: Session) -> tuple[Judgement, str] | None:
    """Whether `exec` would find a project's own companion for this output, and if not, the cure."""
    is_recognized = session.readout.is_recognized
    if is_recognized is None or not split_path(session.companion):
        return None
    if not is_recognized:
        cure = "No line starts as recognized_by says, so only a route leads to this companion."
        return Judgement(None, "Not recognized"), cure
    if untrusted_root(session.companion):
        cure = "Agents get this companion once you trust the project. Press T."
        return Judgement(None, "Not trusted"), cure
    return Judgement(True, "Recognized"), ""


def untrusted_root(companion: str) -> str | None:
    """The folder above a companion's own companions/, unless that is a trusted project."""
    folder = os.path.dirname(os.path.realpath(companion.partition(".py:")[0]))
    root, name = os.path.split(folder)
    is_ready = find_root(root) == root and is_trusted(root)
    return root if name == COMPANIONS_FOLDER and not is_ready else None
