"""`workbench schema`: the JSON Schema of a format."""

from importlib.resources import files

from engine.envelope.formats import FORMATS
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply


def configure(parser: Parser) -> None:
    parser.add_argument("format", type=str.lower, choices=FORMATS, help="the envelope's format")
    parser.examples("workbench schema quiet > quiet.schema.json")


def execute(arguments: Arguments) -> Reply:
    schema = files("engine.envelope") / "schemas" / f"{arguments.format}.json"
    return Reply(0, schema.read_text(encoding="utf-8"))
