"""Recognises a value that is named on the line above it, as in a Kubernetes `env` list."""

import re
from collections.abc import Collection

from engine.redaction.block_scalars import LONGEST_HEADER, PREFIX
from engine.redaction.escapes import strip_escapes
from engine.redaction.names import is_secret_under, kind_of
from engine.redaction.search import find_secrets
from engine.redaction.spans import REDACTED, holds, replaced
from engine.redaction.values import is_placeholder

# It starts with plain letters, which `re` finds fast, and looks behind afterwards.
_NAME_LINE = r"""ame(?<=\b[Nn]ame)["']?: ++["']?([\w./-]{1,128}+)["']?,?[ \t\r]*+(?:\n|\Z)"""
_VALUE_LINE = (
    rf"""{PREFIX}[+-]?[ \t]*+["']?[Vv]alue["']?: ++"""
    r"""(?:"((?:[^"\\]|\\.)++)"|'((?:[^']|'')++)'|(?![|>"'{\[]|null\b|\S+,\s*$)(.*\S))"""
)


class ValueLines:
    """Follows one stream of lines, in order. `name` is a secret's, if the last line gave one."""

    def __init__(self, known: Collection[str]) -> None:
        self.name = ""
        self._known = known

    def text(self, text: str) -> str:
        """The same lines, without such values."""
        plain = strip_escapes(text)
        if not text or not (self.name or holds(plain, "ame")):
            return text
        names = {0: self.name} if self.name else {}  # by the index of the line that they name
        index = position = 0
        # Where no value stands, only the last line matters: it may name one that is yet to come.
        start = 0 if holds(plain, "alue") else plain.rfind("\n", 0, -1)
        for above in re.compile(_NAME_LINE).finditer(plain, start):
            if kind_of(above[1]):
                index, position = index + plain.count("\n", position, above.start()), above.start()
                names[index + 1] = above[1]
        if not names:
            return text
        lines = text.split("\n")
        count = len(lines) - text.endswith("\n")
        self.name = names.pop(count, "")
        for index, name in names.items():
            lines[index] = self._line(name, lines[index])
        clean = "\n".join(lines)
        return text if clean == text else clean

    def _line(self, name: str, line: str) -> str:
        plain = strip_escapes(line)
        if "alue" not in plain[:LONGEST_HEADER] or not (found := re.match(_VALUE_LINE, plain)):
            return line
        group = found.lastindex or 0
        value = found[group]
        if value == REDACTED or is_placeholder(value) or not is_secret_under(name, value):
            return line
        return replaced(plain, [found.span(group), *find_secrets(plain, self._known)])
