"""A companion to make your own. In `workbench open`, saving this file replays the run."""

import re

from engine import Diagnostics, Record

# The groups are named after the keywords of `report`.
HEADING = re.compile(
    r"(?P<path>[^\s:][^:]*):(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?"
    r"(?P<severity>error|warning): (?P<message>.*?)(?:  ?\[(?P<code>[^\s\[\]]+)\])?"
)


class Findings(Diagnostics):
    """Errors and warnings in the form `path:line:column: severity: message [code]`."""

    command = ()  # such as ("javac",); the arguments after -- are appended
    recognized_by = None  # a pattern for the start of a line that only this tool prints
    success_codes = (0, 1)  # with those that mean "I found errors", such as make's 2

    def on_record(self, record: Record) -> None:
        line = record.plain
        if line.startswith((" ", "\t")) or ": note: " in line:
            self.gather(record)  # into the Detail of the last heading
        elif found := HEADING.fullmatch(line):
            self.report(**found.groupdict(), heading=record)
        else:
            self.other(record)  # not a finding: shown only if no finding says why it failed
