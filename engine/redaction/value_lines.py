"""Recognises a value that is named on a line above it, as in a Kubernetes `env` list."""

import re
from collections.abc import Collection

from engine.redaction.block_scalars import LONGEST_HEADER, PREFIX, BlockScalar
from engine.redaction.escapes import strip_escapes
from engine.redaction.names import is_secret_under, kind_of
from engine.redaction.search import find_secrets
from engine.redaction.spans import REDACTED, Span, holds, replaced
from engine.redaction.values import is_placeholder

_NAMES = r"""["']?: ++["']?([\w./-]{1,128}+)["']?,?[ \t\r]*+(?:#[^\n]{0,256}+)?(?:\n|\Z)"""
# Each starts with plain letters, which `re` finds fast, and looks behind afterwards.
_NAME_LINES = {
    "ame": r"ame(?<=\b[Nn]ame)" + _NAMES,
    "ey": r"ey(?:(?<=\b[Kk]ey)|(?<=\bParameterKey))" + _NAMES,
}
_MARGIN = rf"{PREFIX}[+-]?[ \t]*+"
_FIELD = rf"""{_MARGIN}["']?(?:value|(?:Parameter)?Value)["']?: ++"""
_VALUE = r""""((?:[^"\\]|\\.)++)"|'((?:[^']|'')++)'|(?![|>"'{\[]|null\b|\S+,\s*$)(.*\S)"""
# What may stand between a name and its value.
_ASIDE = rf"""{_MARGIN}(?:#|["']?(?:[Tt]ype|[Dd]escription)["']?: )"""


class ValueLines:
    """Follows one stream of lines, in order. `name` is a secret's, while its entry goes on.

    An entry may have several values: a diff shows the old one and the new.
    """

    def __init__(self, known: Collection[str]) -> None:
        self.name = ""
        self._known = known
        self._scalar = BlockScalar()

    def text(self, text: str) -> str:
        """The same lines, without such values."""
        names = _secret_names(strip_escapes(text)) if ": " in text else {}
        if not text or not (self.name or names):
            return text
        lines = text.split("\n")
        for index in range(len(lines) - text.endswith("\n")):
            if self.name:
                plain = strip_escapes(lines[index])
                spans = self._secrets(plain)
                if any(plain[start:end] != REDACTED for start, end in spans):
                    lines[index] = replaced(plain, [*spans, *find_secrets(plain, self._known)])
            self.name = names.get(index, self.name)
        clean = "\n".join(lines)
        return text if clean == text else clean

    def _secrets(self, line: str) -> list[Span]:
        if self._scalar.is_open:
            spans = self._scalar.secrets(line)
            if self._scalar.is_open:
                return spans
        start = line[:LONGEST_HEADER]
        if not (field := re.match(_FIELD, start)):
            self.name = self.name if re.match(_ASIDE, start) else ""
            return []
        if not (found := re.compile(_VALUE).match(line, field.end())):
            self._scalar.open(start, self.name)
            return []
        group = found.lastindex or 0
        value = found[group]
        is_secret = not is_placeholder(value) and is_secret_under(self.name, value)
        return [found.span(group)] if is_secret else []


def _secret_names(text: str) -> dict[int, str]:
    """By the index of the line that gives each."""
    names = {}
    for hint, pattern in _NAME_LINES.items():
        index = position = 0
        for line in re.finditer(pattern, text) if holds(text, hint) else ():
            if kind_of(line[1]):
                index, position = index + text.count("\n", position, line.start()), line.start()
                names[index] = line[1]
    return names
