"""Results of a Vitest run, read from its default, verbose, dot, tree or agent report.

Errors come last: one or more `FAIL` headings, the error that they share, and a rule. They go to
stderr and the totals to stdout, so either may arrive first.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from engine import Capture, Record, TestReport, Unsupported, append_bounded

NO_TEST_RUN = re.compile(r"--(help|version|watch|ui|standalone)(=true)?|-[hvw]")
START = re.compile(r" (?:RUN|DEV) +v\d+\.\d+\S* (.*)")
RULE = re.compile(r"⎯+(?: (\w[\w ]*?)(?: (\d+))? ⎯+|\[\d+/\d+\]⎯*)?$")
# A project is `|name|`, or in colour ` name `.
HEADING = re.compile(
    r" FAIL  (?=.* [>[] )(?:\|(.*?)\| +| (\S.*?)  )?(\S.*?)"
    r"(?: \[ .* \]| \((?:initial run|\d+\w\w retr)[^()]*\))?$"
)
LOGGED = re.compile(r"[·x*-]*(stdout|stderr) \| (.+)")
TOTALS = re.compile(r" +(Test Files|Tests)  (no tests|\d+ [a-z][\w |]* \((\d+)\))$")
ROUTINE = re.compile(
    r" +[✓×❯↓□→↳] |[·x*-]+$| +(Start at|Duration|Snapshots|Errors|Type Errors|Isolate)  "
    r"|\(Use `node --trace-"
    r'|\{"(outcome":"|finished":true)'  # in recordings of 0.2.0
)
# A failure as it happens, and its message. Vitest 1 marks it like a file, with its whole name.
PROGRESS = re.compile(r" +(?:(?:×|❯(?=.* > )) (.*?)(?: \d+ms.*)?|→ (.*))$")
NODE_WARNING = re.compile(r"\(node:\d+\) (.*Warning: .*)")
RUN_FAILED = re.compile(r"ERROR: .*threshold|CACError: |No test files found, exiting with code 1")
ASKED_FOR = re.compile(r" % Coverage report from | BENCH ")
FRAME = re.compile(r"(?: ❯ (?:([^/\\]*) )?| +File: )(.*:\d+:\d+)$")
ORIGIN = re.compile(r'This error originated in "(.*)" test file')
UNHANDLED = "Unhandled error"
MOST_WAITING = 1000  # errors


class Error(NamedTuple):
    stream: str
    tests: list[str]
    lines: list[str]


class Vitest(TestReport):
    """Results of a Vitest run."""

    command = ("vitest", "run")
    recognized_by = (
        r" RUN  v\d+\.\d+\.\d| Test Files  (?:\d+ \w.*\(\d+\)|no tests)$"
        r"|⎯+ Startup Error ⎯|⎯+ Failed Tests \d+ ⎯|No test files found, exiting with code "
    )
    long_records = "shorten"
    bare_messages = r"(?s)AssertionError: (expected .{0,60}|(Expected values|The expression) .*)"

    def __init__(self) -> None:
        self.folder = ""  # paths are given from it
        self.section = ""
        self.error: Error | None = None  # being read
        self.waiting: list[Error] = []  # a later error may be of the same test
        self.progress: list[list[str]] = []  # names and messages, for a run that is cut short
        self.unhandled: list[Error] = []
        self.announced = 0  # failed tests, by the titles of the sections
        self.logging: dict[str, tuple[str, str]] = {}  # by stream: the test, and its stream
        self.is_running = self.has_totals = self.is_cut_short = False
        self.run_failed = ""
        self.files: Counter[str] | None = None
        self.totals: tuple[str, Counter[str]] | None = None
        self.has_obsolete_snapshots = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in filter(NO_TEST_RUN.fullmatch, args):
            raise Unsupported(f"With {word}, vitest has no finished run to report.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        error = self.error if self.error and self.error.stream == record.stream else None
        if not line:
            self.logging.pop(record.stream, None)
            if error and error.lines:
                append_bounded(error.lines, "")
        elif rule := line[0] == "⎯" and RULE.match(line):
            self.on_rule(rule[1], rule[2], record.stream)
            self.ignore(record)
        elif heading := self.section.startswith("Failed") and HEADING.match(line):
            if not error or error.lines:
                self.end_error()
                error = self.error = Error(record.stream, [], [])
            project = heading[1] or heading[2]
            error.tests.append(f"[{project}] {heading[3]}" if project else heading[3])
        elif error and not TOTALS.match(line):
            append_bounded(error.lines, line.replace(self.folder, ""))
        elif logged := " | " in line and LOGGED.match(line):
            self.logging[record.stream] = logged[2], logged[1]
        elif record.stream in self.logging:
            test, stream = self.logging[record.stream]
            self.hold(test, f"{stream}: {line}")
            self.other(record)
        elif self.on_own_line(line, record.stream):
            self.ignore(record)
        else:
            self.other(record)

    def on_own_line(self, line: str, stream: str) -> bool:
        """Read a line that is part of no error. Returns whether it is Vitest's."""
        if ROUTINE.match(line):
            if failed := len(self.progress) < MOST_WAITING and PROGRESS.match(line):
                self.on_progress(failed[1], failed[2])
            self.has_obsolete_snapshots |= line.startswith("  Snap") and "obsolete" in line
            if "(retry x" in line and "✓" in line[:9]:
                self.warn(f"Passed on a retry: {line.strip(' ✓')}")
        elif totals := TOTALS.match(line):
            return self.on_totals(totals, stream)
        elif start := START.match(line):
            self.end_of_run()
            self.is_running, self.folder = True, start[1] + "/"
        elif warning := NODE_WARNING.match(line):
            self.warn(warning[1])
        elif line.startswith("No test files found, exiting with code 0"):
            self.totals = "no tests", Counter()
        else:
            self.shows_output |= bool(ASKED_FOR.match(line))
            self.has_obsolete_snapshots |= bool(re.fullmatch(r" +\d+ (files )?obsolete", line))
            if RUN_FAILED.match(line):
                self.run_failed = line
            return self.section == "Unhandled Errors" and line.startswith(("Vitest c", "This m"))
        return True

    def on_progress(self, test: str | None, message: str | None) -> None:
        if test:
            self.progress.append([test, ""])
        elif message and self.progress and not self.progress[-1][1]:
            self.progress[-1][1] = message

    def on_rule(self, title: str | None, count: str | None, stream: str) -> None:
        self.end_error()
        self.logging.pop(stream, None)
        if not title:
            return
        self.report_waiting()
        self.section = title
        if title == "Failed Tests":
            self.announced += int(count or 0)
        elif not title.endswith(("Suites", "Errors")):
            self.error = Error(stream, [title if title == "Startup Error" else UNHANDLED], [])

    def on_totals(self, totals: re.Match[str], stream: str) -> bool:
        """The last totals of a run are the true ones: a test can print only before them."""
        counts = Counter({word: int(n) for n, word in re.findall(r"(\d+) (\w+)", totals[2])})
        counts["not run"] = int(totals[3] or 0) - counts.total()
        if self.error and self.error.stream == stream:
            self.end_error()
        if totals[1] == "Test Files":
            self.files = counts
        elif self.files is None:
            return False
        else:
            counts["files not run"], self.files = self.files["not run"], None
            self.totals = totals[2].rpartition(" (")[0].replace(" |", ",") or "no tests", counts
        return True

    def end_error(self) -> None:
        error, self.error = self.error, None
        if error and error.tests == [UNHANDLED]:
            self.unhandled = [*self.unhandled, error][:MOST_WAITING]
        elif error:
            self.waiting.append(error)
        if len(self.waiting) >= MOST_WAITING:
            self.report_waiting()

    def report_waiting(self) -> None:
        """Report each test once. Names repeat for a test's errors, and for tests of one name."""
        errors, self.waiting = self.waiting, []
        outcome = "failed" if self.section == "Failed Tests" else "error"
        named = [(test, error) for error in errors for test in error.tests]
        are_distinct = outcome == "failed" and len(named) + self.counts["failed"] <= self.announced
        tests: dict[tuple[str, int], list[Error]] = {}
        for index, (test, error) in enumerate(named):
            tests.setdefault((test, index if are_distinct else 0), []).append(error)
        for (test, _), its_errors in tests.items():
            its_errors.sort(key=lambda error: len(set(error.tests)))  # a hook's is shared
            self.on_failure(outcome, test, [line for each in its_errors for line in each.lines])
        self.counts["failed"] = min(self.counts["failed"], self.announced)

    def on_failure(self, outcome: Any, test: str, lines: list[str]) -> None:
        file = re.sub(r"^\[.*?\] ", "", test)
        location, message, detail = self.explain(list(map(as_node_prints, lines)))
        if location and location.rpartition(":")[0] == f"/{file}":  # as Vite's server names it
            location = location[1:]
        detail = [*detail, *str(self.held.pop(file, "")).splitlines()]
        self.report(outcome, test, location=location, message=message or "failed", detail=detail)

    def end_of_run(self) -> None:
        if self.totals:
            words, counts = self.totals
            passed = counts["passed"] + counts["expected"]  # `test.fails`
            skipped = counts["skipped"] + counts["todo"]
            self.add_totals(passed=passed, failed=counts["failed"], skipped=skipped)
            self.end_run(words)
            if counts["not run"] or counts["files not run"]:
                self.stop_early("Not all tests ran, as after --bail or a failed hook.")
            self.has_totals = True
        elif self.is_running:
            self.is_cut_short = True
            for test, message in [] if self.announced else self.progress:
                self.on_failure("failed", test, [message])
        self.totals, self.is_running, self.progress = None, False, []

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_error()
        self.report_waiting()
        self.end_of_run()
        for error in self.unhandled:
            self.on_unhandled(error.lines, is_ignored=capture.exit_code == 0)
        if self.run_failed and not self.counts["failed"]:
            self.command_failed(self.run_failed)
        is_unfinished = capture.complete and (self.is_cut_short or not self.has_totals)
        if is_unfinished and (self.counts["failed"] or not capture.exit_code):
            self.command_failed("vitest ended without its totals.")
        return super().parse(capture)

    def on_unhandled(self, lines: list[str], is_ignored: bool) -> None:
        test = UNHANDLED
        for index, line in enumerate(lines):
            if origin := ORIGIN.match(line):
                test, lines = f"{UNHANDLED} in {origin[1]}", lines[:index]
        if is_ignored:
            self.warn(f"{test}: {''.join(lines[:1])}")
        else:
            self.on_failure("error", test, lines)

    def summarize(self, data: Any) -> str:
        obsolete = " Some snapshots are obsolete: `vitest run -u` removes them."
        return super().summarize(data) + (obsolete if self.has_obsolete_snapshots else "")


def as_node_prints(line: str) -> str:
    frame = FRAME.match(line)
    return f"    at {frame[1] or ''} ({frame[2]})" if frame else line
