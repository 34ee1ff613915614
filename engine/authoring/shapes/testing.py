"""The shape of a test run's answer: a verdict, counts, and the failures grouped by cause.

Invariants: the verdict is Passed only if the run was complete, a test passed, and none failed;
every cause comes before any repeat, the largest first; a repeat that says something new comes
before a copy; memory is bounded, however many tests fail.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from engine.authoring.companion import Block, Capture, Record
from engine.authoring.shapes.bounded_text import BoundedLines, Lines, lines_in, shortened_bytes
from engine.authoring.shapes.likeness import wording
from engine.authoring.shapes.shape import BRIEF_MESSAGE, Shape, with_detail
from engine.authoring.shapes.stack_traces import explain_trace, root_cause_in
from engine.result import codes
from engine.result.clipping import counted, shorten_output
from engine.result.preview import Preview

Outcome = Literal["passed", "failed", "skipped", "error"]
Item = dict[str, Any]

_OUTPUT_CHARACTERS = 8192  # of one test, to look for its message in
_MOST_HELD = 1000  # tests that have printed and have no outcome yet
_MOST_RUNS = 6  # whose totals a Summary can hold
_PLACE = re.compile(r"(?<![^\s(])([^\s:()]{1,300}\.\w{1,8}:\d+)(?::\d+)?:?")
_MOST_CAUSES = 1000  # as many as a preview can hold
_COMPARED_CHARACTERS = 500
_COMPARED_LINES = 3  # of a detail
_MOST_REMEMBERED = 4000  # messages and details; past that, every repeat counts as a copy
_KEPT_CHARACTERS = 4096  # of a name or a message; an envelope shows fewer
# Compared values are nested, and cut short at any point. `unwrap()` starts none, and nor does a
# label, as in `error[E0308]: mismatched` or `(db.Locked) cannot`.
_VALUES = re.compile(r"[\[({](?!(?<=\w\()\)|[A-Za-z][\w.]*[\])]:? [A-Za-z`]).*")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_COPY = 2  # a repeat has another message (0), only another detail (1), or neither


class FailedTest:
    """A failure as it was reported. Few become items, so making one does no work."""

    __slots__ = ("detail", "extra", "location", "message", "outcome", "root_cause", "test")

    def __init__(
        self,
        outcome: str,
        test: str,
        location: str | None,
        message: str | None,
        detail: Lines,
        root_cause: str | None,
        extra: Mapping[str, object] | None,
    ) -> None:
        self.outcome, self.test, self.location, self.message = outcome, test, location, message
        self.detail, self.root_cause, self.extra = detail, root_cause, extra

    def item(self) -> Item:
        return {
            "Test": shorten_output(self.test, _KEPT_CHARACTERS),
            **(self.extra or {}),
            "Location": self.location,
            "Message": shorten_output(self.message or "", _KEPT_CHARACTERS),
            "Detail": BoundedLines(self.detail),
        }

    def start_of_detail(self) -> str:
        self.detail = lines_in(self.detail)  # a generator can be read only once
        return "\n".join(self.detail[:_COMPARED_LINES])

    def __repr__(self) -> str:
        return f"{self.outcome} {self.test}"


class Cause:
    __slots__ = ("first", "number", "repeats", "size")

    def __init__(self, number: int, first: Item) -> None:
        self.number, self.first = number, first
        self.size = 1
        self.repeats = [0, 0, 0]  # of each sort, up to _COPY

    def __repr__(self) -> str:
        return f"{self.size:,} × {wording(self.first['Message'])}"


class Failures:
    """Two failures have one cause if they have the same message, or the same place and wording."""

    def __init__(self, bare_messages: str) -> None:
        self.total = 0
        self._bare_messages = bare_messages
        self.causes: list[Cause] = []
        self._by_sign: dict[object, Cause] = {}
        self._said: set[int] = set()  # hashes
        self._repeats = Preview()  # of (its sort, its turn, item, cause)

    def add(self, failure: FailedTest) -> int | None:
        """Returns the number of its cause. None if there are too many causes to tell."""
        self.total += 1
        message, root = failure.message or "", failure.root_cause and wording(failure.root_cause)
        said = message[:_COMPARED_CHARACTERS]
        said = _ADDRESS.sub("", said) if "0x" in said else said
        cause = self._by_sign.get((said, root))
        if cause is None:
            place = failure.location or failure.test, wording(_VALUES.sub("", said)), root
            cause = self._by_sign.get(place)
        if cause is not None:
            cause.size += 1
            sort = self._sort_of(cause.number, said, failure)
            turn = cause.repeats[sort] = cause.repeats[sort] + 1
            if self._repeats.wants(rank := -(sort << 40) - turn):
                self._repeats.add((sort, turn, failure.item(), cause), rank)
        elif len(self.causes) < _MOST_CAUSES:
            self._sort_of(len(self.causes), said, failure)
            cause = self._by_sign[place] = Cause(len(self.causes), failure.item())
            self.causes.append(cause)
            if not re.fullmatch(self._bare_messages, said):
                self._by_sign[said, root] = cause
        return cause.number if cause else None

    def offer_to(self, items: Preview) -> None:
        largest_first = sorted(self.causes, key=lambda cause: -cause.size)
        repeats = sorted(self._repeats, key=lambda repeat: repeat[:2])
        for cause in largest_first:
            items.add(cause.first | {"Alike": cause.size})
        for sort, _, item, cause in repeats:
            items.add(item | {"Alike": cause.size}, rank=-1 - sort)
        items.skip(self.total - len(largest_first) - len(repeats))

    def _sort_of(self, cause: int, message: str, failure: FailedTest) -> int:
        """Compares a failure with the earlier ones of its cause, and remembers it."""
        if len(self._said) >= _MOST_REMEMBERED:
            return _COPY
        brief, whole = hash((cause, message)), hash((cause, message, failure.start_of_detail()))
        sort = (brief in self._said) + (whole in self._said)
        self._said |= {brief, whole}
        return sort

    def __repr__(self) -> str:
        return f"{self.total:,}: {self.causes[:5]}" if self.total else "none"


class TestReport(Shape):
    """Results of a test run.

    Read its output in `on_record`. Give each test to `report`, the lines under it to `gather`, and
    the lines that are not the tool's own to `other`.
    """

    __test__ = False  # pytest would collect it from any test file that imports it

    message_bytes: int = 500
    # Unrelated tests fail with such words as `assert 1 == 2`, so these alone show no common cause.
    bare_messages: str = r"(?i)(?:assert.{0,24}|failed|)\s*"

    counts: dict[str, int]  # by outcome
    held: dict[str, BoundedLines]
    _failures: Failures
    _errors: Failures  # outside any test
    _headings: dict[str, FailedTest]  # by stream: the one whose lines are being gathered
    _totals: dict[str, int] | None = None
    _runs: list[str]  # the totals of each run of the tool that has ended, in words
    _warnings: dict[str, dict[str, Any]]  # the first of each kind, by its wording
    warning_count: int = 0

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls, *args, **keywords)
        self.counts = {"failed": 0, "passed": 0, "skipped": 0}
        self.held = {}
        self._failures, self._errors = Failures(cls.bare_messages), Failures(cls.bare_messages)
        self._headings, self._runs, self._warnings = {}, [], {}
        return self

    def report(
        self,
        outcome: Outcome,
        test: str = "",
        *,
        location: str | None = None,
        message: str | None = None,
        detail: Lines = None,
        root_cause: str | None = None,
        extra: Mapping[str, object] | None = None,
        heading: Record | Block | None = None,
    ) -> None:
        """Count one test, and keep its failure if that is among the most worth reading.

        "error" is a failure outside any test, which leaves the counts unknown. With `heading`,
        the lines that `gather` is given from that record's stream join its detail. With no
        `message`, `explain` finds one in the detail. Raises ValueError for an unknown outcome.
        """
        held = self.held.pop(test, None) if self.held else None
        if outcome != "error":
            if outcome not in self.counts:
                raise ValueError(f"outcome must be passed, failed, skipped or error: {outcome!r}")
            self.counts[outcome] += 1
        if heading is not None:
            self.end_heading(heading)
            self._gathering[heading.stream] = None
        if outcome not in ("failed", "error"):
            return
        if held is not None or heading is not None:
            lines = held or BoundedLines(room=_OUTPUT_CHARACTERS)
            for line in lines_in(detail):
                lines.add(line)
            detail = lines
        failure = FailedTest(outcome, test, location, message, detail, root_cause, extra)
        if heading is None:
            self._add_failure(failure)
        else:
            self._gathering[heading.stream], self._headings[heading.stream] = lines, failure

    def hold(self, test: str, text: str) -> None:
        """Keep what a test prints before its outcome is known. If it fails, this is its detail."""
        if (lines := self.held.get(test)) is None:
            if len(self.held) >= _MOST_HELD:
                del self.held[next(iter(self.held))]
                self.note(codes.FIELD_LIMIT)
            lines = self.held[test] = BoundedLines(room=_OUTPUT_CHARACTERS)
        lines.add(text)

    def add_totals(self, *, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        """Add the numbers of one of the tool's own summaries. They replace the counted outcomes."""
        totals = self._totals = self._totals or dict.fromkeys(self.counts, 0)
        for outcome, count in (("passed", passed), ("failed", failed), ("skipped", skipped)):
            totals[outcome] += int(count or 0)

    def end_run(self, totals: str) -> None:
        """Note that one run of the tool is over, with its `totals` in words: "1 failed, 3 passed".

        Counts are summed over all runs. Where there are several, the Summary gives each one's too.
        """
        if len(self._runs) <= _MOST_RUNS:
            self._runs.append(totals)

    def distrust_totals(self) -> None:
        """Forget the totals, which do not fit the rest of the output. The run has no counts."""
        self._totals, self._runs = None, []
        self.command_failed("The totals do not fit the rest: a test may have printed some.")

    def warn(self, message: str, *, location: str | None = None, count: int = 1) -> None:
        """Count a warning that the run printed `count` times. The first of each kind is listed."""
        self.warning_count += count
        if first := self._warnings.get(kind := wording(message)):
            first["Alike"] += count
        elif len(self._warnings) < _MOST_HELD:
            message = shortened_bytes(message, self.message_bytes)
            self._warnings[kind] = {"Location": location, "Message": message, "Alike": count}

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        """The location, message and detail of a failure that was reported with only its lines.

        By default, the exception of a stack trace and the project's innermost frame; else the first
        `path:line` and the words after it; else the first line.
        """
        if trace := explain_trace(lines, self.message_bytes):
            if trace.is_cut:
                self.note(codes.FIELD_LIMIT)
            return trace.location, trace.message, trace.detail
        location = None
        for index, line in enumerate(lines):
            if place := _PLACE.search(line):
                location = place[1]
                if words := line[place.end() :].strip(" )"):
                    return location, words, lines[:index] + lines[index + 1 :]
                break
        index = next((index for index, line in enumerate(lines) if line.strip()), len(lines))
        return location, "".join(lines[index : index + 1]).strip(), lines[index + 1 :]

    def end_heading(self, record: Record | Block) -> None:
        super().end_heading(record)
        if failure := self._headings.pop(record.stream, None):
            self._add_failure(failure)

    def explains_exit(self, exit_code: int) -> bool:
        return self._final_counts()["failed"] > 0

    def parse(self, capture: Capture) -> dict[str, Any]:
        self._conclude(capture, "The tool failed, yet no test did.")
        counts = self._final_counts()
        if counts["failed"] < self.counts["failed"] and capture.complete:
            self.unrecognized("More tests failed than the tool's summary says.")
        items = Preview(shorten="Detail")
        self._errors.offer_to(items)
        self._failures.offer_to(items)
        for item in items:
            self._finish(item)
            message = shortened_bytes(item["Message"], self.message_bytes)
            if message != item["Message"]:
                item["Message"] = message
                self.note(codes.FIELD_LIMIT)
        data = {
            "Verdict": _verdict(counts) if capture.complete else "Incomplete",
            "Passed": capture.exact(counts["passed"]),
            "Failed": capture.exact(counts["failed"]),
            "Skipped": capture.exact(counts["skipped"]),
            "Complete": capture.complete,
            "Items": items,
        }
        if self.warning_count:
            warnings = Preview(priority=-1)
            for warning in self._warnings.values():
                warnings.add(warning)
            data |= {"WarningCount": capture.exact(self.warning_count), "Warnings": warnings}
        return data

    def summarize(self, data: Any) -> str:
        counts = self._final_counts()
        counts = counts | {"failed": max(counts["failed"], self.counts["failed"])}
        words = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
        if words and self.warning_count:
            words += f", {counted(self.warning_count, 'warning')}"
        if not data["Complete"]:
            cause = self.why_failed.partition("\n")[0].removesuffix(".")
            words = "; ".join(filter(None, [words and f"{words} so far", cause])) or "no result"
        return f"{data['Verdict']}: {words or 'no test was found or selected'}.{self.remark}"

    @property
    def remark(self) -> str:
        """What follows the totals in a Summary: those of each run, and why not all tests ran."""
        runs = self._runs
        each = f" In {len(runs)} runs: {'; '.join(runs)}." if 1 < len(runs) <= _MOST_RUNS else ""
        return f"{each} {self.stopped_early}".rstrip()

    def _final_counts(self) -> dict[str, int]:
        return self._totals or self.counts

    def _add_failure(self, failure: FailedTest) -> None:
        if isinstance(failure.detail, BoundedLines) and failure.detail.is_cut:
            self.note(codes.FIELD_LIMIT)
        if failure.message is None:
            location, failure.message, failure.detail = self.explain(lines_in(failure.detail))
            failure.location = failure.location or location
        if failure.root_cause is None and isinstance(failure.detail, list):
            failure.root_cause = root_cause_in(failure.detail)
        if self._wants_short_form():
            self.for_people(_short_form(failure))
        if failure.outcome == "error":
            first_line = failure.message.partition("\n")[0]
            self.command_failed(": ".join(filter(None, [failure.test, first_line])))
        cause = (self._errors if failure.outcome == "error" else self._failures).add(failure)
        if (findings := self._findings_for_an_answer()) is not None:
            brief = {"Test": failure.test, **(failure.extra or {}), "Location": failure.location}
            brief["Message"] = failure.message[:BRIEF_MESSAGE]
            findings.append((brief, None if cause is None else (failure.outcome, cause)))


def _short_form(failure: FailedTest) -> str:
    failure.detail = lines_in(failure.detail)  # a generator can be read only once
    extras = map(str, (failure.extra or {}).values())
    place = failure.location and f"at {failure.location}"
    heading = " ".join(filter(None, [failure.outcome.upper(), failure.test, *extras, place]))
    return with_detail(heading, "\n".join([failure.message or "", *failure.detail]))


def _verdict(counts: dict[str, int]) -> str:
    if counts["failed"]:
        return "Failed"
    if counts["passed"]:
        return "Passed"
    return "NotRun" if counts["skipped"] else "NoTests"
