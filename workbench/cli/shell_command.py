"""`workbench shell`: the functions that send a shell's builds and tests through `exec`."""

from engine.project import load_project
from workbench.agents.shell import LOADER, functions_for
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply


def configure(parser: Parser) -> None:
    parser.add_argument(
        "--loader", action="store_true", help="print the path of a file for BASH_ENV instead"
    )
    parser.examples('eval "$(workbench shell)"')


def execute(arguments: Arguments) -> Reply:
    return Reply(0, f"{LOADER}\n" if arguments.loader else functions_for(load_project()))
