"""One result's data, prepared for one format. The format measures; the ladder only compares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.envelope.contents import Contents
from engine.envelope.cut import Path
from engine.envelope.portions import Portions

# The step that each outermost preview is at, by its index among all the previews.
Kept = dict[int, int]


class Written(NamedTuple):
    document: Any  # a JSON value, or the list of lines of a text envelope
    line_paths: tuple[Path, ...] = ()  # in text: the part of the result that each line shows


class Layout:
    """Invariant: an envelope's size is `frame_bytes` plus the sizes of its previews' portions."""

    portions: dict[int, Portions]  # of each outermost preview
    least_bytes: int  # no frame that holds the data is smaller

    def frame_bytes(self, contents: Contents, kept: Kept) -> int:
        """The size of all but the previews' items. `contents` has its previews empty."""
        raise NotImplementedError

    def item_bytes(self, index: int, positions: Sequence[int]) -> int:
        """The size of these items of a preview, as this format writes them."""
        raise NotImplementedError

    def write(self, contents: Contents, kept: Kept) -> Written:
        raise NotImplementedError
