"""`workbench audit`: replay fixtures under bad conditions, and say where a companion misleads."""

from typing import Any

from engine.audit.audit import Audit, audit_fixtures
from engine.audit.finding import Finding
from engine.execution.outcome import Failure
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.cli.subjects import add_paths, fixtures_from, tally, with_progress
from workbench.reports.check_report import audit_status, describe_audit
from workbench.wording import counted

_STATUSES = ("passed", "failed", "unreadable")


def configure(parser: Parser) -> None:
    add_paths(parser)
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench audit", "workbench audit fixtures/git-status --json")


def execute(arguments: Arguments) -> Reply:
    fixtures = fixtures_from(arguments)

    def job() -> Reply:
        audits = list(audit_fixtures(with_progress(fixtures, "Auditing"), arguments.patience))
        return _reply(audits, arguments)

    return supervised(arguments, job)


def _reply(audits: list[Audit], arguments: Arguments) -> Reply:
    counts, summary = tally(list(map(audit_status, audits)), _STATUSES)
    failed = not all(audit.passed for audit in audits)
    if warnings := sum(len(audit.warnings) for audit in audits):
        summary += f" {counted(warnings, 'warning')}."
    if arguments.json:
        failure = Failure("AuditFailed", summary) if failed else None
        return json_reply("audit", {**counts, "fixtures": list(map(_entry, audits))}, failure)
    reports = [describe_audit(audit) for audit in audits if audit.warnings or not audit.passed]
    return Reply(int(failed), "\n\n".join([*reports, summary]) + "\n")


def _entry(audit: Audit) -> dict[str, Any]:
    return {
        "path": str(audit.path),
        "status": audit_status(audit),
        "problem": audit.problem,
        "findings": list(map(_fields, audit.findings)),
        "warnings": list(map(_fields, audit.warnings)),
    }


def _fields(finding: Finding) -> dict[str, Any]:
    """Programs know the conditions by the key `faults`. Only a run from exec names a companion."""
    fields = {"faults" if k == "conditions" else k: v for k, v in finding._asdict().items()}
    return {key: value for key, value in fields.items() if value or key != "companion"}
