"""Masks the secrets that span lines, while the lines are still in order.

Once a companion has picked lines out, nothing shows that one was part of a private key or of a
YAML value. Invariants: a stream keeps its number of records, and what is masked depends on the
lines alone, never on how they were batched.
"""

import re
from collections.abc import Collection

from engine.redaction.block_scalars import INDICATORS, BlockScalar
from engine.redaction.escapes import strip_escapes
from engine.redaction.private_keys import MARKER, PrivateKey
from engine.redaction.search import find_secrets
from engine.redaction.spans import REDACTED, holds, replaced

_OPENERS = (MARKER, *INDICATORS)
_OPENERS_AS_BYTES = tuple(opener.encode() for opener in _OPENERS)


class MultilineMask:
    """Follows one stream of lines. `masked` says whether it has changed any."""

    def __init__(self, known: Collection[str] = ()) -> None:
        self.masked = False
        self._known = known
        self._key = PrivateKey()
        self._scalar = BlockScalar()

    @property
    def is_open(self) -> bool:
        return self._key.is_open or self._scalar.is_open

    def text(self, text: str, delimiter: str = "\n") -> str:
        if not self.is_open and not any(holds(text, opener) for opener in _OPENERS):
            return text
        parts = re.split(f"([\\n{re.escape(delimiter)}])", text)
        # Nothing follows a final delimiter: that is no line.
        for index in range(0, len(parts) - (parts[-1] == ""), 2):
            if self.is_open or any(opener in parts[index] for opener in _OPENERS):
                parts[index] = self._line(parts[index])
        return "".join(parts)

    def data(self, data: bytes, delimiter: bytes = b"\n") -> bytes:
        # Every byte of every run passes here. This is `holds`, without the cost of decoding.
        opens = (each[-1] in data and data.rfind(each) >= 0 for each in _OPENERS_AS_BYTES)
        if not self.is_open and not any(opens):
            return data
        text = self.text(data.decode("utf-8", "surrogateescape"), delimiter.decode())
        return text.encode("utf-8", "surrogateescape")

    def _line(self, line: str) -> str:
        plain = strip_escapes(line)
        spans = [*self._key.secrets(plain), *self._scalar.secrets(plain)]
        if all(plain[start:end] == REDACTED for start, end in spans):
            return line
        self.masked = True
        # The mask may cover the name of another secret on the line, so that one goes now too.
        return replaced(plain, [*spans, *find_secrets(plain, self._known)])
