"""`ruff check`, read from its JSON lines. A file that ruff passed over is never a clean one."""

import os
import re
import sys
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from engine import Capture, Diagnostics, Record, Unsupported

LAUNCHER = __file__.removesuffix(".py") + "_files/launcher.py"
NO_REPORT = re.compile(
    r"--(diff|fix-only|watch|add-noqa|add-ignore|show-files|show-settings|output-file|help)(=.*)?"
    r"|-[neqsv]*[who].*",
    re.DOTALL,
)
FORM_ONLY = re.compile(r"--(quiet|silent|verbose|no-fix-only|output-format=(concise|full|grouped))")
OTHER_REPORT = re.compile(r"--(statistics|show-fixes|output-format=.*)")
CONFIG_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml")  # in the order that ruff prefers
MOST_EXTENDED = 20  # configs, in case they extend each other in a circle


class Ruff(Diagnostics):
    """Diagnostics of `ruff check`."""

    # With fix-only in its config, ruff would report nothing and exit 0.
    command = ("ruff", "check", "--output-format=json-lines", "--no-fix-only", "--verbose")
    env = {"RUFF_OUTPUT_FILE": None}
    changes_form = True
    record_limit = 4 << 20  # a diagnostic carries the whole text of its fix

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.ignored: list[str] = []
        self.changed_files = ""  # in the launcher's words
        self.found_no_files = False
        self.fails_on_fix = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept, words, log = [], iter(args), "hide-log"
        for word in words:
            if word == "--output-format":
                word += "=" + next(words, "")
            if re.fullmatch(r"--verbose|-[neqs]*v[neqsv]*", word):
                log = "show-log"
            if word == "--":
                kept += [word, *words]
            elif NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, ruff prints no diagnostics. Leave it out.")
            elif re.fullmatch(r"-[neqsv]+", word):
                kept += [f"-{letter}" for letter in word if letter in "ne"]
            elif FORM_ONLY.fullmatch(word):
                pass
            elif OTHER_REPORT.fullmatch(word):
                self.ignored.append(word)
            else:
                kept.append(word)
        self.ignored += [word for word in kept if re.search(r"fix-only *= *true", word)]
        if "--no-fix-only" not in args and is_fix_only(kept):
            self.ignored.append("fix-only in ruff's config")
        if self.ignored:
            self.note("ArgumentIgnored")
        if hidden := next((word for word in kept if word.startswith("@")), None):
            raise Unsupported(f"{hidden} may hold flags that hide diagnostics. Pass its words.")
        self.fails_on_fix = "--exit-non-zero-on-fix" in kept
        self.started_through = (sys.executable, "-I", "-S", LAUNCHER, log)
        return [*self.command, *kept]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            self.on_remark(record.plain)
            return
        try:
            self.on_diagnostic(record.json)
        except (LookupError, TypeError):
            if record.text.strip():
                self.other(record)
                self.unrecognized(f"not `ruff check --output-format=json-lines`: {record.text}")

    def on_diagnostic(self, found: Any) -> None:
        place, fix, cell = found["location"], found.get("fix"), found.get("cell")
        self.report(
            found["message"],
            path=found["filename"],
            line=place["row"],
            column=place["column"],
            severity=found.get("severity") or "error",
            # A syntax error has no code in preview mode, and in older versions no name either.
            code=found["code"] or found.get("name") or "invalid-syntax",
            detail=fix and help_in(fix),
            extra=cell and {"Cell": cell},  # a notebook's lines are numbered within their cell
        )

    def on_remark(self, line: str) -> None:
        """Ruff may exit 0 after any of these."""
        if line.startswith("warning: Failed to lint "):
            self.unrecognized(line)
        elif line.startswith("warning: No Python files found"):
            self.found_no_files = True
        elif line.startswith("ruff changed "):
            self.changed_files = line

    def explains_exit(self, exit_code: int) -> bool:
        return exit_code == 1 and bool(self.items.total or self.fails_on_fix)

    def parse(self, capture: Capture) -> dict[str, Any]:
        data = super().parse(capture)
        if capture.complete:
            self.for_people(self.count_in_words())
        return data

    def count_in_words(self) -> str:
        if count := self.items.total:
            return f"{count:,} diagnostic{'s' * (count != 1)}."
        if self.found_no_files:
            return "Nothing was checked: ruff found no Python files."
        return "No diagnostics."

    def summarize(self, data: Any) -> str:
        found = self.count_in_words() if data["Complete"] else super().summarize(data)
        ignored = self.ignored and f"Ignored: {' '.join(self.ignored)}."
        return " ".join(filter(None, [found, ignored or "", self.changed_files]))


def is_fix_only(words: list[str]) -> bool:
    """Whether the config asks ruff to fix files and report nothing."""
    if "--isolated" in words:
        return False
    paths = re.findall(r"(?m)^--config[=\n]([^=\n]+)$", "\n".join(words))
    folder = os.getcwd()
    while folder:
        paths += [os.path.join(folder, name) for name in CONFIG_FILES]
        folder = folder.rpartition("/")[0]
    for path in filter(os.path.isfile, paths):
        if (config := config_in(path)) is not None:
            for _ in range(MOST_EXTENDED):
                if "fix-only" in config or not isinstance(base := config.get("extend"), str):
                    break
                path = os.path.join(os.path.dirname(path), os.path.expanduser(base))
                config = config_in(path) or {}
            return config.get("fix-only") is True
    return False


def config_in(path: str) -> Any:
    """None if the file has no settings of ruff's. Ruff itself says so if it cannot read one."""
    with suppress(OSError, ValueError, AttributeError), open(path, encoding="utf-8-sig") as file:
        config = tomllib.loads(file.read())
        return config.get("tool", {}).get("ruff") if path.endswith("pyproject.toml") else config
    return None


def help_in(fix: Any) -> str | None:
    how = " (--fix does it)" if fix["applicability"] == "safe" else ""
    return f"help: {fix['message']}{how}" if fix["message"] else None
