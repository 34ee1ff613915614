"""Finds the lines that a pattern matches, quickly.

Looking for a plain word is many times quicker than most patterns, so a pattern is tried only on
lines that have a word without which it cannot match. Invariant: that never changes the result.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress, count, groupby, repeat
from operator import contains
from re import _parser  # type: ignore[attr-defined]  # `re` has no public way to parse a pattern
from typing import Any

_SHORTEST_WORD, _MOST_WORDS = 3, 10


class LineMatcher:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._words: list[str] = []
        with suppress(RecursionError), warnings.catch_warnings(action="ignore"):
            self._words = _one_of(_parser.parse(pattern.pattern, pattern.flags))

    def places(self, texts: list[str]) -> list[int]:
        """Those of the texts that match, rising."""
        words, compared = self._words, texts
        if words and self._pattern.flags & re.IGNORECASE:
            words = list(map(str.lower, words))
            # Outside ASCII, `re` takes more letters to be alike than `lower` does.
            compared = [text.lower() if text.isascii() else words[0] for text in texts]
        if not words:
            return list(compress(count(), map(self._pattern.search, texts)))
        found = (compress(count(), map(contains, compared, repeat(word))) for word in words)
        places = sorted({*chain.from_iterable(found)})
        return list(compress(places, map(self._pattern.search, map(texts.__getitem__, places))))


def _one_of(sequence: Any) -> list[str]:
    """Words of which every match has one. Empty if no useful ones are known."""
    useful = (
        words
        for words in _choices(sequence)
        if 0 < len(words) <= _MOST_WORDS and min(map(len, words)) >= _SHORTEST_WORD
    )
    return max(useful, key=lambda words: min(map(len, words)), default=[])


def _choices(sequence: Any) -> Iterator[list[str]]:
    for is_plain, parts in groupby(sequence, lambda part: _is_ascii_literal(*part)):
        if is_plain:
            yield ["".join(chr(code) for _, code in parts)]
            continue
        for kind, value in parts:
            if kind is _parser.BRANCH and all(branches := list(map(_one_of, value[1]))):
                yield list(chain.from_iterable(branches))
            elif kind is _parser.SUBPATTERN and not value[1]:  # a group that turns on no flag
                yield _one_of(value[3])


def _is_ascii_literal(kind: object, value: Any) -> bool:
    return kind is _parser.LITERAL and value < 128
