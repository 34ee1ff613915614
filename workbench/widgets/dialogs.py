"""A list to choose from, and the small dialogs: a line to type, a question, a choice, a text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from engine.result.errors import InvalidRequest
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import key_hints, marked, styled
from workbench.widgets.viewport import set_titles

_Choice = TypeVar("_Choice")


class Menu(OptionList, Generic[_Choice]):
    """Each row stands for a value. It moves with the same keys as the list of records."""

    BINDINGS = [
        Binding("j,down", "cursor_down", "down", show=False),
        Binding("k,up", "cursor_up", "up", show=False),
    ]

    choices: Sequence[_Choice] = ()

    @property
    def selected(self) -> _Choice | None:
        return None if self.highlighted is None else self.choices[self.highlighted]

    def show(self, rows: Mapping[_Choice, Text | Option], selected: _Choice | None = None) -> None:
        """If `selected` is not among them, the first is."""
        self.choices = list(rows)
        self.set_options(rows.values())
        self.select(selected)

    def select(self, choice: _Choice | None) -> None:
        if choice in self.choices:
            self.highlighted = self.choices.index(choice)
        else:
            self.action_first()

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


class Dialog(ModalScreen[None]):
    """A titled box, with a line for a complaint and its keys spelled out.

    Enter submits it, and Escape closes it, whatever has the focus.
    """

    BINDINGS = [
        Binding("enter", "submit", "submit", priority=True),
        Binding("escape", "close", "close", priority=True),
    ]
    KEYS: list[tuple[str, str]] = [("esc", "close")]

    def __init__(self, heading: str, *body: Widget) -> None:
        super().__init__()
        self._heading = heading
        self._complaint = Static(id="complaint")
        self._box = Vertical(*body, self._complaint, id="box")

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self.show_keys(self.KEYS)
        self.complain("")
        self.set_focus(next(iter(self.focus_chain), None))  # now, so that keys typed ahead reach it

    def show_keys(self, keys: Iterable[tuple[str, str]]) -> None:
        set_titles(self._box, [self._heading], [key_hints(keys)])

    def complain(self, message: str) -> None:
        self._complaint.update(marked(False, message))
        self._complaint.display = bool(message)

    def submit(self) -> None:
        """An InvalidRequest that it raises is shown as the complaint.

        Enter is pressed out of habit, so by default it agrees to nothing.
        """

    def action_submit(self) -> None:
        try:
            self.submit()
        except InvalidRequest as error:
            self.complain(str(error))

    def action_close(self) -> None:
        if self.is_active:  # a key pressed twice must not close the screen below as well
            self.dismiss()


class Form(Dialog):
    """A dialog of labelled fields."""

    BINDINGS = [
        Binding("down", "app.focus_next", "next", priority=True),
        Binding("up", "app.focus_previous", "previous", priority=True),
    ]


def labelled(label: str, field: Input, classes: str = "label") -> Widget:
    return Horizontal(Static(styled(label), classes=classes), field, classes="field")


class Prompt(Dialog):
    """Asks for a line. `accept` acts on it, or raises InvalidRequest to have it typed again."""

    KEYS = [("enter", "ok"), ("esc", "cancel")]

    def __init__(
        self, heading: str, accept: Callable[[str], object], value: str = "", replace: bool = True
    ) -> None:
        self._accept = accept
        self._input = Input(value, compact=True, select_on_focus=replace)
        super().__init__(heading, self._input)

    def submit(self) -> None:
        self._input.select_all()  # to be typed over, if it is refused
        self._accept(self._input.value)
        self.action_close()


class Confirm(Dialog):
    """A question with two answers. It calls `on_yes` if the answer is y."""

    BINDINGS = [Binding("y,Y", "agree", "yes"), Binding("n,N", "close", "no")]

    def __init__(
        self, question: str, lines: Sequence[PaneLine], yes: str, on_yes: Callable[[], object]
    ) -> None:
        super().__init__(question, Pane(lines))
        self.KEYS = [("y", yes), ("n", "don't")]
        self._on_yes = on_yes

    def action_agree(self) -> None:
        if self.is_active:
            self.dismiss()
            self._on_yes()


class Picker(Dialog):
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
        self._choices = choices
        self._on_choice = on_choice
        self._first = first
        self._filter, self._menu = Input(placeholder="type to filter", compact=True), Menu[str]()
        self._menu.can_focus = False
        super().__init__(heading, self._filter, self._menu)

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        typed, width = self._filter.value, max(map(len, self._choices)) + 2
        if (names := matching(self._choices, typed)) != self._menu.choices:
            rows = {name: styled(name.ljust(width), (self._choices[name], "dim")) for name in names}
            self._menu.show(rows, None if typed else self._first)

    async def on_option_list_option_selected(self) -> None:
        await self.run_action("submit")

    def action_move(self, rows: int) -> None:
        self._menu.move(rows)

    def action_submit(self) -> None:
        self.on_input_changed()  # the last letter's message may still be on its way
        if (choice := self._menu.selected) is not None and self.is_active:
            self.dismiss()
            self._on_choice(choice)


class TextDialog(Dialog):
    """Something to read."""

    BINDINGS = [Binding("q", "close"), Binding("enter", "close", priority=True)]
    KEYS = [("↑↓", "scroll"), ("esc", "close")]
