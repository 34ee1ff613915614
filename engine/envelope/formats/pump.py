"""The OutputPumps format: Data is always an object with Items, and each envelope gives advice."""

from typing import Any

from engine.envelope.advice import next_step
from engine.envelope.contents import Contents, TaskContents
from engine.envelope.formats.json_format import JsonFormat, run_fields
from engine.envelope.formats.quiet import omitted_fields
from engine.envelope.rules import SMALLEST_BUDGET
from engine.result import codes
from engine.result.limits import Limit
from engine.result.preview import PreviewList
from engine.result.result import Result, Step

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
            data = {**self._task_fields(contents.task), **data}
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
                **omitted_fields(contents),
            },
            **run_fields(contents),
        }

    def _task_fields(self, task: TaskContents) -> dict[str, Any]:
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
    counted = (
        contents.task
        and contents.outcome == codes.SUCCESS
        and codes.FILTERED not in contents.reasons
    )
    return len(items), (1 if contents.data_dropped else len(items)) if counted else None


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
    return (
        "SafeToRetry" if step.outcome == codes.SUCCESS else _ADVICE.get(step.code or "", "Unknown")
    )
