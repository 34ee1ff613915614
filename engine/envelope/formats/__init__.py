"""The formats by name, and `render`."""

from engine.envelope.format import Format
from engine.envelope.formats.agentout import Agentout
from engine.envelope.formats.pump import Pump
from engine.envelope.formats.quiet import Quiet
from engine.envelope.formats.text import PlainText
from engine.envelope.ladder import DEFAULT_NAMESPACE, Ladder
from engine.result.errors import InvalidRequest
from engine.result.result import Result

FORMATS: dict[str, Format] = {
    each.name: each for each in (Quiet(), Pump(), Agentout(), PlainText())
}
DEFAULT_FORMAT = "quiet"


def format_named(name: str) -> Format:
    try:
        return FORMATS[str(name).lower()]
    except KeyError:
        raise InvalidRequest(f"The formats are {', '.join(FORMATS)}, not {name!r}.") from None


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
