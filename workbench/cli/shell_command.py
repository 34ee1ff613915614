"""`workbench shell`: the functions that send a shell's builds and tests through `exec`."""

import os
from shlex import quote

from engine.project import load_project
from engine.result.errors import InvalidRequest
from engine.system import IS_WINDOWS
from workbench.agents.shell import LOADER, functions_for
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply
from workbench.cli.streams import deliver


def configure(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--save", metavar="FILE", help="write them there, and print a line that loads them")
    add("--loader", action="store_true", help="print the path of a file for BASH_ENV instead")
    parser.examples('eval "$(workbench shell)"')


def execute(arguments: Arguments) -> Reply:
    if IS_WINDOWS:
        raise InvalidRequest("The functions do not work on Windows. Use: workbench exec -- COMMAND")
    if arguments.loader:
        return Reply(0, f"{LOADER}\n")
    functions = os.fsencode(functions_for(load_project()))  # a path may be in any encoding
    if arguments.save is None:
        return Reply(deliver(functions, 0))
    try:
        with open(arguments.save, "wb") as file:
            file.write(functions)
    except OSError as error:
        raise InvalidRequest(f"Cannot write {arguments.save}: {error.strerror}.") from None
    path = quote(os.path.abspath(arguments.save))
    return Reply(0, f"[ ! -r {path} ] || . {path}\n")
