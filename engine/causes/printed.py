"""Turns a raw line into what a person would have read, and shortens one that is too long.

Invariant: a line is redacted whole before it is cut, since half a secret is not recognized.
"""

import re

from engine.causes.signs import first_sign_at
from engine.redaction.escapes import strip_escapes
from engine.result.clipping import ELLIPSIS, redacted, shorten

_LATE = 110  # characters
# A move to the first column that text follows, which is how Node's programs draw a frame.
_BACK_TO_THE_START = rb"\x1b\[[01]?G(?=(?:\x1b\[[\d;?]*+[A-FH-Za-z])*+[^\x1b\r\n])"
# A CR before what can only go on with a sentence or a path. It came from a file with CRLF.
_INSIDE_A_MESSAGE = r"\r(?<=\S\r)(?=[:,;)\]'\"`’”]|[./]\w| [a-z(])"
_LONGEST_FRAME = 1000
# GitHub Actions and Azure Pipelines, GitLab, Jenkins. A program's own timestamps stay.
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_RUNNER_TIMESTAMP = (
    rf"\ufeff?{_TIME}\.\d{{7}}Z ?|{_TIME}\.\d{{6}}Z \d\d[OE][+ ]|\[{_TIME}\.\d{{3}}Z\] ?"
)


def as_frames(raw: bytes | bytearray) -> str:
    """Text without escapes, in which CR parts the frames that were drawn over each other.

    A CR inside a message, as in `sh: ls\\r: not found`, is written as `\\r`.
    """
    if b"\x1b" in raw:
        raw = re.sub(_BACK_TO_THE_START, b"\r", raw)
    text = raw.decode("utf-8", "surrogateescape")
    return strip_escapes(re.sub(_INSIDE_A_MESSAGE, _spelled_out, text) if "\r" in text else text)


def _spelled_out(found: re.Match[str]) -> str:
    """`\\r` for a CR inside a message. Frames that start alike are progress all the same."""
    text, at = found.string, found.start()
    before = text[max(at - _LONGEST_FRAME, 0) : at].rpartition("\n")[2].rpartition("\r")[2]
    return "\r" if strip_escapes(before)[:1] in ("", text[at + 1]) else "\\r"


def as_printed(raw: bytes) -> str:
    """One line without escapes, a CI runner's timestamp, or frames that were drawn over."""
    text = as_frames(raw)
    if "T" in text[10:12] and (stamp := re.match(_RUNNER_TIMESTAMP, text)):
        text = text[stamp.end() :]
    return _last_frame(text)


def all_as_printed(lines: bytes | bytearray) -> list[str]:
    """The same for each LF-ended line, and faster than one at a time."""
    text = "\n" + as_frames(lines)
    texts = re.sub(f"\n(?:{_RUNNER_TIMESTAMP})", "\n", text).replace("\r\n", "\n").split("\n")[1:-1]
    return list(map(_last_frame, texts)) if "\r" in text else texts


def visible(output: bytes | bytearray) -> bytes:
    """Whole output, without escapes or the frames that a later one was drawn over."""
    text = as_frames(output)
    if "\r" in text:
        text = re.sub(r"(?m)^[^\n]*\r(?=[^\r\n])", "", text)
    return text.encode("utf-8", "surrogateescape")


def last_frame(raw: bytes) -> str:
    """A line as it is, escapes and all, unless it was drawn over."""
    if (b"\r" in raw or b"\x1b" in raw) and "\r" in (text := as_frames(raw)):
        return _last_frame(text)
    return raw.decode("utf-8", "surrogateescape")


def _last_frame(text: str) -> str:
    return next(filter(str.strip, reversed(text.split("\r"))), "") if "\r" in text else text


def from_its_sign(text: str) -> str:
    """Less its start, if the sign of an error comes too late for a quotation to reach it."""
    if len(text) < _LATE or (first_sign_at(text) or 0) < _LATE:
        return text
    text = redacted(text)
    start = (first_sign_at(text) or 0) - _LATE // 3
    return ELLIPSIS + text[start:] if start > 0 else text


def shortened(text: str, most: int) -> str:
    """At most `most` characters: the start, the part around a sign of an error, and the end."""
    if len(text) <= most:
        return text
    text = redacted(text)
    return shorten(text, most, keep_end=True, around=first_sign_at(text) or 0)
