"""The envelope, with what was cut struck through where it stood. Its items can be selected."""

from collections.abc import Hashable
from functools import partial
from itertools import accumulate

from engine.debugger.origins import ItemPlace
from engine.envelope.formats import ANSWER
from engine.envelope.ladder import Envelope
from engine.envelope.text_lists import ItemWriter
from engine.result import codes
from workbench.reports.outline import OutlineLine, as_text, outline, struck_around
from workbench.session.marks import item_of
from workbench.session.sent_items import SentItems
from workbench.session.session import Session
from workbench.widgets.lines import json_line
from workbench.widgets.pane import Pane, PaneLine, marks_the_line_above
from workbench.widgets.text import Part, Role
from workbench.widgets.viewport import set_titles
from workbench.wording import json_text, visible

_TITLE_MARGIN = 4
_CUT = "✂ "


class EnvelopePane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._envelope: Envelope | None = None
        self._followed: ItemPlace | None = None  # the item of the selected record
        self._counts = ""
        self._sent: SentItems | None = None
        self._plain: list[PaneLine] = []  # the entries while no cut item is selected
        self._samples: list[tuple[int, OutlineLine]] = []  # each cut's first, with its index

    def show_session(self, session: Session) -> None:
        current, navigation = session.envelope, session.navigation
        earlier, self._envelope = self._envelope, current.fitted
        if current.fitted is None or current.sent_items is None:
            self._counts, self._samples = "", []
            self._plain = [PaneLine([(_why_empty(session), "dim")])]
            self.show(self._plain)
        elif current.fitted is not earlier:
            self._show_envelope(current.fitted, earlier, current.sent_items)
        item = item_of(session, navigation.cursor)
        # Until the user moves, the cursor is on the last record, and the top says more.
        if item != self._followed and navigation.row and navigation.view.cursor is not None:
            self._followed = item
            self.select(item)
        self._set_titles(session)

    def select(self, key: Hashable) -> None:
        if key != self.selected:
            self.entries = self._entries_with(key)
        super().select(key)

    def _entries_with(self, selected: Hashable) -> list[PaneLine]:
        """A cut item that is selected is shown whole, among the few that stand for its cut."""
        if not (isinstance(selected, ItemPlace) and self._sent and self._envelope):
            return self._plain
        at, in_text = selected.position, bool(self._envelope.line_paths)
        for start, first in self._samples:
            cut = first.cut
            if cut and at in cut.positions and self._sent.cut_item(cut.path, at) == selected:
                around = [
                    _whole_cut_item(line, in_text)._replace(key=selected)
                    if line.position == at
                    else _pane_line(line, self._sent)
                    for line in struck_around(cut, at, first.depth, in_text)
                ]
                return [*self._plain[:start], *around, *self._plain[start + len(around) :]]
        return self._plain

    def _show_envelope(self, envelope: Envelope, earlier: Envelope | None, sent: SentItems) -> None:
        lines = _with_marks_joined(outline(envelope))
        if envelope.format == ANSWER:  # it says in its own words how much it left out
            lines = [each for each in lines if each.kind != "note"]
        self._counts = "" if envelope.line_paths else _counts_in(envelope.contents.data)
        self._sent, self._plain = sent, [_pane_line(line, sent) for line in lines]
        self._samples = [
            (index, line)
            for index, line in enumerate(lines)
            if line.cut and line.cut.next_back[:1] == (line.position,)
        ]
        self.show(self._entries_with(self.selected))
        if earlier and earlier.budget != envelope.budget and earlier.format == envelope.format:
            # Whoever moves the budget wants to see where it bites.
            mark = "struck" if envelope.format == ANSWER else "note"
            notes = ((n, line.cut) for n, line in enumerate(lines) if line.kind == mark)
            taken = (n for n, cut in notes if cut and cut.reason == codes.OUTPUT_BUDGET)
            if (first := next(taken, None)) is not None:
                self.reveal(first)
        elif earlier and earlier.format != envelope.format:
            self.reveal_selected()
        elif earlier and earlier.contents.outcome != envelope.contents.outcome:
            self.reveal(0)

    def _set_titles(self, session: Session) -> None:
        """The counts stand in the border, where no scrolling takes them out of view."""
        format = session.envelope.pin.format
        title: list[Part] = ["Answer" if format == ANSWER else f"Envelope · {format}"]
        if result := session.envelope.result:
            caveat = {
                "provisional": "provisional",
                "cut off": f"cut off at {session.navigation.cursor + 1:,}",
                "step": "of this step",
                "final": "",
            }[result.kind]
            caveat = "last good" if session.problem else caveat
            title += [(f" · {caveat}", "warn")] if caveat else []
        if (reference := session.comparison.reference) and reference.pin == session.envelope.pin:
            if session.comparison.is_as_referenced and result and result.kind == "final":
                title.append((f" · {reference.name}", "good"))
            elif session.comparison.is_as_referenced is False:
                title.append((f" · not {reference.name}", "warn"))
        if self.has_focus and self.has_selection:
            title += [(" · ", "dim"), ("⏎", "key"), (" its record", "dim")]
        counts = self._counts
        while len(counts) > self.room - _TITLE_MARGIN and " · " in counts:
            counts = counts.rpartition(" · ")[0]
        set_titles(self, title, [counts])


def _why_empty(session: Session) -> str:
    if session.replaying or session.recording.running or session.envelope.result:
        return "The envelope is on its way."
    mend = "o for options" if session.problem and session.problem.refused else "e to edit"
    return f"No envelope. Press {mend}, r to run."


def _counts_in(data: object) -> str:
    """The data's own counts, as in "ErrorCount 3 · WarningCount null"."""
    fields = data if isinstance(data, dict) else {}
    counts = {
        name: "null" if value is None else f"{value:,}"
        for name, value in fields.items()
        if type(value) is int or (value is None and str(name).endswith("Count"))
        # An observed count says nothing new beside its exact one.
        if not (str(name).startswith("Observed") and fields.get(name[8:]) is not None)
    }
    by_interest = sorted(counts, key=lambda name: not str(name).endswith("Count"))
    return " · ".join(f"{name} {counts[name]}" for name in by_interest)


def _with_marks_joined(lines: list[OutlineLine]) -> list[OutlineLine]:
    """In text, a compiler's caret becomes a part of the line above, so that they wrap alike."""
    joined: list[OutlineLine] = []
    for line in lines:
        above = joined[-1] if joined and line.kind == joined[-1].kind == "text" else None
        if above and above.path == line.path and marks_the_line_above(line.text):
            joined[-1] = above._replace(text=f"{above.text}\n{line.text}")
        else:
            joined.append(line)
    return joined


def _pane_line(line: OutlineLine, sent: SentItems) -> PaneLine:
    path, position = line.path, line.position
    item = sent.item_at(path) if position is None else sent.cut_item(path, position)
    indent = 2 * line.depth
    if line.kind == "note":
        return PaneLine([(f"✂ {line.text}", "warn")], indent, key=item)
    if line.kind == "ours":
        return PaneLine([(line.text, "name")], key=item)
    if line.kind == "text":
        return _text_lines(line.text.split("\n"))._replace(key=item)
    if line.kind == "struck" and sent.is_an_answer:  # which has no notes to bear the mark
        return PaneLine([(_CUT, "warn"), (line.text, "struck")], wraps=False, key=item)
    role: Role = "struck" if line.kind == "struck" else "plain"
    folded = partial(_folded, line.item, role) if isinstance(line.item, dict) else None
    if line.kind == "struck":
        return PaneLine([(line.text, role)], indent, wraps=False, key=item, folded=folded)
    is_later_item = bool(line.path) and isinstance(line.path[-1], int) and line.path[-1] > 0
    wraps = None if is_later_item else True
    return json_line(line.text, indent)._replace(wraps=wraps, key=item, folded=folded)


def _folded(item: object, role: Role) -> list[tuple[str, Role]]:
    """Its keys would fill the row, so only its values are shown."""
    return [("▸ ", "dim"), (as_text(item), role)]


def _text_lines(lines: list[str]) -> PaneLine:
    if len(lines) == 1:
        return PaneLine(lines)
    return PaneLine(lines, breaks=tuple(accumulate(map(len, lines[:-1]))), hanging=0)


def _whole_cut_item(line: OutlineLine, in_text: bool) -> PaneLine:
    """It is marked, and not struck through, so that it can be read."""
    if in_text:
        lines = ItemWriter([line.item]).lines(0)
        whole = _text_lines([visible(each.expandtabs()) for each in lines])
    else:
        whole = json_line(json_text(line.item))
    return whole._replace(
        parts=[(_CUT, "warn"), *whole.parts],
        indent=0 if in_text else 2 * line.depth,
        breaks=tuple(at + len(_CUT) for at in whole.breaks),
    )
