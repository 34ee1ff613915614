"""Results of the project's own pytest, in a form that no test's printing can forge.

pytest has no such form, so a launcher hands it a plug-in. The plug-in alone gets the real stdout,
for its JSON lines; all else, pytest's report for people included, goes to stderr.
"""

import re
import sys
from collections.abc import Sequence
from typing import Any

from engine import Block, Capture, Record, TestReport, Unsupported

LAUNCHER = __file__.removesuffix(".py") + "_files/workbench_launcher.py"
NO_TEST_RUN = re.compile(
    r"--(help|version|markers|fixtures|funcargs|fixtures-per-test|cache-show(=.*)?|looponfail)"
    r"|-[lqsvx]*[hVf][lqsvx]*"
)
# What these print is only in pytest's report for people.
LISTING = re.compile(
    r"--(durations|collect-?only|co|setup-(plan|only|show)|cov|cov-report|log-cli-level)(=.*)?"
    r"|-r[fEa]*[sxXpPA]\w*"
)
# Nearly all lines are of these two kinds, so a run of them is counted without being parsed.
RUNNING = b'{"event": "running", "test": "'
ROUTINE = re.compile(
    rb'(?:\{"event": "(?:running", "test": ".*"|result", "outcome": "(?:passed|skipped)")\}\n)++'
)
FIELDS = {
    "failed": "Failed",
    "error": "Errors",
    "passed": "Passed",
    "skipped": "Skipped",
    "xfailed": "XFailed",
    "xpassed": "XPassed",
}
OK, TESTS_FAILED, INTERRUPTED, NO_TESTS, TOO_MANY_WARNINGS = 0, 1, 2, 5, 6
NOT_OURS = "not the report that `workbench run pytest` asks for: "


class Pytest(TestReport):
    """Results of a pytest run."""

    command = ("pytest",)
    started_through = (sys.executable, "-I", "-S", LAUNCHER)
    streams = ("stdout",)
    changes_form, short_form = True, False
    record_limit = 4 << 20
    message_bytes = 240  # so that one failure fits the smallest budget

    def __init__(self) -> None:
        self.success_codes: set[int] = {OK, TESTS_FAILED, NO_TESTS, TOO_MANY_WARNINGS}
        self.outcomes = dict.fromkeys(FIELDS, 0)
        self.collected = self.not_run = 0
        self.running: str | None = None  # None until the plug-in is heard from
        self.first_stray = ""  # a line that the plug-in did not write
        self.stopped_by = ""
        self.status: int | None = None  # pytest's own, once it has finished
        self.ignored: list[str] = []

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_TEST_RUN.fullmatch(word):
                raise Unsupported(f"With {word}, pytest has no test results to report.")
            if LISTING.fullmatch(word):
                self.note("ArgumentIgnored")
                self.ignored.append(word.partition("=")[0])
        return [*self.command, *args]

    def on_block(self, block: Block) -> None:
        data, start = block.data, 0
        while start < len(data):
            if routine := ROUTINE.match(data, start):
                self.on_routine(routine[0])
                start = routine.end()
            else:
                end = data.index(b"\n", start)
                self.on_line(data[start:end])
                start = end + 1

    def on_routine(self, lines: bytes) -> None:
        self.status = None
        self.outcomes["passed"] += lines.count(b'"outcome": "passed"')
        self.outcomes["skipped"] += lines.count(b'"outcome": "skipped"')
        if (last := lines.rfind(RUNNING)) >= 0:
            self.on_line(lines[last : lines.index(b"\n", last)])

    def on_line(self, line: bytes) -> None:
        record = Record("stdout", line.decode("utf-8", "surrogateescape"))
        if not line.startswith(b'{"event"'):  # from a program that starts pytest, such as a script
            self.first_stray = self.first_stray or record.text.strip()
            self.other(record)
            return
        try:
            self.on_event(record.json)
        except (ValueError, LookupError, TypeError):
            self.unrecognized(NOT_OURS + record.text)

    def on_event(self, event: Any) -> None:
        self.status, self.running = None, self.running or ""
        match event["event"]:
            case "running":
                self.running = event["test"]
            case "result":
                self.outcomes[event["outcome"]] += 1
                if event["outcome"] in ("failed", "error"):
                    self.on_failure(event)
            case "stopped" if event["on_request"]:
                self.success_codes.add(INTERRUPTED)
            case "stopped":
                self.stopped_by = self.stopped_by or event["reason"]
            case "finished":
                self.collected += event["collected"]
                self.not_run += event["not_run"]
                self.status = int(event["status"])
            case other:
                raise LookupError(other)

    def on_failure(self, event: Any) -> None:
        test, message, subtest = event["test"], event["message"], event.get("subtest")
        if event.get("cut"):
            self.note("FieldLimit")
        if is_collection := event["phase"] == "collect":
            self.stopped_by = self.stopped_by or f"cannot collect {test}: {message}"
        self.report(
            "error" if is_collection else "failed",
            test,
            location=event["location"],
            message=message,
            detail=event.get("detail"),
            root_cause=event.get("root_cause"),
            extra=subtest and {"Subtest": subtest},
        )

    def explains_exit(self, exit_code: int) -> bool:
        """Otherwise the cause has to be looked for in what pytest printed."""
        if self.status is None:
            return bool(self.running)
        return bool(self.stopped_by) or exit_code in self.success_codes

    def parse(self, capture: Capture) -> dict[str, Any]:
        items = super().parse(capture)["Items"]
        if capture.complete and (cause := self.shortfall()):
            self.unrecognized(cause)
        return {
            "Verdict": self.verdict(capture),
            "Collected": capture.exact(self.collected),
            **{FIELDS[outcome]: capture.exact(count) for outcome, count in self.outcomes.items()},
            "NotRun": capture.exact(self.not_run),
            "Complete": capture.complete,
            "Items": items,
        }

    def shortfall(self) -> str:
        """Why the counts do not cover the tests that were asked for, if they do not."""
        if self.stopped_by:
            return self.stopped_by
        if self.status is not None:
            is_fine = self.status in self.success_codes
            return "" if is_fine else self.why_failed or f"pytest ended with code {self.status}"
        if self.running:
            return f"pytest ended in {self.running}"
        if self.why_failed:
            return f"pytest did not finish: {self.why_failed}"
        if self.running is None and self.first_stray:
            return NOT_OURS + self.first_stray
        return "pytest did not finish"

    def verdict(self, capture: Capture) -> str:
        if not capture.complete:
            return "Incomplete"
        if self.counts["failed"] or {self.status, capture.exit_code} - {None, OK, NO_TESTS}:
            return "Failed"
        if not self.collected and not self.outcomes["skipped"]:
            return "NoTests"
        ran = sum(self.outcomes[outcome] for outcome in ("passed", "xfailed", "xpassed"))
        return "Passed" if ran and not self.not_run else "NotRun"

    def summarize(self, data: Any) -> str:
        verdict = data["Verdict"]
        counts = {**self.outcomes, "not run": data["NotRun"]}
        words = ", ".join(
            f"{count:,} {name}{'s' * (name == 'error' and count != 1)}"
            for name, count in counts.items()
            if count
        )
        if verdict == "Incomplete":
            cause = self.shortfall().partition("\n")[0]
            words = "; ".join(filter(None, [words and f"{words} so far", cause])) or "no result"
        elif verdict == "NoTests":
            words = "no test was found or selected"
        elif self.not_run and not any(self.outcomes.values()):
            words = f"{self.collected:,} collected, none run"
        if verdict == "Failed" and not self.counts["failed"]:
            words = f"no test failed, but pytest failed the run; {words or 'none ran'}"
        ignored = f" Not shown: what {', '.join(self.ignored)} prints." if self.ignored else ""
        return f"{verdict}: {words.removesuffix('.')}.{ignored}"
