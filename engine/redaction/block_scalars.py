"""Recognises the value of a YAML block scalar, which stands on the lines below its secret name."""

import re

from engine.redaction.names import KEY, is_key, kind_of
from engine.redaction.spans import Span

INDICATORS = (": |", ": >")

# A search's path and line number, a numbered listing, a CI runner's time, a container's name, a
# search's path alone, a log's level, pytest's mark, or a sign of `diff` without -u.
PREFIX = (
    r"(?:(?:[^\0]*+\0|\S*?[:-])??(?P<number>\d{1,9}+)[\0:-](?!\d)| *+\d++\t"
    r"|\d{4}-\d\d-\d\dT\S++ |[\w.-]++ ++\| "
    r"|(?P<path>[^\s:]{1,256}?\.ya?ml)[:-]|\[[A-Z]{4,7}+\] |E(?=   )|[!<>] )?"
)
_MARGIN = r"(?P<margin>[+-]?[ \t]*+(?:- ++)*+)"
_HEADER = r"""["']?(?P<name>[\w.-]++)["']?: [|>][+\-\d]{0,2}+[ \t\r]*+(?:#.*)?"""
LONGEST_HEADER = 1024


class BlockScalar:
    """Follows one stream of lines, in order. The value is every line indented past its name."""

    def __init__(self) -> None:
        self.is_open = False
        self._depth = 0
        self._has_prefix = False
        self._number: int | None = None  # of the last line, where a search numbers them
        self._path: str | None = None  # where a search gives no more than that
        self._needs_a_key = False  # the name leaves doubt, so the first line decides

    def secrets(self, line: str) -> list[Span]:
        if self.is_open:
            spans = self._value(line)
            if self.is_open:
                return spans
        if len(line) <= LONGEST_HEADER and any(each in line for each in INDICATORS):
            self.open(line)
        return []

    def open(self, line: str, name: str = "") -> None:
        """If the line is a header, and a secret's. `name` counts in place of its own."""
        header = re.fullmatch(PREFIX + _MARGIN + _HEADER, line)
        if header and (kind := kind_of(name or header["name"])):
            self.is_open = True
            self._depth = len(header["margin"])
            self._has_prefix = header.start("margin") > 0
            self._number = int(header["number"]) if header["number"] else None
            self._path = header["path"]
            self._needs_a_key = kind == KEY

    def _value(self, line: str) -> list[Span]:
        start = 0
        if self._has_prefix and (prefix := re.match(PREFIX, line[:LONGEST_HEADER])):
            start = prefix.end()
            if self._number is not None:
                self._number += 1
            is_next = self._number is None or prefix["number"] == str(self._number)
            if not is_next or prefix["path"] != self._path:
                self.is_open = False
                return []
        # A name in the first column has no diff's sign before it, so neither has its value.
        signs = ("+", "-") if self._depth else ()
        value = line[start + line.startswith(signs, start) :].lstrip(" \t")
        column, value = len(line) - len(value), value.rstrip()
        if not value:
            return []
        self.is_open = column - start > self._depth and (not self._needs_a_key or is_key(value))
        self._needs_a_key = False
        return [(column, column + len(value))]
