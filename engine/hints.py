"""Says which of many words a text holds, so that a slow pattern is tried only where it may match.

Every byte of output goes through some two hundred such searches, for secrets, causes and tools.
"""

from collections.abc import Iterable
from typing import AnyStr

_LONG = 512
_SAMPLE = 2048


def hints_in(text: AnyStr, hints: Iterable[AnyStr]) -> list[AnyStr]:
    """Those that are in `text`, in their own order."""
    if len(text) < _LONG:
        return [hint for hint in hints if hint in text]
    # CPython finds one character some fifty times as fast as a word, and a word twice as fast from
    # the right as from the left.
    return [hint for hint in hints if all(map(text.__contains__, hint)) and text.rfind(hint) >= 0]


def holds(text: str, hint: str) -> bool:
    return hint in text if len(text) < _LONG else bool(hints_in(text, [hint]))


def gist_of(text: str) -> str:
    """A text, often far shorter, that holds each hint of `text` that is ASCII and has no digit.

    In a flood, most lines differ only in their numbers.
    """
    is_a_flood = len(text) > _SAMPLE and len(_each_shape_once(text[:_SAMPLE])) < _SAMPLE / 4
    return _each_shape_once(text) if is_a_flood else text


def _each_shape_once(text: str) -> str:
    shapes = text.encode("ascii", "replace").translate(None, b"0123456789").split(b"\n")
    return b"\n".join(set(shapes)).decode()
