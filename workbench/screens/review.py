"""The diff of each envelope that has changed, to accept, skip or debug."""

from pathlib import Path

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer, Static

from engine.fixtures.check import change_of
from engine.result.errors import FixtureError
from workbench.reports.check_report import pin_label
from workbench.screens.home import Chosen
from workbench.session.fixture_checks import FixtureChecks, Reviewing, ReviewStep
from workbench.widgets.dialogs import Help, key
from workbench.widgets.differences import is_changed, plain_diff
from workbench.widgets.pane import Pane
from workbench.widgets.text import Part, Styler, tell
from workbench.widgets.viewport import set_titles


class Review(Screen[None]):
    BINDINGS = [
        key(
            "a", "accept", "Expect this from now on, in each envelope that changed alike", "accept"
        ),
        key("s", "skip", "Leave it failing, and go to the next", "skip"),
        key("n,right", "turn(1)", "See the others that changed alike", "others", "n p"),
        key("p,left", "turn(-1)"),
        key("t", "accept_this", "Accept only the envelope on view", "only this"),
        key("o", "open", "Open the fixture in the inspector", "open"),
        key("escape", "dismiss", "Back", "back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "app.quit", "Quit", "quit"),
    ]

    def __init__(self, checking: FixtureChecks, first: Path) -> None:
        super().__init__()
        self._checking = checking
        self._reviewing = Reviewing(checking, first)
        self._topline, self._changes = Static(classes="topline"), Static(id="changes")
        self._diff = Pane()

    def compose(self) -> ComposeResult:
        yield from (self._topline, self._changes, self._diff)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._checking.on_change.append(self._refresh_steps)
        self._refresh_steps()

    def on_unmount(self) -> None:
        self._checking.on_change.remove(self._refresh_steps)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("turn", "accept_this") or len(self._reviewing.step) > 1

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
            path, mismatch = step[self._reviewing.example]
            self.post_message(Chosen(path, mismatch.pin))

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def on_screen_resume(self) -> None:
        self._draw()

    def _refresh_steps(self) -> None:
        self._reviewing.refresh()
        self._draw()

    def _draw(self) -> None:
        if step := self._reviewing.step:
            self._draw_step(step)
        elif self._checking.waiting:
            self._topline.update(Styler.of(self.app).text(("Review", "key")))
            self._changes.update("Checking the fixtures…")
            self._diff.show([])
        elif self.is_current:
            self.dismiss()

    def _draw_step(self, step: ReviewStep) -> None:
        styler, number = Styler.of(self.app), self._reviewing.example
        path, mismatch = step[number]
        alike = f"  {number + 1:,} of {len(step):,} envelopes that changed alike" * (len(step) > 1)
        self._topline.update(styler.text((f"Review {self._reviewing.place}", "key"), alike))
        changes = dict.fromkeys(str(change_of(each)) for each in mismatch.differences)
        named = "" if isinstance(mismatch.actual, list) else " · ".join(changes)
        self._changes.update(styler.text((mismatch.unreadable or named, "name")))
        self._changes.display = bool(mismatch.unreadable or named)
        legend: list[Part] = [("- expected", "bad"), "  ", ("+ today", "good")]
        set_titles(self._diff, [str(path), (f" · {pin_label(mismatch.pin)}", "dim")], legend)
        self._diff.show(lines := plain_diff(mismatch.expected, mismatch.actual))
        changed = [index for index, line in enumerate(lines) if is_changed(line)] or [0]
        self.call_after_refresh(self._diff.reveal, changed[0], changed[-1])
        self.refresh_bindings()
