"""A choice of format and budget, such as a fixture pins or a caller asks for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.envelope.formats import FORMATS, format_named
from engine.envelope.ladder import DEFAULT_NAMESPACE, Envelope, Ladder, check_budget
from engine.result.result import Result


class Pin(NamedTuple):
    format: str
    budget: int
    namespace: str = DEFAULT_NAMESPACE

    @classmethod
    def of(
        cls, format: str, budget: int | None = None, namespace: str = DEFAULT_NAMESPACE
    ) -> "Pin":
        """A checked pin. With no budget, the format's default."""
        chosen = format_named(format)
        checked = chosen.budget.default if budget is None else check_budget(chosen, budget)
        return cls(chosen.name, checked, namespace)

    @property
    def suffix(self) -> str:
        return FORMATS[self.format].suffix

    def stored(self, document: Any) -> bytes:
        """An envelope's document as the bytes of its expected file."""
        return FORMATS[self.format].stored(document)

    def read_back(self, stored: bytes) -> Any:
        """The document in an expected file. Raises ValueError if the file is damaged."""
        return FORMATS[self.format].read_back(stored)

    def ladder(
        self, result: Result, run_id: str | None = None, notices: Sequence[str] = ()
    ) -> Ladder:
        """The envelopes of `result`, or those of the answer that it carries, at any budget."""
        if (answer := result.provenance.answer) and answer.serves(self.format):
            ladder: Ladder = answer.ladder(self, notices)
            return ladder
        return Ladder(result, FORMATS[self.format], self.namespace, run_id, notices)

    def fit(
        self, result: Result, run_id: str | None = None, notices: Sequence[str] = ()
    ) -> Envelope:
        return self.ladder(result, run_id, notices).fit(self.budget)
