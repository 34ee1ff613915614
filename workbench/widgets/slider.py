"""The budget slider. Its scale is logarithmic, so that the range people use is not a few cells."""

import math
from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message

from workbench.widgets.banner import Banner
from workbench.widgets.styler import Styler

_LEFT = " Budget 1,024 "
_READOUT_WIDTH = len("  65,536 B · 65,536 used ")
_ROUND_TO = 16


class BudgetSlider(Banner):
    @dataclass
    class Moved(Message):
        budget: int

    def write(self, styler: Styler) -> Text:
        fitting = self.session.fitting
        knob, *ticks = self._cells_of([fitting.pin.budget, *fitting.stages[1:]])
        track = "".join("┿" if cell in ticks else "━" for cell in range(self._cells()))
        text = styler.text(
            *((" Budget", "strong"), (_LEFT.removeprefix(" Budget"), "dim")),
            *((track[:knob], "name"), ("●", "key"), (track[knob + 1 :], "dim")),
        )
        used = f" · {len(fitting.envelope.text):,} used" if fitting.envelope else ""
        budget = f"  {fitting.pin.budget:,} B"
        return styler.text(text, (self._right(), "dim"), (budget, "key"), used)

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
        limit, share = self.session.fitting.limit, (x - len(_LEFT)) / (self._cells() - 1)
        budget = limit.lowest * (limit.highest / limit.lowest) ** min(max(share, 0), 1)
        self.post_message(self.Moved(round(budget / _ROUND_TO) * _ROUND_TO))

    def _cells_of(self, budgets: list[int]) -> list[int]:
        limit = self.session.fitting.limit
        scale = (self._cells() - 1) / math.log(limit.highest / limit.lowest)
        return [round(scale * math.log(budget / limit.lowest)) for budget in budgets]

    def _right(self) -> str:
        return f" {self.session.fitting.limit.highest:,}"

    def _cells(self) -> int:
        return max(self.size.width - len(_LEFT) - len(self._right()) - _READOUT_WIDTH, 2)
