"""`ruff check`, read from its text in each layout, or from its JSON lines.

A file that ruff passed over is never a clean one.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Diagnostics, Record, Unsupported, counted, flags_in

NO_REPORT = re.compile(
    r"--(diff|fix-only|watch|add-noqa|add-ignore|show-files|show-settings|output-file|help)(=.*)?"
    r"|-[neqsv]*[who].*|@.*",
    re.DOTALL,
)
# With these, ruff would print no diagnostics in a form that is read here.
HIDES_REPORT = re.compile(
    r"--silent|--statistics|--output-format=(?!concise|full|grouped|json-l).*"
)
# A rule has a code, or in preview mode a name. flake8 has the same codes, but writes in lower case.
RULE = (
    r"(?:(?![EFW]\d+ (?!f-string without)[a-z'])(?P<code>[A-Z]+\d{3,4})"
    r"|(?!error:|warning:|note:|unformatted:)(?P<name>[a-z][a-z\d-]+|SyntaxError)(?::|(?= \[\*)))"
    r" (?P<fixable>\[\*\] )?(?P<message>.+)"
)
PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:][^:]*)"
ROW = r"(?:cell (?P<cell>\d{1,9}):)?(?P<line>\d{1,9}):(?P<column>\d{1,9})"
ONE_LINE = re.compile(rf"{PATH}:{ROW}: {RULE}")  # concise, and full before ruff 0.12.9
IN_GROUP = re.compile(rf" +{ROW} +{RULE}")  # under a line that names the file
TITLE, ARROW = re.compile(RULE), re.compile(rf" *--> {PATH}(?<!\.rs):{ROW}")  # full, on two lines
FILE = re.compile(r".*\.(pyi?|ipynb|toml)")
EXCERPT = re.compile(r" *(\d* +[|+-]( |$)|\d+ *[|+-]|(= )?(help|note|info): |::: |--> |\.\.\.|ℹ )")
TOTAL = re.compile(r"Found (\d+) errors?(?: \((\d+) fixed, (\d+) remaining\))?\.$")
ADVICE = re.compile(r"\[\*\] \d+ fixable with |No fixes available \(|\d+ \w+ fix(es)? (avail|can)")
FIXABLE = "(--fix does it)"


class Ruff(Diagnostics):
    """Diagnostics of `ruff check`."""

    # With fix-only in its config, ruff would report nothing and exit 0.
    command = ("ruff", "check", "--no-fix-only")
    recognized_by = (
        r"All checks passed!$"
        r"|Found \d+ errors?(?: \(\d+ fixed, \d+ remaining\))?\.$"
        r"| *--> .+\.(?:pyi?|ipynb:cell \d+):\d+:\d+$"
        r"|(?:[A-Za-z]:)?[^\s:]+\.py:\d+:\d+: (?:[A-Z]+\d+ \[\*\] |[EFW](?!9)\d{3} [A-Z`])"
        r'|\{"cell":.*"noqa_row":'
    )
    changes_form = True
    record_limit = 4 << 20  # a diagnostic in JSON carries the whole text of its fix

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.ignored: list[str] = []
        self.fails_on_fix = self.found_no_files = self.has_spoken = False
        self.fixed = 0
        self.unsummed = 0  # diagnostics in text since ruff's last total
        self.stray: dict[str, str] = {}  # of each stream, the first line that is not ruff's
        self.title: Record | None = None  # a line that only the next can show to be ruff's
        self.group = ""  # the file whose diagnostics are being listed
        self.last: re.Match[str] | None = None  # the diagnostic whose excerpt may follow
        self.source: Record | None = None  # its latest line of source, until one is marked
        self.is_marked = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept = []
        for name, value, words in flags_in(args, "--output-format"):
            word = f"{name}={value}" if name == "--output-format" else words[0]
            if name == "--":
                kept += words
            elif NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, ruff may print no diagnostics. Leave it out.")
            elif HIDES_REPORT.fullmatch(word) and not report_file():
                self.ignored += [] if word == "--silent" else [word]
            elif re.fullmatch(r"-[neqsv]+", word):
                kept += [f"-{letter}" for letter in word if letter in "nev"]
            elif word not in ("--no-fix-only", "--quiet"):
                kept.append(word)
        if self.ignored:
            self.shows_output = True
            self.note("ArgumentIgnored")
        self.fails_on_fix = "--exit-non-zero-on-fix" in kept
        # As a setting, it gives way to a format that the user asks for.
        form = [] if report_file() else ["--config", 'output-format="json-lines"']
        return [*self.command, *form, *kept]

    def on_record(self, record: Record) -> None:
        text = record.tidy
        if not text:
            return
        if title := self.title:
            self.title = None
            if (place := ARROW.fullmatch(text)) and (rule := TITLE.match(title.tidy)):
                self.on_diagnostic(record, rule, place["path"], place)
                return
            if title.tidy.endswith(":") and IN_GROUP.match(text):
                self.group = title.tidy[:-1]
            else:
                self.on_remark(title, title.tidy)
        if self.last and EXCERPT.match(text):
            self.on_excerpt(record, text)
        elif (found := ONE_LINE.match(text)) and (found["code"] or FILE.fullmatch(found["path"])):
            self.on_diagnostic(record, found, found["path"], found)
        elif self.group and (found := IN_GROUP.match(text)):
            self.on_diagnostic(record, found, self.group, found)
        elif text.startswith('{"') and '"filename":' in text and '"location":' in text:
            self.on_json(record)
        elif TITLE.match(text) or (text.endswith(":") and FILE.fullmatch(text[:-1])):
            self.title = record
        else:
            self.on_remark(record, text)

    def on_diagnostic(
        self, record: Record, rule: re.Match[str], path: str, place: re.Match[str]
    ) -> None:
        self.report(
            rule["message"],
            path=path,
            line=place["line"],
            column=place["column"],
            code=rule["code"] or rule["name"].replace("SyntaxError", "invalid-syntax"),
            extra=place["cell"] and {"Cell": int(place["cell"])},
            heading=record,
        )
        self.unsummed += 1
        self.last, self.source, self.is_marked, self.has_spoken = rule, None, False, True

    def on_excerpt(self, record: Record, text: str) -> None:
        """Of the source, only a single line that is marked is kept."""
        words = text.lstrip(" =")
        if words.startswith("help: "):
            is_fixable = self.last and self.last["fixable"]
            self.gather(Record(record.stream, f"{words} {FIXABLE}" if is_fixable else words))
        elif not words.startswith("|"):
            self.source = record
        elif "^" in words and "|_" not in words and self.source and not self.is_marked:
            self.gather(self.source)
            self.gather(record)
            self.is_marked = True

    def on_json(self, record: Record) -> None:
        if (found := record.json) is None:
            self.unrecognized(record)
            return
        place, fix, cell = found["location"], found.get("fix"), found.get("cell")
        self.has_spoken = True
        self.report(
            found["message"],
            path=found["filename"],
            line=place and place["row"],
            column=place and place["column"],
            severity=found.get("severity") or "error",
            # A syntax error has no code in preview mode, and in older versions no name either.
            code=found["code"] or found.get("name") or "invalid-syntax",
            detail=fix and help_in(fix),
            extra=cell and {"Cell": cell},  # a notebook's lines are numbered within their cell
        )

    def on_remark(self, record: Record, text: str) -> None:
        self.last, self.group = None, ""
        total = TOTAL.match(text)
        if total and (self.unsummed or total[2]):  # tsc and Biome have the same words
            if int(total[3] or total[1]) != self.unsummed:
                self.unrecognized(f"{self.unsummed:,} diagnostics were read, but ruff says: {text}")
            self.fixed += int(total[2] or 0)
            self.unsummed, self.has_spoken = 0, True
            self.ignore(record)
        elif text == "All checks passed!":
            self.has_spoken = True
        elif ADVICE.match(text):
            self.ignore(record)
        elif text.startswith("warning: No Python files found"):  # and ruff exits 0
            self.found_no_files = self.has_spoken = True
        else:
            self.other(record)
            if text.startswith("warning: Failed to lint "):  # and ruff may exit 0
                self.unrecognized(text)
            self.stray.setdefault(record.stream, text)

    def explains_exit(self, exit_code: int) -> bool:
        return exit_code == 1 and bool(self.items.total or self.fails_on_fix or self.fixed)

    def parse(self, capture: Capture) -> dict[str, Any]:
        if self.title:
            self.on_remark(self.title, self.title.tidy)
        lacks_exit = capture.exit_code is None
        if self.unsummed and lacks_exit:
            self.unrecognized("ruff's last line, with its total, is missing.")
        elif not self.has_spoken and capture.exit_code in (None, 0, 1):
            # Ruff's own warnings are on stderr, also beside a clean report in JSON.
            if stray := self.stray.get("stdout") or (lacks_exit and self.stray.get("stderr")):
                self.unrecognized(f"not a report of `ruff check` in text or json-lines: {stray}")
            elif report_file() and not lacks_exit:
                self.unrecognized(f"ruff wrote its report to {report_file()} (RUFF_OUTPUT_FILE).")
        data = super().parse(capture)
        if capture.complete:
            self.for_people(self.summarize(data))
        return data

    def summarize(self, data: Any) -> str:
        count = self.items.total
        if not data["Complete"]:
            found = super().summarize(data)
        elif self.found_no_files and not count:
            found = "Nothing was checked: ruff found no Python files."
        else:
            found = f"{counted(count, 'diagnostic')}." if count else "No diagnostics."
        if self.fixed:
            found += f" ruff fixed {self.fixed:,}."
        return f"{found} Ignored: {' '.join(self.ignored)}." if self.ignored else found


def report_file() -> str | None:
    return os.environ.get("RUFF_OUTPUT_FILE")


def help_in(fix: Any) -> str | None:
    how = f" {FIXABLE}" if fix["applicability"] == "safe" else ""
    return f"help: {fix['message']}{how}" if fix["message"] else None
