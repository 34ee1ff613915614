"""The first screen: the demo, the companions, a field for a command, and the fixtures found.

Nothing is imported or run to fill it.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Input, OptionList, Static
from textual.widgets.option_list import Option

from engine.authoring.names import built_in_names, resolve
from engine.envelope.pin import Pin
from engine.execution.request import Request
from engine.fixtures.fixture import DEFAULT_FOLDER, find_fixtures
from engine.project import load_project
from engine.recording.replaying import Replayable
from engine.result.errors import InvalidRequest
from workbench.catalog import Entry, RouteTable, catalog, route_table
from workbench.scaffold import scaffold
from workbench.screens.choice import Choice
from workbench.screens.help import Help
from workbench.screens.prompt import Prompt
from workbench.session.commands import typed_words
from workbench.widgets.menu import Menu
from workbench.widgets.styler import NOTABLE, Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import counted, shorten

_DEMO, _ANY_COMMAND = "demo", "lines"
_FROM_SCRATCH = "(a small one)"
_NAME_WIDTH = 24
_COMMANDS_WIDTH = 22
_MOST_WARNINGS = 2


@dataclass
class Chosen(Message):
    """A run to start, or a fixture or a kept run to open."""

    subject: Request | Path | Replayable
    pin: Pin | None = None


class Home(Screen[None]):
    # None has priority: in the field, a letter is a letter.
    BINDINGS = [
        Binding("d", "demo", "demo", tooltip="Run the demo"),
        Binding("c", "command", "command", tooltip="Type a command for the chosen companion"),
        Binding("n", "new", "new companion", tooltip="Write a new companion to start from"),
        Binding("r", "app.runs", "runs", tooltip="List the runs that agents have made"),
        Binding("f", "app.browse", "check fixtures", tooltip="Check and review the fixtures"),
        Binding("tab", "app.focus_next", show=False, tooltip="Next list or field"),
        Binding("escape", "leave_field", show=False, tooltip="Leave the field"),
        Binding("t", "app.toggle_theme", show=False, tooltip="Switch between light and dark"),
        Binding("question_mark", "help", "help", tooltip="Show the keys"),
        Binding("q", "app.quit", "quit", tooltip="Quit"),
    ]
    AUTO_FOCUS = "#companions"

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[Entry] = []
        self._routes = RouteTable({}, [])
        self._paths: list[Path] = []
        self._companion = _ANY_COMMAND
        self._companions, self._fixtures = Menu(id="companions"), Menu(id="fixtures")
        self._field = Input(placeholder="a command, or the companion's arguments", compact=True)

    def compose(self) -> ComposeResult:
        yield Static(id="welcome")
        yield Static(id="warnings")
        with Horizontal(id="lists"):
            yield self._companions
            yield self._fixtures
        yield Static(id="about")
        yield Horizontal(Static(id="through"), self._field, id="command")
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw())

    def on_screen_resume(self) -> None:
        entries = [entry for entry in catalog() if entry.kind != "transform"]
        self._entries = sorted(entries, key=lambda entry: entry.name != _DEMO)
        self._routes = route_table(load_project())
        self._paths = find_fixtures([DEFAULT_FOLDER])
        self._draw()

    def on_option_list_option_highlighted(self) -> None:
        self._draw_about()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self._fixtures:
            self.post_message(Chosen(self._paths[event.option_index]))
        elif (name := self._entries[event.option_index].name) == _DEMO:
            self.action_demo()
        else:
            self._choose(name)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.post_message(Chosen(Request(resolve(self._companion), typed_words(event.value))))
        except InvalidRequest as error:
            tell(self.app, str(error), good=False)
        else:
            self.action_leave_field()

    def action_demo(self) -> None:
        self.post_message(Chosen(Request(_DEMO)))

    def action_command(self) -> None:
        self.set_focus(self._field)

    def action_leave_field(self) -> None:
        self.set_focus(self._companions)

    def action_new(self) -> None:
        def name_it(source: str | None) -> None:
            def write(name: str) -> None:
                path = scaffold(name.strip(), None if source == _FROM_SCRATCH else source)
                tell(self.app, f"Wrote {path}. Give it a command; e then edits it.")
                self._choose(str(path))

            if source:
                self.app.push_screen(Prompt("Name the new companion", write))

        built_ins = {e.name: e.summary for e in self._entries if e.name in built_in_names()}
        choices = {_FROM_SCRATCH: "Takes any command; the shortest way in.", **built_ins}
        self.app.push_screen(Choice("Start a new companion from…", choices), name_it)

    def action_help(self) -> None:
        self.app.push_screen(Help(self))

    def _choose(self, companion: str) -> None:
        self._companion = companion
        self._draw()
        self.action_command()

    def _draw(self) -> None:
        styler = Styler.of(self.app)
        welcome = styler.text(("companion workbench", "key"))
        welcome += "\nRun a command once. Then see what an agent is told of it, and why."
        welcome += "\n\n"
        welcome += styler.text(
            "Press ",
            (" d ", "match"),
            " for a demo. Then ",
            (" [ ", "match"),
            " squeezes its budget, and ",
            (" k ", "match"),
            " rewinds it.",
        )
        self.query_one("#welcome", Static).update(welcome)
        self.query_one("#through", Static).update(
            styler.text((self._companion, "key"), (" -- ", "dim"))
        )
        set_titles(
            self.query_one("#command"), ["Command"], [styler.keys(("c", "type"), ("enter", "run"))]
        )

        width = min(max(len(entry.name) for entry in self._entries), _NAME_WIDTH)
        companions = [
            styler.text(
                f"{shorten(entry.name, width):<{width}}  ",
                (f"[{_first_commands(entry)}] " * bool(entry.commands), "name"),
                (entry.summary, "dim"),
            )
            for entry in self._entries
        ]
        fixtures = [styler.text(os.path.relpath(path, DEFAULT_FOLDER)) for path in self._paths]
        none = Option(styler.text(("None yet. In a run, s saves one.", "dim")), disabled=True)
        for menu, options in ((self._companions, companions), (self._fixtures, fixtures)):
            highlighted = menu.highlighted or 0
            menu.set_options(options or [none])
            menu.highlighted = highlighted if options else None
        self._fixtures.can_focus = bool(fixtures)
        set_titles(
            self._companions, ["Companions"], [styler.keys(("enter", "choose"), ("n", "new"))]
        )
        keys = styler.keys(("enter", "open"), ("f", "check"))
        title = counted(len(fixtures), "fixture") if fixtures else "Fixtures"
        set_titles(self._fixtures, [title], [keys] if fixtures else [])
        self._draw_warnings()
        self._draw_about()

    def _draw_warnings(self) -> None:
        styler, warnings = Styler.of(self.app), self._routes.warnings
        lines = [styler.text((f"{NOTABLE} {each}", "warn")) for each in warnings[:_MOST_WARNINGS]]
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            lines.append(styler.text((f"{NOTABLE} {more:,} more: see `workbench list`.", "warn")))
        if left_alone := self._routes.commands_of(None):
            lines.append(styler.text((f"Not routed, as asked: {', '.join(left_alone)}", "dim")))
        static = self.query_one("#warnings", Static)
        static.display = bool(lines)
        static.update(Text("\n").join(lines))

    def _draw_about(self) -> None:
        """What the chosen companion's row has no room for."""
        styler, entry = Styler.of(self.app), self._entries[self._companions.highlighted or 0]
        lines = [styler.text((entry.name, "strong"), "  ", entry.summary)]
        if entry.commands:
            lines.append(
                styler.text(("Routed to it: ", "dim"), (", ".join(entry.commands), "name"))
            )
        self.query_one("#about", Static).update(Text("\n").join(lines))


def _first_commands(entry: Entry) -> str:
    commands = ", ".join(entry.commands)
    if len(commands) > _COMMANDS_WIDTH and ", " in commands[:_COMMANDS_WIDTH]:
        return commands[:_COMMANDS_WIDTH].rpartition(", ")[0] + ", …"
    return shorten(commands, _COMMANDS_WIDTH)
