"""`check` and `audit`: replay fixtures as they were recorded, or under bad conditions."""

from functools import partial
from typing import Any

from engine.audit.audit import Audit, audit_fixtures
from engine.audit.finding import Finding
from engine.execution.outcome import Failure
from engine.fixtures.check import Check, accept, changes_in, check_in, fixtures_of
from engine.fixtures.difference import ABSENT
from engine.isolation.child import ForkedChild, ReusedChild
from engine.result.clipping import counted
from engine.result.errors import FixtureError, InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.cli.subjects import add_paths, fixtures_from, tally, with_progress
from workbench.reports.check_report import (
    accept_advice,
    as_markdown,
    as_text,
    audit_status,
    describe_audit,
    sections_of,
)


def check_command(parser: Parser) -> Reply:
    add_paths(parser)
    parser.add_argument("--update", action="store_true", help="accept every difference")
    parser.add_argument("--markdown", action="store_true", help="write for a pull request")
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench check", "workbench check fixtures/git-status --update")
    arguments = parser.parse()

    if arguments.json and arguments.markdown:
        raise InvalidRequest("Give --json or --markdown, not both.")
    fixtures = fixtures_from(arguments.paths)

    def job() -> Reply:
        with ReusedChild(partial(ForkedChild, patience=arguments.patience)) as child:
            checks = [check_in(child, path) for path in with_progress(fixtures, "Checking")]
        if arguments.update:
            checks = list(map(_accepted, checks))
        return _check_reply(checks, arguments)

    return supervised(arguments, job)


def _check_reply(checks: list[Check], arguments: Arguments) -> Reply:
    statuses = [_status(check, arguments.update) for check in checks]
    counts, summary = tally(statuses, ("passed", "failed", "updated", "unreadable"))
    failed = bool(counts["failed"] or counts["unreadable"])
    if arguments.json:
        changes = [
            {"change": str(change), "fixtures": list(map(str, fixtures_of(occurrences)))}
            for change, occurrences in changes_in(checks).items()
        ]
        data = {**counts, "fixtures": list(map(_check_entry, checks, statuses)), "changes": changes}
        return json_reply("check", data, Failure("CheckFailed", summary) if failed else None)
    sections = sections_of(zip(checks, statuses, strict=True))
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


def _check_entry(check: Check, status: str) -> dict[str, Any]:
    differences = []
    for mismatch in check.mismatches:
        pin = {"format": mismatch.pin.format, "budget": mismatch.pin.budget}
        for each in mismatch.differences:
            entry = pin | {"path": each.where, "old": each.old, "new": each.new}
            differences.append({key: value for key, value in entry.items() if value is not ABSENT})
    problems = [check.problem, *(mismatch.unreadable for mismatch in check.mismatches)]
    return {
        "path": str(check.path),
        "status": status,
        "note": check.note or None,
        "problem": " ".join(filter(None, problems)) or None,
        "differences": differences,
    }


def audit_command(parser: Parser) -> Reply:
    add_paths(parser)
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench audit", "workbench audit fixtures/git-status --json")
    arguments = parser.parse()

    fixtures = fixtures_from(arguments.paths)

    def job() -> Reply:
        audits = list(audit_fixtures(with_progress(fixtures, "Auditing"), arguments.patience))
        return _audit_reply(audits, arguments)

    return supervised(arguments, job)


def _audit_reply(audits: list[Audit], arguments: Arguments) -> Reply:
    counts, summary = tally(list(map(audit_status, audits)), ("passed", "failed", "unreadable"))
    failed = not all(audit.passed for audit in audits)
    if warnings := sum(len(audit.warnings) for audit in audits):
        summary += f" {counted(warnings, 'warning')}."
    if arguments.json:
        failure = Failure("AuditFailed", summary) if failed else None
        entries = list(map(_audit_entry, audits))
        return json_reply("audit", {**counts, "fixtures": entries}, failure)
    reports = [describe_audit(audit) for audit in audits if audit.warnings or not audit.passed]
    return Reply(int(failed), "\n\n".join([*reports, summary]) + "\n")


def _audit_entry(audit: Audit) -> dict[str, Any]:
    return {
        "path": str(audit.path),
        "status": audit_status(audit),
        "problem": audit.problem,
        "findings": list(map(_finding_entry, audit.findings)),
        "warnings": list(map(_finding_entry, audit.warnings)),
    }


def _finding_entry(finding: Finding) -> dict[str, Any]:
    """Programs know the conditions by the key `faults`. Only a run from exec names a companion."""
    fields = {"faults" if k == "conditions" else k: v for k, v in finding._asdict().items()}
    return {key: value for key, value in fields.items() if value or key != "companion"}
