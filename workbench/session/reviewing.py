"""The steps of a review: each change that several envelopes share, then each envelope's own.

Invariant: the steps are worked out afresh from the latest checks, so what has been accepted or
mended leaves the review. Accepting a step writes only the differences that belong to it.
"""

from pathlib import Path
from typing import NamedTuple

from engine.envelope.pin import Pin
from engine.fixtures.changes import Change, Occurrence, change_of, changes_in, fixtures_of
from engine.fixtures.check import Mismatch
from workbench.session.checking import Checking
from workbench.wording import counted


class ReviewStep(NamedTuple):
    envelopes: list[tuple[Path, Mismatch]]
    changes: frozenset[Change]
    shared: Change | None = None  # None: these are the changes that only one envelope has
    occurrences: list[Occurrence] = []

    @property
    def key(self) -> Change | tuple[Path, Pin]:
        path, mismatch = self.envelopes[0]
        return self.shared or (path, mismatch.pin)

    @property
    def title(self) -> str:
        if self.shared is None:
            own = [d for d in self.envelopes[0][1].differences if change_of(d) in self.changes]
            return counted(len(own), "difference") if own else "No expected envelope"
        fixtures = len(fixtures_of(self.occurrences))
        where = counted(fixtures, "fixture") if fixtures > 1 else f"{len(self.envelopes)} envelopes"
        return f"{self.shared}, in {where}"


class Reviewing:
    def __init__(self, checking: Checking, first: Path) -> None:
        self._checking = checking
        self._first = first
        self._skipped: set[object] = set()
        self._done = 0
        self._example = 0
        self._steps: list[ReviewStep] = []

    @property
    def step(self) -> ReviewStep | None:
        """None at the end, and while fixtures are being checked."""
        return self._steps[0] if self._steps else None

    @property
    def example(self) -> int:
        """Which of the step's envelopes is on view."""
        return self._example % len(self._steps[0].envelopes)

    @property
    def place(self) -> str:
        return f"{self._done + 1:,} of {self._done + len(self._steps):,}"

    def refresh(self) -> None:
        steps = [] if self._checking.waiting else self._all_steps()
        self._steps = [step for step in steps if step.key not in self._skipped]

    def turn(self, by: int) -> None:
        self._example += by

    def skip(self) -> None:
        if self.step:
            self._skipped.add(self.step.key)
            self._advance()
            self.refresh()

    def accept(self, only_on_view: bool = False) -> None:
        """Raises FixtureError."""
        if step := self.step:
            chosen = [step.envelopes[self.example]] if only_on_view else step.envelopes
            self._checking.accept([(path, each.pin) for path, each in chosen], step.changes)
            if len(chosen) == len(step.envelopes):
                self._advance()

    def _advance(self) -> None:
        self._done, self._example = self._done + 1, 0

    def _all_steps(self) -> list[ReviewStep]:
        """Those that concern the fixture on which the review was opened come first."""
        checks = sorted(self._checking.failures, key=lambda check: check.path != self._first)
        mismatches = {(c.path, m.pin): m for c in checks for m in c.mismatches}
        steps = []
        for change, occurrences in changes_in(checks).items():
            places = dict.fromkeys((each.fixture, each.pin) for each in occurrences)
            if len(places) > 1:
                envelopes = [(path, mismatches[path, pin]) for path, pin in places]
                steps.append(ReviewStep(envelopes, frozenset([change]), change, occurrences))
        shared = {step.shared for step in steps}
        for (path, _), mismatch in mismatches.items():
            own = frozenset(map(change_of, mismatch.differences)).difference(shared)
            if own or mismatch.unreadable:
                steps.append(ReviewStep([(path, mismatch)], own))
        return sorted(steps, key=lambda step: step.envelopes[0][0] != self._first)
