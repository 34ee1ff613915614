"""Redacts a line of JSON as its reader will see it: decoded, and each value under its key.

Patterns on the raw text would miss a secret behind an escape, and may take a quote for their own.
Only the strings that change are written again.
"""

import re
from collections.abc import Iterable

import orjson

from engine.redaction.escapes import strip_escapes
from engine.redaction.secrets import Redactor, governing_key, is_secret_name

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = rf"({_STRING})(\s*+:)?|[{{\[\]}}]"

_KEY_OF_TEXT = r'"([^"\\]*+)"\s*+:\s*+["\[{]'


def may_hide_a_secret(text: str, redactor: Redactor) -> bool:
    """A quick look at one line or many, since `redacted_json` is slow."""
    if any(map(is_secret_name, set(re.findall(_KEY_OF_TEXT, text)))):
        return True
    unescaped = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    plain = strip_escapes(unescaped.replace("\\/", "/"))
    return plain != text and redactor.patterns(plain) != plain


def redacted_json(line: str, known: Iterable[str]) -> str | None:
    """None if it is not an object or an array."""
    if (shape := _shape(line)) is None:
        return None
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
            key = governing_key(outer[-1], text) if colon else key
            if clean != strip_escapes(text):
                return orjson.dumps(clean).decode() + colon
        return token[0]

    clean = re.sub(_TOKEN, replace, line)
    # The raw text still shows what spans two strings, as in ["Authorization", "Bearer …"].
    cleaner = redactor.patterns(clean)
    # A known secret goes even if it is a number, or a whole document.
    return cleaner if cleaner == clean or _shape(cleaner) == shape else redactor.known(clean)


def _shape(line: str) -> str | None:
    """An object or an array, without its strings."""
    try:
        value = orjson.loads(line.removeprefix("\ufeff"))
    except orjson.JSONDecodeError:
        return None
    return re.sub(_STRING, '""', line) if isinstance(value, dict | list) else None
