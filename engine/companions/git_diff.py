"""`git diff`: the counts of --numstat, with the names and hunks of the patch that follows it.

A hunk is read by the lengths in its header, so no line of a file can pass for one of git's own.
A patch that was saved without --numstat is counted line by line. The combined patch of a merge
leaves out the files that merged cleanly, so there the files come from --numstat and --summary.
"""

import re
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported, counted, flags_in

EXPECTED = "Expected the output of `git diff --no-color --numstat --patch`"
FORM = ("--numstat", "--patch", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short")
PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")
CONFIG = ("-c", "diff.suppressBlankEmpty=false", "-c", "diff.autoRefreshIndex=true")
ITEM_CHARACTERS = 2048  # what an envelope shows of one string
LINE_CHARACTERS = 4096  # twice that, so that the envelope redacts before it cuts

# Flags that only say how to show the changes. They are left out.
DISPLAY = re.compile(
    r"-[szD]|-X.*|--(no-patch|patch-with-.*|raw|name-only|name-status|stat.*|shortstat|dirstat.*"
    r"|cumulative|summary|compact-summary|color.*|word-diff.*|ext-diff|textconv|binary|submodule"
    r"|irreversible-delete|(no|src|dst|line)-prefix|output-indicator-.*|graph)(=.*)?",
    re.DOTALL,
)
# Those of them that ask for more than the answer holds. It says that it lacks that.
ASKS_FOR_MORE = re.compile(
    r"-X.*|--(raw|patch-with-raw|dirstat.*|cumulative|color-words|word-diff(?!=none)|ext-diff"
    r"|textconv|binary|submodule(?!=short))(=.*)?"
)
TAKES_VALUE = (
    r"-[GIOSl]|--(anchored|ignore-matching-lines|skip-to|rotate-to|diff-filter|diff-algorithm"
    r"|(src|dst|line)-prefix|output-indicator-\w+|word-diff-regex|color-moved-ws"
    r"|stat-.*(width|count))"
)
BUNDLE = r"-[abpsuwzDRW]\w"  # such as -pw
REFUSED = ("-h", "--help", "--help-all", "--output", "--check", "--quiet")

NUMSTAT = re.compile(r"(?:(\d+)\t(\d+)|-\t-)\t([^\0]+)")
# A name may hold spaces, so the header is split where its halves agree, if they do.
SAME_NAMES = re.compile(r'diff --git (?P<quote>"?)(\w)/(?P<path>.+)\1 \1(?!\2)\w/\3\1')
OTHER_NAMES = re.compile(r'diff --git "?([ab])/.+ (?P<quote>"?)(?!\1)[ab]/(?P<path>.+)\2')
DETAIL = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|Binary files|index|(?:dis)?similarity index|---|\+\+\+) (.+)"
)
HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
SUMMARY = re.compile(r" (create|delete|rename|copy|rewrite|mode change) (.+)")
STATUS_OF_CHANGE = {"create": "Added", "delete": "Deleted", "rename": "Renamed", "copy": "Copied"}
MOVED = re.compile(r"(.*/|)\{(.*) => (.*)\}(/.*|)")  # the parts that the names share stand outside
RENAMED = re.compile(r"()(.+) => (.+)()")
COMBINED = re.compile(r"diff --(?:cc|combined) (.+)")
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
        self.hunks = Hunks()
        self.lines: Counter[str] = Counter()  # of the patch, by sign
        self.file: dict[str, Any] = {}
        self.old_mode = ""
        self.old_left = self.new_left = 0  # lines that the hunk has yet to show
        self.needs_repository = True
        self.may_be_merge = False
        self.combined_path = ""
        self.in_combined_hunk = False
        self.ignored: list[str] = []
        self.complaint = ""

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept, operands, paths = [], 0, 0
        for name, _, (word, *rest) in flags_in(args, TAKES_VALUE, BUNDLE):
            if name in REFUSED:
                raise Unsupported(f"With {name}, git prints no patch. Leave it out.")
            operands += not word.startswith("-") or word == "--end-of-options"
            paths += len(rest) if word == "--" else 0
            self.may_be_merge |= operands > 2 or word.endswith(("^!", "^@"))
            if ASKS_FOR_MORE.fullmatch(word):
                self.ignored.append(word.partition("=")[0])
                self.note("ArgumentIgnored")
            if not DISPLAY.fullmatch(word):
                kept += [word, *rest]
        # Git can compare any two paths, with or without a repository.
        self.needs_repository = "--no-index" not in kept and operands + paths != 2
        # This compares a file in conflict with our side, as --numstat alone does. Git refuses it
        # beside a commit, and any operand may be one.
        if self.needs_repository and not operands and {"--cached", "--staged"}.isdisjoint(kept):
            kept.insert(0, "-2")
        summary = ["--summary"] if self.may_be_merge else []
        return [*self.command, *FORM, *PREFIXES, *summary, *kept]

    def on_record(self, record: Record) -> None:
        text = record.text
        if record.stream == "stderr":
            self.on_complaint(text)
        elif self.is_merge and (self.combined_path or COMBINED.fullmatch(text)):
            self.on_combined_line(text)
        elif self.old_left or self.new_left or (text.startswith("\\ ") and self.hunks.items.total):
            self.on_hunk_line(text)
        elif self.file and (lengths := HUNK.match(text)):
            self.old_left, self.new_left = int(lengths[1] or 1), int(lengths[2] or 1)
            self.hunks.start(self.file["Path"], text)
        elif self.file and (detail := DETAIL.fullmatch(text)):
            self.on_detail(detail[1], detail[2])
        elif not self.file and not self.numstat.files and "\r" in text.strip():
            self.unrecognized(f"{EXPECTED}, but its lines end in CR alone. Save it with LF.")
        elif names := SAME_NAMES.fullmatch(text) or OTHER_NAMES.fullmatch(text):
            self.on_file(unquote(names["quote"] + names["path"] + names["quote"]), "Modified")
        elif text.startswith("* Unmerged path "):
            self.on_file(text.removeprefix("* Unmerged path "), "Unmerged")
        elif not self.file and (row := NUMSTAT.fullmatch(text)):
            self.numstat.add(row)
            if self.may_be_merge:  # where no patch need follow
                self.success_codes = (0, 1)
        elif self.is_merge and (change := SUMMARY.fullmatch(text)):
            self.numstat.describe(change[1], change[2])
        elif COMBINED.fullmatch(text):
            self.unrecognized("A combined diff has no one count. Add --ours, or name two commits.")
        elif text.strip():
            self.unrecognized(f"{EXPECTED}, not: {text}")

    @property
    def is_merge(self) -> bool:
        """So far, git has printed counts and no patch of the ordinary kind."""
        return self.may_be_merge and self.numstat.files > 0 and not self.file

    def on_combined_line(self, text: str) -> None:
        """Each line of a hunk starts with a sign or a space, so none can pass for a header."""
        if header := COMBINED.fullmatch(text):
            self.combined_path, self.in_combined_hunk = unquote(header[1]), False
        elif text.startswith("@@@"):
            self.in_combined_hunk = True
            self.hunks.start(self.combined_path, text)
        elif self.in_combined_hunk:
            self.hunks.add(text)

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
        row = self.numstat.first.popleft() if self.numstat.first else item(path, 0, 0)
        self.file = {**item(path, row["AddedLines"], row["DeletedLines"]), "Status": status}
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
        self.hunks.add(text)

    def parse(self, capture: Capture) -> object:
        if self.is_merge:
            for file in self.numstat.first:
                self.files.add({**file, "Path": unquote(file["Path"])})
            self.files.skip(self.numstat.files - len(self.numstat.first))
        if self.hunks.cut_a_line:
            self.note("FieldLimit")
        files_agree = self.numstat.files in (0, self.files.total)
        if capture.complete and (self.old_left or self.new_left or not files_agree):
            self.unrecognized(f"{EXPECTED}, but the patch is missing or cut short.")
        if not capture.complete:  # where the output broke off, any file may have lost lines
            for file in self.files:
                file.update(AddedLines=None, DeletedLines=None)
        lines = self.numstat.lines if self.numstat.files else self.lines
        return {
            "FileCount": capture.exact(self.files.total),
            "AddedLines": capture.exact(lines["+"]),
            "DeletedLines": capture.exact(lines["-"]),
            "Complete": capture.complete,
            "Items": self.files,
            "Hunks": self.hunks.items,
        }

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return self.complaint or "The size of the diff is unknown."
        if not (count := data["FileCount"]):
            return "No differences."
        lines = f"+{data['AddedLines']:,} -{data['DeletedLines']:,} lines"
        ignored = f" Ignored: {', '.join(dict.fromkeys(self.ignored))}." if self.ignored else ""
        return f"{counted(count, 'file')} changed, {lines}.{ignored}"


class Hunks:
    """A hunk that is too long for one string goes on in further items, which are dropped first."""

    def __init__(self) -> None:
        self.items = Preview()
        self.cut_a_line = False
        self.path = ""
        self.item: dict[str, str] = {}  # empty unless it is among the examples
        self.length = self.rank = 0

    def start(self, path: str, line: str, rank: int = 0) -> None:
        self.path, self.rank, self.length = path, rank, len(line)
        self.item = {"Path": path, "Text": line[:LINE_CHARACTERS]} if self.items.wants(rank) else {}
        self.cut_a_line |= bool(self.item) and len(line) > LINE_CHARACTERS
        self.items.add(self.item, rank)

    def add(self, line: str) -> None:
        self.length += 1 + len(line)
        if self.length > ITEM_CHARACTERS and len(line) <= ITEM_CHARACTERS:
            self.start(self.path, line, self.rank - 1)
        elif self.item:  # a line too long for any item is cut where it stands
            self.item["Text"] = f"{self.item['Text']}\n{line}"[:LINE_CHARACTERS]
            self.cut_a_line |= self.length > LINE_CHARACTERS


class Numstat:
    """Totals of all rows, and the counts of the first, which the patch shows in the same order."""

    def __init__(self) -> None:
        self.files = 0
        self.lines: Counter[str] = Counter()
        self.first: deque[dict[str, Any]] = deque()
        self.limit = Preview().limit
        self.last_name = ""
        self.last_described: dict[str, Any] = {}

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
            self.first.append(item(row[3], added, deleted))

    def describe(self, change: str, rest: str) -> None:
        """Takes in a line of --summary, which spells each name as --numstat does."""
        if change == "mode change" and (modes := re.fullmatch(r"(\d+) => (\d+)(?: (.+))?", rest)):
            # With no name, it is of the rename on the line before.
            file = self.named(modes[3]) if modes[3] else self.last_described
            file["Mode"] = f"{modes[1]} -> {modes[2]}"
        elif change in ("create", "delete"):
            self.named(rest.split(" ", 2)[-1])["Status"] = STATUS_OF_CHANGE[change]
        else:
            name = rest.rpartition(" (")[0]
            self.last_described = self.named(name)
            self.last_described["Status"] = STATUS_OF_CHANGE.get(change, "Modified")
            names = MOVED.fullmatch(name) or RENAMED.fullmatch(name)
            if change != "rewrite" and names and name.count(" => ") == 1:
                start, old, new, end = names.groups()
                original, path = (f"{start}{each}{end}".replace("//", "/") for each in (old, new))
                self.last_described.update(Path=path, OriginalPath=unquote(original))

    def named(self, name: str) -> dict[str, Any]:
        return next((file for file in self.first if file["Path"] == name), {})


def item(path: str, added: int | None, deleted: int | None) -> dict[str, Any]:
    return {
        "Path": path,
        "OriginalPath": None,
        "Status": "Modified",
        "AddedLines": added,
        "DeletedLines": deleted,
        "Binary": added is None,
        "Mode": None,
    }


def unquote(name: str) -> str:
    """Git quotes as C does, with the bytes of other scripts in octal."""
    if not (quoted := QUOTED.fullmatch(name)):
        return name
    unescaped = quoted[1].encode("utf-8", "surrogateescape").decode("unicode_escape")
    return unescaped.encode("latin-1").decode("utf-8", "surrogateescape")
