"""Type errors, read from mypy's text, plain or pretty, or from its JSON lines.

No JSON is asked for: with it, notes alone make mypy exit 1, and it ends up in report files.
"""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Diagnostics, Preview, Record, Unsupported, counted

NO_REPORT = ("--help", "--version", "--install-types", "--non-interactive")
HEADING = re.compile(
    r"((?:[A-Za-z]:)?[^\s:][^:]*|\S.*?\.pyi?)(?::(\d{1,9})(?::(\d{1,9})(?::\d+:\d+)?)?)?"
    r": (error|note):(?: (.*)|$)"
)
# gcc writes in the same form, so the kind of file or the code has to be mypy's.
FILES = (".py", ".pyi", "<string>", ".ini", ".toml", ".cfg")
CODE = re.compile(r"  \[([a-z][\w-]*)\]$")
CARET = re.compile(r" +\^~*")
TOTAL = re.compile(r"Found (\d+) errors? in \d+ files? \((checked|errors)|Success: no issues found")
CONTEXT = re.compile(r"In (member|function|class|module imported) |At top level|\.\.\. from here")
REMARK = re.compile(r"Warning: |If this is intentional, |Generated \w+ report")
MOST_WRAPPED = 50  # lines of one message


class Mypy(Diagnostics):
    """Type errors that mypy finds."""

    command = ("mypy",)
    recognized_by = (
        r"(?:[A-Za-z]:)?[^\s:]+\.pyi?(?::\d+)+: error:(?: |$)"
        r"|Found \d+ errors? in \d+ files? \((?:checked|errors) "
        r"|Success: no issues found in \d+ source"
        r'|\{"file": ".*"hint": '
    )
    record_limit = 4 << 20  # a message may list every overload of a function

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.notes = Preview(priority=-1, shorten="Detail")
        self.config_warnings = Preview(priority=1, limit=3)
        self.config_files: tuple[str, ...] = (".ini", ".toml", ".cfg", "mypy/config")
        # The last error's heading, and the lines after it, which --pretty may have added to it.
        self.pending: tuple[re.Match[str], list[Record]] | None = None
        self.last_place: tuple[str | None, ...] = ()
        self.unsummed = 0  # errors in text since mypy's last total
        self.has_spoken = self.is_json = False
        self.stray = ""  # the first line on stdout that is not mypy's

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        end = args.index("--") if "--" in args else len(args)
        columns = ["--show-column-numbers"]
        for word, following in zip(args[:end], [*args[1:], ""], strict=False):
            flag, _, value = word.partition("=")
            if re.fullmatch(r"-v*[hV]", word) or abbreviates(flag, *NO_REPORT):
                raise Unsupported(f"With {word}, mypy prints no report to read. Leave it out.")
            if abbreviates(flag, "--config-file") and (name := value or following):
                self.config_files += (name,)
            if abbreviates(flag, "--junit-xml"):
                columns = []
        return [*self.command, *columns, *args]

    def on_record(self, record: Record) -> None:
        text = record.tidy
        if not text:
            return
        found = HEADING.match(text)
        if found and is_mypys(found):
            self.end_error()
            self.has_spoken = True
            if found[4] == "error":
                self.pending = found, [record]
            else:
                self.on_note(record, found)
        elif total := TOTAL.match(text):
            self.end_error()
            self.on_total(record, total)
        elif text.startswith('{"file":') and '"hint":' in text:
            self.on_json(record)
        elif self.pending and record.stream == self.pending[1][0].stream:
            self.pending[1].append(record)
            if len(self.pending[1]) > MOST_WRAPPED or CARET.fullmatch(text):
                self.end_error()
        else:
            self.on_remark(record)

    def end_error(self) -> None:
        """--pretty wraps the message, and ends with a line of source and a caret."""
        if not self.pending:
            return
        (found, (heading, *records)), self.pending = self.pending, None
        message, source = found[5] or "", []
        if records:
            lines = [record.tidy for record in records]
            if len(lines) > 1 and CARET.fullmatch(lines[-1]):
                wrapped, source, records = lines[:-2], [line[4:] for line in lines[-2:]], []
            else:
                ends = (at for at, line in enumerate(lines, 1) if re.search(r"\[[a-z-]+\]$", line))
                end = 0 if CODE.search(message) else next(ends, 0)
                wrapped, records = lines[:end], records[end:]
            message = re.sub(r" +(?=\[[a-z-]+\]$)", "  ", " ".join([message, *wrapped]))
        message = message.strip()
        code = CODE.search(message)
        self.report(
            message[: code.start()] if code else message,
            path=found[1],
            line=found[2],
            column=found[3],
            code=code[1] if code else None,
            detail=source,
            heading=heading,
        )
        self.unsummed += 1 + (": error:" in "".join(source))  # mypy counts that line too
        self.last_place = found.group(1, 2, 3)
        for record in records:
            self.on_remark(record)

    def on_note(self, record: Record, found: re.Match[str]) -> None:
        message = CODE.sub("", found[5] or "")
        if found.group(1, 2, 3) == self.last_place and not message.startswith("Revealed "):
            self.gather(Record(record.stream, message))
        elif not (CONTEXT.match(message) or message.startswith("unused section(s): ")):
            line = int(found[2]) if found[2] else None
            self.notes.add({"Path": found[1], "Line": line, "Message": message, "Detail": None})

    def on_total(self, record: Record, total: re.Match[str]) -> None:
        self.ignore(record)
        if int(total[1] or 0) != self.unsummed and not (total[1] and self.is_json):
            self.unrecognized(f"{self.unsummed:,} errors were read, but mypy says: {total.string}")
        if total[2] == "errors":
            self.give_up()
        self.unsummed, self.last_place, self.has_spoken = 0, (), True

    def on_json(self, record: Record) -> None:
        if (found := record.json) is None:
            self.unrecognized(record)
            return
        self.has_spoken = self.is_json = True
        path, message, hint = found["file"], found["message"], found["hint"]
        line = found["line"] if found["line"] > 0 else None
        if found["severity"] == "note":
            self.notes.add({"Path": path, "Line": line, "Message": message, "Detail": hint})
        else:
            column = found["column"] + 1 if found["column"] >= 0 else None  # JSON counts from 0
            self.report(
                message, path=path, line=line, column=column, code=found["code"], detail=hint
            )

    def on_remark(self, record: Record) -> None:
        """After a complaint about its config, mypy goes on without that part and may exit 0."""
        text = record.tidy
        source, _, complaint = text.partition(": ")
        if source.endswith(self.config_files) and complaint and " " not in source:
            self.config_warnings.add(text)
        else:
            self.last_place = ()
            self.other(record)
            if record.stream == "stdout" and not REMARK.match(text):
                self.stray = self.stray or text

    def give_up(self) -> None:
        self.stop_early("Errors prevented further checking.")
        self.why_failed = "errors prevented further checking."

    def explains_exit(self, exit_code: int) -> bool:
        return bool(self.items.total or (exit_code == 1 and self.is_json))

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_error()
        if capture.exit_code == 2 and self.items.total:
            self.give_up()
        elif self.stopped_early:  # another program's exit code hides mypy's
            self.command_failed(self.why_failed)
        elif self.unsummed and capture.exit_code is None:
            self.unrecognized("mypy's last line, with its total, is missing.")
        elif self.stray and not (self.has_spoken or capture.exit_code):
            self.unrecognized(f"not the output of mypy: {self.stray}")
        remarks = {"Notes": self.notes, "ConfigWarnings": self.config_warnings}
        return super().parse(capture) | remarks

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return super().summarize(data)
        count, notes = self.items.total, self.notes.total
        errors = counted(count, "error") if count else "No errors"
        found = f"{errors}; {counted(notes, 'note')}." if notes else f"{errors}."
        if warning := next(iter(self.config_warnings), None):
            return f"{found} mypy could not use all of its config: {warning}"
        return found


def is_mypys(heading: re.Match[str]) -> bool:
    """`app.py: error: unrecognized arguments` is argparse's: mypy would start a sentence."""
    path, line, _, severity, message = heading.groups()
    if not line and severity == "error" and not (message or "A")[0].isupper():
        return False
    if path.startswith("E  "):  # as pytest quotes it
        return False
    return path.endswith(FILES) or bool(line and CODE.search(heading.string))


def abbreviates(word: str, *flags: str) -> bool:
    """mypy takes any start of a long flag for the flag."""
    return len(word) > len("--") and any(flag.startswith(word) for flag in flags)
