"""The debugger: records, state, envelope and budget. It draws a Session and routes keys to it."""

import gc
from collections.abc import Callable

from textual import work
from textual.app import ComposeResult
from textual.containers import Grid, Vertical

from engine.debugger.origins import ItemPlace
from engine.debugger.search import Query
from engine.envelope.formats import FORMATS, Pin
from engine.fixtures.fixture import load_fixture
from engine.result.errors import InvalidRequest
from engine.routing import FALLBACK
from workbench.screens.inspector.actions import SessionActions
from workbench.screens.inspector.bars import BudgetSlider, StatusLine, VerdictBar
from workbench.screens.inspector.dialogs import OptionsDialog, record_dialog
from workbench.screens.inspector.envelope_pane import EnvelopePane
from workbench.screens.inspector.records import Records, Steps
from workbench.screens.inspector.side_panes import LogPane, NoticePane, StatePane
from workbench.screens.page import Page, footer, key
from workbench.session.sent_items import Mark
from workbench.session.session import Debugged, Session
from workbench.widgets.dialogs import Confirm, Picker, Prompt
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import tell
from workbench.wording import byte_size
from workbench.workers.messages import RecordKind
from workbench.workers.study import Study

_ANY_ATTRIBUTE = "(any attribute)"
_FILTERS: tuple[RecordKind | None, ...] = (None, "suspect", "used", "unused")


class Inspector(SessionActions):
    BINDINGS = [
        key("j", "move(1)", "Next or previous record", display="j k"),
        key("k", "move(-1)"),
        key("down", "arrow(1)", "The same, or a line of the pane in focus", display="↓ ↑"),
        key("up", "arrow(-1)"),
        key("pagedown", "page(1)", "A page on or back", display="pgdn pgup"),
        key("pageup", "page(-1)"),
        key("g,home", "edge(0)", "First record, or last", display="g G"),
        key("G,end", "edge(None)"),
        key("enter", "open", "Open a record, step or value; go to an item's record", display="⏎"),
        key("exclamation_mark", "suspect", "Go to the next suspect record", "suspect"),
        key("v", "filter", "List only the suspect, used or unused records"),
        key("slash", "find", "Find text in the records"),
        key("n", "find_again(False)", "Find it again, forwards or back", display="n N"),
        key("N", "find_again(True)"),
        key("left", "slide(-1)", "Lower or raise the budget", "budget", "←→"),
        key("right", "slide(1)"),
        key("left_square_bracket", "stage(-1)", "The same, to the next change", display="[ ]"),
        key("right_square_bracket", "stage(1)"),
        key("1", "type_budget('1')", "Type a budget", display="1…9"),
        *(key(digit, f"type_budget('{digit}')") for digit in "23456789"),
        key("f", "format", "Switch the format", "format"),
        key("o", "options", "Change max-items, parameters, filter and map"),
        key("w", "write", "Write a new companion for this output", "write"),
        key("c", "companion", "Try another companion on this output"),
        key("e", "edit", "Edit the companion; saving it replays the run", "edit"),
        key("D", "debug", "Debug in pdb, at a breakpoint() or an exception"),
        key("T", "trust", "Trust the project, so that agents get its companions"),
        key("s", "save", "Save the run as a fixture", "save"),
        key("F", "fixture", "Go to the companion's failing fixture, and back"),
        key("r", "run", "Run the command again"),
        key("x", "stop", "Stop the command and keep what has arrived"),
        key("tab", "next_pane", "Focus the next pane, to select in it"),
        key("z", "zoom", "Zoom the pane in focus"),
        key("escape", "back", "Back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "quit", "Quit", "quit"),
    ]
    PALETTE_ONLY = {
        "go_to": "Go to a record by its number",
        "find_change": "Find the next record that changed an attribute",
        "find_stderr": "Find the next record on stderr",
        "cut_here": "Show the envelope had the run stopped at this record",
        "choose_format": "Choose a format",
        "inject": "Replay under a bad condition, as audit does",
        "shrink": "Shrink a failing recording to its minimum",
        "export": "Write the budget report, as HTML and Markdown",
        "copy_envelope": "Copy the envelope",
        "copy_command": "Copy the command line that gives this envelope",
        "toggle_log": "Hide or show what the companion prints",
    }
    LEGEND = {
        Mark.SENT: "This record was sent",
        Mark.CUT: "It was cut to fit",
        Mark.USED: "It changed the state, as a count does",
        Mark.SUSPECT: "It is suspect: a missed error, say",
    }
    AUTO_FOCUS = "Records"
    ALLOW_IN_MAXIMIZED_VIEW = "StatusLine, #controls"
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (22, "-short"), (30, "-tall")]

    def __init__(self, session: Session) -> None:
        super().__init__(session.patience)
        self.session = session
        self._records, self._steps, self._state = Records(session), Steps(), StatePane()
        self._envelope, self._log, self._notice = EnvelopePane(), LogPane(), NoticePane()
        self._bars = StatusLine(session), BudgetSlider(session), VerdictBar(session)
        self._visits = 0
        self._set_aside: object = None  # a notice that no longer covers the envelope

    def compose(self) -> ComposeResult:
        yield self._bars[0]
        with Grid(id="panes"):
            yield Vertical(self._records, self._steps, id="input")
            yield Vertical(self._envelope, self._notice, self._log, id="output")
            yield self._state
        yield Vertical(*self._bars[1:], footer(), id="controls")

    def on_mount(self) -> None:
        self.session.on_change = self.draw
        self.session.fixtures.on_change.append(self.draw)
        self.session.open()
        # A full collection takes longer than a frame, and nearly all that exists now will stay.
        self.call_after_refresh(gc.freeze)

    def on_unmount(self) -> None:
        self.session.on_change = lambda: None
        self.session.fixtures.on_change.remove(self.draw)
        self.session.close()
        gc.unfreeze()

    @property
    def _list(self) -> Records | Steps:
        return self._steps if self.session.lists_steps else self._records

    def draw(self) -> None:
        session = self.session
        self._draw_records()
        self._state.show_session(session)
        self._envelope.show_session(session)
        self._log.show_log(session.log)
        is_narrow = self.has_class("-narrow")
        self._notice.show_session(session, is_cramped=is_narrow and not self.has_class("-tall"))
        for bar in self._bars:
            bar.redraw()
        covers = self._notice.is_urgent and self._notice.entries != self._set_aside
        self.set_class(covers, "-notice")
        # What `log` keeps is of no use to an author, and a small screen needs the room for a diff.
        is_diff = self._notice.is_urgent and not session.readout.raised and is_narrow
        self.set_class(is_diff or session.companion == FALLBACK, "-stateless")

    def _draw_records(self) -> None:
        session = self.session
        shown, hidden = self._list, self._records if session.lists_steps else self._steps
        shown.display = True
        if not self.focused or (self.focused is hidden and hidden.display):
            self.set_focus(shown)
        hidden.display = False
        if session.lists_steps:
            self._steps.show(session.readout.steps, session.navigation.suspects)
        else:
            self._records.redraw()

    # The screen

    def on_descendant_focus(self) -> None:
        if isinstance(pane := self.focused, EnvelopePane | StatePane) and not pane.has_selection:
            pane.select_first()
        if self.focused is not self._state:
            self._state.select(None)
        self.draw()

    def action_next_pane(self) -> None:
        """In a burst of keys, neither the last move nor this focus would be drawn in time."""
        self.draw()
        self.focus_next()
        self.on_descendant_focus()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_toggle_log(self) -> None:
        self._log.is_hidden = not self._log.is_hidden
        self.draw()

    def action_back(self) -> None:
        session, navigation = self.session, self.session.navigation
        if self.maximized:
            self.minimize()
        elif session.problem and session.problem.refused and session.envelope.fitted:
            session.problem = None
        elif navigation.view.cut_here:
            navigation.look(cut_here=False)
        elif session.recording.alterations:
            session.restore()
        elif session.comparison.diff and not (session.problem or session.readout.raised):
            session.comparison.diff = None
        elif isinstance(self.focused, Pane):
            self.set_focus(self._list)
        elif navigation.query:
            navigation.query = None
        elif navigation.view.only:
            navigation.jump_to(navigation.cursor)
        elif navigation.view.step is not None:
            navigation.look(step=None, cursor=None)
        else:
            self._unless_unsaved("leave", self.dismiss, self)
        self.draw()

    def action_quit(self) -> None:
        self._unless_unsaved("quit", self.app.exit, *self.app.screen_stack)

    def _unless_unsaved(self, verb: str, act: Callable[[], object], *closed: object) -> None:
        """A recording can be slow to make, and a key is easy to press once too often."""
        sessions = (screen.session for screen in closed if isinstance(screen, Inspector))
        if any(each.has_run and each.recording.handle and not each.is_saved for each in sessions):
            lines = [PaneLine([f"If you {verb}, the recording is lost. To keep it: n, then s."])]
            self.app.push_screen(Confirm("This run is not saved", lines, verb, act))
        else:
            act()

    # The records

    def action_move(self, rows: int) -> None:
        session, navigation = self.session, self.session.navigation
        if session.lists_steps:
            self._steps.highlighted = (self._steps.highlighted or 0) + rows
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

    def action_edge(self, cursor: int | None) -> None:
        """None is the last record, and follows the stream."""
        if self.session.lists_steps:
            (self._steps.action_last if cursor is None else self._steps.action_first)()
        else:
            self.session.navigation.look(cursor=cursor)

    def action_open(self) -> None:
        pane, readout, step = self.focused, self.session.readout, self._steps.highlighted
        if isinstance(pane, EnvelopePane | StatePane):
            if not pane.has_selection:
                tell(self.app, "Select a line with ↑ or ↓ first.")
            elif isinstance(pane.selected, ItemPlace):
                self._jump_to_origin(pane.selected)
            elif isinstance(pane.selected, tuple):
                self.session.navigation.toggle(pane.selected)
        elif not self.session.lists_steps:
            self._show_detail()
        elif step is not None and readout.steps[step].records is None:
            tell(self.app, "That step has no command of its own, so it has no records.")
        elif step is not None:
            self.session.navigation.jump_to(0, step=step)

    def action_suspect(self) -> None:
        session = self.session
        if session.navigation.to_next_suspect():
            return
        if session.readout.suspects is not None and not session.problem:
            tell(self.app, "No record is suspect.")
        else:
            tell(self.app, "Suspect records are sought once the companion has read the whole run.")

    def action_filter(self) -> None:
        self.require_records()
        navigation = self.session.navigation
        # A filter shows the nearest record that it has. The whole list goes on from there.
        only = _FILTERS[(_FILTERS.index(navigation.view.only) + 1) % len(_FILTERS)]
        navigation.look(only=only, cursor=navigation.view.cursor if only else navigation.cursor)

    async def action_go_to(self) -> None:
        def accept(text: str) -> None:
            self.session.navigation.jump_to(max(_whole_number(text) - 1, 0))

        self.require_records()
        await self.app.push_screen(Prompt("Go to record", accept))

    def action_cut_here(self) -> None:
        self.require_records()
        self.session.navigation.look(cut_here=True)

    async def action_find(self) -> None:
        def accept(text: str) -> None:
            self.session.navigation.query = None
            if text:
                self._search(Query("text", text))

        self.require_records()
        heading = "Find (a capital letter asks for the exact case)"
        await self.app.push_screen(Prompt(heading, accept, self.session.navigation.sought_text))

    async def action_find_change(self) -> None:
        def find(name: str) -> None:
            self._search(Query("change", "" if name == _ANY_ATTRIBUTE else name))

        self.require_records()
        moment = self.session.readout.moment
        values = {each.name: each.value for each in (moment.attributes if moment else [])}
        choices = {**values, _ANY_ATTRIBUTE: ""}
        await self.app.push_screen(Picker("Next record that changed…", choices, find))

    def action_find_stderr(self) -> None:
        self._search(Query("stderr"))

    def action_find_again(self, backwards: bool) -> None:
        if query := self.session.navigation.query:
            self._search(query, backwards)
        else:
            tell(self.app, "Press / to find text.")

    def _search(self, query: Query, backwards: bool = False) -> None:
        async def search() -> None:
            if await self.session.navigation.find(query, backwards) is False:
                what = {
                    "text": f"holds {query.text!r}",
                    "change": f"changes {query.text or 'the state'}",
                    "stderr": "is on stderr",
                }
                tell(self.app, f"No record {what[query.kind]}.")

        self.require_records()
        self.session.navigation.query = query
        self.in_background(search())

    @work(group="origin", exclusive=True)
    async def _jump_to_origin(self, item: ItemPlace) -> None:
        if self.session.lists_steps:
            tell(self.app, "A task's items come from its steps. Open one, and select there.")
        elif not self.session.shows_whole_run:
            tell(self.app, "An item can be traced in the envelope of a whole run only.")
        elif not await self.session.to_origin(item):
            tell(self.app, "No hook added that item, and no record holds its words.")

    @work(group="detail", exclusive=True)
    async def _show_detail(self) -> None:
        if detail := await self.session.ask(Study.detail, self.session.navigation.cursor):
            self.app.push_screen(record_dialog(detail))

    # The envelope

    def action_set_budget(self, budget: int) -> None:
        self.session.envelope.set_near(budget)
        self._refitted()

    def action_slide(self, direction: int) -> None:
        self.session.envelope.slide(direction)
        self._refitted()

    def action_stage(self, direction: int) -> None:
        if not self.session.envelope.jump(direction):
            tell(self.app, f"No {'larger' if direction > 0 else 'smaller'} budget changes it.")
        self._refitted()

    async def action_type_budget(self, start: str) -> None:
        envelope = self.session.envelope

        def accept(text: str) -> None:
            envelope.set_budget(_whole_number(text))
            self._refitted()

        heading = f"Budget, {envelope.limit.lowest:,} to {envelope.limit.highest:,} bytes"
        await self.app.push_screen(Prompt(heading, accept, start, replace=False))

    def action_format(self) -> None:
        self._set_format(self.session.envelope.next_format)

    async def action_choose_format(self) -> None:
        formats, current = dict.fromkeys(FORMATS, ""), self.session.envelope.pin.format
        await self.app.push_screen(Picker("Format", formats, self._set_format, current))

    async def action_options(self) -> None:
        await self.app.push_screen(OptionsDialog(self.session))

    def action_copy_envelope(self) -> None:
        if envelope := self.session.envelope.fitted:
            self.app.copy_to_clipboard(envelope.text.decode())
            tell(self.app, f"Copied the envelope ({byte_size(len(envelope.text))}).")

    def action_copy_command(self) -> None:
        line = self.session.command_line
        self.app.copy_to_clipboard(line.encode("utf-8", "backslashreplace").decode())
        tell(self.app, f"Copied: {line}")

    def _set_format(self, name: str) -> None:
        self.session.set_format(name)
        self._refitted()

    def _refitted(self) -> None:
        """Whoever changes the envelope wants to see it, and a notice may be covering it."""
        self.session.comparison.diff, self._set_aside = None, self._notice.entries
        self.draw()

    # The companion's fixtures

    def action_fixture(self) -> None:
        session, fixtures = self.session, self.session.fixtures
        if session.is_a_visit:
            self._unless_unsaved("leave", self.dismiss, self)
        elif troubled := fixtures.troubled:
            path, self._visits = troubled[self._visits % len(troubled)], self._visits + 1
            fixture, pin = load_fixture(path), fixtures.failing_pin(path)
            visit = Session(fixture, pin, session.patience, fixtures=fixtures)
            self.app.push_screen(Inspector(visit))
        else:
            so_far = " so far" if fixtures.is_busy else ""
            tell(self.app, f"No fixture of this companion fails{so_far}.")


def inspect_from(page: Page, subject: Debugged, pin: Pin | None = None) -> None:
    if page.is_active:  # a key pressed twice starts one command
        page.app.push_screen(Inspector(Session(subject, pin, page.patience)))


def _whole_number(text: str) -> int:
    digits = text.strip().replace(",", "")
    if not digits.isdecimal() or len(digits) > 18:
        raise InvalidRequest(f"{text!r} is not a whole number.")
    return int(digits)
