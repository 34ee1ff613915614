"""Shows the command of a fixture or a kept run, and asks before it is first run again."""

import shlex
from collections.abc import Iterable, Sequence

from textual.binding import Binding
from textual.widget import Widget

from workbench.screens.dialog import Dialog
from workbench.widgets.pane import Pane, PaneLine


class ConfirmRun(Dialog[bool]):
    BINDINGS = [Binding("y", "submit", "run"), Binding("n", "cancel", "cancel")]
    KEYS = [("y", "run it"), ("n", "don't")]

    def __init__(self, line: str, argv: Sequence[str], folder: str) -> None:
        super().__init__("Run the stored command?")
        self._line = line
        self._argv = argv
        self._folder = folder

    def body(self) -> Iterable[Widget]:
        entries = [PaneLine([(self._line, "strong")]), PaneLine([("in ", "dim"), self._folder])]
        if self._argv:
            entries.append(PaneLine([("starts ", "dim"), shlex.join(self._argv)]))
        yield Pane(entries)

    def submit(self) -> None:
        self.answer(True)
