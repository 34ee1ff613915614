"""Small phrases that the command line, the app and the reports all use."""

import json
import re
from collections.abc import Sequence

_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"}
# Characters that are not printable alone, and shape what stands beside them: the joiners in emoji
# and in scripts such as Persian, and the tags in a region's flag.
_SHAPING = (
    "((?<=[^\0-\xff\u200b-\u200f])[\u200c\u200d]"
    "|(?<=\U0001f3f4)[\U000e0030-\U000e007a]{2,7}\U000e007f)"
)


def visible(text: str) -> str:
    """Outside text, with everything that a terminal would act on or hide written as an escape."""
    if text.isprintable():
        return text
    parts = re.split(_SHAPING, text)
    parts[::2] = ("".join(map(_visible_character, part)) for part in parts[::2])
    return "".join(parts)


def _visible_character(character: str) -> str:
    import unicodedata  # most text is printable, and every command imports this module

    point = ord(character)
    if character.isprintable() or unicodedata.category(character) == "Zs":
        return character
    if 0x1F000 <= point < 0x1FBFF or 0x20000 <= point < 0x33500:  # newer than Python's own tables
        return character
    if 0xDC80 <= point <= 0xDCFF:  # a byte that was not UTF-8
        return f"\\x{point - 0xDC00:02x}"
    if point < 0x80:
        return _NAMED.get(character, f"\\x{point:02x}")
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def json_text(value: object) -> str:
    """One line of JSON that is safe to show."""
    return visible(json.dumps(value, ensure_ascii=False))


def code_span(text: str) -> str:
    """Outside text in Markdown, where it can neither format nor mention anyone."""
    text = visible(text)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 or not text else f"`{text}`"


def at_most(items: list[str], most: int, rest: str) -> list[str]:
    """The first `most`. Any others are replaced by `rest`, with their number in its braces."""
    return [*items[:most], rest.format(len(items) - most)] if len(items) > most else items


def in_columns(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """`alignments` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    shapes = [f"{side}{width}" for side, width in zip(alignments, widths, strict=True)]
    return ["  ".join(map(format, row, shapes)).rstrip() for row in rows]


def byte_size(size: int) -> str:
    """Exact throughout the range of budgets, where every byte counts."""
    if size < 100_000:
        return f"{size:,} B"
    if size < 999_500:
        return f"{size / 1e3:.0f} KB"
    return f"{size / 1e6:.1f} MB" if size < 999_950_000 else f"{size / 1e9:.1f} GB"
