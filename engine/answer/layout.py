"""Fits an answer to a budget: the whole output if that fits, and else its outline, as text."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from engine.envelope.contents import Contents, Recall, Rung
from engine.envelope.cuts import Path
from engine.envelope.ladder import Envelope, Ladder
from engine.envelope.layout import Layout, Version
from engine.envelope.rules import AnswerText
from engine.envelope.sanitize import SanitizedPreview, SanitizedResult
from engine.envelope.text_layout import TextLayout
from engine.envelope.text_lines import own_line
from engine.envelope.text_lists import ExcerptListing, ItemWriter, Listing, gap_line
from engine.result import codes
from engine.result.clipping import escape_undecodable, line_bytes
from engine.result.limits import LARGEST_BUDGET, SMALLEST_BUDGET
from engine.result.result import Result

# Keys that an outline adds to a finding: the line above its group, and the line that ends it.
HEADING, REPEATS = "Heading", "Repeats"

_GAP = own_line("…")
_FREE_GAP_BYTES = 64  # two gaps are named, however short the answer
_GAP_SHARE = 9  # bytes of lines for each byte spent on naming gaps
_SHORT_SUMMARY = 160  # characters, where a note must leave room for the first cause
# An expected file cannot hold these as they are: git and editors change them.
_UNSAFE = {ord("\r"): "\\r", 0xFEFF: "\\ufeff"}


class Outline(NamedTuple):
    """What is said of output that is not printed whole."""

    result: Result  # for the format `answer`: each cause once
    notices: tuple[str, ...]
    data_result: Result  # for any other format: the companion's own data
    data_notices: tuple[str, ...]
    ceiling: int | None = None  # it takes no more bytes than this, whatever the budget
    causes: int = 0  # how many there are, if the result's Items are causes


class AnswerLadder(Ladder):
    """A ladder with one more rung on top, the whole output."""

    def __init__(
        self, outline: Outline, whole: bytes | None, run_id: str | None, notices: Sequence[str]
    ) -> None:
        format = AnswerText()
        if outline.ceiling and outline.ceiling < _SHORT_SUMMARY * 4:
            format.summary_characters = _SHORT_SUMMARY
        notices = (*notices, *outline.notices)
        super().__init__(SanitizedResult(outline.result, format, "", run_id, notices))
        self._causes = outline.causes
        self._ceiling = outline.ceiling or LARGEST_BUDGET
        self._whole = whole if whole is not None and len(whole) <= LARGEST_BUDGET else None

    @cached_property
    def layout(self) -> Layout:
        return _OutlineLayout(self.result, self._causes)

    def fit(self, budget: int) -> Envelope:
        if self._whole is not None and len(self._whole) <= self.format.checked(budget):
            return WholeOutput(self, budget, self._whole)
        return super().fit(budget)

    def first_that_fits(self, budget: int) -> Rung:
        most = min(budget, self._ceiling)
        under_the_ceiling = (rung for size, rung in self.rungs(most) if size <= most)
        return next(under_the_ceiling, None) or super().first_that_fits(SMALLEST_BUDGET)

    def can_grow(self, rung: Rung) -> bool:
        return self._whole is not None or super().can_grow(rung)

    def budgets(self) -> list[int]:
        reduced = super().budgets() if self._ceiling > SMALLEST_BUDGET else [SMALLEST_BUDGET]
        if self._whole is None:
            return reduced
        whole = max(len(self._whole), SMALLEST_BUDGET)
        return [*(budget for budget in reduced if budget < whole), whole]

    def contents(self, rung: Rung, data: Any) -> Contents:
        """An outline always stands for more, so it always says how to get that."""
        contents = super().contents(rung, data)
        if self.result.run_id and not contents.recall:
            contents.recall = Recall(self.result.run_id)
        return contents


class WholeOutput(Envelope):
    """Nothing is cut from it. Each line's path is ("Output", its index)."""

    is_whole_output = True

    def __init__(self, ladder: AnswerLadder, budget: int, whole: bytes) -> None:
        self.format, self.budget, self._ladder, self._sent = ladder.format.name, budget, ladder, {}
        self.printed, self.text = whole, whole.removesuffix(b"\n")
        self.document = whole_output_lines(self.text.decode("utf-8", "surrogateescape"))
        self.line_paths = tuple(("Output", index) for index in range(len(self.document)))
        self.cuts = []
        self.contents = contents = ladder.contents(ladder.largest, ladder.result.data)
        contents.data_dropped, contents.reasons, contents.lossy = False, (), []
        contents.can_grow = lambda: False


def whole_output_lines(text: str) -> list[str]:
    """The document of an answer that is the whole output."""
    return escape_undecodable(text).translate(_UNSAFE).split("\n")


class _OutlineLayout(TextLayout):
    def __init__(self, result: SanitizedResult, causes: int) -> None:
        self._causes = causes
        super().__init__(result)

    def restyled(self, listing: Listing, preview: SanitizedPreview) -> Listing:
        if isinstance(listing, ExcerptListing):
            return _LogListing(listing, preview)
        is_causes = self._causes and preview.path == ("Data", "Items")
        return _CauseListing(preview, self._causes) if is_causes else listing

    def reasons_said(self, contents: Contents) -> set[str]:
        """The notices say how the run ended, and each cut in a finding is marked where it is."""
        marked = {codes.ITEM_LIMIT, codes.FIELD_LIMIT} if self._causes else set()
        return {codes.TIMEOUT, *marked, *super().reasons_said(contents)}


class _CauseListing(Listing):
    """Causes, in groups under their headings. Each ends in a line that names its repeats."""

    def __init__(self, preview: SanitizedPreview, causes: int) -> None:
        super().__init__(preview, preview.path, "")
        self._skipped, self._causes = preview.skipped, causes
        fields = [
            {key: value for key, value in item.items() if key not in (HEADING, REPEATS)}
            for item in self.items
        ]
        self._writer = ItemWriter(fields, in_columns=False)
        self._headings = [item[HEADING] for item in self.items]
        self._order = {each: at for at, each in enumerate(dict.fromkeys(self._headings))}

    def heading(self, count: int) -> str | None:
        if self._skipped:
            return own_line(f"The next {count:,} of {self._causes:,}, after {self._skipped:,}:")
        if count < self._causes:
            return own_line(f"{count:,} of {self._causes:,} causes shown, cut to fit.")
        return None

    def between(self) -> Sequence[int]:
        """The items stand best first, so the best few are the first few."""
        firsts = {self._headings.index(each) for each in self._order if each}
        sizes = (
            line_bytes(_heading_line(each)) * (at in firsts)
            for at, each in enumerate(self._headings)
        )
        return list(accumulate(sizes, initial=0))

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        last = ""
        for at in sorted(shown, key=lambda at: self._order[self._headings[at]]):
            if (heading := self._headings[at]) != last and heading:
                yield _heading_line(heading), self.path
            last = heading
            yield from ((line, (*self.path, at)) for line in shown[at].lines)

    def item_lines(self, position: int) -> list[str]:
        repeats = self.items[position].get(REPEATS)
        return [*self._writer.lines(position), *([own_line(repeats)] if repeats else [])]


class _LogListing(ExcerptListing):
    """Lines of the output. As many gaps are named as take a tenth of it, and the rest are marked.

    Beside a companion's findings, nothing is said of what lies before and after the lines.
    """

    def __init__(self, listing: ExcerptListing, preview: SanitizedPreview) -> None:
        super().__init__(listing.items, listing.path, listing.name, listing.excerpt)
        self._best_first = preview.best_first

    @cached_property
    def _gap_bytes(self) -> list[int]:
        """For the best 0, 1, 2... lines."""
        named = super().between()
        sizes, gaps, text = [0 if self.name else named[0]], 1, 0
        first, last = self.excerpt.length, 1
        for count, (number, gap) in enumerate(self.excerpt.splits, 1):
            gaps += (gap.start < number) + (number + 1 < gap.stop) - 1
            first, last = min(first, number), max(last, number)
            # A long line may be shortened, so it earns no more than a short one.
            text += min(len(self.items[self._best_first[count - 1]]["Text"]), 200) + 1
            outer = [
                gap
                for gap in (range(1, first), range(last + 1, self.excerpt.length + 1))
                if gap and self.name
            ]
            allowed = max(
                _FREE_GAP_BYTES, text // _GAP_SHARE, (gaps - len(outer)) * line_bytes(_GAP)
            )
            sizes.append(
                min(named[count] - sum(line_bytes(gap_line(gap)) for gap in outer), allowed)
            )
        return sizes

    def between(self) -> Sequence[int]:
        return self._gap_bytes

    def gap_lines(self, numbers: Sequence[int]) -> dict[int, str]:
        named = super().gap_lines(numbers)
        if self.name:
            named = {at: line for at, line in named.items() if 0 < at < len(numbers)}
        written = dict.fromkeys(named, _GAP)
        room = self._gap_bytes[len(numbers)] - len(named) * line_bytes(_GAP)
        lengths = [len(gap) for gap in self.excerpt.gaps(numbers)]
        for at in sorted(named, key=lambda at: -lengths[at]):
            if (room := room - line_bytes(named[at]) + line_bytes(_GAP)) >= 0:
                written[at] = named[at]
        return written


def _heading_line(heading: str) -> str:
    return own_line(f"{heading}:")
