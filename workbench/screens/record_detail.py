"""One record, whole: indented if it is JSON, then its text with nothing hidden, and its bytes."""

import json
import re
from collections.abc import Iterable

from textual.binding import Binding
from textual.widget import Widget

from engine.authoring.companion import Record
from workbench.screens.dialogs import Dialog
from workbench.widgets.json_line import json_line
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import Role
from workbench.wording import counted, visible
from workbench.workers.messages import Detail

_DUMPED_BYTES = 65_536
_JSON_LINES = 10_000
_ROW_BYTES = 12


class RecordDetail(Dialog[None]):
    BINDINGS = [Binding("q", "cancel", "close")]
    KEYS = [("↑↓", "scroll"), ("esc", "close")]

    def __init__(self, detail: Detail) -> None:
        super().__init__(f"Record {detail.position + 1:,}")
        self._detail = detail

    def body(self) -> Iterable[Widget]:
        record = self._detail.record
        data = record.text.encode("utf-8", "surrogateescape")
        facts = [record.stream, counted(len(data), "byte"), f"at {self._detail.at_ms / 1000:.3f} s"]
        facts += ["clipped at the record limit"] * record.clipped
        entries = [
            PaneLine([(" · ".join(facts), "dim")]),
            PaneLine([]),
            *_indented(record),
            PaneLine(_spelled_out(record.text)),
        ]
        if record.plain != record.text:
            entries += [PaneLine([]), PaneLine([("record.plain: ", "dim"), record.plain])]
        entries.append(PaneLine([]))
        for offset in range(0, min(len(data), _DUMPED_BYTES), _ROW_BYTES):
            row = data[offset : offset + _ROW_BYTES]
            letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
            hexes = f"  {row.hex(' '):<{3 * _ROW_BYTES}} "
            entries.append(
                PaneLine([(f"{offset:04x}", "dim"), hexes, (letters, "name")], wraps=False)
            )
        if len(data) > _DUMPED_BYTES:
            entries.append(PaneLine([(f"The bytes are listed up to {_DUMPED_BYTES:,}.", "dim")]))
        yield Pane(entries)


def _indented(record: Record) -> list[PaneLine]:
    if not isinstance(value := record.json, dict | list):
        return []
    lines = json.dumps(value, indent=2, ensure_ascii=False).split("\n")[:_JSON_LINES]
    indented = [json_line(visible(n.lstrip(" ")), len(n) - len(n.lstrip(" "))) for n in lines]
    return [*indented, PaneLine([]), PaneLine([("As printed:", "dim")])]


def _spelled_out(text: str) -> list[str | tuple[str, Role]]:
    """Spaces that could not be told from nothing, or from an ordinary space, are named too."""
    body = text.rstrip(" ")
    named = re.sub(r"[^\S \t\n\r\x0b\x0c\x1c-\x1f]", lambda space: f"\\u{ord(space[0]):04x}", body)
    return [named, ("·" * (len(text) - len(body)), "warn")] if text else [("(empty)", "dim")]
