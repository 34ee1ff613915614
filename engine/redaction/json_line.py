"""Redacts a line of JSON as its reader will see it: decoded, and each value under its key.

Patterns on the raw text would miss a secret behind an escape, and may take a quote for their own.
Only the strings that change are written again.
"""

import re
from bisect import bisect
from collections.abc import Collection

import orjson

from engine.redaction.escapes import strip_escapes
from engine.redaction.named_values import secret_names
from engine.redaction.search import find_secrets
from engine.redaction.secrets import Redactor, governing_key
from engine.redaction.spans import REDACTED

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = rf"({_STRING})(\s*+:)?|[{{\[\]}}]"
_OPENS_JSON = r'\n\ufeff?[ \t]*+[{\[][ \t{\[]*+(?:"|[^\n"]{0,32}+(?<=[, ])")'
# A NUL ends a line for every rule, yet keeps the lines of the two readings in step.
_ESCAPES = (("\\n", "\0"), ("\\r", "\r"), ("\\t", "\t"), ('\\"', '"'), ("\\/", "/"))


def suspect_lines(text: str, known: Collection[str]) -> set[int]:
    """The indexes of the lines that are worth decoding, since `redacted_json` is slow."""
    if '"' not in text or not re.search(_OPENS_JSON, "\n" + text):
        return set()
    seen = _unescaped(text) if "\\" in text else text
    suspects, line, position = set(), 0, 0
    for _, end, _ in secret_names(seen):
        line, position = line + seen.count("\n", position, end), end
        suspects.add(line)
    if seen != text:
        seen = strip_escapes(seen)
        clean = Redactor(known).clean(seen)
        if clean != seen:
            pairs = enumerate(zip(seen.split("\n"), clean.split("\n"), strict=True))
            suspects.update(index for index, (before, after) in pairs if before != after)
    return suspects


def _unescaped(text: str) -> str:
    """Near enough to what a reader sees."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)).replace("\n", "\0")

    parts = text.split("\\\\")
    for escape, meaning in _ESCAPES:
        parts = [part.replace(escape, meaning) for part in parts]
    return "\\".join(re.sub(r"\\u([0-9a-fA-F]{4})", character, part) for part in parts)


def redacted_json(line: str, known: Collection[str]) -> str | None:
    """None if it is not an object or an array."""
    if not _is_json(line):
        return None
    # The raw text also shows what takes two strings to see, as in ["Authorization", "Bearer …"].
    in_raw_text = find_secrets(line, ())
    starts = [start for start, _ in in_raw_text]
    redactor = Redactor(known)
    outer: list[str | None] = []  # the key that each open container stands under
    key: str | None = None

    def replace(token: re.Match[str]) -> str:
        nonlocal key
        if token[0] in ("{", "["):
            outer.append(key)
        elif token[0] in ("}", "]"):
            key = outer.pop()
        else:
            text, colon = orjson.loads(token[1]), token[2] or ""
            clean = redactor.clean_name(text) if colon else redactor.clean(text, key)
            first, last = (bisect(starts, edge) for edge in (token.start(), token.end(1) - 1))
            # Only the start of a string depends on the one before it.
            if first < last and in_raw_text[first][1] < token.end(1):
                clean = clean.replace(_decoded(line[slice(*in_raw_text[first])]), REDACTED)
            key = governing_key(outer[-1], text) if colon else key
            if clean != strip_escapes(text):
                return orjson.dumps(clean).decode() + colon
        return token[0]

    clean = re.sub(_TOKEN, replace, line)
    for secret in known:  # it goes even if it is a number, or a whole document
        clean = clean if secret in REDACTED else clean.replace(secret, REDACTED)
    return clean


def _decoded(part: str) -> str:
    """Part of a string of JSON. One that starts or ends inside an escape is left as it is."""
    try:
        return str(orjson.loads(f'"{part}"'))
    except orjson.JSONDecodeError:
        return part


def _is_json(line: str) -> bool:
    try:
        return isinstance(orjson.loads(line.removeprefix("\ufeff")), dict | list)
    except orjson.JSONDecodeError:
        return False
