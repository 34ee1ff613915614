"""Finds, without decoding them, the lines of JSON that may hold a secret."""

import re
from collections.abc import Collection

from engine.redaction.escapes import strip_escapes
from engine.redaction.named_values import secret_names
from engine.redaction.secrets import Redactor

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
