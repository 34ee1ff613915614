"""Every envelope that one result can give in one format, from the smallest budget to the largest.

Invariant: the stages cover each legal budget once, and within a stage the bytes do not change.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from engine.envelope.cuts import Cut
from engine.envelope.formats import Pin
from engine.envelope.ladder import Envelope
from engine.result import codes
from engine.result.result import Result


class Stage(NamedTuple):
    budget: int
    up_to: int  # the largest budget that gives the same envelope
    envelope: Envelope

    @property
    def size(self) -> int:
        """In bytes, as the budget counts them: a last newline only if the command printed it."""
        return len(self.envelope.printed if self.envelope.is_whole_output else self.envelope.text)

    @property
    def budget_cuts(self) -> list[Cut]:
        """What the budget took, as against what no budget would bring back."""
        return [cut for cut in self.envelope.cuts if cut.reason == codes.OUTPUT_BUDGET]

    @property
    def keeps_answer(self) -> bool:
        return not self.envelope.contents.data_dropped


class Sweep:
    """A sequence of stages, each fitted when it is asked for: there can be thousands."""

    def __init__(
        self, result: Result, pin: Pin, run_id: str | None = None, notices: Sequence[str] = ()
    ) -> None:
        self._ladder = pin.ladder(result, run_id, notices)
        self.format = self._ladder.format
        self.budgets = self._ladder.budgets()
        self.has_data = self._ladder.result.data is not None

    def __len__(self) -> int:
        return len(self.budgets)

    def __iter__(self) -> Iterator[Stage]:
        return map(self.at, self.budgets)

    def at(self, budget: int) -> Stage:
        """The stage that a legal budget falls in."""
        following = bisect_right(self.budgets, budget)
        last = following == len(self.budgets)
        up_to = self.format.budget.highest if last else self.budgets[following] - 1
        envelope = self._ladder.fit(self.budgets[following - 1])
        return Stage(envelope.budget, up_to, envelope)

    @property
    def answer_budget(self) -> int | None:
        """The smallest budget that keeps the answer. None if even the largest drops it."""
        return self.smallest(lambda stage: stage.keeps_answer)

    @property
    def whole_budget(self) -> int | None:
        """The smallest budget that takes nothing. None if even the largest takes something."""
        return self.smallest(lambda stage: not stage.budget_cuts)

    def smallest(self, holds: Callable[[Stage], bool]) -> int | None:
        """The smallest budget whose stage `holds`, which must then hold at all above it."""
        index = bisect_left(self.budgets, True, key=lambda budget: holds(self.at(budget)))
        return self.budgets[index] if index < len(self.budgets) else None
