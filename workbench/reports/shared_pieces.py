"""Stores many sequences that are nearly alike, such as the lines of a thousand envelopes.

Each is written as runs of one common list, so its size follows what differs, not its length.
"""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

Piece = TypeVar("Piece", bound=Hashable)


class SharedPieces(Generic[Piece]):
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        # Each distinct piece is given a character, so that str.find can search for a run.
        self._letters: dict[Piece, str] = {}
        self._spelled = ""

    def add(self, sequence: Sequence[Piece]) -> list[int]:
        """A start and a length in `pieces` for each run. Add the longest sequence first."""
        word = self._spell(sequence)
        if not self.pieces:
            self._append(sequence, word)
        runs: list[int] = []
        position = 0
        while position < len(word):
            start, length = self._longest_run(word[position:])
            if not length:
                start, length = len(self.pieces), 1
                self._append([sequence[position]], word[position])
            if runs and runs[-2] + runs[-1] == start:
                runs[-1] += length
            else:
                runs += start, length
            position += length
        return runs

    def _spell(self, sequence: Sequence[Piece]) -> str:
        letters = self._letters
        return "".join(
            [letters.get(each) or letters.setdefault(each, chr(len(letters))) for each in sequence]
        )

    def _append(self, pieces: Sequence[Piece], word: str) -> None:
        self.pieces += pieces
        self._spelled += word

    def _longest_run(self, word: str) -> tuple[int, int]:
        if word[0] not in self._spelled:
            return 0, 0
        lengths = range(1, len(word) + 1)
        length = bisect_left(lengths, True, key=lambda each: word[:each] not in self._spelled)
        return self._spelled.find(word[:length]), length
