"""What every dialog shares: a titled box, a line for a complaint, and its keys spelled out."""

from collections.abc import Iterable
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from workbench.widgets.styler import Styler
from workbench.widgets.viewport import set_titles

_Answer = TypeVar("_Answer")


class Dialog(ModalScreen[_Answer | None]):
    """Enter submits it, and Escape dismisses it with None, whatever has the focus."""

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
