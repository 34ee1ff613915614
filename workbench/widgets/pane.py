"""A scrolling pane of lines, wrapped to its width."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message

from workbench.widgets.styler import Role, Styler
from workbench.widgets.viewport import Viewport
from workbench.wording import visible

_HANGING = 2
_NARROWEST = 12
_CONTEXT = 3


class PaneLine(NamedTuple):
    """One line. It is given its colours only when it is painted."""

    parts: Sequence[str | tuple[str, Role]]
    indent: int = 0
    wraps: bool = True  # otherwise it wraps only in a zoomed pane
    painter: Callable[[Styler, Text], None] | None = None

    @property
    def plain(self) -> str:
        return "".join(visible(part if isinstance(part, str) else part[0]) for part in self.parts)


class _Span(NamedTuple):
    """As much of an entry as stands on one row."""

    entry: PaneLine
    start: int = 0
    stop: int | None = None


class Pane(Viewport[_Span]):
    BINDINGS = [
        Binding("j,down", "scroll_rows(1)", show=False),
        Binding("k,up", "scroll_rows(-1)", show=False),
        Binding("pagedown,space", "scroll_pages(1)", show=False),
        Binding("pageup", "scroll_pages(-1)", show=False),
    ]

    @dataclass
    class Scrolled(Message):
        pane: "Pane"

    def __init__(self, entries: Sequence[PaneLine] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.entries = entries
        self._rows: list[tuple[int, int, int | None]] = []  # an entry's index, and a span of it

    def show(self, entries: Sequence[PaneLine]) -> None:
        if entries != self.entries:
            self.entries = entries
            self.resized()
            if self.styles.is_auto_height:
                self.clear_cached_dimensions()
                self.refresh(layout=True)

    def reveal(self, entry: int) -> None:
        """Scroll as little as will put an entry in view, with a few rows on either side."""
        row = bisect_left(self._rows, (entry,))
        top = min(max(self.top, row + _CONTEXT + 1 - self.rows_in_view), row - _CONTEXT - 2)
        self.scroll_rows(top - self.top)

    def scroll_rows(self, rows: int) -> None:
        super().scroll_rows(rows)
        self.post_message(self.Scrolled(self))

    def action_scroll_rows(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_scroll_pages(self, pages: int) -> None:
        self.scroll_rows(pages * max(self.rows_in_view - 1, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrapped(width - 1))

    def resized(self) -> None:
        self._rows = self._wrapped(self.room) if self.rows_in_view else []
        self.length = len(self._rows)
        self.repaint()

    def row(self, index: int) -> _Span | None:
        if index >= self.length:
            return None
        number, start, stop = self._rows[index]
        entry = self.entries[number]
        return _Span(entry._replace(parts=tuple(entry.parts)), start, stop)

    def paint(self, styler: Styler, row: _Span) -> Text:
        text = styler.text(*row.entry.parts)
        if row.entry.painter:
            row.entry.painter(styler, text)
        if row.start or row.stop is not None:
            text = text[row.start : row.stop]
        text.pad_left(row.entry.indent + _HANGING * bool(row.start))
        return text

    def _wrapped(self, width: int) -> list[tuple[int, int, int | None]]:
        rows: list[tuple[int, int, int | None]] = []
        zoomed = self.is_maximized
        for index, entry in enumerate(self.entries):
            room = max(width - entry.indent, _NARROWEST)
            breaks = _breaks(entry.plain, room) if entry.wraps or zoomed else []
            rows += ((index, a, b) for a, b in zip([0, *breaks], [*breaks, None], strict=True))
        return rows


def _breaks(text: str, room: int) -> list[int]:
    """Where each row but the last ends: after a space where there is one near the edge."""
    ends: list[int] = []
    start = 0
    while cell_len(text[start : start + room + 1]) > room:
        row = chop_cells(text[start : start + room], room)[0]
        space = row.rfind(" ") + 1
        start += space if space > len(row) // 2 else len(row)
        ends.append(start)
        room -= _HANGING * (len(ends) == 1)
    return ends
