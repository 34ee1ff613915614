"""Reports what the inspector points at: blind spots, and doubts about the data.

Each is a warning. A blind spot is also a finding, the missed failure, where the tool failed and the
data says that all is well. A failure with no error line, as of a search with no match, is neither.
"""

import re
from collections.abc import Iterator
from typing import Any

from engine.audit.claims import is_count, words_of
from engine.audit.finding import CURES, Finding, quoted
from engine.debugger.origins import leaves_in
from engine.debugger.suspects import BlindSpot, Miss, blind_spots, doubts
from engine.debugger.timeline import TimeTravel
from engine.recording.observing import Reading
from engine.recording.recording import RecordedRun
from engine.result import codes

_CONDITIONS = ("as-recorded",)
# A count with one of these words in its name is of work done, and not of what was found.
_WORK_DONE = {"passed", "skipped", "checked", "scanned", "read", "seen", "compiled", "built"}
_UNITS_OF_OUTPUT = {"line", "lines", "record", "records", "bytes"}
_SAYS_FAILED = re.compile(r"(?i)fail\w*|error|errored|broken|unknown|incomplete")
_SAYS_WELL = re.compile(r"(?i)ok|success|succeeded|passed|clean|built|valid|complete")


def missed_lines(run: RecordedRun, most_steps: int) -> Iterator[Finding]:
    """Warnings: each doubt, and the first blind spot of each step, stream and way of missing."""
    with TimeTravel(run) as travel:
        travel.replay()
        for timeline in travel.timelines[:most_steps]:
            for kind, field, message, cure, _ in filter(None, doubts(timeline)):
                yield Finding(kind, field, _CONDITIONS, quoted(message), cure, timeline.step)
            groups: dict[tuple[str, Miss], list[BlindSpot]] = {}
            for spot in blind_spots(timeline):
                if spot and not spot.in_error:
                    groups.setdefault((spot.record.stream, spot.miss), []).append(spot)
            for first, *others in groups.values():
                record = f"record {first.position + 1:,}"
                more = f" and {len(others):,} more" if others else ""
                message = (
                    f"Blind spot on {first.record.stream}, at {record}{more}. It looks like a "
                    f"cause, and was {first.how}: {quoted(first.record.plain)}"
                )
                yield Finding("blind-spot", record, _CONDITIONS, message, first.cure, timeline.step)


def missed_failure(run: RecordedRun, reading: Reading) -> Iterator[Finding]:
    """At most one finding, which quotes the first blind spot."""
    result = reading.result
    if not result.exit_code or result.outcome != codes.SUCCESS:
        return
    leaves = [(tuple(map(str, path)), value) for path, value in leaves_in(result.data)]
    if any(map(_tells_of_trouble, leaves)) or not any(_is_nothing(value) for _, value in leaves):
        return
    with TimeTravel(run) as travel:
        travel.replay()
        timelines = (each for each in travel.timelines if each.step == reading.recording.step)
        spot = next((spot for each in timelines for spot in blind_spots(each) if spot), None)
    if spot:
        message = (
            f"The command exited with code {result.exit_code}, and the data says that nothing was "
            f"found and all is complete. But {spot.record.stream} holds an error that was "
            f"{spot.how}: {quoted(spot.record.plain)}"
        )
        cure = f"{spot.cure} {CURES['missed failure']}"
        yield Finding("missed-failure", "Data", _CONDITIONS, message, cure)


def _is_nothing(value: object) -> bool:
    return not value and not isinstance(value, bool)


def _tells_of_trouble(leaf: tuple[tuple[str, ...], Any]) -> bool:
    """Whether a reader learns from this value that something was found, or went wrong."""
    field, value = leaf
    words = words_of(field[-1]) if field else []
    if isinstance(value, bool):
        return any(map((_SAYS_FAILED if value else _SAYS_WELL).fullmatch, words))
    if isinstance(value, int) and value:
        named = [word for word in words if word != "observed"]
        unit = set(named) - {"total", "count"}
        of_output = bool(unit) and unit <= _UNITS_OF_OUTPUT
        is_finding = not of_output and _WORK_DONE.isdisjoint(words)
        # As if it doubled with the output: then only a place, a code or a time is no count.
        return is_finding and is_count((*field[:-1], "_".join(named)), value, 2 * value)
    if isinstance(value, str):
        return bool(_SAYS_FAILED.fullmatch(value))
    return isinstance(value, list) and bool(value or getattr(value, "lost", 0))
