"""Turns one stream of a command into the redacted UTF-8 that a kept run holds."""

import codecs

from engine.execution.framing import Transcoder
from engine.redaction.stream import StreamRedactor


class KeptStream:
    """Only an unfinished line is held back. `kind` is that of the frames that it goes into."""

    def __init__(self, kind: bytes, encoding: str, secrets: frozenset[str]) -> None:
        self.kind = kind
        # The bytes are searched as they stand too: stderr is rarely in the command's encoding.
        self._as_printed = StreamRedactor(secrets)
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        self._decoded = None if is_utf8 else (Transcoder(encoding), StreamRedactor(secrets))

    @property
    def hidden(self) -> set[str]:
        return self._as_printed.hidden

    def feed(self, data: bytes) -> bytes:
        return self._decode(self._as_printed.feed(data), final=False)

    def finish(self) -> bytes:
        return self._decode(self._as_printed.finish(), final=True)

    def unfinished(self) -> bytes:
        return b"" if self._decoded else self._as_printed.unfinished()

    def _decode(self, data: bytes, final: bool) -> bytes:
        if not self._decoded:
            return data
        transcoder, redactor = self._decoded
        return redactor.feed(transcoder.feed(data, final)) + (redactor.finish() if final else b"")
