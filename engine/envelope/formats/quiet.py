"""The default format: QuietCli, schema 1."""

from typing import Any

from engine.envelope.contents import Contents
from engine.envelope.cut import omitted_path
from engine.envelope.formats.json_format import JsonFormat, run_fields


class Quiet(JsonFormat):
    name = "quiet"
    execution_path = ("Execution",)
    issues_path = ("Execution", "Issues")

    def document(self, contents: Contents) -> dict[str, Any]:
        execution = contents.execution
        if task := contents.task:
            issues = [
                {"Step": s.name, "Outcome": s.outcome, "Code": s.code, "Reasons": list(s.reasons)}
                for s in task.issues
            ]
            execution = {**execution, **task.counters, "Issues": issues}
        return {
            "SchemaVersion": 1,
            "Summary": contents.summary,
            "Outcome": contents.outcome,
            "Data": contents.data,
            "Execution": execution,
            "Error": contents.error,
            "Truncation": {
                "Applied": bool(contents.reasons),
                "Reasons": list(contents.reasons),
                **omitted_fields(contents),
            },
            **run_fields(contents),
        }


def omitted_fields(contents: Contents) -> dict[str, Any]:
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
