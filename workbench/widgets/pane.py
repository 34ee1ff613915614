"""A scrolling pane of lines that paints only those in view."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from workbench.widgets.ink import Ink, Part, Role
from workbench.wording import visible

_HANGING = 2
_NARROWEST = 12
_CONTEXT = 3


class Entry(NamedTuple):
    """One line. It is given its colours only when it is painted."""

    parts: Sequence[str | tuple[str, Role]]
    indent: int = 0
    wraps: bool = True
    painter: Callable[[Ink, Text], None] | None = None

    @property
    def plain(self) -> str:
        return "".join(visible(part if isinstance(part, str) else part[0]) for part in self.parts)


class Pane(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    ALLOW_MAXIMIZE = True
    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]

    def __init__(self, entries: Sequence[Entry] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.entries = entries
        self._rows: list[tuple[int, int, int]] = []  # an entry, and the span of it on this row

    def show(self, entries: Sequence[Entry]) -> None:
        if entries != self.entries:
            self.entries = entries
            self._lay_out()

    def reveal(self, entry: int) -> None:
        """Scroll as little as will put an entry in view, with a few rows on either side."""
        row, height = bisect_left(self._rows, (entry,)), self.size.height
        top = min(max(self.scroll_offset.y, row + _CONTEXT + 1 - height), row - _CONTEXT - 2)
        self.scroll_to(y=max(top, 0), animate=False, immediate=True, force=True)

    def on_mount(self) -> None:
        self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def render_line(self, y: int) -> Strip:
        width, row = self._width(), y + self.scroll_offset.y
        if row >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        index, start, stop = self._rows[row]
        entry, ink = self.entries[index], Ink.of(self.app)
        text = ink.text(*entry.parts)
        if entry.painter:
            entry.painter(ink, text)
        text = ink.text(" " * (entry.indent + _HANGING * bool(start)), text[start:stop])
        return strip_of(self, text, width, self.size.width)

    def _width(self) -> int:
        return max(self.size.width - 1, _NARROWEST)  # the scrollbar's column is always set aside

    def _lay_out(self) -> None:
        self._rows = []
        for index, entry in enumerate(self.entries):
            plain, room = entry.plain, max(self._width() - entry.indent, _NARROWEST)
            wraps = entry.wraps or self.is_maximized
            breaks = _breaks(plain, room) if wraps else [min(len(plain), room + 1)]
            self._rows += ((index, a, b) for a, b in zip([0, *breaks], breaks, strict=False))
        self.virtual_size = Size(self._width(), len(self._rows))
        self.refresh()


def strip_of(widget: Widget, text: Text, room: int, width: int) -> Strip:
    """`text` cut to `room` cells, with an ellipsis if it was longer, on a row of `width`."""
    text.truncate(room, overflow="ellipsis")
    strip = Strip(text.render(widget.app.console)).apply_style(widget.rich_style)
    return strip.adjust_cell_length(width, widget.rich_style)


def set_titles(widget: Widget, title: Sequence[Part], subtitle: Sequence[Part] = ()) -> None:
    ink = Ink.of(widget.app)
    widget.border_title = ink.text(*title)
    widget.border_subtitle = ink.text(*subtitle) or None


def _breaks(text: str, room: int) -> list[int]:
    """Where each row ends: after a space where there is one near the edge."""
    ends: list[int] = []
    start = 0
    while cell_len(text[start : start + room + 1]) > room:
        row = chop_cells(text[start : start + room], room)[0]
        space = row.rfind(" ") + 1
        start += space if space > len(row) // 2 else len(row)
        ends.append(start)
        room -= _HANGING * (len(ends) == 1)
    return [*ends, len(text)]
