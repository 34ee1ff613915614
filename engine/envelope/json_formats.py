"""Writes the formats that are JSON: quiet, pump and agentout. Each has a schema in schemas/."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from engine.envelope.advice import CURES, next_step
from engine.envelope.contents import Contents
from engine.envelope.cuts import omitted_path
from engine.envelope.layout import Layout, Portions, Version, versions_of
from engine.envelope.rules import PUMP_CODES, Agentout, snake_case
from engine.envelope.sanitize import SanitizedPreview, SanitizedResult
from engine.result import codes
from engine.result.clipping import ELLIPSIS, compact_json, shorten
from engine.result.result import Step, ordered_reasons
from engine.version import __version__


class JsonLayout(Layout):
    def __init__(self, result: SanitizedResult) -> None:
        self._document = {"quiet": _quiet, "pump": _pump, "agentout": _agentout}[result.format.name]
        self._most_bytes = most = result.format.budget.highest
        self.least_bytes = len(compact_json(result.hollow_data))
        self.portions = {}
        for preview in result.outermost:
            versions, commas = partial(self._versions, preview), [0, *range(len(preview))]
            self.portions[preview.path] = Portions(preview, versions, commas, most)

    def frame_bytes(self, contents: Contents) -> int:
        return len(compact_json(self._document(contents)))

    def item_bytes(self, preview: SanitizedPreview, positions: Sequence[int]) -> int:
        return len(compact_json([preview[position] for position in positions]))

    def write(self, contents: Contents) -> tuple[Any, tuple[()]]:
        return self._document(contents), ()

    def _versions(self, preview: SanitizedPreview, position: int) -> list[Version]:
        item, key = preview[position], preview.shorten
        whole = Version(len(compact_json(item)), item)
        if key is None or not isinstance(item, dict) or not isinstance(item.get(key), str):
            return [whole]
        lines = item[key].split("\n")

        def write(kept: list[str]) -> Version:
            short = {**item, key: "\n".join([*kept, ELLIPSIS] if len(kept) < len(lines) else kept)}
            return Version(len(compact_json(short)), short)

        return versions_of(whole, lines, write, self._most_bytes, (key,))


def _run_fields(contents: Contents) -> dict[str, Any]:
    """The fields that end an envelope, each only where it applies."""
    fields = {
        "Notices": list(contents.notices),
        "Run": contents.result.run_id,
        "More": contents.recall and contents.recall.command,
    }
    return {name: value for name, value in fields.items() if value}


def _omitted_fields(contents: Contents) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if contents.omitted:
        fields["Omitted"] = [
            {"Path": omitted_path(each.path), "Kept": each.kept, "Total": each.total}
            | ({"Skipped": each.skipped} if each.skipped else {})
            for each in contents.omitted
        ]
    if contents.more_omitted:
        fields["MoreOmitted"] = contents.more_omitted
    return fields


def _task_fields(contents: Contents) -> dict[str, Any]:
    if not contents.is_task:
        return {}
    issues = [
        {"Step": s.name, "Outcome": s.outcome, "Code": s.code, "Reasons": list(s.reasons)}
        for s in contents.issues
    ]
    return {**contents.counters, "Issues": issues}


def _quiet(contents: Contents) -> dict[str, Any]:
    return {
        "SchemaVersion": 1,
        "Summary": contents.summary,
        "Outcome": contents.outcome,
        "Data": contents.data,
        "Execution": contents.execution | _task_fields(contents),
        "Error": contents.error,
        "Truncation": {
            "Applied": bool(contents.reasons),
            "Reasons": list(contents.reasons),
            **_omitted_fields(contents),
        },
        **_run_fields(contents),
    }


_TO_CORRECT = (codes.INVALID_REQUEST, codes.LOAD_FAILED, codes.TRANSFORMATION_FAILED)
_ADVICE = {  # by pump's spelling of a code
    **dict.fromkeys((codes.CAPTURE_LIMIT, codes.RECORD_LIMIT), "NarrowRequest"),
    **dict.fromkeys((*PUMP_CODES.values(), *_TO_CORRECT), "CorrectRequest"),
}


def _pump(contents: Contents) -> dict[str, Any]:
    data = {"Items": []} if contents.data is None else contents.data
    returned, total = _counts(contents, data["Items"])
    skipped = contents.own_list and contents.own_list.skipped
    if contents.is_task:
        data = {**_status_and_issues(contents), **data}
    return {
        "Summary": contents.summary,
        "Outcome": contents.outcome,
        "Data": data,
        "ExitCode": contents.execution.get("ExitCode"),
        "Error": contents.error,
        "RetryAdvice": _retry_advice(contents),
        "Truncation": {
            "Applied": bool(contents.reasons),
            "Reasons": _reasons(contents.reasons),
            "ReturnedCount": returned,
            "TotalCount": total,
            "NextRequest": next_step(contents) if contents.reasons else None,
            **({"SkippedCount": skipped} if skipped else {}),
            **_omitted_fields(contents),
        },
        **_run_fields(contents),
    }


def _status_and_issues(contents: Contents) -> dict[str, Any]:
    status = {"Timeout" if name == "Timeouts" else name: n for name, n in contents.counters.items()}
    issues = [
        {
            "Step": step.name,
            "Outcome": step.outcome,
            "ExitCode": step.exit_code,
            "ErrorCode": step.code,
            "RetryAdvice": _step_advice(step),
            "Truncated": bool(step.reasons),
            "TotalCount": step.total,
            "Reasons": _reasons(step.reasons),
        }
        for step in contents.issues
    ]
    return {"Status": status, "Issues": issues}


def _counts(contents: Contents, items: list[Any]) -> tuple[int, int | None]:
    """`items` is read only where it is no preview: the ladder sizes a preview while it is empty."""
    if contents.own_list:
        return contents.own_list.kept, contents.own_list.total
    is_unknown = contents.outcome != codes.SUCCESS or codes.FILTERED in contents.reasons
    if is_unknown or not contents.is_task:
        return len(items), None
    return len(items), 1 if contents.data_dropped else len(items)


def _reasons(reasons: tuple[str, ...]) -> list[str]:
    spelled = ("TaskProjectionLimit" if each == codes.TASK_ITEM_LIMIT else each for each in reasons)
    return list(dict.fromkeys(spelled))


def _retry_advice(contents: Contents) -> str:
    if contents.outcome == codes.SUCCESS:
        return "NarrowRequest" if contents.data_dropped else "SafeToRetry"
    is_a_failed_task = contents.is_task and contents.code == codes.TASK_FAILED
    if is_a_failed_task and contents.outcome != codes.TIMEOUT:
        worst = next(iter(contents.result.issues), None)  # even if it is no longer listed
        failed = worst and worst.outcome != codes.SUCCESS
        return _step_advice(worst) if worst and failed else "CorrectRequest"
    return _ADVICE.get(contents.error["Code"] if contents.error else "", "Unknown")


def _step_advice(step: Step) -> str:
    if step.outcome == codes.SUCCESS:
        return "SafeToRetry"
    return _ADVICE.get(step.code or "", "Unknown")


def _agentout(contents: Contents) -> dict[str, Any]:
    ok = contents.outcome == codes.SUCCESS
    whole = {} if ok else _agentout_error(contents)
    error = {name: shorten(text, Agentout.string_characters) for name, text in whole.items()}
    reasons = contents.reasons
    if error != whole:  # a message joins fields that were each within the limit
        reasons = ordered_reasons([*reasons, codes.FIELD_LIMIT])
    truncation = {"Reasons": list(reasons), **_omitted_fields(contents)}
    optional = {
        "data": contents.data,
        "error": error or None,
        "exit_code": contents.execution.get("ExitCode"),
        "task": _in_snake_case(_task_fields(contents)) or None,
        "truncation": _in_snake_case(truncation) if reasons else None,
    }
    return {
        "schema": f"{contents.result.namespace}.{contents.result.command}/v1",
        "command": contents.result.command,
        "cli_version": __version__,
        "ok": ok,
        **{name: value for name, value in optional.items() if value is not None},
        **_in_snake_case(_run_fields(contents)),
    }


def _agentout_error(contents: Contents) -> dict[str, str]:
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


def _text(value: object) -> str:
    return value if isinstance(value, str) else compact_json(value).decode()


def _in_snake_case(value: Any) -> Any:
    """Fields of the quiet format, with their keys as agentout spells them."""
    if isinstance(value, dict):
        return {snake_case(key): _in_snake_case(member) for key, member in value.items()}
    return list(map(_in_snake_case, value)) if isinstance(value, list) else value
