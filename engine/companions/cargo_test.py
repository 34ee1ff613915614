"""`cargo test`, read from the text of Rust's test harness, since stable Rust has no other form.

A test can print whatever the harness does. So a `test result:` line counts only if it agrees with
the tests that were announced and run, and with what cargo says on stderr. In doubt, no count.
"""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Preview, Record, TestReport, Unsupported

NO_REPORT = re.compile(r" (-h|--help|--no-run|--list|--unit-graph|--format[= ](?:json|junit)) ")
RUNNING = re.compile(r"running (\d{1,9}) tests?")
PROGRESS = re.compile(
    r"test (.{1,999}?)(?: - should panic| - compile(?: fail)?)? \.\.\.(?: |$)(.*)"
)
RESULT = re.compile(r"test result: \w+\." + r" (\d{1,9}) [a-z]+;" * 4)
DOC_TEST = re.compile(r"(.+?) - .*\(line (\d+)\)")
PANIC = re.compile(r"thread '(.*)' (?:\(\d+\) )?panicked at (.+:\d+):\d+:")
FRAME = re.compile(r" +(?:\d+: +(?:0x\w+ - )?(?P<function>.*)|at (?:\./)?(?P<place>.+?:\d+).*)")
SYMBOL_HASH = re.compile(r"::h[0-9a-f]{16}$")  # under RUST_BACKTRACE=full
LIBRARY = re.compile(r"/rust|nptl/|.*(library/(std|core|alloc|test)|cargo/(registry|git)|sysdeps)/")
PADDING = re.compile(
    r" *note: (run with `RUST_BACKTRACE|Some details are|To improve backtraces)|stderr:$| +\|$"
    r"|error: aborting due|For more information|Some errors have|all doctests ran|  cargo:"
    r"""|Test executable failed \(exit status: 101|  = note: +(some arguments|LC_ALL=|env |")"""
)
PLACE = re.compile(r" *--> (.+\.rs:\d+):\d+")
UNDER_HEADING = re.compile(r" |$|\d+ +[|+~-]|help: |note: |\.\.\.|Caused by:")
STATUS = ("   Compiling ", "    Checking ", "    Finished ", "       Fresh ")
TOTAL = re.compile(r"error: could not compile `|warning: (`.*\) generated \d|build failed, wait)")
FORGED = "A test printed lines that look like the harness's."
MOST_NAMES = 10_000
MOST_BUILD_LINES = 100  # errors, and lines under each


class Suite:
    """The run of one test binary, from `running N tests` on."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.named = self.marked = 0  # tests that got a line of progress, or with --quiet a mark
        self.inner_size: int | None = None  # of a `running` line that a test printed
        self.suspects: dict[str, str] = {}  # tests not seen to pass, and what followed their name
        self.listed: list[str] | None = None  # under the last `failures:`, if not yet reported
        self.result: list[int] | None = None  # passed, failed, ignored, measured
        self.is_at_end = True  # of the failures: the last line was a name in their list

    def has_run_all(self) -> bool:
        return max(self.named, self.marked) >= self.size


class CargoTest(TestReport):
    """Results of `cargo test`."""

    command = ("cargo", "test")
    recognized_by = r"running \d+ tests?$|test result: (?:ok|FAILED)\. \d+ passed; "
    success_codes = (0, 101)
    long_records = "shorten"
    message_bytes = 900  # room for both `left:` and `right:`
    bare_messages = (
        r"(?s)assertion (failed: .{0,24}|`left .. right` failed\n.{0,40})|explicit panic|failed"
        r"|called `Option::unwrap.*|attempt to .*|not (yet )?implemented|test did not panic|"
    )

    def __init__(self) -> None:
        self.suite: Suite | None = None
        self.suites = self.failed_suites = 0
        self.doubt = ""
        self.without_output: list[str] = []  # failed tests whose panic, if any, was not captured
        self.stream = ""  # the harness's. Cargo and uncaptured panics may be on it too
        self.panicking = ("", "")  # the stream on which a panic is being written, and its test
        self.panic_has_message = False
        self.printed = Preview(keep="last", priority=-1)
        self.trimmers = {"stdout": Trimmer(), "stderr": Trimmer()}
        self.cargo = CargoWords()

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if found := NO_REPORT.search(f" {' '.join(args)} "):
            raise Unsupported(f"With {found[1]}, there are no results to read. Leave it out.")
        self.shows_output = bool({"--nocapture", "--no-capture", "--show-output"} & set(args))
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        text, suite = record.tidy, self.suite
        if text.startswith("running ") and (found := RUNNING.fullmatch(text)):
            self.on_running(record, int(found[1]))
        elif suite is None or record.stream != self.stream:
            self.on_other_line(record, text)
        elif suite.listed is None and text.endswith(" ... ok"):
            suite.named += 1
            self.end_panic(record)
        elif text.startswith("test result: ") and (found := RESULT.match(text)):
            self.ignore(record)
            self.on_result(suite, [int(count) for count in found.groups()])
        elif text == "failures:" and suite.has_run_all():
            suite.listed = []
        elif suite.listed is None:
            self.on_progress(record, suite, text)
        elif suite.result and suite.is_at_end and not text.startswith("---- "):
            self.end_heading(record)
            self.on_other_line(record, text)
        elif text:
            suite.is_at_end = text.startswith("    ")
            self.on_failures_line(record, text, suite.suspects, suite.listed)

    def on_running(self, record: Record, size: int) -> None:
        self.stream = self.stream or record.stream
        if record.stream != self.stream:
            return
        if self.suite and self.suite.result is None and not self.cargo.ended_target:
            self.suite.inner_size = size
        else:
            self.end_heading(record)
            self.close_suite()
            self.suite = Suite(size)
        self.cargo.ended_target = False

    def on_progress(self, record: Record, suite: Suite, text: str) -> None:
        """With `--nocapture`, what a test prints may stand between its name and its outcome."""
        name = ""
        if found := " ..." in text and PROGRESS.search(text):
            name, text = found.groups()
            suite.named += 1
        elif text.endswith(" --- FAILED"):
            name, text = text.removesuffix(" --- FAILED"), "FAILED"
            suite.marked += 1
        else:
            suite.marked += len(text) - len(text.lstrip(".iF"))
        if name and not text.startswith("ignored") and len(suite.suspects) < MOST_NAMES:
            suite.suspects[name] = text[:10]
        is_outcome = re.fullmatch(r"ok|FAILED|ignored.*|successes:|[.iF]+( \d+/\d+)?", text)
        if name or is_outcome:
            self.end_panic(record)
        if is_outcome:
            self.ignore(record)
        else:
            self.on_other_line(record, text)

    def on_failures_line(
        self, record: Record, text: str, suspects: dict[str, str], listed: list[str]
    ) -> None:
        """First comes the output of each failed test that has some, then a list of them all."""
        is_full = len(suspects) >= MOST_NAMES  # so a name may be true, yet not among them
        is_title = text.startswith("---- ") and text.endswith(" stdout ----")
        if is_title and ((name := text[5:-12]) in suspects or is_full):
            if name in suspects:
                suspects[name] = "reported"
            # A doc-test's panic has the line of a file that rustdoc made up.
            doc_test = name.endswith(")") and DOC_TEST.fullmatch(name)
            location = f"{doc_test[1]}:{doc_test[2]}" if doc_test else None
            self.report("failed", name, location=location, heading=record)
            return
        if text.startswith("    "):
            said = suspects.get(text[4:])
            is_unreported = said != "reported" if said is not None else not is_full
            if is_unreported and len(listed) < MOST_NAMES:
                listed.append(text[4:])
            if said is not None:
                return
        if kept := self.trimmers[record.stream].trimmed(text):
            self.gather(record if kept is text else Record(record.stream, kept))

    def on_result(self, suite: Suite, counts: list[int]) -> None:
        if sum(counts) == suite.inner_size:
            suite.inner_size = None
        elif sum(counts) == suite.size and suite.has_run_all():
            suite.result = counts  # the harness has the last word, so a later one replaces this
        elif suite.result:
            self.doubt = FORGED

    def on_other_line(self, record: Record, text: str) -> None:
        """Cargo's words, what a test prints under `--nocapture`, or the line of another tool."""
        text = text.rpartition("\r")[2]  # without a progress bar drawn before it
        if text.startswith(" Nextest run ID "):
            raise Unsupported("nextest shows the harness's lines only for the tests that failed.")
        if found := text.startswith("thread '") and PANIC.match(text):
            self.panicking = record.stream, found[1] if re.fullmatch(r"[\w:]+", found[1]) else ""
        elif text.startswith("note: ") or (text.startswith("Error: ") and self.panic_has_message):
            self.end_panic(record)  # the latter is what another test returned
        self.panic_has_message = not found
        if not (kept := self.trimmers[record.stream].trimmed(text)) and text:
            return
        is_testing = bool(self.suite and not self.suite.result and record.stream == self.stream)
        if self.cargo.take(record, kept, is_testing):
            self.end_panic(record)
            self.ignore(record)
            self.pass_on()
        elif kept and self.panicking[0] == record.stream and self.panicking[1]:
            self.hold(self.panicking[1], kept)
        elif kept:
            self.other(record)
            if self.shows_output and (self.cargo.targets or self.suite):
                self.printed.add(kept, rank=kept.startswith("Error: "))

    def pass_on(self) -> None:
        """Of the lines that were held as cargo's, those that are settled by now."""
        for record in self.cargo.released:
            self.other(record)
        for message, location in self.cargo.warnings:
            self.warn(message, location=location)
        self.cargo.released, self.cargo.warnings = [], []

    def end_panic(self, record: Record) -> None:
        if self.panicking[0] == record.stream:
            self.panicking = "", ""

    def close_suite(self) -> None:
        if (suite := self.suite) is None:
            return
        self.suites += 1
        if suite.result:
            passed, failed, ignored, measured = suite.result
            self.add_totals(passed=passed + measured, failed=failed, skipped=ignored)
            self.failed_suites += failed > 0
            names = (suite.listed or [])[:failed]
        else:
            self.doubt = self.doubt or "A test binary gave no result that fits its tests."
            names = [name for name, said in suite.suspects.items() if said == "FAILED"]
        self.without_output += names[: MOST_NAMES - len(self.without_output)]

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        """The last panic, unless that only passes on another thread's."""
        starts = [at for at, line in enumerate(lines[:-1]) if line.startswith("thread '")]
        starts = [at for at in starts if "Any { .. }" not in lines[at + 1]] or starts
        if not (panic := starts and PANIC.match(lines[starts[-1]])):
            return explain_without_panic(lines)
        start, location = starts[-1], panic[2]
        compares = len(lines) > start + 3 and lines[start + 2].startswith("  left: ")
        end = start + (4 if compares else 2)
        rest = lines[end:] + lines[:start]
        if frames := {line: line.split()[1] for line in rest if line.startswith("  at ")}:
            location = next(iter(frames.values())) if LIBRARY.match(location) else location
            same = [line for line, place in frames.items() if is_one_place(location, place)]
            rest = [line for line in rest if line not in same]
        return location, "\n".join(lines[start + 1 : end]), rest

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.close_suite()
        cargo = self.cargo
        cargo.end_message()
        for name in self.without_output:
            self.report("failed", name)
        may_have_failed = capture.exit_code != 0
        if may_have_failed and not self.suites and cargo.errors:
            for lines in cargo.errors:
                location, message, detail = explain_without_panic([text for _, text in lines])
                self.report("error", "build", location=location, message=message, detail=detail)
        elif may_have_failed and cargo.crash:
            # With one thread, the harness names a test before it runs it.
            suspects = self.suite.suspects if self.suite else {}
            running = [f"while {name} ran" for name, said in suspects.items() if not said]
            self.report("error", "crash", message=cargo.crash, detail=running[-1:])
        elif capture.complete and (doubt := self.doubt or self.contradiction(capture.exit_code)):
            self.command_failed(doubt)
        cargo.end_output(has_tested=self.suites > 0)
        self.pass_on()
        if self.failed_suites and cargo.may_have_stopped():
            self.stop_early("Cargo ran no later test target.")
        return super().parse(capture) | {"Printed": self.printed}

    def contradiction(self, exit_code: int | None) -> str:
        """Why the results cannot be those of cargo's targets. One of doc-tests may give two."""
        cargo = self.cargo
        targets = None if cargo.is_verbose else cargo.targets  # and none are named with --quiet
        if cargo.failed_targets > self.failed_suites or (targets and self.suites < targets):
            return "A test target gave no result that can be read, as with `harness = false`."
        if not (self.suites or cargo.has_built or exit_code):
            return "There is no output of Rust's test harness."
        return FORGED if targets and self.suites > targets + cargo.doc_targets else ""


class CargoWords:
    """What cargo and rustc say. Only a build that leads to tests is that of `cargo test`."""

    def __init__(self) -> None:
        self.targets = self.libraries = self.doc_targets = self.failed_targets = 0
        self.has_built = self.is_verbose = self.ran_every_target = self.ended_target = False
        self.crash = ""
        self.errors: list[list[tuple[Record, str]]] = []  # each with the lines under it
        self.warnings: list[tuple[str, str]] = []  # of a build that has led to tests
        self.built: list[tuple[str, str]] = []  # the warnings of the build that is under way
        self.finished: Record | None = None  # its last line, until the next shows whose it was
        self.message: list[tuple[Record, str]] = []  # the heading that is open, and its lines
        self.released: list[Record] = []  # lines that were taken, and are another tool's after all

    def take(self, record: Record, text: str, is_testing: bool) -> bool:
        """Whether the line is, or may be, cargo's."""
        if text.startswith(("     Running ", "   Doc-tests ")):
            self.is_verbose |= "`" in text
            self.targets += 1
            self.libraries += " unittests " in text and "lib.rs " in text
            self.doc_targets += "Doc-tests " in text
            self.keep_warnings()
        elif text.startswith(("error: test failed", "error: doctest failed")):
            self.failed_targets += 1
            self.ended_target = is_testing
        elif re.match(r"error: \d+ targets? failed", text):
            self.ran_every_target = True
        elif text.startswith("thread '") and text.endswith(" has overflowed its stack"):
            self.crash = self.crash or text
        elif text.startswith("  process didn't exit successfully: ") and self.failed_targets:
            self.crash = self.crash or text.strip()
        elif not (self.failed_targets and re.fullmatch(r"Caused by:|    `-.*`", text)):
            return not is_testing and self.take_build_line(record, text)
        self.end_message()
        return True

    def take_build_line(self, record: Record, text: str) -> bool:
        if self.message and record.stream != self.message[0][0].stream:
            return False
        if self.message and UNDER_HEADING.match(text) and not text.startswith(STATUS):
            if text and len(self.message) < MOST_BUILD_LINES:
                self.message.append((record, text))
            return True
        self.end_message()
        if not text.startswith((*STATUS, "error: ", "error[", "warning: ")):
            return False
        if self.finished:  # no test followed it
            self.released.append(self.finished)
            self.finished, self.built = None, []
        if text.startswith("    Finished "):
            self.has_built, self.finished = True, record
        elif not (text.startswith(STATUS) or TOTAL.match(text)):
            self.message = [(record, text)]
        elif text.startswith("error") and self.targets:  # of a later command
            self.released.append(record)
        return True

    def end_message(self) -> None:
        lines, self.message = self.message, []
        if not lines:
            return
        heading = lines[0][1]
        place = PLACE.fullmatch(lines[1][1]) if len(lines) > 1 else None
        if heading.startswith("error") and len(self.errors) < MOST_BUILD_LINES:
            self.errors.append(lines)
        elif heading.startswith("error") or not place:
            self.released += [record for record, _ in lines]
        elif len(self.built) < MOST_NAMES:
            self.built.append((heading.removeprefix("warning: "), place[1]))

    def keep_warnings(self) -> None:
        self.warnings += self.built
        self.finished, self.built = None, []

    def end_output(self, has_tested: bool) -> None:
        """Release the lines that were taken, and of which nothing is reported."""
        if has_tested and not self.targets:  # --quiet
            self.keep_warnings()
        errors = [record for lines in self.errors for record, _ in lines] if has_tested else []
        self.released += [*errors, *filter(None, [self.finished])]

    def may_have_stopped(self) -> bool:
        """Doc-tests come last, one target for each library."""
        return not (self.ran_every_target or 0 < self.libraries <= self.doc_targets)


class Trimmer:
    """Drops padding, and leaves of a backtrace the frames in the project, one to a line."""

    def __init__(self) -> None:
        self.function: str | None = None  # of the frame being read; None outside a backtrace

    def trimmed(self, text: str) -> str:
        if self.function is not None and (frame := FRAME.fullmatch(text)):
            if not (place := frame["place"]):
                self.function = SYMBOL_HASH.sub("", frame["function"])
            elif not LIBRARY.match(place) and "{{closure}}" not in self.function:
                return f"  at {place} in {self.function}"
            return ""
        self.function = "" if text.endswith(("stack backtrace:", "Stack backtrace:")) else None
        return "" if self.function is not None or PADDING.match(text) else text


def is_one_place(first: str, second: str) -> bool:
    """One may be given from the package, and the other from the workspace or the root."""
    return first.endswith(second) or second.endswith(first)


def explain_without_panic(lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
    """A compile error, a test that returned an error, or one that should have panicked."""
    leads = ("error", "Error: ", "note: test did not panic")
    start = next((at for at, line in enumerate(lines) if line.startswith(leads)), 0)
    message, *rest = lines[start:] or ["failed"]
    message, _, place = message.removeprefix("note: ").partition(" as expected at ")
    if rest and rest[0].lstrip().startswith("--> "):
        place = rest.pop(0).lstrip(" ->")
    return place.rpartition(":")[0] or None, message or "failed", rest + lines[:start]
