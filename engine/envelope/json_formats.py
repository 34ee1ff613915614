"""The three formats that are JSON: quiet, pump and agentout. Each has a schema in schemas/."""

import json
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from engine.envelope.advice import CURES, next_step
from engine.envelope.contents import Contents, TaskContents, omitted_path
from engine.envelope.layout import Format, Kept, Layout, Portions, Version, versions_of
from engine.envelope.sanitize import SanitizedPreview, SanitizedResult
from engine.result import codes
from engine.result.clipping import ELLIPSIS, compact_json, shorten
from engine.result.limits import SMALLEST_BUDGET, Limit
from engine.result.preview import PreviewList
from engine.result.result import Result, Step, ordered_reasons
from engine.version import __version__


class JsonFormat(Format):
    suffix = ".json"

    def document(self, contents: Contents) -> dict[str, Any]:
        raise NotImplementedError

    def layout(self, result: SanitizedResult) -> Layout:
        return JsonLayout(self, result)

    def encode(self, document: Any) -> bytes:
        return compact_json(document)

    def stored(self, document: Any) -> bytes:
        return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()

    def read_back(self, stored: bytes) -> Any:
        import orjson  # slow to import, and only fixtures need it

        try:
            document = json.loads(stored)  # unlike orjson, it accepts an editor's BOM
            orjson.dumps(document)  # refuses what no envelope holds, such as a 100-digit number
        except (TypeError, RecursionError) as error:
            raise ValueError(error) from None
        return document


class JsonLayout(Layout):
    def __init__(self, format: JsonFormat, result: SanitizedResult) -> None:
        self._format = format
        self.least_bytes = len(compact_json(result.hollow_data))
        self.portions = {}
        for index, preview in enumerate(result.previews):
            if preview.outer is None:
                commas = [0, *range(len(preview.items))]
                versions = partial(self._versions, preview)
                self.portions[index] = Portions(preview, versions, commas, format.budget.highest)

    def frame_bytes(self, contents: Contents, kept: Kept) -> int:
        return len(compact_json(self._format.document(contents)))

    def item_bytes(self, index: int, positions: Sequence[int]) -> int:
        items = self.portions[index].preview.items
        return len(compact_json([items[position] for position in positions]))

    def write(self, contents: Contents, kept: Kept) -> tuple[Any, tuple[()]]:
        return self._format.document(contents), ()

    def _versions(self, preview: SanitizedPreview, position: int) -> list[Version]:
        item, key = preview.items[position], preview.shorten
        whole = Version(len(compact_json(item)), item)
        if key is None or not isinstance(item, dict) or not isinstance(item.get(key), str):
            return [whole]
        lines = item[key].split("\n")

        def write(kept: list[str]) -> Version:
            short = {**item, key: "\n".join([*kept, ELLIPSIS] if len(kept) < len(lines) else kept)}
            return Version(len(compact_json(short)), short)

        return versions_of(whole, lines, write, self._format.budget.highest, (key,))


def _run_fields(contents: Contents) -> dict[str, Any]:
    """The fields that end an envelope, each only where it applies."""
    fields = {
        "Notices": list(contents.notices),
        "Run": contents.run_id,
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


def _task_fields(task: TaskContents | None) -> dict[str, Any]:
    if not task:
        return {}
    issues = [
        {"Step": s.name, "Outcome": s.outcome, "Code": s.code, "Reasons": list(s.reasons)}
        for s in task.issues
    ]
    return {**task.counters, "Issues": issues}


class Quiet(JsonFormat):
    name = "quiet"
    execution_path = ("Execution",)
    issues_path = ("Execution", "Issues")

    def document(self, contents: Contents) -> dict[str, Any]:
        return {
            "SchemaVersion": 1,
            "Summary": contents.summary,
            "Outcome": contents.outcome,
            "Data": contents.data,
            "Execution": contents.execution | _task_fields(contents.task),
            "Error": contents.error,
            "Truncation": {
                "Applied": bool(contents.reasons),
                "Reasons": list(contents.reasons),
                **_omitted_fields(contents),
            },
            **_run_fields(contents),
        }


_CODES = {
    codes.UNSUPPORTED: "UnsupportedNativeArguments",
    codes.START_FAILED: "StartFailed",
    codes.NATIVE_FAILED: "CommandFailed",
    codes.PARSER_FAILED: "UnrecognizedFormat",
}
_ADVICE = {  # by this format's spelling of a code
    **dict.fromkeys((codes.CAPTURE_LIMIT, codes.RECORD_LIMIT), "NarrowRequest"),
    **dict.fromkeys(
        (*_CODES.values(), codes.INVALID_REQUEST, codes.LOAD_FAILED, codes.TRANSFORMATION_FAILED),
        "CorrectRequest",
    ),
}


class Pump(JsonFormat):
    name = "pump"
    gives_advice = True
    budget = Limit("budget", 8192, SMALLEST_BUDGET, 8192)
    string_characters = 512
    summary_characters = 512
    depth = 12
    no_data = {"Items": []}
    issues_path = ("Data", "Issues")
    items_path = ("Data", "Items")

    def code(self, code: str) -> str:
        return _CODES.get(code, code)

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        data, provenance = result.data, result.provenance
        if provenance.task and not isinstance(data, list):
            # One value is the task's whole answer, not an example: the previews in it go first.
            return {"Items": [] if data is None else [data]}, []
        if data is None:
            return None, []
        if not isinstance(data, dict):
            data = {"Items": data} if isinstance(data, list) else {"Value": data}
        items = data.get("Items")
        if not isinstance(items, list):
            # An Items of another type cannot stay where readers expect a list.
            shaped = data if items is None else {"Value": data}
            return {**shaped, "Items": []}, []
        if isinstance(items, PreviewList) and not items.mapped:
            return data, []
        kept = items[: provenance.max_items]
        lost = len(items) - len(kept)
        reason = codes.TASK_ITEM_LIMIT if provenance.task else codes.ITEM_LIMIT
        # A map's list is only as long as the preview that it was made from.
        counted = bool(provenance.task) or codes.INTERMEDIATE_TRUNCATION not in result.reasons
        return {**data, "Items": PreviewList(kept, lost, counted=counted)}, [reason] if lost else []

    def document(self, contents: Contents) -> dict[str, Any]:
        data = {"Items": []} if contents.data is None else contents.data
        returned, total = _counts(contents, data["Items"])
        skipped = contents.items and contents.items.skipped
        if contents.task:
            data = {**self._status_and_issues(contents.task), **data}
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

    def _status_and_issues(self, task: TaskContents) -> dict[str, Any]:
        status = {"Timeout" if name == "Timeouts" else name: n for name, n in task.counters.items()}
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
            for step in task.issues
        ]
        return {"Status": status, "Issues": issues}


def _counts(contents: Contents, items: list[Any]) -> tuple[int, int | None]:
    """`items` is read only where it is no preview: the ladder sizes a preview while it is empty."""
    if contents.items:
        return contents.items.kept, contents.items.total
    if not contents.task or contents.outcome != codes.SUCCESS or codes.FILTERED in contents.reasons:
        return len(items), None
    return len(items), 1 if contents.data_dropped else len(items)


def _reasons(reasons: tuple[str, ...]) -> list[str]:
    spelled = ("TaskProjectionLimit" if each == codes.TASK_ITEM_LIMIT else each for each in reasons)
    return list(dict.fromkeys(spelled))


def _retry_advice(contents: Contents) -> str:
    if contents.outcome == codes.SUCCESS:
        return "NarrowRequest" if contents.data_dropped else "SafeToRetry"
    if contents.task and contents.code == codes.TASK_FAILED and contents.outcome != codes.TIMEOUT:
        worst = contents.task.worst
        failed = worst and worst.outcome != codes.SUCCESS
        return _step_advice(worst) if worst and failed else "CorrectRequest"
    return _ADVICE.get(contents.error["Code"] if contents.error else "", "Unknown")


def _step_advice(step: Step) -> str:
    if step.outcome == codes.SUCCESS:
        return "SafeToRetry"
    return _ADVICE.get(step.code or "", "Unknown")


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
        error = {name: shorten(text, self.string_characters) for name, text in whole.items()}
        reasons = contents.reasons
        if error != whole:  # a message joins fields that were each within the limit
            reasons = ordered_reasons([*reasons, codes.FIELD_LIMIT])
        truncation = {"Reasons": list(reasons), **_omitted_fields(contents)}
        optional = {
            "data": contents.data,
            "error": error or None,
            "exit_code": contents.execution.get("ExitCode"),
            "task": _in_snake_case(_task_fields(contents.task)) or None,
            "truncation": _in_snake_case(truncation) if reasons else None,
        }
        return {
            "schema": f"{contents.namespace}.{contents.command}/v1",
            "command": contents.command,
            "cli_version": __version__,
            "ok": ok,
            **{name: value for name, value in optional.items() if value is not None},
            **_in_snake_case(_run_fields(contents)),
        }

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


@cache  # the ladder writes the same keys at each rung
def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[ -]+", "_", name).lower()


def _text(value: object) -> str:
    return value if isinstance(value, str) else compact_json(value).decode()


def _in_snake_case(value: Any) -> Any:
    """Fields of the quiet format, with their keys as agentout spells them."""
    if isinstance(value, dict):
        return {snake_case(key): _in_snake_case(member) for key, member in value.items()}
    return list(map(_in_snake_case, value)) if isinstance(value, list) else value
