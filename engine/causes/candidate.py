"""A kept line while it is being ranked and afterwards, and the lines that belong with it."""

from math import inf
from typing import NamedTuple

from engine.causes import signs
from engine.causes.sieve import KeptLine

_GAP_NAME = len("[wb] line 1000 left out")


class RankedLine(NamedTuple):
    number: int  # from 1, over both streams
    text: str
    rank: int  # higher is more worth reading; no two are equal
    alike: int  # how many lines of the output are near-identical to it, itself included
    role: str  # "error", "detail" (explains an error), "closing", "warning" or "other"
    shortened: bool


class Candidate:
    """The higher its `score`, the longer it outlasts a tight budget."""

    __slots__ = (
        *("alike", "folded", "indent", "kind", "number", "omitted"),
        *("role", "score", "shape", "shortened", "sign", "text"),
    )

    def __init__(self, kept: KeptLine) -> None:
        self.number = kept.number
        self.text = kept.text
        self.shortened = kept.shortened
        self.sign = kept.sign
        self.shape = kept.shape
        self.indent = len(kept.text) - len(kept.text.lstrip())
        self.kind = ""  # diagnostics of one kind are examples of one cause
        self.role = "other"  # as in RankedLine, or "remark" for a line that belongs to a warning
        self.score = 0.0
        self.alike = 1
        self.folded = False  # a near-identical line stands for it
        self.omitted = False  # not worth showing at any budget

    @property
    def is_blank(self) -> bool:
        return self.indent == len(self.text)

    @property
    def is_shown(self) -> bool:
        return not (self.folded or self.omitted)

    @property
    def is_diagnostic(self) -> bool:
        return self.sign not in (signs.PLAIN, signs.NOISE)

    def ranked(self, rank: int) -> RankedLine:
        role = "other" if self.role == "remark" else self.role
        return RankedLine(self.number, self.text, rank, self.alike, role, self.shortened)

    def raise_to(self, score: float) -> None:
        self.score = max(self.score, score)


def neighbours(lines: list[Candidate], index: int, step: int, most: int) -> list[Candidate]:
    """Up to `most` lines printed directly after (`step` 1) or before (-1), nearest first."""
    found = lines[index + 1 : index + 1 + most] if step > 0 else lines[max(index - most, 0) : index]
    number = lines[index].number
    return [
        line
        for distance, line in enumerate(found[::step], 1)
        if line.number == number + step * distance
    ]


def remarks_under(lines: list[Candidate], index: int) -> list[Candidate]:
    """The source excerpt and the notes that belong to a line."""
    found = []
    for line in neighbours(lines, index, 1, 12):
        is_nested = line.indent > lines[index].indent and not line.is_blank
        is_tagged = line.text.startswith("[")  # its tag may make it look like an error of its own
        if (line.sign in signs.ROLES and not is_tagged) or not (
            is_nested or signs.continues_a_diagnostic(line.text)
        ):
            break
        found.append(line)
    return found


def whole_warning(lines: list[Candidate], index: int) -> list[Candidate]:
    """A warning first, then its remarks and the line that introduces it."""
    above = [each for each in neighbours(lines, index, -1, 1) if signs.introduces(each.text)]
    return [lines[index], *remarks_under(lines, index), *above]


def close_small_gaps(lines: list[Candidate]) -> None:
    """A blank line or a rule is shown only between two others. A very short line fills its gap."""
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        is_spacer = line.is_blank or (len(line.text) > 8 and not line.text.strip("-="))
        if is_spacer or (len(line.text) < _GAP_NAME and line.role == "other"):
            joins = after.number - before.number == 2 and before.is_shown and after.is_shown
            between = min(before.score, after.score) - 0.001 if joins else -inf
            line.score = between if is_spacer else max(line.score, between)
