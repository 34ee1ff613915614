"""The budget slider. Its scale is logarithmic, so that the range people use is not a few cells."""

import math
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from workbench.session.fitting import Fitting
from workbench.widgets.ink import Ink

_LEFT = " Budget 1,024 "
_READOUT_WIDTH = len("  65,536 B · 65,536 used ")
_ROUND_TO = 16


class BudgetSlider(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Moved(Message):
        budget: int

    def __init__(self, fitting: Fitting) -> None:
        super().__init__()
        self._fitting = fitting

    def render(self) -> Text:
        ink, fitting = Ink.of(self.app), self._fitting
        knob, ticks = self._cell(fitting.pin.budget), set(map(self._cell, fitting.stages[1:]))
        text = ink.text((" Budget", "strong"), (_LEFT.removeprefix(" Budget"), "dim"))
        for cell in range(self._cells()):
            if cell == knob:
                text.append("●", ink.styles["key"])
            elif cell in ticks:
                text.append("┿", ink.styles["name" if cell < knob else "dim"])
            else:
                text.append("━", ink.styles["name" if cell < knob else "faint"])
        used = f" · {len(fitting.envelope.text):,} used" if fitting.envelope else ""
        budget = f"  {fitting.pin.budget:,} B"
        return ink.text(text, (self._right(), "dim"), (budget, "key"), used)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if -1 <= event.x - len(_LEFT) <= self._cells():
            self.capture_mouse()
            self._point_at(event.x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._point_at(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _point_at(self, x: int) -> None:
        limit, share = self._fitting.limit, (x - len(_LEFT)) / (self._cells() - 1)
        budget = limit.lowest * (limit.highest / limit.lowest) ** min(max(share, 0), 1)
        self.post_message(self.Moved(round(budget / _ROUND_TO) * _ROUND_TO))

    def _cell(self, budget: int) -> int:
        limit = self._fitting.limit
        share = math.log(budget / limit.lowest, limit.highest / limit.lowest)
        return round(share * (self._cells() - 1))

    def _right(self) -> str:
        return f" {self._fitting.limit.highest:,}"

    def _cells(self) -> int:
        return max(self.size.width - len(_LEFT) - len(self._right()) - _READOUT_WIDTH, 2)
