"""A ScrollView of rows that are plain values, each painted once and then remembered.

A key press must be drawn within a frame, so only the rows that differ from the last frame are
repainted, and a change of length never lays the screen out again.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import Generic, Self, TypeVar
from weakref import WeakKeyDictionary

from rich.text import Text
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from workbench.widgets.text import STYLES, Part, styled

_REMEMBERED_ROWS = 512
_EIGHTHS = 8  # of a cell, by which a scrollbar's thumb moves

_Row = TypeVar("_Row", bound=Hashable)
_titles: WeakKeyDictionary[Widget, object] = WeakKeyDictionary()


class Viewport(ScrollView, Generic[_Row], can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    # The scrollbar keeps its column, and is blank while all the rows fit.
    DEFAULT_CSS = "Viewport { overflow-x: hidden; overflow-y: scroll; }"
    _is_retitling = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.length = 0
        self.room = 0  # cells in a row, less the scrollbar's
        self.rows_in_view = 0
        self._on_screen: list[_Row | None] = []
        self._painted = lru_cache(_REMEMBERED_ROWS)(self._strip)

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    def row(self, index: int) -> _Row | None:
        """All that decides how a row looks."""
        raise NotImplementedError

    def paint(self, row: _Row) -> Text:
        raise NotImplementedError

    def resized(self) -> None:
        raise NotImplementedError

    def highlight(self, text: Text) -> None:
        """Give a whole row the colour of the cursor."""
        text.truncate(self.room, overflow="ellipsis", pad=True)
        text.stylize_before(STYLES["cursor"])

    def repaint(self, length: int, top: int | None = None) -> None:
        self.length = length
        self.set_reactive(Widget.virtual_size, Size(self.room, length))
        if self.rows_in_view:
            self.vertical_scrollbar.window_virtual_size = length
            self.scroll_to_row(self.top if top is None else top)
        self._refresh_changed_rows()

    def scroll_to_row(self, top: int) -> None:
        self.scroll_y = self.scroll_target_y = top

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """A scrollbar is slow to draw, and in a long list most moves are too small to show."""
        scrollbar = self.vertical_scrollbar
        if abs(new_value - scrollbar.position) * self.rows_in_view * _EIGHTHS >= self.length:
            scrollbar.position = new_value
        self._refresh_changed_rows()

    def render_line(self, y: int) -> Strip:
        row = self._on_screen[y] if y < len(self._on_screen) else None
        return self._painted(row, self.room, self.app.theme)

    @contextmanager
    def retitling(self) -> Iterator[None]:
        """For a new title Textual would repaint every row, and each step brings two."""
        self._is_retitling = True
        yield
        self._is_retitling = False

    def refresh(self, *regions: Region, **options: bool) -> Self:
        if self._is_retitling and self.is_mounted:
            outer = self.outer_size.region.translate(-self.content_offset)
            regions = outer._replace(height=1), outer._replace(y=outer.bottom - 1, height=1)
        return super().refresh(*regions, **options)

    def on_resize(self) -> None:
        self.room, self.rows_in_view = max(self.size.width - 1, 1), self.size.height
        self.resized()
        self.refresh()

    def _refresh_changed_rows(self) -> None:
        before, top = dict(enumerate(self._on_screen)), self.top
        self._on_screen = [self.row(top + y) for y in range(self.rows_in_view)]
        if changed := [y for y, row in enumerate(self._on_screen) if row != before.get(y)]:
            self.refresh(*(Region(0, y, self.room, 1) for y in changed))

    def _strip(self, row: _Row | None, room: int, _theme: str) -> Strip:
        text = styled() if row is None else self.paint(row)
        text.truncate(room, overflow="ellipsis", pad=True)
        return Strip(text.render(self.app.console), room).apply_style(STYLES["paper"])


def set_titles(widget: Widget, title: Sequence[Part], subtitle: Sequence[Part | Text] = ()) -> None:
    """Setting a title repaints, so it is done only for a new one."""
    if _titles.get(widget) != (titles := (title, subtitle, widget.app.theme)):
        _titles[widget] = titles
        with widget.retitling() if isinstance(widget, Viewport) else nullcontext():
            widget.border_title = styled(*title)
            widget.border_subtitle = styled(*subtitle) or None
