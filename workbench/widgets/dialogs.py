"""The small dialogs: a line to type, a question, a list to pick from, and the help on keys."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen, Screen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from engine.result.errors import InvalidRequest
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import Role, Styler
from workbench.widgets.viewport import set_titles

_KEYS_WIDTH = 12

_Answer = TypeVar("_Answer")


class Menu(OptionList):
    BINDINGS = [
        Binding("j,down", "cursor_down", "down", show=False),
        Binding("k,up", "cursor_up", "up", show=False),
    ]

    def move(self, rows: int) -> None:
        """To the next or the previous row that can be chosen."""
        (self.action_cursor_down if rows > 0 else self.action_cursor_up)()


def matching(choices: Mapping[str, str], typed: str) -> list[str]:
    """The names that hold every typed word, or whose descriptions do. The closest come first."""
    text = typed.casefold().strip()
    found = (
        name
        for name, about in choices.items()
        if all(word in f"{name} {about}".casefold() for word in text.split())
    )
    return sorted(
        found, key=lambda n: (not n.casefold().startswith(text), text not in n.casefold())
    )


class Dialog(ModalScreen[_Answer | None]):
    """A titled box, with a line for a complaint and its keys spelled out.

    Enter submits it, and Escape dismisses it with None, whatever has the focus.
    """

    BINDINGS = [
        Binding("enter", "submit", "submit", priority=True),
        Binding("escape", "cancel", "cancel", priority=True),
    ]
    KEYS: list[tuple[str, str]] = [("esc", "close")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    @property
    def styler(self) -> Styler:
        return Styler.of(self.app)

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def field(self, label: str, field: Input) -> Widget:
        return Horizontal(Static(self.styler.text(label), classes="label"), field, classes="field")

    def compose(self) -> ComposeResult:
        with Vertical(id="box"):
            yield from self.body()
            yield Static(id="complaint")

    def on_mount(self) -> None:
        set_titles(self.query_one("#box"), [self._heading], [self.styler.keys(*self.KEYS)])
        self.complain("")
        self.set_focus(next(iter(self.focus_chain), None))  # now, so that keys typed ahead reach it

    def complain(self, message: str) -> None:
        complaint = self.query_one("#complaint", Static)
        complaint.update(self.styler.mark(False, message))
        complaint.display = bool(message)

    def submit(self) -> None:
        self.answer(None)

    def action_submit(self) -> None:
        self.submit()

    def action_cancel(self) -> None:
        self.answer(None)

    def answer(self, answer: _Answer | None) -> None:
        if self.is_current:  # a key pressed twice must not close the screen below as well
            self.dismiss(answer)


class Prompt(Dialog[str]):
    """Asks for a line. `accept` acts on it, or raises InvalidRequest to have it typed again."""

    KEYS = [("enter", "ok"), ("esc", "cancel")]

    def __init__(
        self, heading: str, accept: Callable[[str], object], value: str = "", replace: bool = True
    ) -> None:
        super().__init__(heading)
        self._accept = accept
        self._input = Input(value, compact=True, select_on_focus=replace)

    def body(self) -> Iterable[Widget]:
        yield self._input

    def submit(self) -> None:
        try:
            self._accept(self._input.value)
        except InvalidRequest as error:
            self.complain(str(error))
            self._input.select_all()
        else:
            self.answer(self._input.value)


class Confirm(Dialog[bool]):
    """A question with two answers. It calls `on_yes` if the answer is y."""

    BINDINGS = [Binding("y,Y", "agree", "yes"), Binding("n,N", "cancel", "no")]

    def __init__(
        self, question: str, lines: Sequence[PaneLine], yes: str, on_yes: Callable[[], object]
    ) -> None:
        super().__init__(question)
        self.KEYS = [("y", yes), ("n", "don't")]
        self._lines = lines
        self._on_yes = on_yes

    def body(self) -> Iterable[Widget]:
        yield Pane(self._lines)

    def submit(self) -> None:
        """Enter is pressed out of habit, and so agrees to nothing."""

    def action_agree(self) -> None:
        if self.is_current:
            self.dismiss(True)
            self._on_yes()


class Picker(Dialog[str]):
    """A list that filters as you type. `choices` maps each answer to a few words about it."""

    BINDINGS = [
        Binding("down", "move(1)", "next", priority=True),
        Binding("up", "move(-1)", "previous", priority=True),
    ]
    KEYS = [("↑↓", "move"), ("enter", "choose"), ("esc", "cancel")]

    def __init__(
        self,
        heading: str,
        choices: Mapping[str, str],
        on_choice: Callable[[str], object],
        first: str | None = None,
    ) -> None:
        super().__init__(heading)
        self._choices = choices
        self._on_choice = on_choice
        self._first = first
        self._listed: list[str] = []
        self._filter, self._menu = Input(placeholder="type to filter", compact=True), Menu()
        self._menu.can_focus = False

    def body(self) -> Iterable[Widget]:
        yield self._filter
        yield self._menu

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed, width = self._filter.value, max(map(len, self._choices)) + 2
        if (listed := matching(self._choices, typed)) == self._listed:
            return
        self._listed = listed
        self._menu.set_options(
            self.styler.text(f"{name:<{width}}", (self._choices[name], "dim")) for name in listed
        )
        is_first = not typed and self._first in listed
        self._menu.highlighted = listed.index(str(self._first)) if is_first else 0

    def on_option_list_option_selected(self) -> None:
        self.submit()

    def action_move(self, rows: int) -> None:
        self._menu.move(rows)

    def submit(self) -> None:
        self.on_input_changed()  # the last letter's message may still be on its way
        if self._listed and self.is_current:
            self.dismiss(choice := self._listed[self._menu.highlighted or 0])
            self._on_choice(choice)


class Help(Dialog[None]):
    """The keys of the screen below, read from its bindings so that the two cannot disagree."""

    BINDINGS = [Binding("question_mark,q", "cancel", "close")]
    KEYS = [("↑↓", "scroll"), ("esc", "close")]

    def __init__(self, screen: Screen[Any], legend: Sequence[PaneLine] = ()) -> None:
        super().__init__("Keys")
        self._bindings_shown = explained_bindings(screen)
        self._legend = legend

    def body(self) -> Iterable[Widget]:
        lines = [
            help_line((self.app.get_key_display(binding), "key"), binding.tooltip)
            for binding in self._bindings_shown
        ]
        yield Pane([*lines, *[PaneLine([])] * bool(self._legend), *self._legend])


def help_line(sign: tuple[str, Role], meaning: str) -> PaneLine:
    return PaneLine([(f"{sign[0]:>{_KEYS_WIDTH}}  ", sign[1]), meaning])


def explained_bindings(screen: Screen[Any]) -> list[Binding]:
    """Those of the screen and the app that say what they do."""
    bindings = (*screen.BINDINGS, *screen.app.BINDINGS)
    return [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip]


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
