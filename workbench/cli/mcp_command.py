"""`workbench mcp`: serve the kept runs to an agent, on stdin and stdout, until stdin ends."""

from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply


def configure(parser: Parser) -> None:
    parser.examples("claude mcp add workbench -- workbench mcp")


def execute(arguments: Arguments) -> Reply:
    try:
        from workbench.agents.mcp_server import serve_mcp
    except ImportError as error:
        raise InvalidRequest(
            f"The MCP SDK is missing or too old ({error}). Install the extra: "
            "pip install 'companion-workbench[mcp]'"
        ) from None
    serve_mcp()
    return Reply(0)
