"""`workbench setup`: have a coding agent's builds go through `exec`, or undo that."""

import os
from argparse import BooleanOptionalAction
from collections.abc import Iterator

from engine.project import SETTINGS_FILE, load_project, state_folder
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.routing import usable_routes
from workbench.agents.setup.files import one_at_a_time
from workbench.agents.setup.hosts import HOSTS, users_shell
from workbench.agents.setup.plan import FileEdit, SetupPlan
from workbench.agents.setup.trial import trial_line
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply
from workbench.wording import visible

_OF_THE_PREFIX = (
    "The agent is told to type `workbench exec --`. Your permission rules do not match a command",
    "behind that prefix: an allowed one may ask, and a denied one may run. Never allow all of it.",
)


def setup_command(parser: Parser) -> Reply:
    add = parser.add_argument
    add("agent", type=str.lower, choices=tuple(HOSTS), help="`agents` is any that reads AGENTS.md")
    add(
        "--hook",
        action=BooleanOptionalAction,
        help="have its shell load the functions, which is the default; or write instructions only",
    )
    add("--dry-run", action="store_true", help="show the changes, and make none")
    add("--remove", action="store_true", help="undo all that setup did for this agent")
    parser.examples("workbench setup claude", "workbench setup claude --remove")
    arguments = parser.parse()

    if arguments.hook and not HOSTS[arguments.agent].shells and not arguments.remove:
        known = ", ".join(name for name, host in HOSTS.items() if host.shells)
        raise InvalidRequest(f"There is a hook for {known} only. Leave out --hook.")
    project = load_project()
    try:
        root = project.root or os.getcwd()
    except FileNotFoundError:
        raise InvalidRequest("The working directory no longer exists. Go to the project.") from None
    with one_at_a_time():
        plan = SetupPlan(arguments.agent, project, root)
        plan.remove() if arguments.remove else plan.add(arguments.hook is not False)
        lines = [line for edit in plan.edits for line in _edit_lines(edit, plan, arguments.dry_run)]
        lines = [*(lines or ["No file needs to change."]), "", *_carry_out(plan, arguments)]
    for path in plan.shared:
        lines.append(f"Kept our part of {_short(path, plan)}: another setup still uses it.")
    for path, problem in plan.left_alone.items():
        lines.append(f"Left {_short(path, plan)} alone: {problem}. Mend that, and run this again.")
    if not arguments.remove:
        lines += _advice(plan)
    if arguments.dry_run:
        lines.append("This was a dry run: nothing was changed.")
    elif plan.has_functions:
        lines += [trial_line(plan.host, project, root), plan.host.last_step]
    text = "\n".join(map(visible, lines)).rstrip() + "\n"
    return Reply(codes.STATUS_FAILED if plan.left_alone else 0, text)


def _carry_out(plan: SetupPlan, arguments: Arguments) -> list[str]:
    """Returns what there is to say of trust."""
    if arguments.dry_run:
        change = "withdraw the trust in" if arguments.remove else "trust"
        return [f"Would {change} this project."] if plan.changes_trust else []
    try:
        failure = plan.carry_out()
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write the files: {error}. Mend that, and try again."
        ) from None
    if failure:
        return [
            f"Warning: cannot write in {state_folder()}: {failure.strerror}. The trust in this "
            "project may be unchanged. Run this again outside any sandbox."
        ]
    if arguments.remove:
        return ["This project is no longer trusted."] if plan.changes_trust else []
    if plan.project.root:
        return ["This project is trusted: its companions load. To undo: workbench trust --remove"]
    return [f"This folder is no project yet. For routes and companions, add a {SETTINGS_FILE}."]


def _edit_lines(edit: FileEdit, plan: SetupPlan, dry_run: bool) -> Iterator[str]:
    verb = "create" if edit.old is None else "delete" if edit.new is None else "change"
    yield f"{f'Would {verb}' if dry_run else f'{verb.title()}d'} {_short(edit.path, plan)}"
    old, new = (edit.part.shown(text) if text else [] for text in (edit.old, edit.new))
    if edit.new is not None:
        yield from (f"  - {line}".rstrip() for line in old if line not in new)
    yield from (f"  + {line}".rstrip() for line in new if line not in old)


def _advice(plan: SetupPlan) -> Iterator[str]:
    host, shell = plan.host, users_shell()
    for mistake in (*plan.project.warnings, *usable_routes(plan.project)[1]):
        yield f"Warning: {mistake}"
    if plan.no_way:
        yield f"Warning: {host.title} cannot load the functions: {plan.no_way}"
    if not plan.has_functions:
        yield from _OF_THE_PREFIX
        return
    yield from (f"Warning: {warning}" for warning in host.warnings())
    if "zsh" in host.shells and shell not in host.shells:
        yield f"Warning: there are no functions for {shell}. {host.title} must use bash or zsh."


def _short(path: str, plan: SetupPlan) -> str:
    home = os.path.expanduser("~")
    for folder, written in ((plan.root, ""), (home, "~/")):
        if path.startswith(folder + os.sep):
            return written + path.removeprefix(folder + os.sep)
    return path
