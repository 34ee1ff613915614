"""`go test`, read from its JSON events. A package that crashed or did not build leaves no count."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from engine import Capture, Record, TestReport, Unsupported

OTHER_REPORT = re.compile(r"--?(test\.)?(json|bench|fuzz|list|c|n|x|h|help)(=.*)?")
COVERAGE = re.compile(r"--?cover\w*(=.*)?")
# What -json adds to a run without -v.
VERBOSE_LINE = re.compile(r"=== (RUN|PAUSE|CONT|NAME) | *--- (PASS|SKIP): |PASS$")
# Before Go 1.20, such a line is no event if a test has printed text with no newline before it.
MISSED_EVENT = re.compile(r"(?:=== (RUN|PAUSE) +(\S+)|--- (PASS|FAIL|SKIP): (\S+) \(\S+\))\n")
NOT_BUILT = re.compile(r"FAIL\t(\S+) \[\w+ failed\]")
PLACE = re.compile(r" *(\S+\.go:\d+)(?::\d+)?:(?: (.*))?")
CRASH = ("panic: ", "fatal error: ")
PACKAGE_VERDICTS = ("FAIL", "ok ", "? ")
# Go does not mark which entries of a test's log are failures, so their words have to tell.
COMPLAINT = re.compile(r"(?i)\b(want|got|expect|unexpect|should|fail|err|mismatch|refus|not\b)")
OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
BUILD = ""  # the name under which the compiler's lines are held
MOST_LOG_LINES = 20_000  # of one test; a longer log is shown to people even if the test passes


class Package:
    def __init__(self) -> None:
        self.running: dict[str, list[str]] = {}  # each test's log, which a pass would hide
        self.alone = ""  # the test that is not parallel and has not ended
        self.last_failed = self.last_ended = ""
        self.is_marked = (
            False  # since Go 1.20, the harness marks its lines, and "start" comes first
        )
        self.speaker = ""  # after a missed event, whose output follows; go names another test

    def missed_event(self, text: str) -> re.Match[str] | None:
        """The harness's words at the end of a test's line, or the verdicts of subtests under it."""
        if self.is_marked or text.startswith(("=== ", "--- ")):
            return None
        found = MISSED_EVENT.search(text)
        if found and (self.speaker or text[: found.start()].strip()):
            return found if found[1] or found[4] in self.running else None
        return None


class GoTest(TestReport):
    """Results of `go test`. A subtest counts as a test, as its parent does."""

    command = ("go", "test")
    changes_form = True
    short_form = False
    record_limit = 1 << 20

    def __init__(self) -> None:
        self.packages: dict[str, Package] = {}
        self.totals = dict.fromkeys(OUTCOMES.values(), 0)
        self.not_built = ""
        self.verbose = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args[: args.index("-args")] if "-args" in args else args:
            if OTHER_REPORT.fullmatch(word):
                raise Unsupported(f"With {word}, go prints no test results to read. Leave it out.")
            if COVERAGE.fullmatch(word):
                self.note("ArgumentIgnored")
            self.verbose |= bool(re.fullmatch(r"--?(test\.)?v(=true)?", word))
        first = args[0] if args else ""
        lead = 2 if first == "-C" else first.startswith("-C=")  # -C must be the first flag
        return [*self.command, *args[:lead], "-json", *args[lead:]]

    def on_record(self, record: Record) -> None:
        if record.stream == "stderr":
            self.hold(BUILD, record.plain)
        elif isinstance(event := record.json, dict) and "Action" in event:
            self.on_event(event)
        elif found := NOT_BUILT.fullmatch(record.text):  # before Go 1.24, this is not JSON
            self.not_built = self.not_built or found[1]
            self.other(record)
        elif record.text not in ("FAIL", ""):
            self.unrecognized(record)

    def on_event(self, event: dict[str, Any]) -> None:
        action, name, test = event["Action"], event.get("Package"), event.get("Test")
        if name is None:
            if action == "build-output":
                self.hold(BUILD, event["Output"])
                self.for_people(event["Output"])
            return
        package = self.packages.get(name) or self.packages.setdefault(name, Package())
        if action == "output":
            self.on_output(name, package, test or "", event["Output"])
            return
        package.speaker = ""
        if action == "start":
            package.is_marked = True
        elif action == "run" and test:
            if "/" not in test:
                if package.alone:  # before Go 1.20, a test's printing can pass for an event
                    self.unrecognized(f"{test} began inside {package.alone}, which printed it.")
                package.alone = test
            package.running[test] = []
        elif action == "pause" and test == package.alone:
            package.alone = ""
        elif action in OUTCOMES and not test:
            self.end_package(name, self.packages.pop(name), action == "fail")
        elif action in OUTCOMES and test in package.running:
            self.end_test(name, package, test, OUTCOMES[action])
        elif action == "fail" and test == package.last_ended != package.last_failed:
            self.unrecognized(f"{test} ended twice. Does it print what the harness does?")

    def on_output(self, name: str, package: Package, test: str, text: str) -> None:
        test = package.speaker or test
        if missed := package.missed_event(text):
            if printed := text[: missed.start()].rstrip():
                self.on_printed(name, package, test, printed + "\n")
            action, test = filter(None, missed.groups())
            package.speaker = ""
            self.on_output(name, package, test, missed[0])
            self.on_event({"Action": action.lower(), "Package": name, "Test": test})
            package.speaker = test
        elif not VERBOSE_LINE.match(text):
            self.on_printed(name, package, test, text)
        elif self.verbose:
            self.for_people(text)

    def on_printed(self, name: str, package: Package, test: str, text: str) -> None:
        if test and test not in package.running:  # a test printed the name of another
            test = package.alone
        if test in package.running:
            self.on_test_output(name, test, package.running[test], text)
            return
        self.for_people(text)
        if found := NOT_BUILT.match(text):
            self.not_built = self.not_built or found[1]
        elif not text.startswith(PACKAGE_VERDICTS):
            self.hold(f"{name} ", text)

    def on_test_output(self, name: str, test: str, log: list[str], text: str) -> None:
        """Without -v, go shows a test's log only under the line that says it failed."""
        if text.lstrip().startswith(f"--- FAIL: {test} "):
            log.insert(0, text)
        else:
            self.hold(f"{name} {test}", text)
            log.append(text)
            if text.startswith("    ") and not self.verbose and len(log) <= MOST_LOG_LINES:
                return
        self.for_people("".join(log))
        log.clear()

    def end_test(self, name: str, package: Package, test: str, outcome: Any) -> None:
        del package.running[test]
        package.last_ended = test
        if test == package.alone:
            package.alone = ""
        self.totals[outcome] += 1
        lines = self.held.pop(f"{name} {test}", None)
        if outcome != "failed":
            return
        printed = list(lines or ())
        crash = next((line for line in printed if line.startswith(CRASH)), None)
        if crash and any(line.startswith("goroutine ") for line in printed):
            outcome, crash = "error", crash.partition(" [recovered")[0]  # so it is listed first
            self.command_failed(f"{test} crashed, so later tests of {name} did not run: {crash}")
        # A parent fails with its subtest, and is listed only if it has something to add.
        if (
            crash
            or not package.last_failed.startswith(f"{test}/")
            or any(map(PLACE.match, printed))
        ):
            self.report(outcome, test, detail=printed, extra={"Package": name})
        package.last_failed = test

    def end_package(self, name: str, package: Package, failed: bool) -> None:
        tests = [*package.running, ""]
        printed = [line for test in tests for line in self.held.pop(f"{name} {test}", ())]
        if failed and (package.running or not (package.last_failed or self.not_built)):
            detail = printed or ["The test binary exited, and printed nothing."]
            self.report("error", package.alone or name, detail=detail, extra={"Package": name})
        elif package.running or (package.last_failed and not failed):
            self.unrecognized(
                f"The events of {name} contradict each other. Does a test print them?"
            )

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        for index, line in enumerate(lines):
            if line.startswith(CRASH):
                frames = own_frames(lines[index:])
                location = frames[0].rpartition(" ")[2] if frames else None
                return location, line.partition(" [recovered")[0], [*lines[:index], *frames]
        places = [(at, found) for at, line in enumerate(lines) if (found := PLACE.fullmatch(line))]
        if not places:
            return None, "\n".join(lines[:4]), lines[4:]
        start, found = places[0]  # of a compiler's lines, the first is the cause
        if lines[start].startswith(" "):  # of a test's log, the last that complains
            complaints = ((at, found) for at, found in places[::-1] if is_complaint(found[2]))
            start, found = next(complaints, places[-1]) if len(places) > 1 else places[0]
        end = start + 1
        while end < len(lines) and lines[end].startswith(" " * 8):
            end += 1
        words = [found[2] or "", *(line.strip() for line in lines[start + 1 : end])]
        message = "\n".join(
            each for each in words if not each.startswith(("Error Trace:", "Test:"))
        )
        return found[1], message.strip(), lines[:start] + lines[end:]

    def parse(self, capture: Capture) -> dict[str, Any]:
        if self.not_built:
            detail = [line for line in self.held.get(BUILD, ()) if not line.startswith("# ")]
            self.report("error", self.not_built, detail=detail, extra={"Package": self.not_built})
        if self.packages and capture.complete:
            self.unrecognized(f"The events of {next(iter(self.packages))} have no end.")
        self.add_totals(**self.totals)
        return super().parse(capture)


def is_complaint(words: str | None) -> bool:
    """An entry with no words on its first line is an assertion library's."""
    return not words or bool(COMPLAINT.search(words))


def own_frames(trace: list[str]) -> list[str]:
    """Each function and its place, on one line, without those of the standard library."""
    frames = [
        (function.rpartition("(")[0], place.split()[0])
        for function, place in pairwise(trace)
        if re.match(r"\t\S+\.go:\d", place)
    ]
    # The library's folder is known by the frames of `testing`. Under -trimpath it has no name.
    roots = {
        place.rpartition("testing/")[0] for name, place in frames if name.startswith("testing.")
    }
    library = (*filter(None, roots), "testing/", "runtime/", "_testmain.go")
    return [f"{name} {place}" for name, place in frames if not place.startswith(library)]
