"""Redacts a stream of bytes as it arrives, for fixtures and kept runs.

Invariants: the number of lines never changes; a line with no secret keeps its bytes; and memory is
bounded by one read and `LONGEST_LINE`, whatever arrives.
"""

from collections.abc import Iterable
from itertools import islice

from engine.redaction.escapes import strip_escapes
from engine.redaction.json_suspects import suspect_lines
from engine.redaction.known import KnownSecrets
from engine.redaction.multiline import MultilineMask
from engine.redaction.search import find_secrets, without_secrets
from engine.redaction.value_lines import ValueLines

LONGEST_LINE = 2**20  # a longer one is redacted in pieces
_HELD_BACK = 16_384  # of such a line, so that a secret which has only begun is seen whole
_LEAD = 512  # what a rule may need in front of a secret to know it
_MOST_NOTED, _LONGEST_NOTED = 1000, 64


class StreamRedactor:
    """Follows one stream of UTF-8. `count` is the number of lines that it has changed.

    `hidden` holds the first of the short secrets that it has found within a line.
    """

    def __init__(self, known: Iterable[str] | KnownSecrets = ()) -> None:
        self.count = 0
        self.hidden: set[str] = set()
        self._known = (known if isinstance(known, KnownSecrets) else KnownSecrets(known)).searched
        self._between_lines = MultilineMask(self._known)
        self._between_nuls = MultilineMask(self._known)
        self._value_lines = ValueLines(self._known)
        self._pending = bytearray()
        self._counted = False  # whether an earlier piece of the unfinished line was changed

    def feed(self, data: bytes) -> bytes:
        """The lines that `data` completes, redacted."""
        self._pending += data
        end = self._pending.rfind(b"\n", len(self._pending) - len(data)) + 1
        if not end and len(self._pending) > LONGEST_LINE:
            end = self._end_of_piece()
        return self._take(end)

    def finish(self) -> bytes:
        """The last line, if it had no end."""
        return self._take(len(self._pending))

    def unfinished(self) -> bytes:
        """The line that has begun, redacted, and without an ending that may become a secret."""
        is_masked = self._between_lines.is_open or self._between_nuls.is_open
        if is_masked or self._value_lines.name or not 0 < len(self._pending) <= _HELD_BACK:
            return b""
        plain = strip_escapes(self._pending.decode("utf-8", "surrogateescape"))
        text = redacted_word(plain, self._known)
        starts = ((text.rfind(secret[:4]), secret) for secret in self._known)
        begun = [at for at, secret in starts if at >= 0 and secret.startswith(text[at:])]
        word = "" if text[-1:].isspace() else "".join(text.split()[-1:])
        if "://" in word or (len(word) >= 8 and any(map(str.isdigit, word))):
            begun.append(len(text) - len(word))
        return (text[: min(begun)] + "…" if begun else text).encode("utf-8", "surrogateescape")

    def lines(self, text: str) -> str:
        """For a caller that has whole lines already."""
        masked = self._between_nuls.text(self._between_lines.text(text), "\0")
        masked = self._value_lines.text(masked)
        clean = self._as_text(masked)
        suspects = suspect_lines(masked, self._known)
        if clean == text and not suspects:
            self._counted &= "\n" not in text
            return text
        from engine.redaction.json_line import redacted_json  # slow to import, and seldom needed

        lines = clean.split("\n")
        for index, line in enumerate(masked.split("\n")):
            if index in suspects or line != lines[index]:
                lines[index] = redacted_json(line, self._known) or lines[index]
        changed = list(map(str.__ne__, text.split("\n"), lines))
        changed[0] |= self._counted
        self.count += sum(changed) - self._counted
        self._counted = changed[-1]
        return "\n".join(lines)

    def _as_text(self, text: str) -> str:
        plain = strip_escapes(text)
        clean = self._within_lines(plain)
        if plain is text:
            return clean
        if clean != plain:
            # Colour codes can split a secret, so a line that holds one is written without them.
            lines = zip(text.split("\n"), plain.split("\n"), clean.split("\n"), strict=True)
            text = "\n".join(line if bare == safe else safe for line, bare, safe in lines)
        return self._within_lines(text)  # a link or a title holds text of its own

    def _within_lines(self, text: str) -> str:
        clean, secrets = without_secrets(text, self._known)
        short = (each for each in secrets if len(each) <= _LONGEST_NOTED)
        self.hidden.update(islice(short, _MOST_NOTED - len(self.hidden)))
        return clean

    def _take(self, end: int) -> bytes:
        data = bytes(self._pending[:end])
        del self._pending[:end]
        text = data.decode("utf-8", "surrogateescape")
        clean = self.lines(text)
        return data if clean is text else clean.encode("utf-8", "surrogateescape")

    def _end_of_piece(self) -> int:
        """Where to part a line that is too long to hold, so that no secret is parted."""
        end = len(self._pending) - _HELD_BACK
        record = max(self._pending.rfind(each, end // 2) for each in (b"\0", b"\r"))
        if record >= 0:
            return record + 1
        # In Latin-1, offsets in the text are offsets in the bytes.
        known = [each.encode("utf-8", "surrogateescape").decode("latin-1") for each in self._known]
        free_from = 0
        for start, stop in find_secrets(self._pending.decode("latin-1"), known):
            if stop <= end:
                free_from = stop
            elif start < end // 2:  # the middle of so long a secret need not be held
                del self._pending[start + _LEAD : end]
                return 0
            else:
                return min(end, max(free_from, start - _LEAD))
        return end


def redacted_word(word: str, known: Iterable[str]) -> str:
    return StreamRedactor(known).lines(word)
