"""An MCP server with two tools, `runs` and `show`, which answer as those commands do.

Invariant: it starts no command and loads no companion, since an agent's MCP servers run outside
its sandbox. The SDK takes a second to import, so only `workbench mcp` imports this module.
"""

from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator

from engine.recording.kept_run import find_run, list_runs
from engine.recording.page import LineRange, PageRequest, show_page
from engine.recording.store import current_store
from engine.result.errors import InvalidRequest
from engine.version import __version__
from workbench.reports.runs_report import runs_text

MOST_RUNS = 20
# Models send null for "not given", and a number for one line. A wider type would not do: the SDK
# would then read a pattern such as [1] as JSON.
_Text = Annotated[str, BeforeValidator(lambda given: "" if given is None else str(given))]


async def runs() -> str:
    """List the newest commands that ran through `workbench exec`, with their run ids."""
    try:
        kept = list_runs(current_store())
    except InvalidRequest as error:
        raise ToolError(str(error)) from None
    older = len(kept) - MOST_RUNS
    note = f"[wb] {older:,} older left out. All of them: workbench runs\n" if older > 0 else ""
    return runs_text(kept[:MOST_RUNS]) + note


def show(run: str = "last", grep: _Text = "", lines: _Text = "") -> str:
    """Read or search the whole output of a command that already ran, without running it again.

    run is a run's id, or last. grep is a Python regular expression. lines is a range, as 120-180.
    """
    try:
        request = PageRequest(LineRange.parse(lines) if lines else LineRange(), grep or None)
        return show_page(find_run(current_store(), run), request)
    except InvalidRequest as error:
        raise ToolError(str(error)) from None


def serve_mcp() -> None:
    server = MCPServer("workbench", version=__version__, log_level="WARNING")
    read_only = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (runs, show):
        server.add_tool(tool, annotations=read_only, structured_output=False)
    server.run("stdio")
