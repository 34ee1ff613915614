"""What an envelope lacks, and where, as data."""

from bisect import bisect_left
from typing import Any, Literal, NamedTuple

from engine.result.clipping import NAME_BYTES, clip

Path = tuple[str | int, ...]

# The reason of a cut for items that the caller asked to skip. An envelope lists it as ItemLimit.
SKIPPED = "Skipped"


class Cut(NamedTuple):
    path: Path  # from the envelope's root to the value that lost something
    reason: str
    unit: Literal["item", "line", "character", "key", "value", "secret"]
    amount: int
    size: int | None = None  # in bytes; None for items that a preview never kept
    removed: Any = None  # the sanitized items or value, where the budget took them
    at_start: bool = False
    positions: tuple[int, ...] = ()  # in their preview, of the items that the budget took
    next_back: tuple[int, ...] = ()  # the few of those positions that a larger budget shows first


def dotted(path: Path) -> str:
    """As in Data.Items[0].Lines."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")


def omitted_path(path: Path) -> str:
    """Keys are users' text of any length, and Omitted has to stay small."""
    return clip(dotted(path), 2 * NAME_BYTES)


def as_sent(path: Path, sent: dict[Path, list[int]]) -> Path | None:
    """Where a part of the result stands in an envelope. None if it is in an item that was cut.

    `sent` holds the positions of the items that each outermost preview shows, rising.
    """
    for depth in range(1, len(path)):
        if (positions := sent.get(path[:depth])) is not None:
            index = bisect_left(positions, int(path[depth]))
            is_sent = positions[index : index + 1] == [path[depth]]
            return (*path[:depth], index, *path[depth + 1 :]) if is_sent else None
    return path
