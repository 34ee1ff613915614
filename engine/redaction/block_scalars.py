"""Recognises the value of a YAML block scalar, which stands on the lines below its secret name."""

import re

from engine.redaction.names import KEY, is_key, kind_of
from engine.redaction.spans import Span

INDICATORS = (": |", ": >")

# A search's path and line number, a numbered listing, a CI runner's time, or a container's name.
PREFIX = (
    r"(?:(?:[^\0]*+\0|\S*?[:-])??(?P<number>\d{1,9}+)[\0:-](?!\d)| *+\d++\t"
    r"|\d{4}-\d\d-\d\dT\S++ |[\w.-]++ ++\| )?"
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
        self._needs_a_key = False  # the name leaves doubt, so the first line decides

    def secrets(self, line: str) -> list[Span]:
        if self.is_open:
            spans = self._value(line)
            if self.is_open:
                return spans
        if len(line) <= LONGEST_HEADER and any(each in line for each in INDICATORS):
            self._open(line)
        return []

    def _open(self, line: str) -> None:
        header = re.fullmatch(PREFIX + _MARGIN + _HEADER, line)
        if header and (kind := kind_of(header["name"])):
            self.is_open = True
            self._depth = len(header["margin"])
            self._has_prefix = header.start("margin") > 0
            self._number = int(header["number"]) if header["number"] else None
            self._needs_a_key = kind == KEY

    def _value(self, line: str) -> list[Span]:
        start = 0
        if self._has_prefix and (prefix := re.match(PREFIX, line[:LONGEST_HEADER])):
            start = prefix.end()
            if self._number is not None:
                self._number += 1
                if prefix["number"] != str(self._number):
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
