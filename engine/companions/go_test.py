"""`go test`, read from its text, with or without -v, or from its JSON events.

Both forms tell the same story of each test binary: tests start, log and end, and then go gives
the package's verdict. A package that crashed or did not build leaves no count.
"""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise, takewhile
from typing import Any, NamedTuple

from engine import Capture, Record, TestReport, Unsupported, counted, gap_for

NO_REPORT = re.compile(r"--?(test\.)?(list|c|n|x|h|help)(=.*)?")
ASKS_FOR_OUTPUT = re.compile(r"--?(test\.)?(bench|fuzz|cover\w*)(=.*)?")
# The harness does not start a new line after a test that printed half of one.
HARNESS = re.compile(
    r"=== (RUN|PAUSE|CONT|NAME)(?= |$) *(\S*)$|--- (PASS|FAIL|SKIP): (\S+)(?: \([-\d.]+ ?s\w*\))?$"
)
PACKAGE = re.compile(r"(ok |FAIL|\? )\s+(\S+)\s+([\d.]+s\b|\(cached\)|\[(?:\w+ failed|no test f))")
EVENT = re.compile(r'\{(?:"\w+": ?"[^"]*", ?)*"Action": ?"[a-z-]+"[,}]')
ACTIONS = {"run", "pause", "pass", "fail", "skip"}
COMPILER = re.compile(r"(?:vet: )?((?:[A-Za-z]:)?[^\s:]+\.\w+:\d+):\d+: (?!.* \([a-z]+\)$)(.*)")
ENTRY = re.compile(r" {4}((?:[A-Za-z]:)?[^\s:]+\.go):(\d{1,9}):(?: (.*)|$)")  # of a test's log
CRASH = ("panic: ", "fatal error: ")
RACE = "WARNING: DATA RACE"
# Go does not mark which entries of a test's log are failures, so their words have to tell.
COMPARISON = re.compile(r"(?i)\b(want|got\b|expect|unexpect|should|mismatch)")
COMPLAINT = re.compile(r"(?i)\b(fail|fatal|err|refus|wrong|bad\b|invalid|missing|(can)?not\b)")
CLEAN_UP = re.compile(r"(?i)clean(ing|ed)?[ -]?up|tear(ing)? ?down|^(defer|(clos|stopp|remov)ing)")
PRINTED = "Printed before, by this test or another:"
PRINTED_LINES = 8
GAP = re.compile(r"… [\d,]+ lines? left out …")
SHORT_LOG = 30  # lines, which are never folded
MOST_LINES = 2000  # of one log, while its test runs
MOST_HELD = 1000  # failures that wait for their package's name; lines of one build
MOST_BUILDS = 100
MOST_BEFORE_STACK = 100  # lines of a panic's message
KEPT_ALIKE = 2  # of the entries from one place, the first and the last so many

Placed = tuple[re.Match[str], list[str]]  # an entry's place, and its lines


class Failure(NamedTuple):
    test: str
    log: list[str]
    printed: list[str]  # without -v, what came before its verdict


class Binary:
    """The run of one package's tests."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name  # the text gives it only at the end
        self.is_json = name is not None
        self.is_marked = False  # since Go 1.20, no test's printing can pass for a JSON event
        self.missed_event = False  # before that, half a line hides the events that follow it
        self.is_verbose = self.is_json
        self.counts: Counter[str] = Counter()
        self.running: dict[str, int] = {}  # `shop` and `shop_test` may each have a test of one name
        self.logs: dict[str, list[str]] = {}
        self.speaker = self.last_passed = ""
        self.alone = ""  # the test that is not parallel and has not ended
        self.failures: list[Failure] = []
        self.printed: list[str] = []  # before the last failure that is no subtest
        self.open_logs: list[list[str]] = []  # without -v, a log follows its verdict; by depth
        self.loose: deque[str] = deque(maxlen=200)  # the last lines of no known test
        self.crash: list[Record] = []  # from `panic:` on
        self.has_stack = False  # which shows the crash to be a real one
        self.closing = ""  # the harness's last word, PASS or FAIL
        self.doubt = ""

    def take(self, action: str, test: str, depth: int = 0) -> bool:
        """Follow one word of the harness. False if it fits no test, so that a test printed it."""
        if action == "run":
            if "/" not in test:
                if self.alone:
                    self.doubt = f"{test} began inside {self.alone}. Does that print such lines?"
                self.alone = test
            self.running[test] = self.running.get(test, 0) + 1
            self.speaker, self.is_verbose, self.closing, self.open_logs = test, True, "", []
        elif action in ("cont", "name"):
            self.speaker = test
        elif action == "pause":
            self.alone = "" if test == self.alone else self.alone
        elif test in self.running:
            self.end(action, test, depth)
        elif action == "fail" and test == self.last_passed:
            self.doubt = f"{test} ended twice. Does it print what the harness does?"
        elif action == "fail" and not (self.running or self.is_json) and ("/" in test or not depth):
            self.is_verbose = False
            self.end(action, test, depth)
        else:
            return False
        return True

    def end(self, action: str, test: str, depth: int) -> None:
        if (twins := self.running.pop(test, 0)) > 1:
            self.running[test] = twins - 1
        if test == self.alone:
            self.alone = ""
        self.counts[action] += 1
        log = self.logs.pop(test, [])
        if twins > 1:
            log, self.logs[test] = parted(log) if action == "fail" else ([], log)
        self.last_passed = "" if action == "fail" else test
        self.open_logs[depth:] = [log]
        if action == "fail":
            if not depth and not self.is_verbose:
                loose = list(self.loose)
                self.printed = loose if RACE in loose else loose[-PRINTED_LINES:]
            self.failures.append(Failure(test, log, self.printed))
            self.closing = ""
        self.loose.clear()

    def log_for(self, text: str) -> tuple[list[str] | None, str]:
        """The log that a printed line belongs to, and the line as -v would indent it."""
        if self.speaker in self.running:
            return self.logs.setdefault(self.speaker, []), text
        if self.open_logs:
            words = text.lstrip(" \t")
            indent = len(text[: len(text) - len(words)].expandtabs(4))
            if depth := min(indent // 4, len(self.open_logs)):
                return self.open_logs[depth - 1], " " * (indent - 4 * depth + 4) + words
            if self.failures and self.failures[-1].test.startswith("Example"):
                return self.open_logs[0], text  # its `got:` and `want:` are not indented
            self.open_logs = []
        return None, text

    def verdict_in(self, text: str) -> re.Match[str] | None:
        """A package cannot pass while one of its tests runs, so that test printed the line."""
        return None if self.running and text[0] == "o" else PACKAGE.match(text)

    def has_ended_early(self) -> bool:
        return bool(self.running or self.crash or not (self.closing or self.is_json))

    def parents(self) -> set[str]:
        """The tests that have a subtest among the failures."""
        names = [test.split("/") for test, _, _ in self.failures]
        return {"/".join(parts[:end]) for parts in names for end in range(1, len(parts))}


def parted(log: list[str]) -> tuple[list[str], list[str]]:
    """Two tests of one name share a log, but not a file: the first file's lines, and the rest."""
    files: dict[str, list[str]] = {}
    file = ""
    for line in log:
        file = place[1] if (place := re.match(r" +(\S+_test\.go):\d+: ", line)) else file
        files.setdefault(file, []).append(line)
    printed = files.pop("", [])
    first, *others = list(files.values()) or [[]]
    return [*printed, *first], [line for lines in others for line in lines]


class GoTest(TestReport):
    """Results of `go test`. A subtest counts as a test, as its parent does."""

    command = ("go", "test")
    recognized_by = (
        r"ok  \s*\S+\s+(?:[\d.]+s\b|\(cached\))"
        r"|FAIL\t\S+\s(?:[\d.]+s$|\[\w+ failed\])"
        r"|--- FAIL: \S+ \([\d.]+s\)$"
        r"|=== RUN   \S+$"
        r'|\{(?:"\w+":"[^"]*",)?"Action":"(?:start|run|output|build-output)"'
    )
    success_codes = (0, 1)
    changes_form = True
    short_form = False
    long_records = "shorten"

    def __init__(self) -> None:
        # For the text, by stream. For events, by a space and the package, which may be `stdout`.
        self.binaries: dict[str, Binary] = {}
        self.packages: Counter[str] = Counter()  # by verdict
        self.has_ended_package = self.fails_fast = False
        self.lacks_passes = False  # without -v, go names no test that passed or was skipped
        self.not_built = ""  # the first such package
        # The compiler's lines, by package. The last are still coming on the stream `building`.
        self.compiled: list[tuple[str, list[Record]]] = []
        self.building = ""

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("-args")] if "-args" in args else args:
            if NO_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, go prints no test results to read. Leave it out.")
            if ASKS_FOR_OUTPUT.fullmatch(word):
                self.shows_output = True
                self.note("ArgumentIgnored")
            self.fails_fast |= bool(re.fullmatch(r"--?(test\.)?failfast(=true)?", word))
        first = args[0] if args else ""
        lead = 2 if first == "-C" else 1 if first.startswith("-C=") else 0  # -C must come first
        return [*self.command, *args[:lead], "-json", *args[lead:]]

    def on_record(self, record: Record) -> None:
        text = record.tidy
        if text[:1] != "{" or not EVENT.match(text):
            self.on_line(self.binary(record.stream), record, text)
        elif (event := record.json) is None:
            self.unrecognized(record)
        else:
            self.on_event(record, event)

    def binary(self, key: str, name: str | None = None) -> Binary:
        return self.binaries.get(key) or self.binaries.setdefault(key, Binary(name))

    def on_event(self, record: Record, event: dict[str, Any]) -> None:
        action, name, test = event.get("Action"), event.get("Package", ""), event.get("Test", "")
        if action == "build-output":
            for text in event["Output"].splitlines():
                self.on_line(self.binary(record.stream), Record(record.stream, text), text)
        elif action == "output":
            binary = self.binary(f" {name}", name)
            if not binary.missed_event:
                binary.speaker = test if not test or test in binary.running else binary.alone
            line = Record(record.stream, event["Output"].rstrip("\r\n"))
            self.on_line(binary, line, line.tidy)
        elif action == "start":
            self.binary(f" {name}", name).is_marked = True
        elif action in ACTIONS and "Test" in event:
            binary = self.binary(f" {name}", name)
            binary.missed_event = False
            binary.take(action, test)
            binary.open_logs = []
        elif action in ACTIONS and (ended := self.binaries.pop(f" {name}", None)):
            self.end_package(ended, action == "fail")
        self.ignore(record)

    def on_line(self, binary: Binary, record: Record, text: str) -> None:
        if not text:
            return
        if ("=== " in text or "--- " in text) and self.on_harness(binary, record, text):
            self.building = ""
        elif text.startswith(("ok ", "FAIL", "? ")) and (found := binary.verdict_in(text)):
            self.on_verdict(binary, record, found)
            if "coverage: " in text:
                self.shows_output = True
                self.other(record)
                return
        elif text in ("PASS", "FAIL") and not binary.running.get(binary.speaker):
            self.dismiss_crash(binary)
            binary.closing, binary.open_logs = text, []
        elif not self.on_printed(binary, record, text):
            self.other(record)
            return
        if record.stream == "stdout":
            self.for_people(text)

    def on_harness(self, binary: Binary, record: Record, text: str) -> bool:
        if not (found := HARNESS.search(text)):
            return False
        action, test = (found[1], found[2]) if found[1] else (found[3], found[4])
        before = text[: found.start()]
        is_missed = bool(before.strip())
        if binary.crash:
            self.dismiss_crash(binary)
        if binary.is_json and (binary.is_marked or not (is_missed or binary.missed_event)):
            return not is_missed  # an event says the same
        if binary.is_json and not (is_missed or before):
            return True
        if is_missed:
            self.on_printed(binary, record, before)
        depth = 0 if is_missed else len(before.expandtabs(4)) // 4
        if not binary.take(action.lower(), test, depth):
            return False
        binary.missed_event = binary.is_json
        if action == "FAIL":
            self.ignore(record)
        if len(binary.failures) > MOST_HELD:
            self.report_failures(binary, MOST_HELD // 2)
        return True

    def on_printed(self, binary: Binary, record: Record, text: str) -> bool:
        """Whether the line is part of a test's log, a crash or the compiler's report."""
        if binary.crash or text.startswith(CRASH):
            binary.has_stack |= text.startswith("goroutine ")
            if len(binary.crash) < MOST_LINES:
                binary.crash.append(record)
            if len(binary.crash) > MOST_BEFORE_STACK and not binary.has_stack:
                self.dismiss_crash(binary)
            return True
        log, line = binary.log_for(text)
        if log is not None:
            log.append(line)
            if len(log) > MOST_LINES:
                log[:] = self.folded(log)
            return True
        if not binary.is_json and self.on_compiler(record, text):
            return True
        if text.endswith("FAIL") and binary.failures:  # after half a line
            binary.closing = "FAIL"
        elif "go test" in text:  # a task runner says what it starts
            binary.loose.clear()
            self.fails_fast |= " -failfast" in text
        elif not text.startswith("go: "):
            binary.loose.append(text)
            self.shows_output |= text.startswith("Benchmark")
        return False

    def dismiss_crash(self, binary: Binary) -> None:
        """The run goes on, so a test or another tool only printed what looked like a crash."""
        for record in binary.crash:
            if binary.speaker in binary.running:
                binary.logs.setdefault(binary.speaker, []).append(record.tidy)
            else:
                self.other(record)
        binary.crash, binary.has_stack = [], False

    def on_compiler(self, record: Record, text: str) -> bool:
        """The lines are held, since only a later one tells `go test`'s from `go vet`'s."""
        heading = re.fullmatch(r"# \[?([^\s\]]+)\]?(?: \[\S+\])?", text)
        name, lines = self.compiled[-1] if self.building == record.stream else ("", [])
        is_error = COMPILER.match(text)
        goes_on = is_error or text[:1] == "\t" or (name and len(lines) == 1)
        if goes_on and not heading and 0 < len(lines) < MOST_HELD:
            lines.append(record)
        elif (heading or is_error) and len(self.compiled) < MOST_BUILDS:
            self.compiled.append((heading[1] if heading else "", [record]))
            self.building = record.stream
        else:
            self.building = ""
        return bool(self.building)

    def on_verdict(self, binary: Binary, record: Record, found: re.Match[str]) -> None:
        verdict, name, remark = found.groups()
        self.ignore(record)
        if remark.endswith("failed"):
            self.not_built = self.not_built or name
            self.binaries.pop(f" {name}", None)
        elif not binary.is_json:
            binary.name = name
            binary.is_verbose |= "[no test" in found.string
            self.building = ""
            self.end_package(self.binaries.pop(record.stream), verdict == "FAIL")

    def end_package(self, binary: Binary, failed: bool) -> None:
        counts = binary.counts
        if failed and (binary.has_ended_early() or not counts["fail"]):
            self.report_early_end(binary)
        elif binary.doubt and binary.closing == "PASS" and not failed:
            # Its tests ran tests of their own. None of its own failed, but no more is known.
            counts, binary.failures, binary.is_verbose = Counter(), [], False
        elif binary.doubt or binary.running or (counts["fail"] and not failed):
            contradiction = f"The results of {binary.name} contradict each other."
            self.unrecognized(binary.doubt or contradiction)
        self.report_failures(binary)
        self.add_totals(passed=counts["pass"], failed=counts["fail"], skipped=counts["skip"])
        self.has_ended_package = True
        self.lacks_passes |= not binary.is_verbose
        if counts or failed or not binary.is_verbose:
            self.packages["failed" if failed else "passed"] += 1

    def report_failures(self, binary: Binary, count: int | None = None) -> None:
        """A parent fails with its subtest, and is listed only if it has something to add."""
        parents = binary.parents()
        for test, log, printed in binary.failures[:count]:
            if test not in parents or any(map(ENTRY.search, log)):
                detail = [*self.folded(log), *([PRINTED, *printed] if printed else [])]
                self.report("failed", test, detail=detail, extra={"Package": binary.name})
        del binary.failures[:count]

    def report_early_end(self, binary: Binary) -> None:
        """Name the test in which the binary crashed, exited or hung, as far as that is known."""
        test = binary.speaker if binary.speaker in binary.running else binary.alone
        log, crash = binary.logs.get(test, []), [record.tidy for record in binary.crash]
        if not crash:
            location, detail = None, self.folded(log) or [*binary.loose][-10:]
            words = [line for line in detail if line.strip() and "exit status " not in line]
            how = "ended early" if binary.has_ended_early() else "failed, though no test did"
            message = ": ".join([f"The test binary {how}", *map(str.strip, words[-1:])])
            detail = [line for line in detail if line not in words[-1:]]
        else:
            parents = binary.parents()
            leaves = [failure for failure in binary.failures if failure.test not in parents]
            if " [recovered" in crash[0] and leaves:  # the harness failed that test first
                test, log, _ = leaves[-1]
                binary.failures.remove(leaves[-1])
                binary.failures = [each for each in binary.failures if each.log or each in leaves]
            frames = own_frames(crash)
            if named := re.search(r"\.(Test\w*)\S* \S+_test\.go:", "\n".join(frames)):
                test = test if test.partition("/")[0] == named[1] else named[1]
            message = crash[0].partition(" [recovered")[0]
            location = frames[0].partition(" ")[2] if frames else None
            rest = takewhile(lambda line: not line.startswith("goroutine "), crash[1:])
            detail = [line for line in rest if line.strip() not in ("", message)]
            detail += [*self.folded(log), *frames]
            later = f"later tests of {binary.name}" if binary.name else "later tests"
            self.command_failed(f"{test or 'A test'} crashed, so {later} did not run: {message}")
        test, extra = test or binary.name or "go test", {"Package": binary.name}
        self.report("error", test, location=location, message=message, detail=detail, extra=extra)

    def report_builds(self) -> None:
        """Each error of the compiler; where it gave none, as for a link, what the package said."""
        errors = [
            (name or self.not_built, error)
            for name, records in self.compiled
            for error in split_before(COMPILER.match, (each.tidy for each in records[bool(name) :]))
            if not re.match(r"\S+: (warning|note): ", error[0])  # of cgo
        ]
        for name, (first, *detail) in errors or [(self.not_built, ["It did not build."])]:
            place, message = found.groups() if (found := COMPILER.match(first)) else (None, first)
            extra = {"Package": name}
            self.report("error", name, location=place, message=message, detail=detail, extra=extra)

    def folded(self, log: list[str]) -> list[str]:
        """A long log keeps the first and last entries from each place, and so its one failure."""
        if len(log) <= SHORT_LOG:
            return log
        entries = entries_in(log)
        kinds = [kind_of(entry[0]) for entry in entries]
        sizes, seen = Counter(kinds), Counter[str]()
        kept, left_out = list[str](), list[str]()
        for kind, entry in zip(kinds, entries, strict=True):
            seen[kind] += 1
            if GAP.fullmatch(entry[0]) or KEPT_ALIKE < seen[kind] <= sizes[kind] - KEPT_ALIKE:
                left_out += entry
            else:
                kept += [*gap_for(left_out), *entry]
                left_out = []
        if len(kept) > MOST_LINES // 2:
            middle = slice(MOST_LINES // 4, -MOST_LINES // 4)
            kept[middle] = gap_for(kept[middle])
        if kept != log:
            self.note("FieldLimit")
        return kept

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        entries = entries_in(lines)
        placed = [(found, entry) for entry in entries if (found := ENTRY.match(entry[0]))]
        if not placed:
            if lines[:1] == ["got:"]:  # of an example
                return None, "\n".join(lines[:4]), lines[4:]
            return None, next(filter(COMPLAINT.search, reversed(lines)), "failed"), lines
        found, chosen = placed[0] if len(placed) == 1 else likeliest_failure(placed)
        words = [found[3] or "", *(line.strip() for line in chosen[1:])]
        words = [line for line in words if not line.startswith(("Error Trace:", "Test:"))]
        rest = [line for entry in entries if entry is not chosen for line in entry]
        return f"{found[1]}:{found[2]}", "\n".join(words).strip(), rest

    def parse(self, capture: Capture) -> dict[str, Any]:
        for binary in self.binaries.values():
            self.end_without_verdict(binary, capture)
        if self.not_built:
            self.report_builds()
        else:  # they were `go vet`'s, say
            for record in chain.from_iterable(records for _, records in self.compiled):
                self.other(record)
        if capture.exit_code is None and capture.complete and not self.has_ended_package:
            self.unrecognized("There is no result of `go test`.")
        if self.fails_fast and self.counts["failed"]:
            self.stop_early("Not all tests ran: -failfast.")
        data = super().parse(capture)
        if self.lacks_passes:
            data |= {"Passed": None, "Skipped": None}
            if data["Complete"] and not data["Failed"]:
                data["Verdict"] = "Passed"
        return data

    def end_without_verdict(self, binary: Binary, capture: Capture) -> None:
        """The output was cut short, or is that of a test binary that go did not start."""
        has_begun = binary.counts or binary.running or binary.is_json
        if not (has_begun and binary.has_stack):
            self.dismiss_crash(binary)
        if not has_begun:
            return
        if binary.closing and not (binary.is_json and binary.name):
            self.end_package(binary, binary.closing == "FAIL")
        else:
            if binary.crash or binary.running:
                self.report_early_end(binary)
            self.report_failures(binary)
            self.add_totals(passed=binary.counts["pass"], failed=binary.counts["fail"])
            if capture.complete:
                self.unrecognized(f"The results of {binary.name or 'a package'} have no end.")

    def summarize(self, data: Any) -> str:
        if not (self.lacks_passes and data["Complete"]):
            return super().summarize(data)
        packages = counted(self.packages.total(), "package")
        if not data["Failed"]:
            return f"Passed: {packages}."
        failed = f"{data['Failed']:,} failed, in {self.packages['failed']:,} of {packages}"
        return f"Failed: {failed}.{self.remark}"


def split_before(is_start: Callable[[str], object], lines: Iterable[str]) -> list[list[str]]:
    parts: list[list[str]] = []
    for line in lines:
        if not parts or is_start(line):
            parts.append([])
        parts[-1].append(line)
    return parts


def entries_in(log: list[str]) -> list[list[str]]:
    """An entry is a line and those that are indented under it. It may start after half a line."""
    lines = []
    for line in log:
        start = found.start() if line[:1] != " " and (found := ENTRY.search(line)) else 0
        lines += [line[:start], line[start:]] if start else [line]
    return split_before(lambda line: not line.startswith(" " * 8), lines)


def kind_of(line: str) -> str:
    """The place that logged it, or of a printed line its words."""
    return f"{found[1]}:{found[2]}" if (found := ENTRY.match(line)) else re.sub(r"\d+", "", line)


def likeliest_failure(placed: list[Placed]) -> Placed:
    """Of equals, the lowest in its file: a deferred call logs after `t.Fatal`, but stands above."""
    sizes = Counter(kind_of(entry[0]) for _, entry in placed)

    def rank(found: re.Match[str]) -> tuple[int, bool, int]:
        is_routine = sizes[kind_of(found.string)] >= 2 * KEPT_ALIKE
        likeness = likeness_to_failure(found[3]) - (2 if is_routine else 0)
        return likeness, found[1].endswith("_test.go"), int(found[2])

    return max(reversed(placed), key=lambda each: rank(each[0]))


def likeness_to_failure(words: str | None) -> int:
    """An entry with no words on its first line is an assertion library's."""
    if not words or COMPARISON.search(words):
        return 3
    return (2 if COMPLAINT.search(words) else 0) - (2 if CLEAN_UP.search(words) else 0)


def own_frames(trace: list[str]) -> list[str]:
    """Each function and its place, on one line, without those of Go and of other modules."""
    frames = [
        (function.rpartition("(")[0] or function.split()[2], found[1])
        for function, place in pairwise(trace)
        if (found := re.match(r"\t(.+\.go:\d+)", place))
        and (function.endswith(")") or function.startswith("created by "))
    ]
    # The library's folder is known by the frames of these packages. Under -trimpath it has no name.
    roots = {
        place.rpartition(f"{package}/")[0]
        for name, place in frames
        if (package := name.partition(".")[0]) in ("testing", "runtime")
    }
    library = (*filter(None, roots), "testing/", "runtime/", "_testmain.go")
    own = (frame for frame in frames if not frame[1].startswith(library))
    return [f"{name} {place}" for name, place in own if "/pkg/mod/" not in place]
