"""Results in TAP 12 to 14, or in the spec report that `node --test` prints in its place.

The counts are those of the `# tests`, `# pass` and `# fail` lines, or else of the test points that
have no subtests. Node counts a cancelled test, such as one that timed out, apart; here it failed.
"""

import re
import textwrap
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from engine import Capture, Record, TestReport, Unsupported, append_bounded

POINT = re.compile(r"((?:    )*)(not )?ok(?: +(\d+))?(?: +-)?(?: (.*))?$")
DIRECTIVE = re.compile(r"(?i)(?<!\\)(?:^| )# *(?:(skip|todo)|time=)")
PLAN = re.compile(r"( *)1\.\.(\d+)(?: *#.*)?$")
SUBTEST = re.compile(r"( *)# Subtest(?:: (.*))?$")
TOTAL = re.compile(
    r"([#ℹ]) (tests|suites|pass|fail|cancelled|skip|skipped|todo|duration_ms) +(\d+)(?:\.\d+)?$"
)
SPEC_RESULT = re.compile(r"((?:  )*)([▶✔✖﹣⚠]) (.*?)( \([\d.]+ms\))?( # [^(]*)?$")
WARNING = re.compile(r"(?:# )?\(node:\d+\) (.*Warning: .*)")
PLACE = re.compile(r"([^\s(']+\.\w+)'?(?::|,? line |\n *line(?:Number)?: )(\d+)")
# Keys of a YAML block, and properties of Node's errors, that say nothing of the cause.
ROUTINE_KEYS = "duration_ms|type|failureType|code|operator|severity|source|signal|compare"
ROUTINE_PROPERTY = re.compile(r" +(generatedMessage|operator|diff|code(?=: 'ERR_ASSERTION)): ")
FILE_FAILED = "test failed"  # Node's words for a file that crashed; what it printed says why
MOST_WAITING = 5000  # failures of the spec report, whose errors come at its end


class Failure:
    def __init__(self, test: str, title: str, printed: Sequence[str] = ()) -> None:
        self.test, self.title, self.printed, self.indent = test, title, list(printed), ""
        self.lines: list[str] = []
        self.place: str | None = None
        self.is_parent = self.has_failed_child = False


class Run:
    """One TAP stream, or one spec report."""

    def __init__(self) -> None:
        self.plan: int | None = None
        self.points = 0  # at the top level of TAP; at any level of spec
        self.has_version = self.is_spec = self.is_in_recap = False
        self.outcomes: Counter[str] = Counter()
        self.totals: Counter[str] = Counter()
        self.titles: dict[int, str] = {}  # of the open subtests, by depth
        self.children: dict[int, bool] = {}  # by their depth: whether one of them failed
        self.waiting: dict[str, deque[Failure]] = {}  # by title
        self.parent_failure = ""

    @property
    def is_finished(self) -> bool:
        return "duration_ms" in self.totals if self.is_spec else self.plan == self.points

    @property
    def is_open_tap(self) -> bool:
        has_begun = self.has_version or bool(self.plan or self.titles or self.points)
        return has_begun and not (self.is_spec or self.is_finished)

    def close(self, depth: int, title: str, failed: bool, printed: Sequence[str]) -> Failure:
        """Note the result of a test, which follows those of its subtests."""
        path = [name for level, name in self.titles.items() if level < depth]
        test = Failure(" > ".join([*path, title]), title, printed if failed else ())
        test.is_parent = depth + 1 in self.children
        test.has_failed_child = self.children.pop(depth + 1, False)
        self.children[depth] = failed or self.children.get(depth, False)
        self.titles.pop(depth, None)
        return test


class Tap(TestReport):
    """Results of `node --test`, or of any program that prints TAP."""

    command = ("node", "--test")
    recognized_by = r"TAP version 1\d$|1\.\.\d+$|not ok \d|ℹ duration_ms \d|✖ failing tests:$"
    long_records = "shorten"
    bare_messages = r"(?s)AssertionError.*|(Error: )?should (not )?be .*|failed"

    def __init__(self) -> None:
        self.run = Run()
        self.runs = 0
        self.has_unbacked_totals = False
        self.unfinished = ""  # why a run has no counts
        self.failure: Failure | None = None  # whose diagnostic is being read
        self.stream = ""  # of the last test point
        self.yaml_end: str | None = None  # the line that ends the open YAML block
        self.comment = ""  # the last: tape names a test in one
        self.undecided: Record | None = None  # that comment, which is a name if a point follows
        self.printed: deque[str] = deque(maxlen=40)  # since the last result
        self.place: str | None = None  # of the next failure in the recap

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in {"--help", "-h", "--watch"}.intersection(args):
            raise Unsupported(f"With {word}, there is no finished run to report.")
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        line = (record.plain if "\x1b" in record.text else record.text).rstrip()
        if self.on_diagnostic(line, record.stream) or not line:
            return
        self.release_comment(is_a_name=bool(POINT.match(line)) and not self.run.titles)
        if self.on_tap(line) or self.on_spec(line):
            self.stream = record.stream
            self.ignore(record)
        elif warning := WARNING.match(line):
            self.warn(warning[1])
        else:
            self.shows_output |= line.endswith(" start of coverage report")
            self.printed.append(line.removeprefix("# "))
            if line.startswith("# "):
                self.comment, self.undecided = line[2:], record
            else:
                self.other(record)

    def release_comment(self, is_a_name: bool) -> None:
        if self.undecided:
            (self.ignore if is_a_name else self.other)(self.undecided)
            self.undecided = None

    def on_diagnostic(self, line: str, stream: str) -> bool:
        """Read a line that belongs to the last test point. Returns False for any other."""
        failure, text = self.failure, line.lstrip()
        if self.yaml_end is not None:
            if stream != self.stream or (text and line[0] != " "):
                return False
            self.yaml_end = None if line == self.yaml_end else self.yaml_end
        elif text == "---" and line != text and self.run.children and not self.run.is_spec:
            self.yaml_end = line.replace("---", "...")
        elif not failure or stream != self.stream:
            return False
        elif not self.goes_on(failure, line):
            if self.run.is_spec and not self.run.is_in_recap:
                self.end_failure()
            return False
        if failure:
            append_bounded(failure.lines, line)
            if text == "..." and self.yaml_end is None and not self.run.is_spec:
                self.end_failure()
        return True

    def goes_on(self, failure: Failure, line: str) -> bool:
        """Without YAML, a diagnostic is comments, as from Perl and Bats, or indented text."""
        is_indented = not line or line.startswith(failure.indent + "  ")
        if self.run.is_spec:
            return is_indented and (self.run.is_in_recap or not SPEC_RESULT.match(line))
        is_structure = SUBTEST.match(line) or TOTAL.match(line) or POINT.match(line)
        return (is_indented or line.lstrip()[0] == "#") and not (is_structure or PLAN.match(line))

    def on_tap(self, line: str) -> bool:
        # A lone "ok" is a test point only inside a stream that is not over.
        if (point := POINT.match(line)) and (point[3] or self.run.is_open_tap):
            self.on_point(point[1], point[4] or "", bool(point[2]), point[3])
        elif subtest := SUBTEST.match(line):
            self.begin(is_spec=False)
            self.run.titles[len(subtest[1]) // 4] = unescaped(subtest[2] or "")
        elif plan := PLAN.match(line):
            self.end_failure()
            if not plan[1]:
                if self.run.plan is not None or self.run.is_spec:
                    self.end_of_run()
                self.run.plan = int(plan[2])
        elif total := TOTAL.match(line):
            self.end_failure()
            if total[1] == "ℹ" and total[2] == "tests":
                self.begin(is_spec=True)
            self.run.totals[total[2]] = int(total[3])
        elif line.startswith("TAP version 1"):
            self.end_of_run()
            self.run.has_version = True
        elif line.lstrip().startswith("Bail out!"):
            self.stop_early("Not all tests ran.")
            self.command_failed(line.strip())
        else:
            return False
        return True

    def begin(self, is_spec: bool) -> None:
        """Another test starts: in a new run, if the last one is over."""
        self.end_failure()
        if self.run.is_finished or self.run.is_spec != is_spec:
            self.end_of_run()
        self.run.is_spec = is_spec
        self.run.totals.clear()  # a test printed them

    def on_point(self, indent: str, text: str, is_bad: bool, number: str | None) -> None:
        self.begin(is_spec=False)
        run, depth, directive = self.run, len(indent) // 4, DIRECTIVE.search(text)
        title = unescaped(text[: directive.start()] if directive else text) or f"test {number}"
        is_skipped = bool(directive and directive[1])
        run.points += not depth
        if text.endswith(" {") and not is_bad:  # its subtests follow
            run.titles[depth] = title.removesuffix(" {")
            return
        test = run.close(depth, title, is_bad and not is_skipped, self.printed)
        outcome = "skipped" if is_skipped else "failed" if is_bad else "passed"
        if not test.is_parent or (outcome == "failed" and not test.has_failed_child):
            run.outcomes[outcome] += 1
        self.printed.clear()
        if outcome == "failed":
            self.failure, test.indent = test, indent
        elif not test.is_parent:
            self.report("skipped" if is_skipped else "passed")

    def on_spec(self, line: str) -> bool:
        run, result = self.run, SPEC_RESULT.match(line)
        if line == "✖ failing tests:":
            run.is_spec = run.is_in_recap = True
        elif run.is_in_recap and line.startswith("test at "):
            self.place = line.removeprefix("test at ").rpartition(":")[0]
        elif not result:
            return False
        elif run.is_in_recap and (self.place or result[3] in run.waiting):
            self.on_recap(result[3], is_todo=bool(result[5]))
        elif result[2] == "▶" or "." in (result[4] or "") or (run.is_spec and run.titles):
            self.on_spec_result(result)
        else:
            return False
        return True

    def on_spec_result(self, result: re.Match[str]) -> None:
        self.begin(is_spec=True)
        run, (indent, mark, title, duration, directive) = self.run, result.groups()
        if mark == "▶" and not duration:
            run.titles[len(indent) // 2] = title
            return
        run.points += 1
        failed = mark == "✖" and not directive
        test = run.close(len(indent) // 2, title, failed, self.printed)
        self.printed.clear()
        if failed and len(run.waiting) < MOST_WAITING:
            run.waiting.setdefault(title, deque(maxlen=MOST_WAITING)).append(test)
            self.failure, test.indent = test, indent  # before Node 22, its error is here too

    def on_recap(self, title: str, is_todo: bool) -> None:
        self.end_failure()
        known = self.run.waiting.get(title) if not is_todo else None
        failure = known.popleft() if known else Failure("" if is_todo else title, title)
        failure.indent, failure.lines, failure.place = "", [], self.place
        self.failure, self.place = failure, None

    def end_failure(self) -> None:
        failure, self.failure, self.yaml_end = self.failure, None, None
        if failure and failure.test and (self.run.is_in_recap or not self.run.is_spec):
            self.on_failure(failure)

    def on_failure(self, failure: Failure) -> None:
        # A gap is indented, or it would end the block that it stands in.
        text = "\n".join(failure.lines).replace("\n… ", f"\n{failure.indent}      … ")
        lines = textwrap.dedent(text).strip("\n").split("\n")
        if lines[0] == "---":
            fields = fields_of(lines[1:])
            if "operator" in fields and "failureType" not in fields and self.comment:
                failure.test = f"{self.comment} > {failure.test}"
            if failure.has_failed_child and fields.get("failureType") in (None, "subtestsFailed"):
                return
            failure.place = place_in(fields.pop("location", "") + fields.pop("at", ""))
            lines = as_stack_trace(fields, failure.title)
        elif failure.has_failed_child and not (self.run.is_spec and lines[0]):
            return
        elif self.run.is_spec:
            lines = [line for line in lines if not ROUTINE_PROPERTY.match(line)]
            lines[0] = unquoted(lines[0])
        else:
            lines = [re.sub(r"^ *# {0,3}", "", line) for line in lines]
            failure.place = place_in("\n".join(lines))
        if lines[0] == FILE_FAILED and failure.printed:
            lines = [line for line in failure.printed if not line.startswith("Node.js v")]
        detail: Sequence[str]
        location, message, detail = None, lines[0].strip(), lines[1:]
        if any(line.lstrip().startswith("at ") and line[-1] in ")0123456789" for line in lines):
            location, message, detail = self.explain(lines)
        location, message = location or failure.place, message or "failed"
        self.report("failed", failure.test, location=location, message=message, detail=detail)
        if failure.is_parent:  # Node counts no suite as a test
            self.counts["failed"] -= 1
            self.run.parent_failure = f"{failure.test}: {message}"

    def end_of_run(self) -> None:
        self.end_failure()
        run, totals = self.run, self.run.totals
        if not run.is_in_recap:
            for failures in run.waiting.values():
                for failure in failures:
                    self.on_failure(failure)
        self.run = Run()
        if run.plan is None and not (run.has_version or run.points or run.titles or run.is_spec):
            return
        if not run.is_finished:
            ran = f"{run.points:,} tests ran of the {run.plan or 0:,} planned."
            self.unfinished = ran if run.plan is not None else "The tests ended without totals."
            return
        counts = run.outcomes
        if "tests" in totals and ("pass" in totals or "suites" in totals):
            counts = Counter(failed=totals["fail"] + totals["cancelled"], passed=totals["pass"])
            counts["skipped"] = totals["skip"] + totals["skipped"] + totals["todo"]
            # Tape counts a skipped test as passed too.
            if totals["tests"] not in (counts.total(), counts.total() - counts["skipped"]):
                self.unfinished = "The totals do not add up."
                return
        if run.parent_failure and not counts["failed"]:
            self.command_failed(run.parent_failure)
        self.runs += 1
        self.has_unbacked_totals |= run.is_spec and run.points < totals["tests"]
        self.add_totals(**counts)
        self.end_run(", ".join(f"{n} {word}" for word, n in counts.items() if n) or "no tests")

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.release_comment(is_a_name=False)
        self.end_of_run()
        if capture.complete and self.runs > 1 and self.has_unbacked_totals:
            self.distrust_totals()
        elif capture.complete and (self.unfinished or not (self.runs or capture.exit_code)):
            self.command_failed(self.unfinished or "No TAP was printed, and no totals of Node's.")
        return super().parse(capture)


def unescaped(title: str) -> str:
    return re.sub(r"\\([\\#])", r"\1", title).strip()


def unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`"
    return text[1:-1] if is_quoted else text


def place_in(text: str) -> str | None:
    place = PLACE.search(text)
    return place and f"{place[1].removeprefix('file://')}:{place[2]}"


def fields_of(yaml: list[str]) -> dict[str, str]:
    """The top-level keys of a YAML block, each with its text. Producers' YAML is often invalid."""
    text = textwrap.dedent("\n".join(line for line in yaml if line != "..."))
    return {
        key: unquoted(value.strip()) + textwrap.dedent(block).rstrip()[not value.strip() :]
        for key, value, block in re.findall(r"(?m)^(\w+):(?: [|>]\S*)?(.*)((?:\n(?!\S).*)*)", text)
    }


def as_stack_trace(fields: dict[str, str], title: str) -> list[str]:
    """A YAML block as JavaScript would print the error: its message, its values, its frames."""
    message = fields.pop("error", "") or fields.pop("message", "") or title
    message = f"{fields.pop('name')}: {message}" if "name" in fields else message
    frames = re.findall(r"(?m)^ *(?:at )?(.*:\d+:\d+\)?)$", fields.pop("stack", ""))
    said = "|expected|actual" if message.count("\n") > 1 else ""  # Node's assert has them there
    values = [
        f"{key}:" + (textwrap.indent(f"\n{value}", "  ") if "\n" in value else f" {value}")
        for key, value in fields.items()
        if not re.fullmatch(ROUTINE_KEYS + said, key)
    ]
    return "\n".join([message, "", *values, *(f"    at {frame}" for frame in frames)]).split("\n")
