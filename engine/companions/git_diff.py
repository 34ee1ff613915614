"""`git diff`: the counts of --numstat, with the names and hunks of the patch that follows it.

A hunk is read by the lengths in its header, so no line of a file can pass for one of git's own.
A patch that was saved without --numstat is counted line by line.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

EXPECTED = "Expected the output of `git diff --no-color --numstat --patch`"
FORM = ("--numstat", "--patch", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short")
PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")
CONFIG = ("-c", "diff.suppressBlankEmpty=false", "-c", "diff.autoRefreshIndex=true")
HUNK_CHARACTERS = 4096  # twice what an envelope shows, so that it redacts before it cuts

# Flags that only say how to show the changes. They are left out, as the answer is the same.
DISPLAY = re.compile(
    r"-[szD]|-X.*|--(no-patch|patch-with-.*|raw|name-only|name-status|stat.*|shortstat|dirstat.*"
    r"|cumulative|summary|compact-summary|color.*|word-diff.*|ext-diff|textconv|binary|submodule"
    r"|irreversible-delete|(no|src|dst|line)-prefix|output-indicator-.*|graph)(=.*)?",
    re.DOTALL,
)
TAKES_VALUE = re.compile(
    r"-[GIOSl]|--(anchored|ignore-matching-lines|skip-to|rotate-to|diff-filter|diff-algorithm"
    r"|(src|dst|line)-prefix|output-indicator-\w+|word-diff-regex|color-moved-ws"
    r"|stat-.*(width|count))"
)
REFUSED = ("-h", "--help", "--help-all", "--output", "--check", "--quiet")

NUMSTAT = re.compile(r"(?:(\d+)\t(\d+)|-\t-)\t([^\0]+)")
# A name may hold spaces, so the header is split where its halves agree, if they do.
SAME_NAMES = re.compile(r'diff --git ("?)(\w)/(.+)\1 \1(?!\2)\w/\3\1')
OTHER_NAMES = re.compile(r'diff --git "?([ab])/.+ ("?)(?!\1)[ab]/(.+)\2')
DETAIL = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|Binary files|index|(?:dis)?similarity index|---|\+\+\+) (.+)"
)
HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
QUOTED = re.compile(r'"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})+)"')


class GitDiff(Companion):
    """Changed files and lines in a git repository."""

    command = ("git", *CONFIG, "diff")
    streams = ("stdout", "stderr")
    env = {"LANGUAGE": "en"}  # `on_complaint` looks for git's words
    record_limit = 16 * 1024 * 1024  # a minified file is one line

    def __init__(self) -> None:
        self.numstat = Numstat()
        self.files = Preview()
        self.hunks = Preview()
        self.lines: Counter[str] = Counter()  # of the patch, by sign
        self.file: dict[str, Any] = {}
        self.hunk: dict[str, str] = {}  # empty unless it is among the examples
        self.old_mode = ""
        self.old_left = self.new_left = 0  # lines that the hunk has yet to show
        self.needs_repository = True
        self.complaint = ""

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept, operands, paths = [], 0, 0
        for word, *rest in arguments(args):
            if (name := word.partition("=")[0]) in REFUSED:
                raise Unsupported(f"With {name}, git prints no patch. Leave it out.")
            operands += not word.startswith("-") or word == "--end-of-options"
            paths += len(rest) if word == "--" else 0
            if not DISPLAY.fullmatch(word):
                kept += [word, *rest]
        # Git can compare any two paths, with or without a repository.
        self.needs_repository = "--no-index" not in kept and operands + paths != 2
        # This compares a file in conflict with our side, as --numstat alone does. Git refuses it
        # beside a commit, and any operand may be one.
        if self.needs_repository and not operands and {"--cached", "--staged"}.isdisjoint(kept):
            kept.insert(0, "-2")
        return [*self.command, *FORM, *PREFIXES, *kept]

    def on_record(self, record: Record) -> None:
        text = record.text
        if record.stream == "stderr":
            self.on_complaint(text)
        elif self.old_left or self.new_left or (text.startswith("\\ ") and self.hunks.total):
            self.on_hunk_line(text)
        elif self.file and (lengths := HUNK.match(text)):
            self.old_left, self.new_left = int(lengths[1] or 1), int(lengths[2] or 1)
            hunk = {"Path": self.file["Path"], "Text": text}
            self.hunk = {} if self.hunks.full else hunk
            self.hunks.add(hunk)
        elif self.file and (detail := DETAIL.fullmatch(text)):
            self.on_detail(detail[1], detail[2])
        elif names := SAME_NAMES.fullmatch(text):
            self.on_file(unquote(names[1] + names[3] + names[1]), "Modified")
        elif names := OTHER_NAMES.fullmatch(text):
            self.on_file(unquote(names[2] + names[3] + names[2]), "Modified")
        elif text.startswith("* Unmerged path "):
            self.on_file(text.removeprefix("* Unmerged path "), "Unmerged")
        elif not self.file and (row := NUMSTAT.fullmatch(text)):
            self.numstat.add(row)
        elif text.startswith(("diff --cc ", "diff --combined ")):
            self.unrecognized("A combined diff has no one count. Add --ours, or name two commits.")
        elif text.strip():
            self.unrecognized(f"{EXPECTED}, not: {text}")

    def on_complaint(self, text: str) -> None:
        """Git follows some complaints with pages of usage, which is all that Error would show."""
        if text.startswith("usage: git diff --no-index") and self.needs_repository:
            self.complaint = "Not a git repository."  # git blames the first flag it does not know
        elif not self.complaint and re.match("error: |fatal: |warning: Not a git", text):
            self.complaint = text

    def on_file(self, path: str, status: str) -> None:
        # Once git has printed a difference, 1 is how --exit-code and --no-index say so.
        self.success_codes = (0, 1)
        if path == self.file.get("Path") and self.file["Status"] in ("Unmerged", "Deleted"):
            return  # a conflict and a change of type each come in two parts
        added, deleted = self.numstat.first.popleft() if self.numstat.first else (0, 0)
        self.file = {
            "Path": path,
            "OriginalPath": None,
            "Status": status,
            "AddedLines": added,
            "DeletedLines": deleted,
            "Binary": added is None,
            "Mode": None,
        }
        self.files.add(self.file)

    def on_detail(self, label: str, value: str) -> None:
        file = self.file
        if file["Status"] == "Unmerged":
            return
        if label == "old mode":
            self.old_mode = value
        elif label == "deleted file mode":
            self.old_mode, file["Status"] = value, "Deleted"
        elif label == "new mode" or (label == "new file mode" and file["Status"] == "Deleted"):
            file.update(Status="Modified", Mode=f"{self.old_mode} -> {value}")
        elif label == "new file mode":
            file["Status"] = "Added"
        elif label in ("rename from", "copy from"):
            file["OriginalPath"] = unquote(value)
        elif label in ("rename to", "copy to"):
            file.update(Path=unquote(value), Status="Copied" if label == "copy to" else "Renamed")
        elif label == "Binary files":
            file.update(AddedLines=None, DeletedLines=None, Binary=True)

    def on_hunk_line(self, text: str) -> None:
        sign = text[:1] or " "  # editors strip the space of an empty context line
        self.old_left -= sign in " -"
        self.new_left -= sign in " +"
        if sign not in " +-\\" or self.old_left < 0 or self.new_left < 0:
            self.unrecognized(f"{EXPECTED}, but this does not fit its hunk: {text}")
            self.old_left = self.new_left = 0
            return
        if sign in "+-" and not self.numstat.files and not self.file["Binary"]:
            self.lines[sign] += 1
            self.file["AddedLines" if sign == "+" else "DeletedLines"] += 1
        if self.hunk:
            whole = f"{self.hunk['Text']}\n{text}"
            self.hunk["Text"] = whole[:HUNK_CHARACTERS]
            if len(whole) > HUNK_CHARACTERS:
                self.note("FieldLimit")
                self.hunk = {}

    def parse(self, capture: Capture) -> object:
        files_agree = self.numstat.files in (0, self.files.total)
        if capture.complete and (self.old_left or self.new_left or not files_agree):
            self.unrecognized(f"{EXPECTED}, but the patch is missing or cut short.")
        lines = self.numstat.lines if self.numstat.files else self.lines
        return {
            "FileCount": capture.exact(self.files.total),
            "AddedLines": capture.exact(lines["+"]),
            "DeletedLines": capture.exact(lines["-"]),
            "Complete": capture.complete,
            "Items": self.files if capture.complete else without_counts(self.files),
            "Hunks": self.hunks,
        }

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return self.complaint or "The size of the diff is unknown."
        if not (count := data["FileCount"]):
            return "No differences."
        lines = f"+{data['AddedLines']:,} -{data['DeletedLines']:,} lines"
        return f"{count:,} file{'s' * (count != 1)} changed, {lines}."


class Numstat:
    """Totals of all rows, and the counts of the first, which the patch shows in the same order."""

    def __init__(self) -> None:
        self.files = 0
        self.lines: Counter[str] = Counter()
        self.first: deque[tuple[int | None, int | None]] = deque()
        self.limit = Preview().limit
        self.last_name = ""

    def add(self, row: re.Match[str]) -> None:
        added, deleted = (int(row[1]), int(row[2])) if row[1] else (None, None)
        self.lines["+"] += added or 0
        self.lines["-"] += deleted or 0
        is_new = row[3] != self.last_name  # a conflict has a row of zeros before its own
        self.files += is_new
        self.last_name = row[3]
        if self.files <= self.limit:
            if not is_new:
                self.first.pop()
            self.first.append((added, deleted))


def without_counts(files: Preview) -> Preview:
    """Where the output broke off, any file may have lost lines."""
    uncounted = Preview()
    for file in files:
        uncounted.add({**file, "AddedLines": None, "DeletedLines": None})
    uncounted.skip(files.total - len(files))
    return uncounted


def arguments(args: Sequence[str]) -> Iterator[list[str]]:
    """Each word with those that belong to it: a flag with its value, `--` with all the rest."""
    words = deque(args)
    while words:
        word = words.popleft()
        if word in ("--", "--end-of-options"):
            yield [word, *words]
            return
        if re.match(r"-[abpsuwzDRW]\w", word):  # a bundle, such as -pw
            words.appendleft(f"-{word[2:]}")
            word = word[:2]
        yield [word, words.popleft()] if words and TAKES_VALUE.fullmatch(word) else [word]


def unquote(name: str) -> str:
    """Git quotes as C does, with the bytes of other scripts in octal."""
    if not (quoted := QUOTED.fullmatch(name)):
        return name
    unescaped = quoted[1].encode("utf-8", "surrogateescape").decode("unicode_escape")
    return unescaped.encode("latin-1").decode("utf-8", "surrogateescape")
