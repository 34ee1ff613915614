"""The debugger: records, state, envelope and budget. It draws a Session and routes keys to it."""

import gc

from textual.app import ComposeResult
from textual.containers import Grid, Vertical
from textual.widgets import Footer

from engine.result.errors import InvalidRequest
from workbench.screens.help import Help
from workbench.screens.inspector_keys import INSPECTOR_KEYS, KEY_GROUPS
from workbench.screens.inspector_records import RecordActions
from workbench.screens.inspector_run import RunActions
from workbench.screens.prompt import Prompt
from workbench.session.session import Session
from workbench.widgets.envelope_pane import EnvelopePane
from workbench.widgets.log_pane import LogPane
from workbench.widgets.notice_pane import NoticePane
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.records import Mark, Records
from workbench.widgets.slider import BudgetSlider
from workbench.widgets.state_pane import StatePane
from workbench.widgets.status import StatusLine
from workbench.widgets.steps import Steps
from workbench.widgets.styler import tell
from workbench.widgets.verdict_strip import VerdictStrip
from workbench.widgets.viewport import set_titles
from workbench.wording import counted


class Inspector(RecordActions, RunActions):
    BINDINGS = INSPECTOR_KEYS
    AUTO_FOCUS = "Records"
    ALLOW_IN_MAXIMIZED_VIEW = "StatusLine, #controls"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._records, self._steps, self._state = Records(session), Steps(), StatePane()
        self._envelope, self._log, self._notice = EnvelopePane(), LogPane(), NoticePane()
        self._strips = (
            StatusLine(session),
            BudgetSlider(session),
            VerdictStrip(session),
        )

    def compose(self) -> ComposeResult:
        yield self._strips[0]
        with Grid(id="panes"):
            yield Vertical(self._records, self._steps, id="input")
            yield Vertical(self._envelope, self._log, id="output")
            yield self._state
        yield self._notice
        footer = Footer(compact=True, show_command_palette=False)
        yield Vertical(*self._strips[1:], footer, id="controls")

    def on_mount(self) -> None:
        self.session.on_change = self.draw
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw())
        self.session.open()
        # A full collection takes longer than a frame, and nearly all that exists now will stay.
        self.call_after_refresh(gc.freeze)

    def on_unmount(self) -> None:
        self.session.on_change = lambda: None
        self.session.close()
        gc.unfreeze()

    def draw(self) -> None:
        session = self.session
        self._draw_records()
        self._state.show_session(session)
        self._envelope.show_session(session)
        self._log.show_log(session.log)
        self._notice.show_session(session)
        for strip in self._strips:
            strip.redraw()

    def on_budget_slider_moved(self, event: BudgetSlider.Moved) -> None:
        self.session.fitting.set_near(event.budget)
        self.draw()

    def on_descendant_focus(self) -> None:
        if isinstance(pane := self.focused, EnvelopePane | StatePane) and pane.selected is None:
            pane.select_first()
        if self.focused is not self._state:
            self._state.select(None)
        self.draw()

    def action_slide(self, direction: int) -> None:
        self.session.fitting.slide(direction)
        self.draw()

    def action_stage(self, direction: int) -> None:
        if not self.session.fitting.jump(direction):
            tell(self.app, f"No {'larger' if direction > 0 else 'smaller'} budget changes it.")
        self.draw()

    async def action_type_budget(self, start: str) -> None:
        fitting = self.session.fitting

        def accept(text: str) -> None:
            digits = text.strip().replace(",", "")
            if not digits.isdecimal() or len(digits) > 9:
                raise InvalidRequest(f"{text!r} is not a whole number of bytes.")
            fitting.set_budget(int(digits))
            self.draw()

        heading = f"Budget, {fitting.limit.lowest:,} to {fitting.limit.highest:,} bytes"
        await self.app.push_screen(Prompt(heading, accept, start, replace=False))

    def action_format(self) -> None:
        self.session.fitting.next_format()
        self.draw()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_log(self) -> None:
        self._log.wanted = not self._log.display
        self.draw()

    def action_back(self) -> None:
        session, navigation = self.session, self.session.navigation
        if self.maximized:
            self.minimize()
        elif session.problem and session.problem.refused and session.fitting.envelope:
            session.problem = None
        elif session.changes is not None and self._notice.display:
            session.changes = None
        elif isinstance(self.focused, Pane):
            self.set_focus(self._steps if session.lists_steps else self._records)
        elif navigation.view.cut_here:
            navigation.look(cut_here=False)
        elif navigation.view.only:
            navigation.jump_to(navigation.cursor)
        elif navigation.view.step is not None:
            navigation.look(step=None, cursor=None)
        else:
            self.unless_unsaved("leave", self.dismiss)
        self.draw()

    async def action_help(self) -> None:
        legend = [PaneLine([mark.sign, "  ", mark.meaning], indent=12) for mark in Mark]
        await self.app.push_screen(Help(self, KEY_GROUPS, {"A record that is marked": legend}))

    def _draw_records(self) -> None:
        session, readout = self.session, self.session.readout
        shown, hidden = (
            (self._steps, self._records) if session.lists_steps else (self._records, self._steps)
        )
        shown.display, refocus = True, self.focused in (hidden, None)
        if refocus and hidden.display:
            self.set_focus(shown)
        hidden.display = False
        if session.lists_steps:
            steps = readout.steps if readout else []
            self._steps.show(steps, [len(each) for each in readout.blind_spots] if readout else [])
            set_titles(self._steps, [counted(len(steps), "step")], ["enter open"])
        else:
            self._records.redraw()
