"""Expected and actual side by side, one envelope at a time, to accept, skip or debug."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer, Static

from engine.envelope.pin import Pin
from engine.fixtures.check import Check, Mismatch
from engine.result.errors import FixtureError
from workbench.screens.help import Help, key
from workbench.screens.home import Chosen
from workbench.session.checking import Checking
from workbench.widgets.differences import mismatch_entries, side_by_side
from workbench.widgets.pane import Pane
from workbench.widgets.styler import Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import counted


class Review(Screen[None]):
    BINDINGS = [
        key("a", "accept", "Expect the actual envelope from now on", "accept"),
        key("s", "skip", "Leave it failing, and go to the next", "skip"),
        key("o", "open", "Open the fixture in the inspector", "open in the inspector"),
        key("j,down", "move(1)", "Scroll down"),
        key("k,up", "move(-1)", "Scroll up"),
        key("escape", "dismiss", "Back", "back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "app.quit", "Quit", "quit"),
    ]

    def __init__(self, checking: Checking, first: Path) -> None:
        super().__init__()
        self._checking = checking
        failures = sorted(checking.failures, key=lambda check: check.path != first)
        self._queue: list[tuple[Path, Pin]] = [
            (c.path, m.pin) for c in failures for m in c.mismatches
        ]
        self._total = len(self._queue)
        self._shown: Mismatch | None = None
        self._topline, self._summary = Static(classes="topline"), Pane(id="summary")
        self._expected, self._actual = Pane(), Pane()

    def compose(self) -> ComposeResult:
        yield self._topline
        yield self._summary
        yield Horizontal(self._expected, self._actual)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._checking.on_change.append(self._draw)
        self._draw()

    def on_unmount(self) -> None:
        self._checking.on_change.remove(self._draw)

    def action_accept(self) -> None:
        if self._shown:
            try:
                self._checking.accept(Check(self._queue[0][0], (self._shown,)))
            except FixtureError as error:
                tell(self.app, str(error), good=False)

    def action_skip(self) -> None:
        del self._queue[:1]
        self._draw()

    def action_open(self) -> None:
        if self._queue:
            self.post_message(Chosen(*self._queue[0]))

    def action_move(self, rows: int) -> None:
        self._actual.scroll_rows(rows)

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def on_screen_resume(self) -> None:
        self._draw()

    def on_pane_scrolled(self, event: Pane.Scrolled) -> None:
        if event.pane is not self._summary:
            for pane in (self._expected, self._actual):
                pane.top = event.pane.top
                pane.repaint()

    def _draw(self) -> None:
        """What has come to pass, by being accepted or mended, leaves the queue."""
        earlier, self._shown = self._shown, None
        while self._queue and not self._shown:
            path, pin = self._queue[0]
            check = self._checking.checks.get(path, Check(path))
            if check is None:
                return  # it is being checked again, and until then there is nothing to accept
            self._shown = next((each for each in check.mismatches if each.pin == pin), None)
            del self._queue[: self._shown is None]
        if self._shown is None:
            if self.is_current:
                self.dismiss()
        elif self._shown is not earlier:
            self._draw_mismatch(self._queue[0][0], self._shown)

    def _draw_mismatch(self, path: Path, mismatch: Mismatch) -> None:
        place = f"Review {self._total - len(self._queue) + 1} of {self._total}"
        pin = f"{mismatch.pin.format} at {mismatch.pin.budget:,} B"
        self._topline.update(Styler.of(self.app).text((place, "key"), f"  {path}  ", (pin, "dim")))
        set_titles(self._summary, [counted(len(mismatch.differences), "difference")])
        self._summary.show(mismatch_entries(mismatch))
        left, right, first = side_by_side(mismatch)
        for pane, title, entries in (
            (self._expected, "Expected", left),
            (self._actual, "Actual", right),
        ):
            set_titles(pane, [title])
            pane.show(entries)
        self.call_after_refresh(self._actual.reveal, first)
