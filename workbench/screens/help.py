"""The keys of the screen below, read from its bindings so that the two cannot disagree."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile
from typing import Any

from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from workbench.screens.dialog import Dialog
from workbench.widgets.pane import Pane, PaneLine

_KEYS_WIDTH = 13


class Help(Dialog[None]):
    BINDINGS = [Binding("question_mark,q", "cancel", "close")]
    KEYS = [("↑↓", "scroll"), ("esc", "close")]

    def __init__(
        self,
        screen: Screen[Any],
        groups: Mapping[str, Sequence[Binding]] = {},
        legend: Mapping[str, Sequence[PaneLine]] = {},
    ) -> None:
        """`groups` gives headings to the screen's bindings, and `legend` more sections."""
        super().__init__("Keys")
        self._bindings_shown = explained_bindings(screen)
        self._headings = {group[0].key: heading for heading, group in groups.items()}
        self._legend = legend

    def body(self) -> Iterable[Widget]:
        entries = []
        for binding in self._bindings_shown:
            if heading := self._headings.get(binding.key):
                entries += _heading(heading)
            keys = (Binding(key, binding.action) for key in binding.key.split(","))
            names = " ".join(dict.fromkeys(map(self.app.get_key_display, keys)))
            entries.append(PaneLine([(f"{names:>{_KEYS_WIDTH}}  ", "key"), binding.tooltip]))
        for heading, section in self._legend.items():
            entries += [*_heading(heading), *section]
        yield Pane(list(dropwhile(lambda entry: not entry.parts, entries)))


def _heading(words: str) -> list[PaneLine]:
    return [PaneLine([]), PaneLine([(words, "strong")])]


def explained_bindings(screen: Screen[Any]) -> list[Binding]:
    """Those of the screen and the app that say what they do."""
    bindings = (*screen.BINDINGS, *screen.app.BINDINGS)
    return [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip]


def key(
    keys: str, action: str, about: str, footer: str = "", display: str | None = None
) -> Binding:
    """A binding that works whichever pane has the focus. `footer` is its word in the footer."""
    return Binding(
        keys, action, footer, show=bool(footer), key_display=display, priority=True, tooltip=about
    )
