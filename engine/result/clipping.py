"""Cuts text to a size in an envelope's own measure: bytes of JSON, escapes included."""

import json
from bisect import bisect_right

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def compact_json(value: object) -> bytes:
    """The JSON that envelopes are measured and written in. Importing orjson would cost more."""
    return _encode(value).encode()


ELLIPSIS = "…"
NAME_BYTES = 64


def escape_undecodable(text: str) -> str:
    """Write each byte that was not UTF-8 as \\xNN, and any other lone surrogate as \\uNNNN."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.translate(_SURROGATES)
    return text


class _Surrogates(dict[int, str]):
    def __missing__(self, point: int) -> str:
        if 0xDC80 <= point <= 0xDCFF:
            return f"\\x{point - 0xDC00:02x}"
        return f"\\u{point:04x}" if 0xD800 <= point <= 0xDFFF else chr(point)


_SURROGATES = _Surrogates()


def json_bytes(text: str) -> int:
    return len(compact_json(text)) - 2


def clip(text: str, limit: int, keep: str = "first") -> str:
    """`text`, or as much of one end of it as fits in `limit` bytes with an ellipsis."""
    if len(text) <= limit and json_bytes(text) <= limit:
        return text

    def cut(length: int) -> str:
        if keep == "first":
            return text[:length] + ELLIPSIS
        return ELLIPSIS + text[len(text) - length :]

    lengths = range(1, min(len(text), limit))
    return cut(bisect_right(lengths, limit, key=lambda length: json_bytes(cut(length))))
