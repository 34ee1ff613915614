"""Chooses what an answer says, and in what order: the totals, what changed, each cause once.

The budget then only cuts from the end of that order. Invariant: a command that failed never looks
clean, since `log` explains whatever failure no companion does.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, zip_longest
from typing import Any, NamedTuple

from engine.answer import comparison
from engine.answer.comparison import LOG_LINES, RETOLD
from engine.answer.findings import (
    Group,
    Item,
    causes_in,
    first_line_of,
    name_of_finding,
    repeats_in_words,
)
from engine.answer.layout import HEADING, REPEATS, Outline
from engine.answer.parts import Part
from engine.answer.reading import ReadOutput, strings_in
from engine.causes.candidate import RankedLine
from engine.execution.events import STDERR, STDOUT, How
from engine.execution.outcome import Invocation, build_result, ending_failure, execution_fields
from engine.execution.request import refinement
from engine.redaction.spans import REDACTED
from engine.result import codes
from engine.result.clipping import ELLIPSIS, clip, counted
from engine.result.limits import LARGEST_BUDGET, MAX_ITEMS
from engine.result.preview import PreviewList, has_lost_items
from engine.result.result import Result, derived, skipped
from engine.routing import FALLBACK

# In bytes:
_AFTER_SUCCESS = 1000  # all that is said of a build that went well
_NOTE = 599  # all that is said of a command whose output went elsewhere
_BESIDE_FINDINGS = 2000  # of the log, where companions explain the failure and it has errors too
_LAST_LINES = 300  # of the log, beside the totals of a build that went well
_NAMED_FINDING = 120
_WIDE_LINE = 400  # the budget may shorten a longer line of the log

_BRIEF_LINES = 2  # of the detail of a test that failed before too
_MOST_TOTALS = 8  # in the first line
_MOST_NAMED = 3  # new findings, in the line that says what changed
_MOST_CLOSING = 5  # lines in which a build tool says which step failed
_LEADING_WARNINGS = 5  # kinds of new warning that rank with new failures
_AFTER_A_NEW_LINE = 5  # lines of the log that rank with it
_BELOW_ALL = -(2**62)  # a priority
_NEW, _FAILURE, _WARNING, _REPEAT = 3, 2, 1, 0  # ranks


class _RankedItem(NamedTuple):
    item: Item
    rank: int


class OutlineWriter:
    """`findings` is what the next run will be compared with."""

    def __init__(self, read: ReadOutput) -> None:
        self._read, self._parts, self._skip = read, read.parts, read.options.skip
        self._most_items = (read.options.max_items or MAX_ITEMS.highest) + self._skip
        self._labels = _labels_of(read.parts)
        self._is_unexplained = read.failed and not read.is_explained

        before, none = comparison.read(read.call.earlier), comparison.Tally([])
        retold_before = before.pop(RETOLD, none)
        retold = comparison.tally_of_lines(read.errors_of_tests, True, True)
        before[LOG_LINES] = comparison.without(before.get(LOG_LINES, none), retold)
        errors = comparison.not_retold(read.errors, retold_before)
        now = self._tallies(errors)
        printed = chain(read.call.command, (line.text for line in read.lines))
        compared = comparison.compare(before, now, read.succeeded, printed)
        carried = comparison.carried_on(before, now, compared.unseen)
        is_pending = not retold.marks and any(compared.unseen.values())
        self.findings = comparison.stored(
            carried | {RETOLD: retold_before if is_pending else retold}
        )
        self._new = compared.new if read.call.earlier_id else {}
        self._change = compared.in_words(read.call.earlier_id) if read.call.earlier_id else ""
        new_errors = sorted(self._new.get(LOG_LINES, ()))[:_MOST_NAMED]
        self._new_errors = [errors[position] for position in new_errors]
        self._has_old = bool(compared.as_before)

    def change_in_full(self) -> str:
        """The line that says what changed, with the first new findings."""
        return self._change_naming(self._parts)

    def _change_naming(self, parts: Iterable[Part]) -> str:
        """With the first that are new in those parts, and then in the log."""
        found = [
            part.findings.each[position]
            for part in parts
            if part.findings
            for position in sorted(self._new.get(part.key, ()))
        ]
        failures_first = sorted(found, key=lambda each: not each.is_error)[:_MOST_NAMED]
        named = [f"{name_of_finding(e.item)}: {first_line_of(e.item)}" for e in failures_first]
        named += (text.strip() for _, text in self._new_errors)
        clipped = "; ".join(clip(each, _NAMED_FINDING) for each in named[:_MOST_NAMED])
        return f"{self._change} New: {clipped}" if named else self._change

    def outline(self, endings: Sequence[str]) -> Outline:
        """`endings` are sentences on how the run ended."""
        read = self._read
        notices = (*read.notices, *self._doubts(), *endings)
        data_result = refinement(read.options)(skipped(self._data_result(), self._skip))
        if read.options.filter or read.options.map:
            return Outline(data_result, notices, data_result, notices)
        entries, causes, findings = self._entries()
        ranks = tuple(entry.rank for entry in entries)
        items = PreviewList((each.item for each in entries), findings - len(entries), ranks=ranks)
        result = self._joined(items) if self._parts else self._log_result(self._lone_lines())
        if self._parts and read.is_a_job and read.failed and not (self._skip or self._change):
            # In a CI job's log, what a tool found in one step need not be why the job failed.
            causes = 0
            result = self._result(self._log_data(self._lone_lines()), self._totals(), ())
        if read.ending.how is How.TIMED_OUT:  # one of `endings` says so
            result = derived(result, error={"Code": codes.TIMEOUT})
        # The lines of the log stand in their own order, so its new ones lead from here.
        change = self._change_naming(()) if self._new_errors and self._has_old else self._change
        ceiling = _NOTE if read.call.is_note else _AFTER_SUCCESS if self._went_well() else None
        return Outline(
            skipped(result, self._skip),
            tuple(filter(None, (change, *notices))),
            data_result,
            notices,
            None if self._skip else ceiling,
            findings if self._skip else causes,
        )

    def _tallies(self, errors: Iterable[tuple[int, str]]) -> dict[str, comparison.Tally]:
        read = self._read
        # From that status up, the command was killed, timed out or never began.
        ended = read.ran_out and (read.ending.exit_code or 0) < codes.STATUS_TIMEOUT
        tallies = {
            part.key: comparison.tally_of(part.findings, ended and part.is_complete)
            for part in self._parts
            if part.findings
        }
        is_known = read.succeeded or bool(read.errors) or read.is_explained
        lines = (text for _, text in errors)
        own = comparison.tally_of_lines(lines, read.are_all_errors, ended and is_known)
        return {**tallies, LOG_LINES: own}

    def _doubts(self) -> Iterator[str]:
        if self._parts and self._is_unexplained and self._read.ran_out:
            names = " and ".join(dict.fromkeys(part.name for part in self._parts))
            yield f"The command failed, but {names} lists nothing as a failure."

    def _output_is_the_point(self) -> bool:
        read, parts = self._read, self._parts
        if read.is_listing or any(part.shows_output for part in parts):
            return True
        # A script that prints data may start a compiler on its way.
        is_tool = any(part.share.is_direct or part.reports_tests for part in parts)
        is_mostly_tool = 2 * len(read.unexplained) < len(read.lines)
        is_build = (read.call.is_build or is_tool or is_mostly_tool) and not read.was_refused
        return not read.failed and not is_build

    def _went_well(self) -> bool:
        are_clean = all(part.findings and not part.shows_a_failure for part in self._parts)
        return self._read.succeeded and are_clean and not self._output_is_the_point()

    # The companions' findings.

    def _entries(self) -> tuple[list[_RankedItem], int, int]:
        """The entries, best first, with the number of causes and that of all findings.

        The tools take turns, so that one with many causes cannot crowd out another's. Under
        `--skip` the repeats follow, so that every finding can be paged to.
        """
        turns = map(self._entries_of, self._parts, self._labels)
        entries = [entry for turn in zip_longest(*turns) for entry in turn if entry]
        entries.sort(key=lambda entry: -entry.rank)
        causes = sum(entry.rank > _REPEAT for entry in entries)
        shapes = filter(None, (part.findings for part in self._parts))
        findings = sum(len(found.each) + len(found.warnings) for found in shapes)
        return entries[: self._most_items], causes, findings

    def _entries_of(self, part: Part, label: str) -> Iterator[_RankedItem]:
        if not (found := part.findings):
            return
        has_new = any(self._new.values())
        # A linter that fails for its warnings has them as its causes.
        has_only_warnings = self._read.failed and not any(p.shows_a_failure for p in self._parts)

        def heading(age: str, is_failure: bool) -> Item:
            kind = label if is_failure or not label else f"{label}'s warnings"
            return {HEADING: ", ".join(filter(None, (age * has_new, kind)))}

        causes, new_warnings = causes_in(found.each, self._new.get(part.key, ())), 0
        for cause in sorted(causes, key=lambda cause: (not cause.is_new, not cause.first.is_error)):
            is_failure = cause.first.is_error or (has_only_warnings and not self._is_unexplained)
            new_warnings += cause.is_new and not is_failure
            leads = cause.is_new and (is_failure or new_warnings <= _LEADING_WARNINGS)
            # What the last edit did is the question, so an old cause is only listed beside it.
            in_full = is_failure and (cause.is_new or not has_new or bool(self._skip))
            under = heading("New" if cause.is_new else "As before", is_failure)
            item = _folded(cause, in_full, is_failure, found.are_all) | under
            rank = _NEW if leads else _FAILURE if is_failure else _WARNING
            yield _RankedItem(item, rank)
        for warning in found.warnings:
            yield _RankedItem(warning | heading("Warnings", False), _WARNING)
        for repeat in chain.from_iterable(cause.repeats for cause in causes if self._skip):
            item = _without(repeat.item, "Alike") | {HEADING: label}
            yield _RankedItem(item, _REPEAT)

    def _totals(self) -> str:
        pairs = zip(self._parts, self._labels, strict=True)
        labelled = sorted(pairs, key=lambda pair: not pair[0].shows_a_failure)
        totals = [": ".join(filter(None, (label, _summary_of(part)))) for part, label in labelled]
        if others := labelled[_MOST_TOTALS:]:
            failing = sum(part.shows_a_failure for part, _ in others)
            totals[_MOST_TOTALS:] = [f"And {len(others):,} more, of which {failing:,} failed."]
        return " ".join(totals)

    def _joined(self, items: PreviewList) -> Result:
        """The companions' findings, and the lines of the log that belong beside them."""
        data: dict[str, Any] = {"Items": items} if items else {}
        for part, label in zip(self._parts, self._labels, strict=True):
            own = part.findings.further_data if part.findings else part.result.data
            if own is not None and own != {}:
                data |= {label: own} if label else _as_object(own)
        if log := self._log_beside():
            data = {"Log": log, **data} if self._is_unexplained else {**data, "Log": log}
        if not all(part.is_complete for part in self._parts):
            data["Complete"] = False
        plain = (part.result.reasons for part in self._parts if not part.findings)
        return self._result(data or None, self._totals(), chain(*plain))

    # The lines of the log.

    def _log_beside(self) -> dict[str, Any] | None:
        read, parts, priority = self._read, self._parts, 0
        lines = [line for line in read.unexplained if line.is_needed]
        if self._is_unexplained or not read.ran_out:
            lines = lines or read.unexplained
        elif any(p.share.is_direct and not (p.findings or p.shows_output) for p in parts):
            lines = []  # its data is the whole answer
        elif self._output_is_the_point():
            lines, priority = read.unexplained, _BELOW_ALL
        elif read.succeeded:
            lines = _best([line for line in lines if line.text.strip()], _LAST_LINES)
        elif any(line.role == "error" for line in lines):  # another step failed too
            lines = _best(lines, _BESIDE_FINDINGS)
        else:
            is_a_build = any(part.findings and part.findings.is_incremental for part in parts)
            steps = [line for line in read.unexplained if is_a_build and line.role == "closing"]
            lines = steps[:_MOST_CLOSING] + self._last_word_of_a_script()
        lines = _without_stray_blanks(lines)
        return _without(self._log_data(lines, priority), "Complete") if lines else None

    def _last_word_of_a_script(self) -> list[RankedLine]:
        """It may give a further reason to fail, in words that no error has."""
        read = self._read
        if any(part.share.knows_exit for part in self._parts):
            return []
        last = (line for line in read.unexplained[-1:] if line.number == read.line_count)
        return [line for line in last if line.role == "other" and line.is_needed]

    def _lone_lines(self) -> list[RankedLine]:
        """Those of the log, where no companion has anything to say."""
        lines, near_new = self._read.lines, self._near_new_errors()
        if self._output_is_the_point() or self._skip:
            return lines
        needed = [line for line in lines if line.is_needed or line.number in near_new]
        if self._read.call.is_note and any(line.role == "error" for line in needed):
            needed = [line for line in needed if line.role != "other"]  # `| tail` has shown those
            return _without_stray_blanks(needed, self._read.line_count)  # spares a gap's name
        return needed

    def _near_new_errors(self) -> set[int]:
        steps = range(_AFTER_A_NEW_LINE + 1 if self._has_old else 0)
        return {number + step for number, _ in self._new_errors for step in steps}

    def _log_data(self, lines: list[RankedLine], priority: int = 0) -> dict[str, Any]:
        read, near_new = self._read, self._near_new_errors()
        lines = [
            line._replace(rank=line.rank + len(read.lines)) if line.number in near_new else line
            for line in lines
        ]
        # Without --max-items, there are enough short lines to fill any budget.
        most = self._most_items if read.options.max_items else None
        lines = _best(lines, math.inf if self._skip else LARGEST_BUDGET, most)
        items = PreviewList(
            map(_line_item, lines),
            read.line_count - len(lines),
            priority=priority,
            ranks=tuple(line.rank for line in lines),
            shorten="Text" if any(len(line.text) > _WIDE_LINE for line in lines) else None,
        )
        return {
            "Lines": read.line_count if read.ran_out else None,
            "ObservedLines": read.line_count,
            "Complete": read.ran_out,
            "Items": items,
        }

    def _log_result(self, lines: list[RankedLine]) -> Result:
        read = self._read
        if read.ending.how in (How.NO_PROGRAM, How.IO_ERROR):
            return self._result(None, None, ())
        said = counted(read.line_count, "line") + ("" if read.ran_out else " seen")
        reasons = [codes.FIELD_LIMIT] * any(line.shortened for line in lines)
        summary = f"{said}: {read.lead}" if read.lead else f"{said}."
        return self._result(self._log_data(lines), summary, reasons)

    # Results.

    def _data_result(self) -> Result:
        """For the formats of `run`. With one tool, the data is its companion's own."""
        read, parts = self._read, self._parts
        if not parts:
            return self._log_result(read.lines)
        data = {label: part.result.data for part, label in zip(parts, self._labels, strict=True)}
        data = data if parts[1:] else parts[0].result.data
        wants_log = self._is_unexplained or read.errors or any(part.shows_output for part in parts)
        if log := wants_log and self._log_beside():
            data = {**_as_object(data), "Log": log}
        joined = self._result(data, self._totals(), chain(*(part.result.reasons for part in parts)))
        if parts[1:]:
            return joined
        own, is_known = parts[0].result, read.ending.exit_code is not None
        return derived(
            own,
            summary=own.summary.removesuffix(codes.EXIT_CODE_UNKNOWN * is_known),
            data=data,
            execution={**own.execution, "ExitCode": read.ending.exit_code},
            error=own.error and _without(own.error, "Stderr"),  # the data has what that says
            reasons=joined.reasons,
            provenance=own.provenance._replace(exit_status=joined.provenance.exit_status),
        )

    def _result(self, data: Any, summary: str | None, reasons: Iterable[str]) -> Result:
        read, ending = self._read, self._read.ending
        name = self._parts[0].name if len(self._parts) == 1 else FALLBACK
        sizes = read.skim.sizes
        applying = {
            codes.ITEM_LIMIT: has_lost_items(data),
            codes.SENSITIVE_DATA: ending.redacted and any(REDACTED in s for s in strings_in(data)),
        }
        return build_result(
            Invocation(name, name, read.options, frozenset(), math.inf, max_items=self._most_items),
            ending_failure(ending),
            execution_fields(ending, sizes[STDOUT], sizes[STDERR], read.line_count),
            data=data,
            summary=summary,
            reasons=[*reasons, *(reason for reason, applies in applying.items() if applies)],
            exit_code_unknown=read.ran_out and ending.exit_code is None,
        )


def _labels_of(parts: Sequence[Part]) -> list[str]:
    """What each part is called. One tool alone needs no name."""
    names = [part.name for part in parts]
    if len(parts) == 1 and not parts[0].share.prefix:
        return [""]
    places = (part.share.prefix.strip(" :|") * (names.count(part.name) > 1) for part in parts)
    return [f"{name} in {at}" if at else name for name, at in zip(names, places, strict=True)]


def _folded(cause: Group, in_full: bool, names_repeats: bool, are_all: bool) -> Item:
    item = _without(cause.first.item, "Alike")
    if not in_full:
        # A test's message may be only the name of a comparison, whose values follow.
        lines = str(item.get("Detail") or "").split("\n") if "Test" in item else []
        start = [*lines[:_BRIEF_LINES], *[ELLIPSIS] * (len(lines) > _BRIEF_LINES)]
        item |= {"Message": first_line_of(item), "Detail": "\n".join(start) or None}
    if cause.repeats and are_all:
        item["Alike"] = len(cause.repeats) + 1
    if cause.repeats and (names_repeats or not are_all):
        item[REPEATS] = repeats_in_words(cause, are_all)
    return item


def _summary_of(part: Part) -> str:
    """Without the error code: the summary of a run that is not complete says so in words."""
    summary, error = part.result.summary.removesuffix(codes.EXIT_CODE_UNKNOWN), part.result.error
    summary = summary.removeprefix(f"{error['Code']}: ") if error else summary
    return summary.partition("\n")[0].rstrip(".") + "."


def _best(lines: list[RankedLine], most_bytes: float, most: int | None = None) -> list[RankedLine]:
    """In their order. The very best is kept, however long it is."""
    best = sorted(lines, key=lambda line: -line.rank)[:most]
    sizes = accumulate((len(line.text) + 1 for line in best), initial=0)
    return sorted(line for line, size in zip(best, sizes, strict=False) if size < most_bytes)


def _without_stray_blanks(lines: list[RankedLine], last: int = 0) -> list[RankedLine]:
    """An empty line is worth showing only between two others, or as the output's `last`."""
    with_text = {line.number for line in lines if line.text.strip()}
    between = {number + 1 for number in with_text if number + 2 in with_text or number + 1 == last}
    return [line for line in lines if line.number in with_text or line.number in between]


def _line_item(line: RankedLine) -> Item:
    item = {"Line": line.number, "Text": line.text}
    # Inside a failure, the number would only say again how often that failure came.
    return item | {"Alike": line.alike} if line.alike > 1 and line.role != "detail" else item


def _as_object(data: Any) -> dict[str, Any]:
    if isinstance(data, dict):
        return data
    return {} if data is None else {"Items" if isinstance(data, list) else "Value": data}


def _without(item: Item, key: str) -> Item:
    return {name: value for name, value in item.items() if name != key}
