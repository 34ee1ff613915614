"""Any linter that prints `path:line[:column]: message`. The command is left as it is.

Compilers, loggers and stack traces print such lines too. So where some have the marks of a known
linter, only those count; the bare form counts only in an output that has no other.
"""

import re
from re import Match
from typing import Any

from engine import Capture, Diagnostics, Record

LINE = re.compile(
    r"(?P<path>(?:[A-Za-z]:)?[^\s:][^:]*):(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?"
    r"(?::|(?= (?:error |warning )?MD\d)) (?P<words>\S.*)"
)
PYLINT = re.compile(r"\[?(?P<code>[CRWEFI]\d{4})(?::|\S*, ?\S*\]) (?P<message>.*)")
FLAKE8 = re.compile(r"(?P<code>[A-Z]+\d{3,4}) (?P<message>.*)")
# ruff has flake8's codes. It writes its messages with a capital, as only flake8's plug-ins do.
NOT_RUFF = re.compile(r"[EFWC]\d{3} (?!f-string without)[a-z']|E9\d\d ")
RUFF = re.compile(r"\S+ \[\*\] |[EFW]\d{3} ")
MARKDOWN = re.compile(r"(?:(?P<severity>error|warning) )?(?P<code>MD\d+)/\S+ (?P<message>.*)")
GOLANGCI = re.compile(
    r"(?P<message>.*) \((?!(?:type|value|constant)\))(?P<code>[a-z\d_]+|[A-Z]+\d+)\)"
)
BARE = re.compile(
    r"(?:\[?(?P<severity>error|warning|note|info)[:\]] )?(?P<message>.*?)"
    r"(?:  ?[\[(](?P<code>[\w/.-]+)[\])])?"
)
FILE = re.compile(r"(?=\S*[A-Za-z])(?=\S*[./\\])\S+|Makefile|Dockerfile")  # and no time of day
# A frame, a test's failure, Python's warning, or a line of a comment that grep found.
NO_FINDING = re.compile(r"in \S+$|[\w.]*(Error|Exception|Warning|Failure|Skipped|FAILED)\b|[*#/]")
SEVERITIES = ("error: ", "warning: ", "note: ")
COMPILED = re.compile(r"\.(pyi?|[ch](pp|xx|c|h)?|rs|go)$")  # another built-in reads these
TOTAL = re.compile(r"(\d{1,9}) issues[:.]$")  # of golangci-lint
OWN = re.compile(r"\*{13} Module |\* \w+: \d+$|-{20,}$|Your code has been rated at ")
MOST_HELD = 1000


class Lint(Diagnostics):
    """Findings of golangci-lint, pylint, flake8, markdownlint and linters that print as they do."""

    recognized_by = (
        r"(?:[A-Za-z]:)?[^\s:]+\.py:\d+:\d+: "
        r"(?:[CRWEFI]\d{4}: |[EFWC]\d{3} (?!f-string without)[a-z']|E999 )"
        r"|(?:[A-Za-z]:)?[^\s:]+\.go:\d+(?::\d+: .* \((?!(?:type|value|constant)\))"
        r"(?:[a-z\d_]+|[A-Z]+\d+)|: .* \((?:gofmt|gofumpt|goimports|gci|lll|dupl|funlen))\)$"
        r"|(?:[A-Za-z]:)?[^\s:]+:\d+(?::\d+)?(?: error| warning)? MD0\d\d/"
        r"|Your code has been rated at "
        r"|0 issues\.$"
    )
    success_codes = range(32)  # pylint sets a bit for each kind of message
    long_records = "shorten"

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.held: list[tuple[Record, Match[str]]] = []  # lines with no linter's marks
        self.knows_linter = self.is_flake8 = False
        self.unsummed = 0  # findings of golangci-lint since its last total
        self.quoted_lines = 0  # how many may yet follow one of them: its source, then a caret
        self.stray = ""  # the first line that is no finding

    def on_record(self, record: Record) -> None:
        text = record.tidy
        found = LINE.match(text)
        if found and self.on_line(record, found):
            return
        if total := TOTAL.match(text):
            if int(total[1]) != self.unsummed:
                self.unrecognized(f"{self.unsummed:,} findings were read, but it says: {text}")
            self.unsummed, self.quoted_lines, self.knows_linter = 0, 0, True
        elif OWN.match(text):
            self.knows_linter |= text.startswith("Your code")
        elif self.quoted_lines and not re.match(r"[\w\[\]]+: |level=|\[", text):
            self.quoted_lines = 1 if self.quoted_lines == 2 else 0
            if self.quoted_lines or text.strip() == "^":
                self.gather(record)
            else:
                self.other(record)
        elif text:
            self.quoted_lines, self.stray = 0, self.stray or text
            self.other(record)

    def on_line(self, record: Record, found: Match[str]) -> bool:
        """Whether it is, or may be, a finding."""
        path, words = found["path"], found["words"]
        self.quoted_lines = 0
        if parts := PYLINT.match(words):
            self.add(record, found, parts, "error" if parts["code"][0] in "EF" else "warning")
            if parts["code"][0] == "F":  # it could not check that file
                self.command_failed(found.string)
        elif parts := MARKDOWN.match(words):
            self.add(record, found, parts, parts["severity"])
        elif path.endswith(".go") and (parts := GOLANGCI.fullmatch(words)):
            self.add(record, found, parts)
            self.unsummed, self.quoted_lines = self.unsummed + 1, 2
            if parts["code"] == "typecheck":
                self.stop_early("The code does not compile, so the linters did not check it.")
        elif (parts := FLAKE8.match(words)) and self.is_from_flake8(words):
            self.add(record, found, parts)
        else:
            return self.hold(record, found)
        self.knows_linter = True
        return True

    def is_from_flake8(self, words: str) -> bool:
        if not self.is_flake8 and NOT_RUFF.match(words):
            self.is_flake8, held, self.held = True, self.held, []
            for record, found in held:
                self.on_line(record, found)
        return self.is_flake8 and bool(NOT_RUFF.match(words) or not RUFF.match(words))

    def hold(self, record: Record, found: Match[str]) -> bool:
        path, words = found["path"], found["words"]
        is_log = path.endswith(".go") and not found["column"]
        is_compilers = words.startswith(SEVERITIES) and COMPILED.search(path)
        if is_log or is_compilers or NO_FINDING.match(words) or not FILE.fullmatch(path):
            return False
        self.held.append((record, found))
        if len(self.held) > MOST_HELD:
            self.settle()
        return True

    def settle(self) -> None:
        """The bare lines are findings, unless a linter with marks of its own has been seen."""
        for record, found in self.held:
            parts = FLAKE8.match(found["words"]) or BARE.fullmatch(found["words"])
            if self.knows_linter or not parts:
                self.other(record)
            else:
                self.add(record, found, parts, parts.groupdict().get("severity", ""))
        self.held = []

    def add(self, at: Record, place: Match[str], parts: Match[str], severity: str = "") -> None:
        path, line, column, _ = place.groups()
        message, code = parts["message"], parts["code"]
        self.report(
            message, path=path, line=line, column=column, severity=severity, code=code, heading=at
        )

    def explains_exit(self, exit_code: int) -> bool:
        return self.items.total > 0

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.settle()
        if self.stray and capture.exit_code is None and not (self.items.total or self.knows_linter):
            self.unrecognized(f"not `path:line: message`: {self.stray}")
        return super().parse(capture)
