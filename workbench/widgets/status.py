"""The line at the top: what is being run, and how it stands."""

import os
import shlex
import time

from rich.text import Text

from engine.authoring.loading import name_of
from engine.result import codes
from workbench.widgets.banner import Banner
from workbench.widgets.ink import Ink
from workbench.wording import byte_size, counted


class StatusLine(Banner):
    def on_mount(self) -> None:
        self.set_interval(0.5, self.redraw)

    def write(self, ink: Ink) -> Text:
        session = self.session
        right = ink.text(self._state(ink), (self._figures(), "dim"), " ")
        left = ink.text(" ", (name_of(session.request.companion), "key"), "  ", self._subject())
        left.truncate(max(self.size.width - right.cell_len - 2, 12), overflow="ellipsis", pad=True)
        return ink.text(left, "  ", right)

    def _subject(self) -> str:
        session = self.session
        if session.fixture and not session.has_run:
            return os.path.relpath(session.fixture.path)
        if saved := session.request.options.input:
            return f"< {saved}"
        return shlex.join(session.request.args)[:400]

    def _state(self, ink: Ink) -> Text:
        session = self.session
        if session.deck.started_at is not None:
            seconds = time.monotonic() - session.deck.started_at
            return ink.text((f"● running {seconds:.0f} s", "name"))
        if session.replaying:
            return ink.text(("● replaying", "name"))
        if (final := session.final) is None:
            return ink.mark(False, "no result" if session.deck.tape else "not run")
        code = final.execution.get("ExitCode")
        elapsed = f" · {final.execution.get('ElapsedMs', 0) / 1000:.1f} s"
        if final.outcome == codes.SUCCESS:
            state = ink.mark(True, "done" if code is None else f"exit {code}")
        else:
            state = ink.mark(False, final.outcome.lower() + f", exit {code}" * (code is not None))
        return ink.text(state, (elapsed, "dim"))

    def _figures(self) -> str:
        session = self.session
        if (frame := session.frame) is None:
            return ""
        count = (
            counted(len(frame.steps), "step") if frame.steps else counted(frame.records, "record")
        )
        execution = session.final.execution if session.final else {}
        total = execution.get("StdoutBytes", 0) + execution.get("StderrBytes", 0)
        envelope = session.fitting.envelope
        sizes = byte_size(total or frame.output_bytes)
        sizes += f" → {byte_size(len(envelope.text))}" if envelope else ""
        return f" · {count} · {sizes}" if self.size.width >= 100 else f" · {sizes}"
