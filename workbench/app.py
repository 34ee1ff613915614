"""The Textual app: its screens, themes and command palette."""

import asyncio
import gc
import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.events import Event, Key
from textual.screen import Screen
from textual.theme import Theme

from engine.execution.watchdog import DEFAULT_PATIENCE
from workbench.screens.home import Home
from workbench.screens.inspector.screen import Inspector
from workbench.screens.page import USER_ERRORS, Page, key
from workbench.session.session import Session
from workbench.widgets.text import tell, use_theme
from workbench.workers.worker import end_all

_YOUNG_COLLECTIONS_PER_FULL_ONE = 200
_LONGEST_WAIT = 1.0  # seconds; a widget that is removed meanwhile never answers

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


class Workbench(App[None]):
    """Opens on `session`, if given, with the home screen behind it."""

    TITLE = "companion workbench"
    CSS_PATH = "workbench.tcss"
    ESCAPE_TO_MINIMIZE = False
    BINDINGS = [
        key("ctrl+p", "command_palette", "All actions, by name"),
        key("ctrl+q", "quit", "Quit, from anywhere"),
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
            self.set_interval(1, _end_without_a_terminal)
            # A full collection takes several frames, and drawing would bring one every 50 keys.
            gc.set_threshold(*gc.get_threshold()[:2], _YOUNG_COLLECTIONS_PER_FULL_ONE)
        if self._first_session:
            first = Inspector(self._first_session)
            await self.push_screen(first, lambda _: self.push_screen(Home(self._patience)))
        else:
            await self.push_screen(Home(self._patience))

    def on_unmount(self) -> None:
        end_all()

    async def on_event(self, event: Event) -> None:
        """Make keys that arrive in a burst, as over a slow link, act in the order they were typed.

        Textual sends a letter straight to the focused field, but looks up a binding only once the
        key has bubbled back to the app, behind every key that is already waiting. So Backspace
        would act late, and the letters after a key that moves the focus would go astray.
        """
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

    async def run_action(self, *args: Any, **keywords: Any) -> bool:
        """An action that cannot be done raises an error which says why."""
        try:
            return await super().run_action(*args, **keywords)
        except USER_ERRORS as error:
            tell(self, str(error), good=False)
            return True

    def watch_theme(self) -> None:
        use_theme(self.get_css_variables())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A dialog spells out its few keys, and has none for the palette."""
        return action != "command_palette" or isinstance(self.screen, Page)

    def action_toggle_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        """The screen's rare actions, then those that also have a key of their own."""
        assert isinstance(screen, Page)
        for action, about in screen.PALETTE_ONLY.items():
            yield SystemCommand(about, "", partial(self.run_action, action, screen))
        yield SystemCommand("Switch between light and dark", "", self.action_toggle_theme)
        for binding in screen.explained_bindings():
            if binding not in self.BINDINGS and not binding.key_display:
                about = f"{binding.tooltip}  ({self.get_key_display(binding)})"
                yield SystemCommand(about, "", partial(self.run_action, binding.action, screen))


def _end_without_a_terminal() -> None:
    """Under nohup no signal says that it has closed. Textual would spin, and could not exit."""
    if not os.isatty(0):
        os._exit(1)  # the workers end with their parent


async def _caught_up(nodes: Iterable[DOMNode]) -> None:
    """Wait until each in turn has handled the messages in its queue."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_WAIT):
            for node in nodes:
                done = asyncio.Event()
                if node.call_later(done.set):
                    await done.wait()
