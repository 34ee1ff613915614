"""The three questions about the envelope on view, its truncation reasons, and what to do next."""

from rich.text import Text
from textual.widget import Widget

from engine.envelope.verdict import verdict_of
from workbench.session.fitting import Fitting
from workbench.widgets.ink import Ink


class VerdictStrip(Widget):
    def __init__(self, fitting: Fitting) -> None:
        super().__init__()
        self._fitting = fitting

    def render(self) -> Text:
        ink, envelope, shown = Ink.of(self.app), self._fitting.envelope, self._fitting.shown
        if envelope is None or shown is None:
            return ink.text()
        verdict = verdict_of(envelope)
        analysis, advice = verdict.analysis, verdict.next_step
        if shown.kind == "provisional":
            analysis = analysis._replace(good=None, words="Analysis still running")
            advice = "This is the envelope if the run stopped now. Press x to stop it."
        elif shown.kind == "cut off":
            advice = "This is the envelope had the run stopped here. Press c for the real one."
        answers = [ink.mark(*answer) for answer in (analysis, verdict.answer, verdict.budget)]
        if sum(answer.cell_len + 2 for answer in answers) > self.size.width:
            answers[0] = ink.mark(analysis.good, analysis.words.partition(":")[0])
        reasons = ", ".join(envelope.view.reasons) or "none"
        lines = [Text("  ").join(answers), ink.text(("Truncation: ", "dim"), reasons)]
        if self.size.height < 3:
            lines = [Text("    ").join(lines)]
        lines.append(ink.text(("→ ", "key"), advice))
        for line in lines:
            line.truncate(self.size.width, overflow="ellipsis")
        return Text("\n").join(lines)
