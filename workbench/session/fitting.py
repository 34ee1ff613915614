"""The envelope on screen: the result in hand, at the format and budget chosen.

Moving the budget redoes only the fitting, in the app's own process, and asks nothing of a worker.
"""

from bisect import bisect_right

from engine.envelope.formats import ANSWER, DEFAULT_FORMAT, FORMATS, Pin
from engine.envelope.ladder import Envelope
from engine.result.limits import Limit
from workbench.session.sent_items import Quotations, SentItems
from workbench.workers.messages import Shown

_STEPS_PER_DOUBLING = 8
_USUAL_FORMATS = (ANSWER, DEFAULT_FORMAT)


class Fitting:
    def __init__(self, pin: Pin) -> None:
        self.shown: Shown | None = None
        self.envelope: Envelope | None = None
        self.sent_items: SentItems | None = None
        self.stages: list[int] = []
        self.quotations: Quotations | None = None  # where the answer wrote the envelope
        self._formats = list(dict.fromkeys([pin.format, *_USUAL_FORMATS, *FORMATS]))
        self._wanted = pin  # its budget may be above the range of a format that is passed through

    @property
    def limit(self) -> Limit:
        return FORMATS[self._wanted.format].budget

    @property
    def pin(self) -> Pin:
        return self._wanted._replace(budget=min(self._wanted.budget, self.limit.highest))

    def show(self, shown: Shown | None) -> None:
        self.shown = shown
        ladder = shown.ladders.get(self.pin.format) if shown else None
        self.stages = ladder.budgets() if ladder else []
        is_answer = shown and self.pin.format in shown.from_answer
        self.quotations = Quotations(ladder) if ladder and is_answer else None
        self._fit()

    def fitted(self, shown: Shown, pin: Pin | None = None) -> Envelope | None:
        """None while the answer is on its way."""
        pin = pin or self.pin
        return ladder.fit(pin.budget) if (ladder := shown.ladders.get(pin.format)) else None

    def set_budget(self, budget: int) -> None:
        """Raises InvalidRequest if it is out of the format's range."""
        self._wanted = Pin.of(self._wanted.format, budget, self._wanted.namespace)
        self._fit()

    def set_format(self, format: str) -> None:
        self._wanted = self._wanted._replace(format=format)
        self.show(self.shown)

    @property
    def next_format(self) -> str:
        """The usual ones come first, wherever the session began."""
        return self._formats[(self._formats.index(self.pin.format) + 1) % len(self._formats)]

    def slide(self, direction: int) -> None:
        """To the next round number: steps grow with the budget, as the slider's scale does."""
        budget = self.pin.budget
        reference = budget if direction > 0 else budget - 1
        step = 2 ** (reference.bit_length() - 1) // _STEPS_PER_DOUBLING
        self.set_near((reference // step + (direction > 0)) * step)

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
        self.envelope = self.sent_items = None
        if self.shown and (envelope := self.fitted(self.shown)):
            lists = self.quotations.lists if self.quotations else self.shown.lists
            self.envelope, self.sent_items = envelope, SentItems(envelope, lists)
