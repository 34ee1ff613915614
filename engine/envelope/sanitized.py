"""A whole result, sanitized once for one format: the top of the ladder."""

from typing import Any

from engine import codes
from engine.envelope.format import Format, declared_complete, task_counters
from engine.envelope.sanitize import Sanitizer
from engine.result import Result, Step, ordered_reasons

MOST_ISSUES = 3


class SanitizedResult:
    def __init__(self, result: Result, format: Format, namespace: str) -> None:
        data, reasons = format.arrange(result)
        sanitizer = Sanitizer(
            format.string_characters, format.depth, result.provenance.secrets, data.previews
        )
        self.outcome = result.outcome
        self.complete = result.outcome == codes.SUCCESS and result.execution["AnalysisComplete"]
        self.declared_complete = declared_complete(result.data)
        # The names of the command and the namespace stand only in formats that have no Summary.
        named = format.summary_path is None
        self.command = sanitizer.name(result.command) if named else ""
        self.namespace = sanitizer.name(namespace) if named else ""

        self.code: str | None = None
        self.error: dict[str, Any] | None = None
        if result.error:
            self.code = sanitizer.name(result.error["Code"])
            self.error = sanitizer.value({**result.error, "Code": ""}, format.error_path)
            self.error = {**(self.error or {}), "Code": format.code(self.code)}
        shows_summary = not named or (self.error and not self.error.get("Message"))
        self.summary = self._summary(result, format, sanitizer) if shows_summary else ""

        essentials = ("ExitCode", "AnalysisComplete")
        self.essentials = {
            key: result.execution[key] for key in essentials if key in result.execution
        }
        self.execution = self.essentials
        if format.execution_path:
            self.execution = (
                sanitizer.value(result.execution, format.execution_path) | self.essentials
            )

        self.counters: dict[str, int] | None = None
        self.issues: list[Step] = []
        self.issue_count = 0
        if report := result.provenance.task:
            self.counters = task_counters(report.steps, report.script_errors)
            self.issues = [_issue(step, sanitizer) for step in report.issues[:MOST_ISSUES]]
            self.issue_count = len(report.issues)

        self.data = sanitizer.value(data.value, format.data_path)
        self.previews = sanitizer.previews
        self.cuts = sanitizer.cuts
        given = [_reason(reason, sanitizer) for reason in (*result.reasons, *reasons)]
        self.reasons = ordered_reasons([*given, *sanitizer.reasons])

    def _summary(self, result: Result, format: Format, sanitizer: Sanitizer) -> str:
        summary = result.summary
        if result.error and self.error and result.outcome != codes.SUCCESS:
            own, spelled = result.error["Code"], self.error["Code"]
            rest = summary.removeprefix(own)
            if format.summary_path:
                summary = spelled + (rest if rest != summary or not rest else f": {rest}")
        # However long the rest is, the reader must still learn that the exit code is unknown.
        caveat = codes.EXIT_CODE_UNKNOWN * summary.endswith(codes.EXIT_CODE_UNKNOWN)
        path, room = (
            format.summary_path or format.error_path,
            format.summary_characters - len(caveat),
        )
        return sanitizer.text(summary.removesuffix(caveat), path, room) + caveat or self.code or ""


def _reason(reason: str, sanitizer: Sanitizer) -> str:
    return reason if reason in codes.ENGINE_REASONS else sanitizer.name(reason)


def _issue(step: Step, sanitizer: Sanitizer) -> Step:
    return step._replace(
        name=sanitizer.name(step.name),
        code=step.code and sanitizer.name(step.code),
        reasons=ordered_reasons(_reason(reason, sanitizer) for reason in step.reasons),
    )
