"""Says what a record did to the data, where it is no part of an item that the data holds."""

from typing import Any, Literal, NamedTuple

from engine.debugger.origins import lists_in, offered
from engine.debugger.timeline import RecordRow, Timeline
from engine.debugger.trials import LINES_AROUND, makes_a_difference
from engine.envelope.contents import Path


class Effect(NamedTuple):
    """`crowded out`: it made, or joined, an item for which the list in `paths` had no room.
    `counted`: it changed the fields in `paths`. `kept`: it changed the state, but not the data.
    `ignored`: it changed nothing but what any line does, such as the count of lines in `paths`.
    """

    kind: Literal["crowded out", "counted", "kept", "ignored"]
    paths: tuple[Path, ...] = ()


def effect_of(timeline: Timeline, row: RecordRow) -> Effect:
    """For a record that was given to a hook, in a finished timeline."""
    assert timeline.result
    position = row.position
    full = [p for p, items in lists_in(timeline.result.data).items() if offered(items) > len(items)]
    before, after = (
        _fields_in(timeline.result_after(count).data) for count in (position, position + 1)
    )
    changed = tuple(path for path in after if after[path] != before.get(path))
    if crowded := tuple(path for path in full if path in changed):
        return Effect("crowded out", crowded)
    if full and not (row.changed and changed):
        # It may be a line under a heading whose item was turned away.
        earlier = timeline.records(position - LINES_AROUND, position)
        later = timeline.records(position + 1, position + 1 + LINES_AROUND)
        if makes_a_difference(timeline, earlier, row.record, later, view=lists_in):
            return Effect("crowded out", tuple(full[:1]))
    if row.changed is False:
        return Effect("ignored", changed)
    return Effect("counted", changed) if changed else Effect("kept")


def _fields_in(data: Any, path: Path = ()) -> dict[Path, object]:
    """The data's scalars, and for each list the number of items that it was offered."""
    if not isinstance(data, dict):
        return {path: offered(data) if isinstance(data, list) else data}
    return {p: v for key, each in data.items() for p, v in _fields_in(each, (*path, key)).items()}
