"""A format: it measures, writes and encodes its own envelopes, and reads back a stored one."""

from typing import Any

from engine.envelope.layout import Layout
from engine.envelope.rules import FormatRules
from engine.envelope.sanitized import SanitizedResult


class Format(FormatRules):
    suffix: str  # of a file that holds one envelope

    def layout(self, result: SanitizedResult) -> Layout:
        raise NotImplementedError

    def encode(self, document: Any) -> bytes:
        """The envelope as it is sent, with no final newline."""
        raise NotImplementedError

    def stored(self, document: Any) -> bytes:
        """The envelope as a fixture keeps it: laid out for review, with a final newline."""
        raise NotImplementedError

    def read_back(self, stored: bytes) -> Any:
        """The document in a file that `stored` wrote. Raises ValueError if it is damaged."""
        raise NotImplementedError
