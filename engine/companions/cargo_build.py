"""`cargo build`, `check` and `clippy`, read from cargo's JSON, which causes no rebuild."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from engine import Capture, Diagnostics, Preview, Record, Unsupported

SUBCOMMANDS = ("build", "b", "check", "c", "clippy", "doc", "rustc")
NO_REPORT = re.compile(r"-[hV]|--(help|version|explain|fix|unit-graph|build-plan|print)(=.*)?")
JSON_FORMS = {"human": "json", "short": "json-diagnostic-short"}
CLOSING = re.compile(r"aborting due to |\d+ warnings? emitted")
# What cargo says on stderr about diagnostics that were reported already.
ECHO = re.compile(r"error: could not (compile|document) |warning: (build failed|.* generated \d)")
# Lines that do not help to mend an error: of rustc and clippy, the linker's command, and what
# surrounds a build script's own message.
PADDING = re.compile(
    r" *(\|?$|= note: `(#\[|-[DW] )|= help: (for further information|to override `-D)"
    r"""|= note: +(some arguments are omitted|LC_ALL=|env |")"""
    r"|cargo:|\d+: |at /rust|stack backtrace:|note: (To improve|Some details|run with `RUST_))"
)
MOST_REMEMBERED = 50_000


class CargoBuild(Diagnostics):
    """Errors and warnings of `cargo build`, `cargo check` or `cargo clippy`."""

    command = ("cargo",)
    success_codes = (0, 101)
    changes_form = True
    short_form = False  # each message brings its text for people
    record_limit = 16 << 20  # a message holds its source lines and those of each macro

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.cargo_warnings = Preview(limit=5, priority=-1)
        self.cargo_error = ""
        self.has_finished = False
        self.seen: set[int] = set()

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        subcommand, *rest = args if args and args[0][:1] != "-" else ("build", *args)
        if subcommand not in SUBCOMMANDS:
            raise Unsupported(
                f"{subcommand} is not build, check or clippy. For a toolchain, give --program."
            )
        kept, words, forms = [], iter(rest), []
        for word in words:
            if word == "--":
                kept += [word, *words]
            elif word.partition("=")[0] == "--message-format":
                forms.append(word.partition("=")[2] or next(words, ""))
            else:
                kept.append(word)
        form = ",".join(forms) or "human"
        if flag := next(filter(NO_REPORT.fullmatch, kept), "render-diagnostics" in form and form):
            raise Unsupported(f"With {flag}, cargo prints no diagnostics to count. Leave it out.")
        self.changes_form = form in JSON_FORMS  # any other is JSON that the user asked for
        return [*self.command, subcommand, f"--message-format={JSON_FORMS.get(form, form)}", *kept]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            self.on_cargo_line(record, record.plain.rpartition("\r")[2])  # after any progress bar
        elif not record.text.startswith('{"reason":'):
            self.other(record)  # a procedural macro may print
        elif (event := record.json) is None:
            self.unrecognized(record)
        elif event["reason"] == "compiler-message":
            self.on_message(event["message"])
        elif event["reason"] == "build-finished":
            self.has_finished = True

    def on_message(self, found: Any) -> None:
        message, level = found["message"], found["level"]
        rendered = found["rendered"] or message
        # A file that is in two targets is compiled twice. Cargo, too, counts the same text once.
        if hash(rendered) in self.seen:
            return
        if len(self.seen) < MOST_REMEMBERED:
            self.seen.add(hash(rendered))
        self.for_people(rendered)
        span = primary_span(found["spans"])
        if span or not (level == "failure-note" or CLOSING.match(message)):
            self.report(
                message,
                path=span.get("file_name"),
                line=span.get("line_start"),
                column=span.get("column_start"),
                severity=level.partition(":")[0],  # "error: internal compiler error"
                code=found["code"] and found["code"]["code"],
                detail=explanation(rendered, message),
            )

    def on_cargo_line(self, record: Record, line: str) -> None:
        """Cargo's own words are about the manifest, a build script or the network."""
        if line.startswith("error: ") and not ECHO.match(line):
            self.cargo_error = self.cargo_error or line
            self.report(line.removeprefix("error: "), heading=record)
        elif line.startswith(("error: ", "warning: ", "   Compiling ", "    Checking ")):
            self.end_heading(record)
            if line.startswith("warning: ") and not ECHO.match(line):
                self.cargo_warnings.add(line)
        elif not PADDING.match(line):
            self.gather(record)

    def parse(self, capture: Capture) -> dict[str, Any]:
        if self.cargo_error:  # it may have kept any number of packages from being compiled
            self.command_failed(self.cargo_error)
        elif capture.complete and not (capture.exit_code or self.has_finished):
            self.unrecognized("This is not all of `cargo build --message-format=json`.")
        return super().parse(capture) | {"CargoWarnings": self.cargo_warnings}

    def summarize(self, data: Any) -> str:
        count = self.cargo_warnings.total
        own = f" Cargo itself gave {count:,} warning{'s' * (count != 1)}." if count else ""
        return super().summarize(data) + own


def primary_span(spans: list[Any]) -> Any:
    """In another crate's macro, the place where the project calls it. With no place, `{}`."""
    for span in spans:
        if span["is_primary"]:
            while span["expansion"] and span["file_name"].startswith(("/", "<")):
                span = span["expansion"]["span"]
            return span
    return {}


def explanation(rendered: str, message: str) -> Iterator[str]:
    """The lines under the message and its place, which the item has already."""
    heading, *lines = Record("stdout", rendered).plain.split("\n")
    if not heading.startswith(("error", "warning")):  # the short form has all on one line
        yield heading.partition(message)[2].removeprefix(": ")
    lines = lines[message.count("\n") :]
    has_place = bool(lines) and lines[0].lstrip().startswith("--> ")
    yield from (line for line in lines[has_place:] if not PADDING.match(line))
