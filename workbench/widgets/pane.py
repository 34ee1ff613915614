"""A scrolling pane of lines, wrapped to its width. Lines that have a key can be selected.

Source code and the marks under it, such as a compiler's caret, are wrapped at the same columns.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size

from workbench.widgets.text import Part, styled
from workbench.widgets.viewport import Viewport
from workbench.wording import visible

_NARROWEST = 12
_CONTEXT = 3
Span = tuple[int, int]

# As in a compiler's `  |     ^~~~`, and in the labels that hang from it.
_MARKS = re.compile(r"[ |]*+[~^]| ++\|")
_MEASURING = Console()


class PaneLine(NamedTuple):
    """One line. It is given its colours only when it is painted."""

    parts: Sequence[Part]
    indent: int = 0
    wraps: bool | None = True  # None: while the pane has room. A zoomed pane wraps every line.
    painter: Callable[[Text], None] | None = None
    key: Hashable = None  # what selecting it means; lines with one key are selected together
    breaks: tuple[int, ...] = ()  # where a new row starts, whenever it wraps
    hanging: int = 2  # the further indent of each row after its first
    # What stands in its place where it has one row, and that is too short for it.
    folded: Callable[[], Sequence[Part]] | None = None

    @property
    def plain(self) -> str:
        return "".join(visible(part if isinstance(part, str) else part[0]) for part in self.parts)


BLANK_LINE = PaneLine([])


class _PaneRow(NamedTuple):
    """As much of a line as stands on one row."""

    line: PaneLine
    start: int
    stop: int | None  # None for a line that is not wrapped
    selected: bool


class Pane(Viewport[_PaneRow]):
    BINDINGS = [
        Binding("j,down", "scroll_rows(1)", show=False),
        Binding("k,up", "scroll_rows(-1)", show=False),
        Binding("pagedown,space", "page_down", show=False),
        Binding("pageup", "page_up", show=False),
    ]

    def __init__(self, entries: Sequence[PaneLine] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.entries = entries
        self.selected: Hashable = None
        self._rows: list[tuple[int, int, int | None]] = []  # an entry's index, and a span of it

    @property
    def has_selection(self) -> bool:
        """`selected` outlasts its lines, so that they are selected again if they come back."""
        return any(map(self._is_selected, self.entries))

    def show(self, entries: Sequence[PaneLine]) -> None:
        if entries != self.entries:
            self.entries = entries
            self.resized()
            if self.styles.is_auto_height:
                self.clear_cached_dimensions()
                self.refresh(layout=True)

    def reveal(self, entry: int, last: int | None = None) -> None:
        """Scroll as little as will put some entries in view, with a few rows on either side."""
        first_row = bisect_left(self._rows, (entry,))
        end_row = bisect_left(self._rows, ((entry if last is None else last) + 1,))
        context = min(_CONTEXT, max(self.rows_in_view - (end_row - first_row), 0) // 2)
        top = max(self.top, end_row + context - self.rows_in_view)
        self.scroll_to_row(min(top, first_row - context))

    def select(self, key: Hashable) -> None:
        """The selected lines are shown whole, and brought into view."""
        if key != self.selected:
            self.selected = key
            self.resized()
            if key is not None:
                self.reveal_selected()

    def reveal_selected(self) -> None:
        """Or the top, if no line is selected."""
        places = [n for n, line in enumerate(self.entries) if self._is_selected(line)] or [0]
        self.reveal(places[0], places[-1])

    def select_first(self) -> None:
        """Of the lines in view if one has a key, else of them all."""
        keys = [self.entries[entry].key for entry, _, _ in self._rows]
        self.select(next((key for key in keys[self.top :] + keys if key is not None), None))

    def move(self, rows: int) -> None:
        """Select the next line that has a key, if it is in view or just beyond. Else scroll."""
        keys = [self.entries[entry].key for entry, _, _ in self._rows]
        in_reach = keys[max(self.top - 1, 0) : self.top + self.rows_in_view + 1]
        if rows < 0:
            in_reach.reverse()
        if self.selected is not None and self.selected in in_reach:
            in_reach = in_reach[in_reach.index(self.selected) :]
        following = (key for key in in_reach if key not in (None, self.selected))
        if abs(rows) == 1 and (key := next(following, None)) is not None:
            self.select(key)
        else:
            self.action_scroll_rows(rows)

    def action_scroll_rows(self, rows: int) -> None:
        self.scroll_to_row(self.top + rows)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (span := self.row(self.top + offset.y)) and span.line.key is not None:
            self.select(span.line.key)
            await self.screen.run_action("open")

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrapped(width - 1, viewport.height))

    def resized(self) -> None:
        self._rows = self._wrapped(self.room, self.rows_in_view) if self.rows_in_view else []
        self.repaint(len(self._rows))

    def row(self, index: int) -> _PaneRow | None:
        if index >= len(self._rows):
            return None
        number, start, stop = self._rows[index]
        line = self.entries[number]
        if line.folded and stop is None and cell_len(line.plain) > self.room - line.indent:
            line = line._replace(parts=line.folded(), painter=None)
        shown = line._replace(parts=tuple(line.parts), folded=None)
        return _PaneRow(shown, start, stop, self._is_selected(line))

    def paint(self, row: _PaneRow) -> Text:
        text = styled(*row.line.parts)
        if row.line.painter:
            row.line.painter(text)
        if row.stop is not None:
            text = text[row.start : row.stop]
            text.rstrip()
        text.pad_left(row.line.indent + (row.line.hanging if row.start else 0))
        if row.selected:
            self.highlight(text)
        return text

    def _is_selected(self, line: PaneLine) -> bool:
        return line.key is not None and line.key == self.selected

    def _wrapped(self, width: int, height: int) -> list[tuple[int, int, int | None]]:
        def spans(line: PaneLine) -> Sequence[tuple[int, int | None]]:
            room = max(width - line.indent, _NARROWEST)
            return row_spans(line.plain, line.breaks, room, line.hanging)

        zoomed = self.is_maximized
        rows = [
            spans(line) if line.wraps or zoomed or self._is_selected(line) else [(0, None)]
            for line in self.entries
        ]
        spare = height - sum(map(len, rows))
        for index, line in enumerate(self.entries):
            if line.wraps is None and spare > 0:
                spare -= len(whole := spans(line)) - len(rows[index])
                rows[index] = whole if spare >= 0 else rows[index]
        return [(index, start, stop) for index, each in enumerate(rows) for start, stop in each]


def marks_the_line_above(line: str) -> bool:
    return bool(_MARKS.match(line))


@lru_cache(4096)
def row_spans(text: str, breaks: tuple[int, ...], room: int, hanging: int) -> tuple[Span, ...]:
    """A row starts at each break. All rows but the first have `hanging` cells less room."""
    groups: list[list[Span]] = []
    for start, stop in pairwise((0, *breaks, len(text))):
        if not (groups and marks_the_line_above(text[start:stop])):
            groups.append([])
        groups[-1].append((start, stop))
    spans: list[Span] = []
    for group in groups:
        if all(cell_len(text[a:b]) <= (room - hanging if a else room) for a, b in group):
            spans += group
        elif len(group) == 1:
            spans += _by_words(text, *group[0], room - hanging)
        else:
            spans += _by_columns(text, group, room - hanging)
    return tuple(spans)


def _by_words(text: str, start: int, stop: int, room: int) -> Iterator[Span]:
    """Rich wraps the text, and its rows are then found in it, so that it can be painted whole."""
    for row in Text(text[start:stop]).wrap(_MEASURING, room):
        found = text.index(row.plain, start)
        start = found + len(row.plain)
        yield found, start


def _by_columns(text: str, lines: list[Span], room: int) -> Iterator[Span]:
    """The first piece of each line, then the second of each, and so on, less the blank ones."""
    pieces = (
        pairwise(accumulate(map(len, chop_cells(text[start:stop], room)), initial=start))
        for start, stop in lines
    )
    for column in zip_longest(*pieces):
        for start, stop in filter(None, column):
            if text[start:stop].removesuffix("\\n").strip(" |"):
                yield start, stop
