"""pytest's results, read from the report that it prints for people.

A session prints its progress, then sections with an entry for each failure, a short summary that
has their full names, and its totals. A test can print all of that too. So totals count only if they
fit the rest of their session and no more of it follows, and a session inside another is only text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported

NO_TEST_RUN = re.compile(
    r"--(help|version|markers|fixtures|funcargs|fixtures-per-test|cache-show(=.*)?|looponfail)"
    r"|-[lqsvx]*[hVf][lqsvx]*"
)
SHOWS_OUTPUT = re.compile(
    r"--(capture=(no|tee-sys)|collect-?only|co|setup-(plan|only|show)|log-cli-level.*)|.*log_cli=.*"
    r"|-[lqvx]*s[lqsvx]*|-r[fE]*[sxXpPaA]\w*"
)

BANNER = re.compile(r"= test session starts =+$")
HEADER = re.compile(r"platform \w+ -- |[\w -]{1,30}: |collecting |(scheduling|bringing up) ")
COLLECTED = re.compile(r"(?:collecting \.\.\. )?collected (\d+) items?|.*\[(\d+)(?: items?)?\]$")
PERCENT = re.compile(r" (?:(\[ *\d+(?:%|/\d+)\])|[\d.]+[mu]?s)$")  # or a time, in that style
MARKS = ".FEsxXRuy,-"
WORD = r"(PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS|RERUN|SUB[A-Z]+|xfail)"
VERBOSE = re.compile(rf"(\S.*?) (?:<- \S+ )?{WORD}(?: ?[(\[].*)?")
# Where a test prints or logs, its outcome has a line of its own.
OUTCOME = re.compile(rf"{WORD}(?: ?\(.*|\[.*)?")
VERBOSE_XDIST = re.compile(rf"\[gw\d+\](?: (\[[ \d%/]+\]))? {WORD}.*? (\S+::.*)")
FILE = re.compile(r"[^:]*\.\w+")
RUNNING = re.compile(r"[\w./\\-]+\.py(?:::\S+|(?= |$))")
SECTION = re.compile(r"=+ (.+?) =+")
ENTRY = re.compile(r"_+ (?!_ )(?:ERROR (collecting|at \w+ of) )?(.+?) _+")
PLUGIN_TITLE = re.compile(r"-+ (coverage: platform|benchmark|generated)")
CAPTURED = re.compile(r"-+ (Captured .+?) -+")
STOP = re.compile(r"!+ (.+?) !+")
# --stepwise and xdist use an interrupt to stop at a failure, as they were asked to.
STOP_ON_REQUEST = re.compile(r"stopping after \d+ failure|Test failed, continuing")
TOTALS = re.compile(
    r"(=+ )?((?:no tests|[\d/]+) [a-z][a-z\d ,()-]*) in [\d.]+(?:s| seconds)(?: \(.*\))?(?: =+)?"
)
LISTED = re.compile(
    r"(FAIL(?:ED)?|ERROR|SUBFAIL(?:ED)?)(?: ?(\[.*?\] \(.*?\)|\[.*?\]|\(.*?\)))? "
    r"((?:(?! - ).)+?::[^\[]+?(?:\[.*?\])?|.+?)(?: - (.*))?"
)
NO_FAILURE = re.compile(rf"{WORD}| |$")  # with -vv, a message goes on over indented lines
WARNING = re.compile(r" *(?:(\S.*?:\d+): )?(\w+: .*)")
# Each fails a run in which no test failed.
VETO = re.compile(r"FAIL Required test coverage|ERROR: Coverage failure|Tests pass, but maximum")
CANNOT_START = re.compile(r"ERROR: (file (or directory )?)?not found: |\S*pytest\S*: error: ")
CRASH = re.compile(r"Fatal Python error: .*|Windows fatal exception: .*|\++ (Timeout) \++$")
STACK_LINE = re.compile(r"(Current t|T)hread 0x|Stack \(most|Extension modules: |~+ Stack of |  ")
# Release 0.2 stored these lines of its plug-in beside pytest's own report.
STORED_EVENT = re.compile(r'\{"event": "(running", "test|result", "outcome|finished|stopped)"')

CHAIN = re.compile(r"(?m)^((?:The above exception was|During handling of the above) .*:)$")
PLACE = re.compile(r"(?:file )?(?![E>] )(\S.*?\.\w+)(?::|, line )(\d+)(?:: ?(in \S+|[\w.]*))?")
NATIVE = re.compile(r"(  \+ Exception Group )?Traceback \(most recent call last\):")
FRAME = re.compile(r'(?m)^[ |]+File "(.+)", line (\d+)')
CRASH_LINE = re.compile(r"((?:/|\w:\\).*?):(\d+): (.*)")  # all that --tb=line says of the place

FIELDS = {
    "failed": "Failed",
    "error": "Errors",
    "passed": "Passed",
    "skipped": "Skipped",
    "xfailed": "XFailed",
    "xpassed": "XPassed",
}
MARK_OF = {"PASSED": ".", "SKIPPED": "s", "XFAIL": "x", "xfail": "x", "XPASS": "X"}
KIND_OF_SECTION = {"ERRORS": "error", "FAILURES": "failed"}
SUMMARY = "short test summary info"
OK, TESTS_FAILED, INTERRUPTED, NO_TESTS, TOO_MANY_WARNINGS = 0, 1, 2, 5, 6
MOST_WAITING = 2000  # failures that wait for the short summary to give their full names
MOST_LINES = 20_000  # of one entry
DETAIL_ROOM, LEAST_PRINTED_ROOM = 1800, 550  # characters


class Failure:
    """What an entry, a line of the short summary, or both say of one failure."""

    def __init__(self, test: str, phase: str = "", message: str = "", subtest: str = "") -> None:
        self.test, self.phase, self.message, self.subtest = test, phase, message, subtest
        self.lines: list[str] = []  # of the entry, until it is explained
        self.left_out = 0
        self.location: str | None = None
        self.detail: list[str] = []
        self.paths: list[str] = []  # of its frames, outermost first

    def add(self, line: str) -> None:
        self.lines.append(line)
        if len(self.lines) > MOST_LINES:
            gap = slice(MOST_LINES // 2, MOST_LINES * 3 // 4)
            self.left_out += gap.stop - gap.start - bool(self.left_out)
            self.lines[gap] = [f"… {self.left_out:,} lines left out …"]

    def could_be(self, listed: "Failure") -> bool:
        if not self.test:
            return bool(listed.message) and self.message.startswith(listed.message.rstrip("."))
        return listed.test.replace("::", ".").endswith(self.test.replace("::", "."))


class Session:
    """One run of pytest."""

    def __init__(self, stream: str = "", has_banner: bool = False) -> None:
        self.stream = stream  # that has its report; none until a line is surely pytest's
        self.has_banner = self.is_in_header = has_banner  # -q prints none
        self.root = ""
        self.selected: int | None = None
        self.marks: Counter[str] = Counter()
        self.percent = self.running = self.section = self.stop = ""
        self.width = 0
        self.entry: Failure | None = None
        self.is_in_capture = False
        self.depth = 0  # of sessions that tests have printed
        self.explained: dict[str, list[Failure]] = {"error": [], "failed": []}
        self.listed: dict[str, list[Failure]] = {"error": [], "failed": []}
        self.named: dict[str, list[Failure]] = {"error": [], "failed": []}  # by -v, as they ran
        self.entries: Counter[str] = Counter()  # by kind, and by phase
        self.listings: Counter[str] = Counter()
        self.reported: Counter[str] = Counter()
        self.warned_in = 0  # how many tests are named above the next warning
        self.warned_by = ""  # the last of them
        self.totals: Counter[str] | None = None

    @property
    def has_run_all(self) -> bool:
        done, _, size = self.percent.strip("[ ]").partition("/")
        return done in ("100%", size or None)

    @property
    def has_ended(self) -> bool:
        """With -qq there are no totals, so the last mark or the short summary has to tell."""
        if self.totals is not None or self.has_banner or self.depth:
            return self.totals is not None
        listed, marked = self.listings.total(), self.marks["F"] + self.marks["E"]
        return bool(self.has_run_all or self.stop or listed) and listed >= marked

    def is_another_pass(self, line: str) -> bool:
        """Nearly every line of -v is one, and ends as the line before it did."""
        if self.section or self.depth or self.totals is not None or "::" not in line:
            return False
        return line.removesuffix(self.percent).rstrip().endswith(" PASSED")

    def learn_root(self, test: str, path: str) -> None:
        """A test's name starts from the folder that pytest ran in, and may end an absolute path."""
        file = "/" + test.partition("::")[0]
        if re.match(r"/|\w:", path) and path.replace("\\", "/").endswith(file):
            self.root = path[: -len(file)]

    def fits(self, totals: Counter[str], has_bars: bool) -> bool:
        if self.has_banner and not has_bars:
            return False
        if has_bars and not self.has_banner and self.percent and not self.section:
            return "passed" not in totals or totals["passed"] == self.marks["."]
        may_be_printed = self.is_in_capture or not (self.section or self.has_run_all)
        if may_be_printed and self.selected is not None and totals["passed"] > self.selected:
            return False
        return totals["failed"] + totals["subtests failed"] >= self.entries["failed"]

    def tests_run(self) -> int | None:
        """Totals count outcomes: a test may have two, and a module skipped whole has one."""
        totals = self.totals
        if totals is None or self.marks["u"] or totals["error"] != self.entries["error"]:
            return None
        if totals["skipped"] and not self.percent:
            return None
        outcomes = sum(totals[outcome] for outcome in FIELDS if outcome != "skipped")
        return outcomes + self.marks["s"] - self.entries["at teardown of"]


class Pytest(TestReport):
    """Results of a pytest run."""

    command = ("pytest",)
    recognized_by = (
        r"=+ test session starts =+$|=+ short test summary info =+$|=+ FAILURES =+$"
        r"|(?:=+ )?(?:\d+ [a-z ]+, )*\d+ passed(?:, \d+ [a-z ]+)* in \d+\.\d\d(?:s| seconds)\b"
        r'|!+ KeyboardInterrupt !+$|  File ".*_pytest[/\\]runner\.py", line \d+ in '
    )
    long_records = "shorten"
    message_bytes = 240  # so that one failure fits the smallest budget
    bare_messages = TestReport.bare_messages + r"|.{0,24}\.\.\."  # cut short in the short summary

    def __init__(self) -> None:
        self.success_codes: set[int] = {OK, TESTS_FAILED, NO_TESTS, TOO_MANY_WARNINGS}
        self.session = Session()
        self.totals: Counter[str] = Counter()  # of the sessions that are over
        self.sessions = 0
        self.collected: int | None = 0
        self.not_run: int | None = 0
        self.lacks_totals = False
        self.shortfall = ""  # why the counts do not cover the tests that were asked for
        self.veto = ""
        self.crash: Failure | None = None
        self.crash_stream = ""  # while its stacks are being printed
        self.fault: Failure | None = None  # of pytest itself, or an interrupt

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("--")] if "--" in args else args:
            if NO_TEST_RUN.fullmatch(word):
                raise Unsupported(f"With {word}, pytest has no test results to report.")
            self.shows_output |= bool(SHOWS_OUTPUT.fullmatch(word))
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        session = self.session
        if "\r" in line:  # a terminal's count of collected tests is drawn over itself
            line = line.rpartition("\r")[2]
        if session.is_another_pass(line):
            session.marks["."] += 1
            session.running = ""
        elif session.stream not in ("", record.stream):
            self.on_stray(record, line)
        elif session.depth:
            session.depth += self.starts_session(line) - bool(TOTALS.fullmatch(line))
            self.on_printed(record, line)
        elif self.starts_session(line):
            self.on_start(record, line)
        elif " in " in line and (totals := TOTALS.fullmatch(line)):
            self.on_totals(record, line, totals)
        elif line.startswith(("=", "_", "-", "!")) and self.on_rule(record, line):
            self.ignore(record)
        elif session.totals is not None:
            self.on_stray(record, line)
        elif session.entry:
            self.on_entry_line(session.entry, line)
            self.ignore(record)
        elif not session.section:
            self.on_progress(record, line)
        elif session.section == SUMMARY:
            self.on_listed(record, line)
        elif session.section.startswith("warnings summary"):
            self.on_warning(record, line)
        else:
            self.on_stray(record, line)

    def starts_session(self, line: str) -> bool:
        """By its banner; or, as -q prints none, by progress where that of this session is over."""
        if "= test session starts =" in line:
            return bool(BANNER.search(line))
        session = self.session
        is_over = session.section or session.totals is not None or session.has_run_all
        if not (is_over and line.endswith("%]")) or session.depth:
            return False
        if session.has_banner and not session.section and session.totals is None:
            return False  # a teardown's error follows the last test's mark
        marks = without_percent(line)[0]
        return bool(marks.strip("E")) and not marks.strip(MARKS)

    def on_start(self, record: Record, line: str) -> None:
        session, has_banner = self.session, not line.endswith("%]")
        may_be_printed = session.entry or session.is_in_capture or not session.has_ended
        if session.stream and session.totals is None and may_be_printed and not self.crash:
            session.depth = 1
            self.on_printed(record, line)
            return
        self.end_session()
        self.session = Session(record.stream, has_banner)
        if not has_banner:
            self.on_progress(record, line)

    def on_printed(self, record: Record, line: str) -> None:
        if entry := self.session.totals is None and self.session.entry:
            entry.add(line)
        else:
            self.other(record)

    def on_progress(self, record: Record, line: str) -> None:
        session = self.session
        if session.is_in_header and self.on_header(line):
            return
        text, percent = without_percent(line)
        file, _, marks = text.rpartition(" ")
        if not marks.strip(MARKS) and (
            not file or ((percent or session.stream) and FILE.fullmatch(file))
        ):
            session.marks.update(marks if percent or "-" not in marks else "")
            session.running = file or session.running
        elif found := text.startswith("[gw") and VERBOSE_XDIST.fullmatch(text):
            percent = found[1]
            self.on_outcome(record, found[3], found[2])
        elif found := "::" in text and VERBOSE.fullmatch(text):
            self.on_outcome(record, found[1], found[2])
        elif found := bool(percent or session.running) and OUTCOME.fullmatch(text):
            self.on_outcome(record, session.running, found[1])
        else:
            started = RUNNING.match(text) if session.stream or "::" in text else None
            if started:
                session.running = started[0]
            if not started or started.end() < len(text) or self.shows_output:
                self.on_stray(record, line)
            return
        if percent:
            session.percent, session.stream = percent, record.stream

    def on_outcome(self, record: Record, test: str, word: str) -> None:
        session = self.session
        session.marks["u" if word.startswith("SUB") else MARK_OF.get(word, word[0])] += 1
        if word in ("FAILED", "ERROR") and len(session.named[word.lower()]) < MOST_WAITING:
            session.named[word.lower()].append(Failure(test))
        session.running = ""
        self.ignore(record)

    def on_header(self, line: str) -> bool:
        session = self.session
        if found := COLLECTED.match(line):
            selected = re.search(r"(\d+) selected", line)
            deselected = re.search(r"(\d+) deselected", line)
            session.selected = int(found[1] or found[2]) - int(deselected[1] if deselected else 0)
            session.selected = int(selected[1]) if selected else session.selected
        elif line.startswith("rootdir: "):
            session.root = line.removeprefix("rootdir: ").partition(", ")[0]
        elif not line:
            session.is_in_header = False
        return bool(found or HEADER.match(line)) and not line.startswith(("ERROR", "Fatal"))

    def on_rule(self, record: Record, line: str) -> bool:
        """Takes a line with a title between bars, and says whether it was one of pytest's."""
        session = self.session
        # A test's own rules are seldom as wide as pytest's. Windows makes those one shorter.
        is_as_wide = not session.width or abs(len(line) - session.width) <= 1
        is_as_wide |= len(line) > session.width and line[1:2] == " "
        if plugin := session.totals is None and session.stream and PLUGIN_TITLE.match(line):
            self.end_entry()
            session.section = line
            self.shows_output |= plugin[1] != "generated"
            self.other(record)
            return True
        if not is_as_wide:
            return False
        if found := SECTION.fullmatch(line):
            return self.on_section(record, found[1], len(line))
        if (found := STOP.fullmatch(line)) and (session.stream or "Interrupt" in line):
            self.on_stop(record, found[1])
        elif (found := ENTRY.fullmatch(line)) and session.section in KIND_OF_SECTION:
            self.end_entry()
            session.entry = Failure(found[2].removeprefix("[doctest] "), found[1] or "")
            session.totals = None
        elif (found := CAPTURED.fullmatch(line)) and session.section:
            session.is_in_capture, session.totals = True, None
            self.on_printed(record, line)
        else:
            return False
        return True

    def on_section(self, record: Record, title: str, width: int) -> bool:
        session = self.session
        is_known = title in (*KIND_OF_SECTION, SUMMARY) or title.startswith("warnings summary")
        is_asked_for = bool(re.match(r"slowest|tests coverage|X?PASSES|XFAILURES", title))
        has_report = session.section or session.has_run_all
        is_expected = has_report and session.totals is None and not session.is_in_capture
        if not (is_known or is_asked_for or is_expected):
            return False
        starts_over = title in ("ERRORS", session.section)
        if session.totals is None:
            if session.is_in_capture and starts_over:
                session.depth = 1
                return False
        elif has_report and (starts_over or not session.is_in_capture):
            if not is_known:
                return False
            self.end_session()
            session = self.session
        elif not (session.has_banner or has_report):
            self.doubt_totals()
        self.end_entry()
        session.section, session.width, session.totals = title, width, None
        session.stream, session.is_in_header = record.stream, False
        if title == "FAILURES":
            session.entry = Failure("")  # with --tb=line, no entry has a heading
        elif not is_known:
            self.shows_output |= is_asked_for
            self.other(record)
        return True

    def on_entry_line(self, entry: Failure, line: str) -> None:
        entry.add(line)
        if not entry.test and CRASH_LINE.fullmatch(line):
            self.end_entry()
            self.session.entry = Failure("")

    def on_listed(self, record: Record, line: str) -> None:
        session = self.session
        if found := line.startswith(("FAIL", "ERROR ", "SUBFAIL")) and LISTED.fullmatch(line):
            word, subtest, test, message = found.groups("")
            if VETO.match(line) or not ("::" in test or re.fullmatch(r"\S+|.*\.\w+", test)):
                self.on_stray(record, line)
                return
            kind = "error" if word == "ERROR" else "failed"
            session.listings[kind] += 1
            if session.listings[kind] > session.reported[kind]:
                session.listed[kind].append(Failure(test, message=message, subtest=subtest))
            if len(session.listed[kind]) >= MOST_WAITING:
                self.report_waiting(kind)
        elif self.shows_output or session.has_ended or not NO_FAILURE.match(line):
            self.on_stray(record, line)
            return
        self.ignore(record)

    def on_warning(self, record: Record, line: str) -> None:
        """The tests that gave a warning stand above it, or with many, a count for each file."""
        session = self.session
        if line.startswith("-- Docs: "):
            session.section = "after the warnings"
        elif line[:1].strip():
            count = re.search(r": (\d+) (?:warnings?|tests? with warnings?)$", line)
            session.warned_in += int(count[1]) if count else 1
            session.warned_by = line[: count.start()] if count else line
        elif session.warned_in and line:
            place, message = found.groups() if (found := WARNING.match(line)) else (None, line)
            if place:
                session.learn_root(session.warned_by, place.rpartition(":")[0])
                place = self.relative(place)
            self.warn(message.strip(), location=place, count=session.warned_in)
            session.warned_in = 0
        self.ignore(record)

    def on_stop(self, record: Record, reason: str) -> None:
        session = self.session
        self.end_entry()
        session.stream, session.section, session.stop = record.stream, reason, reason
        if STOP_ON_REQUEST.search(reason):
            self.success_codes.add(INTERRUPTED)
        elif "during collection" not in reason:
            self.fault = session.entry = Failure(session.running or "pytest", message=reason)

    def on_totals(self, record: Record, line: str, found: re.Match[str]) -> None:
        session, totals = self.session, Counter[str]()
        for count, name in re.findall(r"(\d+)(?:/\d+)? ([a-z][a-z -]*[a-z])", found[2]):
            totals[re.sub(r"^(?:tests? |pytest-)?(\w+?)s?$", r"\1", name)] += int(count)
        if not (totals.keys() & {*FIELDS, "collected", "deselected", "warning"} or not totals):
            self.on_printed(record, line)
            return
        has_bars = bool(found[1])
        if session.totals is not None and not (totals["passed"] or totals["failed"]):
            self.end_session()  # a run with no tests has no progress to start with
            session = self.session
        elif session.totals is not None:
            are_marked = [each["passed"] == session.marks["."] for each in (session.totals, totals)]
            if not session.percent or are_marked[0] == are_marked[1]:
                self.doubt_totals()
            elif are_marked[0]:
                self.other(record)
                return
        if session.fits(totals, has_bars):
            if has_bars and self.sessions and not session.has_banner:
                self.doubt_totals()
            session.totals, session.stream = totals, record.stream
            self.ignore(record)
            return
        self.on_printed(record, line)
        is_of_report = session.percent and totals["failed"] == session.listings["failed"]
        if session.has_banner and not has_bars and is_of_report and not session.entry:
            # With -s, a test has printed a whole quiet session, which was taken for this one.
            self.session = Session(session.stream, has_banner=True)
            self.session.root, self.session.selected = session.root, session.selected
            self.session.is_in_header = False

    def doubt_totals(self) -> None:
        self.shortfall = self.shortfall or "a test may have printed totals like pytest's"

    def on_stray(self, record: Record, line: str) -> None:
        """A line outside the report. It may still tell why there is none."""
        if self.crash and record.stream == self.crash_stream:
            if not line or STACK_LINE.match(line):
                self.crash.add(line)
                return
            self.crash_stream = "" if self.crash.lines else self.crash_stream
        if line.startswith("INTERNALERROR>"):
            self.fault = self.fault or Failure("pytest")
            self.fault.add(line[len("INTERNALERROR> ") :])
        elif line.startswith("ImportError while loading conftest '"):
            self.end_session()
            self.fault = Failure(line.split("'")[1], "conftest")
        elif self.fault and self.fault.phase == "conftest" and is_of_short_traceback(line):
            self.fault.add(line)
        elif found := ("atal " in line or "+ Timeout +" in line) and CRASH.search(line):
            self.crash = self.crash or Failure("", message=found[1] or found[0])
            self.crash_stream = record.stream
        elif VETO.match(line):
            self.veto = line
        elif not (line.startswith('{"event"') and STORED_EVENT.match(line)):
            if line.startswith(("ERROR: ", "pytest", "__main__")) and CANNOT_START.match(line):
                self.command_failed(line)
            self.other(record)

    def end_entry(self) -> None:
        session = self.session
        entry, session.entry, session.is_in_capture = session.entry, None, False
        kind = KIND_OF_SECTION.get(session.section)
        if not (entry and kind and (entry.test or any(map(CRASH_LINE.match, entry.lines[-1:])))):
            return
        self.explain_entry(entry)
        session.entries.update([kind, entry.phase] if entry.test else [])
        session.explained[kind].append(entry)
        if len(session.explained[kind]) >= MOST_WAITING:
            self.report_waiting(kind)

    def explain_entry(self, entry: Failure) -> None:
        lines, entry.lines = entry.lines, []
        crash_line = None if entry.test else CRASH_LINE.fullmatch(lines.pop())
        end = next((at for at, line in enumerate(lines) if CAPTURED.match(line)), len(lines))
        is_from_worker = bool(lines) and lines[0].startswith("[gw")
        trace = as_python_prints("\n".join(lines[is_from_worker:end]), crash_line)
        entry.paths = [path for path, _ in FRAME.findall("\n".join(trace))]
        if entry.paths:
            entry.location, message, detail = self.explain(trace)
            entry.location = entry.location or place_in_first_file(trace)
        else:
            message, *detail = "\n".join(trace).strip().split("\n")
        entry.message = message or entry.message
        room = max(DETAIL_ROOM - sum(map(len, detail)), LEAST_PRINTED_ROOM)
        printed, is_cut = what_was_printed(lines[end:], room)
        entry.detail = [*detail[:MOST_WAITING], *printed]
        if is_cut:
            self.note("FieldLimit")

    def explain_crash(self, crash: Failure) -> tuple[str | None, str, Sequence[str]]:
        """If the tests are installed, no frame looks like the project's, so the last are given."""
        trace = crash_as_traceback(crash)
        location, message, detail = self.explain(trace)
        innermost = [":".join(frame) for frame in FRAME.findall("\n".join(trace))[-3:]]
        if location is None and innermost:
            return innermost[-1], message, innermost[:-1]
        return location, message, detail

    def report_waiting(self, kind: str) -> None:
        """Entries and the short summary list the same failures in the same order, as a rule."""
        session = self.session
        entries, listed = session.explained[kind], session.listed[kind]
        session.explained[kind], session.listed[kind] = [], []
        is_in_step = len(entries) == len(listed)
        for named in listed:
            entry = next((each for each in entries if is_in_step or each.could_be(named)), None)
            if entry:
                entries.remove(entry)
            self.report_failure(kind, entry or named, named)
        for entry in entries:
            if entry.test or not listed:
                self.report_failure(kind, entry, Failure(full_name(entry)))

    def report_failure(self, kind: str, failure: Failure, named: Failure) -> None:
        session = self.session
        session.reported[kind] += 1
        for path in failure.paths:
            session.learn_root(named.test, path)
        if self.crash and " crashed while running " in failure.message:
            failure.location, message, detail = self.explain_crash(self.crash)
            failure.detail, self.crash = [message, *detail], None
        hides_tests = failure.phase == "collecting" or (kind == "error" and "::" not in named.test)
        self.report(
            "error" if hides_tests and not failure.phase.startswith("at ") else "failed",
            named.test,
            location=failure.location and self.relative(failure.location),
            message=self.relative(failure.message or named.message),
            detail=[self.relative(line) for line in failure.detail],
            extra={"Subtest": named.subtest} if named.subtest else None,
        )

    def relative(self, text: str) -> str:
        """Without the project's folder, where a place starts with it."""
        root = self.session.root
        if len(root) < 2 or root not in text:
            return text
        return re.sub(rf"(^|Caused by | at ){re.escape(root)}[/\\](?=.*:\d)", r"\1", text)

    def report_fault(self, test: str, location: str | None, message: str, detail: Any) -> None:
        location = location and self.relative(location)
        self.command_failed(f"{test}: {message}" + (f" at {location}" if location else ""))
        detail = [self.relative(line) for line in detail]
        self.report("error", test, location=location, message=message, detail=detail)

    def end_session(self, has_crashed: bool = False) -> None:
        session = self.session
        self.end_entry()
        for kind in session.explained:
            if session.stream and not (session.listings[kind] or session.reported[kind]):
                session.listed[kind] = session.named[kind]
            self.report_waiting(kind)
        if fault := self.fault:
            trace = as_python_prints("\n".join(fault.lines), message=fault.message)
            location, message, detail = self.explain(trace)
            location = location or place_in_first_file(trace)
            self.report_fault(fault.test, location, message or fault.message, detail)
        if self.crash and (has_crashed or not session.has_ended):
            self.report_fault(session.running or "pytest", *self.explain_crash(self.crash))
        if session.stream or session.marks:
            self.count(session)
        self.session, self.fault, self.crash = Session(), None, None

    def count(self, session: Session) -> None:
        if not session.stream and self.sessions:
            return  # only some other program's dots
        self.sessions += 1
        totals, selected, run = session.totals, session.selected, session.tests_run()
        is_stopped = bool(session.stop or (session.percent and not session.has_run_all))
        if STOP_ON_REQUEST.search(session.stop) and not session.has_run_all:
            self.stop_early("Not all tests ran: pytest stopped at a failure.")
        if totals is None:
            marks, self.lacks_totals = session.marks, True
            failed = max(marks["F"], session.reported["failed"])
            self.totals += Counter(failed=failed, error=marks["E"], passed=marks["."])
            if not session.has_ended:
                place = f" in {session.running}" if session.running and not session.section else ""
                self.shortfall = self.shortfall or f"pytest ended{place} without its totals"
            return
        self.totals += totals
        self.end_run(in_words(totals) or "no tests")
        if "collected" in totals:
            selected, run, is_stopped, self.shows_output = totals["collected"], 0, True, True
        elif selected is None and not is_stopped:
            selected = run
        elif selected and not any(totals[outcome] for outcome in FIELDS):
            is_stopped = True  # as with --setup-only
        left = 0 if not is_stopped else None if selected is None or run is None else selected - run
        self.collected = (
            None if self.collected is None or selected is None else (self.collected + selected)
        )
        self.not_run = None if self.not_run is None or left is None else self.not_run + max(left, 0)

    def explains_exit(self, exit_code: int) -> bool:
        """Otherwise the cause has to be looked for in what pytest printed."""
        return bool(self.sessions) and not self.shortfall and exit_code in self.success_codes

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_session(has_crashed=capture.exit_code not in (None, *self.success_codes))
        if not self.lacks_totals:
            self.warning_count = self.totals["warning"]
        elif capture.exit_code is None:
            self.shortfall = self.shortfall or "no totals: pytest ran with -qq, or was cut short"
        if not (self.sessions or capture.exit_code):
            self.shortfall = "there is no report of pytest's in the output"
        if capture.complete and self.shortfall:
            self.unrecognized(self.shortfall)
        shape = super().parse(capture)
        counts = {
            "Collected": self.collected,
            **{field: self.totals[outcome] for outcome, field in FIELDS.items()},
            "NotRun": self.not_run,
        }
        is_exact = capture.complete and not self.lacks_totals
        counts = counts if is_exact else dict.fromkeys(counts)
        rest = {name: value for name, value in shape.items() if name not in ("Verdict", *counts)}
        return {"Verdict": self.verdict(capture), **counts, **rest}

    def verdict(self, capture: Capture) -> str:
        totals = self.totals
        if not capture.complete:
            return "Incomplete"
        if self.has_failures() or self.veto or capture.exit_code not in (None, OK, NO_TESTS):
            return "Failed"
        if totals["passed"] or totals["xfailed"] or totals["xpassed"]:
            return "NotRun" if self.not_run else "Passed"
        return "NotRun" if self.collected or totals["skipped"] or self.lacks_totals else "NoTests"

    def has_failures(self) -> bool:
        return bool(self.counts["failed"] or self.totals["failed"] or self.totals["error"])

    def summarize(self, data: Any) -> str:
        verdict, words, remark = data["Verdict"], in_words(self.totals), self.remark
        if verdict == "Incomplete":
            cause = (self.why_failed or self.shortfall).partition("\n")[0]
            words = "; ".join(filter(None, [words and f"{words} so far", cause])) or "no result"
        elif verdict == "NoTests":
            words = "no test was found or selected"
        elif self.lacks_totals:
            listed = f"{self.counts['failed']:,} listed; " * bool(self.counts["failed"])
            words = f"{listed}pytest printed no totals, as with -qq"
        elif self.not_run and verdict == "NotRun" and not words:
            words = f"{self.collected:,} collected, none run"
        elif self.not_run:
            words, remark = f"{words}, {self.not_run:,} not run", ""
        if verdict == "Failed" and not self.has_failures():
            words = f"no test failed, but pytest failed the run; {words or 'none ran'}"
        veto = f" {self.veto.removesuffix('.')}." if self.veto else ""
        return f"{verdict}: {words.removesuffix('.')}.{remark}{veto}"


def without_percent(line: str) -> tuple[str, str]:
    """A line of progress, and how far the run is by the end of it, as `[ 40%]`."""
    if found := line.endswith(("]", "s")) and PERCENT.search(line, max(len(line) - 24, 0)):
        return line[: found.start()].rstrip(), found[1] or ""
    return line, ""


def in_words(totals: Counter[str]) -> str:
    return ", ".join(
        f"{totals[name]:,} {name}{'s' * (name in ('error', 'warning') and totals[name] != 1)}"
        for name in (*FIELDS, "subtests failed", "rerun", "warning")
        if totals[name]
    )


def full_name(entry: Failure) -> str:
    """A heading names no file. That of the outermost frame is the test's, unless in a fixture."""
    if entry.phase or not (entry.paths and entry.test) or "-packages" in entry.paths[0]:
        return entry.test or entry.location or ""
    name, bracket, parameters = entry.test.partition("[")
    return f"{entry.paths[0]}::{name.replace('.', '::')}{bracket}{parameters}"


def is_of_short_traceback(line: str) -> bool:
    return line.startswith(("    ", "E ", "<frozen ")) or bool(PLACE.fullmatch(line))


def as_python_prints(
    text: str, crash_line: re.Match[str] | None = None, message: str = ""
) -> list[str]:
    """A traceback in any of pytest's styles as Python would print it, which `explain` reads."""
    *earlier, last = CHAIN.split(text)
    lines = [line for part in earlier for line in one_exception(part.split("\n"))]
    if crash_line and 'File "' not in last:
        frame = f'  File "{crash_line[1]}", line {crash_line[2]}'
        return [*lines, frame, crash_line[3]]
    return lines + one_exception(last.split("\n"), message)


def one_exception(lines: list[str], message: str = "") -> list[str]:
    """The long style puts a frame's place under its source, and the short style above it."""
    if lines and lines[-1].endswith((": DocTestFailure", ": UnexpectedException")):
        return doctest_failure(lines)
    marked = [line[1:] for line in lines if line.startswith("E ") or line == "E"]
    marked = [line for line in marked if not CHAIN.match(line.lstrip())]  # a message may quote one
    is_native = any(NATIVE.match(line) for line in lines[:3])
    if is_native or not (marked or message):
        return lines
    frames, source, wants_source = [], "", False
    for line in lines:
        if wants_source and line.startswith("  "):
            frames.append(f"    {line.strip()}")
        wants_source = False
        if line.startswith(">"):
            source = line[1:].strip()
        elif place := line[:1].strip() and " = " not in line and PLACE.fullmatch(line):
            frames.append(f'  File "{place[1]}", line {place[2]}')
            wants_source = (place[3] or "").startswith("in ")
            frames += [f"    {source}"] if source and place[3] is not None else []
            source = ""
    margin = min((len(line) - len(line.lstrip()) for line in marked if line.strip()), default=0)
    return [*frames, *([line[margin:] for line in marked] or [message])]


def doctest_failure(lines: list[str]) -> list[str]:
    """At the place of the example, with what it gave, or the exception that it raised."""
    path, number, _ = lines[-1].rsplit(":", 2)
    examples = [line.partition(" ")[2].strip() for line in lines if re.match(r"\d{3,} ", line)]
    said = [line for line in lines[:-1] if not re.match(r"\d{3,}( |$)", line)]
    frame = [f'  File "{path}", line {number}', f"    {''.join(examples[-1:])}"]
    start = next((at for at, line in enumerate(said) if line.startswith("  File ")), 0)
    return [*frame, *said[start:]]


def crash_as_traceback(crash: Failure) -> list[str]:
    """The stack of the thread that crashed, or of the main one. faulthandler's is upside down."""
    stacks = re.split(r"(?m)^(?=\S)", "\n".join(crash.lines))
    stack = next((each for each in stacks if re.match(r"Current|.*MainThread", each)), stacks[-1])
    frames = [line for line in stack.split("\n") if line.startswith("  ")]
    if "most recent call first" in stack:
        frames = [re.sub(r"(\d+) in ", r"\1, in ", line) for line in reversed(frames)]
    return [*frames, crash.message]


def place_in_first_file(trace: list[str]) -> str | None:
    """For tests that are installed, so that no frame looks like the project's."""
    frames = FRAME.findall("\n".join(trace))
    places = [f"{path}:{number}" for path, number in frames if path == frames[0][0]]
    return places[-1] if places else None


def what_was_printed(lines: list[str], room: int) -> tuple[list[str], bool]:
    """Each captured part under its title, and whether any was cut. Its end tells the most."""
    parts: list[list[str]] = []
    for line in lines:
        if title := line.startswith("-") and CAPTURED.fullmatch(line):
            parts.append([f"{title[1]}:"])
        elif parts and line.strip():
            parts[-1].append(line)
    kept: list[str] = []
    for part in parts:
        start, left = len(part), room // len(parts)
        while start > 2 and left > 0:
            start -= 1
            left -= min(
                max(len(part[start]), 40), 200
            )  # a hundred short lines tell no more than 20
        gap = sum(map(lines_stood_for, part[2:start]))
        kept += part if gap < 2 else [*part[:2], f"… {gap:,} lines left out …", *part[start:]]
    return kept, len(kept) < sum(map(len, parts))


def lines_stood_for(line: str) -> int:
    gap = line.startswith("…") and re.fullmatch(r"… ([\d,]+) lines left out …", line)
    return int(gap[1].replace(",", "")) if gap else 1
