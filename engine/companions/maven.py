"""A Maven build, read from its log: the results of Surefire and Failsafe, and compile errors.

Surefire prints each failure with its stack trace, then `Results:`, a recap and the module's totals.
A failure waits for those, since a test that passes when it is run again is none.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from engine import Capture, Record, TestReport, Unsupported, append_bounded, counted

NO_BUILD = {"-h", "--help", "-v", "--version"}
ASKS_FOR_OUTPUT = ("dependency:", "help:", "versions:", "exec:")
LEVEL = re.compile(r"\[(INFO|WARNING|WARN|ERROR|FATAL)\](?: |$)")
GOAL = re.compile(r"--- (?:maven-)?([\w.-]+?)(?:-plugin)?:\S+ .*@ \S+ ---")
PARALLEL = ("Using the MultiThreaded", "Using the SmartBuilder")
TEST_PLUGINS = ("surefire", "failsafe")
ROUTINE_PLUGINS = {"", "clean", "resources", "compiler", *TEST_PLUGINS, "jar", "install"}
TOTALS = re.compile(r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(.*)")
CLASS_RUNS = re.compile(r"Running (?:\w+\.)*[A-Z][\w$]*")
FAILURE = re.compile(r"(\S.*?)(?: --)? +Time elapsed: \S+ \w+ +<<< (?:FAILURE|ERROR)!")
AFTER_FAILURE = ("Tests run: ", "Running ", "Results")
METHOD_OF_CLASS = re.compile(r"(.+)\(((?:[a-z_]\w*\.)*[A-Z][\w$]*)\)")  # before Surefire 3
RECAP_TITLE = re.compile(r"(Failures|Errors|Failed tests|Tests in error|Flakes|Flaked tests):(.*)")
RECAP = re.compile(r"  (?:Run 1: )?([\w$.>]+(?:\(.*?\))?(?:\[.*?\])?)(?::(\d+)\S*)?:? (?:» )?(.*)")
# javac's `A.java:[3,5]`, and what the compilers of Kotlin and Scala print.
PLACED = re.compile(
    r"(?:file://)?(?:/(?=\w:))?(\S.*?\.(?:java|kts?|scala|groovy)):"
    r" ?[\[(]?(\d+)(?:[,:] ?\d+)?[\])]?:? (?:(?:error|warning): )?(.*)"
)
ADVICE = re.compile(
    r"(-> )?\[Help \d+\]|To see the full stack|Re-run Maven|For more information about the errors"
    r"|After correcting the problems|  mvn <|(Please refer to|See) .*(test results|dump)|$"
)
CLOSING_ERROR = re.compile(
    r"Failed to execute goal (?:[\w.-]+:([\w.-]+):\S+ \(.*?\) )?on project (\S+): (.*)"
    r"|(?:\[ERROR\] )?Some problems were encountered.*|.* -> \[Help \d+\]"
)
MOST_WAITING = 2000  # failures of one module; later ones are reported at once
MOST_LINES = 4000  # of one failure


class Failure(NamedTuple):
    test: str
    location: str | None
    message: str
    detail: Sequence[str]


class Maven(TestReport):
    """Results of a Maven build: its tests, and the compiler's errors."""

    command = ("mvn",)
    recognized_by = (
        r"\[INFO\] Scanning for projects\.\.\.|\[INFO\] BUILD (?:SUCCESS|FAILURE)$"
        r"|\[ERROR\] Failed to execute goal |\[ERROR\] Tests run: \d+, Failures: "
    )
    long_records = "shorten"
    bare_messages = (
        r"[\w.]*(Assertion\w*|ComparisonFailure|NullPointerException)(: expected.{0,36})?|"
    )

    def __init__(self) -> None:
        self.plugin = self.ending = ""
        self.is_in_build = self.is_parallel = self.has_skipped_tests = self.has_totals = False
        self.running = ""  # the class whose tests have started and not ended
        self.test_class = ""  # the one that ended last
        self.awaits_totals = self.is_in_results = self.lacks_totals = False
        # The finding whose lines are being read: a "test", the "compiler"'s or the "closing" error.
        self.kind, self.name, self.stream = "", "", ""
        self.lines: list[str] = []
        self.failures: list[Failure] = []
        self.recap: list[Failure] = []  # all that there is of them if no stack trace was printed
        self.recap_title = ""
        self.flaky: set[str] = set()
        self.compile_errors = 0

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if words := NO_BUILD.intersection(args):
            raise Unsupported(f"With {min(words)}, Maven builds nothing.")
        self.shows_output = any(word.startswith(ASKS_FOR_OUTPUT) for word in args)
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        prefix = LEVEL.match(line)
        level, text = (prefix[1], line[prefix.end() :]) if prefix else ("", line)
        if self.kind and record.stream == self.stream:
            if self.continues(level, text):
                append_bounded(self.lines, text, MOST_LINES)
                self.ignore(record)
                return
            self.end_finding()
        if self.on_test_line(record, level, text) or self.on_build_line(record, level, text):
            self.ignore(record)
        elif line:
            self.other(record)

    def continues(self, level: str, text: str) -> bool:
        if self.kind == "compiler":
            return level in ("", "ERROR") and text.startswith(" ")
        if self.kind == "closing":
            is_next = text.startswith("Failed to execute goal ") and "[Help" in "".join(self.lines)
            is_after_advice = self.lines[-1].startswith(("[Help ", "  mvn <"))
            return not is_next and (level in ("ERROR", "FATAL") or not (level or is_after_advice))
        has_frames = bool(self.lines) and self.lines[-1].lstrip().startswith(("at ", "... "))
        is_next = " <<< " in text if text.endswith("!") else text.startswith(AFTER_FAILURE)
        return not (level or is_next or (has_frames and not text))

    def begin_finding(self, kind: str, name: str, record: Record, *lines: str) -> None:
        self.end_finding()
        self.kind, self.name, self.stream, self.lines = kind, name, record.stream, list(lines)

    def on_test_line(self, record: Record, level: str, text: str) -> bool:
        """Takes a line of Surefire's. Before 2.20, it printed them without a level."""
        if totals := text.startswith("Tests run: ") and TOTALS.match(text):
            if "Time elapsed" in totals[5]:
                self.test_class = totals[5].partition("- in ")[2] or self.running
                self.running, self.awaits_totals = "", True
            elif self.is_in_results or self.recap or (level == "ERROR" and not self.running):
                self.on_totals(*map(int, totals.groups()[:4]))
            else:
                return False
        elif failure := text.endswith("!") and FAILURE.fullmatch(text):
            name = full_name(failure[1])
            if "." not in name and self.test_class:  # as with JUnit 5 under Surefire 2
                name = f"{self.test_class}.{name}"
            self.begin_finding("test", name, record)
        elif text.startswith("Running ") and (
            (level == "INFO" and self.plugin in TEST_PLUGINS) or CLASS_RUNS.fullmatch(text)
        ):
            self.running, self.awaits_totals = text.removeprefix("Running "), True
        elif text in ("Results:", "Results :"):
            is_due = self.awaits_totals or self.plugin in TEST_PLUGINS  # or else a test printed it
            self.is_in_results = self.is_parallel or (is_due and not self.running)
        elif title := (self.is_in_results or level == "ERROR") and RECAP_TITLE.fullmatch(text):
            self.recap_title = title[1]
            self.on_recap(title[2][1:])
        elif self.recap_title:
            self.on_recap(text)
        else:
            return text.strip("- ") == "T E S T S" or text == "-" * 55
        return True

    def on_recap(self, text: str) -> None:
        if len(self.recap) + len(self.flaky) >= MOST_WAITING:
            return
        if self.recap_title.startswith("Flake"):
            if re.fullmatch(r"[\w$.]+[.(]\S.*", text):
                self.flaky.add(full_name(text))
        elif found := RECAP.fullmatch(f"{text} " if " " not in text.strip() else text):
            test, number, message = found.groups()
            if number or "(" in test or "." in test:
                place = number and f"{re.split(r'[.$>]', test)[0]}.java:{number}"
                self.recap.append(Failure(full_name(test), place, message, []))

    def on_totals(self, run: int, failures: int, errors: int, skipped: int) -> None:
        failed, passed = failures + errors, run - failures - errors - skipped
        self.add_totals(passed=passed, failed=failed, skipped=skipped)
        if run:
            self.end_run((f"{failed:,} failed, " if failed else "") + f"{passed:,} passed")
        for test in sorted(self.flaky):
            self.warn(f"{test} failed, and passed when it was run again.")
        found = [failure for failure in self.failures if failure.test not in self.flaky]
        if len(found) > failed:  # each was printed for every time that it ran
            found = list({failure.test: failure for failure in found}.values())
        self.failures = found or self.recap[:failed]
        if failed or not self.is_parallel:  # or else they are of a module that is still running
            self.report_failures()
        self.recap, self.recap_title, self.flaky = [], "", set()
        self.has_totals, self.awaits_totals, self.is_in_results = True, False, False

    def report_failures(self) -> None:
        for test, location, message, detail in self.failures:
            self.report("failed", test, location=location, message=message, detail=detail)
        self.failures = []

    def on_build_line(self, record: Record, level: str, text: str) -> bool:
        """Takes a line of Maven's own. What other plug-ins say may be the point, so it is left."""
        if level == "INFO":
            return self.on_info(text)
        if not level:
            return False
        placed = PLACED.fullmatch(text)
        if level.startswith("WARN"):
            if placed:
                self.warn(placed[3], location=f"{placed[1]}:{placed[2]}")
            return bool(placed) or not text
        if placed:
            self.begin_finding("compiler", placed[1], record, text)
        elif not ADVICE.match(text) and (self.ending == "FAILURE" or CLOSING_ERROR.fullmatch(text)):
            self.begin_finding("closing", "", record, text)
        else:
            return bool(ADVICE.match(text)) or text.startswith(("COMPILATION ", "There are test f"))
        return True

    def on_info(self, text: str) -> bool:
        if goal := text.startswith("--- ") and GOAL.fullmatch(text):
            self.plugin = goal[1]
            if not self.is_parallel:
                self.lacks_totals |= self.awaits_totals
                self.running, self.awaits_totals = "", False
        elif text.startswith("Scanning for projects"):
            self.lacks_totals |= self.is_in_build
            self.is_in_build, self.plugin, self.ending = True, "", ""
        elif text in ("BUILD SUCCESS", "BUILD FAILURE"):
            self.is_in_build, self.plugin, self.ending = False, "", text.removeprefix("BUILD ")
        elif text.endswith(" SKIPPED") and " ." in text:
            self.stop_early("Not all modules were built.")
        elif text.startswith(("Reactor Summary", "Building ", "---")):
            self.plugin = "" if not text.startswith("---") else self.plugin
        else:
            self.is_parallel |= text.startswith(PARALLEL)
            self.has_skipped_tests |= text == "Tests are skipped."
            is_closing = text.startswith(("Total time: ", "Finished at: ", "Final Memory: "))
            is_routine = self.is_in_build and self.plugin in ROUTINE_PLUGINS and not self.running
            return is_routine or is_closing or not text or text.startswith("Download")
        return True

    def end_finding(self) -> None:
        kind, lines, self.kind = self.kind, self.lines, ""
        if kind == "test":
            self.failures.append(Failure(self.name, *self.explain(lines)))
            if len(self.failures) >= MOST_WAITING:
                self.report_failures()
        elif kind == "compiler":
            self.report_compile_error(lines)
        elif kind == "closing":
            self.report_closing_error(lines)

    def report_compile_error(self, lines: list[str]) -> None:
        if not (placed := PLACED.fullmatch(lines[0])):
            return
        path, number, message = placed.groups()
        detail = [" ".join(line.split()) for line in lines[1:]]
        if detail and detail[0].startswith("symbol"):
            message += ":" + detail.pop(0).partition(":")[2]
        self.compile_errors += 1
        file = re.split(r"[/\\]", path)[-1]
        self.report("error", file, location=f"{path}:{number}", message=message, detail=detail)

    def report_closing_error(self, lines: list[str]) -> None:
        """Why Maven stopped, unless it only repeats the failures that were reported."""
        self.is_in_build, self.ending = False, "FAILURE"
        lines = [re.sub(r" *-> \[Help \d+\]$", "", x) for x in lines if not ADVICE.match(x)]
        goal = CLOSING_ERROR.fullmatch(lines[0])
        name, first = (goal[2], goal[3]) if goal and goal[2] else ("mvn", lines[0])
        if crash := next((line for line in lines if "forked VM terminated" in line), None):
            crashed = (test for title, test in pairwise(lines) if title == "Crashed tests:")
            name = next(crashed, self.running or name)
            first = crash[crash.index("The forked") :].partition(". ")[0]
            lines = ["", *{line for line in lines if line.startswith("Process Exit Code")}]
        if "Compilation failure" in first and self.compile_errors:
            return
        if re.search(r"There (are|were) test failures", first) and self.explains_exit(1):
            return
        detail = [line for line in dict.fromkeys(lines[1:]) if line.strip(" @")]
        if detail and re.search(r"(:|failure|POMs:? ?)$", first):
            first = f"{first}\n{detail.pop(0)}" if goal and goal[2] else detail.pop(0)
        self.report("error", name, message=first.removeprefix("[FATAL] "), detail=detail)

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_finding()
        self.report_failures()
        has_ended = bool(self.ending) and not (self.lacks_totals or self.awaits_totals)
        if not has_ended and (self.running or self.ending or not capture.exit_code):
            how = f"in {self.running}" if self.running else "without its totals, as it does with -q"
            self.why_failed = self.why_failed or f"Maven ended {how}"
            if capture.complete:
                self.unrecognized(self.why_failed)
        data = super().parse(capture)
        if data["Verdict"] == "NoTests" and self.has_skipped_tests:
            data["Verdict"] = "NotRun"
        return data

    def summarize(self, data: Any) -> str:
        if count := self.compile_errors:
            so_far = super().summarize(data).partition("; ")[0] if self.has_totals else ""
            errors = f"{counted(count, 'compile error')}.{self.remark}"
            return f"{so_far}; {errors}" if so_far.endswith("so far") else f"Incomplete: {errors}"
        if data["Complete"] and not (data["Passed"] or data["Failed"] or data["Skipped"]):
            count = self.warning_count
            warnings = f" with {counted(count, 'warning')}" if count else ""
            return f"{data['Verdict']}: the build succeeded{warnings}, and ran no test."
        return super().summarize(data)


def full_name(name: str) -> str:
    """As `shop.CartTest.adds`, which is how Surefire 3 gives it."""
    found = METHOD_OF_CLASS.fullmatch(name)
    if not found or "." in found[1].partition("[")[0]:  # then a parameter's type is in the brackets
        return found[1] if found and found[1].startswith(found[2]) else name
    return f"{found[2]}.{found[1]}"
