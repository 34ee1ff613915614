"""Type errors, read from mypy's JSON lines. A run that ignored its config is never a clean one."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

# They come after the user's flags, so that they win. Even in JSON, a message that quotes
# ": error:" would be wrapped, coloured and followed by a summary.
FORM = ("--output=json", "--no-pretty", "--no-color-output", "--no-error-summary")
NO_REPORT = ("--help", "--version", "--install-types", "--non-interactive")
# What mypy says in plain text on stdout, whatever the format.
REMARK = re.compile(
    r"Warning: |If this is intentional, |Generated \w+ report|.*: note: unused section\(s\): "
)


class Mypy(Companion):
    """Type errors that mypy finds."""

    command = ("mypy",)
    success_codes = (0, 1)
    streams = ("stdout", "stderr")
    record_limit = 4 << 20  # a message may list every overload of a function

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.by_code: Counter[str] = Counter()
        self.errors = Preview()
        self.notes = 0
        self.config_files: tuple[str, ...] = (".ini", ".toml", ".cfg", "mypy/config")

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        end = args.index("--") if "--" in args else len(args)
        for word, following in zip(args[:end], [*args[1:], ""], strict=False):
            flag, _, value = word.partition("=")
            if re.fullmatch(r"-v*[hV]", word) or abbreviates(flag, *NO_REPORT):
                raise Unsupported(f"With {word}, mypy prints no report to read. Leave it out.")
            if abbreviates(flag, "--config-file") and (name := value or following):
                self.config_files += (name,)
        return [*self.command, *args[:end], *FORM, *args[end:]]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            # After a complaint about its config, mypy goes on without it and may exit 0.
            source, _, complaint = record.text.partition(": ")
            if source.endswith(self.config_files) and complaint and not REMARK.match(record.text):
                self.unrecognized(record)
        elif record.text.strip():
            try:
                self.on_diagnostic(json.loads(record.text))
            except (ValueError, LookupError, TypeError):
                if not REMARK.match(record.text):
                    self.unrecognized(f"not `mypy --output=json`: {record.text}")

    def on_diagnostic(self, diagnostic: Any) -> None:
        item = {
            "Path": diagnostic["file"],
            "Line": diagnostic["line"] if diagnostic["line"] > 0 else None,
            "Code": diagnostic["code"],
            "Message": diagnostic["message"],
        }
        if diagnostic["severity"] == "note":
            self.notes += 1
        else:
            self.by_code[item["Code"] or "(none)"] += 1
            self.errors.add(item)

    def parse(self, capture: Capture) -> object:
        count = self.errors.total
        # In JSON mode, notes alone make mypy exit 1.
        if capture.complete and capture.exit_code == 1 and not (count or self.notes):
            self.unrecognized("mypy exited with code 1, yet printed no diagnostic.")
        return {
            "DiagnosticCount": capture.exact(count),
            "ObservedDiagnosticCount": count,
            "ByCode": self.commonest_codes() if capture.complete else None,
            "Complete": capture.complete,
            "Items": self.errors,
        }

    def commonest_codes(self) -> dict[str, int]:
        """An object is never trimmed, so a long one would cost the counts their place."""
        codes = dict(self.by_code.most_common(self.max_codes))
        if rest := self.by_code.total() - sum(codes.values()):
            codes["(other)"] = rest
            self.note("FieldLimit")
        return codes

    def summarize(self, data: Any) -> str:
        count = data["ObservedDiagnosticCount"]
        found = f"{count:,} error{'s' * (count != 1)}"
        if not data["Complete"]:
            return f"At least {found}." if count else "No count: mypy's report is not whole."
        notes = f"; {self.notes:,} note{'s' * (self.notes != 1)}" if self.notes else ""
        return f"{found if count else 'No errors'}{notes}."


def abbreviates(word: str, *flags: str) -> bool:
    """mypy takes any start of a long flag for the flag."""
    return len(word) > len("--") and any(flag.startswith(word) for flag in flags)
