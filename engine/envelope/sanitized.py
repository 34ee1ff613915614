"""A whole result, sanitized once for one format: the top of the ladder."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from engine.envelope.cut import Path
from engine.envelope.excerpt import OutputExcerpt, find_excerpts
from engine.envelope.rules import LIST_LENGTH, FormatRules
from engine.envelope.sanitize import OBJECT_KEYS, Sanitizer
from engine.result import codes
from engine.result.clipping import clip
from engine.result.result import Result, Step, for_the_engine, ordered_reasons, output_bytes

MOST_ISSUES = 3
_NOTICE_BYTES = 300
_TASK_KEYS = 8  # the counters and the issues, which join a task's execution metadata


class SanitizedResult:
    def __init__(
        self, result: Result, format: FormatRules, namespace: str, notices: Iterable[str]
    ) -> None:
        self.format = format
        data, reasons = format.arrange(for_the_engine(result))
        sanitizer = Sanitizer(format, result.provenance.secrets)
        self.outcome = result.outcome
        self.complete = result.outcome == codes.SUCCESS and result.execution["AnalysisComplete"]
        self.max_items = result.provenance.max_items
        self.output_bytes = output_bytes(result)
        self.declared_complete = _declared_complete(result.data)
        # The names of the command and the namespace stand only in formats that have no Summary.
        named = format.summary_path is None
        self.command = sanitizer.name(result.command) if named else ""
        self.namespace = sanitizer.name(namespace) if named else ""

        self.code: str | None = None
        self.error: dict[str, Any] | None = None
        if result.error:
            self.code = sanitizer.name(result.error["Code"])
            self.error = sanitizer.fields({**result.error, "Code": ""}, format.error_path)
            self.error["Code"] = _spelled(self.code, format, sanitizer)
        shows_summary = not named or (self.error and not self.error.get("Message"))
        self.summary = self._summary(result, format, sanitizer) if shows_summary else ""

        essentials = ("ExitCode", "AnalysisComplete")
        self.essentials = {
            key: result.execution[key] for key in essentials if key in result.execution
        }
        self.execution = self.essentials
        if format.execution_path:
            most = OBJECT_KEYS - _TASK_KEYS * bool(result.provenance.task)
            self.execution = sanitizer.fields(result.execution, format.execution_path, most=most)

        self.counters: dict[str, int] | None = None
        self.issues: list[Step] = []
        self.issue_count = 0
        if report := result.provenance.task:
            self.counters = _task_counters(report.steps, report.script_errors)
            self.issues = [_issue(step, format, sanitizer) for step in report.issues[:MOST_ISSUES]]
            self.issue_count = len(report.issues)

        self.notices = tuple(
            clip(sanitizer.text(notice, format.notices_path, _NOTICE_BYTES), _NOTICE_BYTES)
            for notice in notices
        )
        self.data = sanitizer.data(data, format.data_path)
        self.previews = sanitizer.previews
        self.cuts = sanitizer.cuts
        given = _reasons([*result.reasons, *reasons], sanitizer)
        self.reasons = ordered_reasons([*given, *sanitizer.reasons])

    @cached_property
    def excerpts(self) -> dict[Path, OutputExcerpt]:
        orders = {each.path: each.best_first for each in self.previews}
        return dict(find_excerpts(self.data, self.format.data_path, orders))

    def data_with(self, lists: dict[Path, list[Any]]) -> Any:
        """The data with other lists at these paths. Only the containers on the way are copied."""
        root = [self.data]
        copied: set[Path] = set()
        for list_path, items in lists.items():
            path: Path = (0, *list_path[1:])
            holder: Any = root
            for depth, part in enumerate(path[:-1], 1):
                if path[:depth] not in copied:
                    holder[part] = holder[part].copy()
                    copied.add(path[:depth])
                holder = holder[part]
            holder[path[-1]] = items
        return root[0]

    @cached_property
    def hollow_data(self) -> Any:
        """The data with every preview empty."""
        return self.data_with({each.path: [] for each in self.previews if each.outer is None})

    def _summary(self, result: Result, format: FormatRules, sanitizer: Sanitizer) -> str:
        # The code is not sanitized with the rest: "MissingToken: ..." would read as a secret.
        code, summary = "", result.summary
        if result.error and self.error and result.outcome != codes.SUCCESS:
            own = re.match(rf"{re.escape(result.error['Code'])}\b", summary)
            rest = summary[own.end() :] if own else summary and f": {summary}"
            if own or format.summary_path:
                code, summary = self.error["Code"], rest
        # However long the rest is, the reader must still learn that the exit code is unknown.
        caveat = codes.EXIT_CODE_UNKNOWN * summary.endswith(codes.EXIT_CODE_UNKNOWN)
        path = format.summary_path or format.error_path
        room = format.summary_characters - len(code + caveat)
        return code + sanitizer.text(summary.removesuffix(caveat), path, room) + caveat


def _spelled(code: str, format: FormatRules, sanitizer: Sanitizer) -> str:
    """Cut again, since a format's spelling may be the longer."""
    return sanitizer.name(format.code(code))


def _reasons(reasons: Iterable[str], sanitizer: Sanitizer) -> tuple[str, ...]:
    clean = ordered_reasons(
        reason if reason in codes.ENGINE_REASONS else sanitizer.name(reason) for reason in reasons
    )
    most = LIST_LENGTH - len(codes.ENGINE_REASONS)  # the ladder has yet to add its own
    if len(clean) > most:
        sanitizer.reasons.add(codes.FIELD_LIMIT)
    return clean[:most]


def _issue(step: Step, format: FormatRules, sanitizer: Sanitizer) -> Step:
    return step._replace(
        name=sanitizer.name(step.name),
        code=step.code and _spelled(sanitizer.name(step.code), format, sanitizer),
        reasons=_reasons(step.reasons, sanitizer),
    )


def _declared_complete(data: object) -> bool | None:
    """Whether the data says that it answers the request. None if it does not say."""
    if not isinstance(data, dict):
        return None
    claims = [data[key] is True for key in ("AnswerComplete", "Complete") if key in data]
    return all(claims) if claims else None


def _task_counters(steps: tuple[Step, ...], script_errors: int) -> dict[str, int]:
    outcomes = [step.outcome for step in steps]
    return {
        "Steps": len(steps),
        "Failed": outcomes.count(codes.FAILED),
        "Timeouts": outcomes.count(codes.TIMEOUT),
        "Unsupported": outcomes.count(codes.UNSUPPORTED),
        "Truncated": sum(bool(step.reasons) for step in steps),
        "ScriptErrors": script_errors,
    }
