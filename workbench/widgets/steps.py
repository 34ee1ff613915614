"""A task's steps, each with its outcome."""

from itertools import chain, repeat

from textual.widgets import OptionList

from engine.result import codes
from workbench.widgets.styler import Styler
from workbench.wording import counted
from workbench.workers.messages import StepSummary


class Steps(OptionList):
    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None

    def show(self, steps: list[StepSummary], blind_spots: list[int]) -> None:
        if self._shown == (steps, blind_spots, self.app.theme):
            return
        self._shown = steps, blind_spots, self.app.theme
        styler, highlighted = Styler.of(self.app), self.highlighted or 0
        prompts = []
        for step, missed in zip(steps, chain(blind_spots, repeat(0)), strict=False):
            if step.outcome is None:
                title = styler.text(("● ", "name"), step.name)
            else:
                title = styler.mark(step.outcome == codes.SUCCESS, step.name)
            records = "no command" if step.records is None else counted(step.records, "record")
            facts = dict.fromkeys(filter(None, [step.code or step.outcome, records, *step.reasons]))
            warning = f" · {counted(missed, 'blind spot')}" * bool(missed)
            prompts.append(styler.text(title, "  ", (" · ".join(facts), "dim"), (warning, "bad")))
        self.set_options(prompts)
        self.highlighted = min(highlighted, len(steps) - 1) if steps else None
