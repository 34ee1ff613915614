"""The envelope, with what was cut struck through where it stood."""

import re

from rich.text import Text

from engine.envelope.ladder import Envelope
from engine.result import codes
from workbench.reports.outline import OutlineLine, outline
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import Styler

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(:)?|([-\w.+]++)')


class EnvelopePane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._envelope: Envelope | None = None

    def show_envelope(self, envelope: Envelope | None, empty: str) -> None:
        earlier, self._envelope = self._envelope, envelope
        if envelope is None:
            self.show([PaneLine([(empty, "dim")])])
        elif envelope is not earlier:
            lines = outline(envelope)
            self.show([_entry(line) for line in lines])
            if earlier and earlier.budget != envelope.budget:
                self._reveal_cut(lines)
            elif earlier and earlier.contents.outcome != envelope.contents.outcome:
                self.reveal(0)

    def _reveal_cut(self, lines: list[OutlineLine]) -> None:
        """Whoever moves the budget wants to see where it bites."""
        for index, line in enumerate(lines):
            if line.kind == "note" and line.text.endswith(codes.OUTPUT_BUDGET):
                self.reveal(index)
                return


def _entry(line: OutlineLine) -> PaneLine:
    indent = 2 * line.depth
    if line.kind == "note":
        return PaneLine([(f"✂ {line.text}", "warn")], indent)
    if line.kind == "struck":
        return PaneLine([(line.text, "struck")], indent, wraps=False)
    if line.kind != "json":
        return PaneLine([(line.text, "name") if line.kind == "ours" else line.text], indent)
    # The first item of a list is shown whole, and the rest take a row each.
    is_later_item = bool(line.path) and isinstance(line.path[-1], int) and line.path[-1] > 0
    return PaneLine([line.text], indent, wraps=not is_later_item, painter=paint_json)


def paint_json(styler: Styler, text: Text) -> None:
    for token in _TOKEN.finditer(text.plain):
        if token[2]:
            text.stylize(styler.styles["name"], *token.span(1))
        elif token[3]:
            text.stylize(styler.styles["key"], *token.span())
