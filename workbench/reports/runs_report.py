"""The list of kept runs, and their sums by companion, as text and as data."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from engine.recording.kept_run import FINISHED, KeptRun
from engine.result.clipping import shorten
from workbench.wording import at_most, byte_size, in_columns, visible

NO_RUNS = "No run is kept. `workbench exec -- COMMAND` keeps one."

_COMMAND_WIDTH, _COMPANION_WIDTH = 60, 24
_MOST_SPANS = 6


class CompanionTally(NamedTuple):
    companion: str
    runs: int
    bytes_in: int  # of the runs that were answered, so that it can be compared with bytes_out
    bytes_out: int
    failed: int  # runs in which the companion failed, not the command
    asked_more: int

    @classmethod
    def of(cls, companion: str, runs: list[KeptRun]) -> "CompanionTally":
        return cls(
            companion,
            len(runs),
            sum(run.bytes_in for run in runs if run.bytes_out is not None),
            sum(run.bytes_out or 0 for run in runs),
            sum(bool(run.failure) for run in runs),
            sum(bool(run.asked) for run in runs),
        )


def tally_by_companion(runs: Iterable[KeptRun]) -> list[CompanionTally]:
    """The most used first."""
    groups = defaultdict(list)
    for run in runs:
        for companion in run.companions:
            groups[companion].append(run)
    tallies = (CompanionTally.of(companion, group) for companion, group in groups.items())
    return sorted(tallies, key=lambda tally: (-tally.runs, tally.companion))


def runs_text(runs: Sequence[KeptRun]) -> str:
    rows = [
        (
            run.id,
            local_time(run),
            ending(run),
            shorten(visible(", ".join(run.companions)), _COMPANION_WIDTH),
            byte_size(run.bytes_in),
            "-" if run.bytes_out is None else byte_size(run.bytes_out),
            shorten(visible(run.command), _COMMAND_WIDTH),
            ", ".join([*remarks(run), *_who_read_what(run)]),
        )
        for run in runs
    ]
    headings = ("RUN", "TIME", "EXIT", "COMPANION", "IN", "OUT", "COMMAND", "NOTES")
    return _table(headings, rows, "<<<<>><<")


def tallies_text(runs: Sequence[KeptRun]) -> str:
    tallies = tally_by_companion(runs)
    if len(tallies) > 1:
        tallies.append(CompanionTally.of("(all)", list(runs)))
    rows = [
        (
            shorten(visible(tally.companion), _COMPANION_WIDTH),
            f"{tally.runs:,}",
            byte_size(tally.bytes_in),
            byte_size(tally.bytes_out),
            f"{tally.failed:,}",
            f"{tally.asked_more:,}",
        )
        for tally in tallies
    ]
    return _table(("COMPANION", "RUNS", "IN", "OUT", "IT FAILED", "MORE ASKED"), rows, "<>>>>>")


def run_data(run: KeptRun) -> dict[str, object]:
    seconds, milliseconds = divmod(run.started_ms, 1000)
    return {
        "id": run.id,
        "time": time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds)),
        "command": run.command,
        "state": run.state,
        "exit_code": run.exit_code,
        "companion": run.companion,
        "readers": [reader._asdict() for reader in run.readers],
        "bytes_in": run.bytes_in,
        "bytes_out": run.bytes_out,
        "asked_more": bool(run.asked),
        "answered_by": run.shown or None,
        "companion_failure": run.failure or None,
        "kept_whole": not run.lacks_middle,
    }


def local_time(run: KeptRun, pattern: str = "%m-%d %H:%M:%S") -> str:
    return time.strftime(pattern, time.localtime(run.started_ms // 1000))


def ending(run: KeptRun) -> str:
    if run.state != FINISHED:
        return run.state
    return "?" if run.exit_code is None else str(run.exit_code)


def remarks(run: KeptRun) -> list[str]:
    applies = {
        "companion failed": bool(run.failure),
        "gave way to log": run.gave_way,
        "more asked": bool(run.asked),
        "middle not kept": run.lacks_middle,
    }
    return [remark for remark in applies if applies[remark]]


def _who_read_what(run: KeptRun) -> list[str]:
    """Nothing where one companion read it all: the column says so."""
    if len(run.readers) < 2:
        return []
    spans = [f"{visible(name)} {first}-{last}" for name, first, last in run.readers]
    return at_most(spans, _MOST_SPANS, "…")


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], alignments: str) -> str:
    return "\n".join(in_columns([headings, *rows], alignments) if rows else [NO_RUNS]) + "\n"
