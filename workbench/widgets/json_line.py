"""A line of JSON for a pane, in colour, with each string of several lines shown as printed."""

import re
from functools import lru_cache
from itertools import accumulate

from rich.text import Text

from workbench.widgets.pane import PaneLine
from workbench.widgets.text import STYLES, Role

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(:)?|([-\w.+]++)')
_ESCAPE = re.compile(r"\\.")
_LINE = re.compile(r"((?:[^\\]|\\[^n])*+)(\\n|$)")
_AS_PRINTED = {'\\"': '"', "\\\\": "\\", "\\t": "\t"}


@lru_cache(2048)
def json_line(text: str, indent: int = 0) -> PaneLine:
    """Where it wraps, each line of a string that has several starts a row.

    Such a string loses its escapes, which would shift a compiler's caret off its column.
    """
    if "\\n" not in text:
        return PaneLine((text,), indent, painter=paint_json)
    parts: list[tuple[str, Role]] = []
    first_parts, end = [], 0  # of the rows
    for token in _TOKEN.finditer(text):
        parts.append((text[end : token.start()], "plain"))
        end = token.end()
        if token[2] or token[3]:
            parts += [(token[1], "name"), (":", "plain")] if token[2] else [(token[3], "key")]
        elif len(lines := [each for each in _LINE.findall(token[1][1:-1]) if any(each)]) < 2:
            parts.append((token[1], "plain"))
        else:
            parts.append(('"', "plain"))
            for line, newline in lines:
                first_parts.append(len(parts))
                parts += [(_as_printed(line), "plain"), (newline, "faint")]
            parts.append(('"', "plain"))
    parts.append((text[end:], "plain"))
    offsets = [0, *accumulate(len(words) for words, _ in parts)]
    return PaneLine(tuple(parts), indent, breaks=tuple(offsets[part] for part in first_parts))


def paint_json(text: Text) -> None:
    for token in _TOKEN.finditer(text.plain):
        if token[2]:
            text.stylize(STYLES["name"], *token.span(1))
        elif token[3]:
            text.stylize(STYLES["key"], *token.span())
        else:
            for escape in _ESCAPE.finditer(text.plain, *token.span()):
                if escape[0] == "\\n":
                    text.stylize(STYLES["faint"], *escape.span())


def _as_printed(line: str) -> str:
    return _ESCAPE.sub(lambda escape: _AS_PRINTED.get(escape[0], escape[0]), line).expandtabs()
