"""The inspector's keys for moving among the records, and for finding one."""

from textual import work
from textual.screen import Screen
from textual.widgets import OptionList

from engine.debugger.origins import ItemPlace
from engine.debugger.search import Query
from engine.result.errors import InvalidRequest
from workbench.screens.choice import Choice
from workbench.screens.prompt import Prompt
from workbench.screens.record_detail import RecordDetail
from workbench.session.session import Session
from workbench.widgets.envelope_pane import EnvelopePane
from workbench.widgets.pane import Pane
from workbench.widgets.records import Records
from workbench.widgets.state_pane import StatePane
from workbench.widgets.steps import Steps
from workbench.widgets.styler import tell
from workbench.workers.messages import Ask, RecordKind

_ANYTHING = "(any attribute)"
_FILTERS: tuple[RecordKind | None, ...] = (None, "suspect", "ignored", "changed")


class RecordActions(Screen[None]):
    """It holds no state: all that these keys change is in `session.navigation`."""

    session: Session

    def on_records_picked(self, event: Records.Picked) -> None:
        self.session.navigation.move_to(event.index)
        if event.opened:
            self._show_detail()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._open_step(event.option_index)

    def on_pane_activated(self, event: Pane.Activated) -> None:
        self._open_selected(event.pane)

    def action_move(self, rows: int) -> None:
        session, navigation = self.session, self.session.navigation
        if session.lists_steps:
            steps = self.query_one(Steps)
            steps.highlighted = (steps.highlighted or 0) + rows
        else:
            navigation.move_to(navigation.index + rows, may_follow=session.recording.running)

    def action_arrow(self, rows: int) -> None:
        if isinstance(self.focused, Pane):
            self.focused.move(rows)
        else:
            self.action_move(rows)

    def action_page(self, direction: int) -> None:
        height = (self.focused or self).size.height
        self.action_arrow(direction * max(height - 1, 2))

    def action_first(self) -> None:
        if self.session.lists_steps:
            self.query_one(Steps).action_first()
        else:
            self.session.navigation.look(cursor=0)

    def action_last(self) -> None:
        if self.session.lists_steps:
            self.query_one(Steps).action_last()
        else:
            self.session.navigation.look(cursor=None)

    async def action_go_to(self) -> None:
        def accept(text: str) -> None:
            digits = text.strip().replace(",", "")
            if not digits.isdecimal() or len(digits) > 18:
                raise InvalidRequest(f"{text!r} is not a record's number.")
            self.session.navigation.jump_to(max(int(digits) - 1, 0))

        if self._has_records():
            await self.app.push_screen(Prompt("Go to record", accept))

    def action_open(self) -> None:
        if isinstance(self.focused, EnvelopePane | StatePane):
            self._open_selected(self.focused)
        elif not self.session.lists_steps:
            self._show_detail()
        elif (number := self.query_one(Steps).highlighted) is not None:
            self._open_step(number)

    def action_cut_here(self) -> None:
        navigation = self.session.navigation
        if self._has_records():
            navigation.look(cut_here=not navigation.view.cut_here)

    def action_filter(self) -> None:
        navigation = self.session.navigation
        if self._has_records():
            following = _FILTERS.index(navigation.view.only) + 1
            # A filter shows the nearest record that it has. The whole list goes on from there.
            only = _FILTERS[following % len(_FILTERS)]
            navigation.look(only=only, cursor=navigation.view.cursor if only else navigation.cursor)

    def action_blind_spot(self, backwards: bool = False) -> None:
        session = self.session
        session.navigation.query = None
        if session.navigation.to_blind_spot(backwards):
            return
        if session.readout and session.readout.raised:
            tell(self.app, "Blind spots are looked for once no hook raises.")
        elif session.readout and session.readout.studied and not session.problem:
            tell(self.app, "No blind spot: the companion notices every cause in the output.")
        else:
            tell(self.app, "Blind spots are looked for once the companion has seen the whole run.")

    async def action_find(self) -> None:
        navigation = self.session.navigation

        def accept(text: str) -> None:
            navigation.query = None
            if text:
                self._search(Query("text", text))

        if self._has_records():
            last = (
                navigation.query.text
                if navigation.query and navigation.query.kind == "text"
                else ""
            )
            heading = "Find (a capital letter asks for the exact case)"
            await self.app.push_screen(Prompt(heading, accept, last))

    async def action_find_change(self) -> None:
        def chosen(name: str | None) -> None:
            if name:
                self._search(Query("change", "" if name == _ANYTHING else name))

        if self._has_records():
            moment = self.session.readout and self.session.readout.moment
            values = {each.name: each.value for each in (moment.attributes if moment else [])}
            query = self.session.navigation.query
            last = query.text if query else None
            choice = Choice("Next record that changed…", {**values, _ANYTHING: ""}, last)
            await self.app.push_screen(choice, chosen)

    def action_find_kind(self, kind: str) -> None:
        if self._has_records():
            self._search(Query("stderr" if kind == "stderr" else "problem"))

    def action_find_again(self, backwards: bool) -> None:
        navigation = self.session.navigation
        if navigation.query:
            if self._has_records():
                self._search(navigation.query, backwards)
        elif not navigation.to_blind_spot(backwards):
            tell(self.app, "Press / to find text, or a, ! or p for other kinds of record.")

    def _has_records(self) -> bool:
        if self.session.lists_steps:
            tell(self.app, "Press Enter to open a step first.")
        return not self.session.lists_steps

    def _open_step(self, number: int) -> None:
        readout = self.session.readout
        if readout and readout.steps[number].records is None:
            tell(self.app, "That step has no command of its own, so it has no records.")
        else:
            self.session.navigation.jump_to(0, step=number)

    def _open_selected(self, pane: Pane) -> None:
        if isinstance(pane.selected, ItemPlace):
            self._jump_to_origin(pane.selected)
        elif isinstance(pane.selected, tuple):
            self.session.navigation.toggle(pane.selected)
        else:
            tell(self.app, "Select a line with ↑ or ↓ first.")

    def _search(self, query: Query, backwards: bool = False) -> None:
        self.session.navigation.query = query
        self._await_search(query, backwards)

    @work(group="search")
    async def _await_search(self, query: Query, backwards: bool) -> None:
        if await self.session.navigation.find(query, backwards) is False:
            what = {
                "text": f"holds {query.text!r}",
                "change": f"changes {query.text or 'the state'}",
                "stderr": "is on stderr",
                "problem": "raised, was clipped or was unrecognized",
            }[query.kind]
            tell(self.app, f"No record {what}.")

    @work(group="origin", exclusive=True)
    async def _jump_to_origin(self, item: ItemPlace) -> None:
        if self.session.lists_steps:
            tell(self.app, "A task's items come from its steps. Open one, and select there.")
        elif not self.session.shows_whole_run:
            tell(self.app, "An item can be traced in the envelope of a whole run only.")
        elif not await self.session.navigation.to_origin(item):
            tell(self.app, "No hook added that item, and no record holds its words.")

    @work(group="detail", exclusive=True)
    async def _show_detail(self) -> None:
        if detail := await self.session.ask(Ask("detail", (self.session.navigation.cursor,))):
            self.app.push_screen(RecordDetail(detail))
