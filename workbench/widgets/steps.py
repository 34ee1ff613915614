"""A task's steps, each with its outcome."""

from textual.widgets import OptionList

from engine.result import codes
from workbench.widgets.styler import Styler
from workbench.wording import counted
from workbench.workers.messages import StepSummary


class Steps(OptionList):
    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None

    def show(self, steps: list[StepSummary]) -> None:
        if self._shown == (steps, self.app.theme):
            return
        self._shown = steps, self.app.theme
        styler, highlighted = Styler.of(self.app), self.highlighted or 0
        prompts = []
        for step in steps:
            if step.outcome is None:
                title = styler.text(("● ", "name"), step.name)
            else:
                title = styler.mark(step.outcome == codes.SUCCESS, step.name)
            records = "no command" if step.records is None else counted(step.records, "record")
            facts = dict.fromkeys(filter(None, [step.code or step.outcome, records, *step.reasons]))
            prompts.append(styler.text(title, "  ", (" · ".join(facts), "dim")))
        self.set_options(prompts)
        self.highlighted = min(highlighted, len(steps) - 1) if steps else None
