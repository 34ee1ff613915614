"""Starts the `workbench` command. Unlike `workbench` or `engine`, no project has a module so named.

An agent's commands often set PYTHONPATH for the project's sake. It is passed on to them, but
under the commands that agents call it comes last here, so that it supplies none of our modules.
"""

import os
import sys

_CALLED_BY_AGENTS = ("exec", "mcp", "runs", "shell", "show")
_SHORT_LIVED = ("exec", "run")  # they write unbuffered, and run no author's code in this process


def main() -> int:
    command = sys.argv[1] if sys.argv[1:] else ""
    if command in _CALLED_BY_AGENTS and (path := os.environ.get("PYTHONPATH")):
        inherited = {os.path.abspath(folder) for folder in path.split(os.pathsep)}
        sys.path.sort(key=inherited.__contains__)
    from workbench import cli

    status = cli.main()
    if command in _SHORT_LIVED:
        os._exit(status)  # all is written, and taking the modules apart is a tenth of a short run
    return status
