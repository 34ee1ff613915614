"""Asks for one of a few things."""

from collections.abc import Iterable

from textual.widget import Widget

from workbench.screens.dialog import Dialog
from workbench.widgets.menu import Menu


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
                self.styler.text(f"{name:<{width}}", (about, "dim"))
                for name, about in self._choices.items()
            )
        )
        menu.highlighted = (
            list(self._choices).index(self._first) if self._first in self._choices else 0
        )
        yield menu

    def submit(self) -> None:
        self.answer(list(self._choices)[self.query_one(Menu).highlighted or 0])

    def on_option_list_option_selected(self) -> None:
        self.submit()
