"""The steps of a review: the envelopes that differ, with those that differ alike as one step.

Invariant: the steps are worked out afresh from the latest checks, so what has been accepted or
mended leaves the review. What is accepted is always a whole envelope that the engine gave.
"""

from pathlib import Path

from engine.envelope.pin import Pin
from engine.fixtures.changes import change_of
from engine.fixtures.check import Mismatch
from workbench.session.checking import Checking

ReviewStep = list[tuple[Path, Mismatch]]


class Reviewing:
    """It starts with the fixture `first`."""

    def __init__(self, checking: Checking, first: Path) -> None:
        self._checking = checking
        self._first = first
        self._skipped: set[tuple[Path, Pin]] = set()
        self._done = 0
        self._example = 0
        self._steps: list[ReviewStep] = []

    @property
    def step(self) -> ReviewStep:
        """Empty at the end, and while fixtures are being checked."""
        return self._steps[0] if self._steps else []

    @property
    def example(self) -> int:
        """Which of the step's envelopes is on view."""
        return self._example % len(self.step)

    @property
    def place(self) -> str:
        return f"{self._done + 1:,} of {self._done + len(self._steps):,}"

    def refresh(self) -> None:
        steps: dict[object, ReviewStep] = {}
        failures = [] if self._checking.waiting else self._checking.failures
        for check in sorted(failures, key=lambda check: check.path != self._first):
            for mismatch in check.mismatches:
                if (envelope := (check.path, mismatch.pin)) not in self._skipped:
                    changes = frozenset(map(change_of, mismatch.differences))
                    steps.setdefault(changes or envelope, []).append((check.path, mismatch))
        self._steps = list(steps.values())

    def turn(self, by: int) -> None:
        self._example += by

    def skip(self) -> None:
        if self.step:
            self._skipped.update((path, mismatch.pin) for path, mismatch in self.step)
            self._advance()
            self.refresh()

    def accept(self, only_on_view: bool = False) -> None:
        """Raises FixtureError."""
        if step := self.step:
            chosen = [step[self.example]] if only_on_view else step
            self._checking.accept((path, mismatch.pin) for path, mismatch in chosen)
            if len(chosen) == len(step):
                self._advance()

    def _advance(self) -> None:
        self._done, self._example = self._done + 1, 0
