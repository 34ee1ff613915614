"""Shorter forms of a long item, so that it is shown in part where it does not fit whole."""

from collections.abc import Iterator

from engine.envelope.cut import Cut, Path
from engine.envelope.portions import Version
from engine.result import codes
from engine.result.clipping import clip, json_bytes

_SHORTEST = 200
_LONG_LINE = 300  # a shorter line is kept or dropped, never cut
_LEAST_OF_A_LINE = 150
_LEAST_SAVING = 32
_LONGEST_STEP = 1024


def shorter_forms(lines: list[str], most_bytes: int, required: int = 0) -> Iterator[list[str]]:
    """Ever longer beginnings of `lines`. Each has at least the first `required` of them."""
    sizes = [len(line.encode()) + 1 for line in lines]
    limit = 0
    while limit < min(sum(sizes), most_bytes):
        kept: list[str] = []
        room = limit
        for line, size in zip(lines, sizes, strict=True):
            needed = len(kept) < required
            if size > max(room, _LONG_LINE) and (needed or room >= _LEAST_OF_A_LINE):
                kept.append(_both_ends(line, max(room, _SHORTEST if needed else 0)))
                break
            if size > room and not needed:
                break
            kept.append(line)
            room -= size
        yield kept
        limit = max(_SHORTEST, limit + min(limit // 2, _LONGEST_STEP))


def shortening_cut(path: Path, lines: list[str], kept: list[str]) -> Cut:
    """What the budget took from `lines` to leave `kept`."""
    size = sum(len(line.encode()) + 1 for line in lines) - sum(len(k.encode()) + 1 for k in kept)
    if gone := lines[len(kept) :]:
        return Cut(path, codes.OUTPUT_BUDGET, "line", len(gone), size, gone)
    return Cut(path, codes.OUTPUT_BUDGET, "character", len(lines[-1]) - len(kept[-1]) + 1, size)


def worthwhile(shorter: list[Version], whole: Version) -> list[Version]:
    """`whole` and those of `shorter` that save enough to be worth saying so, shortest first."""
    versions = [whole]
    for version in reversed(shorter):
        if version.size <= versions[-1].size - _LEAST_SAVING:
            versions.append(version)
    return versions[::-1]


def _both_ends(line: str, limit: int) -> str:
    """The end of a long line often says what went wrong."""
    end = clip(line, limit // 3, keep="last")
    return clip(line, limit - json_bytes(end))[:-1] + end
