"""The reducer's attributes after the selected record, and how its size has moved."""

from engine.debugger.growth import SizeHistory
from engine.debugger.state import Attribute
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import NOTABLE, Part, Role
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size
from workbench.workers.messages import Readout

_BARS = "▁▂▃▄▅▆"


class StatePane(Pane):
    def show_readout(self, readout: Readout | None, empty: str) -> None:
        if readout is None or readout.moment is None or readout.growth is None:
            set_titles(self, ["State"])
            self.show([PaneLine([(empty, "dim")])])
            return
        moment = readout.moment
        if moment.before_fault and readout.raised and readout.raised.position is not None:
            title = f"State just before {readout.raised.position + 1:,}"
        else:
            title = (
                f"State after {moment.position + 1:,}" if readout.records else "State at the start"
            )
        set_titles(self, [title], _plot(readout.growth))
        entries = []
        if readout.growth.unbounded:
            warning = f"{NOTABLE} The state grows with the input. Keep counts and a Preview."
            entries.append(PaneLine([(warning, "warn")]))
        if not readout.streaming:
            entries.append(
                PaneLine([("Document mode: parse gets the whole output at once.", "dim")])
            )
        elif not moment.attributes:
            entries.append(
                PaneLine([("The companion has no attributes. Press e to edit it.", "dim")])
            )
        width = min(max((len(each.name) for each in moment.attributes), default=0), self.room // 3)
        groups = [_entries(attribute, width) for attribute in moment.attributes]
        if len(entries) + sum(map(len, groups)) > self.rows_in_view:
            # Without room for all, what the record changed comes first.
            ranked = sorted(
                zip(moment.attributes, groups, strict=True), key=lambda pair: pair[0].old is None
            )
            groups = [group for _, group in ranked]
        self.show([*entries, *(entry for group in groups for entry in group)])


def _entries(attribute: Attribute, width: int) -> list[PaneLine]:
    name = f"{attribute.name:<{width}}  "
    if attribute.old is None:
        return [PaneLine(["  ", (name, "dim"), attribute.value], wraps=False)]
    # A container's members say what changed better than its two contents side by side do.
    by_parts = bool(attribute.parts) and attribute.value.endswith(("}", "]"))
    change = [attribute.value] if by_parts else _change(attribute)
    return [
        PaneLine([("● ", "name"), (name, "strong"), *change], wraps=not by_parts),
        *(
            PaneLine([(f"{part.name} ", "dim"), *_change(part)], 4, wraps=bool(part.old))
            for part in attribute.parts
        ),
    ]


def _change(attribute: Attribute) -> list[str | tuple[str, Role]]:
    if attribute.old == "":
        return [(attribute.value, "good")]
    return [(attribute.old or "", "dim"), " → ", (attribute.value, "good")]


def _plot(growth: SizeHistory) -> list[Part]:
    top = max(*growth.sizes, 1)
    bars = "".join(_BARS[round(size / top * (len(_BARS) - 1))] for size in growth.sizes)
    return [byte_size(growth.sizes[-1]), " ", (bars, "warn" if growth.unbounded else "name")]
