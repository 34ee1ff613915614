"""The inspector's keys for moving among the records, and for finding one."""

from textual import work
from textual.screen import Screen
from textual.widgets import OptionList

from engine.debugger.search import Query
from engine.result.errors import InvalidRequest
from workbench.screens.choice import Choice
from workbench.screens.prompt import Prompt
from workbench.screens.record_detail import RecordDetail
from workbench.session.session import Session
from workbench.widgets.pane import Pane
from workbench.widgets.records import Records
from workbench.widgets.steps import Steps
from workbench.widgets.styler import tell
from workbench.workers.messages import Ask

_ANYTHING = "(any attribute)"


class RecordActions(Screen[None]):
    session: Session
    activity = ""  # shown in place of the position while a search is under way
    _query: Query | None = None

    @property
    def highlight(self) -> str:
        return self._query.text if self._query and self._query.kind == "text" else ""

    def on_records_picked(self, event: Records.Picked) -> None:
        self.session.move_to(event.position)
        if event.opened:
            self._show_detail()

    def on_records_resized(self, event: Records.Resized) -> None:
        self.session.look(height=max(event.height, 1))

    def open_step(self, number: int) -> None:
        readout = self.session.readout
        if readout and readout.steps[number].records is None:
            tell(self.app, "That step has no command of its own, so it has no records.")
        else:
            self.session.look(step=number, cursor=0)

    def action_move(self, rows: int) -> None:
        if self.session.lists_steps:
            steps = self.query_one(Steps)
            steps.highlighted = (steps.highlighted or 0) + rows
        else:
            self.session.move_to(self.session.cursor + rows)

    def action_arrow(self, rows: int) -> None:
        if isinstance(self.focused, Pane):
            self.focused.scroll_rows(rows)
        else:
            self.action_move(rows)

    def action_page(self, direction: int) -> None:
        height = (self.focused or self).size.height
        self.action_arrow(direction * max(height - 1, 1))

    def action_first(self) -> None:
        if self.session.lists_steps:
            self.query_one(Steps).action_first()
        else:
            self.session.look(cursor=0)

    def action_last(self) -> None:
        if self.session.lists_steps:
            self.query_one(Steps).action_last()
        else:
            self.session.look(cursor=None)

    async def action_go_to(self) -> None:
        def accept(text: str) -> None:
            digits = text.strip().replace(",", "")
            if not digits.isdecimal() or len(digits) > 18:
                raise InvalidRequest(f"{text!r} is not a record's number.")
            self.session.move_to(int(digits) - 1)

        await self.app.push_screen(Prompt("Go to record", accept))

    def action_open(self) -> None:
        if not self.session.lists_steps:
            self._show_detail()
        elif (number := self.query_one(OptionList).highlighted) is not None:
            self.open_step(number)

    def action_cut_here(self) -> None:
        if self._has_records():
            self.session.look(cut_here=not self.session.view.cut_here)

    async def action_find(self) -> None:
        def accept(text: str) -> None:
            self._query = Query("text", text) if text else None
            if text:
                self._search(backwards=False)

        if self._has_records():
            heading = "Find (a capital letter asks for the exact case)"
            await self.app.push_screen(Prompt(heading, accept, self.highlight))

    async def action_find_change(self) -> None:
        def chosen(name: str | None) -> None:
            if name:
                self._query = Query("change", "" if name == _ANYTHING else name)
                self._search(backwards=False)

        if self._has_records():
            moment = self.session.readout and self.session.readout.moment
            values = {each.name: each.value for each in (moment.attributes if moment else [])}
            last = self._query.text if self._query else None
            choice = Choice("Next record that changed…", {**values, _ANYTHING: ""}, last)
            await self.app.push_screen(choice, chosen)

    def action_find_kind(self, kind: str) -> None:
        if self._has_records():
            self._query = Query("stderr" if kind == "stderr" else "problem")
            self._search(backwards=False)

    def action_find_again(self, backwards: bool) -> None:
        if self._query is None:
            tell(self.app, "Press / to find text, or a, ! or p for other kinds of record.")
        elif self._has_records():
            self._search(backwards)

    def _has_records(self) -> bool:
        if self.session.lists_steps:
            tell(self.app, "Press Enter to open a step first.")
        return not self.session.lists_steps

    @work(group="search")
    async def _search(self, backwards: bool) -> None:
        query, session = self._query, self.session
        assert query
        self.activity = "searching…"
        session.on_change()
        found = await session.find(query, backwards)
        self.activity = ""
        session.on_change()
        if found is False:
            what = {
                "text": f"holds {query.text!r}",
                "change": f"changes {query.text or 'the state'}",
                "stderr": "is on stderr",
                "problem": "raised, was clipped or was unrecognized",
            }[query.kind]
            tell(self.app, f"No record {what}.")

    @work(group="detail", exclusive=True)
    async def _show_detail(self) -> None:
        if detail := await self.session.ask(Ask("detail", (self.session.cursor,))):
            self.app.push_screen(RecordDetail(detail))
