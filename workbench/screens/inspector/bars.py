"""The rows above and below the inspector's panes: the header, the slider and the verdict."""

import math
import time

from rich.text import Text
from textual import events
from textual.widgets import Static

from engine.authoring.loading import name_of
from engine.result import codes
from workbench.session.marks import reader_names
from workbench.session.session import Session
from workbench.session.verdict import Opinion, opinion_of
from workbench.widgets.text import marked, styled
from workbench.wording import byte_size

_BUDGET_WIDTH = len(" Budget 65,536 B ")
_SIZES_WIDTH = len("  99,999 B → 65,536 B ")
_ROUND_TO = 16
_MOST_VERDICT_ROWS = 4


class SessionBar(Static):
    """A few rows of text that are repainted only when they change."""

    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def redraw(self) -> None:
        raise NotImplementedError

    def show(self, text: Text) -> None:
        if text != self.content:
            self.update(text, layout=False)

    def on_resize(self) -> None:
        self.redraw()


class StatusLine(SessionBar):
    """The companion, the command, and how the command ended."""

    def on_mount(self) -> None:
        self.set_interval(0.5, self.redraw)

    def redraw(self) -> None:
        session = self.session
        title = styled((f"{session.title}  " if session.title else "", "dim"))
        if title.cell_len > (most := self.size.width // 3):
            title = styled(("…", "dim"), title[-most:])
        right = styled(title, self._state(), " ")
        name = " + ".join(reader_names(session)) or name_of(session.companion)
        command = session.command[:400]
        left = styled(" ", (name, "key"), ("  $ " if command else "", "dim"), command)
        left.truncate(max(self.size.width - right.cell_len - 2, 12), overflow="ellipsis", pad=True)
        self.show(styled(left, "  ", right))

    def _state(self) -> Text:
        session = self.session
        if session.recording.started_at is not None:
            seconds = time.monotonic() - session.recording.started_at
            return styled((f"● running {seconds:.0f} s", "name"))
        if session.replaying:
            return styled(("● replaying", "name"))
        if (final := session.final) is None:
            return marked(False, "no result" if session.recording.handle else "not run")
        if (code := final.execution.get("ExitCode")) is not None:
            state = marked(code == 0, f"exit {code}")
        elif final.outcome == codes.SUCCESS:
            state = marked(True, "done")
        else:
            state = marked(False, final.outcome.lower())
        return styled(state, (f" · {final.execution.get('ElapsedMs', 0) / 1000:.1f} s", "dim"))


class BudgetSlider(SessionBar):
    """Its scale is logarithmic, so that the range people use is not a few cells."""

    def redraw(self) -> None:
        envelope = self.session.envelope
        knob, *ticks = self._cells_of([envelope.pin.budget, *envelope.stages[1:]])
        track = "".join("┿" if cell in ticks else "━" for cell in range(self._cells()))
        text = styled((" Budget", "strong"), (f"{envelope.pin.budget:>7,} B ", "key"))
        text += styled((track[:knob], "name"), ("●", "key"), (track[knob + 1 :], "faint"))
        if fitted := envelope.fitted:
            execution = self.session.final.execution if self.session.final else {}
            total = execution.get("StdoutBytes", 0) + execution.get("StderrBytes", 0)
            printed = byte_size(total or self.session.readout.output_bytes)
            sent = byte_size(len(fitted.printed if fitted.is_whole_output else fitted.text))
            text += styled((f"  {printed:>8} → ", "dim"), (sent, "strong"))
        self.show(text)

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        if -1 <= event.x - _BUDGET_WIDTH <= self._cells():
            self.capture_mouse()
            await self._point_at(event.x)

    async def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            await self._point_at(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    async def _point_at(self, x: int) -> None:
        limit, share = self.session.envelope.limit, (x - _BUDGET_WIDTH) / (self._cells() - 1)
        budget = limit.lowest * (limit.highest / limit.lowest) ** min(max(share, 0), 1)
        await self.screen.run_action(f"set_budget({round(budget / _ROUND_TO) * _ROUND_TO})")

    def _cells_of(self, budgets: list[int]) -> list[int]:
        limit = self.session.envelope.limit
        scale = (self._cells() - 1) / math.log(limit.highest / limit.lowest)
        return [round(scale * math.log(budget / limit.lowest)) for budget in budgets]

    def _cells(self) -> int:
        return max(self.size.width - _BUDGET_WIDTH - _SIZES_WIDTH, 2)


class VerdictBar(SessionBar):
    """It takes as many rows as it needs, and gives none back while the slider is being moved."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._written: tuple[Opinion, int, str] | None = None
        self._rows = 0
        self._pin = session.envelope.pin

    def redraw(self) -> None:
        opinion, width = opinion_of(self.session), self.size.width
        if not width or self._written == (opinion, width, self.app.theme):
            return
        self._written = opinion, width, self.app.theme
        rows: list[Text] = []
        for judgement in opinion.judgements:
            part = marked(*judgement)
            if rows and rows[-1].cell_len + 3 + part.cell_len <= width:
                rows[-1] = Text("   ").join([rows[-1], part])
            else:
                rows += part.wrap(self.app.console, width)
        if opinion.advice:
            rows += styled(("→ ", "key"), opinion.advice).wrap(self.app.console, width)
        self._make_room(len(rows))
        self.show(Text("\n").join(rows))

    def _make_room(self, rows: int) -> None:
        """A change of height lays the screen out again, which is too slow for each slide."""
        pin, earlier = self.session.envelope.pin, self._pin
        least = self._rows if pin != earlier and pin.format == earlier.format else 2
        self._pin = pin
        if (rows := min(max(rows, least), _MOST_VERDICT_ROWS)) != self._rows:
            self._rows = self.styles.height = rows
