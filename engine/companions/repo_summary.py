"""A task of three steps. One that fails leaves its own field null, and the others stand."""

from typing import Any

from engine import Task, counted


class RepoSummary(Task):
    """Worktrees, branch and TODO lines of a git repository."""

    def body(self) -> object:
        worktrees = self.step("worktrees", "git-worktrees").data or {}
        status = self.step("status", "git-status").data or {}
        todos = self.step("todos", "rg-search", "TODO", ".").data or {}
        return {
            "WorktreeCount": worktrees.get("WorktreeCount"),
            "Branch": status.get("Branch"),
            "TodoMatchingLines": todos.get("MatchLines"),
            "AnswerComplete": all(step.get("Complete") for step in (worktrees, status, todos)),
        }

    def summarize(self, data: Any) -> str:
        if not data["AnswerComplete"]:
            return "The summary is incomplete: a null count is unknown."
        worktrees = counted(data["WorktreeCount"], "worktree")
        todos = counted(data["TodoMatchingLines"], "TODO line")
        return f"{worktrees} and {todos}, on {data['Branch'] or 'a detached HEAD'}."
