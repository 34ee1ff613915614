"""Replays one recording under every bad condition, and finds the claims and counts that turn false.

Invariant: a replay that gives no data, or that leads a task to a step with no recording, says
nothing false and so is no finding.
"""

from collections.abc import Iterator

from engine.audit.counts import Field, Item, is_count, numbers_in, written
from engine.audit.determinism import change_between, comparable
from engine.audit.finding import CURES, Finding
from engine.audit.injection import STOPS, joined, oversized, repeated, split, stopped
from engine.audit.unbounded import unbounded_state
from engine.execution.events import Chunk
from engine.recording.observed_run import ObservedRun, Reading
from engine.recording.recording import Recording
from engine.result import codes
from engine.result.errors import FixtureError
from engine.result.limits import RECORD_LIMIT
from engine.result.result import Result

_CLAIMS = ("Complete", "AnswerComplete")
_SHARES = {0.5: "halfway", 0: "before any output", 1: "after all its output"}
_HIDDEN_BYTES = 4096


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
        for part in (self._stops, self._oversized_records, self._boundaries):
            yield from part()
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
        for stream in reading.streams:
            # What lies past the limit is the stream's own text, so it holds what is looked for.
            for hidden in (None, _start_of(reading.recording, stream)):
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

        for claim in _CLAIMS:
            if isinstance(result.data, dict) and result.data.get(claim) is True:
                message = f"Data.{claim} is true when {when}."
                yield Finding("false-claim", f"Data.{claim}", (condition,), message, cure("claim"))
        right = _numbers(truth) if self._deterministic else {}
        for field, value in self._counts(result).items():
            # A number that is 0 under good conditions is counting the trouble, as in LostRecords.
            if right.get(field) not in (None, 0, value):
                name = written(field)
                message = f"{name} is {value:,}, not {right[field]:,} or null, when {when}."
                yield Finding("wrong-count", name, (condition,), message, cure("count"))

    def _counts(self, result: Result | None) -> dict[Field, int]:
        return {
            field: value
            for field, value in _numbers(result).items()
            if is_count(field, self._once.get(field, 0), self._doubled.get(field))
        }

    def _replay(self, recording: Recording, unlimited: bool = False) -> Result | None:
        run = self._observed.replacing({self._reading.place: recording})
        if unlimited:
            run = run.with_options(run.request.options._replace(record_limit=RECORD_LIMIT.highest))
        try:
            return run.replay()
        except FixtureError:
            return None


def _numbers(result: Result | None) -> dict[Field, int]:
    return numbers_in(result.data) if result else {}


def _start_of(recording: Recording, stream: str) -> bytes:
    start = b""
    for event in recording.in_utf8().events:
        if isinstance(event, Chunk) and event.stream == stream:
            start += event.data
            if len(start) >= _HIDDEN_BYTES:
                break
    return start[:_HIDDEN_BYTES]
