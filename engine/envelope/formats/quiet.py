"""The default format: QuietCli, schema 1."""

from typing import Any

from engine.envelope.cut import omitted_path
from engine.envelope.format import Format, View


class Quiet(Format):
    name = "quiet"
    execution_path = ("Execution",)
    issues_path = ("Execution", "Issues")

    def document(self, view: View) -> dict[str, Any]:
        execution = view.execution
        if task := view.task:
            issues = [
                {"Step": s.name, "Outcome": s.outcome, "Code": s.code, "Reasons": list(s.reasons)}
                for s in task.issues
            ]
            execution = {**execution, **task.counters, "Issues": issues}
        return {
            "SchemaVersion": 1,
            "Summary": view.summary,
            "Outcome": view.outcome,
            "Data": view.data,
            "Execution": execution,
            "Error": view.error,
            "Truncation": {
                "Applied": bool(view.reasons),
                "Reasons": list(view.reasons),
                **omitted_fields(view),
            },
        }


def omitted_fields(view: View) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if view.omitted:
        fields["Omitted"] = [
            {"Path": omitted_path(each.path), "Kept": each.kept, "Total": each.total}
            for each in view.omitted
        ]
    if view.more_omitted:
        fields["MoreOmitted"] = view.more_omitted
    return fields
