"""Redacts a stream of bytes as it arrives, for fixtures and kept runs."""

from collections.abc import Iterable

from engine.redaction.escapes import strip_escapes
from engine.redaction.json_line import may_hide_a_secret, redacted_json
from engine.redaction.private_keys import KeyMask
from engine.redaction.secrets import Redactor

LONGEST_LINE = 2**20


class StreamRedactor:
    """Follows one stream of UTF-8. `count` is the number of lines that it has changed."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.count = 0
        self._known = frozenset(known)
        if self._known:
            import json

            self._known |= {json.dumps(each)[1:-1] for each in self._known}
        self._redactor = Redactor(self._known)
        self._keys_between_nuls = KeyMask()
        self._pending = bytearray()

    def feed(self, data: bytes) -> bytes:
        """The lines that `data` completes, redacted. A very long line comes in pieces."""
        self._pending += data
        end = self._pending.rfind(b"\n", -len(data)) + 1
        if not end and len(self._pending) > LONGEST_LINE:
            end = self._pending.rfind(b" ") + 1 or len(self._pending)
        return self._take(end)

    def finish(self) -> bytes:
        """The last line, if it had no end."""
        return self._take(len(self._pending))

    def _take(self, end: int) -> bytes:
        text = self._pending[:end].decode("utf-8", "surrogateescape")
        del self._pending[:end]
        return self.lines(text).encode("utf-8", "surrogateescape")

    def lines(self, original: str) -> str:
        text = self._keys_between_nuls.text(self._redactor.private_keys(original), "\0")
        clean = self._as_text(text)
        if clean != text or may_hide_a_secret(text, self._redactor):
            clean = "\n".join(map(self._as_json, text.split("\n"), clean.split("\n")))
        if clean != original:
            self.count += sum(map(str.__ne__, original.split("\n"), clean.split("\n")))
        return clean

    def _as_json(self, line: str, as_text: str) -> str:
        is_suspect = as_text != line or may_hide_a_secret(line, self._redactor)
        return (is_suspect and redacted_json(line, self._known)) or as_text

    def _as_text(self, text: str) -> str:
        patterns = self._redactor.patterns
        plain = strip_escapes(text)
        clean = patterns(plain)
        if plain is text:
            return clean
        # Colour codes can split a secret, so a line that holds one is written without them.
        lines = zip(text.split("\n"), plain.split("\n"), clean.split("\n"), strict=True)
        return patterns("\n".join(line if bare == safe else safe for line, bare, safe in lines))


def redacted_word(word: str, known: Iterable[str]) -> str:
    return StreamRedactor(known).lines(word)
