"""Measures and writes a text envelope: the frame, and the data within it."""

from collections.abc import Iterator, Sequence
from functools import partial

from engine.envelope.contents import Contents
from engine.envelope.cut import Path
from engine.envelope.layout import Kept, Layout, Written
from engine.envelope.portions import Portions
from engine.envelope.sanitized import SanitizedResult
from engine.envelope.text.data import DataWriter
from engine.envelope.text.frame import FrameWriter, quotes
from engine.envelope.text.lines import is_ours, line_bytes
from engine.envelope.text.listing import ExcerptListing, Listing
from engine.result import codes


class TextLayout(Layout):
    def __init__(self, result: SanitizedResult) -> None:
        self._result = result
        self.portions = {}
        self._listings: dict[int, Listing] = {}  # of the outermost previews
        self._parts: list[tuple[str, Path] | int] = []  # a line, or the index of such a preview
        self._excerpt: ExcerptListing | None = None  # the one that the first line describes
        indexes = {each.path: index for index, each in enumerate(result.previews)}
        for part in DataWriter(result).parts():
            if isinstance(part, ExcerptListing) and not part.name:
                self._excerpt = part
            if not isinstance(part, Listing):
                self._parts.append(part)
            elif part.path in indexes:
                self._add_preview(indexes[part.path], part)
            else:
                self._add_plain_list(part)
        for index, preview in enumerate(result.previews):
            if preview.outer is None and index not in self.portions:  # empty, and written inline
                self.portions[index] = Portions(preview, lambda position: [], [0], 0)
        fixed = [part[0] for part in self._parts if not isinstance(part, int)]
        self.least_bytes = sum(map(line_bytes, fixed))
        self._fixed_text = "\n".join(line for line in fixed if not is_ours(line))
        self._shows_item_limit = any(len(each.items) < each.total for each in result.previews)
        cut_fields = {cut.path[:1] for cut in result.cuts if cut.reason == codes.FIELD_LIMIT}
        # An error's Stderr is nearly always cut, and its heading says so.
        self._cut_a_value = result.format.data_path in cut_fields or not (
            cut_fields or result.error
        )
        self._first_steps: dict[str, Kept | None] = {}

    def frame_bytes(self, contents: Contents, kept: Kept) -> int:
        lines = [line for part in self._frame(contents, kept) for line, _ in part]
        if contents.data_dropped:
            return sum(map(line_bytes, lines)) - 1
        lines += filter(None, (self._heading(index, kept) for index in self._listings))
        return self.least_bytes + sum(map(line_bytes, lines)) - 1  # the last has no newline

    def item_bytes(self, index: int, positions: Sequence[int]) -> int:
        return sum(map(self._listings[index].sizes.__getitem__, positions))

    def write(self, contents: Contents, kept: Kept) -> Written:
        opening, closing = self._frame(contents, kept)
        data = () if contents.data_dropped else self._data_lines(kept)
        lines, paths = zip(*opening, *data, *closing, strict=True)
        return Written(list(lines), paths)

    def _add_preview(self, index: int, listing: Listing) -> None:
        most = self._result.format.budget.highest
        versions = partial(listing.versions, most_bytes=most)
        preview = self._result.previews[index]
        self.portions[index] = Portions(preview, versions, listing.between(), most)
        self._listings[index] = listing
        self._parts.append(index)

    def _add_plain_list(self, listing: Listing) -> None:
        if heading := listing.heading(len(listing.items)):
            self._parts.append((heading, listing.path))
        self._parts += listing.lines({at: listing.whole(at) for at in range(len(listing.items))})

    def _heading(self, index: int, kept: Kept) -> str | None:
        return self._listings[index].heading(self.portions[index].counts[kept[index]])

    def _data_lines(self, kept: Kept) -> Iterator[tuple[str, Path]]:
        for part in self._parts:
            if isinstance(part, int):
                if heading := self._heading(part, kept):
                    yield heading, self._listings[part].path
                yield from self._listings[part].lines(self.portions[part].shown(kept[part]))
            else:
                yield part

    def _frame(self, contents: Contents, kept: Kept) -> tuple[Iterator[tuple[str, Path]], ...]:
        def is_shown(text: str) -> bool:
            if contents.data_dropped:
                return False
            steps = self._steps_that_show(text)
            return steps is None or any(kept[index] >= step for index, step in steps.items())

        extent = ""
        if self._excerpt and not contents.data_dropped:
            excerpt = self._excerpt
            counts = (
                self.portions[index].counts[kept[index]]
                for index, listing in self._listings.items()
                if listing is excerpt
            )
            extent = excerpt.extent(next(counts, len(excerpt.items)))
        shortened = any(each.shortened[kept[index]] for index, each in self.portions.items())
        frame = FrameWriter(contents, is_shown)
        return frame.opening(extent), frame.closing(self._reasons_said(contents), shortened)

    def _steps_that_show(self, text: str) -> Kept | None:
        """The step from which each preview shows `text`. None if a line outside them does."""
        if text not in self._first_steps:
            found: Kept = {}
            for index, portions in self.portions.items():
                for step, (_, version) in enumerate(portions.steps, 1):
                    if quotes("\n".join(version.lines), text):
                        found[index] = step
                        break
            self._first_steps[text] = None if quotes(self._fixed_text, text) else found
        return self._first_steps[text]

    def _reasons_said(self, contents: Contents) -> set[str]:
        """Those that need no sentence, since a heading, a gap or an ellipsis shows them."""
        result, said = self._result, set()
        if not contents.details_cut or contents.data_dropped:
            said.add(codes.OUTPUT_BUDGET)
        if contents.data_dropped or self._shows_item_limit:
            said |= {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT}
        elif codes.TASK_ITEM_LIMIT not in result.reasons:
            said.add(codes.TASK_ITEM_LIMIT)  # it is the budget's doing
        if not self._cut_a_value:
            said.add(codes.FIELD_LIMIT)
        return said
