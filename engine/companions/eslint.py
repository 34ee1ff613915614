"""ESLint's problems, read from its default report or from its JSON document."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from engine import Capture, Diagnostics, Record, Unsupported, append_bounded, flags_in

NO_REPORT = re.compile(
    r"--(help|version|init|env-info|print-config|inspect-config|mcp|output-file)\b.*|-[hvo].*"
)
DOCUMENT = re.compile(r'\[(\]\s*$|\{"filePath":)')
FILE = re.compile(r"(?:(?:/|[A-Za-z]:\\|\\\\)[^:]*|[\w.@/\\-]+)\.[A-Za-z]\w*$|<text>$")
PROBLEM = re.compile(r"\s+(\d+):(\d+)\s+(error|warning)\s+(.*)")
RULE = re.compile(r"\s\s([@\w][\w/@.-]*)$")  # after the last line of a message
TOTALS = re.compile(r"✖ \d+ problems? \((\d+) errors?, (\d+) warnings?\)$")
FIXABLE = re.compile(r"  (\d+) errors? and (\d+) warnings? potentially fixable with the `--fix`")
VERSION = re.compile(r"ESLint: \d+\.\d+\S*$")  # stands above the cause of a crash
OTHER_FORMAT = re.compile(r"\d+ problems?$")
LINE_BREAK = re.compile("\r\n|[\r\n\u2028\u2029]")


class Eslint(Diagnostics):
    """Problems that ESLint finds."""

    command = ("eslint",)
    recognized_by = (
        r"✖ \d+ problems? \(\d+ errors?, \d+ warnings?\)$|Oops! Something went wrong! :\($"
        r'|ESLint found too many warnings|\[\{"filePath":"'
    )
    changes_form = True
    record_limit = 256 << 20  # the document is one line, with the source of each file at fault

    def __init__(self) -> None:
        self.has_report = self.has_other_lines = False
        self.path: str | None = None
        self.problem: tuple[str, ...] = ()  # its line, column and severity, until its rule is read
        self.message: list[str] = []
        self.unsummed: Counter[str] = Counter()  # problems since the last totals, by severity
        self.fixable = 0
        self.too_many_warnings = ""  # in ESLint's words
        self.crash: list[str] | None = None

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        form = ["--format=json"]
        for name, value, (word, *_) in flags_in(args, "--format|-f"):
            if is_format := name in ("--format", "-f"):
                form, self.changes_form = [], value == "json"
            if NO_REPORT.fullmatch(word) or (is_format and value not in ("json", "stylish")):
                raise Unsupported(f"With {word}, eslint prints no report to read. Leave it out.")
        return [*self.command, *form, *args]

    def on_record(self, record: Record) -> None:
        if DOCUMENT.match(record.text):
            try:
                self.on_document(record.json)
            except (LookupError, TypeError):
                self.unrecognized(f"not `eslint --format=json`: {record.text[:200]}")
            return
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        if self.path and (problem := PROBLEM.match(line)):
            self.end_problem()
            self.problem, self.message = problem.groups()[:3], [problem[4]]
            if RULE.search(problem[4]):
                self.end_problem()
        elif FILE.match(line) and self.crash is None:
            self.end_problem()
            self.path = line
        elif (self.unsummed or self.problem) and (totals := TOTALS.match(record.tidy)):
            self.on_totals(Counter(error=int(totals[1]), warning=int(totals[2])))
            self.ignore(record)
        elif self.problem:
            if line:
                append_bounded(self.message, line)
        elif self.has_report and (fixable := FIXABLE.match(line)):
            self.fixable += int(fixable[1]) + int(fixable[2])
            self.ignore(record)
        elif line.startswith("ESLint found too many warnings"):
            self.too_many_warnings = line
        else:
            self.on_other_line(record, line)

    def end_problem(self) -> None:
        if not self.problem:
            return
        if ending := RULE.search(self.message[-1]):
            self.message[-1] = self.message[-1][: ending.start()].rstrip()
        (line, column, severity), (message, *detail) = self.problem, self.message
        self.problem, self.message = (), []
        self.unsummed[severity] += 1
        self.report(
            message,
            path=self.path,
            line=int(line) or None,
            column=int(column) or None,
            severity=severity,
            code=ending[1] if ending else None,
            detail=detail,
        )

    def on_totals(self, totals: Counter[str]) -> None:
        self.end_problem()
        if totals != self.unsummed:
            self.unrecognized(f"eslint counts {totals.total()} problems, but lists others.")
        self.has_report, self.path, self.unsummed = True, None, Counter()

    def on_other_line(self, record: Record, line: str) -> None:
        if VERSION.match(line):
            self.crash = []
        elif self.crash is not None and line and line != "Require stack:" and len(self.crash) < 2:
            self.crash.append(line)
        elif self.crash:
            self.end_crash()
        elif OTHER_FORMAT.match(line):
            self.unrecognized(f"not eslint's default format: {line}")
        if line:
            self.has_other_lines = True
            self.other(record)

    def end_crash(self) -> None:
        if self.crash:
            self.command_failed(" ".join(line for line in self.crash if line[0] != " "))
        self.crash = None

    def on_document(self, files: Any) -> None:
        self.has_report = True
        for file in files:
            self.fixable += file["fixableErrorCount"] + file["fixableWarningCount"]
            source = LINE_BREAK.split(file.get("source") or file.get("output") or "")
            for found in file["messages"]:
                self.report(
                    found["message"],
                    path=file["filePath"],
                    line=found.get("line") or None,
                    column=found.get("column") or None,
                    severity="error" if found["severity"] == 2 else "warning",
                    code=found.get("ruleId"),
                    detail=line_at_fault(source, found.get("line")),
                )

    def explains_exit(self, exit_code: int) -> bool:
        """With --quiet, the warnings that were too many are not in the report."""
        return bool(self.counts["error"] or (self.too_many_warnings and self.counts["warning"]))

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_problem()
        self.end_crash()
        if capture.complete and self.unsummed:
            self.command_failed("eslint's report ends before its totals.")
        elif capture.complete and capture.exit_code is None and not self.has_report:
            if self.too_many_warnings:
                self.command_failed(self.too_many_warnings)
            elif self.has_other_lines or self.path:  # a clean run prints nothing
                self.unrecognized("eslint printed no report.")
        data = super().parse(capture)
        if capture.complete and self.items.total:
            self.for_people(self.count_in_words(data))
        return data

    def count_in_words(self, data: Any) -> str:
        fixable = f" --fix can mend {self.fixable:,}." if self.fixable else ""
        return super().summarize(data) + fixable

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return super().summarize(data)
        return f"{self.count_in_words(data)} {self.too_many_warnings}".rstrip()


def line_at_fault(source: list[str], number: int | None) -> Iterator[str]:
    """A long line is left out: a minified file has thousands of problems on one."""
    if number and number <= len(source) and 0 < len(source[number - 1]) <= 200:
        yield f"{number} | {source[number - 1].strip()}"
