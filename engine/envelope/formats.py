"""The formats by name, a choice of one with its budget, and `render`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.envelope.json_formats import Agentout, Pump, Quiet
from engine.envelope.ladder import DEFAULT_NAMESPACE, Envelope, Ladder
from engine.envelope.layout import Format, Layout
from engine.envelope.sanitize import SanitizedResult
from engine.result.errors import InvalidRequest
from engine.result.limits import STORED_MAX_ITEMS
from engine.result.result import Result

ANSWER = "answer"


class PlainText(Format):
    name = "text"
    suffix = ".txt"
    shortenable_characters = Format.budget.highest
    summary_characters = 240
    ranked_items = STORED_MAX_ITEMS.highest  # a line can be far shorter than an item in JSON
    issues_path = ("Issues",)

    def layout(self, result: SanitizedResult) -> Layout:
        from engine.envelope.text_layout import TextLayout  # a JSON envelope starts without it

        return TextLayout(result)

    def encode(self, document: list[str]) -> bytes:
        return "\n".join(document).encode()

    def stored(self, document: list[str]) -> bytes:
        return self.encode(document) + b"\n"

    def read_back(self, stored: bytes) -> list[str]:
        """An envelope holds no CR, so any in the file came from an editor or from git."""
        return stored.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n").split("\n")


class AnswerText(PlainText):
    """The answer is made from a recording, in `engine.answer`. A bare Result is written as text."""

    name = ANSWER
    budget = Format.budget._replace(default=8192)
    summary_characters = 480  # the totals of several tools


FORMATS: dict[str, Format] = {
    each.name: each for each in (Quiet(), Pump(), Agentout(), PlainText(), AnswerText())
}
DEFAULT_FORMAT = "quiet"


def format_named(name: str) -> Format:
    try:
        return FORMATS[str(name).lower()]
    except KeyError:
        raise InvalidRequest(f"The formats are {', '.join(FORMATS)}, not {name!r}.") from None


class Pin(NamedTuple):
    """A format and a budget, such as a fixture pins or a caller asks for."""

    format: str
    budget: int
    namespace: str = DEFAULT_NAMESPACE

    @classmethod
    def of(
        cls, format: str, budget: int | None = None, namespace: str = DEFAULT_NAMESPACE
    ) -> "Pin":
        """A checked pin. With no budget, the format's default."""
        chosen = format_named(format)
        return cls(chosen.name, chosen.checked(budget), namespace)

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


def render(
    result: Result,
    format: str = DEFAULT_FORMAT,
    budget: int | None = None,
    *,
    namespace: str = DEFAULT_NAMESPACE,
) -> bytes:
    """The envelope: compact JSON or text of at most `budget` bytes of UTF-8, with no last newline.

    With no budget, the format's default applies. Raises InvalidRequest for an unknown format or a
    budget out of its range.
    """
    return Ladder(result, format_named(format), namespace).fit(budget).text
