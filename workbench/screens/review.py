"""The diff of each envelope that has changed, to accept, skip or debug.

Invariant: the steps are worked out afresh from the latest checks, so what has been accepted or
mended leaves the review. What is accepted is always a whole envelope that the engine gave.
"""

from pathlib import Path

from textual.app import ComposeResult
from textual.widgets import Static

from engine.envelope.formats import Pin
from engine.fixtures.check import Mismatch, change_of
from engine.fixtures.fixture import load_fixture
from workbench.reports.check_report import pin_label
from workbench.screens.inspector import inspect_from
from workbench.screens.page import Page, footer, key
from workbench.session.fixture_checks import FolderChecks
from workbench.widgets.lines import is_changed, plain_diff
from workbench.widgets.pane import Pane
from workbench.widgets.text import Part, styled
from workbench.widgets.viewport import set_titles

_Step = list[tuple[Path, Mismatch]]


class Review(Page):
    """Each step is the envelopes that differ alike, starting with those of the fixture `first`."""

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

    def __init__(self, fixtures: FolderChecks, first: Path) -> None:
        super().__init__(fixtures.patience)
        self._fixtures = fixtures
        self._first = first
        self._steps: list[_Step] = []  # those that are left; none while fixtures are being checked
        self._steps_done = 0
        self._skipped: set[tuple[Path, Pin]] = set()
        self._example = 0  # which envelope of the step is on view
        self._topline, self._changes = Static(classes="topline"), Static(id="changes")
        self._diff = Pane()

    @property
    def _step(self) -> _Step:
        return self._steps[0] if self._steps else []

    def compose(self) -> ComposeResult:
        yield from (self._topline, self._changes, self._diff, footer())

    def on_mount(self) -> None:
        self._fixtures.on_change.append(self._find_steps)
        self._find_steps()

    def on_unmount(self) -> None:
        self._fixtures.on_change.remove(self._find_steps)

    def on_screen_resume(self) -> None:
        self.draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("turn", "accept_this") or len(self._step) > 1

    def action_accept(self) -> None:
        if self._step:
            self._fixtures.accept((path, mismatch.pin) for path, mismatch in self._step)
            self._advance()

    def action_accept_this(self) -> None:
        path, mismatch = self._step[self._example]
        self._fixtures.accept([(path, mismatch.pin)])

    def action_skip(self) -> None:
        if self._step:
            self._skipped.update((path, mismatch.pin) for path, mismatch in self._step)
            self._advance()

    def action_turn(self, by: int) -> None:
        self._example += by
        self.draw()

    def action_open(self) -> None:
        if self._step:
            path, mismatch = self._step[self._example]
            inspect_from(self, load_fixture(path), mismatch.pin)

    def _advance(self) -> None:
        self._steps_done, self._example = self._steps_done + 1, 0
        self._find_steps()

    def _find_steps(self) -> None:
        steps: dict[object, _Step] = {}
        checks = [] if self._fixtures.waiting else self._fixtures.mismatched
        for check in sorted(checks, key=lambda check: check.path != self._first):
            for mismatch in check.mismatches:
                if (envelope := (check.path, mismatch.pin)) not in self._skipped:
                    changes = frozenset(map(change_of, mismatch.differences))
                    steps.setdefault(changes or envelope, []).append((check.path, mismatch))
        self._steps = list(steps.values())
        self.draw()

    def draw(self) -> None:
        if self._step:
            self._draw_step(self._step)
        elif self._fixtures.waiting:
            self._topline.update(styled(("Review", "key")))
            self._changes.update("Checking the fixtures…")
            self._diff.show([])
        elif self.is_active:
            self.dismiss()

    def _draw_step(self, step: _Step) -> None:
        self._example %= len(step)
        path, mismatch = step[self._example]
        place = f"Review {self._steps_done + 1:,} of {self._steps_done + len(self._steps):,}"
        alike = f" · {self._example + 1:,} of {len(step):,} envelopes that changed alike"
        self._topline.update(styled((place, "key"), alike if len(step) > 1 else ""))
        changes = dict.fromkeys(str(change_of(each)) for each in mismatch.differences)
        named = "" if isinstance(mismatch.actual, list) else " · ".join(changes)
        self._changes.update(styled((mismatch.unreadable or named, "name")))
        self._changes.display = bool(mismatch.unreadable or named)
        legend: list[Part] = [("- expected", "bad"), "  ", ("+ today", "good")]
        set_titles(self._diff, [str(path), (f" · {pin_label(mismatch.pin)}", "dim")], legend)
        self._diff.show(lines := plain_diff(mismatch.expected, mismatch.actual))
        changed = [index for index, line in enumerate(lines) if is_changed(line)] or [0]
        self.call_after_refresh(self._diff.reveal, changed[0], changed[-1])
        self.refresh_bindings()
