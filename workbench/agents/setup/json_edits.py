"""Reads JSON settings, which may have comments, and adds or removes one value.

Invariant: every other character stays as it was, and what is added follows the file's own layout.
"""

import json
import re
from typing import Any, NamedTuple

KeyPath = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_BLANK = re.compile(r"[\s\ufeff]*")


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, in an object
    value_start: int
    end: int


def settings_in(text: str | None) -> dict[str, Any]:
    """A file that is blank or missing holds no settings. Raises ValueError."""
    settings = json.loads(without_comments(text or "").removeprefix("\ufeff").strip() or "{}")
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    return settings


def value_at(settings: object, path: KeyPath) -> Any:
    """None if there is none."""
    value: Any = settings
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def list_at(settings: object, path: KeyPath) -> list[Any]:
    value = value_at(settings, path)
    return value if isinstance(value, list) else []


def without_comments(text: str) -> str:
    """JSON in which spaces stand for each comment, so that all else keeps its position."""
    string_or_comment = r'("(?:\\.|[^"\\])*+")|//[^\r\n]*+|/\*[\s\S]*?\*/'
    return re.sub(string_or_comment, lambda found: found[1] or " " * len(found[0]), text)


def appended(text: str, keys: tuple[str, ...], value: Any) -> str:
    """With `value` at the end of the list at `keys`, which is made if it is missing."""
    code = without_comments(text)
    start = _skip(code, 0)
    for depth, key in enumerate(keys):
        _expect(code, start, "{", keys[:depth])
        if not (item := _by_key(code, start).get(key)):
            nested: Any = [value]
            for inner in reversed(keys[depth + 1 :]):
                nested = {inner: nested}
            return _inserted(text, code, start, key, nested)
        start = item.value_start
    _expect(code, start, "[", keys)
    return _inserted(text, code, start, None, value)


def removed(text: str, path: KeyPath) -> str:
    """Without the member or the element at `path`, which must exist."""
    code = without_comments(text)
    start = _skip(code, 0)
    for key in path[:-1]:
        start = _by_key(code, start)[key].value_start
    items, close = _items(code, start)
    item = _by_key(code, start)[path[-1]]
    position = items.index(item)
    if position:
        comma = code.index(",", items[position - 1].end)
        kept = _unless_blank(text[comma + 1 : item.start])
        return text[:comma] + kept + text[item.end :]
    if len(items) > 1:
        comma = code.index(",", item.end)
        kept = _unless_blank(text[item.end : comma] + text[comma + 1 : items[1].start])
        return text[: item.start] + kept + text[items[1].start :]
    kept = _unless_blank(text[start + 1 : item.start] + text[item.end : close])
    return text[: start + 1] + kept + text[close:]


def _inserted(text: str, code: str, start: int, key: str | None, value: Any) -> str:
    items, close = _items(code, start)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r"\n([ \t]+)\S", code)
    step = indented[1] if indented else "  "
    if items:
        on_own_line = "\n" in code[start : items[0].start]
        margin = _margin(code, items[0].start)
    else:
        on_own_line = bool(indented) or start == _skip(code, 0)
        margin = _margin(code, start) + step
    colon, comma = (":", ",") if '":' in code and '": ' not in code else (": ", ", ")
    label = "" if key is None else json.dumps(key) + colon
    if on_own_line:
        dumped = json.dumps(value, ensure_ascii=False, indent=step, separators=(",", colon))
        entry = f"\n{label}{dumped}".replace("\n", newline + margin)
        comma = ","
    else:
        entry = label + json.dumps(value, ensure_ascii=False, separators=(comma, colon))
    if items:
        return text[: items[-1].end] + comma + entry + text[items[-1].end :]
    closing = newline + _margin(code, start) if on_own_line else ""
    after = _unless_blank(text[start + 1 : close]) or closing
    return text[: start + 1] + entry + after + text[close:]


def _items(code: str, start: int) -> tuple[list[_Item], int]:
    """Those of the object or the list that opens at `start`, and where it closes."""
    items: list[_Item] = []
    position = _skip(code, start + 1)
    while code[position] not in "]}":
        key, value_start = len(items), position
        if code[start] == "{":
            key, after_key = _DECODER.raw_decode(code, position)
            value_start = _skip(code, code.index(":", after_key) + 1)
        items.append(_Item(key, position, value_start, _DECODER.raw_decode(code, value_start)[1]))
        position = _skip(code, items[-1].end)
        if code[position] == ",":
            position = _skip(code, position + 1)
    return items, position


def _by_key(code: str, start: int) -> dict[str | int, _Item]:
    """Of two with one key, the last, as every reader of JSON takes it."""
    return {item.key: item for item in _items(code, start)[0]}


def _expect(code: str, start: int, bracket: str, keys: tuple[str, ...]) -> None:
    if code[start] != bracket:
        raise ValueError(f"{'.'.join(keys)} is not {'an object' if bracket == '{' else 'a list'}")


def _skip(code: str, position: int) -> int:
    blank = _BLANK.match(code, position)
    return blank.end() if blank else position


def _margin(code: str, position: int) -> str:
    line = code[code.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unless_blank(between: str) -> str:
    """What lies between two values is kept only if it holds a comment."""
    return between if between.strip() else ""
