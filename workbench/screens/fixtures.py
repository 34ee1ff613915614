"""Every fixture with its pass or fail, checked again whenever a companion's file is saved."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from engine.answer.call import Call
from engine.envelope.formats import FORMATS, Pin
from engine.fixtures.check import Check
from engine.fixtures.editing import remove_pins
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, load_fixture, parse_pin
from engine.fixtures.live import request_to_rerun
from engine.fixtures.saving import Saved
from engine.result.clipping import counted
from engine.result.errors import FixtureError
from engine.system import relative_path
from workbench.reports.check_report import pin_label
from workbench.screens.inspector import inspect_from
from workbench.screens.page import Page, footer, key
from workbench.screens.review import Review
from workbench.session.commands import rerun_lines, run_line
from workbench.session.fixture_checks import FolderChecks
from workbench.widgets.dialogs import Dialog, Menu, Picker, Prompt
from workbench.widgets.lines import comparison_lines
from workbench.widgets.pane import BLANK_LINE, Pane, PaneLine
from workbench.widgets.text import BAD, marked, styled, tell
from workbench.widgets.viewport import set_titles
from workbench.workers import jobs
from workbench.workers.messages import Problem
from workbench.workers.worker import Worker

_REDRAW_SECONDS = 0.05


class Fixtures(Page):
    BINDINGS = [
        key("enter", "open", "Review what differs, or open a fixture that passes", "review"),
        key("o", "inspect", "Open the fixture in the inspector", "open"),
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
        super().__init__(patience)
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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs_a_fixture = action in ("open", "inspect", "pin", "unpin", "rerecord")
        return bool(self._menu.selected) or not needs_a_fixture

    def action_open(self) -> None:
        check = self._fixtures.checks.get(self._path)
        if check and check.mismatches:
            self.app.push_screen(Review(self._fixtures, check.path))
        elif check and check.problem:
            raise FixtureError(check.problem)
        else:
            self.action_inspect()

    def action_inspect(self) -> None:
        inspect_from(self, load_fixture(self._path), self._fixtures.failing_pin(self._path))

    def action_pin(self) -> None:
        fixture = load_fixture(self._path)

        async def add(pin: Pin) -> None:
            with Worker(jobs.pin, fixture.path, pin, patience=self.patience) as worker:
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
        self.app.push_screen(RerecordDialog(load_fixture(self._path), self._fixtures))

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


class RerecordDialog(Dialog):
    """Asks to run a fixture's command, shows how the new run differs, and offers to save it."""

    BINDINGS = [Binding("y,Y", "run"), Binding("s", "save"), Binding("n,N", "close")]
    KEYS = [("y", "run it"), ("n", "don't")]

    def __init__(self, fixture: Fixture, fixtures: FolderChecks) -> None:
        self._fixture, self._request = fixture, request_to_rerun(fixture)
        self._fixtures = fixtures
        first, *rest = rerun_lines(fixture, self._request)
        self._command = [PaneLine([(first, "strong")]), *(PaneLine([(e, "dim")]) for e in rest)]
        self._stage: Literal["asking", "running", "compared", "saving", "failed"] = "asking"
        self._pane = Pane(self._command)
        super().__init__(f"Record {fixture.path} again", self._pane)

    def action_run(self) -> None:
        if self._stage == "asking":
            self._stage = "running"
            self._show([PaneLine([("Running…", "name")])], ("esc", "stop"))
            self.run_worker(self._record())

    def action_save(self) -> None:
        if self._stage == "compared":
            self._stage = "saving"
            self._show([PaneLine([("Saving…", "name")])])
            self._worker.send(True)

    def action_close(self) -> None:
        if self._stage != "saving":
            super().action_close()

    async def _record(self) -> None:
        """Closing the dialog cancels this, which ends the worker and its command."""
        fixture, patience = self._fixture, self._fixtures.patience
        with Worker(jobs.rerecord, fixture, self._request, patience=patience) as self._worker:
            async for check in self._worker:
                self._stage = "compared"
                keys = ("s", "save the new recording"), ("esc", "keep the old")
                self._show(_outcome(check), *keys)
            try:
                saved: Saved | None = await self._worker
            except Problem as problem:
                self._stage = "failed"
                self._show([PaneLine([(f"{BAD} {problem}", "bad")])], ("esc", "close"))
                return
        if saved:
            tell(self.app, f"Saved {fixture.path}. {saved.redaction or ''}".rstrip())
            self._fixtures.recheck_one(fixture.path)
        super().action_close()

    def _show(self, lines: list[PaneLine], *keys: tuple[str, str]) -> None:
        self._pane.show([*self._command, BLANK_LINE, *lines])
        self.show_keys(keys)
