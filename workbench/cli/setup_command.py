"""`workbench setup`: tell a coding agent about `exec`, install the hook, or undo both."""

import os
from collections.abc import Iterator

from engine.project import SETTINGS_FILE, load_project, state_folder
from engine.result import codes
from engine.result.errors import InvalidRequest
from engine.routing import usable_routes
from workbench.agents.hosts import HOST_NAMES, host_named
from workbench.agents.setup.parts import InstructionsPart
from workbench.agents.setup.plan import FileEdit, SetupPlan
from workbench.agents.setup.trial import trial_lines
from workbench.agents.setup.twins import rules_that_allow_anything
from workbench.cli.parser import Arguments, Parser
from workbench.cli.reply import Reply
from workbench.wording import visible

_ANY_OTHER = "agents"
_WHY_A_TWIN_GOES = (
    "    A rule for `workbench exec -- COMMAND` stays only beside the same rule for COMMAND.",
    "    To keep one, add the rule without the prefix, and run this again.",
)


def configure(parser: Parser) -> None:
    add = parser.add_argument
    choices = (*HOST_NAMES, _ANY_OTHER)
    add("agent", type=str.lower, choices=choices, help="`agents` is any that reads AGENTS.md")
    add("--hook", action="store_true", help="also install the hook, which puts exec before builds")
    add("--dry-run", action="store_true", help="show the changes, and make none")
    add("--remove", action="store_true", help="undo all that setup did for this agent")
    parser.examples("workbench setup claude --hook", "workbench setup claude --remove")


def execute(arguments: Arguments) -> Reply:
    host = None if arguments.agent == _ANY_OTHER else host_named(arguments.agent)
    if arguments.hook and not host and not arguments.remove:
        raise InvalidRequest(f"There is a hook for {', '.join(HOST_NAMES)} only. Leave out --hook.")
    project = load_project()
    try:
        plan = SetupPlan(arguments.agent, host, project, project.root or os.getcwd())
    except FileNotFoundError:
        raise InvalidRequest("The working directory no longer exists. Go to the project.") from None
    plan.remove() if arguments.remove else plan.add(arguments.hook)
    lines = [line for edit in plan.edits for line in _edit_lines(edit, plan, arguments)]
    lines = lines or ["No file needs to change."]
    lines += ["", *_write(plan, arguments), *_file_warnings(plan)]
    if not arguments.remove:
        lines += _warnings(plan)
    lines = list(map(visible, lines))
    if arguments.dry_run:
        lines.append("This was a dry run: nothing was changed.")
    elif host and not arguments.remove:
        if not arguments.hook and plan.has_hook():
            lines.append("The hook is installed, and was left as it is.")
        elif not arguments.hook:
            lines.append(f"To have commands routed unasked: workbench setup {host.name} --hook")
        elif os.path.join(plan.root, host.hook_file) not in plan.left_alone:
            lines += trial_lines(host, project, plan.root)
    return Reply(codes.STATUS_FAILED if plan.left_alone else 0, "\n".join(lines).rstrip() + "\n")


def _write(plan: SetupPlan, arguments: Arguments) -> list[str]:
    """Returns what there is to say of trust."""
    if arguments.dry_run:
        change = "withdraw the trust in" if arguments.remove else "trust"
        return [f"Would {change} this project."] if plan.changes_trust else []
    try:
        plan.write_files()
    except OSError as error:
        raise InvalidRequest(
            f"Cannot write the files: {error}. Mend that, and try again."
        ) from None
    try:
        plan.write_state()
    except OSError as error:
        return [
            f"Warning: cannot write in {state_folder()}: {error.strerror}. The trust in this "
            "project is unchanged. Run this again outside any sandbox."
        ]
    if arguments.remove:
        return ["This project is no longer trusted."] if plan.changes_trust else []
    if plan.project.root:
        return ["This project is trusted: its companions load. To undo: workbench trust --remove"]
    return [f"This folder is no project yet. For routes and companions, add a {SETTINGS_FILE}."]


def _edit_lines(edit: FileEdit, plan: SetupPlan, arguments: Arguments) -> Iterator[str]:
    dry_run = arguments.dry_run
    verb = "create" if edit.old is None else "delete" if edit.new is None else "change"
    yield f"{f'Would {verb}' if dry_run else f'{verb.title()}d'} {_short(edit.path, plan)}"
    old, new = (edit.part.shown(text) if text else [] for text in (edit.old, edit.new))
    if edit.new is not None:
        gone = [line for line in old if line not in new]
        yield from (f"  - {line}".rstrip() for line in gone)
        # Where there is an obstacle, its warning gives the reason.
        is_rules = not isinstance(edit.part, InstructionsPart)
        if gone and is_rules and not (arguments.remove or plan.obstacles):
            yield from _WHY_A_TWIN_GOES
    yield from (f"  + {line}".rstrip() for line in new if line not in old)


def _file_warnings(plan: SetupPlan) -> Iterator[str]:
    for path in plan.shared:
        yield f"Kept our part of {_short(path, plan)}: another project or agent still uses it."
    for path, problem in plan.left_alone.items():
        yield f"Left {_short(path, plan)} alone: {problem}. Mend that, and run this again."


def _warnings(plan: SetupPlan) -> Iterator[str]:
    for mistake in (*plan.project.warnings, *usable_routes(plan.project)[1]):
        yield f"Warning: {mistake}"
    for obstacle in plan.obstacles:
        yield f"Warning: no allow rule has a twin, since setup {obstacle}."
    if plan.host:
        for path, rule in rules_that_allow_anything(plan.host.rulebook(plan.root, plan.root)):
            yield f"Warning: {rule} in {_short(path, plan)} allows any command. Remove that rule."


def _short(path: str, plan: SetupPlan) -> str:
    home = os.path.expanduser("~")
    for folder, written in ((plan.root, ""), (home, "~/")):
        if path.startswith(folder + os.sep):
            return written + path.removeprefix(folder + os.sep)
    return path
