"""Results of a Mocha run, read from any reporter that ends with `N passing`, as spec and dot do.

The totals come first, then each failure under its number: its titles, a colon, and its error.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded

NO_TEST_RUN = re.compile(r"--(help|version|watch|list-\w+)|-[hVw]")
TOTAL = re.compile(r"  (\d+) (passing(?= \(\d+\w+\)$)|pending$|failing$)")
# Other runners, such as RSpec, number their failures after two spaces.
RESULT = re.compile(r"  +(?:([✔✓√])|  (\d+)\)) (.*)")
DOTS = re.compile(r"  [.․,!]+")
COMMAND_WITH_BAIL = re.compile(r"[>$] .*mocha.* (--bail|-b)\b")  # as npm and yarn echo it
CANNOT_RUN = re.compile(r" ?(?:Exception during run|✖ ERROR): +(.*)|(Error: No test files found.*)")
FATAL_HOOK = re.compile(r'"(before all|before each|after each)" hook')
MOST_TITLES = 200  # of one failure
MOST_NAMED = 1000


class Mocha(TestReport):
    """Results of a Mocha run."""

    command = ("mocha",)
    recognized_by = r"  \d+ passing \(\d+\w+\)$| Exception during run: |Error: No test files found"
    success_codes = frozenset(range(256)) - {137}  # the number of failures, unless it was killed
    long_records = "shorten"
    bare_messages = r"(?s)AssertionError.*"

    def __init__(self) -> None:
        self.bails = False
        self.printed: deque[tuple[str, str]] = deque(maxlen=20)  # since the last result
        self.progress: list[str] = []  # the tests that failed, for a run that is cut short
        self.ticks = 0  # passes that were shown since the last totals
        self.totals: dict[str, int] = {}  # while they, and the failures under them, are read
        self.runs = 0
        self.has_unbacked_totals = False
        self.number = 0  # of the failure that is being read
        self.titles: list[str] = []
        self.lines: list[str] | None = None  # of its error, once its titles are read
        self.stream = ""
        self.cannot_run: list[str] = []

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in filter(NO_TEST_RUN.fullmatch, args):
            raise Unsupported(f"With {word}, mocha has no finished run to report.")
        self.bails = "--bail" in args or "-b" in args
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        if self.totals and record.stream == self.stream and self.on_epilogue(line):
            self.ignore(record)
        elif (total := TOTAL.match(line)) and total[2] == "passing":
            self.end_of_run()
            self.totals, self.stream = {"passing": int(total[1])}, record.stream
        elif result := RESULT.match(line):
            self.ticks += bool(result[1])
            for stream, text in self.printed:
                if result[2] and stream == record.stream:  # the other's lines come in any order
                    self.hold(result[2], text)
            self.printed.clear()
            if result[2] == str(len(self.progress) + 1) and len(self.progress) < MOST_NAMED:
                self.progress.append(result[3])
        elif line:
            self.on_other_line(record, line)

    def on_other_line(self, record: Record, line: str) -> None:
        if dots := DOTS.match(line):
            self.ticks += len(line)  # what a test prints may stand among them
            if dots.end() == len(line):
                return
        elif failure := CANNOT_RUN.match(line):
            self.cannot_run = [failure[1] or failure[2]]
            return
        elif self.cannot_run and is_frame_or_message(self.cannot_run, line):
            append_bounded(self.cannot_run, line)
            return
        elif COMMAND_WITH_BAIL.match(line):
            self.bails = True
        elif not line.startswith(("  ", "> ", "$ ")):  # a suite's title, or the echoed command
            self.printed.append((record.stream, line))
        self.other(record)

    def on_epilogue(self, line: str) -> bool:
        """Read a line after `N passing`. Returns False if it is no part of that report."""
        failing = self.totals.get("failing", 0)
        if self.number < failing and line.startswith(start := f"  {self.number + 1}) "):
            self.end_failure()
            self.number += 1
            line = line.removeprefix(start)
        elif not self.number:
            if (total := TOTAL.match(line)) and total[2] not in self.totals:
                self.totals[total[2]] = int(total[1])
                return True
            if not failing and (RESULT.match(line) or DOTS.match(line)):  # of the next run
                self.end_of_run()
            return not line
        elif self.lines is None and not line.startswith(" "):
            return not line
        if self.lines is None:
            self.titles.append(line.strip())
            self.lines = [] if line.endswith(":") or len(self.titles) > MOST_TITLES else None
        elif is_past_the_error(self.lines, line):
            if self.number == failing:
                self.end_of_run()
            return not line
        else:
            append_bounded(self.lines, line)
        return True

    def end_failure(self) -> None:
        titles, lines, self.titles, self.lines = self.titles, self.lines or [], [], None
        if not titles:
            return
        printed = self.held.pop(str(self.number), None)
        test = " > ".join(titles).removesuffix(":")
        location, message, detail = self.explain(with_one_diff(lines))
        detail = [*detail, *str(printed or "").splitlines()]
        self.report("failed", test, location=location, message=message, detail=detail)
        if FATAL_HOOK.match(titles[-1]):
            self.stop_early("Not all tests ran: a hook failed.")

    def end_of_run(self) -> None:
        self.end_failure()
        if not (totals := self.totals):
            return
        passed, failed = totals["passing"], totals.get("failing", 0)
        self.add_totals(passed=passed, failed=failed, skipped=totals.get("pending", 0))
        self.end_run(", ".join(f"{count} {word}" for word, count in totals.items()))
        if self.number < max(failed, len(self.progress)):
            self.command_failed("mocha's report ends before its last failure.")
        if failed and self.bails:
            self.stop_early("Not all tests ran: --bail.")
        self.runs += 1
        self.has_unbacked_totals |= self.ticks < passed
        self.totals, self.number, self.ticks, self.progress = {}, 0, 0, []
        self.printed.clear()

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_of_run()
        if self.cannot_run:
            self.report("error", detail=self.cannot_run)
        elif not self.runs:
            for number, test in enumerate(self.progress, 1):
                printed = str(self.held.pop(str(number), ""))
                self.report("failed", test, message="failed", detail=printed)
            if capture.complete and (self.progress or not capture.exit_code):
                self.command_failed("mocha ended without its totals.")
        elif capture.complete and self.runs > 1 and self.has_unbacked_totals:
            self.distrust_totals()
        return super().parse(capture)


def is_frame(line: str) -> bool:
    return line.startswith("  ") and line.lstrip().startswith("at ")


def is_frame_or_message(lines: list[str], line: str) -> bool:
    """Whether `line` goes on with the error that `lines` start."""
    return is_frame(line) or not (is_frame(lines[-1]) or lines[0].startswith("Error: No test"))


def is_past_the_error(lines: list[str], line: str) -> bool:
    """A message may have any lines. A blank one ends the frames, and three end a report."""
    if lines[-3:] == ["", "", ""]:
        return True
    return len(lines) > 1 and not lines[-1] and is_frame(lines[-2]) and not is_frame(line)


def with_one_diff(lines: list[str]) -> list[str]:
    """Mocha indents its own lines, and adds its diff to the one in the message of Node's assert."""
    title = "      + expected - actual"  # of Mocha's own
    if title in lines and "+ actual - expected" in lines:
        start = lines.index(title)
        lines = [*lines[:start], *filter(is_frame, lines[start:])]
    return [line if is_frame(line) else re.sub(r"^ {5,6}", "", line) for line in lines]
