"""The envelope on screen: the result in hand, at the format and budget chosen.

Moving the budget redoes only the fitting, in the app's own process, and asks nothing of a worker.
What a replay changed in the envelope is worked out here too.
"""

from bisect import bisect_right
from contextlib import suppress
from typing import Any, NamedTuple

from engine.answer.layout import whole_output_lines
from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, FORMATS, Pin
from engine.envelope.ladder import Envelope
from engine.fixtures.difference import differences
from engine.fixtures.fixture import Fixture, expected_name
from engine.recording.kept_run import WHOLE
from engine.recording.replaying import Replayable
from engine.result.errors import InvalidRequest
from engine.result.limits import Limit
from workbench.session.sent_items import Quotations, SentItems
from workbench.workers.messages import ResultView, Viewpoint

_STEPS_PER_DOUBLING = 8
_USUAL_FORMATS = (ANSWER, DEFAULT_FORMAT)


class CurrentEnvelope:
    """`fitted` is the envelope of `result` at `pin`. Another one begins at each of `stages`."""

    def __init__(self, pin: Pin) -> None:
        self.result: ResultView | None = None
        self.fitted: Envelope | None = None
        self.sent_items: SentItems | None = None
        self.stages: list[int] = []  # budgets
        self.quotations: Quotations | None = None  # where the answer wrote the envelope
        self._formats = list(dict.fromkeys([pin.format, *_USUAL_FORMATS, *FORMATS]))
        self._wanted = pin  # its budget may be above the range of a format that is passed through

    @property
    def limit(self) -> Limit:
        return FORMATS[self._wanted.format].budget

    @property
    def pin(self) -> Pin:
        return self._wanted._replace(budget=min(self._wanted.budget, self.limit.highest))

    def show(self, result: ResultView | None) -> None:
        self.result = result
        ladder = result.ladders.get(self.pin.format) if result else None
        self.stages = ladder.budgets() if ladder else []
        is_answer = result and self.pin.format in result.from_answer
        self.quotations = Quotations(ladder) if ladder and is_answer else None
        self._fit()

    def fit(self, result: ResultView, pin: Pin | None = None) -> Envelope | None:
        """None while the answer is on its way."""
        pin = pin or self.pin
        return ladder.fit(pin.budget) if (ladder := result.ladders.get(pin.format)) else None

    def set_budget(self, budget: int) -> None:
        """Raises InvalidRequest if it is out of the format's range."""
        self._wanted = Pin.of(self._wanted.format, budget, self._wanted.namespace)
        self._fit()

    def set_format(self, format: str) -> None:
        self._wanted = self._wanted._replace(format=format)
        self.show(self.result)

    @property
    def next_format(self) -> str:
        """The usual ones come first, wherever the session began."""
        return self._formats[(self._formats.index(self.pin.format) + 1) % len(self._formats)]

    def slide(self, direction: int) -> None:
        """To the next round number: steps grow with the budget, as the slider's scale does."""
        budget = self.pin.budget
        start = budget if direction > 0 else budget - 1
        step = 2 ** (start.bit_length() - 1) // _STEPS_PER_DOUBLING
        rounded_down = start // step * step
        self.set_near(rounded_down + step if direction > 0 else rounded_down)

    def set_near(self, budget: int) -> None:
        self.set_budget(min(max(budget, self.limit.lowest), self.limit.highest))

    def jump(self, direction: int) -> bool:
        """To the nearest budget that gives another envelope. False if there is none that way."""
        current = bisect_right(self.stages, self.pin.budget) - 1
        if not self.stages or not 0 <= current + direction < len(self.stages):
            return False
        self.set_budget(self.stages[current + direction])
        return True

    def _fit(self) -> None:
        self.fitted = self.sent_items = None
        if self.result and (envelope := self.fit(self.result)):
            lists = self.quotations.lists if self.quotations else self.result.lists
            self.fitted, self.sent_items = envelope, SentItems(envelope, lists)


class Reference(NamedTuple):
    name: str  # such as "what the agent got"
    pin: Pin
    document: Any


class EnvelopeDiff(NamedTuple):
    against: str | None  # the reference's name; None for the envelope before the replay
    old: Any
    new: Any


class EnvelopeComparison:
    """Invariant: where an agent got an envelope, or a fixture expects one, the comparison is with
    that, at its own format and budget, wherever the slider stands."""

    def __init__(self) -> None:
        self.reference: Reference | None = None
        self.is_as_referenced: bool | None = None  # None until that is known
        self.diff: EnvelopeDiff | None = None  # until it is dismissed
        self.is_due = False
        self._before: ResultView | None = None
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

    def begin(self, before: ResultView | None) -> None:
        """A replay has begun, with this on the screen."""
        self._before, self.is_due, self.diff, self.is_as_referenced = before, True, None, None

    def compare(self, envelope: CurrentEnvelope, final: ResultView | None, view: Viewpoint) -> None:
        """The replay has ended. `final` is its result, unless the recording was altered."""
        reference, before, after = self.reference, self._before, envelope.result
        self._before, self.is_due, self.diff, self._compared_at = None, False, None, view
        if reference and final and (now := envelope.fit(final, reference.pin)):
            self.is_as_referenced = not differences(reference.document, now.document)
            if not self.is_as_referenced:
                self.diff = EnvelopeDiff(reference.name, reference.document, now.document)
        if not self.diff and before and after and after.kind == before.kind:
            old, new = map(envelope.fit, (before, after))
            self.diff = EnvelopeDiff(None, old.document, new.document) if old and new else None

    def moved_to(self, view: Viewpoint) -> None:
        """What a replay changed is shown until the user moves on."""
        has_moved = view._replace(height=0) != self._compared_at._replace(height=0)
        if has_moved and self.diff and not self.diff.against:
            self.diff = None
