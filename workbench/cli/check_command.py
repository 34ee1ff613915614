"""`workbench check`: replay every fixture, show what changed, and offer to accept it."""

from typing import Any

from engine.execution.outcome import Failure
from engine.fixtures.check import Check, accept, check_fixture
from engine.fixtures.difference import ABSENT
from engine.result.errors import FixtureError
from workbench.cli.fixture_paths import add_paths, fixtures_from, with_progress
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.reports.check_report import accept_advice, describe_check
from workbench.wording import counted


def configure(parser: Parser) -> None:
    add_paths(parser)
    parser.add_argument("--update", action="store_true", help="accept every difference")
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench check", "workbench check fixtures/git-status --update")


def execute(arguments: Arguments) -> Reply:
    fixtures = fixtures_from(arguments)

    def job() -> Reply:
        checks = [check_fixture(path) for path in with_progress(fixtures, "Checking")]
        if arguments.update:
            checks = [_accepted(check) for check in checks]
        statuses = [_status(check, arguments.update) for check in checks]
        tally = {status: statuses.count(status) for status in _STATUSES}
        words = ", ".join(f"{n:,} {status}" for status, n in tally.items() if n)
        summary = f"{counted(len(checks), 'fixture')}: {words}."
        failed = tally["failed"] or tally["unreadable"]
        if arguments.json:
            entries = [
                _entry(check, status) for check, status in zip(checks, statuses, strict=True)
            ]
            failure = Failure("CheckFailed", summary) if failed else None
            return json_reply("check", {**tally, "fixtures": entries}, failure)
        parts = [
            describe_check(check, status.upper(), arguments.color)
            for check, status in zip(checks, statuses, strict=True)
            if status != "passed"
        ]
        if tally["failed"]:
            changed = [str(check.path) for check in checks if check.mismatches]
            summary += "\n" + accept_advice(changed if len(changed) <= 3 else arguments.paths)
        return Reply(int(bool(failed)), "\n\n".join([*parts, summary]) + "\n")

    return supervised(arguments, job)


_STATUSES = ("passed", "failed", "updated", "unreadable")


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
        "problem": " ".join(filter(None, problems)) or None,
        "differences": differences,
    }
