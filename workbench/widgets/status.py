"""The line at the top: what is being run, and how it stands."""

import shlex
import time

from rich.text import Text

from engine.authoring.loading import name_of
from engine.result import codes
from workbench.widgets.banner import Banner
from workbench.widgets.styler import Styler
from workbench.wording import byte_size, counted


class StatusLine(Banner):
    def on_mount(self) -> None:
        self.set_interval(0.5, self.redraw)

    def write(self, styler: Styler) -> Text:
        session = self.session
        right = styler.text(self._state(styler), (self._figures(), "dim"), " ")
        left = styler.text(" ", (name_of(session.request.companion), "key"), "  ", self._subject())
        left.truncate(max(self.size.width - right.cell_len - 2, 12), overflow="ellipsis", pad=True)
        return styler.text(left, "  ", right)

    def _subject(self) -> str:
        session = self.session
        if session.title:
            return session.title
        if saved := session.request.options.input:
            return f"< {saved}"
        return shlex.join(session.request.args)[:400]

    def _state(self, styler: Styler) -> Text:
        session = self.session
        if session.recording.started_at is not None:
            seconds = time.monotonic() - session.recording.started_at
            return styler.text((f"● running {seconds:.0f} s", "name"))
        if session.replaying:
            return styler.text(("● replaying", "name"))
        if (final := session.final) is None:
            return styler.mark(False, "no result" if session.recording.handle else "not run")
        code = final.execution.get("ExitCode")
        elapsed = f" · {final.execution.get('ElapsedMs', 0) / 1000:.1f} s"
        if final.outcome == codes.SUCCESS:
            state = styler.mark(True, "done" if code is None else f"exit {code}")
        else:
            state = styler.mark(
                False, final.outcome.lower() + f", exit {code}" * (code is not None)
            )
        return styler.text(state, (elapsed, "dim"))

    def _figures(self) -> str:
        session = self.session
        if (readout := session.readout) is None:
            return ""
        count = (
            counted(len(readout.steps), "step")
            if readout.steps
            else counted(readout.records, "record")
        )
        execution = session.final.execution if session.final else {}
        total = execution.get("StdoutBytes", 0) + execution.get("StderrBytes", 0)
        envelope = session.fitting.envelope
        sizes = byte_size(total or readout.output_bytes)
        sizes += f" → {byte_size(len(envelope.text))}" if envelope else ""
        return f" · {count} · {sizes}" if self.size.width >= 100 else f" · {sizes}"
