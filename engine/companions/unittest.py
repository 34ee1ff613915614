"""The results of Python's unittest, read from its text runner, which Django's runner extends.

A run prints its progress, an entry for each failure, `Ran N tests` and its totals. A test can
print those too, so several runs are summed only if each has the progress that its size needs.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded

THICK_RULE, THIN_RULE = "=" * 70, "-" * 70
HEADING = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (.+)")
# Since Python 3.11 the brackets hold the method's name too. A subtest's parameters follow.
NAME = re.compile(r"(\S+) \(([\w.<>]+)\)(?: (.+))?")
STARTED = re.compile(r"(test\w*|runTest) \((\w+\.[\w.<>]+)\)")  # with -v
RAN = re.compile(r"Ran (\d+) tests? in [\d.]+s")
TOTALS = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
MARKS = ".FEsxu"
OUTCOME = re.compile(r"ok|FAIL|ERROR|skipped .*|expected failure|unexpected success")
WARNING = re.compile(r"(?:.* \.\.\. |[.FEsxu]*)(\S.*?\.py:\d+): (\w*Warning: .*)")
DJANGO = re.compile(
    r"Found (\d+) test\(s\)\.|System check identified no issues"
    r"|(?:Creating|Destroying|Cloning|Preserving|Using existing) (?:old )?(?:test database|clone)"
)
TRACEBACK = "Traceback (most recent call last):"
CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
CLASS_FIXTURE = re.compile(r"(setUp|tearDown)(Class|Module)")
NO_TESTS = 5
MOST_LINES = 10_000  # of one entry


class Run:
    """What one run has printed so far."""

    def __init__(self) -> None:
        self.marks: Counter[str] = Counter()
        self.running = ""
        self.found: int | None = None  # Django says how many tests there are
        self.ran: int | None = None
        self.entries = 0
        self.failed_tests = 0  # a test may have several entries, and a class's fixture is no test
        self.last_test = ""

    def passed(self, totals: Counter[str]) -> int:
        """unittest gives no such total, and the rest of `Ran` is too low if it skipped a subtest or
        a whole class. So the marks of passes are preferred where there are more.
        """
        failed = self.failed_tests + totals["failures"] + totals["errors"] - self.entries
        others = ("skipped", "expected failures", "unexpected successes")
        rest = max((self.ran or 0) - failed - sum(totals[name] for name in others), 0)
        marked = self.marks["."]
        return marked if rest < marked <= rest + totals["skipped"] else rest


class Unittest(TestReport):
    """Results of Python's unittest, or of Django's test runner."""

    command = ("python3", "-m", "unittest")
    recognized_by = (
        r"Ran \d+ tests in \d+\.\d+s$|Ran 1 test in \d+\.\d+s$|Found \d+ test\(s\)\.$"
        r'|  File ".*unittest[/\\]runner\.py", line \d+, in run$'
    )
    success_codes = (0, 1, NO_TESTS)
    long_records = "shorten"
    bare_messages = r"AssertionError(: (.{1,12} (!=|==|is not) .{1,12}|(unexpectedly )?None))?"

    def __init__(self) -> None:
        self.run = Run()
        self.runs = self.ran = self.expected_failures = 0
        self.has_unmarked_run = self.fails_fast = False
        self.rule: tuple[str, str] | None = None  # the stream and text of one just printed
        self.heading: re.Match[str] | None = None
        self.lines: list[str] = []  # under the heading
        self.stream = ""  # that has the heading
        self.traceback: list[str] = []  # the last one outside any entry
        self.is_in_traceback = False
        self.expects_source = False  # the line under a warning

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if {"-h", "--help"} & set(args):
            raise Unsupported("With --help, unittest has no test results to report.")
        self.fails_fast = any(re.fullmatch(r"--failfast|-[vqbc]*f[vqbc]*", word) for word in args)
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        if self.rule and self.rule[0] == record.stream:
            rule, self.rule = self.rule[1], None
            if self.on_line_under(rule, record, line):
                self.ignore(record)
                return
        if line in (THICK_RULE, THIN_RULE):
            self.rule = record.stream, line
        elif self.run.ran is not None and (totals := TOTALS.fullmatch(line)):
            self.on_totals(record, totals)
        elif self.heading and record.stream == self.stream:
            if line == "Slowest test durations":
                self.end_entry()
                self.shows_output = True
            else:
                append_bounded(self.lines, line, MOST_LINES)
            self.ignore(record)
        else:
            self.on_progress(record, line)

    def on_line_under(self, rule: str, record: Record, line: str) -> bool:
        """Whether the line starts an entry or the totals."""
        if heading := rule == THICK_RULE and HEADING.fullmatch(line):
            self.end_entry()
            self.heading, self.stream, self.run.ran = heading, record.stream, None
        elif ran := rule == THIN_RULE and RAN.fullmatch(line):
            self.run.ran = int(ran[1])
        else:
            if self.heading and THIN_RULE not in self.lines[:2] and len(self.lines) < 2:
                self.lines = [THIN_RULE]  # above it was the first line of the test's docstring
            return False
        return True

    def on_progress(self, record: Record, line: str) -> None:
        run, printed = self.run, line.lstrip(MARKS)
        if not printed:
            run.marks.update(line)
            return
        test, dots, outcome = f"{line} ".rpartition(" ... ")
        if OUTCOME.fullmatch(outcome := outcome.rstrip()):
            run.marks["." if outcome == "ok" else "other"] += 1
            run.running = ""
            self.ignore(record)
        elif (name := STARTED.fullmatch(test if dots else line)) and not (dots and outcome):
            run.running = full_name(name)
        elif django := DJANGO.match(line):
            run.found = int(django[1]) if django[1] else run.found
        else:
            run.running = full_name(name) if name else run.running
            if not dots and len(printed) < len(line):
                run.marks["other"] += len(line) - len(printed)  # or they start what was printed
            self.on_printed(record, line)

    def on_printed(self, record: Record, line: str) -> None:
        is_source, self.expects_source = self.expects_source and line.startswith("  "), False
        is_in_run = not self.runs or self.run.marks or self.run.running
        if warning := is_in_run and "Warning: " in line and WARNING.fullmatch(line):
            self.warn(warning[2], location=warning[1])
            self.expects_source = True
        elif not is_source:
            self.follow_traceback(line)
            self.shows_output |= line == "Slowest test durations"
            self.other(record)

    def follow_traceback(self, line: str) -> None:
        """If no totals come, the last traceback tells where the run was interrupted, or crashed."""
        if line.endswith(TRACEBACK):
            is_chained = bool(self.traceback) and self.traceback[-1].startswith(CHAINED)
            earlier = self.traceback[:MOST_LINES] if is_chained else []
            self.traceback = [*earlier, TRACEBACK]
            self.is_in_traceback = True
        elif self.is_in_traceback or (self.traceback and line.startswith(CHAINED)):
            self.traceback.append(line)
            self.is_in_traceback = line.startswith(" ") and len(self.traceback) < MOST_LINES

    def on_totals(self, record: Record, found: re.Match[str]) -> None:
        run, totals = self.run, Counter[str]()
        for name, count in re.findall(r"(\w[\w ]*)=(\d+)", found[2] or ""):
            totals["skipped" if name == "SKIP" else name] = int(count)  # as nose says it
        failed = totals["failures"] + totals["errors"]
        if failed < run.entries + bool(self.heading and self.heading[1] in ("FAIL", "ERROR")):
            run.ran = None  # a test printed them
            return
        self.end_entry()
        self.ignore(record)
        passed, skipped = run.passed(totals), totals["skipped"]
        failed += totals["unexpected successes"] if found[1] == "FAILED" else 0
        self.add_totals(passed=passed, failed=failed, skipped=skipped)
        self.end_run(f"{failed:,} failed, {passed:,} passed" if failed else f"{passed:,} passed")
        self.runs, self.ran = self.runs + 1, self.ran + (run.ran or 0)
        self.expected_failures += totals["expected failures"]
        self.has_unmarked_run |= run.marks.total() < passed
        if failed and (self.fails_fast or (run.found or 0) > (run.ran or 0) + skipped):
            self.stop_early("Not all tests ran: it stopped at a failure.")
        self.run, self.traceback = Run(), []

    def end_entry(self) -> None:
        if not (heading := self.heading):
            return
        run, name = self.run, NAME.fullmatch(heading[2])
        test = full_name(name) if name else heading[2]
        lines = self.lines[1:] if THIN_RULE in self.lines[:1] else self.lines
        self.heading, self.lines = None, []
        if heading[1] == "UNEXPECTED SUCCESS":
            self.report("failed", test, message="It passed, though it is expected to fail.")
            return
        fixture = name and CLASS_FIXTURE.fullmatch(name[1])
        if fixture and fixture[1] == "setUp":
            self.stop_early(f"Not all tests ran: {fixture[0]} failed.")
        run.entries += 1
        run.failed_tests += not fixture and (test != run.last_test or not name)
        run.last_test = test
        # With -b, what the test printed follows its traceback.
        end = next((at for at, line in enumerate(lines) if line in ("Stdout:", "Stderr:")), None)
        location, message, detail = self.explain(lines[:end])
        detail = [line.removeprefix(f"{location}: ") for line in detail]  # paths are long here
        printed = [line for line in lines[end:] if line] if end else []
        cannot_load = name and re.search(r"unittest\.loader\.|ModuleImportFailure", name[2])
        self.report(
            "error" if cannot_load else "failed",
            name[1] if name and cannot_load else test,
            location=location,
            message=message,
            detail=[*detail, *printed],
            extra={"Subtest": name[3]} if name and name[3] else None,
        )

    def explains_exit(self, exit_code: int) -> bool:
        return super().explains_exit(exit_code) or (exit_code == NO_TESTS and self.runs > 0)

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_entry()
        run = self.run
        is_interrupted = self.traceback[-1:] == ["KeyboardInterrupt"]
        is_under_way = run.entries or run.found or run.running or run.ran is not None
        is_unfinished = is_interrupted or is_under_way or not self.runs
        if is_unfinished and self.traceback and not run.entries:
            location, message, detail = self.explain(self.traceback)
            test = run.running or "unittest"
            self.command_failed(f"{test}: {message}" + (f" at {location}" if location else ""))
            self.report("error", test, location=location, message=message, detail=detail)
        elif is_unfinished and (run.running or not capture.exit_code):
            place = f" in {run.running}" if run.running else ""
            self.why_failed = self.why_failed or f"unittest ended{place} without its totals"
            if capture.complete:
                self.unrecognized(self.why_failed)
        elif self.runs > 1 and self.has_unmarked_run:
            self.command_failed("A test may have printed totals like unittest's.")
        data = super().parse(capture)
        if self.expected_failures and data["Verdict"] in ("NoTests", "NotRun"):
            data["Verdict"] = "Passed"
        counts = {"Ran": self.ran, "ExpectedFailures": self.expected_failures}
        return data | {name: capture.exact(count) for name, count in counts.items()}

    def summarize(self, data: Any) -> str:
        summary = super().summarize(data)
        if count := data["ExpectedFailures"]:
            totals = summary.removesuffix(f".{self.remark}").partition(" no test was found")[0]
            totals += "" if totals.endswith(":") else ","
            return f"{totals} {count:,} failed as expected.{self.remark}"
        return summary


def full_name(name: re.Match[str]) -> str:
    """As `python -m unittest` takes it."""
    return name[2] if name[2].endswith(f".{name[1]}") else f"{name[2]}.{name[1]}"
