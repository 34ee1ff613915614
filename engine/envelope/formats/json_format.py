"""What the formats that are JSON have in common."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from engine.envelope.contents import Contents
from engine.envelope.format import Format
from engine.envelope.layout import Kept, Layout, Written
from engine.envelope.portions import Portions, Version
from engine.envelope.sanitize import SanitizedPreview
from engine.envelope.sanitized import SanitizedResult
from engine.envelope.shortening import shortening_cut, shorter_forms, worthwhile
from engine.result.clipping import ELLIPSIS
from engine.result.compact_json import compact_json


class JsonFormat(Format):
    suffix = ".json"

    def document(self, contents: Contents) -> dict[str, Any]:
        raise NotImplementedError

    def layout(self, result: SanitizedResult) -> Layout:
        return JsonLayout(self, result)

    def encode(self, document: Any) -> bytes:
        return compact_json(document)

    def stored(self, document: Any) -> bytes:
        return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()

    def read_back(self, stored: bytes) -> Any:
        import orjson  # slow to import, and only fixtures need it

        try:
            document = json.loads(stored)  # unlike orjson, it accepts an editor's BOM
            orjson.dumps(document)  # refuses what no envelope holds, such as a 100-digit number
        except (TypeError, RecursionError) as error:
            raise ValueError(error) from None
        return document


class JsonLayout(Layout):
    def __init__(self, format: JsonFormat, result: SanitizedResult) -> None:
        self._format = format
        self.least_bytes = len(compact_json(result.hollow_data))
        self.portions = {}
        for index, preview in enumerate(result.previews):
            if preview.outer is None:
                commas = [0, *range(len(preview.items))]
                versions = partial(self._versions, preview)
                self.portions[index] = Portions(preview, versions, commas, format.budget.highest)

    def frame_bytes(self, contents: Contents, kept: Kept) -> int:
        return len(compact_json(self._format.document(contents)))

    def item_bytes(self, index: int, positions: Sequence[int]) -> int:
        items = self.portions[index].preview.items
        return len(compact_json([items[position] for position in positions]))

    def write(self, contents: Contents, kept: Kept) -> Written:
        return Written(self._format.document(contents))

    def _versions(self, preview: SanitizedPreview, position: int) -> list[Version]:
        item, key = preview.items[position], preview.shorten
        whole = Version(len(compact_json(item)), item)
        if key is None or not isinstance(item, dict) or not isinstance(item.get(key), str):
            return [whole]
        lines, shorter = item[key].split("\n"), []
        for kept in shorter_forms(lines, self._format.budget.highest):
            if kept != lines:
                short = {**item, key: "\n".join([*kept, *[ELLIPSIS] * (len(kept) < len(lines))])}
                cut = shortening_cut((key,), lines, kept)
                shorter.append(Version(len(compact_json(short)), short, cut=cut))
        return worthwhile(shorter, whole)


def run_fields(contents: Contents) -> dict[str, Any]:
    """The fields that end an envelope, each only where it applies."""
    fields = {
        "Notices": list(contents.notices),
        "Run": contents.run_id,
        "More": contents.recall and contents.recall.command,
    }
    return {name: value for name, value in fields.items() if value}
