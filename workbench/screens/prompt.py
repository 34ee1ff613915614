"""Asks for one line of text."""

from collections.abc import Callable, Iterable

from textual.widget import Widget
from textual.widgets import Input

from engine.result.errors import InvalidRequest
from workbench.screens.dialog import Dialog


class Prompt(Dialog[str]):
    """`accept` acts on the text, or raises InvalidRequest to have it typed again."""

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
