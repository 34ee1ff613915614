"""A list to choose from, which moves with the same keys as the list of records."""

from collections.abc import Mapping

from textual.binding import Binding
from textual.widgets import OptionList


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
