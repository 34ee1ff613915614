"""Gives each kept line a score: the higher, the longer it outlasts a tight budget."""

from collections import Counter
from math import log2

from engine.causes import signs
from engine.causes.sieve import KeptLine, Sieve

P = dict(  # noqa: C408
    error=100,
    place=82,
    suspect=72,
    closing=78,
    warning=45,
    repeat=22,
    repeat2=3,
    far=3.5,
    farmax=20,
    inside=1.5,
    outside=5,
    before=6,
    end=84,
    endstep=6,
    near=20,
    anchor=76,
)


class Ranking:
    def __init__(self, lines: list[KeptLine], sieve: Sieve) -> None:
        self.lines = lines
        self.scores = [0.0] * len(lines)
        self.roles = ["other"] * len(lines)
        self.alike = [1] * len(lines)
        self.lead: KeptLine | None = None
        self._sieve = sieve

    def after_success(self, listing: bool) -> None:
        last = len(self.lines) - 1
        for index in range(len(self.lines)):
            self.scores[index] = -min(index + 0.5, last - index)

    def after_failure(self) -> None:
        lines, scores = self.lines, self.scores
        distances = []
        distance = 0
        for line in reversed(lines):
            if line.sign == signs.CLOSING and signs.tells_of_an_exit(line.text):
                distance = 0
            distances.append(distance)
            distance += bool(line.text.strip())
        distances.reverse()
        for index, distance in enumerate(distances):
            scores[index] = P["anchor"] - P["endstep"] * log2(1 + distance)
        scores[-1] = P["end"]
        seen: Counter[str] = Counter()
        best = 0.0
        for index, line in enumerate(lines):
            if line.sign in (signs.PLAIN, signs.NOISE):
                continue
            kind = signs.kind_of(line.text)
            score = P[line.sign] - min(
                P["farmax"], P["far"] * log2(1 + distances[index] / P["near"])
            )
            if seen[kind]:
                score -= P["repeat"] + P["repeat2"] * log2(seen[kind])
            seen[kind] += 1
            scores[index] = max(scores[index], score)
            if line.sign in (signs.ERROR, signs.PLACE):
                self.roles[index] = "error"
                if score > best + 10:
                    best, self.lead = score, line
            elif line.sign != signs.SUSPECT:
                self.roles[index] = line.sign
            for step, cost in ((1, P["inside"]), (-1, P["before"])):
                left, at = score, index + step
                while 0 <= at < len(lines) and left > 30 and abs(at - index) < 30:
                    if lines[at].sign == signs.WARNING:
                        break
                    left -= cost
                    scores[at] = max(scores[at], left)
                    at += step
