"""TypeScript's errors, read from what tsc prints, plain or pretty. The command is left as it is.

tsc has no form for machines, but a heading's severity and code are the same in every locale.
"""

import re
from collections.abc import Sequence

from engine import Diagnostics, Record, Unsupported

# Plain, `a.ts(1,7): error TS2322: …`; pretty, `a.ts:1:7 - error TS2322: …`; or with no place.
HEADING = re.compile(
    r"(?:(\S.*?)[(:](\d+)[,:](\d+)(?:\):|\s-)\s)??"
    r"(error|warning|suggestion|message)\s(TS\d+):\s(.*)"
)
GUTTER = "\x1b[7m"  # starts each line of a source excerpt, whatever the source says
# A message goes on in steps of two spaces. Other tools' indented lines seldom start with a word.
INDENTED = re.compile(r"((?:\s\s)+)(?!at\s|console\.)[\w'\".@/](?!\d*:\d+\s)")
EXCERPT = re.compile(r"\s*\d+\s|\s+~+$")  # where a log has lost its colour
RECAP = re.compile(r"Found \d+ errors?\b|Errors  Files$| +\d+  \S.*:\d+$")
NO_REPORT = re.compile(
    r"--?(h|help|\?|all|version|w|watch|init|showConfig|clean|dry|listFiles(Only)?|listEmittedFiles"
    r"|explainFiles|traceResolution|(extended)?Diagnostics)",
    re.IGNORECASE,
)


class Tsc(Diagnostics):
    """Errors that the TypeScript compiler finds."""

    command = ("tsc",)
    recognized_by = r"(?:\S.*(?:\):|\s-)\s)?error TS\d+:\s|tsc: The TypeScript Compiler"
    success_codes = (0, 1, 2)  # 2: there are errors, and files were written all the same
    long_records = "shorten"  # an excerpt may be of a minified file

    def __init__(self) -> None:
        self.deepest = 0  # the most spaces that the next line of the open diagnostic can have
        self.is_pretty = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        is_build = any(word.lower() in ("-b", "--build") for word in args)
        for word in args:
            if NO_REPORT.fullmatch(word) or (word == "-v" and not is_build):
                raise Unsupported(f"With {word}, tsc prints something other than its errors.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        text = record.text
        line = (record.plain if "\x1b" in text else text).rstrip()
        if text.lstrip().startswith(GUTTER):
            self.gather(record)
        elif heading := HEADING.match(line):
            path, row, column, severity, code, message = heading.groups()
            self.deepest, self.is_pretty = 2, bool(path) and line[heading.end(3)] != ")"
            self.report(
                message,
                path=path,
                line=row,
                column=column,
                severity=severity,
                code=code,
                heading=record,
            )
            # After an error in its options or its list of files, tsc may check no types at all.
            if severity == "error" and (path is None or path.endswith(".json")):
                self.command_failed(line)
        elif RECAP.match(line):
            self.deepest = 0
            self.ignore(record)
        elif (indented := INDENTED.match(line)) and len(indented[1]) <= self.deepest:
            self.deepest = len(indented[1]) + 2
            self.gather(record)
        elif self.is_pretty and self.deepest and EXCERPT.match(line):
            self.gather(record)
        elif line.startswith("tsc: ") and "TypeScript" in line:  # the title of its help
            self.command_failed("tsc found no tsconfig.json and was given no file.")
        elif line:
            self.deepest = 0
            self.other(record)
