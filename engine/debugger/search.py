"""Finds the next record of a kind in a timeline, going round at the end."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from engine.debugger.timeline import Timeline
from engine.execution.events import STDERR


class Query(NamedTuple):
    """`text` is what to look for, or the attribute to watch (empty: any)."""

    kind: Literal["text", "change", "stderr"]
    text: str = ""


def search(
    timeline: Timeline,
    query: Query,
    start: int,
    backwards: bool = False,
    abandoned: Callable[[], bool] = lambda: False,
) -> int | None:
    """The nearest match after `start`, which is itself the last to be tried."""
    store = timeline.store
    if not len(store):
        return None
    step, origin = -1 if backwards else 1, store.piece_number(min(max(start, 0), len(store) - 1))
    for distance in range(store.piece_count + 1):
        if abandoned():
            break
        found = list(_matches(timeline, query, (origin + distance * step) % store.piece_count))
        for index in found[::step]:
            if distance or (index - start) * step > 0:
                return index
    return None


def records_holding(timeline: Timeline, text: str) -> Iterator[int]:
    for number in range(timeline.store.piece_count):
        yield from _matches(timeline, Query("text", text), number)


def _matches(timeline: Timeline, query: Query, number: int) -> Iterator[int]:
    piece = timeline.store.piece(number)
    if query.kind == "stderr" and piece.stream == STDERR:
        yield from range(piece.first, piece.stop)
    elif query.kind == "change" and piece.stream in timeline.streams:
        yield from timeline.changes(query.text or None, piece.first, piece.stop)
    elif query.kind == "text":
        (block,) = timeline.store.blocks(piece.first, piece.stop)
        text = block.data.decode("utf-8", "surrogateescape")
        if query.text == query.text.lower():  # a capital letter asks for the exact case
            text = text.lower()
        if query.text in text:
            records = text.split(block.delimiter.decode())[:-1]
            yield from (
                index for index, each in enumerate(records, piece.first) if query.text in each
            )
