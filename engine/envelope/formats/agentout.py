"""The agentout format: snake_case, with every field left out where it does not apply."""

import re
from typing import Any

import orjson

from engine.envelope.advice import CURES
from engine.envelope.cut import omitted_path
from engine.envelope.format import Format, TaskView, View
from engine.result import codes
from engine.result.clipping import ELLIPSIS
from engine.result.result import ordered_reasons
from engine.version import __version__


class Agentout(Format):
    name = "agentout"
    summary_path = None
    data_path = ("data",)
    error_path = ("error",)
    stderr_path = ("error", "message")
    issues_path = ("task", "issues")

    def code(self, code: str) -> str:
        return snake_case(code)

    def document(self, view: View) -> dict[str, Any]:
        ok = view.outcome == codes.SUCCESS
        whole = {} if ok else self._error(view)
        error = {name: self._shortened(text) for name, text in whole.items()}
        if error != whole:  # a message joins fields that were each within the limit
            view = view._replace(reasons=ordered_reasons([*view.reasons, codes.FIELD_LIMIT]))
        optional = {
            "data": view.data,
            "error": error or None,
            "exit_code": view.execution.get("ExitCode"),
            "task": view.task and self._task(view.task),
            "truncation": _truncation(view) if view.reasons else None,
        }
        return {
            "schema": f"{view.namespace}.{view.command}/v1",
            "command": view.command,
            "cli_version": __version__,
            "ok": ok,
            **{name: value for name, value in optional.items() if value is not None},
        }

    def _shortened(self, text: str) -> str:
        most = self.string_characters
        return text if len(text) <= most else text[: most - 1] + ELLIPSIS

    def _error(self, view: View) -> dict[str, str]:
        details = dict(view.error or {})
        error = {"code": details.pop("Code")}
        if details == {"DetailsOmitted": True}:
            return {**error, "message": "Details omitted."}
        hint = details.pop("Hint", None) or CURES.get(view.code or "")
        message = _text(details.pop("Message", None) or view.summary or view.code)
        # This format's error has no other field for them, and they name the cause.
        extras = "; ".join(f"{name}: {_text(value)}" for name, value in details.items())
        error["message"] = f"{message} ({extras})" if extras else message
        return {**error, "hint": _text(hint)} if hint else error

    def _task(self, task: TaskView) -> dict[str, Any]:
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
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _truncation(view: View) -> dict[str, Any]:
    truncation: dict[str, Any] = {"reasons": list(view.reasons)}
    if view.omitted:
        truncation["omitted"] = [
            {"path": omitted_path(each.path), "kept": each.kept, "total": each.total}
            for each in view.omitted
        ]
    if view.more_omitted:
        truncation["more_omitted"] = view.more_omitted
    return truncation
