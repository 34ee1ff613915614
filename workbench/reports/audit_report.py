"""An audit as text. The command line and pytest show the same."""

from collections.abc import Sequence

from engine.audit.audit import Audit
from engine.audit.finding import Finding
from workbench.wording import counted, visible

_MOST_FINDINGS = 10


def audit_status(audit: Audit) -> str:
    return "unreadable" if audit.problem else "failed" if audit.findings else "passed"


def describe_audit(audit: Audit) -> str:
    lines = [f"{'WARNING' if audit.passed else audit_status(audit).upper()} {audit.path}"]
    if audit.problem:
        lines.append(f"  {audit.problem}")
    lines += _listed(audit.findings, "finding", "")
    lines += _listed(audit.warnings, "warning", "" if audit.passed else "Warning: ")
    return "\n".join(map(visible, lines))


def _listed(findings: Sequence[Finding], noun: str, prefix: str) -> list[str]:
    lines = []
    for finding in findings[:_MOST_FINDINGS]:
        step = f", in the step {'/'.join(finding.step)}" if finding.step else ""
        step += f", in the companion {finding.companion}" if finding.companion else ""
        lines += [
            f"  {prefix}{finding.message}",
            f"    Conditions: {', '.join(finding.conditions)}{step}",
            f"    Cure: {finding.cure}",
        ]
    if (more := len(findings) - _MOST_FINDINGS) > 0:
        lines.append(f"  and {counted(more, f'more {noun}')}; --json lists them all")
    return lines
