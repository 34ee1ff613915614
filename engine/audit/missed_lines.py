"""Warns of the inspector's blind spots: causes in the output that the envelope never tells of."""

from collections.abc import Iterator

from engine.audit.finding import Finding, quoted
from engine.debugger.blind_spots import BlindSpot, Miss, blind_spots
from engine.debugger.time_travel import TimeTravel
from engine.recording.recording import RecordedRun


def missed_lines(run: RecordedRun, most_steps: int) -> Iterator[Finding]:
    """One warning for each step, stream and way of missing, which quotes the first such line."""
    with TimeTravel(run) as travel:
        travel.replay()
        for timeline in travel.timelines[:most_steps]:
            groups: dict[tuple[str, Miss], list[BlindSpot]] = {}
            for spot in blind_spots(timeline):
                if not spot.in_error:
                    groups.setdefault((spot.record.stream, spot.miss), []).append(spot)
            for first, *others in groups.values():
                record = f"record {first.position + 1:,}"
                more = f" and {len(others):,} more" if others else ""
                message = (
                    f"Blind spot on {first.record.stream}, at {record}{more}. It looks like a "
                    f"cause, and was {first.how}: {quoted(first.record.plain)}"
                )
                yield Finding(
                    "blind-spot", record, ("as-recorded",), message, first.cure, timeline.step
                )


def is_never_added(run: RecordedRun, step: tuple[str, ...], line: str) -> bool:
    """Whether the companion gathered this line of the step's output, and then left it behind."""
    with TimeTravel(run) as travel:
        travel.replay()
        timelines = (timeline for timeline in travel.timelines if timeline.step == step)
        return any(
            spot.miss is Miss.NEVER_ADDED and line.removesuffix("…") in spot.record.plain
            for timeline in timelines
            for spot in blind_spots(timeline)
        )
