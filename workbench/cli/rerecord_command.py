"""`workbench rerecord`: run fixtures' commands again, and show how their envelopes differ.

A fixture may come from anyone, so no command runs, and no companion is loaded, before the user
has seen them all and agreed.
"""

import os
import sys
from functools import partial
from pathlib import Path

from engine.execution.request import Request
from engine.fixtures.check import Check
from engine.fixtures.fixture import Fixture, load_fixture
from engine.fixtures.live import RecordingStopped, request_to_rerun, rerecording
from engine.isolation.child import ChildLost
from engine.isolation.forking import supervising
from engine.isolation.reusing import ReusedChild
from engine.result import codes
from engine.result.errors import FixtureError, InvalidRequest
from workbench.cli.parser import Arguments, Parser, seconds
from workbench.cli.reply import Reply
from workbench.cli.subjects import add_paths, fixtures_from, tally, with_progress
from workbench.reports.check_report import as_text, sections_of
from workbench.session.commands import rerun_lines
from workbench.wording import counted, visible

_STATUSES = ("unchanged", "changed", "updated", "skipped")


def configure(parser: Parser) -> None:
    add_paths(parser, required=True)
    parser.add_argument("--yes", action="store_true", help="run the commands without asking")
    parser.add_argument("--update", action="store_true", help="save the new recordings")
    parser.add_argument("--cwd", metavar="DIR", help="run them there, not in their own folders")
    meaning = "for each command; by default its own, or as long as it ran before it was stopped"
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help=meaning)
    parser.add_patience()
    parser.examples(
        "workbench rerecord fixtures/ruff", "workbench rerecord fixtures --yes --update"
    )


def execute(arguments: Arguments) -> Reply:
    plans: dict[Path, tuple[Fixture, Request]] = {}
    skipped: list[Check] = []
    for path in fixtures_from(arguments):
        try:
            fixture = load_fixture(path)
            plans[path] = fixture, request_to_rerun(fixture, arguments.cwd, arguments.timeout)
        except FixtureError as error:
            skipped.append(Check(path, problem=str(error)))
    if plans:
        print("\n".join(line for plan in plans.values() for line in _plan_lines(*plan)), flush=True)
        if not arguments.yes and not _agreed(f"Run {counted(len(plans), 'command')}?"):
            return Reply(codes.STATUS_FAILED, complaint="Nothing was run.")
    outcomes, stopped_by = [], None
    with ReusedChild(partial(supervising, patience=arguments.patience)) as child:
        for path in with_progress(list(plans), "Recording"):
            try:
                outcomes.append(child.call(_rerecord, *plans[path], arguments.update))
            except ChildLost as lost:
                if stopped_by := lost.signal:
                    break
                outcomes.append((Check(path, problem=lost.cause), ""))
    if stopped_by:
        done = f"{len(outcomes):,} of {counted(len(plans), 'fixture')}"
        saved = f"{done} had been recorded again." if arguments.update else "Nothing was saved."
        return Reply(codes.STATUS_SIGNAL_BASE + stopped_by, complaint=f"Stopped. {saved}")
    return _reply([*outcomes, *((check, "") for check in skipped)], arguments)


def _plan_lines(fixture: Fixture, request: Request) -> list[str]:
    lines = [str(fixture.path), *(f"  {line}" for line in rerun_lines(fixture, request))]
    return list(map(visible, lines))


def _agreed(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline() if sys.stdin else b""
    if not answer or not os.isatty(0):  # no Enter was echoed
        print(file=sys.stderr)
    if not answer:
        raise InvalidRequest("Nothing was run, since no answer came. To run them, add --yes.")
    return answer.strip().lower() in (b"y", b"yes")


def _rerecord(fixture: Fixture, request: Request, update: bool) -> tuple[Check, str]:
    """The differences, and what to say of paths and redaction."""
    try:
        with rerecording(fixture, request) as again:
            check = again.compare()
            redaction = again.save().redaction if update else None
            remark = " ".join(filter(None, [again.remark, redaction]))
    except FixtureError as error:
        return Check(fixture.path, problem=str(error)), ""
    except RecordingStopped:
        raise KeyboardInterrupt from None  # it ends the child, as a signal does at other times
    return check, f"{fixture.path}: {remark}" if remark else ""


def _reply(outcomes: list[tuple[Check, str]], arguments: Arguments) -> Reply:
    checks = [check for check, _ in outcomes]
    statuses = [_status(check, arguments.update) for check in checks]
    counts, summary = tally(statuses, _STATUSES)
    pairs = zip(checks, statuses, strict=True)
    sections = sections_of([(check, word.upper()) for check, word in pairs if not check.passed])
    if counts["changed"]:
        summary += "\nNothing was saved. To run them again and save, add --update."
    text = "\n" + "\n\n".join(filter(None, [as_text(sections, arguments.color), summary])) + "\n"
    remarks = "\n".join(visible(remark) for _, remark in outcomes if remark)
    return Reply(int(bool(counts["changed"] or counts["skipped"])), text, remarks)


def _status(check: Check, updating: bool) -> str:
    if check.problem:
        return "skipped"
    return "updated" if updating else "unchanged" if check.passed else "changed"
