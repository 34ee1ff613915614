"""Expected and actual side by side, one change at a time, to accept, skip or debug."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer, Static

from engine.result.errors import FixtureError
from workbench.reports.check_report import mismatch_rows, occurrence_rows, pin_label
from workbench.screens.help import Help, key
from workbench.screens.home import Chosen
from workbench.session.checking import Checking
from workbench.session.reviewing import Reviewing, ReviewStep
from workbench.widgets.differences import row_lines, side_by_side
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import Styler, tell
from workbench.widgets.viewport import set_titles


class Review(Screen[None]):
    BINDINGS = [
        key("a", "accept", "Expect this change from now on, wherever it is", "accept"),
        key("s", "skip", "Leave it failing, and go to the next", "skip"),
        key("n,right", "turn(1)", "See the next envelope that has this change", "next"),
        key("p,left", "turn(-1)", "See the one before"),
        key("t", "accept_this", "Accept it in the envelope on view alone", "only this"),
        key("o", "open", "Open the fixture in the inspector", "open"),
        key("j,down", "move(1)", "Scroll down"),
        key("k,up", "move(-1)", "Scroll up"),
        key("escape", "dismiss", "Back", "back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "app.quit", "Quit", "quit"),
    ]

    def __init__(self, checking: Checking, first: Path) -> None:
        super().__init__()
        self._checking = checking
        self._reviewing = Reviewing(checking, first)
        self._topline, self._summary = Static(classes="topline"), Pane(id="summary")
        self._expected, self._actual = Pane(), Pane()

    def compose(self) -> ComposeResult:
        yield self._topline
        yield self._summary
        yield Horizontal(self._expected, self._actual)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._checking.on_change.append(self._refresh_steps)
        self._refresh_steps()

    def on_unmount(self) -> None:
        self._checking.on_change.remove(self._refresh_steps)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        step = self._reviewing.step
        return action not in ("turn", "accept_this") or bool(step and step.shared)

    def action_accept(self, only_on_view: bool = False) -> None:
        try:
            self._reviewing.accept(only_on_view)
        except FixtureError as error:
            tell(self.app, str(error), good=False)
        self._draw()

    def action_accept_this(self) -> None:
        self.action_accept(only_on_view=True)

    def action_skip(self) -> None:
        self._reviewing.skip()
        self._draw()

    def action_turn(self, by: int) -> None:
        self._reviewing.turn(by)
        self._draw()

    def action_open(self) -> None:
        if step := self._reviewing.step:
            path, mismatch = step.envelopes[self._reviewing.example]
            self.post_message(Chosen(path, mismatch.pin))

    def action_move(self, rows: int) -> None:
        self._actual.move(rows)

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def on_screen_resume(self) -> None:
        self._draw()

    def on_pane_scrolled(self, event: Pane.Scrolled) -> None:
        if event.pane is not self._summary:
            for pane in (self._expected, self._actual):
                pane.scroll_to_row(event.pane.top)

    def _refresh_steps(self) -> None:
        self._reviewing.refresh()
        self._draw()

    def _draw(self) -> None:
        if step := self._reviewing.step:
            self._draw_step(step)
        elif self._checking.waiting:
            self._topline.update(Styler.of(self.app).text(("Review", "key")))
            set_titles(self._summary, [])
            self._summary.show([PaneLine([("Checking the fixtures…", "dim")])])
            self._expected.show([])
            self._actual.show([])
        elif self.is_current:
            self.dismiss()

    def _draw_step(self, step: ReviewStep) -> None:
        number = self._reviewing.example
        path, mismatch = step.envelopes[number]
        among = f" · {number + 1:,} of {len(step.envelopes):,}" if step.shared else ""
        self._topline.update(
            Styler.of(self.app).text(
                (f"Review {self._reviewing.place}", "key"),
                f"  {path}  ",
                (pin_label(mismatch.pin) + among, "dim"),
            )
        )
        set_titles(self._summary, [step.title])
        own = mismatch_rows(mismatch, lambda change: change in step.changes)
        self._summary.show(row_lines(occurrence_rows(step.occurrences) if step.shared else own))
        left, right, first = side_by_side(mismatch, step.changes)
        for pane, title, entries in (
            (self._expected, "Expected", left),
            (self._actual, "Once accepted", right),
        ):
            set_titles(pane, [title])
            pane.show(entries)
        self.call_after_refresh(self._actual.reveal, first)
        self.refresh_bindings()
