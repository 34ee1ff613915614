"""`git worktree list`, read as one document. Git does not quote these paths, hence -z."""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Unsupported, counted

EXPECTED = "Expected the output of `git worktree list --porcelain -z`"
ATTRIBUTES = ("HEAD", "branch", "detached", "bare", "locked", "prunable")


class GitWorktrees(Companion):
    """Worktrees of a git repository."""

    command = ("git", "worktree", "list")
    delimiter = "\0"

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if {"-h", "--help", "--help-all"}.intersection(args):
            raise Unsupported("That prints no worktrees. Run git itself for its help.")
        return [*self.command, *args, "--porcelain", "-z", "--no-verbose"]  # the last flag wins

    def parse(self, capture: Capture) -> object:
        worktrees: list[dict[str, str]] = []
        separator = "\0" if "\0" in capture.stdout else "\r?\n"  # as saved without -z
        for field in re.split(separator, capture.stdout.lstrip()):
            label, _, value = field.partition(" ")
            if label == "worktree" and value:
                worktrees.append({label: value})
            elif label in ATTRIBUTES and worktrees:
                worktrees[-1][label] = value.rstrip(" ")
            elif field.strip():
                self.unrecognized(f"{EXPECTED}, not: {field}")
        described = all("HEAD" in each or "bare" in each for each in worktrees)
        if capture.complete and not (worktrees and described):
            self.unrecognized(f"{EXPECTED}, but it is empty or cut short.")
        items = Preview()
        for worktree in worktrees:
            items.add(item(worktree))
        return {
            "WorktreeCount": capture.exact(items.total),
            "Complete": capture.complete,
            "Items": items,
        }

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return "The number of worktrees is unknown."
        return f"{counted(data['WorktreeCount'], 'worktree')}."


def item(worktree: dict[str, str]) -> dict[str, object]:
    head = worktree.get("HEAD", "")
    return {
        "Path": worktree["worktree"],
        "Head": head if head.strip("0") else None,  # all zeros until the first commit
        "Branch": worktree.get("branch", "").removeprefix("refs/heads/") or None,
        "Detached": "detached" in worktree,
        "Bare": "bare" in worktree,
        "Locked": "locked" in worktree,
        "Prunable": "prunable" in worktree,
    }
