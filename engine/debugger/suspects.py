"""Finds what a companion has missed. The inspector and the audit both show it.

A blind spot is a record that `log` would show as a cause, and that made no difference to the data,
though the tool failed. A warning, or an error of a tool that succeeded, is one only where the
companion plainly wanted it: it would have picked the line from a stream that it reads, or it
gathered the line and never added it. The heading of a failure that was reported is none, and nor is
a line that was given to `ignore`.

A doubt is about data that is suspect as a whole, though no single line is a blind spot.

Both searches take a finished timeline, and yield None wherever a caller may stop to do other work.
"""

import enum
import re
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from engine.authoring.companion import Record
from engine.authoring.shapes.diagnostics import Diagnostics
from engine.causes import signs
from engine.causes.finder import CauseFinder, role_of
from engine.causes.printed import as_printed
from engine.debugger.origins import lists_in
from engine.debugger.timeline import LINES_AROUND, Timeline, makes_a_difference
from engine.debugger.words import Words, scalars_in, words_of, words_of_record, words_of_value
from engine.result import codes

_MOST_TRIED = 300  # causes in one run
_LAST_CAUSES = 3
_CLOSING_LINES = 20  # of the run, which end every trial: a companion may wait for them
_LINES_UNFOLDED = 2000  # at the end of the run, where causes that look alike are each tried
_LINES_EXPLAINING = 30  # after a cause, where an indented error is a part of it
_UNDERLINING = re.compile(r"[ |~]*+\^[ ~^]*+")
_NO_PART_OF_A_NAME = re.compile(
    r"Traceback \(most recent call last\)|\b(?:FAIL(?:ED|URE)?|ERROR|not ok|std(?:out|err)|_+)\b"
    r"|\b(?:at (?:setup|teardown) of|\d[\d.]* ?m?s|\d+)\b"
)
_RECORDS_READ = 2000  # in search of one that should have been used


class Miss(enum.Enum):
    """How a cause was missed, and the cure."""

    NEVER_GOT = "never given to a hook", 'Add "{stream}" to the companion\'s streams.'
    NEVER_ADDED = "gathered, but never added", "Add the last gathered item in parse."
    IGNORED = "ignored", "Make the companion recognize it. If it is no finding, call self.ignore."


class BlindSpot(NamedTuple):
    position: int
    record: Record
    miss: Miss
    in_error: bool  # the Error quotes it, so a reader of the envelope does learn of it

    @property
    def how(self) -> str:
        return self.miss.value[0]

    @property
    def cure(self) -> str:
        return self.miss.value[1].format(stream=self.record.stream)


def blind_spots(timeline: Timeline) -> Iterator[BlindSpot | None]:
    """In order. There are none where a hook raised: that comes first."""
    if timeline.result and not timeline.fault and len(timeline):
        causes = yield from _causes_in(timeline)
        test = _BlindSpotTest(timeline, causes)
        spots: list[BlindSpot] = []
        for position in causes:
            if spot := test.blind_spot_at(position):
                spots.append(spot)
            yield None
        unsettled = {spot.record.plain.strip() for spot in spots}
        yield from timeline.settle(unsettled)
        yield from (spot for spot in spots if spot.record.plain.strip() in unsettled)


def _causes_in(timeline: Timeline) -> Generator[None, None, dict[int, str]]:
    """Returns the text of a few hundred errors and warnings, by position. It yields often."""
    finder, count = CauseFinder(), len(timeline)
    for block in timeline.store.blocks(0, count):
        lines = block.data
        if block.delimiter != b"\n":
            lines = lines.replace(b"\n", b" ").replace(block.delimiter, b"\n")
        finder.feed(lines, block.stream)
        yield
    ranked = {line.number - 1: line for line in finder.excerpt(exit_code=1).lines}
    texts = {at: line.text for at, line in ranked.items() if line.role in ("error", "warning")}
    kinds = set(map(signs.kind_of, texts.values()))
    # The finder shows one of several lines that are alike, and the one that is lost may be another.
    start = max(count - _LINES_UNFOLDED, 0)
    for at, record in enumerate(timeline.records(start, count) if kinds else (), start):
        raw = record.text.encode("utf-8", "surrogateescape")
        is_cause = role_of(raw) in ("error", "warning")
        if is_cause and at not in texts and signs.kind_of(text := as_printed(raw)) in kinds:
            texts[at] = text
        yield
    in_order = sorted(texts)
    first_of_kind = {signs.kind_of(texts[at]): at for at in reversed(in_order)}
    by_interest = dict.fromkeys(
        [*in_order[-_LAST_CAUSES:], *sorted(first_of_kind.values()), *in_order]
    )
    return {at: texts[at] for at in sorted(list(by_interest)[:_MOST_TRIED])}


class _BlindSpotTest:
    """Says whether a cause is a blind spot. It must be asked about the causes in order."""

    def __init__(self, timeline: Timeline, causes: dict[int, str]) -> None:
        assert timeline.result
        self._timeline = timeline
        self._causes = {position: signs.sign_of(text) for position, text in causes.items()}
        data, error = timeline.result.data, timeline.result.error or {}
        self._items = items = _words_of_items(data)
        self._phrases = {words for each in scalars_in(data) if len(words := words_of(each)) > 2}
        self._error = words_of_value([error.get("Message"), error.get("Stderr")])
        self._last_noticed = -_LINES_EXPLAINING - 1
        exit_code = timeline.result.execution["ExitCode"]
        # As git does outside a repository: the Error is then the answer, and no hook need see it.
        self._gave_up = not items and exit_code not in (None, *timeline.companion.success_codes)
        # The signs that a companion may not pass over. A tool that succeeded has none. Nor has one
        # whose findings came in a form for machines: its lines for people say the same again.
        self._grave: set[str] = set()
        if exit_code != 0 and not (timeline.changes_form and items):
            self._grave = {signs.ERROR if signs.ERROR in self._causes.values() else signs.PLACE}

    def blind_spot_at(self, position: int) -> BlindSpot | None:
        timeline = self._timeline
        record = timeline.record(position)
        words = words_of_record(record)
        after = self._after(position)
        if self._is_quoted(position, record) or makes_a_difference(timeline, [], record, after):
            self._last_noticed = position
            return None
        in_error = words <= self._error
        if timeline.streams and record.stream not in timeline.streams:
            is_lost = self._is_grave(position, record) and not in_error
            missed = is_lost or self._would_be_picked(record, after)
            return BlindSpot(position, record, Miss.NEVER_GOT, in_error) if missed else None
        if makes_a_difference(timeline, [], record, after, twice=True):
            # Or it belongs to a heading above it, and its item has found no room in a preview.
            is_lost = not self._wording_matters(position, record)
            return BlindSpot(position, record, Miss.NEVER_ADDED, in_error) if is_lost else None
        if not self._is_grave(position, record) or (in_error and self._gave_up):
            return None
        before = timeline.records(position - LINES_AROUND, position)
        is_paraphrased = any(phrase <= words for phrase in self._phrases)
        if is_paraphrased or makes_a_difference(timeline, before, record, after):
            self._last_noticed = position
            return None
        if signs.is_title(record.plain) and self._heads_a_reported_failure(before, record, after):
            return None
        (row,) = timeline.rows(position, position + 1, compare_states=False)
        return None if row.unrecognized else BlindSpot(position, record, Miss.IGNORED, in_error)

    def _is_quoted(self, position: int, record: Record) -> bool:
        """Whether an item holds all its words. An item that is nearly the same may do so by chance,
        so for the last causes, which a companion is likeliest to lose, a change must show too."""
        words = words_of_record(record)
        is_held = any(words <= item for item in self._items)
        if not is_held or position not in list(self._causes)[-_LAST_CAUSES:]:
            return is_held
        return self._wording_matters(position, record)

    def _wording_matters(self, position: int, record: Record) -> bool:
        before = self._timeline.records(position - LINES_AROUND, position)
        altered = Record(record.stream, re.sub(r"\w(?=\W*+$)", r"\g<0>x", record.text, count=1))
        after, trial = self._after(position), self._timeline.trial
        return trial([*before, record, *after]).data != trial([*before, altered, *after]).data

    def _heads_a_reported_failure(
        self, before: Sequence[Record], heading: Record, after: Sequence[Record]
    ) -> bool:
        """Whether an item has the name in the heading or, if it has none, the error under it."""
        # The trial has room for the items that a full preview has dropped.
        items = self._items + _words_of_items(self._timeline.trial([*before, heading, *after]).data)
        lines = [heading]
        if not _name_in(heading):  # as "Traceback", which may stand under a name and a rule
            above = [line for line in before[-2:] if signs.is_title(line.plain)]
            under = takewhile(lambda line: not signs.is_title(line.plain), after)
            lines = [*above, *(line for line in under if signs.sign_of(line.plain) == signs.ERROR)]
        return any(name <= item for name in map(_name_in, lines) if name for item in items)

    def _is_grave(self, position: int, record: Record) -> bool:
        explains = record.plain[:1].isspace() and position - self._last_noticed <= _LINES_EXPLAINING
        following = self._timeline.records(position + 1, position + 2)
        is_source_code = any(_UNDERLINING.fullmatch(each.plain) for each in following)
        is_source_code &= not signs.starts_with_severity(record.plain)
        return self._causes[position] in self._grave and not (explains or is_source_code)

    def _would_be_picked(self, record: Record, after: Sequence[Record]) -> bool:
        """Whether the companion would single out this line, were it on a stream that it reads."""
        stream = self._timeline.streams[0]
        given, *after = (Record(stream, each.text) for each in (record, *after))
        understood = self._timeline.trial([given]).understood
        is_choosy = understood and not self._timeline.lists_any_line
        return is_choosy and makes_a_difference(self._timeline, [], given, after, twice=True)

    def _after(self, position: int) -> list[Record]:
        """The records that follow a cause, then the next cause, then the end of the run."""
        timeline, stop = self._timeline, position + 1 + LINES_AROUND
        closing = max(len(timeline) - _CLOSING_LINES, stop)
        later = [at for at in self._causes if stop <= at < closing][:1]
        return [
            *timeline.records(position + 1, stop),
            *map(timeline.record, later),
            *timeline.records(closing, len(timeline)),
        ]


def _words_of_items(data: object) -> list[Words]:
    return [words_of_value(item) for found in lists_in(data).values() for item in found]


def _name_in(line: Record) -> Words:
    return words_of(_NO_PART_OF_A_NAME.sub(" ", line.plain))


class Doubt(NamedTuple):
    kind: str  # "nothing-used" or "same-message"
    field: str
    message: str  # it may quote the output
    cure: str
    position: int  # of a record that shows it


def doubts(timeline: Timeline) -> Iterator[Doubt | None]:
    """There are none where a hook raised: that comes first."""
    if timeline.result and not timeline.fault and len(timeline):
        yield from _nothing_used(timeline)
        yield from _same_message(timeline)


def _nothing_used(timeline: Timeline) -> Iterator[Doubt | None]:
    result = timeline.result
    assert result
    if result.outcome != codes.SUCCESS or timeline.companion.report_files:
        return
    if result.data != timeline.result_after(0).data:
        return
    texts = [record.plain.strip() for record in timeline.records(0, _RECORDS_READ)]
    unsettled = set(filter(None, texts))
    if isinstance(timeline.companion, Diagnostics):  # a clean build prints only its progress
        unsettled = set(filter(_may_be_a_diagnostic, unsettled))
    yield from timeline.settle(unsettled)
    if unsettled:
        position = next(at for at, text in enumerate(texts) if text in unsettled)
        stream, count = timeline.record(position).stream, len(timeline)
        records = f"None of the {count:,} records" if count > 1 else "No record"
        cure = "Check the pattern. Give a line that is no finding to self.ignore."
        if timeline.streams and stream not in timeline.streams:
            cure = f'Add "{stream}" to the companion\'s streams.'
        yield Doubt("nothing-used", "Data", f"{records} changed the data.", cure, position)


def _may_be_a_diagnostic(text: str) -> bool:
    return bool(signs.place_in(text)) or signs.sign_of(text) not in (signs.PLAIN, signs.NOISE)


def _same_message(timeline: Timeline) -> Iterator[Doubt | None]:
    assert timeline.result
    for path, items in lists_in(timeline.result.data).items():
        groups = defaultdict(list)
        for item in items:
            if isinstance(item, dict) and isinstance(item.get("Message"), str):
                groups[item["Message"].strip()].append(item)
        shared = {message: group for message, group in groups.items() if len(group) > 1}
        if not shared:
            continue
        causes = yield from _causes_in(timeline)
        reasons = {text.strip(): at for at, text in causes.items() if _is_a_reason(text)}
        messages, held = list(filter(None, map(words_of, groups))), list(map(words_of_value, items))
        untold = [text for text in reasons if not _is_told(words_of(text), messages, held)]
        for message, group in shared.items():
            if len(differing := _lost_by(message, group, reasons, untold)) > 1:
                field = ".".join(["Data", *map(str, path)]) + "[*].Message"
                words = f'{len(group):,} failures that differ have one Message: "{message}"'
                cure = "Give as the message the line that says why, such as the exception."
                position = min((reasons[text] for text in differing if text in reasons), default=0)
                yield Doubt("same-message", field, words, cure, position)
                break


def _is_told(reason: Words, messages: list[Words], items: list[Words]) -> bool:
    return any(message <= reason for message in messages) or any(reason <= item for item in items)


def _lost_by(
    message: str, group: list[dict[str, Any]], reasons: Collection[str], untold: list[str]
) -> set[str]:
    """What the output says of the failures in `group`, and their common message does not."""
    first_line = message.partition("\n")[0].removesuffix("…")
    is_heading = signs.is_title(first_line) or not any(map(str.isalpha, first_line))
    if not is_heading and (holding := [text for text in reasons if first_line in text]):
        # It may be only their start, as "AssertionError" is.
        held = words_of_value([item | {"Detail": None} for item in group])
        rests = {words_of(text.partition(first_line)[2]) - held: text for text in holding}
        return set(rests.values()) if all(rests) else set()
    details = ["\n".join(map(str, scalars_in(item.get("Detail")))) for item in group]
    if not any(details):
        return set(untold)
    lines = ([line.strip() for line in detail.splitlines()] for detail in details)
    errors = {"\n".join(filter(_is_a_reason, each)) for each in lines}
    return set(details) if is_heading and len(errors) == 1 else errors


def _is_a_reason(text: str) -> bool:
    return signs.sign_of(text) in (*signs.ERRORS, signs.WARNING) and not signs.is_title(text)
