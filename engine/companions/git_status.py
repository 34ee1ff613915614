"""`git status`, read from its second porcelain form.

Git quotes any name that holds a control character, so a line is always one entry.

That form does not say whether a merge or a rebase is under way, and a replay has only the output to
go by. So git is given an alias that prints the status, and then one more header if one is.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

EXPECTED = "Expected the output of `git status --porcelain=v2 --branch -uall`"
FORM = ("--porcelain=v2", "--branch", "--ahead-behind", "--no-null")
UNTRACKED_FLAG = re.compile(r"(?:-[bsvz]*u|--u[a-z-]*=?)(.*)")

# An alias runs at the top of the work tree; GIT_PREFIX is the way back to where paths start from.
# The first operation found is the outermost: a rebase can stop in a merge, and not the reverse.
SCRIPT = """!status() {
    git -C "$GIT_PREFIX" ${GIT_PREFIX:+"--work-tree=$PWD"} status "$@" || return
    folder=$(git rev-parse --absolute-git-dir) || return
    has() {
        test -e "$folder/$1" || { test -d "$folder/reftable" && git show-ref --exists "$1"; }
    } 2>/dev/null
    next=; test -f "$folder/sequencer/todo" && read -r next rest <"$folder/sequencer/todo"
    if test -e "$folder/rebase-apply/applying"; then name=am
    elif test -d "$folder/rebase-apply" || test -d "$folder/rebase-merge"; then name=rebase
    elif test -e "$folder/MERGE_HEAD"; then name=merge
    elif has CHERRY_PICK_HEAD || test "$next" = pick; then name=cherry-pick
    elif has REVERT_HEAD || test "$next" = revert; then name=revert
    elif test -e "$folder/BISECT_LOG"; then name=bisect
    else return 0
    fi
    echo "# operation $name"
}; status"""
CONFIG = ("-c", "status.relativePaths=false", "-c", f"alias.workbench-status={SCRIPT}")

NAME = r'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})+"|[^"\0-\x1f]+'
HEADER = re.compile(r"# ([a-z.]+) ([^\0]+)")
# Between the status and the path stand a submodule's state, modes, hashes and a rename's score.
PREFIX = r"1 [.A-Z]{2}(?: \S+){6}|2 [.A-Z]{2}(?: \S+){7}|u [ADU]{2}(?: \S+){8}|[?!]"
ENTRY = re.compile(rf"(?:{PREFIX}) (?P<path>{NAME})(?:\t(?P<original>{NAME}))?")
GROUP_OF_KIND = {"u": "Conflicts", "?": "Untracked", "!": "Ignored"}


class GitStatus(Companion):
    """Branch and changed files of a git repository."""

    command = ("git", "--no-optional-locks", "status")
    env = {"LANGUAGE": "en"}  # `parse` looks for one of git's warnings

    def __init__(self) -> None:
        self.lists_untracked = True
        self.branch: dict[str, str] = {}
        self.operation: str | None = None
        self.by_group: Counter[str] = Counter()
        self.changed_files = 0
        self.items = Preview()

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        options = list(takewhile(lambda word: word not in ("--", "--end-of-options"), args))
        for word in options:
            if word in ("-h", "--help", "--help-all"):
                raise Unsupported(f"{word} prints no status. Run git itself for its help.")
            if flag := UNTRACKED_FLAG.fullmatch(word):
                self.lists_untracked = flag[1].lower() not in ("no", "false", "off", "0")
        untracked = f"--untracked-files={'all' if self.lists_untracked else 'no'}"
        # The last flag wins, so ours undo --short, -z and the like.
        git = [*self.command[:-1], *CONFIG, "workbench-status"]
        return [*git, *options, *FORM, untracked, *args[len(options) :]]

    def on_record(self, record: Record) -> None:
        if "\r" in record.text.rstrip("\r"):
            self.unrecognized(f"{EXPECTED}, but its lines end in CR alone. Save it with LF.")
        elif entry := ENTRY.fullmatch(record.text):
            self.add(entry)
        elif header := HEADER.fullmatch(record.text):
            if header[1] in ("branch.oid", "branch.head", "branch.upstream", "branch.ab"):
                self.branch[header[1].removeprefix("branch.")] = header[2].strip(" ")
            elif header[1] == "operation":
                self.operation = header[2].strip()
        elif record.text.strip():
            self.unrecognized(f"{EXPECTED}, not: {record.text}")

    def add(self, entry: re.Match[str]) -> None:
        kind = entry[0][0]
        is_tracked = kind not in "?!"
        status = entry[0][2:4] if is_tracked else kind * 2
        if group := GROUP_OF_KIND.get(kind):
            groups = [group]
        else:
            groups = [name for at, name in enumerate(("Staged", "Unstaged")) if status[at] != "."]
        self.by_group.update(groups)
        self.changed_files += is_tracked
        if self.items.full:
            self.items.skip()
            return
        path, original = unquote(entry["path"]), entry["original"] and unquote(entry["original"])
        self.items.add({"Path": path, "OriginalPath": original, "Groups": groups, "Status": status})

    def parse(self, capture: Capture) -> object:
        name, head = self.branch.get("head"), self.branch.get("oid")
        if capture.complete and not (name and head):
            self.unrecognized(f"{EXPECTED}, but no line names the branch.")
        # Git skips a folder that it cannot read, and still exits with 0.
        if skipped := re.search("warning: could not open directory .*", capture.stderr):
            self.unrecognized(skipped[0])
        distance = re.fullmatch(r"\+(\d+) -(\d+)", self.branch.get("ab", ""))
        untracked = self.by_group["Untracked"] if self.lists_untracked else None
        clean = False if self.changed_files else None if untracked is None else not untracked
        return {
            "Branch": None if name == "(detached)" else name,
            "Detached": name == "(detached)" if name else None,
            "Head": None if head == "(initial)" else head,
            "Upstream": self.branch.get("upstream"),
            "Ahead": capture.exact(int(distance[1])) if distance else None,
            "Behind": capture.exact(int(distance[2])) if distance else None,
            "Staged": capture.exact(self.by_group["Staged"]),
            "Unstaged": capture.exact(self.by_group["Unstaged"]),
            "Untracked": capture.exact(untracked),
            "Conflicts": capture.exact(self.by_group["Conflicts"]),
            "ChangedFiles": capture.exact(self.changed_files),
            "Clean": capture.exact(clean),
            "InProgress": self.operation,
            "Complete": capture.complete,
            "Items": self.items,
        }

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return "The state of the work tree is unknown."
        files = ", ".join(counts(data, "Conflicts", "Staged", "Unstaged", "Untracked"))
        place = "a detached HEAD" if data["Detached"] else data["Branch"]
        where = ", ".join([place, *counts(data, "Ahead", "Behind")])
        if data["InProgress"]:
            none = "no tracked changes" if data["Untracked"] is None else "no changes"
            files = f"In the middle of git {data['InProgress']}: {files or none}"
        if data["Untracked"] is None:
            return f"{files or 'No tracked changes'} on {where}; untracked files not looked for."
        return f"{files or 'Clean'} on {where}."


def counts(data: dict[str, Any], *fields: str) -> list[str]:
    words = {field: "in conflict" if field == "Conflicts" else field.lower() for field in fields}
    return [f"{data[field]:,} {words[field]}" for field in fields if data[field]]


def unquote(name: str) -> str:
    """Git quotes as C does, with the bytes of other scripts in octal."""
    if not name.startswith('"'):
        return name
    unescaped = name[1:-1].encode("utf-8", "surrogateescape").decode("unicode_escape")
    return unescaped.encode("latin-1").decode("utf-8", "surrogateescape")
