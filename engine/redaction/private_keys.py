"""Recognises the body of a PEM private key, which no single line gives away.

Only the base64 is a secret, so a line keeps whatever a tool put around it: a diff's sign, a
search's path and line number.
"""

import re

from engine.hints import holds
from engine.redaction.spans import Span

_MARKER = "PRIVATE KEY"

_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----"
# A whole key in one line, its breaks turned into spaces or written as \n.
_INLINE_REST = r"(?:[A-Za-z0-9+/= ]|\\++[nr/])*+"
_INLINE = rf"{_BEGIN}((?:\\++[nr]|[ \t\r]){{0,8}}+[A-Za-z0-9+/]{{16}}{_INLINE_REST})"
# The same, where something stands between the header and the body: DEK-Info, or quotes.
_INLINE_LATER = rf"(?:(?<![A-Za-z0-9+/\\])|(?<=\\n))[A-Za-z0-9+/]{{60}}{_INLINE_REST}"
# A sign in the first column belongs to a diff, and has to stay for the diff to be read.
_BASE64 = r"(?!^\+)[A-Za-z0-9+/]++={0,4}"
# What follows a path or a name, and never a line of a key.
_CONTINUED = r"[._-]\w|[:\0(]"

_BODY_WIDTH = 60  # PEM wraps at 64 and OpenSSH at 70; a git hash has 40
_BARE_WIDTH = 16  # enough, on a line that holds nothing else
_SHORTEST_LINE = 4  # one group of base64
_PATIENCE = 5  # lines that may stand between the header and the body, such as DEK-Info


class PrivateKey:
    """Follows one stream of lines, in order. A line ends at any of `delimiters`."""

    def __init__(self, delimiters: str) -> None:
        self._lines = rf"(?!\Z)([^{delimiters}]*+)[{delimiters}]?"
        self._patience = 0
        self._body_column: int | None = None  # where the body began, if the last line was of it

    @property
    def is_open(self) -> bool:
        return self._patience > 0

    def secrets(self, text: str) -> list[Span]:
        lines = re.finditer(self._lines, text) if self.is_open or holds(text, _MARKER) else ()
        found = ((line.start(), self._in_line(line[1])) for line in lines)
        return [(at + start, at + end) for at, spans in found for start, end in spans]

    def _in_line(self, line: str) -> list[Span]:
        if not (header := _MARKER in line and re.search(_BEGIN, line)):
            return self._body(line) if self.is_open else []
        # One key may end on the line where the next begins.
        spans = self._body(line[: header.start()]) if self._body_column is not None else []
        spans += (key.span(1) for key in re.compile(_INLINE).finditer(line, header.start()))
        later = re.compile(_INLINE_LATER).finditer(line, header.start())
        spans += (key.span() for key in later if not _is_path(key[0]))
        self._patience = _PATIENCE if line.rfind("-----END") < line.rfind("-----BEGIN") else 0
        self._body_column = None
        return spans

    def _body(self, line: str) -> list[Span]:
        content, end, _ = line.partition("-----END")
        runs = [run for run in re.finditer(_BASE64, content) if self._may_be_body(run)]
        body = [run for run in runs if len(run[0]) >= _BODY_WIDTH]
        full_width = bool(body)
        final = _final_run(content, runs)
        if not body and (last := self._aligned(runs) or final):
            alone = not content[: last.start()].strip(" \t+-\"'")
            full_width = alone and len(last[0]) >= _BARE_WIDTH
            # A key's last line may be as short as it likes.
            if full_width or self._body_column is not None:
                body = [last]
                # A longer prefix may stand in the body's column, and have pushed it to the end.
                if final and final.start() > last.start() and len(final[0]) >= _SHORTEST_LINE:
                    body.append(final)
        self._body_column = body[0].start() if full_width else None
        self._patience = 0 if end else _PATIENCE if body else self._patience - 1
        return [run.span() for run in body]

    def _may_be_body(self, run: re.Match[str]) -> bool:
        if re.compile(_CONTINUED).match(run.string, run.end()):
            return False
        return run.start() == self._body_column or not _is_path(run[0])

    def _aligned(self, runs: list[re.Match[str]]) -> re.Match[str] | None:
        """The run that stands under the line before, as it does in a log that wraps each line."""
        return next((run for run in runs if run.start() == self._body_column), None)


def _is_path(run: str) -> bool:
    """A path is mostly lower-case words. Of random base64, they make up about a seventh."""
    in_words = sum(map(len, re.findall("[A-Z]?[a-z]{3,}+/?", run)))
    return "/" in run and len(run) >= _BARE_WIDTH and in_words > 0.75 * len(run)


def _final_run(line: str, runs: list[re.Match[str]]) -> re.Match[str] | None:
    """The base64 that ends a line, quotes and written line breaks aside."""
    trimmed = line.rstrip("\"', \t\r").removesuffix("\\n").removesuffix("\\r")
    return runs[-1] if runs and runs[-1].end() == len(trimmed) else None
