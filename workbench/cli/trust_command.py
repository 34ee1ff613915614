"""`workbench trust`: let names, routes and kept runs load this project's code, or stop them."""

import os

from engine.project import SETTINGS_FILE, TRUST_VARIABLE, find_root, grant, state_folder, withdraw
from engine.result.errors import InvalidRequest
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply
from workbench.wording import visible


def configure(parser: Parser) -> None:
    parser.add_argument("--remove", action="store_true", help="withdraw the trust")
    parser.examples("workbench trust", "workbench trust --remove")


def execute(arguments: Arguments) -> Reply:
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
