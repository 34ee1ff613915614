"""The list of records. It holds only those near the cursor, however long the run is."""

import enum
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from engine.execution.events import STDERR
from engine.replay.timeline import Row
from workbench.widgets.ink import BAD, Ink, Role
from workbench.widgets.pane import strip_of


class Mark(enum.Enum):
    CHANGED = "●", "name", "changed the state"
    UNCHANGED = "·", "dim", "left it alone"
    UNRECOGNIZED = "?", "warn", "unrecognized"
    CLIPPED = "✂", "warn", "clipped at the record limit"
    RAISED = BAD, "bad", "raised, or never returned"
    NOT_GIVEN = "-", "faint", "not given to a hook"
    UNKNOWN = "~", "faint", "state too large to compare"

    def __init__(self, sign: str, role: Role, meaning: str) -> None:
        self.sign: tuple[str, Role] = sign, role
        self.meaning = meaning

    @classmethod
    def of(cls, row: Row) -> "Mark":
        applies = {
            cls.RAISED: row.raised,
            cls.CLIPPED: row.record.clipped,
            cls.UNRECOGNIZED: row.unrecognized,
            cls.NOT_GIVEN: not row.given,
            cls.UNKNOWN: row.changed is None,
            cls.CHANGED: row.changed,
        }
        return next((mark for mark in applies if applies[mark]), cls.UNCHANGED)


_MARGIN = 2  # rows kept in view beyond the cursor
_WHEEL_ROWS = 3


class Records(Widget, can_focus=True):
    ALLOW_SELECT = False

    @dataclass
    class Picked(Message):
        position: int
        opened: bool = False

    @dataclass
    class Resized(Message):
        height: int

    def __init__(self) -> None:
        super().__init__()
        self._rows: dict[int, Row] = {}
        self._count = 0
        self._cursor = -1
        self._top = 0
        self._highlight = ""
        self._empty = ""
        self._dragging = False

    def show(self, rows: list[Row], count: int, cursor: int, highlight: str, empty: str) -> None:
        self._rows = {row.position: row for row in rows}
        self._count, self._cursor, self._highlight, self._empty = count, cursor, highlight, empty
        self._follow_cursor()
        self.refresh()

    def on_resize(self) -> None:
        self._follow_cursor()
        self.post_message(self.Resized(self.size.height))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.x == self.size.width - 1 and self._count > self.size.height:
            self._dragging = True
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging:
            share = event.get_content_offset_capture(self).y / max(self.size.height - 1, 1)
            self.post_message(self.Picked(round(share * (self._count - 1))))

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.x < self.size.width - 1 and self._top + offset.y < self._count:
            # The first click may have scrolled the list under the pointer.
            position = self._cursor if event.chain > 1 else self._top + offset.y
            self.post_message(self.Picked(position, opened=event.chain > 1))

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL_ROWS)

    def render_line(self, y: int) -> Strip:
        ink, width = Ink.of(self.app), self.size.width
        if not self._count:
            lines = ink.text((self._empty, "dim")).wrap(self.app.console, max(width - 2, 1))
            text = ink.text(" ", lines[y - 1]) if 0 < y <= len(lines) else ink.text()
            return strip_of(self, text, width, width)
        position = self._top + y
        text = self._row_text(ink, position) if position < self._count else ink.text()
        text.truncate(width - 1, overflow="ellipsis", pad=True)
        if position == self._cursor:
            text.stylize_before(ink.styles["cursor"])
        return strip_of(self, ink.text(text, self._scrollbar(ink, y)), width, width)

    def _row_text(self, ink: Ink, position: int) -> Text:
        number = f"{position + 1:>{len(str(self._count))}}"
        selected = position == self._cursor
        text = ink.text(
            ("▶" if selected else " ", "key"), (number, "strong" if selected else "dim")
        )
        if (row := self._rows.get(position)) is None:
            return text
        stream: tuple[str, Role] = (
            ("err", "warn") if row.record.stream == STDERR else ("out", "dim")
        )
        content = ink.text((row.record.text[: self.size.width], "plain" if row.given else "dim"))
        if self._highlight:
            exact = self._highlight != self._highlight.lower()
            content.highlight_words([self._highlight], ink.styles["match"], case_sensitive=exact)
        return ink.text(text, " ", Mark.of(row).sign, " ", stream, " ", content)

    def _scrollbar(self, ink: Ink, y: int) -> Text:
        height = self.size.height
        if self._count <= height:
            return ink.text(" ")
        length = max(height * height // self._count, 1)
        start = round(self._top / (self._count - height) * (height - length))
        return ink.text(("▐", "dim") if start <= y < start + length else " ")

    def _follow_cursor(self) -> None:
        height = self.size.height
        margin = min(_MARGIN, max(height - 1, 0) // 2)
        if not self._top - height < self._cursor < self._top + 2 * height:
            self._top = self._cursor - height // 2  # after a jump, show what is on both sides
        self._top = min(max(self._top, self._cursor + margin + 1 - height), self._cursor - margin)
        self._top = max(min(self._top, self._count - height), 0)

    def _wheel(self, rows: int) -> None:
        self._top += rows
        self._cursor += rows
        self.post_message(self.Picked(self._cursor))
