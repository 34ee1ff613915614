"""Starts the `workbench` command. Unlike `workbench` or `engine`, no project has a module so named.

An agent's commands often set PYTHONPATH for the project's sake. It is passed on to them, but
under the commands that agents call it comes last here, so that it supplies none of our modules.
"""

import os
import sys

_CALLED_BY_AGENTS = ("exec", "hook", "mcp", "runs", "show")


def main() -> int:
    if sys.argv[1:] and sys.argv[1] in _CALLED_BY_AGENTS and (path := os.environ.get("PYTHONPATH")):
        inherited = {os.path.abspath(folder) for folder in path.split(os.pathsep)}
        sys.path.sort(key=inherited.__contains__)
    from workbench import cli

    return cli.main()
