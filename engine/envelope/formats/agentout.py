"""The agentout format: snake_case, with every field left out where it does not apply."""

import re
from typing import Any

from engine.envelope.advice import CURES
from engine.envelope.contents import Contents, TaskContents
from engine.envelope.cut import omitted_path
from engine.envelope.formats.json_format import JsonFormat, run_fields
from engine.result import codes
from engine.result.clipping import ELLIPSIS
from engine.result.compact_json import compact_json
from engine.result.result import ordered_reasons
from engine.version import __version__


class Agentout(JsonFormat):
    name = "agentout"
    summary_path = None
    data_path = ("data",)
    error_path = ("error",)
    stderr_path = ("error", "message")
    notices_path = ("notices",)
    issues_path = ("task", "issues")

    def code(self, code: str) -> str:
        return snake_case(code)

    def document(self, contents: Contents) -> dict[str, Any]:
        ok = contents.outcome == codes.SUCCESS
        whole = {} if ok else self._error(contents)
        error = {name: self._shortened(text) for name, text in whole.items()}
        if error != whole:  # a message joins fields that were each within the limit
            contents = contents._replace(
                reasons=ordered_reasons([*contents.reasons, codes.FIELD_LIMIT])
            )
        optional = {
            "data": contents.data,
            "error": error or None,
            "exit_code": contents.execution.get("ExitCode"),
            "task": contents.task and self._task(contents.task),
            "truncation": _truncation(contents) if contents.reasons else None,
        }
        return {
            "schema": f"{contents.namespace}.{contents.command}/v1",
            "command": contents.command,
            "cli_version": __version__,
            "ok": ok,
            **{name: value for name, value in optional.items() if value is not None},
            **{name.lower(): value for name, value in run_fields(contents).items()},
        }

    def _shortened(self, text: str) -> str:
        most = self.string_characters
        return text if len(text) <= most else text[: most - 1] + ELLIPSIS

    def _error(self, contents: Contents) -> dict[str, str]:
        details = dict(contents.error or {})
        error = {"code": details.pop("Code")}
        if details == {"DetailsOmitted": True}:
            return {**error, "message": "Details omitted."}
        hint = details.pop("Hint", None) or CURES.get(contents.code or "")
        message = _text(details.pop("Message", None) or contents.summary or contents.code)
        # This format's error has no other field for them, and they name the cause.
        extras = "; ".join(f"{name}: {_text(value)}" for name, value in details.items())
        error["message"] = f"{message} ({extras})" if extras else message
        return {**error, "hint": _text(hint)} if hint else error

    def _task(self, task: TaskContents) -> dict[str, Any]:
        issues = [
            {
                "step": step.name,
                "outcome": step.outcome,
                "code": step.code,
                "reasons": list(step.reasons),
            }
            for step in task.issues
        ]
        return {**{snake_case(name): n for name, n in task.counters.items()}, "issues": issues}


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[ -]+", "_", name).lower()


def _text(value: object) -> str:
    return value if isinstance(value, str) else compact_json(value).decode()


def _truncation(contents: Contents) -> dict[str, Any]:
    truncation: dict[str, Any] = {"reasons": list(contents.reasons)}
    if contents.omitted:
        truncation["omitted"] = [
            {"path": omitted_path(each.path), "kept": each.kept, "total": each.total}
            | ({"skipped": each.skipped} if each.skipped else {})
            for each in contents.omitted
        ]
    if contents.more_omitted:
        truncation["more_omitted"] = contents.more_omitted
    return truncation
