"""ESLint's problems, read from its JSON document. A config may print other lines around it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from engine import Capture, Diagnostics, Record, Unsupported

NO_REPORT = re.compile(
    r"--(help|version|init|env-info|print-config|inspect-config|mcp|stats|format|output-file)(=.*)?"
    r"|-[hvfo].*"
)
DOCUMENT = re.compile(r'\[(\]$|\{")')
# The cause, under its "Oops!"
CRASH = re.compile(r"^ESLint: \d.*\n\n(.+(?:\n(?!Require stack:)\S.*)?)", re.MULTILINE)
LINE_BREAK = re.compile("\r\n|[\r\n\u2028\u2029]")


class Eslint(Diagnostics):
    """Problems that ESLint finds."""

    command = ("eslint", "--format=json")
    changes_form = True
    record_limit = 256 << 20  # the document is one line, with the source of each file at fault

    def __init__(self) -> None:
        self.has_report = False
        self.fixable = 0
        self.too_many_warnings = ""  # in ESLint's words

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, eslint prints no report to read. Leave it out.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        if record.stream == "stdout" and DOCUMENT.match(record.text):
            try:
                self.on_document(record.json)
            except (LookupError, TypeError):
                self.unrecognized(f"not `eslint --format=json`: {record.text[:200]}")
        elif record.plain.startswith("ESLint found too many warnings"):
            self.too_many_warnings = record.plain
        else:
            self.other(record)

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
        """With --quiet, the warnings that were too many are not in the document."""
        return bool(self.counts["error"] or (self.too_many_warnings and self.counts["warning"]))

    def parse(self, capture: Capture) -> dict[str, Any]:
        if capture.exit_code and (crash := CRASH.search(capture.stderr)):
            self.command_failed(crash[1].replace("\n", " "))
        elif not self.has_report and not capture.exit_code and capture.complete:
            self.unrecognized("eslint printed no JSON report.")
        data = super().parse(capture)
        if capture.complete and self.items.total:
            self.for_people(self.count_in_words(data))
        return data

    def count_in_words(self, data: Any) -> str:
        return super().summarize(data) + f" --fix can mend {self.fixable:,}." * bool(self.fixable)

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return super().summarize(data)
        return f"{self.count_in_words(data)} {self.too_many_warnings}".rstrip()


def line_at_fault(source: list[str], number: int | None) -> Iterator[str]:
    """A long line is left out: a minified file has thousands of problems on one."""
    if number and number <= len(source) and 0 < len(source[number - 1]) <= 200:
        yield f"{number} | {source[number - 1].strip()}"
