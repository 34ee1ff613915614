"""A companion to make your own. In `workbench open`, saving this file replays the run."""

import re

from engine import Record, TestReport

# A line that gives one test's outcome, as in `ok 1 - adds`, `PASS adds` or `[FAIL] divides`.
RESULT = re.compile(
    r"\s*\[?(?:(?P<passed>ok|PASS(?:ED)?|✓)|(?P<failed>not ok|FAIL(?:ED)?|✗)|SKIP(?:PED)?)\]?:?"
    r"\s+(?:\d+ (?:- )?)?(?P<test>.*?)(?P<skip> # (?i:skip|todo).*)?"
)


class Results(TestReport):
    """Results of a test run."""

    command = ()  # such as ("bats", "--tap"); the arguments after -- are appended
    recognized_by = None  # a pattern for the start of a line that only this tool prints
    success_codes = (0, 1)  # with those that mean "a test failed"

    def on_record(self, record: Record) -> None:
        if found := RESULT.fullmatch(record.plain):
            if found["skip"] or not (found["passed"] or found["failed"]):
                self.report("skipped", found["test"], heading=record)
            elif found["passed"]:
                self.report("passed", found["test"], heading=record)
            else:
                self.report("failed", found["test"], heading=record)
        elif record.plain.startswith(("#", " ", "\t")):
            self.gather(record)  # a failure's Location, Message and Detail come from these lines
        else:
            self.other(record)  # not a result: shown only if no result says why it failed
