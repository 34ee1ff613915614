"""Recognises the body of a PEM private key, which no single line gives away.

Only the base64 is replaced, so a stream keeps its number of records, and a line keeps whatever a
tool put around it: a diff's sign, a search's path and line number. What is masked depends on the
lines alone, never on how they were batched.
"""

import re

from engine.redaction.escapes import strip_escapes

REDACTED = "[REDACTED]"

_MARKER = "PRIVATE KEY"
_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----"
# A whole key in one line, its breaks turned into spaces or written as \n.
_INLINE_REST = r"(?:[A-Za-z0-9+/= ]|\\++[nr/])*+"
_INLINE = rf"({_BEGIN})(?:\\++[nr]|[ \t\r]){{0,8}}+[A-Za-z0-9+/]{{16}}{_INLINE_REST}"
# The same, where something stands between the header and the body: DEK-Info, or quotes.
_INLINE_LATER = rf"(?:(?<![A-Za-z0-9+/\\])|(?<=\\n))[A-Za-z0-9+/]{{60}}{_INLINE_REST}"
# A sign in the first column belongs to a diff, and has to stay for the diff to be read.
_BASE64 = r"(?!^\+)[A-Za-z0-9+/]++={0,4}"

_BODY_WIDTH = 60  # PEM wraps at 64 and OpenSSH at 70; a git hash has 40
_BARE_WIDTH = 16  # enough, on a line that holds nothing else
_SHORTEST_LINE = 4  # one group of base64
_PATIENCE = 5  # lines that may stand between the header and the body, such as DEK-Info


class KeyMask:
    """Follows one stream of lines, in order."""

    def __init__(self) -> None:
        self.masked = False
        self._patience = 0
        self._body_column: int | None = None  # where the body began, if the last line was of it

    def text(self, text: str, delimiter: str = "\n") -> str:
        if not self._patience and _MARKER not in text:
            return text
        parts = re.split(f"([\\n{re.escape(delimiter)}])", text)
        # Nothing follows a final delimiter: that is no line, and must not use up patience.
        for index in range(0, len(parts) - (parts[-1] == ""), 2):
            if self._patience or _MARKER in parts[index]:
                parts[index] = self._line(parts[index])
        return "".join(parts)

    def data(self, data: bytes, delimiter: bytes = b"\n") -> bytes:
        # Every byte of every run passes here, and rfind is twice as fast as `in`.
        if not self._patience and data.rfind(b"PRIVATE KEY") < 0:
            return data
        text = self.text(data.decode("utf-8", "surrogateescape"), delimiter.decode())
        return text.encode("utf-8", "surrogateescape")

    def _line(self, line: str) -> str:
        plain = strip_escapes(line)
        if header := re.search(_BEGIN, plain):
            # One key may end on the line where the next begins.
            before = plain[: header.start()]
            before = self._body(before) if self._patience else before
            key = re.sub(_INLINE, rf"\1{REDACTED}", plain[header.start() :])
            masked = before + re.sub(_INLINE_LATER, REDACTED, key)
            self._patience = _PATIENCE if plain.rfind("-----END") < plain.rfind("-----BEGIN") else 0
            self._body_column = None
        elif self._patience:
            masked = self._body(plain)
        else:
            return line
        if masked == plain:
            return line
        self.masked = True
        return masked

    def _body(self, line: str) -> str:
        content, end, rest = line.partition("-----END")
        runs = list(re.finditer(_BASE64, content))
        body = [run for run in runs if len(run[0]) >= _BODY_WIDTH]
        full_width = bool(body)
        if not body and (last := self._aligned(runs) or _last_run(content)):
            alone = not content[: last.start()].strip(" \t+-\"'")
            full_width = alone and len(last[0]) >= _BARE_WIDTH
            # A key's last line may be as short as it likes.
            if full_width or self._body_column is not None:
                body = [last]
                # A longer prefix may stand in the body's column, and have pushed it to the end.
                pushed = _last_run(content)
                if pushed and pushed.start() > last.start() and len(pushed[0]) >= _SHORTEST_LINE:
                    body.append(pushed)
        self._body_column = body[0].start() if full_width else None
        self._patience = 0 if end else _PATIENCE if body else self._patience - 1
        pieces, position = [], 0
        for run in body:
            pieces += [content[position : run.start()], REDACTED]
            position = run.end()
        return "".join([*pieces, content[position:], end, rest])

    def _aligned(self, runs: list[re.Match[str]]) -> re.Match[str] | None:
        """The run that stands under the line before, as it does in a log that wraps each line."""
        return next((run for run in runs if run.start() == self._body_column), None)


def _last_run(line: str) -> re.Match[str] | None:
    """The base64 that ends a line, quotes and written line breaks aside."""
    trimmed = line.rstrip("\"', \t\r").removesuffix("\\n").removesuffix("\\r")
    runs = list(re.finditer(_BASE64, trimmed))
    return runs[-1] if runs and runs[-1].end() == len(trimmed) else None
