"""Finds the values whose name stands on another line, in indented YAML, JSON and XML.

Invariant: what is found depends on the lines alone, never on how they were batched, provided that
a batch does not end in a line that `awaits_its_name`.
"""

import re
from functools import cache
from typing import NamedTuple

from engine.hints import holds
from engine.redaction import values
from engine.redaction.escapes import strip_escapes
from engine.redaction.names import KEY, SECRET, Mentions, is_secret_under, kind_of
from engine.redaction.spans import Span

_LONGEST_HEADER = 1024
# A search's path and line number, a numbered listing, a CI runner's time, a container's name, a
# search's path alone, a log's level, git's blame, pytest's mark, or a sign of `diff` without -u.
_PREFIX = (
    r"(?:(?:[^\0\n]{0,256}+\0|\S{0,256}?[:-])??(?P<number>\d{1,9}+)[\0:-](?!\d)| *+\d++\t"
    r"|\d{4}-\d\d-\d\dT\S++ |[\w.-]++ ++\| |(?P<path>[^\s:]{1,256}?\.(?:ya?ml|json))[:-]"
    r"|\[[A-Z]{4,7}+\] |\^?[0-9a-f]{7,40}+ [^)]{1,256}+\) |E(?=   )|[!<>] )?"
)
_LINE = (
    r"(?P<indent>(?:\+|-(?! \S))?[ \t]*+)(?P<dashes>(?:- ++)*+)"
    r"""(?:["']?(?P<field>[\w.-]++)["']?:(?: ++|(?=\s*+$))|<(?P<tag>\w++)>"""
    r"""|\["(?P<index>\w++)"\]=>|(?P<string>string)\(\d++\) )?"""  # as PHP dumps an array
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>(?:[^']|'')*+)'"""
    r"|(?P<bare>(?(tag)[^<]*+|(?:[^\s#]++|(?<=\S)#|\s++(?=[^\s#]))*+)))"
)
# From a hint to the end of a line that may open an entry.
_OPENS = (
    r"""[\w./-]{0,64}+["']?(?::[ ]*+(?:[|>][+\-\d]{0,2}+|[\[{])?|,|</\w++>|\]=>)?"""
    r"[ \t]*+(?:#[^\n\r]{0,256}+)?(?:[\n\r]|\Z)"
)
_MAY_HAVE_A_FIELD = r":(?!\S)|<|\]=>|string\("
# A whole entry in a manifest's list of variables, if a plain line after it shows that it has ended.
_VARIABLE = (
    r"(?a)( {1,64}+)- name: (?P<name>[\w./-]{1,256}+)\n"
    r'\1  value: (?!null\n)("?)(?P<value>[\w./+=-]++)\3\n'
    r"(?=(?!\1 ) *+(?:- )?[a-z]++: [\w./-]++\n)"
)
_SENSITIVE = 'sensitive": true'  # in Terraform's outputs
_NAME_FIELDS = frozenset({"name", "Name", "key", "Key", "ParameterKey"})
_VALUE_FIELDS = frozenset({"value", "Value", "ParameterValue", "string"})
_BEFORE_ITS_NAME = r'- value: |"[Vv]alue": ".*",\s*+$'
_MOST_OPEN = 8

# What an entry hides.
_ALL_LINES = "all lines"  # password: |
_ALL_STRINGS = "all strings"  # the object or list that is the value of an entry
_BELOW = "below"  # password:
_BESIDE = "beside"  # name: DB_PASSWORD


class _Entry(NamedTuple):
    name: str
    hides: str
    depth: int  # a line belongs to it if it is indented further
    is_in_brackets: bool = False  # so that a value without quotes is code


def awaits_its_name(line: str) -> bool:
    """Whether the next line may show that this one holds a secret."""
    return len(line) <= _LONGEST_HEADER and bool(re.search(_BEFORE_ITS_NAME, strip_escapes(line)))


class Entries:
    """Follows one stream of lines, in order."""

    def __init__(self) -> None:
        self.open: list[_Entry] = []  # the outermost first
        self._has_prefix = False
        self._place: tuple[str | None, int] = (None, 0)  # of the last line, if a search gave one

    def secrets(self, text: str, mentions: Mentions) -> list[Span]:
        """`text` is the next whole lines."""
        if "\r" in text:  # a frame of a progress bar may come before a name
            text = re.sub(r"\r(?!\n)", "\n", text)
        hits = [hit.start() for hit in mentions.followed_by(_OPENS)]
        if holds(text, _SENSITIVE):
            hits += (hit.start() for hit in re.finditer(_SENSITIVE, text))
        spans: list[Span] = []
        position = 0
        variable_at, field_in = re.compile(_VARIABLE).match, re.compile(_MAY_HAVE_A_FIELD).search
        for hit in [*sorted(hits), None]:
            while position < len(text) and (self.open if hit is None else position <= hit):
                start = position if self.open else text.rfind("\n", 0, hit) + 1
                position = text.find("\n", start) + 1 or len(text) + 1
                # Parsing a line is slow, so the two commonest cases go without.
                if not self.open and (variable := variable_at(text, start)):
                    position = variable.end()
                    if is_secret_under(variable["name"], variable["value"]):
                        spans.append(variable.span("value"))
                elif self.open or field_in(text, start, position - 1):
                    spans += self._take(text, start, position - 1)
        return spans

    def _take(self, text: str, start: int, end: int) -> list[Span]:
        line = self._placed(text, start, end)
        if line.start("dashes") >= end - text.endswith("\r", start, end):
            return []
        while self.open and not _belongs(line, self.open[-1]):
            del self.open[-1]
            line = line if self.open or self._has_prefix else self._placed(text, start, end)
        if self.open and self.open[-1].hides == _ALL_LINES:
            span = line.start("dashes"), start + len(text[start:end].rstrip())
            if kind_of(self.open[-1].name) == KEY:  # the first line settles the doubt
                entry = self.open.pop()._replace(name=SECRET)
                if not values.is_key(text[slice(*span)]):
                    return []
                self.open.append(entry)
            return [span]
        field = line["field"] or line["tag"] or line["index"] or line["string"]
        value = line[group := line.lastgroup or "bare"]
        if (
            (field in _NAME_FIELDS or line["index"])
            and self.open
            and self.open[-1].hides == _BESIDE
        ):
            del self.open[-1]
        is_hidden = value and self.open and _hides(self.open[-1], field, value, group == "bare")
        spans = [line.span(group)] if is_hidden else []
        if field and end - start <= _LONGEST_HEADER and len(self.open) < _MOST_OPEN:
            spans += self._open(line, field, value)
        return spans

    def _placed(self, text: str, start: int, end: int) -> re.Match[str]:
        """The parts of a line. A search that jumps to another place ends every entry."""
        if self.open and not self._has_prefix:
            return _parsed(text, start, end, has_prefix=False)
        line = _parsed(text, start, end, has_prefix=True)
        (path, number), self._place = self._place, (line["path"], int(line["number"] or 0))
        if self._place != (path, number + bool(number)):
            self.open.clear()
        self._has_prefix = bool(self.open) or line.start("indent") > start
        return line

    def _open(self, line: re.Match[str], field: str, value: str) -> list[Span]:
        """Starts the entry that the line opens, if any. Returns its value, if that stood above."""
        column = line.end("dashes") - line.start("indent")
        if line["bare"] is not None and value[:1] in "|>[{" and not value[1:].strip("+-123456789"):
            is_value = field in _VALUE_FIELDS and self.open and self.open[-1].hides == _BESIDE
            name = self.open[-1].name if is_value else field
            hides = _ALL_STRINGS if is_value else _BELOW
            if line["index"]:
                hides, column = _BESIDE, column - 1
            if kind_of(name) and not line["tag"]:
                hides = _ALL_LINES if value[:1] in ("|", ">") else hides
                self.open.append(_Entry(name, hides, column, bool(value)))
        elif field == "sensitive" and line[0].rstrip(",").endswith(_SENSITIVE):
            self.open.append(_Entry(SECRET, _BESIDE, column - 1))
        elif field in _NAME_FIELDS and kind_of(value) and re.fullmatch(r"[\w./-]++", value):
            self.open.append(_Entry(value, _BESIDE, column - 1))
            return [] if line["dashes"] else self._above(line, value, column)
        return []

    def _above(self, line: re.Match[str], name: str, column: int) -> list[Span]:
        text, end = line.string, max(line.start() - 1, 0)
        start = text.rfind("\n", 0, end) + 1
        if not awaits_its_name(text[start:end]):
            return []
        above = _parsed(text, start, end, self._has_prefix)
        group = above.lastgroup or "bare"
        is_beside = above.end("dashes") - above.start("indent") == column
        return [above.span(group)] if is_beside and is_secret_under(name, above[group]) else []


@cache
def _line_pattern(has_prefix: bool) -> re.Pattern[str]:
    return re.compile(_PREFIX + _LINE if has_prefix else _LINE)


def _parsed(text: str, start: int, end: int, has_prefix: bool) -> re.Match[str]:
    line = _line_pattern(has_prefix).match(text, start, end)
    assert line  # every part is optional
    return line


def _belongs(line: re.Match[str], entry: _Entry) -> bool:
    indent = len(line["indent"])
    if entry.depth < 0:  # no indent ends it
        return bool(line["field"] or line["tag"] or line["string"] or line["bare"] == "")
    # A name in the first column has no diff's sign before it, so neither has its value.
    if entry.depth == 0 and line["indent"].startswith(("+", "-")):
        return entry.hides == _BESIDE
    is_its_list = entry.hides == _BELOW and bool(line["dashes"]) and indent == entry.depth
    return indent > entry.depth or is_its_list


def _hides(entry: _Entry, field: str | None, value: str, is_bare: bool) -> bool:
    if is_bare and (entry.is_in_brackets or re.match(r"[|>{\[]|null$|\S+,$", value)):
        return False
    if field in _VALUE_FIELDS or entry.hides == _ALL_STRINGS:
        return is_secret_under(entry.name, value)
    if entry.hides == _BESIDE or (is_bare and re.search(r"[\s(){};]", value)):
        return False
    if field:  # a setting of the secret, unless it looks like one itself
        is_named = kind_of(entry.name) == SECRET and not entry.name.lower().endswith("token")
        return is_named and values.is_key(value) and values.is_random(value)
    is_a_password = "pass" in entry.name.lower() and not entry.is_in_brackets
    return (is_a_password or not values.is_plain(value)) and is_secret_under(entry.name, value)
