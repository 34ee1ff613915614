"""Asks for one of a few things."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import OptionList

from workbench.screens.dialog import Dialog


class Menu(OptionList):
    BINDINGS = [
        Binding("j", "cursor_down", "down", show=False),
        Binding("k", "cursor_up", "up", show=False),
    ]


class Choice(Dialog[str]):
    """`choices` maps each answer to a few words about it."""

    KEYS = [("↑↓", "move"), ("enter", "choose"), ("esc", "cancel")]

    def __init__(self, heading: str, choices: dict[str, str], first: str | None = None) -> None:
        super().__init__(heading)
        self._choices = choices
        self._first = first

    def body(self) -> Iterable[Widget]:
        width = max(map(len, self._choices)) + 2
        menu = Menu(
            *(
                self.ink.text(f"{name:<{width}}", (about, "dim"))
                for name, about in self._choices.items()
            )
        )
        menu.highlighted = (
            list(self._choices).index(self._first) if self._first in self._choices else 0
        )
        yield menu

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(list(self._choices)[event.option_index])
