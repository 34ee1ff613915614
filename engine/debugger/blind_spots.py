"""Finds the records that `log` would show as a cause, and that made no difference to the data.

Such a record is a blind spot if the tool failed. A warning, or an error of a tool that succeeded,
is one only where the companion plainly wanted it: it would have picked the line from a stream that
it reads, or it gathered the line and never added it. The heading of a failure that was reported is
none, and nor is a line that was given to `ignore`.
"""

import enum
import re
from collections.abc import Generator, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from engine.authoring.companion import Record
from engine.causes import signs
from engine.causes.finder import CauseFinder, role_of
from engine.causes.printed import as_printed
from engine.debugger.origins import lists_in
from engine.debugger.quoting import Words, scalars_in, words_of, words_of_record, words_of_value
from engine.debugger.timeline import LINES_AROUND, Timeline, makes_a_difference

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


def blind_spots(timeline: Timeline) -> list[BlindSpot]:
    """Of a finished timeline, in order. There are none where a hook raised: that comes first."""
    return [spot for spot in search_blind_spots(timeline) if spot]


def search_blind_spots(timeline: Timeline) -> Iterator[BlindSpot | None]:
    """The same, with a None wherever a caller may stop to do other work."""
    if timeline.result and not timeline.fault and len(timeline):
        causes = yield from causes_in(timeline)
        judge = _Judge(timeline, causes)
        spots: list[BlindSpot] = []
        for position in causes:
            spots += filter(None, [judge.blind_spot_at(position)])
            yield None
        unsettled = {spot.record.plain.strip() for spot in spots}
        yield from timeline.settle(unsettled)
        yield from (spot for spot in spots if spot.record.plain.strip() in unsettled)


def causes_in(timeline: Timeline) -> Generator[None, None, dict[int, str]]:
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


class _Judge:
    """Is asked about the causes in order."""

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
        self._gave_up = not items and exit_code not in (None, *timeline.success_codes)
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
