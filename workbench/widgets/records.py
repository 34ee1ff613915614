"""The list of records. It holds only those near the cursor, however long the run is."""

import enum
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message

from engine.debugger.timeline import Row
from engine.execution.events import STDERR
from workbench.widgets.styler import BAD, Role, Styler
from workbench.widgets.viewport import Viewport

_MARGIN = 2  # rows kept in view beyond the cursor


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


class _Line(NamedTuple):
    number: str
    selected: bool
    mark: Mark | None = None  # None until the inspector has sent the record
    stream: str = ""
    text: str = ""
    highlight: str = ""


class Records(Viewport[_Line | str]):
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
        self._cursor = -1
        self._highlight = ""
        self._empty = ""

    def show(self, rows: list[Row], count: int, cursor: int, highlight: str, empty: str) -> None:
        self._rows = {row.position: row for row in rows}
        self.length, self._cursor, self._highlight, self._empty = count, cursor, highlight, empty
        self._follow_cursor()

    def resized(self) -> None:
        self._follow_cursor()
        self.post_message(self.Resized(self.rows_in_view))

    def scroll_rows(self, rows: int) -> None:
        """The cursor goes along: the rows in hand are those around it."""
        self.top += rows
        self._cursor += rows
        self.post_message(self.Picked(self._cursor))

    def drag_to(self, share: float) -> None:
        self.post_message(self.Picked(round(share * (self.length - 1))))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.x < self.room and self.top + offset.y < self.length:
            # The first click may have scrolled the list under the pointer.
            position = self._cursor if event.chain > 1 else self.top + offset.y
            self.post_message(self.Picked(position, opened=event.chain > 1))

    def row(self, index: int) -> _Line | str | None:
        if not self.length:
            lines = textwrap.wrap(self._empty, max(self.room - 1, 1))
            return lines[index] if index < len(lines) else None
        if index >= self.length:
            return None
        number, selected = f"{index + 1:>{len(str(self.length))}}", index == self._cursor
        if (row := self._rows.get(index)) is None:
            return _Line(number, selected)
        text = row.record.text[: self.room]
        return _Line(number, selected, Mark.of(row), row.record.stream, text, self._highlight)

    def paint(self, styler: Styler, row: _Line | str) -> Text:
        if isinstance(row, str):
            return styler.text((f" {row}", "dim"))
        text = (
            styler.text(("▶", "key"), (row.number, "strong"))
            if row.selected
            else styler.text((f" {row.number}", "dim"))
        )
        if row.mark:
            content = styler.text((row.text, "dim" if row.mark is Mark.NOT_GIVEN else "plain"))
            if row.highlight:
                exact = row.highlight != row.highlight.lower()
                content.highlight_words(
                    [row.highlight], styler.styles["match"], case_sensitive=exact
                )
            stream: tuple[str, Role] = (
                (" err ", "warn") if row.stream == STDERR else (" out ", "dim")
            )
            text.append_text(styler.text(" ", row.mark.sign, stream, content))
        if row.selected:
            text.truncate(self.room, overflow="ellipsis", pad=True)
            text.stylize_before(styler.styles["cursor"])
        return text

    def _follow_cursor(self) -> None:
        height = self.rows_in_view
        margin = min(_MARGIN, max(height - 1, 0) // 2)
        if not self.top - height < self._cursor < self.top + 2 * height:
            self.top = self._cursor - height // 2  # after a jump, show what is on both sides
        self.top = min(max(self.top, self._cursor + margin + 1 - height), self._cursor - margin)
        self.repaint()
