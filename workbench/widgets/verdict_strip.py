"""The three questions about the envelope on view, its blind spots, and what to do next.

It takes as many rows as that needs, and gives none back while a slider is being moved.
"""

from rich.text import Text

from engine.envelope.verdict import Judgement, verdict_of
from workbench.session.navigation import is_error
from workbench.session.session import Session
from workbench.widgets.banner import Banner
from workbench.widgets.styler import Styler
from workbench.wording import counted

_MOST_ROWS = 6


class VerdictStrip(Banner):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._subject: object = None
        self._envelope: object = None
        self._rows = 0
        self._rows_are_for: object = None

    def write(self, styler: Styler) -> Text:
        envelope, shown = self.session.fitting.envelope, self.session.fitting.shown
        if envelope is None or shown is None or not self.size.width:
            return styler.text()
        spots, advice = self._blind_spots(), self._advice()
        found = self.session.navigation.blind_spots
        misses_error = any(is_error(spot) and not spot.in_error for _, spot in found)
        # Most redraws are for a step, which changes none of these.
        subject = spots, misses_error, advice, self.size.width, styler
        if subject == self._subject and envelope is self._envelope:
            return self._text
        self._subject, self._envelope = subject, envelope
        verdict = verdict_of(envelope)
        judgements = [verdict.analysis, verdict.answer, verdict.budget]
        if shown.kind == "provisional":
            judgements[:2] = (
                Judgement(None, "Analysis under way"),
                Judgement(None, "Answer pending"),
            )
        elif misses_error:
            judgements[:2] = map(_as_claim, judgements[:2])
        judgements[2:2] = spots
        reasons = ", ".join(envelope.contents.reasons)
        parts = [styler.mark(*each) for each in judgements]
        parts += [styler.text(("Truncation: ", "dim"), reasons)] * bool(reasons)
        next_step = styler.text(("→ ", "key"), advice or verdict.next_step)
        rows = [*self._flowed(parts), *next_step.wrap(self.app.console, self.size.width)]
        self._make_room(len(rows))
        return Text("\n").join(rows)

    def _blind_spots(self) -> list[Judgement]:
        spots = [spot for _, spot in self.session.navigation.blind_spots]
        if any(not spot.in_error for spot in spots):
            return [Judgement(False, counted(len(spots), "blind spot"))]
        return [Judgement(None, f"{counted(len(spots), 'cause')} only in the Error")] * bool(spots)

    def _advice(self) -> str:
        """What comes before the envelope's own next step, if anything does."""
        session, navigation = self.session, self.session.navigation
        kind = session.fitting.shown and session.fitting.shown.kind
        if kind == "provisional":
            return "This is the envelope if the run stopped now. Press x to stop it."
        if kind == "cut off":
            return "This is the envelope had the run stopped here. Press c for the real one."
        if session.readout and session.readout.raised:
            return "Press e to mend the companion. Saving it replays: no rerun needed."
        if session.recording.alterations:
            return "This is the envelope of an altered recording. Press u for the real one."
        if navigation.view.cursor is not None and navigation.cursor in navigation.blind_spots_here:
            return f"{navigation.blind_spots_here[navigation.cursor].cure} Press e to edit."
        if any(not spot.in_error for _, spot in navigation.blind_spots):
            return "The output holds a cause that the envelope does not. Press B to see it."
        return ""

    def _flowed(self, parts: list[Text]) -> list[Text]:
        """Side by side, with a new row wherever the next one would not fit."""
        rows: list[Text] = []
        for part in parts:
            if rows and rows[-1].cell_len + 2 + part.cell_len <= self.size.width:
                rows[-1] = Text("  ").join([rows[-1], part])
            else:
                rows += part.wrap(self.app.console, self.size.width)
        return rows

    def _make_room(self, rows: int) -> None:
        """A change of height lays the screen out again, so it shrinks only for a new result."""
        subject = self.session.final, self.session.fitting.pin.format, self.size.width
        least = self._rows if subject == self._rows_are_for else 2
        self._rows_are_for = subject
        if (rows := min(max(rows, least), _MOST_ROWS)) != self._rows:
            self._rows = self.styles.height = rows


def _as_claim(judgement: Judgement) -> Judgement:
    """A tick would vouch for a companion that has missed an error."""
    if judgement.good:
        return Judgement(None, judgement.words.replace("complete", "claimed complete"))
    return judgement
