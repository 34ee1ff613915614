"""Results of a Jest run, read from its default, verbose or agent report, or from `jest --json`.

Jest prints each file's header, then what its tests logged, then a `●` heading for each error. All
lines under a heading are indented, so another program's line may stand among them.
"""

import re
from collections import Counter, deque
from collections.abc import Sequence
from posixpath import normpath
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded

NO_TEST_RUN = re.compile(r"(?i)--(help|version|list-?tests|show-?config|watch(-?all)?)(=true)?")
# A project's name may stand before the path. Vitest's headings have ` > ` or ` [ `.
HEADER = re.compile(r" ?(PASS|FAIL) +((?:(?! [>[] )[^\t])+\.\w+)(?: \([^()]*\))?$")
CONSOLE = re.compile(r"(  |    )console\.(\w+)(?: (\S+:\d+))?$")
TOTALS = re.compile(r"(?:\S.*)?(Test Suites|^Tests): +((?:\d+ \w+, )*(?:\d+ of )?\d+ total)$")
ROUTINE = re.compile(
    r"  +[✓✕○✎√×] | › |   [•↳] |Snapshots?(:| Summary)|Time:  |Seed:  |Ran all test suites"
    r"|\(Use `node --trace-"
    r'|\{"(folder":"|name":".*"assertionResults":|testResults":\[\])'  # in recordings of 0.2.0
)
NODE_WARNING = re.compile(r"\(node:\d+\) (.*Warning: .*)")
ASKED_FOR = re.compile(r"File +\| +% Stmts|=+ Coverage summary|Jest has detected the following")
RUN_FAILED = re.compile(
    r"Jest: .*(threshold|[cC]overage data)|No tests found, exiting with code 1"
    r"|Test run was interrupted| +● +process\.exit called with"
)
BAD_SETTINGS = re.compile(r"● (.*Error|Unrecognized CLI Parameters?|Multiple configs found):?$")
UNCAUGHT = re.compile(r"\[?\w*Error\b")
FILE_FAILED = "Test suite failed to run"
FRAME = re.compile(r" +at (?:[^(]* \()?(.+):(\d+):\d+\)?")
EXCERPT = re.compile(r" *>? *\d* \|")
ADVICE = re.compile(r" *Jest encountered an unexpected token.*?Details:", re.DOTALL)
TEST_FILE = re.compile(r"[.-](test|spec)\.|__tests__")
NO_FILES, OTHER_FILES = "no files", "other files"  # what stood above totals that are in doubt
MOST_LOGGED = 50  # calls of `console` in one file


class Logged:
    """One call of `console`. Jest says where it was made, but not by which test."""

    def __init__(self, method: str, place: str | None, indent: str) -> None:
        self.method, self.place, self.indent = method, place, indent
        self.lines: list[str] = []

    def __str__(self) -> str:
        place = f" at {self.place}" if self.place else ""
        return f"console.{self.method}{place}: " + "\n".join(self.lines)

    def may_precede(self, file: str, line: int) -> bool:
        """Whether the test that failed at this line of this file can have made the call."""
        path, _, number = (self.place or ":0").rpartition(":")
        if path and file.endswith(path):
            return not line or 0 <= line - int(number) < 30
        return not TEST_FILE.search(path)


class Jest(TestReport):
    """Results of a Jest run."""

    command = ("jest",)
    recognized_by = (
        r"Test Suites: .*\d total$| ?FAIL [^>\t[]*\.[cm]?[jt]sx?(?: \(.*\))?$"
        r"|No tests found, exiting with code |● Validation Error:| +● +process\.exit called with "
    )
    record_limit = 256 << 20  # `--json` prints one line
    long_records = "shorten"
    bare_messages = r"(expect|assert(\.\w+)?)\(.*"  # these name only the matcher

    def __init__(self) -> None:
        self.file = ""
        self.is_repeat = False  # whether this file's failures were read before the recap
        self.title: str | None = None  # of the open heading
        self.errors: list[list[str]] = []  # the lines under each heading with that title
        self.heading_stream = ""
        self.logging: dict[str, Logged] = {}  # by stream: the call whose lines are being read
        self.logged: deque[Logged] = deque(maxlen=MOST_LOGGED)  # by this file
        self.logged_ahead: deque[Logged] = deque(maxlen=MOST_LOGGED)  # verbose: before its header
        self.bad_settings = self.run_failed = self.last_error = self.crash = ""
        self.document: Any = None
        self.has_obsolete_snapshots = False
        self.summaries: Counter[str] = Counter()  # the streams that they came on
        # What is wrong with totals that followed each other with no command between.
        self.doubts: set[str] = set()
        self.last_doubt: str | None = None  # of the last totals; None once a command has started
        self.has_named_passes = False
        self.start_run()

    def start_run(self) -> None:
        self.seen: Counter[str] = Counter()  # headers and failed tests, to check the totals by
        self.failed_files: set[str] = set()
        self.is_in_recap = False
        self.suites: Counter[str] | None = None

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in filter(NO_TEST_RUN.fullmatch, args):
            raise Unsupported(f"With {word}, jest has no finished run to report.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        is_under_heading = self.title is not None and record.stream == self.heading_stream
        if not line:
            if is_under_heading and self.errors[-1][-1:] not in ([], [""]):
                self.errors[-1].append("")
            return
        if record.stream in self.logging and self.on_logged(record, line):
            return
        if is_under_heading and line.startswith("    "):
            append_bounded(self.errors[-1], line[4:])
        elif self.on_own_line(record, line):
            self.ignore(record)
        else:
            self.other(record)

    def on_own_line(self, record: Record, line: str) -> bool:
        """Read a line that is under no heading. Returns whether it is Jest's."""
        if ROUTINE.match(line):
            self.has_obsolete_snapshots |= line.startswith("Snapshots:") and "obsolete" in line
        elif header := HEADER.match(line):
            self.on_header(header[1], " ".join(header[2].split()).removeprefix("./"))
        elif RUN_FAILED.match(line):
            self.run_failed = self.run_failed or line.strip(" ●")
            return False
        elif line.startswith("  ●  "):  # of no test: an open handle, or a log that came too late
            self.end_failure()
            return False
        elif line.startswith("  ● "):
            self.on_heading(line[4:], record.stream)
        elif call := CONSOLE.match(line):
            logged = self.logging[record.stream] = Logged(call[2], call[3], call[1] + "  ")
            (self.logged_ahead if call[1] == "  " else self.logged).append(logged)
        elif line.startswith(" LOGGING RETRY ERRORS "):
            self.on_heading("", record.stream)
            self.warn(f"Retried: {line.split(maxsplit=3)[-1]}")
        elif line == "Summary of all failing tests":
            self.is_in_recap = True
        elif totals := line.endswith(" total") and TOTALS.match(line):
            return self.on_totals(totals[1], totals[2], record.stream)
        elif warning := NODE_WARNING.match(line):
            self.warn(warning[1])
        else:
            return self.on_unusual(record, line)
        return True

    def on_unusual(self, record: Record, line: str) -> bool:
        if ASKED_FOR.match(line):
            self.shows_output = True
        elif line.startswith('{"numFailedTestSuites":') and record.json:
            self.document, self.shows_output = record.json, True
        elif self.bad_settings:
            self.command_failed(f"{self.bad_settings}: {line.strip()}")
            self.bad_settings = ""
        elif bad := BAD_SETTINGS.match(line):
            self.bad_settings = bad[1]
        elif line.startswith("No tests found"):
            self.summaries[record.stream] += 1
        elif UNCAUGHT.match(line):
            self.last_error = line
        elif line.startswith("Node.js v"):  # the last line of a crash
            self.crash = self.last_error
        elif line.startswith(("> ", "$ ")):  # a script runner starts a command
            self.last_doubt = None
        return line.startswith(" RETRY ")

    def on_logged(self, record: Record, line: str) -> bool:
        """Read a line under `console.log`. Returns False if it is past the end of that call."""
        logged = self.logging[record.stream]
        if not line.startswith((logged.indent, logged.indent[2:] + "> ")) or CONSOLE.match(line):
            del self.logging[record.stream]
            return False
        if frame := FRAME.fullmatch(line):
            if not logged.place and not re.search(r"node_modules|^node:", frame[1]):
                logged.place = f"{frame[1]}:{frame[2]}"
        elif not EXCERPT.match(line) and not line.endswith("(<anonymous>)"):
            if len(logged.lines) < 20:
                logged.lines.append(line.removeprefix(logged.indent))
            if logged.method not in ("warn", "error"):
                self.other(record)
        return True

    def on_header(self, status: str, file: str) -> None:
        self.end_file()
        self.file = file
        self.logged, self.logged_ahead = self.logged_ahead, self.logged
        path = file.rpartition(" ")[2]  # the recap leaves out the project's name
        self.is_repeat = self.is_in_recap and path in self.failed_files
        if not self.is_repeat:
            self.seen[status] += 1
        if status == "FAIL":
            self.failed_files.add(path)
        else:
            self.has_named_passes = True

    def on_heading(self, title: str, stream: str) -> None:
        if title == self.title:
            self.errors.append([])
            return
        self.end_failure()
        if title != "Console":
            self.title, self.errors, self.heading_stream = title, [[]], stream

    def on_totals(self, label: str, words: str, stream: str) -> bool:
        counts = Counter({word: int(n) for n, word in re.findall(r"(\d+) (\w+)", words)})
        if label == "Test Suites":
            self.suites = counts
            return True
        if (suites := self.suites) is None:
            return False
        self.end_file()
        seen, failed = self.seen, counts["failed"]
        fits = seen["FAIL"] == suites["failed"] and seen["PASS"] in (0, suites["passed"])
        doubt = OTHER_FILES if not fits else "" if seen else NO_FILES
        if self.last_doubt is not None:  # naming no files counts only against the earlier totals
            self.doubts |= {self.last_doubt, "" if fits else OTHER_FILES}
        self.last_doubt = doubt
        if "of" in suites and suites["of"] + suites["skipped"] < suites["total"]:
            self.stop_early("Not all tests ran: jest stopped early, as after --bail.")
        skipped = counts["skipped"] + counts["todo"]
        self.add_totals(passed=counts["passed"], failed=failed, skipped=skipped)
        self.end_run(words.rpartition(", ")[0] or "no tests")
        self.summaries[stream] += 1
        self.file = ""
        self.start_run()
        return True

    def end_file(self) -> None:
        self.end_failure()
        while self.logged:
            logged = self.logged.popleft()
            if logged.method in ("warn", "error") and logged.lines:
                self.warn(logged.lines[0], location=logged.place)

    def end_failure(self) -> None:
        title, errors, self.title, self.errors = self.title, self.errors, None, []
        if not title or self.is_repeat:
            return
        if title == FILE_FAILED:
            for lines in errors:
                error = ADVICE.sub("", "\n".join(lines)).strip()
                self.on_failure("error", self.file, error.split("\n"))
            return
        # Cases of `test.each` can share a name, and end in one frame. A hook's error does not.
        tests = [errors[0]]
        for lines in errors[1:]:
            if last_line(lines) == last_line(errors[0]):
                tests.append(lines)
            else:
                tests[-1] = tests[-1] + lines
        for lines in tests:
            self.on_failure("failed", f"{self.file} › {title}".removeprefix(" › "), lines)
        self.counts["failed"] -= len(tests) - 1  # only one is certain

    def on_failure(self, outcome: Any, test: str, lines: list[str]) -> None:
        lines = self.with_whole_paths(without_echo(lines))
        location, message, detail = self.explain(lines)
        if self.logged:
            frames = filter(None, map(FRAME.fullmatch, reversed(lines)))
            line = next((int(frame[2]) for frame in frames if self.file.endswith(frame[1])), 0)
            for logged in [each for each in self.logged if each.may_precede(self.file, line)]:
                self.logged.remove(logged)
                detail = [*detail, str(logged)]
        self.report(outcome, test, location=location, message=message, detail=detail)

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        """The first line is the message, though Jest prints no `Error: ` before it."""
        first, *rest = lines or ["failed"]
        location, message, detail = super().explain([f"Error: {first}", *rest])
        return location, message.removeprefix("Error: "), detail

    def with_whole_paths(self, lines: list[str]) -> list[str]:
        """A header's path starts at the current folder, and a frame's at its project's root."""
        file = self.file.rpartition(" ")[2]
        frames = {index: at for index, line in enumerate(lines) if (at := FRAME.fullmatch(line))}
        paths = [frame[1] for frame in frames.values()]
        if file not in paths and (own := [path for path in paths if file.endswith(f"/{path}")]):
            root = file.removesuffix(own[0])
            for index, frame in frames.items():
                if not frame[1].startswith(("node:", "/")):
                    lines[index] = lines[index].replace(frame[1], normpath(root + frame[1]))
        return lines

    def read_document(self, document: Any) -> None:
        """`--json` holds each file's failures in the words of the ordinary report."""
        for file in document["testResults"]:
            if file["message"]:
                self.on_header("FAIL", file["name"])
                for line in file["message"].split("\n"):
                    self.on_record(Record("stdout", line))
        self.end_file()
        self.add_totals(
            passed=document["numPassedTests"],
            failed=document["numFailedTests"],
            skipped=document["numPendingTests"] + document["numTodoTests"],
        )
        if document["wasInterrupted"]:
            self.command_failed("Test run was interrupted.")

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_file()
        if self.run_failed and (self.seen or not self.counts["failed"]):
            self.command_failed(self.run_failed)
        elif self.document and not self.summaries and not self.seen:
            self.read_document(self.document)
        elif capture.complete and (self.seen or not self.summaries):
            # With an exit code that no test explains, the shape finds the cause.
            if self.crash or self.counts["failed"] or not capture.exit_code:
                self.command_failed(self.crash or "jest ended without its totals.")
        elif capture.complete and self.has_false_totals(capture):
            self.distrust_totals()
        return super().parse(capture)

    def has_false_totals(self, capture: Capture) -> bool:
        """A test can print totals too. For an agent, a true run that passes names no file."""
        is_one_run = capture.exit_code is not None or len(self.summaries) > 1
        is_unbacked = NO_FILES in self.doubts and (is_one_run or self.has_named_passes)
        return is_unbacked or OTHER_FILES in self.doubts

    def summarize(self, data: Any) -> str:
        obsolete = " Some snapshots are obsolete: `jest -u` removes them."
        return super().summarize(data) + (obsolete if self.has_obsolete_snapshots else "")


def last_line(lines: list[str]) -> str:
    return next(filter(None, reversed(lines)), "")


def without_echo(lines: list[str]) -> list[str]:
    """Jest 30 gives a timeout, or a value that was thrown, again as its own cause."""
    start = lines.index("Cause:") + 1 if "Cause:" in lines else 0
    if start and lines[start : start + 1] == [f"    {lines[0]}"]:
        return [line.removeprefix("    ") for line in lines[start:]]
    return lines
