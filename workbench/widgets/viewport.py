"""A window on a long list of rows, with a scrollbar of its own.

A key press must be drawn within a frame, and Textual's scrolling widgets lay the whole screen out
again whenever their length changes. This one paints only the rows that differ from the last frame,
and remembers recent ones, so scrolling paints a single new row.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from workbench.widgets.styler import Part, Styler

_WHEEL_ROWS = 3
_REMEMBERED_ROWS = 512

_Row = TypeVar("_Row", bound=Hashable)
_titles: WeakKeyDictionary[Widget, object] = WeakKeyDictionary()


class Viewport(Widget, Generic[_Row], can_focus=True):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top = 0
        self.length = 0
        self.room = 0  # cells in a row, less the scrollbar's
        self.rows_in_view = 0
        self._on_screen: list[tuple[_Row | None, bool]] = []
        self._painted = lru_cache(_REMEMBERED_ROWS)(self._strip)

    def row(self, index: int) -> _Row | None:
        """All that decides how a row looks."""
        raise NotImplementedError

    def paint(self, styler: Styler, row: _Row) -> Text:
        raise NotImplementedError

    def resized(self) -> None:
        raise NotImplementedError

    def scroll_rows(self, rows: int) -> None:
        self.top += rows
        self.repaint()

    def drag_to(self, share: float) -> None:
        self.scroll_rows(round(share * (self.length - self.rows_in_view)) - self.top)

    def repaint(self) -> None:
        height = self.rows_in_view
        self.top = max(min(self.top, self.length - height), 0)
        thumb = range(0)
        if self.length > height:
            size = max(height * height // self.length, 1)
            start = round(self.top / (self.length - height) * (height - size))
            thumb = range(start, start + size)
        before = dict(enumerate(self._on_screen))
        self._on_screen = [(self.row(self.top + y), y in thumb) for y in range(height)]
        if changed := [y for y, row in enumerate(self._on_screen) if row != before.get(y)]:
            self.refresh(*(Region(0, y, self.room + 1, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        row, thumb = self._on_screen[y] if y < len(self._on_screen) else (None, False)
        return self._painted(row, thumb, self.room, self.app.theme)

    def on_resize(self) -> None:
        self.room, self.rows_in_view = max(self.size.width - 1, 1), self.size.height
        self.resized()
        self.refresh()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.x == self.room and self.length > self.rows_in_view:
            self.capture_mouse()
            self.drag_to(offset.y / max(self.rows_in_view - 1, 1))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self.drag_to(event.get_content_offset_capture(self).y / max(self.rows_in_view - 1, 1))

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _strip(self, row: _Row | None, thumb: bool, room: int, _theme: str) -> Strip:
        styler = Styler.of(self.app)
        text = styler.text() if row is None else self.paint(styler, row)
        text.truncate(room, overflow="ellipsis", pad=True)
        text.append("▐" if thumb else " ", styler.styles["dim"])
        return Strip(text.render(self.app.console), room + 1).apply_style(styler.paper)


def set_titles(widget: Widget, title: Sequence[Part], subtitle: Sequence[Part] = ()) -> None:
    """Setting a title repaints the whole widget, so it is done only for a new one."""
    if _titles.get(widget) != (titles := (title, subtitle, widget.app.theme)):
        _titles[widget] = titles
        styler = Styler.of(widget.app)
        widget.border_title = styler.text(*title)
        widget.border_subtitle = styler.text(*subtitle) or None
