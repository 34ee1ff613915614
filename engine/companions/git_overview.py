"""The smallest task: one step, reduced to the few fields that a first look needs."""

from typing import Any

from engine import Task

FIELDS = ("Branch", "Detached", "ChangedFiles", "Untracked", "Clean", "InProgress")


class GitOverview(Task):
    """Branch of a git repository, and how many files changed."""

    def body(self) -> object:
        status = self.step("status", "git-status").data or {}
        answer = {field: status.get(field) for field in FIELDS}
        return {**answer, "AnswerComplete": bool(status.get("Complete"))}

    def summarize(self, data: Any) -> str:
        if not data["AnswerComplete"]:
            return "The state of the work tree is unknown."
        files = f"{data['ChangedFiles']:,} changed, {data['Untracked']:,} untracked"
        if data["InProgress"]:
            files = f"In the middle of git {data['InProgress']}: {files}"
        elif data["Clean"]:
            files = "Clean"
        return f"{files} on {data['Branch'] or 'a detached HEAD'}."
