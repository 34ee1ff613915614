"""Redacts a line of JSON as its reader will see it: decoded, and each value under its key.

Patterns on the raw text would miss a secret behind an escape, and may take a quote for their own.
Only the strings that change are written again.
"""

import re
from bisect import bisect
from collections.abc import Collection, Iterator

import orjson

from engine.redaction.escapes import strip_escapes
from engine.redaction.names import is_secret_under
from engine.redaction.search import find_secrets
from engine.redaction.secrets import Redactor, governing_key, key_of
from engine.redaction.spans import REDACTED

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = rf"({_STRING})(\s*+:)?|[{{\[\]}}]"


def redacted_json(line: str, known: Collection[str]) -> str | None:
    """None if it is not an object or an array."""
    if (document := _container(line)) is None:
        return None
    named = dict(_named_beside(document)) if "alue" in line else {}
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
            clean = (
                redactor.clean_name(text) if colon else redactor.clean(text, named.get(text, key))
            )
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


def _named_beside(document: object) -> Iterator[tuple[str, str]]:
    """Each string that the name in a field beside it makes a secret, with that name."""
    waiting = [document]
    while waiting:
        if isinstance(each := waiting.pop(), list):
            waiting += each
        elif isinstance(each, dict):
            waiting += each.values()
            for field, value in each.items():
                name = str(key_of(field, each))
                if name != field and isinstance(value, str) and is_secret_under(name, value):
                    yield value, name


def _container(line: str) -> object:
    """None unless the line is an object or an array."""
    try:
        document = orjson.loads(line.removeprefix("\ufeff"))
    except orjson.JSONDecodeError:
        return None
    return document if isinstance(document, dict | list) else None
