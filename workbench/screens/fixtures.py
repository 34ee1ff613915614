"""Every fixture with its pass or fail, checked again whenever a companion's file is saved."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Static

from engine.answer.call import Call
from engine.envelope.formats import FORMATS, Pin
from engine.execution.request import Request
from engine.fixtures.check import Check
from engine.fixtures.editing import remove_pins
from engine.fixtures.fixture import DEFAULT_FOLDER, Fixture, load_fixture, parse_pin
from engine.fixtures.live import request_to_rerun
from engine.result.errors import FixtureError
from engine.system import relative_path
from workbench.reports.check_report import pin_label
from workbench.screens.home import Chosen
from workbench.screens.review import Review
from workbench.session.commands import rerun_lines, run_line
from workbench.session.fixture_checks import FixtureChecks, failing_pin
from workbench.widgets.dialogs import Dialog, Help, Menu, Picker, Prompt, key
from workbench.widgets.differences import comparison_lines
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import counted
from workbench.workers import jobs
from workbench.workers.jobs import Draft
from workbench.workers.messages import Done, Problem
from workbench.workers.worker import Worker, WorkerFailed

_REDRAW_SECONDS = 0.05
_Stage = Literal["asking", "running", "compared", "saving", "failed"]
_KEYS: dict[_Stage, list[tuple[str, str]]] = {
    "asking": [("y", "run it"), ("n", "don't")],
    "running": [("esc", "stop")],
    "compared": [("s", "save the new recording"), ("esc", "keep the old")],
    "saving": [],
    "failed": [("esc", "close")],
}


class Fixtures(Screen[None]):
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
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]

    def __init__(self, patience: float) -> None:
        super().__init__()
        self.checking = FixtureChecks(DEFAULT_FOLDER, patience, self._draw_soon)
        self._menu, self._details, self._tally = Menu(), Pane(), Static(classes="topline")
        self._listed: list[Path] = []
        self._stale = False

    def compose(self) -> ComposeResult:
        yield self._tally
        yield Container(self._menu, self._details)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.checking.recheck()
        self._draw()

    def on_unmount(self) -> None:
        self.checking.close()

    def on_option_list_option_highlighted(self) -> None:
        self._draw_details()

    def on_option_list_option_selected(self) -> None:
        self.action_review()

    def action_review(self) -> None:
        check = self.checking.checks.get(self._selected() or Path())
        if check and check.mismatches:
            self.app.push_screen(Review(self.checking, check.path))
        elif check and check.problem:
            tell(self.app, check.problem, good=False)
        else:
            self.action_open()

    def action_open(self) -> None:
        if path := self._selected():
            check = self.checking.checks.get(path)
            self.post_message(Chosen(path, failing_pin(check)))

    def action_pin(self) -> None:
        if not (fixture := self._selected_fixture()):
            return

        def pin(text: str) -> None:
            self._add_pin(fixture.path, parse_pin(text, fixture.pins[0].namespace))

        self.app.push_screen(Prompt(f"Pin FORMAT[:BUDGET], of {', '.join(FORMATS)}", pin))

    def action_unpin(self) -> None:
        if not (fixture := self._selected_fixture()):
            return
        pins = {pin_label(pin): pin for pin in fixture.pins}

        def unpin(label: str) -> None:
            with self._telling_of_errors():
                remove_pins(fixture.path, [pins[label]])
                self.checking.recheck_one(fixture.path)

        self.app.push_screen(Picker("Stop expecting", dict.fromkeys(pins, ""), unpin))

    def action_rerecord(self) -> None:
        if not (fixture := self._selected_fixture()):
            return

        def saved(draft: Draft | None) -> None:
            if draft:
                tell(self.app, f"Saved {fixture.path}. {draft.redaction or ''}".rstrip())
                self.checking.recheck_one(fixture.path)

        with self._telling_of_errors():
            dialog = RerecordDialog(fixture, request_to_rerun(fixture), self.checking.patience)
            self.app.push_screen(dialog, saved)

    def action_recheck(self) -> None:
        self.checking.recheck()

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def _selected(self) -> Path | None:
        return None if self._menu.highlighted is None else self._listed[self._menu.highlighted]

    def _selected_fixture(self) -> Fixture | None:
        with self._telling_of_errors():
            return load_fixture(path) if (path := self._selected()) else None
        return None

    @work
    async def _add_pin(self, path: Path, pin: Pin) -> None:
        with self._telling_of_errors():
            when = "now" if await self.checking.add_pin(path, pin) else "already"
            tell(self.app, f"{path} {when} expects {pin_label(pin)}.")

    @contextmanager
    def _telling_of_errors(self) -> Iterator[None]:
        try:
            yield
        except (FixtureError, WorkerFailed) as error:
            tell(self.app, str(error), good=False)

    def _draw_soon(self) -> None:
        """A thousand checks arrive in a second or two, and need not be a thousand redraws."""
        if not self._stale:
            self._stale = True
            self.set_timer(_REDRAW_SECONDS, self._draw)

    def _draw(self) -> None:
        styler, checks = Styler.of(self.app), self.checking.checks
        self._stale, selected = False, self._selected()
        failed = [path for path, check in checks.items() if check and not check.passed]
        moved = self._listed and selected != self._listed[0]
        self._listed = list(dict.fromkeys([*failed, *checks]))
        self._menu.set_options(_label(styler, path, checks[path]) for path in self._listed)
        if self._listed:
            self._menu.highlighted = (
                self._listed.index(selected) if moved and selected in checks else 0
            )
        waiting = self.checking.waiting
        passed = len(checks) - waiting - len(failed)
        tally = [styler.text(("Fixtures", "key"))]
        tally += [styler.mark(True, f"{passed:,} passed")] * bool(passed)
        tally += [styler.mark(False, f"{len(failed):,} failed")] * bool(failed)
        tally += [styler.text((f"● checking {waiting:,} more", "name"))] * bool(waiting)
        self._tally.update(Text("   ").join(tally))
        set_titles(self._menu, [counted(len(checks), "fixture")])
        self._draw_details()

    def _draw_details(self) -> None:
        if path := self._selected():
            set_titles(self._details, [relative_path(path, DEFAULT_FOLDER)])
            self._details.show([*_about(path), *_outcome(self.checking.checks.get(path))])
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
            PaneLine([]),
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
            lines += comparison_lines(mismatch.expected, mismatch.actual)
    return lines


def _label(styler: Styler, path: Path, check: Check | None) -> Text:
    name = relative_path(path, DEFAULT_FOLDER)
    if check is None:
        return styler.text((f"… {name}", "dim"))
    return styler.text(styler.mark(True, ""), name) if check.passed else styler.mark(False, name)


class RerecordDialog(Dialog[jobs.Draft]):
    """Shows a fixture's command, runs it again if the user agrees, and offers to save that run."""

    BINDINGS = [Binding("y", "run"), Binding("s", "save"), Binding("n", "cancel")]
    KEYS = _KEYS["asking"]

    def __init__(self, fixture: Fixture, request: Request, patience: float) -> None:
        super().__init__(f"Record {fixture.path} again")
        self._fixture = fixture
        self._request = request
        self._patience = patience
        self._stage: _Stage = "asking"
        self._worker: Worker | None = None
        line, *rest = rerun_lines(fixture, request)
        self._command = [PaneLine([(line, "strong")]), *(PaneLine([(r, "dim")]) for r in rest)]
        self._pane = Pane(self._command)

    def body(self) -> Iterable[Widget]:
        yield self._pane

    def submit(self) -> None:
        """Enter does nothing: running a command and replacing a recording each have their key."""

    def action_cancel(self) -> None:
        if self._stage != "saving":
            super().action_cancel()

    def action_run(self) -> None:
        if self._stage == "asking":
            self._enter("running", [PaneLine([("Running…", "name")])])
            self._run()

    def action_save(self) -> None:
        if self._stage == "compared" and self._worker:
            self._enter("saving", [PaneLine([("Saving…", "name")])])
            self._worker.send(True)

    @work
    async def _run(self) -> None:
        """Closing the dialog cancels this, which ends the worker and its command."""
        with Worker(jobs.rerecord, self._fixture, self._request, patience=self._patience) as worker:
            self._worker = worker
            async for message in worker.messages():
                if isinstance(message, Check):
                    self._enter("compared", _outcome(message))
                elif isinstance(message, Done):
                    self.answer(message.value)
                elif isinstance(message, Problem):
                    self._enter("failed", [])
                    self.complain(message.message)

    def _enter(self, stage: _Stage, lines: list[PaneLine]) -> None:
        self._stage = stage
        self._pane.show([*self._command, *[PaneLine([])] * bool(lines), *lines])
        set_titles(self.query_one("#box"), [self._heading], [self.styler.keys(*_KEYS[stage])])
