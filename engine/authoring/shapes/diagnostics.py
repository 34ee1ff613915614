"""The shape of a compiler's or linter's answer: counts, and the diagnostics most worth reading.

Invariants: errors outlast warnings, and those all else; within a severity, each kind is shown
before any is repeated; memory does not grow with the number of diagnostics or of codes.
"""

from collections.abc import Mapping
from typing import Any, Self

from engine.authoring.companion import Block, Capture, Record
from engine.authoring.shapes.bounded_text import BoundedLines, Lines
from engine.authoring.shapes.likeness import kind_of_diagnostic
from engine.authoring.shapes.shape import BRIEF_MESSAGE, Shape, with_detail
from engine.result import codes
from engine.result.clipping import counted
from engine.result.limits import MOST_FINDINGS
from engine.result.preview import Preview

_SPELLINGS = {"fatal": "error", "fatal error": "error", "warn": "warning"}
# The rank of the first diagnostic of a kind. Each repeat ranks one lower than the last.
_FIRST_RANKS = {"error": 2 << 40, "warning": 1 << 40}
_SAID_BEFORE = 1 << 39  # taken from the rank of an exact copy, which is the last of its severity
_MOST_KINDS = 1000  # as many as a preview can hold
_MOST_REMEMBERED = 50_000  # diagnostics, to tell duplicates by
_NO_CODE, _OTHER_CODES = "(none)", "(other)"


class Diagnostics(Shape):
    """Errors and warnings of a tool.

    Read its output in `on_record`. Give each diagnostic to `report`, the lines under it to
    `gather`, and the lines that are not the tool's own to `other`.
    """

    max_codes: int = 15
    merge_duplicates: bool = False
    is_compiler: bool = False  # an error stops it, as its Summary need not say

    counts: dict[str, int]  # by severity
    by_code: dict[str, int]
    items: Preview
    _kinds: dict[str, dict[str, int]]  # by severity, then by code or wording
    _seen: set[int]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls, *args, **keywords)
        self.counts = {"error": 0, "warning": 0}
        self.by_code = {}
        self.items = Preview(shorten="Detail")
        self._kinds = {"error": {}, "warning": {}}
        self._seen = set()
        return self

    def report(
        self,
        message: str,
        *,
        path: str | None = None,
        line: int | str | None = None,
        column: int | str | None = None,
        severity: str | None = "error",
        code: str | None = None,
        detail: Lines = None,
        extra: Any = None,  # a mapping; not typed as one, so that `**match.groupdict()` passes
        heading: Record | Block | None = None,
    ) -> bool:
        """Count one diagnostic, and keep it if it is among the most worth reading.

        `severity` is "error", "warning" or any other word, and `extra` has more keys for the item.
        With `heading`, the lines that `gather` is given from that record's stream join its detail.
        Returns False for a duplicate that was merged. Raises ValueError if a `line` or `column`
        that is kept is no number.
        """
        if heading is not None:
            self._gathering[heading.stream] = None
        if self.merge_duplicates and self._is_duplicate(hash((path, line, column, code, message))):
            return False
        severity = severity or "error"
        if severity not in self.counts:
            severity = self._admit(severity)
        self.counts[severity] += 1
        by_code, name = self.by_code, code or _NO_CODE
        if name in by_code:
            by_code[name] += 1
        elif len(by_code) < _MOST_KINDS:
            by_code[name] = 1

        if self.changes_form and self._wants_short_form():
            detail = detail if detail is None or isinstance(detail, str) else "\n".join(detail)
            place = ":".join([str(part) for part in (path, line, column) if part is not None])
            self.for_people(with_detail(_headline(place, severity, code, message, extra), detail))

        is_early = self.items.total <= MOST_FINDINGS  # which spares a flood the look-up
        if is_early and (findings := self._findings_for_an_answer()) is not None:
            brief = _item(path, line, column, severity, code, message[:BRIEF_MESSAGE])
            findings.append((brief, None))

        if not self.items.wants(_FIRST_RANKS.get(severity, 0)):  # not even a new kind would get in
            self.items.total += 1
            return True
        kinds, kind = self._kinds[severity], code or kind_of_diagnostic(message)
        repeats = kinds.get(kind, 0)
        if repeats or len(kinds) < _MOST_KINDS:
            kinds[kind] = repeats + 1
        rank = _FIRST_RANKS.get(severity, 0) - repeats
        if not self.items.wants(rank):
            self.items.total += 1
            return True
        if not self.merge_duplicates and self._is_duplicate(hash((path, line, column, message))):
            rank -= _SAID_BEFORE
        lines = BoundedLines(detail)
        if heading is not None:
            self._gathering[heading.stream] = lines
        item = _item(path, line, column, severity, code, message) | {"Detail": lines}
        self.items.add({**item, **extra} if extra else item, rank)
        return True

    def _show_gathered(self, record: Record) -> None:
        if record.stream == "stdout" and self._wants_short_form():
            self.for_people(record.text)

    def explains_exit(self, exit_code: int) -> bool:
        return self.counts["error"] > 0

    def parse(self, capture: Capture) -> dict[str, Any]:
        self._conclude(capture, "The tool failed, yet printed no diagnostic that says why.")
        for item in self.items:
            self._finish(item)
        return {
            "DiagnosticCount": capture.exact(self.items.total),
            "ObservedDiagnosticCount": self.items.total,
            "ErrorCount": capture.exact(self.counts["error"]),
            "WarningCount": capture.exact(self.counts["warning"]),
            "ByCode": self._commonest_codes() if capture.complete else None,
            "Complete": capture.complete,
            "Items": self.items,
        }

    def summarize(self, data: Any) -> str:
        found = ", ".join(counted(count, name) for name, count in self.counts.items() if count)
        if data["Complete"]:
            why = "" if self.is_compiler else self.stopped_early
            return f"{found or 'No errors or warnings'}. {why}".rstrip()
        known = f"At least {found}" if found else "No count"
        return f"{known}: {self.why_failed or 'the report is not whole.'}"

    def _admit(self, spelling: str) -> str:
        """The severity that a tool's word stands for, with a place in the counts."""
        severity = spelling.lower()
        severity = _SPELLINGS.get(severity, severity)
        if severity not in self.counts and len(self.counts) >= 16:  # no tool has so many
            severity = "other"
        if severity not in self.counts:
            self.counts[severity], self._kinds[severity] = 0, {}
        return severity

    def _is_duplicate(self, fingerprint: int) -> bool:
        if fingerprint in self._seen:
            return True
        if len(self._seen) < _MOST_REMEMBERED:
            self._seen.add(fingerprint)
        return False

    def _commonest_codes(self) -> dict[str, int]:
        """An object is never trimmed, so a long one would cost the counts their place."""
        by_size = sorted(self.by_code.items(), key=lambda pair: -pair[1])
        commonest = dict(by_size[: self.max_codes])
        if rest := self.items.total - sum(commonest.values()):
            commonest[_OTHER_CODES] = rest
            self.note(codes.FIELD_LIMIT)
        return commonest


def _item(
    path: str | None,
    line: int | str | None,
    column: int | str | None,
    severity: str,
    code: str | None,
    message: str,
) -> dict[str, Any]:
    return {
        "Path": path,
        "Line": None if line is None else int(line),
        "Column": None if column is None else int(column),
        "Severity": severity,
        "Code": code or None,
        "Message": message,
    }


def _headline(
    place: str, severity: str, code: str | None, message: str, extra: Mapping[str, object] | None
) -> str:
    text = f"{place}: {severity}: {message}" if place else f"{severity}: {message}"
    if code:
        text += f" [{code}]"
    if extra:
        text += f" ({', '.join(f'{name} {value}' for name, value in extra.items())})"
    return text
