"""Shortens text, to a number of characters or of bytes. No other module does.

The rule: the start stays, then any part that must, then the end if it is asked for, since that
often says what went wrong. An ellipsis stands at each cut, and counts towards the size. Text that
may hold a secret is redacted before it is cut, since half a secret is not recognized.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Literal

from engine.result.scope import current_scope

ELLIPSIS = "…"
NAME_BYTES = 64
SECRET_CHARACTERS = 4096  # how far past a cut a secret is looked for

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def compact_json(value: object) -> bytes:
    """The JSON that envelopes are measured and written in. Importing orjson would cost more."""
    return _encode(value).encode()


def escape_undecodable(text: str) -> str:
    """Write each byte that was not UTF-8 as \\xNN, and any other lone surrogate as \\uNNNN."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", _escaped_surrogate, text)
    return text


def _escaped_surrogate(found: re.Match[str]) -> str:
    point = ord(found[0])
    return f"\\x{point - 0xDC00:02x}" if 0xDC80 <= point <= 0xDCFF else f"\\u{point:04x}"


def json_bytes(text: str) -> int:
    return len(compact_json(text)) - 2


def line_bytes(line: str) -> int:
    """With its newline."""
    return len(line.encode()) + 1


def shorten(text: str, most: int, *, keep_end: bool = False, around: int = 0) -> str:
    """`text`, or `most` characters of it. With `keep_end`, the part at index `around` stays too."""
    if len(text) <= most:
        return text
    quarter = most // 4
    if not keep_end:
        return text[: most - 1] + ELLIPSIS
    if around < 2 * quarter:
        return text[: most - quarter - 1] + ELLIPSIS + text[len(text) - quarter :]
    start = around - quarter // 2
    if len(text) - start < most - quarter:
        return text[:quarter] + ELLIPSIS + text[-(most - quarter - 1) :]
    middle = text[start : start + most - quarter - quarter // 2 - 2]
    return ELLIPSIS.join((text[:quarter], middle, text[-(quarter // 2) :]))


def shorten_output(text: str, most: int, *, keep_end: bool = False) -> str:
    """The same for a command's own text, which has not been redacted yet."""
    if len(text) <= most:
        return text
    if keep_end or len(text) <= most + SECRET_CHARACTERS:
        return shorten(redacted(text), most, keep_end=keep_end)
    return redacted(text[: most + SECRET_CHARACTERS])[: most - 1] + ELLIPSIS


def redacted(text: str) -> str:
    """Without the secrets that its own words, or the current run's environment, give away."""
    from engine.redaction.secrets import Redactor  # most callers only measure and cut

    return Redactor(current_scope().secrets).clean(text)


def clip(text: str, limit: int, keep: Literal["first", "last", "both"] = "first") -> str:
    """`text`, or what fits in `limit` bytes of JSON, escapes included, of the ends in `keep`."""
    if keep == "both":
        end = clip(text, limit // 3, keep="last")
        return clip(text, limit - json_bytes(end))[:-1] + end
    if len(text) <= limit and json_bytes(text) <= limit:
        return text

    def cut(length: int) -> str:
        if keep == "first":
            return text[:length] + ELLIPSIS
        return ELLIPSIS + text[len(text) - length :]

    lengths = range(1, min(len(text), limit))
    return cut(bisect_right(lengths, limit, key=lambda length: json_bytes(cut(length))))


def counted(count: int, noun: str) -> str:
    """The number with its noun, as in "1 file" and "2,000 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def gap_for(lines: Iterable[str]) -> list[str]:
    """The one line that stands for these where they are left out, or none if there are none.

    It gives their number, in which an earlier gap among them counts for the lines behind it.
    """
    return gap_of(sum(map(lines_behind, lines)))


def append_bounded(lines: list[str], line: str, most: int = 800) -> None:
    """Append `line`, and keep the list to `most` lines: a gap takes the place of its middle.

    At least the first half of `most` and the last quarter stay.
    """
    lines.append(line)
    if len(lines) > most:
        middle = slice(most // 2, most * 3 // 4 + 1)
        lines[middle] = gap_for(lines[middle])


def gap_of(count: int) -> list[str]:
    return [f"… {counted(count, 'line')} left out …"] if count else []


def lines_behind(line: str) -> int:
    gap = line.endswith("…") and re.fullmatch(r" *… ([\d,]+) lines? left out …", line)
    return int(gap[1].replace(",", "")) if gap else 1
