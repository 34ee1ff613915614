"""What the app's full screens share: their keys, their help, and how they report an error."""

from collections.abc import Awaitable

from textual import on, work
from textual.binding import Binding
from textual.events import Mount
from textual.screen import Screen
from textual.widgets import Footer

from engine.result.errors import FixtureError, InvalidRequest
from workbench.widgets.dialogs import TextDialog
from workbench.widgets.pane import BLANK_LINE, Pane, PaneLine
from workbench.widgets.text import SIGN_ROLES, Role, tell
from workbench.workers.messages import Problem

WIDE = 110  # cells, from which a screen has the class -wide
USER_ERRORS = InvalidRequest, FixtureError, Problem  # each has a message that is meant for the user

_KEYS_WIDTH = 12


class Page(Screen[None]):
    """If one of its actions raises one of the USER_ERRORS, the app shows the message."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    PALETTE_ONLY: dict[str, str] = {}  # the actions that have no key, and what each does
    LEGEND: dict[str, str] = {}  # what its signs mean, for the help

    def __init__(self, patience: float) -> None:
        super().__init__()
        self.patience = patience  # with a companion's hooks, for all that is opened from here

    def draw(self) -> None:
        raise NotImplementedError

    async def on_option_list_option_selected(self) -> None:
        await self.run_action("open")  # a click on a row does what Enter does

    @on(Mount)
    def _follow_theme(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw())

    def explained_bindings(self) -> list[Binding]:
        """Those of the screen and the app that say what they do."""
        bindings = (*self.BINDINGS, *self.app.BINDINGS)
        return [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip]

    async def action_help(self) -> None:
        """It is read from the bindings, so that the two cannot disagree."""
        keys = ((self.app.get_key_display(each), each) for each in self.explained_bindings())
        lines = [_help_line(name, "key", binding.tooltip) for name, binding in keys]
        if self.LEGEND:
            lines.append(BLANK_LINE)
            lines += (_help_line(s, SIGN_ROLES[s], meaning) for s, meaning in self.LEGEND.items())
        await self.app.push_screen(Help("Keys", Pane(lines)))

    @work(group="job")
    async def in_background(self, job: Awaitable[None]) -> None:
        try:
            await job
        except USER_ERRORS as error:
            tell(self.app, str(error), good=False)


class Help(TextDialog):
    BINDINGS = [Binding("question_mark", "close", "close")]


def _help_line(sign: str, role: Role, meaning: str) -> PaneLine:
    return PaneLine([(f"{sign:>{_KEYS_WIDTH}}  ", role), meaning])


def footer() -> Footer:
    return Footer(compact=True, show_command_palette=False)


def key(
    keys: str, action: str, about: str = "", footer: str = "", display: str | None = None
) -> Binding:
    """A binding that works whichever pane has the focus.

    `footer` is its word in the footer. `display` names it together with the keys of its kind, which
    then need no `about` of their own, and keeps it out of the palette.
    """
    return Binding(
        keys, action, footer, show=bool(footer), key_display=display, priority=True, tooltip=about
    )
