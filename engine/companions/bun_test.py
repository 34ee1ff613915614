"""Results of `bun test`, read from its default, dots or agent report.

Bun prints a test's output and errors as they happen, and only then `(fail)` and the test's name.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded

FILE = re.compile(r"(?:::group::)?(\S.*[._](?:test|spec)\.[cm]?[jt]sx?|\S+\.[cm]?[jt]sx?):$")
RESULT = re.compile(
    r"(?:\((pass|fail|skip|todo)\)|([✓✗»✎])) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$"
)
OUTCOMES = {"pass": "passed", "✓": "passed", "fail": "failed", "✗": "failed"}
EXCERPT = re.compile(r" *\d+ \|(?: |$)| *\^$")
ERROR = re.compile(r"(?:error|\w*(?:Error|Exception))(?::|$)")
TOTAL = re.compile(r" ?(\d+) (pass|skip|todo|fail|errors?|filtered out|expect\(\) calls)$")
RAN = re.compile(r"Ran (\d+) tests? across \d+ files?\.")
RECAP = re.compile(r"\d+ tests? (failed|skipped|todo):$")
ROUTINE = re.compile(r"\.+$|::(endgroup::|error )| ?\d* ?snapshots[:,] |\(Use `bun --trace-")
WARNING = re.compile(r"\(node:\d+\) (.*Warning: .*)")
RUN_FAILED = re.compile(
    r"Bailed out after |The following filters did not match|(error: )?(No tests found|0 test files)"
    r'|error: regex ".*" matched 0 tests'
)
UNHANDLED = "# Unhandled error between tests"
MOST_PRINTED = 20


class BunTest(TestReport):
    """Results of a run of Bun's tests."""

    command = ("bun", "test")
    recognized_by = r"bun test v\d+\.\d|Ran \d+ tests? across \d+ files?\."
    long_records = "shorten"
    bare_messages = r"(?s)error(: expect\(.*)?|AssertionError.*"

    def __init__(self) -> None:
        self.file = self.folder = ""
        self.printed: list[str] = []  # since the last result, with any errors before the last
        self.error: list[str] = []
        self.stream = ""  # of Bun's report; lines of the other come in any order
        self.silent_failure = ""  # a test whose reason follows its name
        self.is_unhandled = self.is_in_recap = self.is_over = False
        self.totals: Counter[str] = Counter()
        self.started = self.ended = 0  # runs
        self.run_failed = ""

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in {"--help", "-h", "--watch"}.intersection(args):
            raise Unsupported(f"With {word}, bun test has no finished run to report.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        if self.silent_failure and record.stream == self.stream:
            reason = line[4:] if line.startswith("  ^ ") else ""
            self.end_silent_failure(reason)
            if reason:
                return
        if self.on_own_line(line, record.stream):
            self.ignore(record)
            return
        is_of_a_test = bool(self.file) and record.stream == self.stream
        is_of_an_error = is_of_a_test and self.on_error_line(line)
        if line and (self.is_over or not is_of_an_error):
            self.shows_output |= "| % Funcs | % Lines |" in line
            self.other(record)
        if line and is_of_a_test and not is_of_an_error:
            self.printed = [*self.printed[1 - MOST_PRINTED :], line]

    def on_own_line(self, line: str, stream: str) -> bool:
        """Read a line that is part of no error. Returns whether it is Bun's."""
        if self.file and (result := RESULT.match(line)) and not (self.is_over and line[0] == "✓"):
            if not self.is_in_recap:
                self.on_result(OUTCOMES.get(result[1] or result[2], "skipped"), result[3])
        elif file := FILE.match(line):
            self.file, self.stream, self.printed, self.error = file[1], stream, [], []
            self.is_in_recap = self.is_over = False
        elif total := TOTAL.match(line):
            self.totals[total[2]] = int(total[1])
        elif ran := RAN.match(line):
            self.on_totals(int(ran[1]))
        elif line == UNHANDLED:
            self.is_unhandled, self.error = True, []
        elif self.is_unhandled and line == "-" * 31:
            if self.error:
                self.is_unhandled = False
                self.on_failure("error", self.file)
        elif RECAP.match(line):
            self.is_in_recap = True
        elif line.startswith("bun test v"):
            self.started += 1
        elif warning := WARNING.match(line):
            self.warn(warning[1])
        elif RUN_FAILED.match(line):
            self.run_failed = line.removesuffix(":")
        else:
            return bool(ROUTINE.match(line))
        return True

    def on_error_line(self, line: str) -> bool:
        """The last error is why a test failed: Bun prints one that the test logged the same way."""
        is_start = bool(EXCERPT.match(line) or ERROR.match(line))
        if not (is_start or self.error):
            return False
        if is_start and any(each.lstrip().startswith("at ") for each in self.error):
            words = [each for each in self.error if each and not EXCERPT.match(each)]
            self.printed = [*self.printed, *words][-MOST_PRINTED:]
            self.error = []
        append_bounded(self.error, line)
        return True

    def on_result(self, outcome: Any, title: str) -> None:
        test = f"{self.file} > {title}"
        if outcome != "failed":
            self.report(outcome)
            self.printed, self.error = [], []
        elif self.error:
            self.on_failure(outcome, test)
        else:
            self.silent_failure = test

    def end_silent_failure(self, reason: str) -> None:
        test, self.silent_failure = self.silent_failure, ""
        self.error = [reason or "failed"]
        self.on_failure("failed", test)

    def on_failure(self, outcome: Any, test: str) -> None:
        """Frames have whole paths. That of the test's file shows where the current folder is."""
        text = "\n".join(self.error)
        if folder := re.search(rf"(?m)^ +at (?:.*? \()?(.*[/\\]){re.escape(self.file)}:\d", text):
            self.folder = folder[1]
        location, message, detail = self.explain(text.replace(self.folder, "").split("\n"))
        detail = [*detail, *dict.fromkeys(line.replace(self.folder, "") for line in self.printed)]
        self.report(outcome, test, location=location, message=message, detail=detail)
        self.printed, self.error = [], []

    def on_totals(self, ran: int) -> None:
        totals, self.totals = self.totals, Counter()
        counts = {"failed": totals["fail"], "passed": totals["pass"]}
        counts["skipped"] = totals["skip"] + totals["todo"]
        self.is_over, self.printed, self.error = True, [], []
        if "pass" in totals and ran in (sum(counts.values()), totals["fail"] + totals["pass"]):
            self.ended += 1
            self.add_totals(**counts)
            self.end_run(", ".join(f"{n} {word}" for word, n in counts.items() if n) or "no tests")

    def parse(self, capture: Capture) -> dict[str, Any]:
        if self.silent_failure:
            self.end_silent_failure("")
        if self.run_failed.startswith("Bailed"):
            self.stop_early("Not all tests ran.")
        if self.run_failed:
            self.command_failed(self.run_failed)
        elif capture.complete and self.ended > max(self.started, 1):
            self.distrust_totals()
        elif capture.complete and self.ended < max(self.started, 1):
            if self.error and not self.is_over:
                self.on_failure("error", self.file)
            elif self.counts["failed"] or not capture.exit_code:  # else the shape finds the cause
                self.command_failed("bun test ended without its totals.")
        return super().parse(capture)
