"""Puts `workbench exec --` in front of the routed commands of a line.

Invariant: a command is rewritten only if its line is fully understood, and the rules say the same
of it with the prefix as without, in every way that an agent is known to read a command.
"""

import os
from collections.abc import Callable, Iterator

from engine.project import load_project
from engine.routing import route
from workbench.agents.rules import ALLOW, ASK, DENY, PREFIX, PREFIX_WORDS, Rulebook, Spelling
from workbench.agents.shell_line import ShellCommand, is_assignment, read_line

# These decide which `workbench` starts, or how it behaves.
_OUR_VARIABLES = ("PATH=", "PYTHON", "LD_", "DYLD_", "WORKBENCH_")
_ASSIGNING = ("export", "declare", "typeset", "readonly", "local", "unset", "read")
# After one of these, a later word may no longer name the program that it seems to.
_REDEFINING = ("source", ".", "eval", "alias", "hash", "builtin", "deactivate", "conda", "module")
# Agents let these run with no rule, at least in some modes, and check the paths that they name.
NEED_NO_RULE = (
    *("cat", "head", "tail", "ls", "find", "grep", "rg", "git", "diff", "wc", "du", "stat"),
    *("tree", "sed", "sort", "uniq", "cut", "jq", "echo", "seq", "ps", "which", "file", "pwd"),
    *("true", "false", "mkdir", "touch", "rm", "rmdir", "mv", "cp"),
)


def rewritten(line: str, folder: str, rules: Callable[[], Rulebook]) -> str | None:
    """None if nothing changes. The rules are read only if the line has a routed command."""
    routed = list(_routed(read_line(line) or [], folder))
    if not routed or (rulebook := rules()).unreadable:
        return None
    changed = line
    for command in reversed(routed):
        if _treated_alike(rulebook, line, command):
            changed = changed[: command.program_start] + PREFIX + changed[command.program_start :]
    # Rules are also matched against the whole line, where one may span several commands.
    before, after = (rulebook.strictest([Spelling(text, ())]) for text in (line, changed))
    if changed == line or (before != after and {before, after} & {ASK, DENY}):
        return None
    return changed


def _routed(commands: list[ShellCommand], folder: str) -> Iterator[ShellCommand]:
    project = None
    for command in commands:
        program, *args = command.words or ("",)
        if not program or program in _ASSIGNING:
            if any(f"{word}=".startswith(_OUR_VARIABLES) for word in (*command.assignments, *args)):
                return
        elif program in _REDEFINING:
            return
        elif program in ("cd", "pushd"):
            if len(args) != 1 or args[0].startswith("-"):
                return
            folder, project = os.path.join(folder, args[0]), None
        elif not _sets_our_variables(command):
            project = project or load_project(folder)
            found = route(command.words, project.routes, project.root or folder, folder)
            # A workbench.toml that cannot be read may be one that says to leave this alone.
            if not project.is_ignored and found.routed:
                yield command


def _sets_our_variables(command: ShellCommand) -> bool:
    through_env = command.words if os.path.basename(command.words[0]) == "env" else ()
    assignments = filter(is_assignment, (*command.assignments, *through_env))
    return any(assignment.startswith(_OUR_VARIABLES) for assignment in assignments)


def _treated_alike(rulebook: Rulebook, line: str, command: ShellCommand) -> bool:
    objection = rulebook.objection(command.words)
    if objection == DENY:
        return False
    program = line[command.program_start : command.end].split()[0]
    if program != command.words[0] and rulebook.deciding(Spelling.of(command.words)):
        return False  # Claude Code sees through the quotes of a first word, and of no other
    for plain, wrapped in _spellings(line, command):
        decisions = rulebook.deciding(plain)
        if not decisions and command.words[0] in NEED_NO_RULE:
            decisions = {(ALLOW, "")}
        if decisions != rulebook.deciding(wrapped):
            return False
    wrapped = Spelling.of((*PREFIX_WORDS, *command.words))
    return objection is None or rulebook.strictest([wrapped]) == objection


def _spellings(line: str, command: ShellCommand) -> Iterator[tuple[Spelling, Spelling]]:
    """As typed and without quotes, each with and without its assignments; then with the prefix."""
    typed, words = line[command.program_start : command.end], command.words
    for before in {"", line[command.start : command.program_start]}:
        for text in {typed, " ".join(words)}:
            wrapped = Spelling(before + PREFIX + text, PREFIX_WORDS + words)
            yield Spelling(before + text, words), wrapped
