"""`workbench check`: replay every fixture, show what changed, and offer to accept it."""

from functools import partial
from typing import Any

from engine.execution.outcome import Failure
from engine.fixtures.check import Check, accept, changes_in, check_in, fixtures_of
from engine.fixtures.difference import ABSENT
from engine.isolation.forking import ForkedChild
from engine.isolation.reusing import ReusedChild
from engine.result.errors import FixtureError, InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.cli.subjects import add_paths, fixtures_from, tally, with_progress
from workbench.reports.check_report import accept_advice, as_markdown, as_text, sections_of

_STATUSES = ("passed", "failed", "updated", "unreadable")


def configure(parser: Parser) -> None:
    add_paths(parser)
    parser.add_argument("--update", action="store_true", help="accept every difference")
    parser.add_argument("--markdown", action="store_true", help="write for a pull request")
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench check", "workbench check fixtures/git-status --update")


def execute(arguments: Arguments) -> Reply:
    if arguments.json and arguments.markdown:
        raise InvalidRequest("Give --json or --markdown, not both.")
    fixtures = fixtures_from(arguments)

    def job() -> Reply:
        with ReusedChild(partial(ForkedChild, patience=arguments.patience)) as child:
            checks = [check_in(child, path) for path in with_progress(fixtures, "Checking")]
        if arguments.update:
            checks = list(map(_accepted, checks))
        return _reply(checks, arguments)

    return supervised(arguments, job)


def _reply(checks: list[Check], arguments: Arguments) -> Reply:
    statuses = [_status(check, arguments.update) for check in checks]
    counts, summary = tally(statuses, _STATUSES)
    failed = bool(counts["failed"] or counts["unreadable"])
    if arguments.json:
        changes = [
            {"change": str(change), "fixtures": list(map(str, fixtures_of(occurrences)))}
            for change, occurrences in changes_in(checks).items()
        ]
        data = {**counts, "fixtures": list(map(_entry, checks, statuses)), "changes": changes}
        return json_reply("check", data, Failure("CheckFailed", summary) if failed else None)
    pairs = zip(checks, statuses, strict=True)
    sections = sections_of([(check, word.upper()) for check, word in pairs if not check.passed])
    if arguments.markdown:
        return Reply(int(failed), as_markdown(sections, summary))
    if counts["failed"]:
        changed = [str(check.path) for check in checks if check.mismatches]
        summary += "\n" + accept_advice(changed if len(changed) <= 3 else arguments.paths)
    report = as_text(sections, arguments.color)
    return Reply(int(failed), f"{report}\n\n{summary}\n".lstrip("\n"))


def _accepted(check: Check) -> Check:
    try:
        accept(check)
    except FixtureError as error:
        return Check(check.path, problem=str(error))
    return check


def _status(check: Check, updating: bool) -> str:
    if check.problem:
        return "unreadable"
    return "passed" if check.passed else "updated" if updating else "failed"


def _entry(check: Check, status: str) -> dict[str, Any]:
    differences = [
        {"format": mismatch.pin.format, "budget": mismatch.pin.budget, "path": each.where}
        | {
            side: value
            for side, value in (("old", each.old), ("new", each.new))
            if value is not ABSENT
        }
        for mismatch in check.mismatches
        for each in mismatch.differences
    ]
    problems = [check.problem, *(mismatch.unreadable for mismatch in check.mismatches)]
    return {
        "path": str(check.path),
        "status": status,
        "note": check.note or None,
        "problem": " ".join(filter(None, problems)) or None,
        "differences": differences,
    }
