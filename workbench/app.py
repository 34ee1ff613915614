"""The Textual app: its screens, themes and command palette."""

import asyncio
import gc
import signal
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.events import Event, Key
from textual.screen import Screen
from textual.theme import Theme

from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.fixture import load_fixture
from engine.result.errors import FixtureError
from workbench.screens.fixtures import Fixtures
from workbench.screens.home import Chosen, Home
from workbench.screens.inspector.screen import Inspector
from workbench.screens.runs import Runs
from workbench.session.session import Session
from workbench.widgets.dialogs import explained_bindings
from workbench.widgets.text import tell
from workbench.workers.worker import end_all

_YOUNG_COLLECTIONS_PER_FULL_ONE = 200

_DARK = Theme(
    name="workbench-dark",
    primary="#7fb4f5",
    accent="#f0b86e",
    success="#8fd19e",
    warning="#e8c872",
    error="#f78c8c",
    foreground="#d8dee9",
    background="#14171f",
    surface="#1c212c",
    panel="#262d3b",
)
_LIGHT = Theme(
    name="workbench-light",
    primary="#1f5fae",
    accent="#a04a00",
    success="#1c7437",
    warning="#846000",
    error="#bc2430",
    foreground="#1f242e",
    background="#fbfaf7",
    surface="#f1efe9",
    panel="#e4e1d8",
    dark=False,
)
_LONGEST_WAIT = 1.0  # seconds; a widget that is removed meanwhile never answers


class KeysInOrder(App[None]):
    async def on_event(self, event: Event) -> None:
        if not isinstance(event, Key) or event.is_forwarded:
            await super().on_event(event)
            return
        if not self.screen_stack:  # it was typed behind the key that quit
            return
        route = (self.focused or self.screen).ancestors_with_self[:-1]  # all but the app
        bound = self.screen.active_bindings.get(event.key)
        if bound and bound.binding.priority:  # these Textual does carry out at once
            await super().on_event(event)
            return
        if not (bound and await self.run_action(bound.binding.action, bound.node)):
            await super().on_event(event)
        await _caught_up(route)
        await _caught_up([self.screen])  # one that the key opened


async def _caught_up(nodes: Iterable[DOMNode]) -> None:
    """Wait until each in turn has handled the messages in its queue."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT):
            for node in nodes:
                done = asyncio.Event()
                if node.call_later(done.set):
                    await done.wait()


class Workbench(KeysInOrder):
    """Opens on `session`, if given, with the home screen behind it."""

    TITLE = "companion workbench"
    CSS_PATH = "workbench.tcss"
    ESCAPE_TO_MINIMIZE = False
    BINDINGS = [
        Binding(
            "ctrl+p", "command_palette", show=False, priority=True, tooltip="All actions, by name"
        ),
        Binding("ctrl+q", "quit", show=False, priority=True, tooltip="Quit, from anywhere"),
    ]

    def __init__(self, session: Session | None = None, patience: float = DEFAULT_PATIENCE) -> None:
        super().__init__()
        self._first_session = session
        self._patience = patience
        self.register_theme(_DARK)
        self.register_theme(_LIGHT)
        self.theme = _DARK.name
        self.scroll_sensitivity_y = 3  # rows for each notch of the wheel

    async def on_mount(self) -> None:
        if not self.is_headless:  # leave the terminal as it was found
            with suppress(NotImplementedError):  # Windows has no such signal
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)
            # A full collection takes several frames, and drawing would bring one every 50 keys.
            gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_PER_FULL_ONE)
        if self._first_session:
            first = Inspector(self._first_session)
            await self.push_screen(first, lambda _: self.push_screen(Home()))
        else:
            await self.push_screen(Home())

    def on_unmount(self) -> None:
        end_all()

    def on_chosen(self, event: Chosen) -> None:
        try:
            subject = (
                load_fixture(event.subject) if isinstance(event.subject, Path) else event.subject
            )
        except FixtureError as error:
            tell(self, str(error), good=False)
            return
        if not isinstance(self.screen, Inspector):  # a key pressed twice starts one command
            self.push_screen(Inspector(Session(subject, event.pin, self._patience)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A dialog spells out its few keys, and has none for the palette."""
        return not (action == "command_palette" and self.screen.is_modal)

    def action_fixtures(self) -> None:
        self.push_screen(Fixtures(self._patience))

    def action_runs(self) -> None:
        self.push_screen(Runs())

    def action_toggle_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """The screen's rare actions, then those that also have a key of their own."""
        for action, about in screen.PALETTE_ONLY.items() if isinstance(screen, Inspector) else ():
            yield SystemCommand(about, "", partial(self.run_action, action, screen))
        yield SystemCommand("Switch between light and dark", "", self.action_toggle_theme)
        for binding in explained_bindings(screen):
            if binding not in self.BINDINGS and not binding.key_display:
                act = partial(self.run_action, binding.action, screen)
                yield SystemCommand(
                    f"{binding.tooltip}  ({self.get_key_display(binding)})", "", act
                )
