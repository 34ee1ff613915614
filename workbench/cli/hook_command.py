"""`workbench hook --help`. Any other call of the hook is answered before a parser is imported."""

from workbench.agents.hook import serve_hook
from workbench.agents.hosts import HOST_NAMES
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply


def configure(parser: Parser) -> None:
    parser.add_argument("agent", choices=HOST_NAMES, help="who calls; its JSON comes on stdin")
    parser.examples("workbench setup claude --hook    installs it")


def execute(arguments: Arguments) -> Reply:
    return Reply(serve_hook([arguments.agent]))
