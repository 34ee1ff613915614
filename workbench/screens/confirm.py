"""A question with two answers, y and n."""

from collections.abc import Iterable, Sequence

from textual.binding import Binding
from textual.widget import Widget

from workbench.screens.dialog import Dialog
from workbench.widgets.pane import Pane, PaneLine


class Confirm(Dialog[bool]):
    BINDINGS = [Binding("y,Y", "agree", "yes"), Binding("n,N", "cancel", "no")]

    def __init__(self, question: str, lines: Sequence[PaneLine], yes: str, no: str) -> None:
        super().__init__(question)
        self.KEYS = [("y", yes), ("n", no)]
        self._lines = lines

    def body(self) -> Iterable[Widget]:
        yield Pane(self._lines)

    def submit(self) -> None:
        """Enter is pressed out of habit, and so agrees to nothing."""

    def action_agree(self) -> None:
        self.answer(True)
