"""CTest and GoogleTest, each alone or one inside the other. The command is left as it is.

Under CTest, the counts are of its tests, each of which is a program. Where a program is
GoogleTest's and its output is shown, its failed cases are listed in its place.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from engine import Capture, CauseFinder, Record, TestReport, Unsupported, append_bounded, gap_for

NO_REPORT = re.compile(
    r"-[Nh]|--(help\S*|version|show-only\S*|print-labels|list-presets|gtest_list_tests)"
)
START = re.compile(r" +Start +(\d{1,9}): (.+)")
VERDICT = re.compile(
    r" *(?:(\d{1,9})/(\d{1,9}) +)?Test +#(\d{1,9}): (.+?) \.*(?:   (Passed)|\*\*\*(.+?))"
    r"(?: +[\d.]+ sec)?"
)
TOTAL = re.compile(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})")
VERBOSE = re.compile(r"(\d{1,9}):(?: (.*)|$)")  # a line of the test with that number
NOT_STARTED = ("Could not find executable", "Failed test dependencies", "Unable to find required")
OWN = re.compile(
    r"Test project |test \d+$|Total Test time |Errors while running CTest|The following tests "
    r"|\s+\d+ - .+ \(.+\)|Output from these tests |Unable to find executable: "
    r"|Use \"--rerun-failed|\] +[\d.]+ sec$"
)
NO_TESTS = "No tests were found!!!"
SET_UP = ("Test command: ", "Working Directory: ", "Test timeout computed ")

# GoogleTest does not start a new line after a test that printed half of one.
TAG = re.compile(
    r"\[( RUN {6}| {7}OK |  FAILED  |  SKIPPED |  PASSED  | DISABLED |={10}|-{10})\] ?(.*)"
)
FAILURE = re.compile(
    r"(?<!\S)(\S+)(?::(\d+): Failure$|\((\d+)\): error: )|unknown file: (?:Failure|error: )"
)
PLACE = re.compile(r"((?:[A-Za-z]:)?[^\s:()'\"]{1,300}\.\w{1,4})[:(](\d+)")
UNFINISHED = "It did not end"
MOST_LINES = 400  # of one program or case
LINES_BEFORE = 25  # of each end of what was printed before a failure
MESSAGE_LINES = 8
MOST_HELD = 1000


class Failure(NamedTuple):
    test: str
    location: str | None
    message: str
    detail: list[str]


class Program:
    """The output of one test program, in which GoogleTest may have its own report."""

    def __init__(self, name: str = "") -> None:
        self.name, self.status = name, ""
        self.output: list[str] = []  # since GoogleTest's last word on a case
        self.has_failure = False  # among those lines
        self.case = ""  # the one that is running
        self.failures: list[Failure] = []  # that have not been reported
        self.errors: list[Failure] = []  # outside any case
        self.passed = self.failed = self.skipped = 0
        self.is_open = self.is_in_recap = False
        self.ran = 0  # by its own totals

    def take(self, text: str) -> bool:
        """Whether the line is GoogleTest's, or was printed by one of its cases."""
        tag = TAG.search(text) if "[" in text else None
        if tag and self.take_tag(tag[1].strip(), tag[2], text[: tag.start()]):
            return True
        # Under --gtest_brief nothing comes before a failure. On Windows, a compiler has its form.
        starts = is_failure(text) and (self.is_open or text.endswith("Failure"))
        is_own = bool(self.case or self.has_failure or starts)
        if is_own or self.name:
            self.add(text)
        return is_own or (self.is_in_recap and "FAILED TEST" in text)

    def add(self, line: str) -> None:
        if not self.has_failure and is_failure(line):  # it must outlast what was printed before it
            middle = slice(LINES_BEFORE, -LINES_BEFORE)
            self.output[middle], self.has_failure = gap_for(self.output[middle]), True
        append_bounded(self.output, line, MOST_LINES)

    def take_tag(self, tag: str, words: str, before: str) -> bool:
        case = words.partition(" ")[0].removesuffix(",")
        if self.case and case != self.case:  # the case printed it
            return False
        if before.strip():
            if not self.case:
                return False
            self.add(before)
        count = int(case) if case.isdecimal() else 0
        if tag == "RUN":
            self.end_stretch()
            self.case, self.is_open, self.is_in_recap = case, True, False
        elif tag[0] == "=":
            self.end_stretch()
            self.is_open, self.is_in_recap = " ran." not in words, " ran." in words
            self.ran += count if self.is_in_recap else 0
        elif self.is_in_recap and not self.has_failure:
            self.passed += count if tag == "PASSED" else 0
            self.skipped += count if tag == "SKIPPED" else 0
        elif tag == "FAILED":  # with --gtest_brief, there was no RUN
            self.failures.append(explain_case(case, self.output))
            self.failed += 1
            self.case, self.output, self.has_failure = "", [], False
            self.is_open, self.is_in_recap = True, False
        elif self.case:
            self.case, self.output, self.has_failure = "", [], False
        return True

    def end_stretch(self) -> None:
        """What failed since the last case belongs to a suite's or the program's set-up."""
        if self.has_failure and len(self.errors) < MOST_HELD:
            self.errors.append(explain_case("set-up or tear-down", self.output))
        self.output, self.has_failure = [], False


class CTest(TestReport):
    """Results of CTest, or of a GoogleTest program."""

    command = ("ctest",)
    recognized_by = (
        r" *\d+/\d+ +Test +#\d+: "
        r"|\d+% tests passed(?:, \d+ tests? failed)? out of \d+$"
        r"|\[==========\] (?:Running )?\d+ tests? from \d+ test (?:suite|case)"
        r"|No tests were found!!!$"
    )
    success_codes = (0, 1, 2, 8)  # 1: GoogleTest's, 2: make's
    long_records = "shorten"
    bare_messages = r"(?s)Failed|Value of: .{0,60}|Expected equality.{0,60}"

    def __init__(self) -> None:
        self.alone = Program()  # what is printed outside CTest
        self.started: dict[str, Program] = {}  # by number
        self.failed: dict[str, Program] = {}  # a repeated test may pass yet
        self.showing: tuple[str, Program] | None = None  # the stream of a failed test's output
        self.reported = self.skipped = self.disabled = 0  # in this run of CTest
        self.failed_cases = 0
        self.is_open = self.has_spoken = self.has_tests_left = self.lacks_output = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if word := next(filter(NO_REPORT.fullmatch, args), None):
            raise Unsupported(f"With {word}, there are no results to read. Leave it out.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        text = record.tidy
        if "Test" in text and " #" in text and (found := VERDICT.fullmatch(text)):
            self.on_verdict(record, found)
        elif "Start " in text and (found := START.fullmatch(text)):
            self.showing, self.is_open = None, True
            if len(self.started) < MOST_HELD:
                self.started[found[1]] = Program(found[2].strip())
        elif self.is_open and "% tests passed" in text and (found := TOTAL.fullmatch(text)):
            self.on_total(int(found[1] or 0), int(found[2]))
        elif self.started and (found := VERBOSE.match(text)) and found[1] in self.started:
            if not (line := found[2] or "").startswith(SET_UP):
                self.started[found[1]].take(line)
        elif self.showing and self.showing[0] == record.stream:
            if not re.match(r"\] +[\d.]+ sec$|test \d+$|Errors while running CTest", text):
                self.showing[1].take(text)
        elif self.started and text.startswith(NOT_STARTED):
            next(reversed(self.started.values())).take(text)
        elif text == NO_TESTS or not (OWN.match(text) or self.alone.take(text)):
            self.has_spoken |= text == NO_TESTS
            self.other(record)
            return
        elif self.alone.failures:
            self.report_cases(self.alone)
        self.ignore(record)

    def on_verdict(self, record: Record, found: re.Match[str]) -> None:
        done, planned, number, name, passed, status = found.groups()
        program = self.started.pop(number, None) or Program(name)
        self.failed.pop(number, None)
        self.showing, self.is_open = None, True
        if done:
            self.has_tests_left = done != planned
        if status == "Skipped":
            self.skipped += 1
        elif status == "Not Run (Disabled)":
            self.disabled += 1
        elif not passed:
            words = " ".join(status.split())
            program.status = words.removeprefix("Exception: ").partition(" Regex")[0]
            self.failed[number], self.showing = program, (record.stream, program)
            if len(self.failed) > MOST_HELD:
                self.report_program(self.failed.pop(next(iter(self.failed))))

    def on_total(self, failed: int, total: int) -> None:
        self.report_programs()
        if failed != self.reported or failed + self.skipped > total:
            self.unrecognized(f"CTest's total of {failed:,} failed does not fit its lines.")
        passed, skipped = total - failed - self.skipped, self.skipped + self.disabled
        self.add_totals(passed=passed, failed=failed, skipped=skipped)
        self.end_run(f"{failed:,} failed, {passed:,} passed")
        if self.has_tests_left:
            self.stop_early("Not all tests ran.")
        self.reported = self.skipped = self.disabled = 0
        self.showing, self.started, self.is_open, self.has_spoken = None, {}, False, True

    def report_programs(self) -> None:
        for program in self.failed.values():
            self.report_program(program)
        self.failed = {}

    def report_program(self, program: Program) -> None:
        """However many of its cases failed, it counts as one test."""
        lines = program.output
        if program.case:
            program.errors.append(explain_program(program.case, program.status, lines))
        elif not (program.failures or program.errors) or program.is_open:
            self.lacks_output |= not any(lines) and program.status == "Failed"
            program.errors.append(explain_program(program.name, program.status, lines))
        self.failed_cases += program.failed
        program.failures += program.errors
        self.counts["failed"] -= len(program.failures) - 1
        self.reported += 1
        self.report_cases(program)

    def report_cases(self, program: Program) -> None:
        for test, place, message, detail in program.failures:
            extra = {"Program": program.name} if program.name not in ("", test) else None
            self.report("failed", test, location=place, message=message, detail=detail, extra=extra)
        program.failures = []

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.report_programs()
        alone = self.alone
        if alone.case:
            alone.errors.append(explain_program(alone.case, UNFINISHED, alone.output))
        else:
            alone.end_stretch()
        alone.errors += [Failure(each.name, None, UNFINISHED, []) for each in self.started.values()]
        for test, location, message, detail in alone.errors:
            self.report("error", test, location=location, message=message, detail=detail)
        if alone.is_in_recap or alone.ran:
            self.add_totals(passed=alone.passed, failed=alone.failed, skipped=alone.skipped)
        if capture.complete and (doubt := self.doubt(capture.exit_code)):
            self.unrecognized(doubt)
        return super().parse(capture)

    def doubt(self, exit_code: int | None) -> str:
        alone = self.alone
        if self.is_open or alone.is_open:
            return "The last line, with the totals, is missing."
        if alone.ran != alone.passed + alone.failed + alone.skipped:
            return "GoogleTest's totals do not fit its lines."
        is_silent = not (self.has_spoken or alone.is_in_recap or exit_code)
        return "There is no output of CTest or GoogleTest." if is_silent else ""

    def summarize(self, data: Any) -> str:
        summary = super().summarize(data)
        if self.failed_cases > (data["Failed"] or self.failed_cases):
            summary += f" In them, {self.failed_cases:,} GoogleTest cases failed."
        advice = " CTest says why only with --output-on-failure."
        return summary + (advice if self.lacks_output else "")


def is_failure(line: str) -> bool:
    return (line.endswith("Failure") or ": error: " in line) and bool(FAILURE.search(line))


def explain_case(case: str, lines: list[str]) -> Failure:
    """The first check that failed. Its message runs to the next."""
    lines = list(filter(None, lines))
    for at, line in enumerate(lines):
        if found := is_failure(line) and FAILURE.search(line):
            words, rest = [*filter(None, [line[found.end() :]])], lines[at + 1 :]
            while rest and len(words) < MESSAGE_LINES:
                if is_failure(rest[0]) or rest[0] == "Google Test trace:":
                    break
                words.append(rest.pop(0))
            location = f"{found[1]}:{found[2] or found[3]}" if found[1] else None
            printed = [*lines[:at], line[: found.start()]]
            if words[:1] == ["Failed"] and words[1:]:  # FAIL() has only the words after that
                del words[0]
            return Failure(case, location, "\n".join(words), [*filter(None, rest + printed)])
    return Failure(case, None, "Failed", lines)


def explain_program(test: str, status: str, lines: list[str]) -> Failure:
    """Any program may be a test, so the cause is looked for as in any log."""
    lines = [line for line in lines if line.strip()]
    finder = CauseFinder()
    finder.feed("".join(f"{line}\n" for line in lines).encode("utf-8", "surrogateescape"))
    lead = finder.excerpt(1).lead or ""
    at = next((at for at, line in enumerate(lines) if lead and lead in line), len(lines) - 1)
    end = at + 1 + (lead.endswith(":"))  # as Catch2's `FAILED:`
    cause = " ".join(line.strip() for line in lines[at:end])
    place = PLACE.search(cause)
    message = cause if cause and status == "Failed" else ": ".join(filter(None, [status, cause]))
    return Failure(test, place and f"{place[1]}:{place[2]}", message, lines[:at] + lines[end:])
