"""The first screen: one field, which takes a command and filters the list of all else to open.

Nothing is imported or run to fill the list.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Input, Static
from textual.widgets.option_list import Option

from engine.authoring.names import resolve
from engine.envelope.formats import ANSWER, Pin
from engine.execution.request import Request
from engine.fixtures.fixture import DEFAULT_FOLDER, find_fixtures
from engine.project import load_project
from engine.recording.replaying import Replayable
from engine.result.errors import InvalidRequest
from engine.system import relative_path
from workbench.catalog import Entry, catalog, route_table
from workbench.screens.new_companion import ask_for_a_new_companion
from workbench.session.commands import TypedCommand, argument_words, command_words
from workbench.widgets.dialogs import Menu, key, matching
from workbench.widgets.text import Styler, tell

_DEMO = "demo"
_DEMO_PIN = Pin.of(ANSWER, 1536)  # so small that there is something to cut
_NAME_WIDTH = 28
_MOST_COMMANDS = 3
_MOST_WARNINGS = 2
_MOST_ROWS = 300  # of one section; typing finds the rest


@dataclass
class Chosen(Message):
    """A run to start, or a fixture or a kept run to open."""

    subject: TypedCommand | Request | Path | Replayable
    pin: Pin | None = None


class _Place(NamedTuple):
    about: str
    open: Callable[[], object]


class Home(Screen[None]):
    BINDINGS = [
        key("enter", "choose", footer="go"),
        key("down", "move(1)", footer="choose", display="↓↑"),
        key("up", "move(-1)"),
        key("escape", "clear", footer="clear"),
        key("ctrl+q", "app.quit", footer="quit"),
    ]
    AUTO_FOCUS = "Input"

    def __init__(self) -> None:
        super().__init__()
        self._sections: dict[str, dict[str, _Place]] = {}
        self._listed: list[Callable[[], object] | None] = []  # what each row does
        self._listed_for: str | None = None
        self._companion = ""  # whose arguments are being typed
        self._field, self._menu = Input(compact=True, select_on_focus=False), Menu()
        self._prompt, self._warnings = Static(id="prompt"), Static(id="warnings")
        self._menu.can_focus = False

    def compose(self) -> ComposeResult:
        yield Static(id="welcome")
        yield Horizontal(self._prompt, self._field, id="command")
        yield self._warnings
        yield self._menu
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.on_screen_resume())

    def on_screen_resume(self) -> None:
        app, styler = self.app, Styler.of(self.app)
        entries = (each for each in catalog() if each.kind != "transform" and each.name != _DEMO)
        self._sections = {
            "": {
                _DEMO: _Place("Watch a pretend build shrink to a short answer", self._run_demo),
                "runs": _Place("What agents ran here, and what they were told", self._go("runs")),
                "fixtures": _Place("Check the saved runs; review changes", self._go("fixtures")),
                "new": _Place("Write a companion", self._write_new),
                "quit": _Place("", app.exit),
            },
            "Companions": {e.name: _Place(_about(e), partial(self._use, e.name)) for e in entries},
            "Fixtures": {
                relative_path(path, DEFAULT_FOLDER): _Place("", partial(self._open, path))
                for path in find_fixtures([DEFAULT_FOLDER])
            },
        }
        welcome = styler.text(("companion workbench", "key")) + "\n"
        welcome += "Run a command once. Then see what an agent is told of it, and why."
        self.query_one("#welcome", Static).update(welcome)
        self._draw_warnings(styler)
        self._draw()

    def on_input_changed(self) -> None:
        if self._field.value != self._listed_for:
            self._draw()

    def on_option_list_option_selected(self) -> None:
        self.action_choose()

    def action_move(self, rows: int) -> None:
        self.on_input_changed()  # the last letter's message may still be on its way
        self._menu.move(rows)

    def action_choose(self) -> None:
        self.on_input_changed()
        if (row := self._menu.highlighted) is not None and (act := self._listed[row]):
            try:
                act()
            except InvalidRequest as error:
                tell(self.app, str(error), good=False)

    def action_clear(self) -> None:
        self._use(self._companion if self._field.value else "")

    def _use(self, companion: str) -> None:
        """Empty the field, for the arguments of this companion or, with none, for a command."""
        self._companion, self._field.value = companion, ""
        self._draw()

    def _go(self, screen: str) -> Callable[[], None]:
        def go() -> None:
            self._use("")
            self.app.call_next(self.app.run_action, screen)

        return go

    def _open(self, subject: TypedCommand | Request | Path, pin: Pin | None = None) -> None:
        self.post_message(Chosen(subject, pin))
        self._use("")

    def _write_new(self) -> None:
        ask_for_a_new_companion(self.app, lambda path, _: self._use(str(path)))

    def _run_demo(self) -> None:
        self._open(Request(_DEMO), _DEMO_PIN)

    def _run(self) -> None:
        if self._companion:
            self._open(Request(resolve(self._companion), argument_words(self._field.value)))
        else:
            self._open(TypedCommand(command_words(self._field.value)))

    def _draw(self) -> None:
        styler, typed = Styler.of(self.app), self._field.value
        self._listed_for = typed
        self._prompt.update(
            styler.text((f"{self._companion} -- " if self._companion else "$ ", "key"))
        )
        self._field.placeholder = (
            "its arguments, if any" if self._companion else "a command, such as make test"
        )
        rows = [] if self._companion else self._matching_rows(styler, typed)
        if typed.strip() or self._companion:
            run = Option(self._about_running(styler, typed)), self._run
            # A word that names no program is more likely the start of something in the list.
            rows = [run, *rows] if _names_a_program(typed) else [*rows, run]
        self._listed = [act for _, act in rows]
        self._menu.set_options(option for option, _ in rows)
        self._menu.action_first()

    def _matching_rows(
        self, styler: Styler, typed: str
    ) -> list[tuple[Option, Callable[[], object] | None]]:
        rows: list[tuple[Option, Callable[[], object] | None]] = []
        width = min(max(map(len, self._sections["Companions"])), _NAME_WIDTH) + 2
        found = {
            heading: matching({name: place.about for name, place in places.items()}, typed)
            for heading, places in self._sections.items()
        }
        start = typed.strip().casefold()
        for heading in sorted(found, key=lambda h: not "".join(found[h][:1]).startswith(start)):
            if heading and found[heading]:
                title = Text("\n") + styler.text((heading, "key"))
                rows.append((Option(title, disabled=True), None))
            for name in found[heading][:_MOST_ROWS]:
                about, act = self._sections[heading][name]
                rows.append((Option(styler.text(f"{name}  ".ljust(width), (about, "dim"))), act))
        return rows

    def _about_running(self, styler: Styler, typed: str) -> Text:
        if self._companion:
            return styler.text("Run ", (f"{self._companion} {typed}".strip(), "name"))
        return styler.text("Run ", (typed.strip(), "name"), (", as an agent would", "dim"))

    def _draw_warnings(self, styler: Styler) -> None:
        warnings = route_table(load_project()).warnings
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"{more:,} more: see `workbench list`."]
        self._warnings.display = bool(warnings)
        self._warnings.update(Text("\n").join(styler.mark(None, each) for each in warnings))


def _about(entry: Entry) -> str:
    """With the first of the commands that are routed to it."""
    commands = [*entry.commands[:_MOST_COMMANDS], *["…"] * (len(entry.commands) > _MOST_COMMANDS)]
    return f"{entry.summary} [{', '.join(commands)}]" if commands else entry.summary


def _names_a_program(typed: str) -> bool:
    words = typed.split()
    return len(words) != 1 or shutil.which(words[0]) is not None
