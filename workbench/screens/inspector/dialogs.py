"""The options of a replay, and one record shown whole."""

import re
from collections.abc import Iterator

from textual.containers import VerticalScroll
from textual.events import DescendantFocus
from textual.widget import Widget
from textual.widgets import Input, Static

from engine.envelope.formats import FORMATS, format_named
from engine.execution.request import refinement
from engine.result.clipping import counted
from engine.result.limits import MAX_ITEMS, STORED_MAX_ITEMS
from workbench.session.session import Session
from workbench.widgets.dialogs import Form, TextDialog, labelled
from workbench.widgets.lines import json_lines
from workbench.widgets.pane import BLANK_LINE, Pane, PaneLine
from workbench.widgets.text import Part, styled
from workbench.wording import visible
from workbench.workers.messages import Detail

_DUMPED_BYTES = 65_536
_JSON_LINES = 10_000
_ROW_BYTES = 12


class OptionsDialog(Form):
    """Changes how the recording is reduced. Nothing here starts the command."""

    KEYS = [("↑↓", "field"), ("enter", "replay"), ("esc", "cancel")]

    def __init__(self, session: Session) -> None:
        self._session = session
        # Options that were just refused are shown again, to be corrected.
        self._options = (session.problem and session.problem.refused) or session.request.options
        self._fields: dict[str, Input] = {}
        self._params: dict[str, Input] = {}
        self._hint = Static(id="hint")
        super().__init__("Options", VerticalScroll(*self._rows(), can_focus=False), self._hint)

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        """A field shows its hint only while it is empty, and only as much as fits."""
        if isinstance(event.widget, Input):
            self._hint.update(styled((event.widget.placeholder, "dim")))

    def submit(self) -> None:
        session, values = self._session, {name: f.value.strip() for name, f in self._fields.items()}
        format = format_named(values["format"] or session.envelope.pin.format).name
        max_items = None
        if digits := values["max-items"].replace(",", ""):
            is_unchanged = digits == str(self._options.max_items)
            limit = STORED_MAX_ITEMS if is_unchanged else MAX_ITEMS
            max_items = limit.check(int(digits) if digits.isdecimal() else digits)
        options = session.request.options._replace(
            max_items=max_items,
            params={name: field.value for name, field in self._params.items() if field.value},
            filter=values["filter"] or None,
            map=values["map"] or None,
        )
        refinement(options)
        session.set_format(format)
        session.replay(options)
        self.action_close()

    def _rows(self) -> Iterator[Widget]:
        session, options = self._session, self._options
        for name, value, hint in (
            ("max-items", options.max_items, "1 to 1,000; empty for the companion's default"),
            ("filter", options.filter, "JMESPath, as in: Complete"),
            ("map", options.map, "JMESPath, as in: Items[].Path"),
            ("format", session.envelope.pin.format, ", ".join(FORMATS)),
        ):
            yield self._row(self._fields, name, value, hint)
        is_named = session.companion == session.request.companion  # else it takes no parameters
        hints = session.loaded.parameters if session.loaded and is_named else {}
        given = {name.replace("-", "_"): value for name, value in options.params.items()}
        if hints or given:
            yield Static(styled(("Parameters", "strong")), classes="heading")
        for name in hints | given:
            yield self._row(self._params, name, given.get(name), hints.get(name, ""))

    def _row(self, fields: dict[str, Input], name: str, value: object, hint: str) -> Widget:
        text = "" if value is None else str(value)
        fields[name] = Input(text, placeholder=visible(hint), compact=True)
        return labelled(name, fields[name])


def record_dialog(detail: Detail) -> TextDialog:
    """The record: indented if it is JSON, then its text with nothing hidden, and its bytes."""
    record = detail.record
    data = record.text.encode("utf-8", "surrogateescape")
    facts = f"{record.stream} · {counted(len(data), 'byte')} · at {detail.at_ms / 1000:.3f} s"
    if record.clipped:
        facts += " · clipped at the record limit"
    lines = [PaneLine([(facts, "dim")]), BLANK_LINE]
    if isinstance(value := record.json, dict | list):
        lines += [*json_lines(value, _JSON_LINES), BLANK_LINE, PaneLine([("As printed:", "dim")])]
    lines += [PaneLine(_spelled_out(record.text)), BLANK_LINE]
    if record.plain != record.text:
        lines += [PaneLine([("record.plain: ", "dim"), record.plain]), BLANK_LINE]
    for offset in range(0, min(len(data), _DUMPED_BYTES), _ROW_BYTES):
        row = data[offset : offset + _ROW_BYTES]
        letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        hexes = f"  {row.hex(' '):<{3 * _ROW_BYTES}} "
        lines.append(PaneLine([(f"{offset:04x}", "dim"), hexes, (letters, "name")], wraps=False))
    if len(data) > _DUMPED_BYTES:
        lines.append(PaneLine([(f"The bytes are listed up to {_DUMPED_BYTES:,}.", "dim")]))
    return TextDialog(f"Record {detail.position + 1:,}", Pane(lines))


def _spelled_out(text: str) -> list[Part]:
    """Spaces that could not be told from nothing, or from an ordinary space, are named too."""
    body = text.rstrip(" ")
    named = re.sub(r"[^\S \t\n\r\x0b\x0c\x1c-\x1f]", lambda space: f"\\u{ord(space[0]):04x}", body)
    return [named, ("·" * (len(text) - len(body)), "warn")] if text else [("(empty)", "dim")]
