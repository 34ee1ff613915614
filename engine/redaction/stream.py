"""Redacts a stream of bytes as it arrives.

Invariants: the number of lines never changes; a line with no secret keeps its bytes; any split of
the same bytes gives the same lines; and memory is bounded, whatever arrives.
"""

import re
from collections.abc import Iterable
from operator import ne

from engine.line_buffer import LineBuffer
from engine.redaction.escapes import strip_escapes
from engine.redaction.known import KnownSecrets
from engine.redaction.secrets import Search
from engine.redaction.spans import new_spans, replaced

LONGEST_LINE = 2**20  # a longer one is redacted in pieces
_HELD_BACK = 16_384  # of such a line, so that a secret which has only begun is seen whole
_LEAD = 512  # what a rule may need in front of a secret to know it


class StreamRedactor:
    """Takes every secret out of one stream of UTF-8. `count` is the number of lines it changed.

    The streams of one run should be given the same KnownSecrets.
    """

    def __init__(self, known: Iterable[str] | KnownSecrets = ()) -> None:
        self.count = 0
        self._search = Search(known)
        self._buffer = LineBuffer()
        self._counted = False  # whether an earlier piece of the unfinished line was changed

    def feed(self, data: bytes) -> bytes:
        """The lines that `data` completes, redacted, less a last one that awaits its name."""
        taken, held = [], self._buffer.unfinished
        while data:
            room = max(LONGEST_LINE - len(held), 1)
            whole, data = self._buffer.feed(data[:room]), data[room:]
            if whole:
                decided = decided_end(whole)
                held[:0] = whole[decided:]
                taken.append(self._redacted(whole[:decided]))
            elif len(held) >= LONGEST_LINE:
                taken.append(self._redacted(self._buffer.take(self._piece_end(held))))
        return b"".join(taken)

    def finish(self) -> bytes:
        """All that is still held."""
        return self._redacted(self._buffer.take())

    def unfinished(self) -> bytes:
        """The line that has begun, redacted, and without an ending that may become a secret."""
        held = self._buffer.unfinished
        if self._search.is_open or len(held) > _HELD_BACK or b"\n" in held:
            return b""
        known = list(self._search.known)
        text = redacted_word(strip_escapes(held.decode("utf-8", "surrogateescape")), known)
        starts = ((text.rfind(secret[:4]), secret) for secret in known)
        begun = [at for at, secret in starts if at >= 0 and secret.startswith(text[at:])]
        word = "" if text[-1:].isspace() else "".join(text.split()[-1:])
        if "://" in word or (len(word) >= 8 and any(map(str.isdigit, word))):
            begun.append(len(text) - len(word))
        return (text[: min(begun)] + "…" if begun else text).encode("utf-8", "surrogateescape")

    def lines(self, text: str) -> str:
        """For a caller that has all the lines at once."""
        search, plain = self._search, strip_escapes(text)
        clean = _with_escapes(text, plain, search.clean(plain)[0])
        if plain is not text and ("\x9d" in clean or re.search(r"\x1b[\]PX^_]", clean)):
            clean = search.clean(clean, is_next=False)[0]  # in a link or a title
        if clean == text:
            self._counted &= "\n" not in text
            return text
        changed = list(map(ne, text.split("\n"), clean.split("\n")))
        changed[0] |= self._counted
        self.count += sum(changed) - self._counted
        self._counted = changed[-1]
        return clean

    def _redacted(self, data: bytes) -> bytes:
        clean = self.lines(text := data.decode("utf-8", "surrogateescape"))
        return data if clean is text else clean.encode("utf-8", "surrogateescape")

    def _piece_end(self, held: bytearray) -> int:
        """Where to part a line that is too long to hold, so that no secret is parted."""
        end = len(held) - _HELD_BACK
        record = max(held.rfind(each, end // 2) for each in (b"\0", b"\r"))
        if record >= 0:
            return record + 1
        # In Latin-1, offsets in the text are offsets in the bytes.
        known = (each.encode("utf-8", "surrogateescape") for each in self._search.known)
        search, free_from = Search(each.decode("latin-1") for each in known), 0
        for start, stop in search.within_lines(held.decode("latin-1")):
            if stop <= end:
                free_from = stop
            elif start < end // 2:  # the middle of so long a secret need not be held
                del held[start + _LEAD : end]
                return 0
            else:
                return min(end, max(free_from, start - _LEAD))
        return end


class StreamMask:
    """Takes out of one stream only the secrets that other lines give away. `masked` says if any.

    A companion may drop those other lines, and then nothing would show what the value is.
    """

    def __init__(self, known: Iterable[str] | KnownSecrets = ()) -> None:
        self.masked = False
        self._search = Search(known)

    def text(self, text: str, delimiter: str = "\n") -> str:
        """`text` is the next whole records."""
        plain = strip_escapes(text)
        near, far = self._search.take(plain.replace(delimiter, "\n"))
        if not (far := new_spans(plain, far)):
            return text
        # The mask may cover the name of another secret on the line, so that one goes now too.
        lines = {plain.rfind("\n", 0, start) for start, _ in far} if near else set()
        beside = [span for span in near if plain.rfind("\n", 0, span[0]) in lines]
        self.masked = True
        return _with_escapes(text, plain, replaced(plain, new_spans(plain, far + beside)))

    def data(self, data: bytes, delimiter: bytes = b"\n") -> bytes:
        clean = self.text(text := data.decode("utf-8", "surrogateescape"), delimiter.decode())
        return data if clean is text else clean.encode("utf-8", "surrogateescape")


def redacted_word(word: str, known: Iterable[str]) -> str:
    """A text that is no part of a stream, without its secrets."""
    return StreamRedactor(known).lines(word)


def decided_end(data: bytes) -> int:
    """The end of these lines, or the start of the last if the next may give its secret away."""
    end = len(data)
    start = data.rfind(b"\n", 0, end - 1) + 1
    if data.find(b"alue", start, end) < 0:
        return end
    from engine.redaction.multiline import awaits_its_name

    return start if awaits_its_name(data[start : end - 1].decode("utf-8", "replace")) else end


def _with_escapes(text: str, plain: str, clean: str) -> str:
    """Colour codes can split a secret, so only a line that held none gets them back."""
    if plain is text or clean == plain:
        return text if clean == plain else clean
    lines = zip(text.split("\n"), plain.split("\n"), clean.split("\n"), strict=True)
    return "\n".join([line if bare == safe else safe for line, bare, safe in lines])
