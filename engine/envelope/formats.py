"""The formats by name, a choice of one with its budget, and `render`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from engine.envelope.rules import Agentout, AnswerText, Format, PlainText, Pump, Quiet
from engine.result.errors import InvalidRequest
from engine.result.result import Result

if TYPE_CHECKING:
    from engine.envelope.ladder import Envelope, Ladder

FORMATS: dict[str, Format] = {
    each.name: each for each in (Quiet(), Pump(), Agentout(), PlainText(), AnswerText())
}
ANSWER, DEFAULT_FORMAT = AnswerText.name, Quiet.name
DEFAULT_NAMESPACE = "workbench"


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
        """An envelope's document as the bytes of its expected file, laid out for review."""
        if FORMATS[self.format].is_json:
            document = [json.dumps(document, indent=2, ensure_ascii=False)]
        return "\n".join(document).encode() + b"\n"

    def read_back(self, stored: bytes) -> Any:
        """The document in an expected file. Raises ValueError if the file is damaged."""
        if not FORMATS[self.format].is_json:
            # An envelope holds no CR, so any in the file came from an editor or from git.
            return stored.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n").split("\n")
        import orjson  # slow to import, and only fixtures need it

        try:
            document = json.loads(stored)  # unlike orjson, it accepts an editor's BOM
            orjson.dumps(document)  # refuses what no envelope holds, such as a 100-digit number
        except (TypeError, RecursionError) as error:
            raise ValueError(error) from None
        return document

    def ladder(
        self, result: Result, run_id: str | None = None, notices: Sequence[str] = ()
    ) -> "Ladder":
        """The envelopes of `result`, or those of the answer that it carries, at any budget."""
        from engine.envelope.ladder import Ladder  # `exec` prints most output whole
        from engine.envelope.sanitize import SanitizedResult

        if (answer := result.provenance.answer) and answer.serves(self.format):
            ladder: Ladder = answer.ladder(self, notices)
            return ladder
        format = FORMATS[self.format]
        return Ladder(SanitizedResult(result, format, self.namespace, run_id, notices))

    def fit(
        self, result: Result, run_id: str | None = None, notices: Sequence[str] = ()
    ) -> "Envelope":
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
    return Pin.of(format, budget, namespace).fit(result).text
