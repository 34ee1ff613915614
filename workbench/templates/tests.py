"""A companion to make your own. In `workbench open`, saving this file replays the run."""

import re

from engine import Record, TestReport

RESULT = re.compile(r"(?P<status>ok|not ok) \d+ (?:- )?(?P<test>.*?)(?P<skip> # (?i:skip|todo).*)?")


class Results(TestReport):
    """Test results in the Test Anything Protocol: `ok 1 - name`, `not ok 2 - name`."""

    command = ()  # such as ("bats", "--tap"); the arguments after -- are appended
    success_codes = (0, 1)  # with those that mean "a test failed"

    def on_record(self, record: Record) -> None:
        if found := RESULT.fullmatch(record.plain):
            if found["skip"]:
                self.report("skipped", found["test"], heading=record)
            elif found["status"] == "ok":
                self.report("passed", found["test"], heading=record)
            else:
                self.report("failed", found["test"], heading=record)
        elif record.plain.startswith(("#", " ")):
            self.gather(record)  # a failure's Location, Message and Detail come from these lines
        else:
            self.other(record)  # quoted if the tool fails though no test did
