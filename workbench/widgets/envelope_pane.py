"""The envelope, with what was cut struck through where it stood. Its items can be selected."""

import re

from rich.text import Text

from engine.debugger.origins import ItemPlace
from engine.envelope.ladder import Envelope
from engine.result import codes
from workbench.reports.outline import OutlineLine, outline
from workbench.session.fates import item_of
from workbench.session.sent_items import SentItems
from workbench.session.session import Session
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import Part, Styler
from workbench.widgets.viewport import set_titles

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(:)?|([-\w.+]++)')
_ESCAPE = re.compile(r"\\.")
_TITLE_MARGIN = 4


class EnvelopePane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._envelope: Envelope | None = None
        self._followed: ItemPlace | None = None  # the item of the selected record
        self._counts = ""

    def show_session(self, session: Session) -> None:
        fitting, navigation = session.fitting, session.navigation
        earlier, self._envelope = self._envelope, fitting.envelope
        if fitting.envelope is None or fitting.sent_items is None:
            self._counts = ""
            self.show([PaneLine([(_why_empty(session), "dim")])])
        elif fitting.envelope is not earlier:
            self._show_envelope(fitting.envelope, earlier, fitting.sent_items)
        item = item_of(session, navigation.cursor)
        # Until the user moves, the cursor is on the last record, and the top says more.
        if item != self._followed and navigation.row and navigation.view.cursor is not None:
            self._followed = item
            self.select(item)
        self._set_titles(session)

    def _show_envelope(self, envelope: Envelope, earlier: Envelope | None, sent: SentItems) -> None:
        lines = outline(envelope)
        self._counts = _counts_in(envelope.contents.data)
        self.show([_pane_line(line, sent) for line in lines])
        if earlier and earlier.budget != envelope.budget:
            # Whoever moves the budget wants to see where it bites.
            notes = ((n, line.cut) for n, line in enumerate(lines) if line.kind == "note")
            taken = (n for n, cut in notes if cut and cut.reason == codes.OUTPUT_BUDGET)
            if (first := next(taken, None)) is not None:
                self.reveal(first)
        elif earlier and earlier.contents.outcome != envelope.contents.outcome:
            self.reveal(0)

    def _set_titles(self, session: Session) -> None:
        """The counts stand in the border, where no scrolling takes them out of view."""
        title: list[Part] = [f"Envelope · {session.fitting.pin.format}"]
        if shown := session.fitting.shown:
            caveat = {
                "provisional": "provisional",
                "cut off": f"cut off at {session.navigation.cursor + 1:,}",
                "step": "of this step",
                "final": "",
            }[shown.kind]
            caveat = "last good" if session.problem else caveat
            title += [(f" · {caveat}", "warn")] if caveat else []
        if self.has_focus and self.selected is not None:
            title += [(" · ", "dim"), ("⏎", "key"), (" its record", "dim")]
        elif not self.has_focus and any(line.key for line in self.entries):
            title += [(" · ", "dim"), ("tab", "key"), (" select", "dim")]
        counts = self._counts
        while len(counts) > self.room - _TITLE_MARGIN and " · " in counts:
            counts = counts.rpartition(" · ")[0]
        set_titles(self, title, [counts])


def _why_empty(session: Session) -> str:
    if session.replaying or session.recording.running:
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


def _pane_line(line: OutlineLine, sent: SentItems) -> PaneLine:
    path, position = line.path, line.position
    item = sent.item_at(path) if position is None else sent.cut_item(path, position)
    indent = 2 * line.depth
    if line.kind == "note":
        return PaneLine([(f"✂ {line.text}", "warn")], indent, key=item)
    if line.kind == "struck":
        return PaneLine([(line.text, "struck")], indent, wraps=False, key=item)
    if line.kind != "json":
        return PaneLine([(line.text, "name") if line.kind == "ours" else line.text], key=item)
    is_later_item = bool(line.path) and isinstance(line.path[-1], int) and line.path[-1] > 0
    return json_line(line.text, indent)._replace(wraps=None if is_later_item else True, key=item)


def json_line(text: str, indent: int = 0) -> PaneLine:
    """In colour. Where it wraps, each line of a string that has several starts a row."""
    breaks = []
    for token in _TOKEN.finditer(text) if "\\n" in text else ():
        escapes = _ESCAPE.finditer(text, token.start(), token.end() - 2)
        if ends := [escape.end() for escape in escapes if escape[0] == "\\n"]:
            breaks += [token.start() + 1, *ends]
    return PaneLine([text], indent, painter=paint_json, breaks=tuple(breaks))


def paint_json(styler: Styler, text: Text) -> None:
    for token in _TOKEN.finditer(text.plain):
        if token[2]:
            text.stylize(styler.styles["name"], *token.span(1))
        elif token[3]:
            text.stylize(styler.styles["key"], *token.span())
        else:
            for escape in _ESCAPE.finditer(text.plain, *token.span()):
                if escape[0] == "\\n":
                    text.stylize(styler.styles["faint"], *escape.span())
