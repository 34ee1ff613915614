"""The companion's attributes after the selected record, and how their size has moved."""

from collections.abc import Collection, Iterator

from engine.debugger.growth import SizeHistory
from engine.debugger.state import Attribute, MemberPath
from workbench.session.session import Session
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import NOTABLE, Part, Role
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size

_BARS = "▁▂▃▄▅▆"


class StatePane(Pane):
    def show_session(self, session: Session) -> None:
        readout = session.readout
        if readout is None or readout.moment is None or readout.growth is None:
            set_titles(self, ["State"])
            self.show([PaneLine([(_why_empty(session), "dim")])])
            return
        moment, opened = readout.moment, readout.view.opened
        title = f"State after {moment.position + 1:,}" if readout.records else "State at the start"
        if moment.before_fault and readout.raised and readout.raised.position is not None:
            title = f"State just before {readout.raised.position + 1:,}"
        hint = self.has_focus and self.selected is not None
        set_titles(
            self, [title], [("⏎", "key"), " open or close"] if hint else _plot(readout.growth)
        )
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
        lines = (line for each in attributes for line in _lines(each, width, opened))
        self.show([*(PaneLine([note]) for note in notes), *lines])


def _why_empty(session: Session) -> str:
    if session.lists_steps:
        return "Press Enter on a step to see its records and state."
    if session.problem and not session.problem.refused:
        return "No state while the companion cannot run. Press e to edit it."
    return ""


def _lines(attribute: Attribute, width: int, opened: Collection[MemberPath]) -> Iterator[PaneLine]:
    def handle(path: MemberPath, opens: bool) -> tuple[str, Role]:
        return ("▾ " if path in opened else "▸ ") * opens, "name"

    path, name = (attribute.name,), f"{attribute.name:<{width}}  "
    key, sign = path if attribute.opens else None, handle(path, attribute.opens)
    if attribute.old is None:
        yield PaneLine(["  ", (name, "dim"), sign, attribute.value], wraps=False, key=key)
    else:
        # A container's members say what changed better than its two contents side by side do.
        by_parts = bool(attribute.parts) and attribute.value.endswith(("}", "]"))
        change = [attribute.value] if by_parts else _change(attribute)
        parts: list[str | tuple[str, Role]] = [("● ", "name"), (name, "strong"), sign, *change]
        yield PaneLine(parts, wraps=False if by_parts else None, key=key)
    for part in () if attribute.members or attribute.name.startswith("_") else attribute.parts:
        yield PaneLine([(f"{part.name} ", "dim"), *_change(part)], 4, wraps=None)
    for member in attribute.members:
        indent = 2 + 2 * member.depth
        if member.path:
            parts = [(f"{member.path[-1]} ", "dim"), handle(member.path, member.opens)]
            parts += [member.text] * (member.path not in opened)
            yield PaneLine(parts, indent, wraps=None, key=member.path if member.opens else None)
        else:
            yield PaneLine([("│", "faint"), member.text.expandtabs()], indent)


def _change(attribute: Attribute) -> list[str | tuple[str, Role]]:
    if attribute.old == "":
        return [(attribute.value, "good")]
    return [(attribute.old or "", "dim"), " → ", (attribute.value, "good")]


def _plot(growth: SizeHistory) -> list[Part]:
    top = max(*growth.sizes, 1)
    bars = "".join(_BARS[round(size / top * (len(_BARS) - 1))] for size in growth.sizes)
    return [byte_size(growth.sizes[-1]), " ", (bars, "warn" if growth.unbounded else "name")]
