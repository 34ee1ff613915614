"""What the author should know before anything else: a fault, or what a replay changed."""

import linecache
import os
import re
from collections.abc import Mapping

from engine.debugger.local_variables import Locals
from engine.result.fault import Breakpoint, Fault, Frame
from workbench.session.session import Session
from workbench.widgets.differences import difference_entries
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import NOTABLE
from workbench.wording import counted

_MOST_FRAMES = 6


class NoticePane(Pane):
    """It takes room only while it has something to say."""

    def __init__(self) -> None:
        super().__init__()
        self._quoted: tuple[Fault | None, list[PaneLine]] = None, []

    def show_session(self, session: Session) -> None:
        raised = session.readout.raised if session.readout else None
        failed = bool(session.problem or raised)
        entries, title, hint = _caveats(session), "Note", ""
        if problem := session.problem:
            stale = session.fitting.envelope is not None
            title = "Problem" + " · the last good result is shown" * stale
            entries += [PaneLine([(problem.message, "bad")]), *self._traceback(problem.fault)]
            hint = (
                "e edit" + " · saving replays" * bool(session.recording.handle)
                if problem.fault
                else ""
            )
            hint = "o options" + " · esc dismiss" * stale if problem.refused else hint
        elif raised:
            at_breakpoint = raised.fault.type == Breakpoint.__name__
            title = "Stuck" if raised.fault.interrupted else "Exception"
            title = "Breakpoint" if at_breakpoint else title
            title += "" if raised.position is None else f" at record {raised.position + 1:,}"
            sentence = "Press D to stop here in pdb." if at_breakpoint else raised.fault.sentence
            entries.append(PaneLine([(sentence, "bad")]))
            entries += self._traceback(raised.fault, raised.variables)
            hint = "e edit · saving replays · D pdb"
        elif session.changes is not None:
            changes = session.changes
            title = f"Replayed · {counted(len(changes), 'change') if changes else 'no change'}"
            entries += difference_entries(changes, wraps=False)
            hint = "esc dismiss" * bool(changes)
        self.display = bool(entries) or session.changes is not None
        self.set_class(failed, "-failed")
        self.show_or_shrink(entries, title, hint)

    def _traceback(
        self, fault: Fault | None, variables: Mapping[Frame, Locals] = {}
    ) -> list[PaneLine]:
        """The author's frames, innermost first, read once: the file is about to be edited."""
        if fault and fault != self._quoted[0]:
            entries = []
            own = [
                frame for frame in fault.frames if fault.place and frame.file == fault.place.file
            ]
            for frame in list(dict.fromkeys(reversed(own)))[:_MOST_FRAMES]:
                linecache.checkcache(frame.file)
                place = f"{os.path.basename(frame.file)}:{frame.line}"
                function = "" if frame.function == "<module>" else f" in {frame.function}"
                source = linecache.getline(frame.file, frame.line).strip()
                entries.append(PaneLine([(place, "name"), (function, "dim"), "  ", source]))
                entries += _variable_lines(variables.get(frame, {}), source)
            self._quoted = fault, entries
        return self._quoted[1] if fault else []


def _variable_lines(variables: Locals, source: str) -> list[PaneLine]:
    """Those that the failing line names come first."""
    named = set(re.findall(r"\w+", source))
    return [
        PaneLine([(f"{name} = ", "dim"), variables[name]], indent=2, wraps=False)
        for name in sorted(variables, key=lambda name: name not in named)
    ]


def _caveats(session: Session) -> list[PaneLine]:
    caveats = []
    if session.recording.incomplete:
        caveats.append(
            "The recording is incomplete: the output outgrew the spool. The analysis went on to "
            "the end, but the list and any replay stop short of it."
        )
    if session.recording.alterations:
        caveats.append(
            f"Altered: {', '.join(session.recording.alterations)}. s saves it, u undoes it."
        )
    if session.command_differs:
        caveats.append("The command has changed since it was recorded. Press r to run it.")
    return [PaneLine([(f"{NOTABLE} {caveat}", "warn")]) for caveat in caveats]
