"""The shape of a test run's answer: a verdict, counts, and the failures grouped by cause.

Invariant: the verdict is Passed only if the run was complete, a test passed, and none failed.
"""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from engine.authoring.companion import Block, Capture, Record
from engine.authoring.shapes.bounded_text import BoundedLines, Lines, lines_in, shortened_bytes
from engine.authoring.shapes.failures import Failures
from engine.authoring.shapes.shape import Shape, with_detail
from engine.result import codes
from engine.result.preview import Preview

Outcome = Literal["passed", "failed", "skipped", "error"]

_OUTPUT_CHARACTERS = 8192  # of one test, to look for its message in
_MOST_HELD = 1000  # tests that have printed and have no outcome yet
_PLACE = re.compile(r"(?<![^\s(])([^\s:()]{1,300}\.\w{1,8}:\d+)(?::\d+)?:?")


class TestReport(Shape):
    """Results of a test run."""

    __test__ = False  # pytest would collect it from any test file that imports it

    message_bytes: int = 500

    counts: dict[str, int]  # by outcome
    held: dict[str, BoundedLines]
    _failures: Failures
    _errors: Failures  # outside any test
    _headings: dict[str, tuple[Outcome, str, str | None, str | None, str | None]]  # by stream
    _totals: dict[str, int] | None = None

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls, *args, **keywords)
        self.counts = {"failed": 0, "passed": 0, "skipped": 0}
        self.held = {}
        self._failures, self._errors = Failures(), Failures()
        self._headings = {}
        return self

    def report(
        self,
        outcome: Outcome,
        test: str = "",
        *,
        location: str | None = None,
        message: str | None = None,
        detail: Lines = None,
        origin: str | None = None,
        heading: Record | Block | None = None,
    ) -> None:
        """Count one test, and keep its failure if that is among the most worth reading.

        "error" is a failure outside any test, which leaves the counts unknown. With `heading`,
        the lines that `gather` is given from that record's stream join its detail.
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
        if held is None and heading is None:
            self._add_failure(outcome, test, location, message, origin, detail)
            return
        lines = held or BoundedLines(room=_OUTPUT_CHARACTERS)
        for line in lines_in(detail):
            lines.add(line)
        if heading is None:
            self._add_failure(outcome, test, location, message, origin, lines)
        else:
            self._gathering[heading.stream] = lines
            self._headings[heading.stream] = outcome, test, location, message, origin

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

    def explain(self, lines: list[str]) -> tuple[str | None, str, Sequence[str]]:
        """The location, message and detail of a failure that was reported with only its lines.

        By default, the first `path:line` and the words after it; else the first line.
        """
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
        lines = self._gathering.pop(record.stream, None)
        if lines is not None:
            self._add_failure(*self._headings.pop(record.stream), lines)

    def explains_exit(self, exit_code: int) -> bool:
        return self._final_counts()["failed"] > 0

    def parse(self, capture: Capture) -> dict[str, Any]:
        self._conclude(capture, "The tool failed, yet no test did.")
        counts = self._final_counts()
        if counts["failed"] < self.counts["failed"] and capture.complete:
            self.unrecognized("More tests failed than the tool's summary says.")
        items = Preview()
        self._errors.offer_to(items)
        self._failures.offer_to(items)
        for item in items:
            self._finish(item)
            message = shortened_bytes(item["Message"], self.message_bytes)
            if message != item["Message"]:
                item["Message"] = message
                self.note(codes.FIELD_LIMIT)
        return {
            "Verdict": _verdict(counts) if capture.complete else "Incomplete",
            "Passed": capture.exact(counts["passed"]),
            "Failed": capture.exact(counts["failed"]),
            "Skipped": capture.exact(counts["skipped"]),
            "Complete": capture.complete,
            "Items": items,
        }

    def summarize(self, data: Any) -> str:
        counts = self._final_counts()
        counts = counts | {"failed": max(counts["failed"], self.counts["failed"])}
        words = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items() if count)
        if not data["Complete"]:
            cause = self._why_failed.partition("\n")[0].removesuffix(".")
            words = "; ".join(filter(None, [words and f"{words} so far", cause])) or "no result"
        return f"{data['Verdict']}: {words or 'no test was found or selected'}."

    def _final_counts(self) -> dict[str, int]:
        return self._totals or self.counts

    def _add_failure(
        self,
        outcome: Outcome,
        test: str,
        location: str | None,
        message: str | None,
        origin: str | None,
        detail: Lines,
    ) -> None:
        if isinstance(detail, BoundedLines) and detail.is_cut:
            self.note(codes.FIELD_LIMIT)
        if message is None:
            found, message, detail = self.explain(lines_in(detail))
            location = location or found
        if self._wants_short_form():
            detail = "\n".join(lines_in(detail))
            heading = " ".join(filter(None, [outcome.upper(), test, location and f"at {location}"]))
            self.for_people(with_detail(heading, f"{message}\n{detail}"))
        if outcome == "error":
            first_line = message.partition("\n")[0]
            self.command_failed(": ".join(filter(None, [test, first_line])))
        failures = self._errors if outcome == "error" else self._failures
        failures.add(test, location, message, detail, origin)


def _verdict(counts: dict[str, int]) -> str:
    if counts["failed"]:
        return "Failed"
    if counts["passed"]:
        return "Passed"
    return "NotRun" if counts["skipped"] else "NoTests"
