"""What `check` and `audit` found, as text for a terminal or as Markdown for a pull request.

A change that several fixtures share is told once, above them. Invariants of the Markdown: outside
text stands only in code spans and fences, and the whole fits in a GitHub comment.
"""

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from engine.audit.audit import Audit
from engine.audit.finding import Finding
from engine.envelope.formats import Pin
from engine.fixtures.check import (
    Change,
    Check,
    Mismatch,
    Occurrence,
    change_of,
    changes_in,
    fixtures_of,
)
from engine.fixtures.difference import ABSENT, Difference
from engine.result.clipping import counted, shorten
from workbench.wording import code_span, json_text, visible

_MOST_ROWS = 25  # for one envelope
_MOST_EXAMPLES = 5  # of one change
_MOST_NAMES = 5
_MOST_FINDINGS = 10
_VALUE_WIDTH = 160
_MARKDOWN_CHARACTERS = 60_000
_BOLD, _RED, _GREEN = "1", "31", "32"


class Row(NamedTuple):
    """A line of a report: words, or a difference and the words that lead to it."""

    depth: int
    words: str
    difference: Difference | None = None


class Section(NamedTuple):
    before: str  # the heading is these three parts
    name: str  # outside text
    after: str
    rows: list[Row]


def sections_of(statuses: Iterable[tuple[Check, str]]) -> list[Section]:
    """Each check comes with the word for its status. One that passed gets no section."""
    checks = [(check, status.upper()) for check, status in statuses if not check.passed]
    changes = changes_in(check for check, _ in checks)
    shared = {change: each for change, each in changes.items() if len(fixtures_of(each)) > 1}
    differing = sum(bool(check.mismatches) for check, _ in checks)
    sections = [_shared_section(change, each, differing) for change, each in shared.items()]
    failures = [(check, status, list(_own_rows(check, shared))) for check, status in checks]
    # A fixture with no change of its own stands right below the changes that it shares.
    for check, status, rows in sorted(failures, key=lambda each: bool(each[2])):
        after = "" if rows else " (only the changes above)"
        note = [Row(1, f"Note: {check.note}")] if check.note else []
        sections.append(Section(f"{status} ", str(check.path), after, note + rows))
    return sections


def _own_rows(check: Check, told: Collection[Change]) -> Iterator[Row]:
    """What is wrong with one fixture, apart from the changes that have been `told`."""
    if check.problem:
        yield Row(1, check.problem)
    for mismatch in check.mismatches:
        if rows := _mismatch_rows(mismatch, told):
            yield Row(1, pin_label(mismatch.pin))
            yield from rows[:_MOST_ROWS]
            if more := sum(row.difference is not None for row in rows[_MOST_ROWS:]):
                yield Row(2, f"and {counted(more, 'more difference')}")


def _mismatch_rows(mismatch: Mismatch, told: Collection[Change]) -> list[Row]:
    """A change to many items is one heading with a few examples. Lines of text stay in order."""
    if mismatch.unreadable:
        return [Row(2, mismatch.unreadable)]
    groups: dict[object, list[Difference]] = {}
    for number, difference in enumerate(mismatch.differences):
        if (change := change_of(difference)) not in told:
            groups.setdefault(number if difference.is_line else change, []).append(difference)
    rows = []
    for key, group in groups.items():
        if len(group) == 1:
            rows.append(Row(2, "", group[0]))
        else:
            rows.append(Row(2, f"{key}, in {counted(len(group), 'item')}"))
            rows += _examples([Row(3, "", each) for each in group])
    return rows


def as_text(sections: Iterable[Section], color: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color else text

    def lines_of(row: Row) -> list[str]:
        indent = "  " * row.depth
        if not (difference := row.difference):
            return [indent + visible(row.words)]
        old, new = sides(difference)
        mark = "! " if difference.changes_verdict else "  "
        label = indent[2:] + mark + visible(f"{row.words}{difference.where}:")
        if len(label + old + new) < 76:
            return [f"{label} {paint(old, _RED)} → {paint(new, _GREEN)}"]
        return [label, paint(f"{indent}  - {old}", _RED), paint(f"{indent}  + {new}", _GREEN)]

    lines: list[str] = []
    had_rows = False
    for before, name, after, rows in sections:
        if lines and (rows or had_rows):  # bare headings stand together
            lines.append("")
        lines.append(paint(visible(before + name + after), _BOLD))
        lines += (line for row in rows for line in lines_of(row))
        had_rows = bool(rows)
    return "\n".join(lines)


def as_markdown(sections: Sequence[Section], summary: str) -> str:
    text, in_list = f"### Fixtures\n\n{summary}\n", False
    for number, (before, name, after, rows) in enumerate(sections):
        heading = f"{before.capitalize()}{code_span(name)}{after}"
        if rows:  # each of their lines starts with a sign, so none can close the fence
            body = "".join(f"{line}\n" for row in rows for line in _diff_lines(row))
            block = f"\n#### {heading}\n\n```diff\n{body}```\n"
        else:
            block = f"- {heading}\n" if in_list else f"\n- {heading}\n"
        if len(text) + len(block) > _MARKDOWN_CHARACTERS:
            left = len(sections) - number
            return f"{text}\n{left:,} more do not fit in a comment: see `workbench check`.\n"
        text, in_list = text + block, not rows
    return text


def pin_label(pin: Pin) -> str:
    return f"{pin.format} at {pin.budget:,} bytes"


def sides(difference: Difference) -> tuple[str, str]:
    """The old and new values, cut if long so that the place where they part is in view."""

    def written(value: object) -> str:
        if value is ABSENT:
            return "(absent)"
        return visible(str(value)) if difference.is_line else json_text(value)

    old, new = written(difference.old), written(difference.new)
    width, shared = _VALUE_WIDTH, len(os.path.commonprefix([old, new]))  # noqa: RUF071
    if max(len(old), len(new)) > width and shared > width // 2:
        old, new = ("…" + text[shared - width // 4 :] for text in (old, new))
    return shorten(old, width), shorten(new, width)


def accept_advice(paths: Iterable[str]) -> str:
    words = [f"./{path}" if path.startswith("-") else path for path in paths]
    command = shlex.join(["workbench", "check", *words, "--update"])
    return f"If the changes are right, accept them with:\n  {visible(command)}"


def _shared_section(change: Change, occurrences: list[Occurrence], differing: int) -> Section:
    # The examples come from as many fixtures as there is room for.
    firsts = {each.fixture: each for each in reversed(occurrences)}
    spread = sorted(occurrences, key=lambda each: firsts[each.fixture] is not each)
    rows = _examples([Row(2, f"{each.fixture}: ", each.difference) for each in spread])
    fixtures = fixtures_of(occurrences)
    if len(fixtures) < differing:  # otherwise they are all those that are listed below
        names = ", ".join(map(str, fixtures[:_MOST_NAMES]))
        more = len(fixtures) - _MOST_NAMES
        rows.insert(0, Row(1, f"in {names} and {more:,} more" if more > 0 else f"in {names}"))
    after = f" {change.verb}".rstrip() + f", in {len(fixtures):,} fixtures"
    return Section("", change.subject, after, rows)


def _examples(rows: list[Row]) -> list[Row]:
    """One example shows a new or lost field. Otherwise it takes a few, each with other values."""
    first = rows[0].difference
    assert first
    if first.changes_verdict or (first.is_field and ABSENT in (first.old, first.new)):
        return rows[:1]
    distinct: dict[tuple[str, str], Row] = {}
    for number, row in enumerate(rows):
        assert row.difference
        distinct.setdefault(sides(row.difference), row)
        if len(distinct) > _MOST_EXAMPLES:
            more = Row(row.depth, f"and {len(rows) - number:,} more")
            return [*list(distinct.values())[:-1], more]
    return list(distinct.values())


def _diff_lines(row: Row) -> list[str]:
    if not (difference := row.difference):
        return [f"# {shorten(visible(row.words), 4 * _VALUE_WIDTH)}"]
    label = shorten(visible(row.words + difference.where), _VALUE_WIDTH)
    values = zip("-+", (difference.old, difference.new), sides(difference), strict=True)
    return [f"{sign} {label}: {text}" for sign, value, text in values if value is not ABSENT]


def audit_status(audit: Audit) -> str:
    return "unreadable" if audit.problem else "failed" if audit.findings else "passed"


def describe_audit(audit: Audit) -> str:
    lines = [f"{'WARNING' if audit.passed else audit_status(audit).upper()} {audit.path}"]
    if audit.problem:
        lines.append(f"  {audit.problem}")
    lines += _listed(audit.findings, "finding", "")
    lines += _listed(audit.warnings, "warning", "" if audit.passed else "Warning: ")
    return "\n".join(map(visible, lines))


def _listed(findings: Sequence[Finding], noun: str, prefix: str) -> list[str]:
    lines = []
    for finding in findings[:_MOST_FINDINGS]:
        step = f", in the step {'/'.join(finding.step)}" if finding.step else ""
        step += f", in the companion {finding.companion}" if finding.companion else ""
        lines += [
            f"  {prefix}{finding.message}",
            f"    Conditions: {', '.join(finding.conditions)}{step}",
            f"    Cure: {finding.cure}",
        ]
    if (more := len(findings) - _MOST_FINDINGS) > 0:
        lines.append(f"  and {counted(more, f'more {noun}')}; --json lists them all")
    return lines
