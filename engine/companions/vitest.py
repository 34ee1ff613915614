"""Results of `vitest run`, read from the JSON lines of a reporter that writes where no test prints.

Vitest's own JSON reporter leaves out the diffs and the unhandled errors.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from engine import REPORT_PIPE, Capture, Record, TestReport, Unsupported

REPORTER = os.path.abspath(__file__).removesuffix(".py") + "_files/reporter.mjs"
NO_TEST_RUN = re.compile(r"--(help|version|watch|ui|standalone|clear-?[cC]ache)(=true)?|-[hvw]")
# What these print is only in the report for people.
LISTING = re.compile(r"--coverage(\.enabled)?(=true)?|--reporter=(json|junit|tap|tap-flat)")
# The last of these is the cause: Vitest says that it found no files if its setup has failed.
RUN_FAILED = re.compile(
    r"(ERROR: .*threshold.*|CACError: .*|No test files found.*)"
    r"|⎯ (?:Unhandled|Startup) Error ⎯+\n(.+)"
)
ROUTINE = {f'{{"outcome":"{outcome}"}}': outcome for outcome in ("passed", "skipped")}


class Vitest(TestReport):
    """Results of a Vitest run."""

    command = ("vitest", "run", "--reporter=$WORKBENCH_REPORTER")
    env = {"WORKBENCH_REPORTER": REPORTER}
    started_through = REPORT_PIPE
    streams = ("stdout",)
    changes_form, short_form = True, False
    record_limit = 4 << 20
    bare_messages = r"AssertionError: expected .{0,60}"

    def __init__(self) -> None:
        self.has_finished = False
        self.remarks: list[str] = []

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word, following in zip(args, [*args[1:], ""], strict=False):
            if NO_TEST_RUN.fullmatch(word):
                raise Unsupported(f"With {word}, vitest has no finished run to report.")
            if listing := LISTING.fullmatch(word) or LISTING.fullmatch(f"{word}={following}"):
                self.note("ArgumentIgnored")
                self.remarks.append(f"Not shown: what {listing[0]} prints.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        if outcome := ROUTINE.get(record.text):
            self.counts[outcome] += 1
            return
        match record.json:
            case {"outcome": "failed" | "error" as kind, "test": test, "failure": failure}:
                self.report(kind, test, **failure)
            case {"finished": True, "remarks": remarks}:
                self.has_finished = True
                self.remarks += remarks
            case _ if record.text.strip():
                self.unrecognized(f"not the report that this built-in asks for: {record.text}")

    def parse(self, capture: Capture) -> dict[str, Any]:
        if capture.complete and not (self.has_finished and self.counts["failed"]):
            causes = RUN_FAILED.findall(Record("stderr", capture.stderr).plain)
            if causes and capture.exit_code:
                self.command_failed("".join(causes[-1]))
            elif not self.has_finished and (self.counts["failed"] or not capture.exit_code):
                self.command_failed("vitest ended before its tests did.")
        return super().parse(capture)

    def summarize(self, data: Any) -> str:
        return " ".join([super().summarize(data), *self.remarks])
