"""Type errors, read from mypy's JSON lines, with its notes and its complaints about its config."""

import re
import sys
from collections.abc import Sequence
from typing import Any

from engine import Capture, Diagnostics, Preview, Record, Unsupported

LAUNCHER = __file__.removesuffix(".py") + "_files/launcher.py"
# They come after the user's flags, so that they win. Even in JSON, a message that quotes
# ": error:" would be wrapped, coloured and followed by a summary.
FORM = ("--output=json", "--no-pretty", "--no-color-output", "--no-error-summary")
NO_REPORT = ("--help", "--version", "--install-types", "--non-interactive")
# What mypy says in plain text on stdout, whatever the format.
REMARK = re.compile(
    r"Warning: |If this is intentional, |Generated \w+ report|.*: note: unused section\(s\): "
)


class Mypy(Diagnostics):
    """Type errors that mypy finds."""

    command = ("mypy",)
    started_through: Sequence[str] = (sys.executable, "-I", "-S", LAUNCHER, " ".join(FORM))
    changes_form = True
    record_limit = 4 << 20  # a message may list every overload of a function

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.notes = Preview(priority=-1, shorten="Detail")
        self.config_warnings = Preview(priority=1, limit=3)
        self.config_files: tuple[str, ...] = (".ini", ".toml", ".cfg", "mypy/config")

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        end = args.index("--") if "--" in args else len(args)
        for word, following in zip(args[:end], [*args[1:], ""], strict=False):
            flag, _, value = word.partition("=")
            if re.fullmatch(r"-v*[hV]", word) or abbreviates(flag, *NO_REPORT):
                raise Unsupported(f"With {word}, mypy prints no report to read. Leave it out.")
            if abbreviates(flag, "--config-file") and (name := value or following):
                self.config_files += (name,)
            if flag == "--output" or word.startswith("-O"):
                # The JSON is the user's own wish, and so is the exit code that comes with it.
                self.started_through, self.changes_form = (), False
        return [*self.command, *args[:end], *FORM, *args[end:]]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            # After a complaint about its config, mypy goes on without that part and may exit 0.
            source, _, complaint = record.text.partition(": ")
            if source.endswith(self.config_files) and complaint and not REMARK.match(record.text):
                self.config_warnings.add(record.text)
            return
        try:
            self.on_diagnostic(record.json)
        except (LookupError, TypeError):
            if record.text.strip():
                self.other(record)
                if not REMARK.match(record.text):
                    self.unrecognized(f"not `mypy --output=json`: {record.text}")

    def on_diagnostic(self, found: Any) -> None:
        path, message, hint = found["file"], found["message"], found["hint"]
        line = found["line"] if found["line"] > 0 else None
        if found["severity"] == "note":
            self.notes.add({"Path": path, "Line": line, "Message": message, "Detail": hint})
            place = f"{path}:{line}" if line else path
            self.for_people(f"{place}: note: {message}\n{hint or ''}")
        else:
            column = found["column"] + 1 if found["column"] >= 0 else None  # JSON counts from 0
            self.report(
                message, path=path, line=line, column=column, code=found["code"], detail=hint
            )

    def explains_exit(self, exit_code: int) -> bool:
        """Notes explain it where no launcher ran, as with saved output."""
        return bool(self.items.total or (exit_code == 1 and self.notes.total))

    def parse(self, capture: Capture) -> dict[str, Any]:
        if capture.exit_code == 2 and self.items.total:
            self.why_failed = "errors prevented further checking."
        data = super().parse(capture)
        if capture.complete:
            self.for_people(self.count_in_words())
        elif capture.exit_code == 2 and self.items.total:
            self.for_people(self.summarize(data))
        return data | {"Notes": self.notes, "ConfigWarnings": self.config_warnings}

    def count_in_words(self) -> str:
        count, notes = self.items.total, self.notes.total
        errors = f"{count:,} error{'s' * (count != 1)}" if count else "No errors"
        return f"{errors}; {notes:,} note{'s' * (notes != 1)}." if notes else f"{errors}."

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return super().summarize(data)
        if warning := next(iter(self.config_warnings), None):
            return f"{self.count_in_words()} mypy could not use all of its config: {warning}"
        return self.count_in_words()


def abbreviates(word: str, *flags: str) -> bool:
    """mypy takes any start of a long flag for the flag."""
    return len(word) > len("--") and any(flag.startswith(word) for flag in flags)
