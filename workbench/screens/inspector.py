"""The debugger: records, state, envelope and budget. It draws a Session and routes keys to it."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Footer, OptionList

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
from workbench.widgets.pane import PaneLine
from workbench.widgets.records import Mark, Records
from workbench.widgets.slider import BudgetSlider
from workbench.widgets.state_pane import StatePane
from workbench.widgets.status import StatusLine
from workbench.widgets.steps import Steps
from workbench.widgets.styler import Part, tell
from workbench.widgets.verdict_strip import VerdictStrip
from workbench.widgets.viewport import set_titles
from workbench.wording import counted


class Inspector(RecordActions, RunActions):
    BINDINGS = INSPECTOR_KEYS
    AUTO_FOCUS = "Records"
    ALLOW_IN_MAXIMIZED_VIEW = "StatusLine, #controls"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._records, self._steps, self._state = Records(), Steps(), StatePane()
        self._envelope, self._log, self._notice = EnvelopePane(), LogPane(), NoticePane()
        self._strips = (
            StatusLine(session),
            BudgetSlider(session),
            VerdictStrip(session),
        )

    def compose(self) -> ComposeResult:
        yield self._strips[0]
        with Horizontal(id="panes"):
            yield Vertical(self._records, self._steps, self._state)
            yield Vertical(self._envelope, self._log)
        yield self._notice
        footer = Footer(compact=True, show_command_palette=False)
        yield Vertical(*self._strips[1:], footer, id="controls")

    def on_mount(self) -> None:
        self.session.on_change = self.draw
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw())
        self.session.open()

    def on_unmount(self) -> None:
        self.session.on_change = lambda: None
        self.session.close()

    def draw(self) -> None:
        session = self.session
        self._draw_records()
        self._state.show_readout(session.readout, self._why_no_state())
        self._draw_envelope()
        self._log.show_log(session.log)
        self._notice.show_session(session)
        for strip in self._strips:
            strip.redraw()

    def on_budget_slider_moved(self, event: BudgetSlider.Moved) -> None:
        self.session.fitting.set_near(event.budget)
        self.draw()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.open_step(event.option_index)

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
        session = self.session
        if self.maximized:
            self.minimize()
        elif session.problem and session.problem.refused and session.fitting.envelope:
            session.problem = None
        elif session.changes is not None and self._notice.display:
            session.changes = None
        elif session.view.cut_here:
            session.look(cut_here=False)
        elif session.view.step is not None:
            session.look(step=None, cursor=None)
        else:
            self.leave()
        self.draw()

    async def action_help(self) -> None:
        legend = [PaneLine([mark.sign, "  ", mark.meaning], indent=12) for mark in Mark]
        await self.app.push_screen(Help(self, KEY_GROUPS, {"Marks on records": legend}))

    def _draw_records(self) -> None:
        session, readout = self.session, self.session.readout
        shown, hidden = (
            (self._steps, self._records) if session.lists_steps else (self._records, self._steps)
        )
        shown.display, refocus = True, self.focused in (hidden, None)
        if refocus and hidden.display:
            self.set_focus(shown)
        hidden.display = False
        steps = readout.steps if readout else []
        if session.lists_steps:
            self._steps.show(steps)
            set_titles(self._steps, [counted(len(steps), "step")], ["enter open"])
            return
        # Until the inspector answers, the readout in hand may be of another step.
        readout = readout if readout and readout.view.step == session.view.step else None
        rows, count = (readout.rows, readout.records) if readout else ([], 0)
        self._records.show(rows, count, session.cursor, self.highlight, self._why_no_records())
        step = session.view.step
        title = (
            "Records" if step is None or step >= len(steps) else f"Records of {steps[step].name}"
        )
        following = session.view.cursor is None and session.recording.running
        place = f"{session.cursor + 1:,} / {count:,}" + " · following" * following
        set_titles(self._records, [title], [self.activity or place] if count else [])

    def _draw_envelope(self) -> None:
        session, fitting = self.session, self.session.fitting
        title: list[Part] = [f"Envelope · {fitting.pin.format}"]
        if shown := fitting.shown:
            caveat = {
                "provisional": "provisional",
                "cut off": f"cut off at {session.cursor + 1:,}",
                "step": "of this step",
                "final": "",
            }[shown.kind]
            caveat = "last good" if session.problem else caveat
            title += [(f" · {caveat}", "warn")] if caveat else []
        set_titles(self._envelope, title)
        self._envelope.show_envelope(fitting.envelope, self._why_no_envelope())

    def _why_no_envelope(self) -> str:
        session = self.session
        if session.replaying or session.recording.running:
            return "The envelope is on its way."
        mend = "o for options" if session.problem and session.problem.refused else "e to edit"
        return f"No envelope. Press {mend}, r to run."

    def _why_no_records(self) -> str:
        session = self.session
        if session.recording.running:
            return "Waiting for the command to print. Press x to stop it."
        if session.replaying:
            return "Reading the recording…"
        if session.final and session.final.error and session.view.step is None:
            return f"{session.final.error} Press r to try again."
        if session.recording.handle is None or session.problem:
            return "Nothing was recorded. Press r to run."
        return "The command printed nothing. Press r to run it again."

    def _why_no_state(self) -> str:
        if self.session.lists_steps:
            return "Press Enter on a step to see its records and state."
        problem = self.session.problem
        if problem and not problem.refused:
            return "No state while the companion cannot run. Press e to edit it."
        return ""
