"""The cause finder's public face: lines go in, and a ranked excerpt comes out."""

from typing import NamedTuple

from engine.causes import signs
from engine.causes.printed import as_printed
from engine.causes.ranking import Ranking
from engine.causes.sieve import Sieve


class RankedLine(NamedTuple):
    number: int  # from 1, over both streams
    text: str
    rank: int  # higher is more worth reading; no two are equal
    alike: int  # how many near-identical lines it stands for, itself included
    role: str  # "error", "detail" (explains an error), "closing", "warning" or "other"


class Excerpt(NamedTuple):
    lines: list[RankedLine]  # in the order printed
    lead: str | None  # the first real diagnostic

    def best(self, count: int) -> list[RankedLine]:
        """The `count` lines of highest rank, in the order printed."""
        return [line for line in self.lines if line.rank >= len(self.lines) - count]


def role_of(raw: bytes) -> str:
    """The role that a line has by its own words, so never "detail"."""
    return signs.ROLES.get(signs.sign_of(as_printed(raw)), "other")


class CauseFinder:
    """Reads any amount of output in bounded memory, and says which lines are most worth reading."""

    def __init__(self) -> None:
        self._sieve = Sieve()

    @property
    def line_count(self) -> int:
        return self._sieve.line_count

    def feed(self, data: bytes, stream: str = "stdout") -> None:
        """Take whole lines, each ending in LF, as `Block.data` has them."""
        self._sieve.feed(data, stream)

    def excerpt(self, exit_code: int | None, listing: bool = False) -> Excerpt:
        """Rank the lines, once the output has ended. `exit_code` is None if it is not known."""
        lines = self._sieve.kept()
        ranking = Ranking(lines, self._sieve)
        if exit_code == 0 or not lines:
            ranking.after_success(listing)
        else:
            ranking.after_failure()
        order = sorted(range(len(lines)), key=lambda index: (ranking.scores[index], -index))
        ranked = [
            RankedLine(lines[at].number, lines[at].text, rank, ranking.alike[at], ranking.roles[at])
            for rank, at in enumerate(order)
        ]
        return Excerpt(sorted(ranked), ranking.lead.text if ranking.lead else None)
