"""Replays one recording under every bad condition, and finds the claims and counts that turn false.

Data declares no types, so there are two kinds of evidence that a number is a count: it doubles when
the output does, or it is named like one. In doubt, a number is not a count.

Invariant: a replay that gives no data, or that leads a task to a step with no recording, says
nothing false and so is no finding.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.audit.finding import CURES, Finding
from engine.audit.injection import STOPS, first_bytes, joined, oversized, repeated, split, stopped
from engine.audit.unbounded import unbounded_state
from engine.authoring.loading import load
from engine.envelope.formats import Pin
from engine.fixtures.difference import ABSENT, differences, reorderings
from engine.recording.observing import ObservedRun, Reading
from engine.recording.recording import Recording
from engine.result import codes
from engine.result.clipping import shorten
from engine.result.errors import FixtureError
from engine.result.limits import RECORD_LIMIT
from engine.result.result import Result

_SHARES = {0.5: "halfway", 0: "before any output", 1: "after all its output"}
_HIDDEN_BYTES = 4096

_COUNT_WORDS = {"count", "counts", "total", "totals", "num", "by"}
# A word that, anywhere in a name, shows that it promises no total of the whole output.
_NO_TOTAL = {
    *("observed", "shown", "returned", "kept", "omitted", "step", "steps", "alike"),
    *("first", "last", "latest", "current", "min", "max", "minimum", "maximum", "peak"),
    *("longest", "shortest", "largest", "smallest", "average", "mean", "median"),
}
# Last words that make a number a place, a label, a time or a rate.
_NOT_COUNTED = {
    *("line", "lineno", "column", "index", "offset", "position", "number", "no", "at"),
    *("id", "code", "status", "address", "seed", "progress", "speed"),
    *("ns", "us", "ms", "secs", "seconds", "minutes", "hours", "days", "elapsed"),
}
_DATES = {"created", "modified", "updated", "started", "finished", "ended"}

_WHEN = {
    "replayed": "replayed again",
    "another-process": "replayed in another process, at another time",
    "read-boundaries": "the same bytes arrive in smaller reads",
}


class Item(NamedTuple):
    """An item of a list, known by its strings: its index changes when the output does."""

    strings: tuple[str, ...]


Field = tuple[str | Item, ...]


class Examination:
    """`deterministic`: whether two plain replays agree. If not, no difference proves anything."""

    def __init__(self, observed: ObservedRun, reading: Reading, deterministic: bool) -> None:
        self._observed = observed
        self._reading = reading
        self._deterministic = deterministic
        self._twice = reading._replace(recording=repeated(reading, 2))
        self._result_twice = self._replay(self._twice.recording)
        self._once = _numbers(observed.result)
        self._doubled = _numbers(self._result_twice)

    def findings(self) -> Iterator[Finding]:
        yield from self._stops()
        yield from self._oversized_records()
        yield from self._boundaries()
        yield from unbounded_state(self._observed, self._reading)

    def _stops(self) -> Iterator[Finding]:
        whole = self._observed.result
        for condition, ending in STOPS.items():
            if condition == "killed" and self._describes_only_the_output():
                continue
            words = f"the run is {condition.replace('-', ' ')}"
            # A parser that chokes on half of the output may still lie about none, or all of it.
            for share, where in _SHARES.items():
                result = self._replay(stopped(self._reading, ending, share))
                yield from self._lies(result, whole, condition, f"{words} {where}")
        cut = STOPS["cut-short"]
        result = self._replay(stopped(self._reading, cut, whole=False))
        yield from self._lies(result, whole, "cut-short", "the run is cut short inside a record")
        # A tally of one record has no key until that record arrives, and is right from then on.
        result = self._replay(stopped(self._twice, cut, share=0.6))
        when = "the output comes twice and is cut short"
        yield from self._lies(result, self._result_twice, "cut-short", when)

    def _describes_only_the_output(self) -> bool:
        """Whether, as for `log`, any exit code will do and all that is counted is the records.

        Such a count is exact however the command ended. A count of errors is not.
        """
        result, codes_accepted = self._reading.result, self._reading.reducer.companion.success_codes
        return all(code in codes_accepted for code in range(256)) and all(
            value in (0, result.execution["Records"])
            for field, value in self._counts(result).items()
            if not any(isinstance(part, Item) for part in field)
        )

    def _oversized_records(self) -> Iterator[Finding]:
        reading = self._reading
        if reading.reducer.hook and reading.reducer.shortens:
            return  # its author has chosen that a long record is not a lost one
        for stream, start in first_bytes(reading, reading.streams, _HIDDEN_BYTES).items():
            # What lies past the limit is the stream's own text, so it holds what is looked for.
            for hidden in (None, bytes(start)):
                recording = oversized(reading, stream, hidden)
                result = self._replay(recording)
                truth = self._replay(recording, unlimited=True) if self._counts(result) else None
                truth = truth if truth and truth.outcome == codes.SUCCESS else None
                when = f"a record on {stream} is over the limit"
                yield from self._lies(result, truth, "oversized-record", when)

    def _boundaries(self) -> Iterator[Finding]:
        if not self._deterministic:
            return
        for reading in (self._reading, self._twice):
            few, many = self._replay(joined(reading)), self._replay(split(reading))
            # The number of the record at which on_block raised does depend on the blocks.
            if not few or not many or (few.provenance.fault and many.provenance.fault):
                continue
            if found := change_between(comparable(few), comparable(many), "read-boundaries"):
                yield from found
                return

    def _lies(
        self, result: Result | None, truth: Result | None, condition: str, when: str
    ) -> Iterator[Finding]:
        """`truth` is the result that the same run would have had under good conditions."""
        if result is None:
            return

        def cure(name: str) -> str:
            if condition == "killed" and result.outcome == codes.SUCCESS:
                return CURES["kill"]
            return CURES[f"task {name}" if result.provenance.task else name]

        for claim in codes.CLAIMS:
            if isinstance(result.data, dict) and result.data.get(claim) is True:
                message = f"Data.{claim} is true when {when}."
                yield Finding("false-claim", f"Data.{claim}", (condition,), message, cure("claim"))
        right = _numbers(truth) if self._deterministic else {}
        for field, value in self._counts(result).items():
            # A number that is 0 under good conditions is counting the trouble, as in LostRecords.
            if right.get(field) not in (None, 0, value):
                name = _written(field)
                message = f"{name} is {value:,}, not {right[field]:,} or null, when {when}."
                yield Finding("wrong-count", name, (condition,), message, cure("count"))

    def _counts(self, result: Result | None) -> dict[Field, int]:
        return {
            field: value
            for field, value in _numbers(result).items()
            if is_count(field, self._once.get(field, 0), self._doubled.get(field))
        }

    def _replay(self, recording: Recording, unlimited: bool = False) -> Result | None:
        run = self._observed.replacing(self._reading, recording)
        if unlimited:
            run = run.with_options(run.request.options._replace(record_limit=RECORD_LIMIT.highest))
        try:
            return run.replay()
        except FixtureError:
            return None


def _numbers(result: Result | None) -> dict[Field, int]:
    return dict(_numbers_under(result.data, ())) if result else {}


def is_count(field: Field, value: int, doubled: int | None) -> bool:
    """`doubled` is what the field holds when the output comes twice."""
    names = [words_of(part) for part in field if isinstance(part, str)]
    words = {word for name in names for word in name}
    last = names[-1][-1] if names and names[-1] else ""
    if words & _NO_TOTAL or last in _NOT_COUNTED:
        return False
    if doubled is not None and value < doubled and abs(doubled - 2 * value) <= 1:  # 1: a header
        return True
    if any(isinstance(part, Item) for part in field):
        return False  # a number in an example describes that example
    plural_or_participle = re.search(r"(?:[^su]s|ed)$", last) and last not in _DATES
    return bool(words & _COUNT_WORDS or plural_or_participle)


def _written(field: Field) -> str:
    """As in Data.ByCode.E501, or Data.Files[src/a.py].Warnings."""
    parts = (f".{p}" if isinstance(p, str) else f"[{', '.join(p.strings)}]" for p in field)
    return "Data" + "".join(parts)


def _numbers_under(value: Any, field: Field) -> Iterator[tuple[Field, int]]:
    if type(value) is int:
        yield field, value
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _numbers_under(member, (*field, str(key)))
    elif isinstance(value, list):
        # A pair from `most_common` is a row too.
        rows = [dict(enumerate(row)) if isinstance(row, list) else row for row in value]
        labelled = [(_label(row), row) for row in rows if isinstance(row, dict)]
        uses = Counter(label for label, _ in labelled)
        for label, row in labelled:
            if label.strings and uses[label] == 1:
                yield from _numbers_under(row, (*field, label))


def _label(row: dict[Any, Any]) -> Item:
    return Item(tuple(value for value in row.values() if isinstance(value, str)))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def comparable(result: Result) -> Any:
    """As much of a result as an envelope can hold."""
    return Pin.of("quiet", 65_536).fit(result).document


def changes_on_replay(observed: ObservedRun) -> list[Finding]:
    # A file is run afresh for each replay, which would hide state that is kept on its class.
    request = observed.run.request
    loaded = observed.run._replace(request=request._replace(companion=load(request.companion).cls))
    first = comparable(loaded.replay())
    for _ in range(2):
        if found := change_between(first, comparable(loaded.replay()), "replayed"):
            return found
    return []


def change_between(old: Any, new: Any, condition: str) -> list[Finding]:
    """The most telling difference, if there is one."""
    if not (found := differences(old, new) or list(reorderings(old, new))):
        return []
    where, before, after = found[0].where, _shown(found[0].old), _shown(found[0].new)
    message = f"{where} changes from {before} to {after} when {_WHEN[condition]}."
    return [Finding("not-deterministic", where, (condition,), message, CURES[condition])]


def _shown(value: object) -> str:
    text = "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return shorten(text, 60)
