"""`cargo build`, `check` and `clippy`, read from their text or from cargo's JSON.

In the text, rustc, cargo and other tools all start with `error: ` or `warning: `. What has a place
or a code is rustc's. The rest is held until cargo's totals say whose it is.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from engine import (
    Capture,
    Diagnostics,
    Preview,
    Record,
    Unsupported,
    append_bounded,
    counted,
    flags_in,
)

SUBCOMMANDS = ("build", "b", "check", "c", "clippy", "doc", "rustc")
NO_REPORT = re.compile(r"-[hV]|--(help|version|explain|fix|unit-graph|build-plan|print)(=.*)?")
JSON_FORMS = {"human": "json", "short": "json-diagnostic-short"}
CLOSING = re.compile(r"aborting due to |\d+ warnings? emitted")
HEADING = re.compile(
    r"(?:(\S[^:]*\.rs):(\d{1,9}):(\d{1,9}): )?(error|warning)(?:\[(E\d+)\])?: (.*)"
)
UNDER_HEADING = re.compile(r" |$|\d+ +[|+~-]|help: |note: |\.\.\.|Caused by:")
ARROW = re.compile(r" *--> (.+):(\d{1,9}):(\d{1,9})")
FRAME = re.compile(r" +(\||= (note|help): )")
LINT = re.compile(
    r"`#\[(?:warn|deny|forbid)\(([\w:]+)\)\]`|`-[DW] ([\w:-]+)`|rust-clippy/\S*#(\w+)"
)
STATUS = re.compile(r"(?=.{12} ) +([A-Z][a-z]+ing|Finished|Fresh|Dirty|Downloaded) ")
WARNING_TOTAL = re.compile(r"`.*\) generated (\d+) warnings?(?: \((\d+) duplicates?\))?")
ERROR_TOTAL = re.compile(
    r"could not compile `.* due to (\d+ )?previous error|Could not compile `|could not document `"
)
ECHO = re.compile(
    r"build failed, waiting |(For more information about|Some errors have) .*(E\d{4})"
)
# Lines that do not help to mend an error: of rustc and clippy, the linker's command, and what
# surrounds a build script's own message.
PADDING = re.compile(
    r" *(\|?$|= note: `(#\[|-[DW] )|= help: (for further information|to override `-D)"
    r"""|= note: +(some arguments are omitted|LC_ALL=|env |")"""
    r"|cargo:|\d+: |at /rust|stack backtrace:|note: (To improve|Some details|run with `RUST_))"
)
MOST_REMEMBERED = 50_000
MOST_HELD = 100  # messages of each severity
MOST_RECORDS = 500  # of one message, in case it is another tool's


class Message:
    """A heading in the text, and the lines under it."""

    def __init__(self, heading: re.Match[str], record: Record) -> None:
        self.heading, self.records = heading, [record]
        self.lines: list[str] = []

    def place(self) -> tuple[str | None, ...]:
        arrow = next(filter(None, map(ARROW.fullmatch, self.lines[:4])), None)
        return arrow.groups() if arrow else self.heading.group(1, 2, 3)


class CargoBuild(Diagnostics):
    """Errors and warnings of `cargo build`, `cargo check` or `cargo clippy`."""

    command = ("cargo",)
    recognized_by = (
        r"error: could not compile `"
        r"|error: failed to run custom build command for `"
        r"|    Finished (?!`?test)\S+ (?:profile )?\[.* target\(s\) in "
        r'|\{"reason":"(?:compiler-message|build-finished)"'
    )
    success_codes = (0, 101)
    is_compiler = True
    changes_form = True
    short_form = False  # each message brings its text for people
    record_limit = 16 << 20  # a message holds its source lines and those of each macro

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.cargo_warnings = Preview(limit=5, priority=-1)
        self.cargo_error = ""
        self.is_json = self.has_finished = False
        self.seen: set[int] = set()
        self.open: dict[str, Message] = {}  # by stream
        self.held: dict[str, list[Message]] = {"error": [], "warning": []}
        self.totals = {"error": 0, "warning": 0}  # cargo's own
        self.lints: dict[str, str | None] = {}  # by a message's first words; None if several

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        subcommand, *rest = args if args and args[0][:1] != "-" else ("build", *args)
        if subcommand not in SUBCOMMANDS:
            raise Unsupported(
                f"{subcommand} is not build, check or clippy. For a toolchain, give --program."
            )
        kept, forms = [], []
        for name, value, words in flags_in(rest, "--message-format"):
            if name == "--message-format":
                forms.append(value)
            else:
                kept += words
        form = ",".join(forms) or "human"
        refused_form = form if "render-diagnostics" in form else ""
        if flag := next(filter(NO_REPORT.fullmatch, kept), refused_form):
            raise Unsupported(f"With {flag}, cargo prints no diagnostics to count. Leave it out.")
        self.changes_form = form in JSON_FORMS  # any other is JSON that the user asked for
        return [*self.command, subcommand, f"--message-format={JSON_FORMS.get(form, form)}", *kept]

    def on_record(self, record: Record) -> None:
        text = record.tidy
        if text.startswith('{"reason":'):
            self.on_event(record)
        elif self.on_line(record, text.rpartition("\r")[2]):  # after any progress bar
            if record.stream == "stdout":
                self.for_people(text)
        else:
            self.other(record)

    def on_line(self, record: Record, text: str) -> bool:
        """Whether the line is, or may be, cargo's or rustc's."""
        status = found[1] if (found := text[:1] == " " and STATUS.match(text)) else ""
        if message := self.open.get(record.stream):
            is_over = message.lines[-1:] == [""] and FRAME.match(message.lines[-2:][0])
            if not (status or is_over) and UNDER_HEADING.match(text):
                append_bounded(message.lines, text)
                if len(message.records) <= MOST_RECORDS:
                    message.records.append(record)
                return True
            self.end_message(self.open.pop(record.stream))
        if status == "Finished":
            self.finish()
        elif status in ("Compiling", "Checking") and not self.counts["error"]:
            self.has_finished &= self.is_json  # another build begins
        elif found := HEADING.match(text):
            self.on_heading(record, found)
            return True
        return status in ("Compiling", "Checking", "Fresh") or bool(ECHO.match(text))

    def on_heading(self, record: Record, found: re.Match[str]) -> None:
        if total := WARNING_TOTAL.match(found[6]):
            self.settle("warning", int(total[1]) - int(total[2] or 0))
        elif total := ERROR_TOTAL.match(found[6]):
            self.settle("error", int(total[1] or 1))
            self.finish()
            self.stop_early("An error stopped the build.")
        elif not (ECHO.match(found[6]) or CLOSING.match(found[6])):
            self.open[record.stream] = Message(found, record)
            return
        self.ignore(record)

    def end_message(self, message: Message) -> None:
        severity, code, words = message.heading.group(4, 5, 6)
        path = message.place()[0]
        if path and not path.endswith((".rs", ".toml", ".md")):  # another tool has the same frames
            self.disown(message)
        elif path.endswith(".toml") if path else is_cargos(words, message.lines):
            self.on_cargos_own(message)
        elif path or code or (severity == "error" and FRAME.match("".join(message.lines[:1]))):
            self.on_rustcs(message)
        else:
            self.held[severity].append(message)
            if len(self.held[severity]) > MOST_HELD:
                self.disown(self.held[severity].pop(0))

    def on_rustcs(self, message: Message) -> None:
        severity, code, words = message.heading.group(4, 5, 6)
        code = code or self.lint_of(message)
        path, line, column = message.place()
        lines = message.lines[1:] if path and not message.heading[1] else message.lines
        detail = (line for line in lines if not PADDING.match(line))
        self.report(
            words, path=path, line=line, column=column, severity=severity, code=code, detail=detail
        )

    def lint_of(self, message: Message) -> str | None:
        """rustc names a lint only the first time. Later, it is known by its first words."""
        start = " ".join(re.sub(r"`[^`]*`", "", message.heading[6]).split()[:2])
        found = LINT.search("\n".join(line for line in message.lines if " = " in line[:9]))
        if not found:
            return self.lints.get(start)
        lint = found[1] or (found[2] or f"clippy::{found[3]}").replace("-", "_")
        if not lint.startswith("clippy::") and len(self.lints) < MOST_REMEMBERED:
            self.lints[start] = lint if self.lints.get(start, lint) == lint else None
        return lint

    def on_cargos_own(self, message: Message) -> None:
        """These are about the manifest, a build script or the network."""
        heading = message.heading
        if heading[4] == "warning":
            if self.is_new(heading.string):
                self.cargo_warnings.add(heading.string)
        else:
            self.cargo_error = self.cargo_error or heading.string
            self.report(heading[6], detail=(x for x in message.lines if not PADDING.match(x)))

    def disown(self, message: Message) -> None:
        for record in message.records:
            self.other(record)

    def settle(self, severity: str, count: int) -> None:
        """Cargo has counted so many more. Any that are missing are among the bare messages."""
        self.totals[severity] += count
        held = [] if self.is_json else self.held[severity]
        while held and self.counts[severity] < self.totals[severity]:
            self.on_rustcs(held.pop())

    def finish(self) -> None:
        for message in self.held["warning"]:
            self.on_cargos_own(message)
        for message in self.held["error"]:
            self.disown(message)
        self.held, self.has_finished = {"error": [], "warning": []}, True

    def on_event(self, record: Record) -> None:
        self.is_json = True
        if (event := record.json) is None:
            self.unrecognized(record)
        elif event["reason"] == "compiler-message":
            self.on_message(event["message"])
        elif event["reason"] == "build-finished":
            self.has_finished = True

    def on_message(self, found: Any) -> None:
        message, level = found["message"], found["level"]
        rendered = found["rendered"] or message
        # A file that is in two targets is compiled twice. Cargo, too, counts the same text once.
        if not self.is_new(rendered):
            return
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

    def is_new(self, text: str) -> bool:
        is_new = hash(text) not in self.seen
        if len(self.seen) < MOST_REMEMBERED:
            self.seen.add(hash(text))
        return is_new

    def parse(self, capture: Capture) -> dict[str, Any]:
        for message in self.open.values():
            self.end_message(message)
        # What follows a finished build is another tool's, unless only cargo is known to have run.
        is_last_word = not self.has_finished or (capture.exit_code and not self.counts["error"])
        for message in self.held["warning"] + self.held["error"]:
            (self.on_cargos_own if is_last_word else self.disown)(message)
        if self.cargo_error:  # it may have kept any number of packages from being compiled
            self.command_failed(self.cargo_error)
        elif not self.has_finished and (capture.exit_code is None or self.is_json):
            if capture.complete and not capture.exit_code:
                self.unrecognized("Cargo's last line, which says how the build ended, is missing.")
        elif self.counts["warning"] < self.totals["warning"] and not self.is_json:
            self.unrecognized(f"Not all of cargo's {self.totals['warning']:,} warnings were read.")
        return super().parse(capture) | {"CargoWarnings": self.cargo_warnings}

    def summarize(self, data: Any) -> str:
        count = self.cargo_warnings.total
        own = f" Cargo itself gave {counted(count, 'warning')}." if count else ""
        return super().summarize(data) + own


def is_cargos(words: str, lines: list[str]) -> bool:
    """A build script's warning starts with its package, and cargo's errors give their causes."""
    return "Caused by:" in lines or bool(re.match(r"\S+@\d|failed to run custom build", words))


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
    start = 1 if lines and lines[0].lstrip().startswith("--> ") else 0
    yield from (line for line in lines[start:] if not PADDING.match(line))
