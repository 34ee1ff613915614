"""`workbench transform`: one envelope from a JSON document."""

from engine.execution import watchdog
from engine.execution.context import live_context
from engine.execution.request import Request
from engine.execution.transform_run import TRANSFORM_OPTIONS, execute_transform
from engine.result.limits import MAX_ITEMS, TRANSFORM_CAPTURE_LIMIT
from workbench.cli.parser import Arguments, Parser, options_from, pin_from, seconds
from workbench.cli.reply import Reply, envelope_reply, supervised


def configure(parser: Parser) -> None:
    parser.add_argument("companion", metavar="NAME", help="a transform's name, or path.py[:Class]")
    parser.add_argument("input", metavar="FILE", nargs="?", default="-", help="default: stdin")
    parser.add_argument("--encoding", metavar="NAME", help="of the document; default utf-8")
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="as for a run")
    parser.add_envelope_options()
    parser.add_reduction_options(limits=(MAX_ITEMS, TRANSFORM_CAPTURE_LIMIT))
    parser.examples(
        "workbench transform sarif results.sarif",
        "ruff check --output-format sarif | workbench transform sarif",
    )


def execute(arguments: Arguments) -> Reply:
    request = Request(arguments.companion, (), options_from(arguments, TRANSFORM_OPTIONS))
    pin = pin_from(arguments)

    def job() -> Reply:
        with watchdog.cancelling():
            return envelope_reply(execute_transform(request, live_context()), pin)

    return supervised(arguments, job, request.options.timeout)
