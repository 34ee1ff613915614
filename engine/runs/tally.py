"""Sums kept runs by companion, to show which of them is worth improving."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from engine.runs.kept_run import KeptRun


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
        groups[run.companion].append(run)
    tallies = (CompanionTally.of(companion, group) for companion, group in groups.items())
    return sorted(tallies, key=lambda tally: (-tally.runs, tally.companion))
