"""`shell` and `trust`: the functions for this project's shell, and leave to load its code."""

import os
from shlex import quote

from engine.project import (
    SETTINGS_FILE,
    TRUST_VARIABLE,
    find_root,
    grant,
    load_project,
    state_folder,
    withdraw,
)
from engine.result.errors import InvalidRequest
from engine.system import IS_WINDOWS
from workbench.agents.shell import LOADER, functions_for
from workbench.cli.parser import Parser
from workbench.cli.reply import Reply, deliver
from workbench.wording import visible


def shell_command(parser: Parser) -> Reply:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--save", metavar="FILE", help="write them there, and print a line that loads them")
    add("--loader", action="store_true", help="print the path of a file for BASH_ENV instead")
    parser.examples('eval "$(workbench shell)"')
    arguments = parser.parse()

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


def trust_command(parser: Parser) -> Reply:
    parser.add_argument("--remove", action="store_true", help="withdraw the trust")
    parser.examples("workbench trust", "workbench trust --remove")
    arguments = parser.parse()

    root = find_root()
    if root is None:
        raise InvalidRequest(
            f"This folder is in no project. Put a {SETTINGS_FILE}, which may be empty, at the "
            "project's root."
        )
    try:
        (withdraw if arguments.remove else grant)(root)
    except OSError as error:
        raise InvalidRequest(
            f"Cannot record that in {state_folder()}: {error.strerror}. Run this outside any "
            f"sandbox, or set {TRUST_VARIABLE}=1 as CI does."
        ) from None
    if not arguments.remove:
        said = "is trusted: its companions load by name and by route. To undo: --remove"
    elif os.environ.get(TRUST_VARIABLE) == "1":
        said = f"is no longer on record as trusted, but {TRUST_VARIABLE}=1 is still set."
    else:
        said = "is not trusted: its companions load only by their paths."
    return Reply(0, f"{visible(root)} {said}\n")
