"""The list of records, which holds only those near the cursor, and the list of a task's steps."""

import textwrap
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.message import Message
from textual.scrollbar import ScrollDown, ScrollTo, ScrollUp
from textual.widgets import OptionList

from engine.debugger.timeline import RecordRow
from engine.execution.events import STDERR
from engine.result import codes
from engine.result.clipping import counted
from engine.routing import FALLBACK
from workbench.session.marks import marking_of, reader_names, reader_of
from workbench.session.sent_items import Mark
from workbench.session.session import Session
from workbench.widgets.text import SIGN_ROLES, STYLES, Part, marked, styled
from workbench.widgets.viewport import Viewport, set_titles
from workbench.workers.messages import StepSummary, Suspect

_MARGIN = 2  # rows kept in view beyond the cursor


class _Line(NamedTuple):
    number: str
    selected: bool
    mark: Mark | None = None  # None until the inspector has sent the record
    source: str = ""
    text: str = ""
    sought: str = ""  # the text of the latest search


class Records(Viewport[_Line | str]):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._rows: dict[int, RecordRow] = {}  # by their places in the list
        self._cursor = -1
        self._digits, self._reader_width = 1, 0

    def redraw(self) -> None:
        session, navigation = self._session, self._session.navigation
        listing = navigation.listing
        self._rows = dict(enumerate(listing.rows, listing.first))
        self._cursor = navigation.index
        self._digits = len(str(session.readout.records))
        names = reader_names(session)
        self._reader_width = max(map(len, [FALLBACK, *names])) if names else 0
        self._follow_cursor(listing.length)
        marking = marking_of(session, navigation.row) if navigation.row else None
        words: list[Part] = [(marking.words, SIGN_ROLES[marking.mark])] if marking else []
        set_titles(self, self._title(), ["searching…"] if navigation.searching else words)

    def resized(self) -> None:
        self._session.navigation.look(height=max(self.rows_in_view, 1))
        self.redraw()

    # The rows in hand are those near the cursor, so whatever scrolls the list takes the cursor too.
    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._scroll_with_cursor(event, round(self.app.scroll_sensitivity_y))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._scroll_with_cursor(event, -round(self.app.scroll_sensitivity_y))

    def on_scroll_down(self, event: ScrollDown) -> None:
        self._scroll_with_cursor(event, self.rows_in_view)

    def on_scroll_up(self, event: ScrollUp) -> None:
        self._scroll_with_cursor(event, -self.rows_in_view)

    def on_scroll_to(self, event: ScrollTo) -> None:
        self._scroll_with_cursor(event, round(event.y or 0) - self.top)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and self.top + offset.y < self.length:
            if event.chain == 1:
                self._session.navigation.move_to(self.top + offset.y)
            else:  # the first click has selected it, and may have scrolled the list
                await self.screen.run_action("open")

    def row(self, index: int) -> _Line | str | None:
        if not self.length:
            lines = textwrap.wrap(self._why_empty(), max(self.room - 1, 1))
            return lines[index] if index < len(lines) else None
        if index >= self.length:
            return None
        selected = index == self._cursor
        if (row := self._rows.get(index)) is None:
            number = "" if self._session.navigation.view.only else index + 1
            return _Line(f"{number:>{self._digits}}", selected)
        number, record = f"{row.position + 1:>{self._digits}}", row.record
        source = ""
        if self._reader_width:
            source = f"{reader_of(self._session, row):<{self._reader_width}} "
        elif self._session.readout.has_stderr:
            source = "err " if record.stream == STDERR else "    "
        mark, text = marking_of(self._session, row).mark, record.text[: self.room].expandtabs(4)
        return _Line(number, selected, mark, source, text, self._session.navigation.sought_text)

    def paint(self, row: _Line | str) -> Text:
        if isinstance(row, str):
            return styled((f" {row}", "dim"))
        if row.selected:
            text = styled(("▶", "key"), (row.number, "strong"))
        else:
            text = styled((f" {row.number}", "dim"))
        if row.mark:
            role = SIGN_ROLES[row.mark]
            content = styled((row.text, role if role in ("dim", "bad") else "plain"))
            if row.sought:
                exact = row.sought != row.sought.lower()
                content.highlight_words([row.sought], STYLES["match"], case_sensitive=exact)
            text.append_text(styled((f" {row.mark} ", role), (row.source, "dim"), content))
        if row.selected:
            self.highlight(text)
        return text

    def _scroll_with_cursor(self, event: Message, rows: int) -> None:
        event.prevent_default().stop()
        self._cursor = max(min(self._cursor + rows, self.length - 1), 0)
        self.scroll_to_row(self.top + rows)
        self._session.navigation.move_to(self._cursor, self._session.recording.running)

    def _title(self) -> list[Part]:
        session, navigation = self._session, self._session.navigation
        view, listing, steps = navigation.view, navigation.listing, session.readout.steps
        title: list[Part] = ["Records"]
        if view.only:
            title = [(f"{view.only.title()} records", "key")]
        if view.step is not None and view.step < len(steps):
            title.append(f" of {steps[view.step].name}")
        if listing.length:
            title.append((f" · {self._cursor + 1:,} / {listing.length:,}", "dim"))
        if listing.percent_read < 100:
            title.append((f" · {listing.percent_read}% read", "dim"))
        elif view.cursor is None and session.recording.running:
            title.append((" · following", "dim"))
        return title

    def _why_empty(self) -> str:
        session, navigation = self._session, self._session.navigation
        if (only := navigation.view.only) and session.readout.records:
            is_known = session.readout.studied and navigation.listing.percent_read == 100
            return f"No record is {only}. Press v for others." if is_known else "Looking…"
        if session.recording.running:
            return "Waiting for the command to print. Press x to stop it."
        if session.replaying:
            return "Reading the recording…"
        if session.final and session.final.error and navigation.view.step is None:
            return f"{session.final.error} Press r to try again."
        if session.recording.handle is None or session.problem:
            return "Nothing was recorded. Press r to run."
        return "The command printed nothing. Press r to run it again."

    def _follow_cursor(self, length: int) -> None:
        height, top = self.rows_in_view, self.top
        margin = min(_MARGIN, max(height - 1, 0) // 2)
        if not top - height < self._cursor < top + 2 * height:
            top = self._cursor - height // 2  # after a jump, show what is on both sides
        top = min(max(top, self._cursor + margin + 1 - height), self._cursor - margin)
        self.repaint(length, top)


class Steps(OptionList):
    _shown: object = None  # what the rows were last written from

    def show(self, steps: list[StepSummary], suspects: list[Suspect]) -> None:
        if self._shown == (steps, suspects, self.app.theme):
            return
        self._shown = steps, suspects, self.app.theme
        prompts, highlighted = [], self.highlighted or 0
        for number, step in enumerate(steps):
            if step.outcome is None:
                title = styled(("● ", "name"), step.name)
            else:
                title = marked(step.outcome == codes.SUCCESS, step.name)
            records = "no command" if step.records is None else counted(step.records, "record")
            facts = dict.fromkeys(filter(None, [step.code or step.outcome, records, *step.reasons]))
            count = sum(suspect.step == number for suspect in suspects)
            warning = f" · {count:,} suspect" if count else ""
            prompts.append(styled(title, "  ", (" · ".join(facts), "dim"), (warning, "bad")))
        self.set_options(prompts)
        set_titles(self, [counted(len(steps), "step")], ["enter open"])
        self.highlighted = min(highlighted, len(steps) - 1) if steps else None
