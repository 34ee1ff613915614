"""Any command that prints one JSON value a line. Blank lines are passed over."""

import json
from typing import Any

from engine import Capture, Companion, Preview, Record, counted


class Jsonl(Companion):
    """Records of any command that prints JSON Lines."""

    def __init__(self) -> None:
        self.line = 0
        self.values = Preview()

    def on_record(self, record: Record) -> None:
        self.line += 1
        if record.clipped or not record.text.strip():
            return
        try:
            self.values.add(json.loads(record.text))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep, or too long a number")
            if record.text.strip() in ("{", "[", "[{"):
                cause = "it opens an indented document; `jq -c` writes one value a line"
            self.unrecognized(f"line {self.line:,} is not JSON ({cause}): {record.text}")

    def parse(self, capture: Capture) -> object:
        return {
            "RecordCount": capture.exact(self.values.total),
            "Complete": capture.complete,
            "Items": self.values,
        }

    def summarize(self, data: Any) -> str:
        records = counted(self.values.total, "JSON record")
        return f"{records}." if data["Complete"] else f"{records} read; the total is unknown."
