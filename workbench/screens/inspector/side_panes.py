"""The panes beside the records and the envelope: the state, notices, and the log."""

import linecache
import os
import re
from collections.abc import Collection, Iterator, Mapping

from engine.debugger.growth import SizeHistory
from engine.debugger.state import Attribute, Locals, MemberPath
from engine.fixtures.difference import differences
from engine.result.fault import Breakpoint, Fault, Frame
from workbench.session.envelope import EnvelopeDiff
from workbench.session.session import Session
from workbench.widgets.lines import comparison_lines
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import BAD, NOTABLE, Part, Role
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size
from workbench.workers.messages import Raised

_BARS = "▁▂▃▄▅▆"
_MOST_FRAMES = 6
_FEW_CHANGES = 7  # as many as a small screen shows
_MOST_LINES = 500


class StatePane(Pane):
    def show_session(self, session: Session) -> None:
        readout = session.readout
        if readout.moment is None or readout.growth is None:
            set_titles(self, ["State"])
            self.show([PaneLine([(_why_no_state(session), "dim")])])
            return
        moment, opened = readout.moment, readout.view.opened
        title = f"State after {moment.position + 1:,}" if readout.records else "State at the start"
        if moment.before_fault and readout.raised and readout.raised.position is not None:
            title = f"State just before {readout.raised.position + 1:,}"
        hint: list[Part] = [("⏎", "key"), " open or close"]
        can_open = self.has_focus and self.has_selection
        set_titles(self, [title], hint if can_open else _plot(readout.growth))
        notes: list[tuple[str, Role]] = []
        if readout.growth.unbounded:
            warning = f"{NOTABLE} The state grows with the input. Keep counts and a Preview."
            notes.append((warning, "warn"))
        if not readout.streaming:
            notes.append(("Document mode: parse gets the whole output at once.", "dim"))
        elif not moment.attributes:
            notes.append(("The companion has no attributes. Press e to edit it.", "dim"))
        attributes = sorted(moment.attributes, key=lambda each: each.name.startswith("_"))
        needed = len(notes) + sum(1 + len(each.parts) for each in attributes)
        if needed > self.rows_in_view and not opened:
            # Without room for all, what the record changed comes first.
            attributes.sort(key=lambda each: (each.name.startswith("_"), each.old is None))
        width = min(max((len(each.name) for each in attributes), default=0), self.room // 3)
        lines = (line for each in attributes for line in _attribute_lines(each, width, opened))
        self.show([*(PaneLine([note]) for note in notes), *lines])


def _why_no_state(session: Session) -> str:
    if session.lists_steps:
        return "Press Enter on a step to see its records and state."
    if session.problem and not session.problem.refused:
        return "No state while the companion cannot run. Press e to edit it."
    return ""


def _attribute_lines(
    attribute: Attribute, width: int, opened: Collection[MemberPath]
) -> Iterator[PaneLine]:
    def handle(path: MemberPath, opens: bool) -> tuple[str, Role]:
        sign = "▾ " if path in opened else "▸ "
        return sign if opens else "", "name"

    path, name = (attribute.name,), f"{attribute.name:<{width}}  "
    key, sign = path if attribute.opens else None, handle(path, attribute.opens)
    if attribute.old is None:
        yield PaneLine(["  ", (name, "dim"), sign, attribute.value], wraps=False, key=key)
    else:
        # A container's members say what changed better than its two contents side by side do.
        by_parts = bool(attribute.parts) and attribute.value.endswith(("}", "]"))
        change = [attribute.value] if by_parts else _change(attribute)
        parts: list[Part] = [("● ", "name"), (name, "strong"), sign, *change]
        yield PaneLine(parts, wraps=False if by_parts else None, key=key, hanging=4)
    for part in () if attribute.members or attribute.name.startswith("_") else attribute.parts:
        yield PaneLine([(f"{part.name} ", "dim"), *_change(part)], 4, wraps=None)
    for member in attribute.members:
        indent = 2 + 2 * member.depth
        if member.path:
            parts = [(f"{member.path[-1]} ", "dim"), handle(member.path, member.opens)]
            if member.path not in opened:
                parts.append(member.text)
            yield PaneLine(parts, indent, wraps=None, key=member.path if member.opens else None)
        else:
            yield PaneLine([("│", "faint"), member.text.expandtabs()], indent)


def _change(attribute: Attribute) -> list[Part]:
    if attribute.old == "":
        return [(attribute.value, "good")]
    return [(attribute.old or "", "dim"), " → ", (attribute.value, "good")]


def _plot(growth: SizeHistory) -> list[Part]:
    top = max(*growth.sizes, 1)
    bars = "".join(_BARS[round(size / top * (len(_BARS) - 1))] for size in growth.sizes)
    return [byte_size(growth.sizes[-1]), " ", (bars, "warn" if growth.unbounded else "name")]


class NoticePane(Pane):
    """What the author should know before anything else: a fault, or what a replay changed."""

    def __init__(self) -> None:
        super().__init__()
        self.is_urgent = False  # on a small screen, it then takes the envelope's place
        self._quoted: tuple[Fault | None, list[PaneLine]] = None, []
        self._compared: tuple[EnvelopeDiff | None, list[PaneLine]] = None, []

    def show_session(self, session: Session, is_cramped: bool) -> None:
        problem, raised, diff = session.problem, session.readout.raised, session.comparison.diff
        if raised and raised.is_early and raised.position != session.navigation.view.cursor:
            raised = None
        title, hint, entries = "Note", "", []
        if problem:
            stale = session.envelope.fitted is not None
            title = "Problem · the last good result is kept" if stale else "Problem"
            entries = [PaneLine([(str(problem), "bad")]), *self._traceback(problem.fault)]
            if problem.refused:
                hint = "o options · esc dismiss" if stale else "o options"
            elif problem.fault:
                hint = "e edit"
        elif raised:
            title, hint = _title_of(raised), "e edit · D pdb"
            at_breakpoint = raised.fault.type == Breakpoint.__name__
            sentence = "Press D to stop here in pdb." if at_breakpoint else raised.fault.sentence
            entries = [PaneLine([(sentence, "bad")])]
            entries += self._traceback(raised.fault, raised.variables)
        elif diff:
            if diff is not self._compared[0]:
                found = differences(diff.old, diff.new)
                self._compared = diff, comparison_lines(diff.old, diff.new, found)
            title = f"Against {diff.against}" if diff.against else "Replayed"
            entries, hint = self._compared[1], "esc dismiss"
            if not entries:
                title += " · no change"
            elif is_cramped and not diff.against and len(entries) > _FEW_CHANGES:
                title, entries = f"{title} · much has changed", []  # the new envelope says more
        self.is_urgent = bool(entries)
        entries = [*_caveats(session), *entries, *_audit_lines(session)]
        self.display = bool(entries or diff)
        self.can_focus = bool(entries)
        self.set_class(bool(problem or raised), "-failed")
        self.set_class(not entries, "-title-only")
        set_titles(self, [title], [hint])
        self.show(entries)

    def _traceback(
        self, fault: Fault | None, variables: Mapping[Frame, Locals] = {}
    ) -> list[PaneLine]:
        """The author's frames, innermost first, read once: the file is about to be edited."""
        if fault and fault != self._quoted[0]:
            entries = []
            file = fault.place and fault.place.file
            own = dict.fromkeys(frame for frame in reversed(fault.frames) if frame.file == file)
            for frame in list(own)[:_MOST_FRAMES]:
                linecache.checkcache(frame.file)
                place = f"{os.path.basename(frame.file)}:{frame.line}"
                function = "" if frame.function == "<module>" else f" in {frame.function}"
                source = linecache.getline(frame.file, frame.line).strip()
                entries.append(PaneLine([(place, "name"), (function, "dim"), "  ", source]))
                entries += _variable_lines(variables.get(frame, {}), source)
            self._quoted = fault, entries
        return self._quoted[1] if fault else []


def _title_of(raised: Raised) -> str:
    title = "Stuck" if raised.fault.interrupted else "Exception"
    title = "Breakpoint" if raised.fault.type == Breakpoint.__name__ else title
    if raised.position is None:
        return title
    return f"{title}{', if cut short' if raised.is_early else ''} at record {raised.position + 1:,}"


def _variable_lines(variables: Locals, source: str) -> list[PaneLine]:
    """Those that the failing line names come first."""
    named = set(re.findall(r"\w+", source))
    return [
        PaneLine([(f"{name} = ", "dim"), variables[name]], indent=2, wraps=False)
        for name in sorted(variables, key=lambda name: name not in named)
    ]


def _caveats(session: Session) -> list[PaneLine]:
    caveats = list(session.kept.notices) if session.kept else []
    if session.recording.incomplete:
        caveats.append(
            "The recording is incomplete: the output outgrew the spool. The analysis went on to "
            "the end, but the list and any replay stop short of it."
        )
    if session.recording.alterations:
        caveats.append(f"Altered: {', '.join(session.recording.alterations)}.")
    if session.command_differs:
        caveats.append("The command has changed since it was recorded. Press r to run it.")
    return [PaneLine([(f"{NOTABLE} {caveat}", "warn")]) for caveat in caveats]


def _audit_lines(session: Session) -> list[PaneLine]:
    """For an opened fixture. Its suspect records are in the verdict already."""
    if not (audit := session.fixture and session.fixtures.audit_of(session.fixture.path)):
        return []
    others = [each for each in audit.warnings if not session.navigation.suspects]
    lines = [PaneLine([(f"{BAD} Audit: {audit.problem}", "bad")])] if audit.problem else []
    for finding in (*audit.findings, *others):
        lines.append(PaneLine([(f"{NOTABLE} Audit: {finding.message} ", "warn"), finding.cure]))
    return lines


class LogPane(Pane):
    """What the companion has printed. It appears with the first line, unless it was hidden."""

    def __init__(self) -> None:
        super().__init__()
        self.is_hidden = False
        self._log = ""

    def show_log(self, log: str) -> None:
        self.display = bool(log) and not self.is_hidden
        set_titles(self, ["Printed by the companion"])
        if log != self._log:
            self._log = log
            lines = log.removesuffix("\n").split("\n")[-_MOST_LINES:]
            self.show([PaneLine([line[:2000]]) for line in lines])

    def resized(self) -> None:
        super().resized()
        self.scroll_to_row(self.length)  # the newest line stays in view
