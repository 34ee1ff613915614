"""The three questions about the envelope on view, its truncation reasons, and what to do next."""

from rich.text import Text

from engine.envelope.verdict import Answer, verdict_of
from workbench.widgets.banner import Banner
from workbench.widgets.ink import Ink


class VerdictStrip(Banner):
    def write(self, ink: Ink) -> Text:
        session = self.session
        envelope, shown = session.fitting.envelope, session.fitting.shown
        if envelope is None or shown is None:
            return ink.text()
        verdict = verdict_of(envelope)
        analysis, answer, advice = verdict.analysis, verdict.answer, verdict.next_step
        if shown.kind == "provisional":
            analysis, answer = Answer(None, "Analysis under way"), Answer(None, "Answer pending")
            advice = "This is the envelope if the run stopped now. Press x to stop it."
        elif shown.kind == "cut off":
            advice = "This is the envelope had the run stopped here. Press c for the real one."
        elif session.frame and session.frame.raised:
            advice = "Press e to mend the companion. Saving it replays: no rerun needed."
        elif session.deck.alterations:
            advice = "This is the envelope of an altered recording. Press u for the real one."
        answers = [ink.mark(*each) for each in (analysis, answer, verdict.budget)]
        if sum(each.cell_len + 2 for each in answers) > self.size.width:
            answers[0] = ink.mark(analysis.good, analysis.words.partition(":")[0])
        reasons = ", ".join(envelope.view.reasons) or "none"
        first, second = Text("  ").join(answers), ink.text(("Truncation: ", "dim"), reasons)
        last = ink.text(("→ ", "key"), advice)
        if self.size.height < 3:
            first = ink.text(first, "    ", second)
            first.truncate(self.size.width, overflow="ellipsis")
            return ink.text(first, Text("\n"), last)
        # Advice too long for its own line starts on the one before.
        gap = Text("\n" if last.cell_len <= self.size.width else "  ")
        return ink.text(first, Text("\n"), second, gap, last)
