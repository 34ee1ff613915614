"""Divides a line into rows. Source code and the marks under it are cut at the same columns."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise, zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

Span = tuple[int, int]

# As in a compiler's `  |     ^~~~`, and in the labels that hang from it.
_MARKS = re.compile(r"[ |]*+[~^]| ++\|")
_MEASURING = Console()


def marks_the_line_above(line: str) -> bool:
    return bool(_MARKS.match(line))


@lru_cache(4096)
def row_spans(text: str, breaks: tuple[int, ...], room: int, hanging: int) -> tuple[Span, ...]:
    """A row starts at each break. All rows but the first have `hanging` cells less room."""
    groups: list[list[Span]] = []
    for start, stop in pairwise((0, *breaks, len(text))):
        if not (groups and marks_the_line_above(text[start:stop])):
            groups.append([])
        groups[-1].append((start, stop))
    spans: list[Span] = []
    for group in groups:
        if all(cell_len(text[a:b]) <= room - hanging * bool(a) for a, b in group):
            spans += group
        elif len(group) == 1:
            spans += _by_words(text, *group[0], room - hanging)
        else:
            spans += _by_columns(text, group, room - hanging)
    return tuple(spans)


def _by_words(text: str, start: int, stop: int, room: int) -> Iterator[Span]:
    """Rich wraps the text, and its rows are then found in it, so that it can be painted whole."""
    for row in Text(text[start:stop]).wrap(_MEASURING, room):
        found = text.index(row.plain, start)
        start = found + len(row.plain)
        yield found, start


def _by_columns(text: str, lines: list[Span], room: int) -> Iterator[Span]:
    """The first piece of each line, then the second of each, and so on, less the blank ones."""
    pieces = (
        pairwise(accumulate(map(len, chop_cells(text[start:stop], room)), initial=start))
        for start, stop in lines
    )
    for column in zip_longest(*pieces):
        for start, stop in filter(None, column):
            if text[start:stop].removesuffix("\\n").strip(" |"):
                yield start, stop
