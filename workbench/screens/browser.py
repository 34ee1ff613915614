"""Every fixture with its pass or fail, checked again whenever a companion's file is saved."""

import os
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Footer, Static

from engine.fixtures.check import Check
from engine.fixtures.fixture import DEFAULT_FOLDER
from workbench.screens.help import Help, key
from workbench.screens.home import Chosen
from workbench.screens.review import Review
from workbench.session.checking import Checking
from workbench.widgets.differences import mismatch_entries
from workbench.widgets.menu import Menu
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import counted

_REDRAW_SECONDS = 0.05


class Browser(Screen[None]):
    BINDINGS = [
        key("enter", "review", "Review what differs, or open a fixture that passes", "review"),
        key("o", "open", "Open the fixture in the inspector", "open"),
        key("r", "recheck", "Check them all again", "recheck"),
        key("escape", "dismiss", "Back", "back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "app.quit", "Quit", "quit"),
    ]
    AUTO_FOCUS = "Menu"

    def __init__(self, patience: float) -> None:
        super().__init__()
        self.checking = Checking(DEFAULT_FOLDER, patience, self._draw_soon)
        self._menu, self._details, self._tally = Menu(), Pane(), Static(classes="topline")
        self._listed: list[Path] = []
        self._stale = False

    def compose(self) -> ComposeResult:
        yield self._tally
        yield Horizontal(self._menu, self._details)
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
            self.post_message(Chosen(path))

    def action_recheck(self) -> None:
        self.checking.recheck()

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def _selected(self) -> Path | None:
        return None if self._menu.highlighted is None else self._listed[self._menu.highlighted]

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
        waiting = sum(check is None for check in checks.values())
        tally = [
            styler.text(("Fixtures", "key")),
            styler.mark(True, f"{len(checks) - waiting - len(failed):,} passed"),
        ]
        tally += [styler.mark(False, f"{len(failed):,} failed")] * bool(failed)
        tally += [styler.text((f"● checking {waiting:,} more", "name"))] * bool(waiting)
        self._tally.update(Text("   ").join(tally))
        set_titles(self._menu, [counted(len(checks), "fixture")])
        self._draw_details()

    def _draw_details(self) -> None:
        path = self._selected()
        check = self.checking.checks.get(path) if path else None
        if path is None:
            entries = [
                PaneLine([("No fixtures yet. Press esc, run something, and s saves it.", "dim")])
            ]
        elif check is None:
            entries = [PaneLine([("Not checked yet.", "dim")])]
        elif check.problem:
            entries = [PaneLine([(check.problem, "bad")])]
        elif check.passed:
            entries = [PaneLine([("Every envelope is as expected. Press o to open it.", "dim")])]
        else:
            entries = []
            for mismatch in check.mismatches:
                pin = f"{mismatch.pin.format} at {mismatch.pin.budget:,} B"
                entries += [PaneLine([(pin, "strong")]), *mismatch_entries(mismatch), PaneLine([])]
        set_titles(self._details, ["Expected → actual"])
        self._details.show(entries)


def _label(styler: Styler, path: Path, check: Check | None) -> Text:
    name = os.path.relpath(path, DEFAULT_FOLDER)
    if check is None:
        return styler.text((f"… {name}", "dim"))
    return styler.text(styler.mark(True, ""), name) if check.passed else styler.mark(False, name)
