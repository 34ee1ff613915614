"""What the ladder needs of a format: the size of a result's data at each step, and its writing.

A preview fills as the budget grows. Higher ranks come first, and are whole before a lower rank is
shown. Items of equal rank share: while one waits, none of the others grows past a quarter of the
list. Each step shows all that the step before it did.
"""

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import groupby
from typing import Any, NamedTuple

from engine.envelope.contents import Contents
from engine.envelope.cuts import Cut, Path
from engine.envelope.sanitize import SanitizedPreview
from engine.result import codes
from engine.result.clipping import clip, line_bytes

_SHARE = 4
_SMALL_ITEM = 200  # bytes that an item may take however short the list is


class Version(NamedTuple):
    """One way to show an item: whole, or shortened."""

    size: int
    item: Any
    lines: Sequence[str] = ()  # in the text format
    cut: Cut | None = None  # what it lacks; the path starts at the item


class Portions:
    """Step 0 shows nothing, and step `whole` everything.

    `versions` gives the item at a position, shortest first. `between` gives the bytes that stand
    between the best 0, 1, 2... items. Nothing is measured past `most_bytes`, where no budget
    reaches: one last step, which is too large for any, stands for all the rest.
    """

    def __init__(
        self,
        preview: SanitizedPreview,
        versions: Callable[[int], list[Version]],
        between: Sequence[int],
        most_bytes: int,
    ) -> None:
        self.preview = preview
        self.steps: list[tuple[int, Version]] = []  # the position that each step adds or lengthens
        self.sizes = [between[0]]
        self.counts = [0]
        self.shortened = [0]  # how many of the items shown are not whole
        self._item_bytes = 0
        shown: dict[int, Version] = {}
        for position, version in self._growth(versions):
            if self._item_bytes > most_bytes:
                self.sizes.append(max(self.sizes) + 1)
                self.counts.append(len(preview))
                self.shortened.append(0)
                break
            earlier = shown.get(position, Version(0, None))
            shown[position] = version
            self._item_bytes += version.size - earlier.size
            self.steps.append((position, version))
            self.sizes.append(self._item_bytes + between[len(shown)])
            self.counts.append(len(shown))
            self.shortened.append(self.shortened[-1] + bool(version.cut) - bool(earlier.cut))
        self.whole = len(self.sizes) - 1

    def shown(self, step: int) -> dict[int, Version]:
        """By position, in the order in which the items were offered."""
        return dict(sorted(dict(self.steps[:step]).items()))

    def _growth(self, versions: Callable[[int], list[Version]]) -> Iterator[tuple[int, Version]]:
        ranks = self.preview.ranks
        for _, equals in groupby(self.preview.best_first, key=lambda at: ranks[at] if ranks else 0):
            longer: list[tuple[int, int, int, Version]] = []  # a heap, the smallest on top
            for turn, position in enumerate(equals):
                shortest, *others = versions(position)
                yield position, shortest
                for version in others:
                    heappush(longer, (version.size, turn, position, version))
                while longer and longer[0][0] <= max(_SMALL_ITEM, self._item_bytes // _SHARE):
                    yield heappop(longer)[2:]
            while longer:
                yield heappop(longer)[2:]


_SHORTEST = 200
_LONG_LINE = 300  # a shorter line is kept or dropped, never cut
_LEAST_OF_A_LINE = 150
_LEAST_SAVING = 32
_LONGEST_STEP = 1024


def versions_of(
    whole: Version,
    lines: list[str],
    write: Callable[[list[str]], Version],
    most_bytes: int,
    path: Path = (),
) -> list[Version]:
    """`whole`, after those shorter versions that save enough to be worth saying so.

    `lines` are the text at `path` in the item, and `write` gives the item with only some of them.
    With no path they are the item itself, whose first line always stays.
    """
    versions = [whole]
    for kept in reversed(list(_shorter_forms(lines, most_bytes, required=0 if path else 1))):
        if kept != lines and (version := write(kept)).size <= versions[-1].size - _LEAST_SAVING:
            versions.append(version._replace(cut=_shortening_cut(path, lines, kept)))
    return versions[::-1]


def _shorter_forms(lines: list[str], most_bytes: int, required: int) -> Iterator[list[str]]:
    """Ever longer beginnings of `lines`. Each has at least the first `required` of them."""
    sizes = list(map(line_bytes, lines))
    limit = 0
    while limit < min(sum(sizes), most_bytes):
        kept: list[str] = []
        room = limit
        for line, size in zip(lines, sizes, strict=True):
            needed = len(kept) < required
            if size > max(room, _LONG_LINE) and (needed or room >= _LEAST_OF_A_LINE):
                kept.append(clip(line, max(room, _SHORTEST if needed else 0), keep="both"))
                break
            if size > room and not needed:
                break
            kept.append(line)
            room -= size
        yield kept
        limit = max(_SHORTEST, limit + min(limit // 2, _LONGEST_STEP))


def _shortening_cut(path: Path, lines: list[str], kept: list[str]) -> Cut:
    """What the budget took from `lines` to leave `kept`."""
    size = sum(map(line_bytes, lines)) - sum(map(line_bytes, kept))
    if gone := lines[len(kept) :]:
        return Cut(path, codes.OUTPUT_BUDGET, "line", len(gone), size, gone)
    return Cut(path, codes.OUTPUT_BUDGET, "character", len(lines[-1]) - len(kept[-1]) + 1, size)


class Layout:
    """Invariant: an envelope's size is `frame_bytes` plus the sizes of its previews' portions."""

    portions: dict[Path, Portions]  # of each outermost preview, in their order
    least_bytes: int  # no frame that holds the data is smaller

    def frame_bytes(self, contents: Contents) -> int:
        """The size of all but the previews' items. `contents` has its previews empty."""
        raise NotImplementedError

    def item_bytes(self, preview: SanitizedPreview, positions: Sequence[int]) -> int:
        """The size of these items of a preview, as this format writes them."""
        raise NotImplementedError

    def write(self, contents: Contents) -> tuple[Any, tuple[Path, ...]]:
        """The document, and in text the part of the result that each of its lines shows."""
        raise NotImplementedError
