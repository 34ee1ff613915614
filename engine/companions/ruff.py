"""`ruff check`, read from its JSON lines. A file that ruff passed over is never a clean one."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

NO_REPORT = re.compile(
    r"--(diff|fix-only|watch|add-noqa|add-ignore|show-files|show-settings|output-file|help)(=.*)?"
    r"|-[neqsv]*[who].*",
    re.DOTALL,
)
FORM_ONLY = re.compile(r"--(statistics|quiet|silent|no-fix-only|output-format=.*)|-[qs]+")


class Ruff(Companion):
    """Diagnostics of `ruff check`."""

    # With fix-only in its config, ruff would report nothing and exit 0.
    command = ("ruff", "check", "--output-format=json-lines", "--no-fix-only")
    success_codes = (0, 1)
    env = {"RUFF_OUTPUT_FILE": None}
    streams = ("stdout", "stderr")
    record_limit = 4 << 20  # a diagnostic carries the whole text of its fix

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.by_code: Counter[str] = Counter()
        self.diagnostics = Preview()
        self.found_no_files = False
        self.fails_on_fix = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept, words = [], iter(args)
        for word in words:
            if word == "--":
                kept += [word, *words]
            elif word == "--output-format":
                next(words, None)
            elif NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, ruff prints no diagnostics. Leave it out.")
            elif re.fullmatch(r"-[neqsv]*[nev][neqsv]*", word):
                kept.append(re.sub("[qs]", "", word))
            elif not FORM_ONLY.fullmatch(word):
                kept.append(word)
        if hidden := next((word for word in kept if word.startswith("@")), None):
            raise Unsupported(f"{hidden} may hold flags that hide diagnostics. Pass its words.")
        self.fails_on_fix = "--exit-non-zero-on-fix" in kept
        return [*self.command, *kept]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            self.on_warning(record.plain)
        elif record.text.strip():
            try:
                item = item_of(json.loads(record.text))
            except (ValueError, LookupError, TypeError):
                self.unrecognized(f"not `ruff check --output-format=json-lines`: {record.text}")
            else:
                self.by_code[item["Code"]] += 1
                self.diagnostics.add(item)

    def on_warning(self, line: str) -> None:
        """Ruff exits 0 after either of these."""
        if line.startswith("warning: Failed to lint "):
            self.unrecognized(line)
        elif line.startswith("warning: No Python files found"):
            self.found_no_files = True

    def parse(self, capture: Capture) -> object:
        count = self.diagnostics.total
        if capture.complete and capture.exit_code == 1 and not (count or self.fails_on_fix):
            self.unrecognized("ruff exited with code 1, yet printed no diagnostic.")
        return {
            "DiagnosticCount": capture.exact(count),
            "ObservedDiagnosticCount": count,
            "ByCode": self.commonest_codes() if capture.complete else None,
            "Complete": capture.complete,
            "Items": self.diagnostics,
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
        found = f"{count:,} diagnostic{'s' * (count != 1)}"
        if not data["Complete"]:
            return f"At least {found}." if count else "No count: ruff's report is not whole."
        if self.found_no_files:
            return "Nothing was checked: ruff found no Python files."
        return f"{found}." if count else "No diagnostics."


def item_of(diagnostic: Any) -> dict[str, Any]:
    item = {
        "Path": diagnostic["filename"],
        "Line": diagnostic["location"]["row"],
        # A syntax error has no code in preview mode, and in older versions no name either.
        "Code": str(diagnostic["code"] or diagnostic.get("name") or "invalid-syntax"),
        "Message": diagnostic["message"],
    }
    if cell := diagnostic.get("cell"):
        item["Cell"] = cell  # a notebook's lines are numbered within their cell
    return item
