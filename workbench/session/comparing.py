"""Says what a replay changed in the envelope.

Invariant: where an agent got an envelope, or a fixture expects one, the comparison is with that, at
its own format and budget, wherever the slider stands.
"""

from contextlib import suppress
from typing import Any, NamedTuple

from engine.answer.layout import whole_output_lines
from engine.envelope.formats import Pin
from engine.fixtures.difference import differences
from engine.fixtures.fixture import Fixture, expected_name
from engine.recording.kept_run import WHOLE
from engine.recording.replaying import Replayable
from engine.result.errors import InvalidRequest
from workbench.session.fitting import Fitting
from workbench.workers.messages import Shown, Viewpoint


class Reference(NamedTuple):
    name: str  # such as "what the agent got"
    pin: Pin
    document: Any


class EnvelopeDiff(NamedTuple):
    against: str | None  # the reference's name; None for the envelope before the replay
    old: Any
    new: Any


class Comparer:
    def __init__(self) -> None:
        self.reference: Reference | None = None
        self.is_as_referenced: bool | None = None  # None until that is known
        self.diff: EnvelopeDiff | None = None  # until it is dismissed
        self.is_due = False
        self._before: Shown | None = None
        self._compared_at = Viewpoint()

    def expect_fixture(self, fixture: Fixture, pin: Pin) -> None:
        self.reference = None
        with suppress(OSError, ValueError):  # it does not pin that
            document = pin.read_back((fixture.path / expected_name(pin)).read_bytes())
            self.reference = Reference("what the fixture expects", pin, document)

    def expect_answer(self, run: Replayable) -> None:
        with suppress(InvalidRequest, ValueError):  # it has gone, or is damaged
            if (answer := run.kept.answer()) is None:
                return
            if run.kept.shown == WHOLE:
                document = whole_output_lines(answer.removesuffix("\n"))
            else:
                document = run.pin.read_back(answer.encode())
            self.reference = Reference("what the agent got", run.pin, document)

    def begin(self, before: Shown | None) -> None:
        """A replay has begun, with this on the screen."""
        self._before, self.is_due, self.diff, self.is_as_referenced = before, True, None, None

    def compare(self, fitting: Fitting, final: Shown | None, view: Viewpoint) -> None:
        """The replay has ended. `final` is its result, unless the recording was altered."""
        reference, before, after = self.reference, self._before, fitting.shown
        self._before, self.is_due, self.diff, self._compared_at = None, False, None, view
        if reference and final and (now := fitting.fitted(final, reference.pin)):
            self.is_as_referenced = not differences(reference.document, now.document)
            if not self.is_as_referenced:
                self.diff = EnvelopeDiff(reference.name, reference.document, now.document)
        if not self.diff and before and after and after.kind == before.kind:
            old, new = map(fitting.fitted, (before, after))
            self.diff = EnvelopeDiff(None, old.document, new.document) if old and new else None

    def moved_to(self, view: Viewpoint) -> None:
        """What a replay changed is shown until the user moves on."""
        has_moved = view._replace(height=0) != self._compared_at._replace(height=0)
        if has_moved and self.diff and not self.diff.against:
            self.diff = None
