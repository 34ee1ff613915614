"""`workbench schema`: the JSON Schema of a format."""

from importlib.resources import files

from engine.envelope.formats import ANSWER, FORMATS
from engine.envelope.json_formats import JsonFormat
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply

_JSON_FORMATS = ", ".join(name for name, each in FORMATS.items() if isinstance(each, JsonFormat))


def configure(parser: Parser) -> None:
    meaning = f"one of {_JSON_FORMATS}"
    parser.add_argument("format", type=str.lower, choices=FORMATS, metavar="FORMAT", help=meaning)
    parser.examples("workbench schema quiet > quiet.schema.json")


def execute(arguments: Arguments) -> Reply:
    if not isinstance(FORMATS[arguments.format], JsonFormat):
        page = "exec" if arguments.format == ANSWER else "envelopes"
        raise InvalidRequest(
            f"The {arguments.format} format is plain lines, not JSON, so it has no schema: "
            f"docs/{page}.md describes it. These formats have one: {_JSON_FORMATS}."
        )
    schema = files("engine.envelope") / "schemas" / f"{arguments.format}.json"
    return Reply(0, schema.read_text(encoding="utf-8"))
