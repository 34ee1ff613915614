"""The three questions about the envelope on view, its truncation reasons, and what to do next."""

from rich.text import Text

from engine.envelope.verdict import Judgement, verdict_of
from workbench.widgets.banner import Banner
from workbench.widgets.styler import Styler


class VerdictStrip(Banner):
    def write(self, styler: Styler) -> Text:
        session = self.session
        envelope, shown = session.fitting.envelope, session.fitting.shown
        if envelope is None or shown is None:
            return styler.text()
        verdict = verdict_of(envelope)
        analysis, answer, advice = verdict.analysis, verdict.answer, verdict.next_step
        if shown.kind == "provisional":
            analysis, answer = (
                Judgement(None, "Analysis under way"),
                Judgement(None, "Answer pending"),
            )
            advice = "This is the envelope if the run stopped now. Press x to stop it."
        elif shown.kind == "cut off":
            advice = "This is the envelope had the run stopped here. Press c for the real one."
        elif session.readout and session.readout.raised:
            advice = "Press e to mend the companion. Saving it replays: no rerun needed."
        elif session.recording.alterations:
            advice = "This is the envelope of an altered recording. Press u for the real one."
        answers = [styler.mark(*each) for each in (analysis, answer, verdict.budget)]
        if sum(each.cell_len + 2 for each in answers) > self.size.width:
            answers[0] = styler.mark(analysis.good, analysis.words.partition(":")[0])
        reasons = ", ".join(envelope.contents.reasons) or "none"
        first, second = Text("  ").join(answers), styler.text(("Truncation: ", "dim"), reasons)
        last = styler.text(("→ ", "key"), advice)
        if self.size.height < 3:
            first = styler.text(first, "    ", second)
            first.truncate(self.size.width, overflow="ellipsis")
            return styler.text(first, Text("\n"), last)
        # Advice too long for its own line starts on the one before.
        gap = Text("\n" if last.cell_len <= self.size.width else "  ")
        return styler.text(first, Text("\n"), second, gap, last)
