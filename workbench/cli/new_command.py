"""`workbench new`: write a companion to start from, and say what to run next."""

from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply
from workbench.scaffold import SHAPES, next_command, scaffold


def configure(parser: Parser) -> None:
    parser.add_argument("name", metavar="NAME", help="the file will be companions/NAME.py")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--shape", choices=SHAPES, help="for a compiler or linter, or a test runner")
    start.add_argument("--from", dest="source", metavar="BUILTIN", help="start from a copy of it")
    parser.examples(
        "workbench new make-warnings",
        "workbench new javac --shape diagnostics",
        "workbench new todos --from rg-search",
    )


def execute(arguments: Arguments) -> Reply:
    source = arguments.shape or arguments.source
    path = scaffold(arguments.name, source)
    return Reply(0, f"Wrote {path}. Try it:\n  {next_command(path, source)}\n")
