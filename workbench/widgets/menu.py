"""A list to choose from, which moves with the same keys as the list of records."""

from textual.binding import Binding
from textual.widgets import OptionList


class Menu(OptionList):
    BINDINGS = [
        Binding("j,down", "cursor_down", "down", show=False),
        Binding("k,up", "cursor_up", "up", show=False),
    ]
