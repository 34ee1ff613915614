"""Every fixture with its pass or fail, checked again whenever a companion's file is saved."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget
from textual.widgets import Static

from engine.answer.call import Call
from engine.envelope.formats import FORMATS, Pin
from engine.fixtures.check import Check
from engine.fixtures.editing import remove_pins
from engine.fixtures.fixture import DEFAULT_FOLDER, load_fixture, parse_pin
from engine.fixtures.live import request_to_rerun
from engine.result.clipping import counted
from engine.result.errors import FixtureError
from engine.system import relative_path
from workbench.reports.check_report import pin_label
from workbench.screens.page import Chosen, Page, footer, key
from workbench.screens.review import Review
from workbench.session.commands import rerun_lines, run_line
from workbench.session.fixture_checks import FolderChecks
from workbench.widgets.dialogs import Confirm, Dialog, Menu, Picker, Prompt
from workbench.widgets.lines import comparison_lines
from workbench.widgets.pane import BLANK_LINE, Pane, PaneLine
from workbench.widgets.text import marked, styled, tell
from workbench.widgets.viewport import set_titles
from workbench.workers import jobs
from workbench.workers.jobs import Draft
from workbench.workers.messages import Problem
from workbench.workers.worker import Worker

_REDRAW_SECONDS = 0.05


class Fixtures(Page):
    BINDINGS = [
        key("enter", "review", "Review what differs, or open a fixture that passes", "review"),
        key("o", "open", "Open the fixture in the inspector", "open"),
        key("p", "pin", "Expect another format or budget too", "pin"),
        key("u", "unpin", "Stop expecting one of its envelopes"),
        key("R", "rerecord", "Run its command again, and see what differs", "re-record"),
        key("r", "recheck", "Check them all again"),
        key("escape", "dismiss", "Back", "back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "app.quit", "Quit", "quit"),
    ]
    AUTO_FOCUS = "Menu"

    def __init__(self, patience: float) -> None:
        super().__init__()
        self._fixtures = FolderChecks(patience)
        self._fixtures.on_change.append(self._draw_soon)
        self._menu, self._details, self._tally = Menu[Path](), Pane(), Static(classes="topline")
        self._is_stale = False

    def compose(self) -> ComposeResult:
        yield from (self._tally, Container(self._menu, self._details), footer())

    def on_mount(self) -> None:
        self._fixtures.recheck()
        self.draw()

    def on_unmount(self) -> None:
        self._fixtures.close()

    def on_option_list_option_highlighted(self) -> None:
        self._draw_details()

    async def on_option_list_option_selected(self) -> None:
        await self.run_action("review")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs_a_fixture = action in ("review", "open", "pin", "unpin", "rerecord")
        return bool(self._menu.selected) or not needs_a_fixture

    def action_review(self) -> None:
        check = self._fixtures.checks.get(self._path)
        if check and check.mismatches:
            self.app.push_screen(Review(self._fixtures, check.path))
        elif check and check.problem:
            raise FixtureError(check.problem)
        else:
            self.action_open()

    def action_open(self) -> None:
        self.post_message(Chosen(load_fixture(self._path), self._fixtures.failing_pin(self._path)))

    def action_pin(self) -> None:
        fixture = load_fixture(self._path)

        async def add(pin: Pin) -> None:
            with Worker(jobs.pin, fixture.path, pin, patience=self._fixtures.patience) as worker:
                when = "now" if await worker else "already"
            self._fixtures.recheck_one(fixture.path)
            tell(self.app, f"{fixture.path} {when} expects {pin_label(pin)}.")

        def accept(text: str) -> None:
            self.in_background(add(parse_pin(text, fixture.pins[0].namespace)))

        self.app.push_screen(Prompt(f"Pin FORMAT[:BUDGET], of {', '.join(FORMATS)}", accept))

    def action_unpin(self) -> None:
        fixture = load_fixture(self._path)
        pins = {pin_label(pin): pin for pin in fixture.pins}

        def unpin(label: str) -> None:
            remove_pins(fixture.path, [pins[label]])
            self._fixtures.recheck_one(fixture.path)

        self.app.push_screen(Picker("Stop expecting", dict.fromkeys(pins, ""), unpin))

    def action_rerecord(self) -> None:
        fixture = load_fixture(self._path)
        request, heading = request_to_rerun(fixture), f"Record {fixture.path} again"
        first, *rest = rerun_lines(fixture, request)
        command = [PaneLine([(first, "strong")]), *(PaneLine([(line, "dim")]) for line in rest)]

        def run() -> None:
            worker = Worker(jobs.rerecord, fixture, request, patience=self._fixtures.patience)
            self.app.push_screen(RerecordDialog(heading, command, worker), saved)

        def saved(draft: Draft | None) -> None:
            if draft:
                tell(self.app, f"Saved {fixture.path}. {draft.redaction or ''}".rstrip())
                self._fixtures.recheck_one(fixture.path)

        self.app.push_screen(Confirm(heading, command, "run it", run))

    def action_recheck(self) -> None:
        self._fixtures.recheck()

    @property
    def _path(self) -> Path:
        assert self._menu.selected  # see check_action
        return self._menu.selected

    def _draw_soon(self) -> None:
        """A thousand checks arrive in a second or two, and need not be a thousand redraws."""
        if not self._is_stale:
            self._is_stale = True
            self.set_timer(_REDRAW_SECONDS, self.draw)

    def draw(self) -> None:
        self._is_stale, had_rows = False, bool(self._menu.choices)
        checks, failing = self._fixtures.checks, self._fixtures.failing
        # Until the user moves, the selection stays at the top, where the failures go.
        selected = self._menu.selected if self._menu.highlighted else None
        self._menu.show(
            {path: _label(path, checks[path]) for path in (*failing, *checks)}, selected
        )
        waiting, tally = len(self._fixtures.waiting), [styled(("Fixtures", "key"))]
        if passed := len(checks) - waiting - len(failing):
            tally.append(marked(True, f"{passed:,} passed"))
        if failing:
            tally.append(marked(False, f"{len(failing):,} failed"))
        if waiting:
            tally.append(styled((f"● checking {waiting:,} more", "name")))
        self._tally.update(Text("   ").join(tally))
        set_titles(self._menu, [counted(len(checks), "fixture")])
        if bool(checks) != had_rows:
            self.refresh_bindings()
        self._draw_details()

    def _draw_details(self) -> None:
        if path := self._menu.selected:
            set_titles(self._details, [relative_path(path, DEFAULT_FOLDER)])
            self._details.show([*_about(path), *_outcome(self._fixtures.checks.get(path))])
        else:
            advice = "No fixtures yet. Press esc, run something, and s saves it."
            self._details.show([PaneLine([(advice, "dim")])])


def _about(path: Path) -> list[PaneLine]:
    """Its note, its command and its pins."""
    with suppress(FixtureError):  # its check says why it cannot be read
        fixture = load_fixture(path)
        pins = ", ".join(f"{pin.format}:{pin.budget}" for pin in fixture.pins)
        typed = Call.read(fixture.run.call).command
        return [
            *(PaneLine([(line, "strong")]) for line in fixture.note.splitlines()),
            PaneLine([(run_line(fixture.run.request, fixture.pins[0], typed), "dim")]),
            PaneLine([(f"Pins: {pins}", "dim")]),
            BLANK_LINE,
        ]
    return []


def _outcome(check: Check | None) -> list[PaneLine]:
    if check is None:
        return [PaneLine([("Not checked yet.", "dim")])]
    if check.problem:
        return [PaneLine([(check.problem, "bad")])]
    if check.passed:
        return [PaneLine([("Every envelope is as expected.", "good")])]
    lines = []
    for mismatch in check.mismatches:
        lines.append(PaneLine([(pin_label(mismatch.pin), "strong")]))
        if mismatch.unreadable:
            lines.append(PaneLine([(mismatch.unreadable, "bad")]))
        else:
            lines += comparison_lines(mismatch.expected, mismatch.actual, mismatch.differences)
    return lines


def _label(path: Path, check: Check | None) -> Text:
    name = relative_path(path, DEFAULT_FOLDER)
    if check is None:
        return styled((f"… {name}", "dim"))
    return styled(marked(True, ""), name) if check.passed else marked(False, name)


class RerecordDialog(Dialog[Draft]):
    """Shows how a new run of a fixture's command differs, and offers to save it."""

    BINDINGS = [Binding("s", "save"), Binding("n", "cancel")]
    KEYS = [("esc", "stop")]

    def __init__(self, heading: str, command: list[PaneLine], worker: Worker) -> None:
        super().__init__(heading)
        self._command = [*command, BLANK_LINE]
        self._worker = worker
        self._stage: Literal["running", "compared", "saving", "failed"] = "running"
        self._pane = Pane([*self._command, PaneLine([("Running…", "name")])])

    def body(self) -> Iterable[Widget]:
        yield self._pane

    def on_mount(self) -> None:
        self._listen()

    @work
    async def _listen(self) -> None:
        """Closing the dialog cancels this, which ends the worker and its command."""
        with self._worker:
            async for check in self._worker:
                self._stage = "compared"
                self._pane.show([*self._command, *_outcome(check)])
                self.show_keys([("s", "save the new recording"), ("esc", "keep the old")])
            try:
                self.answer(await self._worker)
            except Problem as problem:
                self._stage = "failed"
                self._pane.show(self._command[:-1])
                self.show_keys([("esc", "close")])
                self.complain(str(problem))

    def submit(self) -> None:
        """Enter is pressed out of habit, and so replaces no recording."""

    def action_cancel(self) -> None:
        if self._stage != "saving":
            super().action_cancel()

    def action_save(self) -> None:
        if self._stage == "compared":
            self._stage = "saving"
            self._pane.show([*self._command, PaneLine([("Saving…", "name")])])
            self.show_keys([])
            self._worker.send(True)
