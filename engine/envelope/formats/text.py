"""The format for a model to read: plain lines, with no quoting and no repeated keys."""

from engine.envelope.format import Format
from engine.envelope.layout import Layout
from engine.envelope.sanitized import SanitizedResult
from engine.result.limits import STORED_MAX_ITEMS


class PlainText(Format):
    name = "text"
    suffix = ".txt"
    shortenable_characters = Format.budget.highest
    summary_characters = 240
    ranked_items = STORED_MAX_ITEMS.highest  # a line can be far shorter than an item in JSON
    issues_path = ("Issues",)

    def layout(self, result: SanitizedResult) -> Layout:
        from engine.envelope.text.layout import TextLayout  # a JSON envelope starts without it

        return TextLayout(result)

    def encode(self, document: list[str]) -> bytes:
        return "\n".join(document).encode()

    def stored(self, document: list[str]) -> bytes:
        return self.encode(document) + b"\n"

    def read_back(self, stored: bytes) -> list[str]:
        """An envelope holds no CR, so any in the file came from an editor or from git."""
        return stored.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n").split("\n")
