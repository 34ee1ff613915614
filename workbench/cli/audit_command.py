"""`workbench audit`: replay every fixture under faults, and say where a companion misleads."""

from typing import Any

from engine.audit.audit import Audit, Finding, audit_fixtures
from engine.execution.outcome import Failure
from workbench.cli.fixture_paths import add_paths, fixtures_from, with_progress
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply, json_reply, supervised
from workbench.wording import counted, visible

_STATUSES = ("passed", "failed", "unreadable")
_MOST_FINDINGS = 10


def configure(parser: Parser) -> None:
    add_paths(parser)
    parser.add_patience()
    parser.add_json()
    parser.examples("workbench audit", "workbench audit fixtures/git-status --json")


def execute(arguments: Arguments) -> Reply:
    fixtures = fixtures_from(arguments)

    def job() -> Reply:
        audits = list(audit_fixtures(with_progress(fixtures, "Auditing"), arguments.patience))
        statuses = list(map(_status, audits))
        tally = {status: statuses.count(status) for status in _STATUSES}
        words = ", ".join(f"{n:,} {status}" for status, n in tally.items() if n)
        summary = f"{counted(len(audits), 'fixture')}: {words}."
        faulty = [audit for audit in audits if not audit.passed]
        if arguments.json:
            failure = Failure("AuditFailed", summary) if faulty else None
            return json_reply("audit", {**tally, "fixtures": list(map(_entry, audits))}, failure)
        return Reply(int(bool(faulty)), "\n\n".join([*map(_describe, faulty), summary]) + "\n")

    return supervised(arguments, job)


def _status(audit: Audit) -> str:
    return "unreadable" if audit.problem else "failed" if audit.findings else "passed"


def _describe(audit: Audit) -> str:
    lines = [f"{_status(audit).upper()} {audit.path}"]
    if audit.problem:
        lines.append(f"  {audit.problem}")
    for finding in audit.findings[:_MOST_FINDINGS]:
        lines += _finding_lines(finding)
    if (more := len(audit.findings) - _MOST_FINDINGS) > 0:
        lines.append(f"  and {counted(more, 'more finding')}; --json lists them all")
    return "\n".join(map(visible, lines))


def _finding_lines(finding: Finding) -> list[str]:
    step = f", in the step {'/'.join(finding.step)}" if finding.step else ""
    return [
        f"  {finding.message}",
        f"    Faults: {', '.join(finding.faults)}{step}",
        f"    Cure: {finding.cure}",
    ]


def _entry(audit: Audit) -> dict[str, Any]:
    return {
        "path": str(audit.path),
        "status": _status(audit),
        "problem": audit.problem,
        "findings": [finding._asdict() for finding in audit.findings],
    }
