"""What the formats that are JSON have in common."""

from typing import Any

import orjson

from engine.envelope.format import Format


class JsonFormat(Format):
    suffix = ".json"

    def encode(self, document: Any) -> bytes:
        return orjson.dumps(document)

    def stored(self, document: Any) -> bytes:
        import json  # only fixtures need it, and `workbench run` must start quickly

        return (json.dumps(document, indent=2, ensure_ascii=False) + "\n").encode()

    def read_back(self, stored: bytes) -> Any:
        import json  # unlike orjson, it accepts the BOM that an editor may have added

        try:
            document = json.loads(stored)
            orjson.dumps(document)  # refuses what no envelope holds, such as a 100-digit number
        except (TypeError, RecursionError) as error:
            raise ValueError(error) from None
        return document
