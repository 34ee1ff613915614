"""pytest's results, read from the report that it prints for people.

A session prints its progress, then sections with an entry for each failure, a short summary that
has their full names, and its totals. A test can print all of that too. So totals count only if they
fit the rest of their session and no more of it follows, and a session inside another is only text.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded, counted, gap_for

NO_TEST_RUN = re.compile(
    r"--(help|version|markers|fixtures|funcargs|fixtures-per-test|cache-show(=.*)?|looponfail)"
    r"|-[lqsvx]*[hVf][lqsvx]*"
)
SHOWS_OUTPUT = re.compile(
    r"--(capture=(no|tee-sys)|collect-?only|co|setup-(plan|only|show)|log-cli-level.*)|.*log_cli=.*"
    r"|-[lqvx]*s[lqsvx]*|-r[fE]*[sxXpPaA]\w*"
)

# The header, and the progress.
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

# The report.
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

# Lines outside the report. A veto fails a run in which no test failed.
VETO = re.compile(r"FAIL Required test coverage|ERROR: Coverage failure|Tests pass, but maximum")
CANNOT_START = re.compile(r"ERROR: (file (or directory )?)?not found: |\S*pytest\S*: error: ")
CRASH = re.compile(r"Fatal Python error: .*|Windows fatal exception: .*|\++ (Timeout) \++$")
STACK_LINE = re.compile(r"(Current t|T)hread 0x|Stack \(most|Extension modules: |~+ Stack of |  ")
# Release 0.2 stored these lines of its plug-in beside pytest's own report.
STORED_EVENT = re.compile(r'\{"event": "(running", "test|result", "outcome|finished|stopped)"')

# Tracebacks.
CHAIN = re.compile(r"(?m)^((?:The above exception was|During handling of the above) .*:)$")
PLACE = re.compile(r"(?:file )?(?![E>] )(\S.*?\.\w+)(?::|, line )(\d+)(?:: ?(in \S+|[\w.]*))?")
SHORT_TRACEBACK = re.compile(rf"    |E |<frozen |{PLACE.pattern}$")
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
        self.location: str | None = None
        self.detail: list[str] = []
        self.paths: list[str] = []  # of its frames, outermost first

    def could_be(self, listed: "Failure") -> bool:
        if not self.test:
            return bool(listed.message) and self.message.startswith(listed.message.rstrip("."))
        return listed.test.replace("::", ".").endswith(self.test.replace("::", "."))


class Session:
    """One run of pytest."""

    def __init__(self, stream: str = "", has_banner: bool = False) -> None:
        self.stream = stream  # that has its report; none until a line is surely pytest's
        self.has_banner = self.is_in_header = has_banner  # -q prints none
        self.root = ""  # the project's folder
        self.selected: int | None = None  # tests, by the header
        self.marks: Counter[str] = Counter()  # of progress: `.` is a pass
        self.percent = self.running = ""  # the last `[ 40%]`, and the test or file that runs
        self.section = self.stop = ""  # the titles between `=` and between `!`
        self.width = 0  # of its rules
        self.entry: Failure | None = None
        self.is_in_capture = False
        self.depth = 0  # of sessions that tests have printed
        # A failure may be named by -v, explained by an entry, and listed in the short summary.
        # These wait to be reported, by kind.
        self.named: dict[str, list[Failure]] = {"error": [], "failed": []}
        self.explained: dict[str, list[Failure]] = {"error": [], "failed": []}
        self.listed: dict[str, list[Failure]] = {"error": [], "failed": []}
        self.entries: Counter[str] = Counter()  # how many there were, by kind and by phase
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

    def starts_another(self, line: str) -> bool:
        """Whether another session starts here: by its banner or, as -q prints none, by progress."""
        if "= test session starts =" in line:
            return bool(BANNER.search(line))
        if self.depth or not line.endswith("%]"):
            return False
        # Under a banner, the marks after 100% are this session's: a teardown's error comes there.
        if self.section or self.totals is not None or (self.has_run_all and not self.has_banner):
            marks = without_percent(line)[0]
            return bool(marks.strip("E")) and not marks.strip(MARKS)
        return False

    def take_header(self, line: str) -> bool:
        """Whether the line is one of those under the banner."""
        if found := COLLECTED.match(line):
            numbers = {word: int(n) for n, word in re.findall(r"(\d+) ((?:de)?selected)", line)}
            collected = int(found[1] or found[2])
            self.selected = numbers.get("selected", collected - numbers.get("deselected", 0))
        elif line.startswith("rootdir: "):
            self.root = line.removeprefix("rootdir: ").partition(", ")[0]
        elif not line:
            self.is_in_header = False
        return bool(found or HEADER.match(line)) and not line.startswith(("ERROR", "Fatal"))

    def learn_root(self, test: str, path: str) -> None:
        """A test's name starts from the folder that pytest ran in, and may end an absolute path."""
        file = "/" + test.partition("::")[0]
        if re.match(r"/|\w:", path) and path.replace("\\", "/").endswith(file):
            self.root = path[: -len(file)]

    def relative(self, text: str) -> str:
        """Without the project's folder, where a place starts with it."""
        if len(self.root) < 2 or self.root not in text:
            return text
        return re.sub(rf"(^|Caused by | at ){re.escape(self.root)}[/\\](?=.*:\d)", r"\1", text)

    def fits(self, totals: Counter[str], has_bars: bool) -> bool:
        """Whether these can be its totals. They stand between bars of `=` unless it is quiet."""
        if self.has_banner and not has_bars:
            return False
        if has_bars and not self.has_banner and self.percent and not self.section:
            return "passed" not in totals or totals["passed"] == self.marks["."]
        may_be_printed = self.is_in_capture or not (self.section or self.has_run_all)
        if may_be_printed and self.selected is not None and totals["passed"] > self.selected:
            return False
        return totals["failed"] + totals["subtests failed"] >= self.entries["failed"]

    def selected_and_not_run(self, totals: Counter[str]) -> tuple[int | None, int | None]:
        """How many tests were selected, and how many of them have no outcome. None is unknown."""
        if "collected" in totals:  # --collect-only
            return totals["collected"], totals["collected"]
        selected, run = self.selected, self.tests_run(totals)
        has_no_outcome = selected and not any(totals[name] for name in FIELDS)  # --setup-only
        if not (self.stop or (self.percent and not self.has_run_all) or has_no_outcome):
            return run if selected is None else selected, 0
        return selected, None if selected is None or run is None else max(selected - run, 0)

    def tests_run(self, totals: Counter[str]) -> int | None:
        """Totals count outcomes: a test may have two, and a module skipped whole has one."""
        lacks_marks = totals["skipped"] and not self.percent
        if lacks_marks or self.marks["u"] or totals["error"] != self.entries["error"]:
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
            session.depth += session.starts_another(line) - bool(TOTALS.fullmatch(line))
            self.on_printed(record, line)
        elif line.endswith(("=", "%]")) and session.starts_another(line):
            self.on_start(record, line)
        elif " in " in line and (totals := TOTALS.fullmatch(line)):
            self.on_totals(record, line, totals)
        elif line.startswith(("=", "_", "-", "!")) and self.on_rule(record, line):
            self.ignore(record)
        elif session.totals is not None:
            self.on_stray(record, line)
        elif entry := session.entry:
            append_bounded(entry.lines, line, MOST_LINES)
            if not entry.test and CRASH_LINE.fullmatch(line):
                self.end_entry()
                session.entry = Failure("")
            self.ignore(record)
        elif not session.section:
            self.on_progress(record, line)
        elif session.section == SUMMARY:
            self.on_listed(record, line)
        elif session.section.startswith("warnings summary"):
            self.on_warning(record, line)
        else:
            self.on_stray(record, line)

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
        """A line that looks like pytest's, but that a test printed."""
        if self.session.entry and self.session.totals is None:
            append_bounded(self.session.entry.lines, line, MOST_LINES)
        else:
            self.other(record)

    def on_progress(self, record: Record, line: str) -> None:
        session = self.session
        if session.is_in_header and session.take_header(line):
            return
        text, percent = without_percent(line)
        file, _, marks = text.rpartition(" ")
        are_marks = not marks.strip(MARKS)
        if are_marks and (not file or ((percent or session.stream) and FILE.fullmatch(file))):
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

    def on_rule(self, record: Record, line: str) -> bool:
        """Takes a line with a title between bars, and says whether it was one of pytest's."""
        session = self.session
        if plugin := session.totals is None and session.stream and PLUGIN_TITLE.match(line):
            self.end_entry()
            session.section = line
            self.shows_output |= plugin[1] != "generated"
            self.other(record)
            return True
        # A test's own rules are seldom as wide as pytest's. Windows makes those one shorter.
        is_too_long_for_bars = len(line) > session.width and line[1:2] == " "
        if session.width and abs(len(line) - session.width) > 1 and not is_too_long_for_bars:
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
            if session.is_in_capture and starts_over:  # a test has printed a session's report
                session.depth = 1
                return False
        elif has_report and (starts_over or not session.is_in_capture):  # of the next session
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
                place = session.relative(place)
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
        if totals and totals.keys().isdisjoint([*FIELDS, "collected", "deselected", "warning"]):
            self.on_printed(record, line)
            return
        has_bars = bool(found[1])
        if session.totals is not None and not (totals["passed"] or totals["failed"]):
            self.end_session()  # a run with no tests has no progress to start with
            session = self.session
        elif session.totals is not None:  # of two totals, the true ones agree with the marks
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
                append_bounded(self.crash.lines, line, MOST_LINES)
                return
            self.crash_stream = "" if self.crash.lines else self.crash_stream
        if line.startswith("INTERNALERROR>"):
            self.fault = self.fault or Failure("pytest")
            append_bounded(self.fault.lines, line[len("INTERNALERROR> ") :], MOST_LINES)
        elif line.startswith("ImportError while loading conftest '"):
            self.end_session()
            self.fault = Failure(line.split("'")[1], "conftest")
        elif self.fault and self.fault.phase == "conftest" and SHORT_TRACEBACK.match(line):
            append_bounded(self.fault.lines, line, MOST_LINES)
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
        if entry.test:
            session.entries[kind] += 1
            session.entries[entry.phase] += 1
        session.explained[kind].append(entry)
        if len(session.explained[kind]) >= MOST_WAITING:
            self.report_waiting(kind)

    def explain_entry(self, entry: Failure) -> None:
        lines, entry.lines = entry.lines, []
        crash_line = None if entry.test else CRASH_LINE.fullmatch(lines.pop())
        end = next((at for at, line in enumerate(lines) if CAPTURED.match(line)), len(lines))
        start = 1 if lines and lines[0].startswith("[gw") else 0  # xdist names its worker
        trace = as_python_prints(lines[start:end], crash_line)
        if frames := frames_in(trace):
            entry.paths = [path for path, _ in frames]
            entry.location, message, detail = self.explain(trace)
            entry.location = entry.location or place_in_first_file(frames)
        else:
            message, *detail = "\n".join(trace).strip().split("\n")
        entry.message, entry.detail = message or entry.message, list(detail[:MOST_WAITING])
        if end < len(lines):
            room = max(DETAIL_ROOM - sum(map(len, detail)), LEAST_PRINTED_ROOM)
            entry.detail += self.what_was_printed(lines[end:], room)

    def what_was_printed(self, lines: list[str], room: int) -> list[str]:
        """Each captured part under its title. Where `room` is short, its end tells the most."""
        parts: list[list[str]] = []
        for line in lines:
            if title := line.startswith("-") and CAPTURED.fullmatch(line):
                parts.append([f"{title[1]}:"])
            elif parts and line.strip():
                parts[-1].append(line)
        for part in parts:
            start, left = len(part), room // len(parts)
            while start > 2 and left > 0:
                start -= 1
                left -= min(max(len(part[start]), 40), 200)  # 100 short lines tell no more than 20
            if start > 3:
                part[2:start] = gap_for(part[2:start])
                self.note("FieldLimit")
        return [line for part in parts for line in part]

    def explain_crash(self, crash: Failure) -> tuple[str | None, str, Sequence[str]]:
        """If the tests are installed, no frame looks like the project's, so the last are given."""
        trace = crash_as_traceback(crash)
        location, message, detail = self.explain(trace)
        innermost = [":".join(frame) for frame in frames_in(trace)[-3:]]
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
            location=failure.location and session.relative(failure.location),
            message=session.relative(failure.message or named.message),
            detail=[session.relative(line) for line in failure.detail],
            extra={"Subtest": named.subtest} if named.subtest else None,
        )

    def report_fault(self, test: str, location: str | None, message: str, detail: Any) -> None:
        location = location and self.session.relative(location)
        self.command_failed(f"{test}: {message}" + (f" at {location}" if location else ""))
        detail = [self.session.relative(line) for line in detail]
        self.report("error", test, location=location, message=message, detail=detail)

    def end_session(self, has_crashed: bool = False) -> None:
        session = self.session
        self.end_entry()
        for kind in session.explained:
            if session.stream and not (session.listings[kind] or session.reported[kind]):
                session.listed[kind] = session.named[kind]
            self.report_waiting(kind)
        if fault := self.fault:
            trace = as_python_prints(fault.lines, message=fault.message)
            location, message, detail = self.explain(trace)
            location = location or place_in_first_file(frames_in(trace))
            self.report_fault(fault.test, location, message or fault.message, detail)
        if self.crash and (has_crashed or not session.has_ended):
            self.report_fault(session.running or "pytest", *self.explain_crash(self.crash))
        # After a session, marks alone are some other program's dots.
        if session.stream or (session.marks and not self.sessions):
            self.count(session)
        self.session, self.fault, self.crash = Session(), None, None

    def count(self, session: Session) -> None:
        self.sessions += 1
        if STOP_ON_REQUEST.search(session.stop) and not session.has_run_all:
            self.stop_early("Not all tests ran: pytest stopped at a failure.")
        if (totals := session.totals) is None:
            marks, self.lacks_totals = session.marks, True
            failed = max(marks["F"], session.reported["failed"])
            self.totals += Counter(failed=failed, error=marks["E"], passed=marks["."])
            if not session.has_ended:
                place = f" in {session.running}" if session.running and not session.section else ""
                self.shortfall = self.shortfall or f"pytest ended{place} without its totals"
            return
        self.totals += totals
        self.end_run(in_words(totals) or "no tests")
        self.shows_output |= "collected" in totals
        selected, not_run = session.selected_and_not_run(totals)
        self.collected, self.not_run = plus(self.collected, selected), plus(self.not_run, not_run)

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
        data = super().parse(capture)
        outcomes = {field: self.totals[outcome] for outcome, field in FIELDS.items()}
        counts = {"Collected": self.collected, **outcomes, "NotRun": self.not_run}
        if self.lacks_totals or not capture.complete:
            counts = dict.fromkeys(counts)
        first = {"Verdict": self.verdict(capture), **counts}
        return first | {name: value for name, value in data.items() if name not in first}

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
            listed = f"{self.counts['failed']:,} listed; " if self.counts["failed"] else ""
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
        counted(count, name) if name in ("error", "warning") else f"{count:,} {name}"
        for name in (*FIELDS, "subtests failed", "rerun", "warning")
        if (count := totals[name])
    )


def plus(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second


def full_name(entry: Failure) -> str:
    """A heading names no file. That of the outermost frame is the test's, unless in a fixture."""
    if entry.phase or not (entry.paths and entry.test) or "-packages" in entry.paths[0]:
        return entry.test or entry.location or ""
    name, bracket, parameters = entry.test.partition("[")
    return f"{entry.paths[0]}::{name.replace('.', '::')}{bracket}{parameters}"


def as_python_prints(
    lines: list[str], crash_line: re.Match[str] | None = None, message: str = ""
) -> list[str]:
    """A traceback in any of pytest's styles as Python would print it, which `explain` reads."""
    *earlier, last = CHAIN.split("\n".join(lines))
    trace = [line for part in earlier for line in one_exception(part.split("\n"))]
    if crash_line and 'File "' not in last:
        return [*trace, f'  File "{crash_line[1]}", line {crash_line[2]}', crash_line[3]]
    return trace + one_exception(last.split("\n"), message)


def one_exception(lines: list[str], message: str = "") -> list[str]:
    """The long style puts a frame's place under its source, and the short style above it."""
    if lines and lines[-1].endswith((": DocTestFailure", ": UnexpectedException")):
        return doctest_failure(lines)
    marked = [line[1:] for line in lines if line.startswith("E ") or line == "E"]
    marked = [line for line in marked if not CHAIN.match(line.lstrip())]  # a message may quote one
    if not (marked or message) or any(map(NATIVE.match, lines[:3])):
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


def frames_in(trace: list[str]) -> list[tuple[str, str]]:
    return FRAME.findall("\n".join(trace))


def place_in_first_file(frames: list[tuple[str, str]]) -> str | None:
    """For tests that are installed, so that no frame looks like the project's."""
    return next((f"{path}:{line}" for path, line in frames[::-1] if path == frames[0][0]), None)
