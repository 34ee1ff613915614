"""The first screen: one field, which takes a command and filters the list of all else to open.

Nothing is imported or run to fill the list.
"""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Static
from textual.widgets.option_list import Option

from engine.authoring.names import resolve
from engine.envelope.formats import ANSWER, Pin
from engine.execution.request import Request
from engine.fixtures.fixture import DEFAULT_FOLDER, find_fixtures, load_fixture
from engine.project import load_project
from engine.system import relative_path
from workbench.catalog import Entry, catalog, route_table
from workbench.screens.fixtures import Fixtures
from workbench.screens.inspector import inspect_from
from workbench.screens.new_companion import ask_for_a_new_companion
from workbench.screens.page import Page, footer, key
from workbench.screens.runs import Runs
from workbench.session.commands import TypedCommand, argument_words, command_words
from workbench.session.session import Debugged
from workbench.widgets.dialogs import Menu, matching
from workbench.widgets.text import marked, styled
from workbench.wording import at_most

_DEMO = "demo"
_DEMO_PIN = Pin.of(ANSWER, 1536)  # so small that there is something to cut
_NAME_WIDTH = 28
_MOST_COMMANDS = 3
_MOST_WARNINGS = 2
_MOST_ROWS = 300  # of one section; typing finds the rest


@dataclass(eq=False)
class _Place:
    """A row of the list."""

    about: str
    open: Callable[[], object] | None = None  # a heading opens nothing


class Home(Page):
    BINDINGS = [
        key("enter", "open", footer="go"),
        key("down", "move(1)", footer="choose", display="↓↑"),
        key("up", "move(-1)"),
        key("escape", "clear", footer="clear"),
        key("ctrl+q", "app.quit", footer="quit"),
    ]
    AUTO_FOCUS = "Input"

    def __init__(self, patience: float) -> None:
        super().__init__(patience)
        self._sections: dict[str, dict[str, _Place]] = {}  # by heading, then by name
        self._listed_for: str | None = None
        self._companion = ""  # whose arguments are being typed
        self._field, self._menu = Input(compact=True, select_on_focus=False), Menu[_Place]()
        self._prompt, self._warnings = Static(id="prompt"), Static(id="warnings")
        self._menu.can_focus = False

    def compose(self) -> ComposeResult:
        yield Static(id="welcome")
        yield Horizontal(self._prompt, self._field, id="command")
        yield self._warnings
        yield self._menu
        yield footer()

    def on_screen_resume(self) -> None:
        entries = (each for each in catalog() if each.kind != "transform" and each.name != _DEMO)
        demo = partial(self._open, Request(_DEMO), _DEMO_PIN)
        runs, fixtures = partial(self._go, Runs), partial(self._go, Fixtures)
        self._sections = {
            "": {
                _DEMO: _Place("Watch a pretend build shrink to a short answer", demo),
                "runs": _Place("What agents ran here, and what they were told", runs),
                "fixtures": _Place("Check the saved runs; review changes", fixtures),
                "new": _Place("Write a companion", self._write_new),
                "quit": _Place("", self.app.exit),
            },
            "Companions": {e.name: _Place(_about(e), partial(self._use, e.name)) for e in entries},
            "Fixtures": {
                relative_path(path, DEFAULT_FOLDER): _Place("", partial(self._open_fixture, path))
                for path in find_fixtures([DEFAULT_FOLDER])
            },
        }
        self.draw()

    def draw(self) -> None:
        welcome = styled(("companion workbench", "key")) + "\n"
        welcome += "Run a command once. Then see what an agent is told of it, and why."
        self.query_one("#welcome", Static).update(welcome)
        warnings = route_table(load_project()).warnings
        warnings = at_most(warnings, _MOST_WARNINGS, "{:,} more: see `workbench list`.")
        self._warnings.display = bool(warnings)
        self._warnings.update(Text("\n").join(marked(None, each) for each in warnings))
        self._draw_list()

    def on_input_changed(self) -> None:
        if self._field.value != self._listed_for:
            self._draw_list()

    def action_move(self, rows: int) -> None:
        self.on_input_changed()  # the last letter's message may still be on its way
        self._menu.move(rows)

    def action_open(self) -> None:
        self.on_input_changed()
        if (place := self._menu.selected) and place.open:
            place.open()

    def action_clear(self) -> None:
        self._use(self._companion if self._field.value else "")

    def _use(self, companion: str) -> None:
        """Empty the field, for the arguments of this companion or, with none, for a command."""
        self._companion, self._field.value = companion, ""
        self._draw_list()

    def _go(self, page: type[Page]) -> None:
        self._use("")
        self.app.push_screen(page(self.patience))

    def _open(self, subject: Debugged, pin: Pin | None = None) -> None:
        inspect_from(self, subject, pin)
        self._use("")

    def _open_fixture(self, path: Path) -> None:
        self._open(load_fixture(path))

    def _write_new(self) -> None:
        ask_for_a_new_companion(self.app, lambda path, _: self._use(str(path)))

    def _run(self) -> None:
        if self._companion:
            self._open(Request(resolve(self._companion), argument_words(self._field.value)))
        else:
            self._open(TypedCommand(command_words(self._field.value)))

    def _draw_list(self) -> None:
        self._listed_for = typed = self._field.value
        run = _Place("", self._run)
        if self._companion:
            prompt, self._field.placeholder = f"{self._companion} -- ", "its arguments, if any"
            rows = {run: Option(styled("Run ", (f"{self._companion} {typed}".strip(), "name")))}
        else:
            prompt, self._field.placeholder = "$ ", "a command, such as make test"
            rows = self._matching_rows(typed)
            if command := typed.strip():
                row = Option(styled("Run ", (command, "name"), (", as an agent would", "dim")))
                # A word that names no program is more likely the start of something in the list.
                is_a_command = len(command.split()) > 1 or shutil.which(command)
                rows = {run: row, **rows} if is_a_command else {**rows, run: row}
        self._prompt.update(styled((prompt, "key")))
        self._menu.show(rows)

    def _matching_rows(self, typed: str) -> dict[_Place, Option]:
        rows = {}
        width = min(max(map(len, self._sections["Companions"])), _NAME_WIDTH) + 2
        found = {
            heading: matching({name: place.about for name, place in places.items()}, typed)
            for heading, places in self._sections.items()
        }
        start = typed.strip().casefold()
        for heading in sorted(found, key=lambda h: not "".join(found[h][:1]).startswith(start)):
            if heading and found[heading]:
                rows[_Place(heading)] = Option(Text("\n") + styled((heading, "key")), disabled=True)
            for name in found[heading][:_MOST_ROWS]:
                place = self._sections[heading][name]
                rows[place] = Option(styled(f"{name}  ".ljust(width), (place.about, "dim")))
        return rows


def _about(entry: Entry) -> str:
    """With the first of the commands that are routed to it."""
    commands = at_most(list(entry.commands), _MOST_COMMANDS, "…")
    return f"{entry.summary} [{', '.join(commands)}]" if commands else entry.summary
