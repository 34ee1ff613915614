"""Finds what only JSON's structure and escapes show, without parsing more than it has to."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from engine.hints import holds
from engine.redaction.names import SECRET, Mentions, is_secret_name, is_secret_under, kind_of
from engine.redaction.spans import Span

_ESCAPE = r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})'
_CONTENT = rf'(?:[^"\\\n\0]++|{_ESCAPE})*+'
_WITH_ESCAPES = rf'"(?<!\\")[^"\\\n\0]*+{_ESCAPE}{_CONTENT}"'
_COLOUR = r"\\u001[bB]\[[\d;]*+[A-Za-z]"
_CHARACTER = rf"(?:{_COLOUR})*+(\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.)"
_NEXT_TOKEN = rf'[^"{{}}\[\]\n\0]*+(?:"({_CONTENT})"( *+:)?|([{{\[])|[}}\]])'
_APART = "\n.\n"  # between two strings, so that no entry goes on from one to the next

_NAME_FIELD = r'"(?:[Nn]ame|[Kk]ey|ParameterKey)": ?"$'
_VALUE_FIELD = r'"(?:value|(?:Parameter)?Value)": ?'
_REACH = 1024  # of a name beside its value


def structured_secrets(text: str, mentions: Mentions) -> Iterator[Span]:
    """The strings within a secret's object or list, and those that a field beside them names."""
    named = []
    for hit in mentions.followed_by(r'[\w./-]{0,64}+"(?::[ ]?(?=[\[{])|(?=[,}]))'):
        start = text.rfind('"', max(hit.start() - 128, 0), hit.start()) + 1
        name = text[start : hit.end()].partition('"')[0] if start else ""
        if not kind_of(name):
            continue
        if not hit[0].endswith('"'):
            named += [(hit.end(), name)] * (is_secret_name(name) or name.endswith("s"))
        elif re.compile(_NAME_FIELD).search(text, max(start - 20, 0), start):
            opening = text.rfind("{", max(start - _REACH, 0), start)
            flat = re.compile(rf'\{{(?:"{_CONTENT}"|[^"{{}}\n])*?{_VALUE_FIELD}')
            field = flat.match(text, opening, start + _REACH) if opening >= 0 else None
            named += [(field.end(), name)] if field and "\n" not in text[opening:start] else []
    if holds(text, '"sensitive":'):  # in Terraform's outputs
        sensitive = rf'"sensitive": ?true,.{{0,{_REACH}}}?{_VALUE_FIELD}'
        named += ((field.end(), SECRET) for field in re.finditer(sensitive, text))
    position, next_token = 0, re.compile(_NEXT_TOKEN).match if named else None
    for start, name in sorted(named):
        depth, position = 0, max(position, start)
        is_unread = position == start and text.startswith(('"', "{", "["), start)
        while is_unread and next_token and (token := next_token(text, position)):
            if token[1] and not token[2] and is_secret_under(name, token[1]):
                yield token.span(1)
            depth += 0 if token[1] is not None else 1 if token[3] else -1
            position, is_unread = token.end(), depth > 0


def escaped_secrets(text: str, find: Callable[[str], list[Span]]) -> Iterator[Span]:
    """What `find` finds in the strings that hold escapes, once they are decoded."""
    strings = list(re.finditer(_WITH_ESCAPES, text))
    listed = re.sub(_COLOUR, "", ",".join([string[0] for string in strings]))
    try:
        decoded = json.loads(f"[{listed}]", strict=False)
    except ValueError:  # what looked like a colour had its backslash escaped
        decoded = json.loads(f"[{','.join(string[0] for string in strings)}]", strict=False)
    starts = [0, *accumulate(len(each) + len(_APART) for each in decoded)]
    last, offsets = -1, [(0, 0)]
    for start, end in find(_APART.join(decoded)) if strings else ():
        string = strings[index := bisect(starts, start) - 1]
        start, end, base = start - starts[index], end - starts[index], string.start() + 1
        if text.find("\\", base, base + end) < 0:
            yield base + start, base + end
            continue
        if index != last:
            characters = re.compile(_CHARACTER).finditer(text, base, string.end() - 1)
            last, offsets = index, [each.span(1) for each in characters]
        if inside := offsets[start:end]:
            yield inside[0][0], inside[-1][1]


def within_strings(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """The same spans, but none runs past the end of its string on a line of JSON."""
    line_end, is_json = -1, False
    for start, end in sorted(spans):
        if text.find('"', start, end) >= 0 or text[end - 1] == "\\":
            if start > line_end:
                line_end = text.find("\n", start) % (len(text) + 1)
                is_json = _is_json(text[text.rfind("\n", 0, start) + 1 : line_end])
            if is_json and (content := re.compile(_CONTENT).match(text, start, end)):
                end = content.end()
        if start < end:
            yield start, end


def _is_json(line: str) -> bool:
    try:
        return isinstance(json.loads(line.removeprefix("\ufeff")), dict | list)
    except (ValueError, RecursionError):
        return False
