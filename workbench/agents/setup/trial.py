"""Tries the installed hook as the agent will call it, and says what will and will not be routed."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from textwrap import fill

from engine.project import Project
from engine.routing import route
from engine.routing.table import BUILT_IN_ROUTES
from workbench.agents.hook import OFF_VARIABLE, is_turned_off
from workbench.agents.hosts.host import Host, read_text
from workbench.agents.rewriting import rewritten
from workbench.agents.rules import ALLOW, DENY, PREFIX, Rulebook, Spelling
from workbench.agents.setup.parts import hook_command
from workbench.wording import visible

_SECONDS = 20
_ALWAYS = "pipes, redirects, substitutions, background and watch runs, and all other commands"


def trial_lines(host: Host, project: Project, root: str) -> Iterator[str]:
    rulebook = host.rulebook(root, root)
    keys = dict.fromkeys([*project.routes, ("make",), *BUILT_IN_ROUTES])  # the first is the sample
    routed = [shlex.join(key) for key in keys if route(key, project.routes).routed]
    passed = [line for line in routed if rewritten(line, root, lambda: rulebook)]
    if passed:
        yield _tried(host, root, passed[0])
        yield _listed("Routed", [*passed, "and known builds and installs, such as npm ci"])
    if rulebook.unreadable or project.is_ignored:
        yield "Nothing is routed until that file is mended: the hook does not guess."
    else:
        yield from _held_back(rulebook, [line for line in routed if line not in passed])
    if switched_off := [
        " ".join(key) for key in keys if route(key, project.routes).routed is False
    ]:
        yield _listed("Not routed, as workbench.toml asks", switched_off)
    yield _listed("Never routed", [_ALWAYS])
    for path in dict.fromkeys(each.path for each in rulebook.lists if each.keys):
        with suppress(OSError, ValueError):
            if host.turns_hooks_off(host.settings(read_text(path) or "")):
                yield f"Warning: {visible(path)} turns hooks off, so {host.title} will not call it."
    if host.after_setup:
        yield host.after_setup


def _held_back(rulebook: Rulebook, lines: list[str]) -> Iterator[str]:
    by_cause: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        by_cause.setdefault(_cause_and_cure(rulebook, line), []).append(line)
    for (cause, cure), held in by_cause.items():
        yield _listed(f"Not routed, because {cause}", held)
        yield f"  To route one, {cure}, and run this again."


def _cause_and_cure(rulebook: Rulebook, line: str) -> tuple[str, str]:
    """Of the rules on the command, with the prefix or without, the one that ranks highest."""
    spellings = [Spelling(text, tuple(shlex.split(text))) for text in (line, PREFIX + line)]
    matching = [
        (rule, each)
        for each in rulebook.lists
        for rule in each.rules
        if any(map(rule.matches, spellings))
    ]
    if not matching:
        return "the agent runs it with no rule", "give it an allow rule"
    rule, held_in = max(matching, key=lambda pair: pair[0].rank)
    place = " in ".join(filter(None, (".".join(held_in.keys), held_in.path)))
    is_for_the_rest = rule.decision == DENY and rule.matches(Spelling.of(("",)))
    if is_for_the_rest and any(each.decision == ALLOW for each in held_in.rules):
        return f"{place} denies every command that it does not allow", "allow it there"
    return f"of the rule {rule.written} in {held_in.path}", "change that rule"


def _tried(host: Host, root: str, line: str) -> str:
    call = {"cwd": root, "hook_event_name": host.event, "tool_name": host.tool, **host.own_fields}
    reply = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        reply = subprocess.run(
            ["/bin/sh", "-c", hook_command(host)],
            input=json.dumps({**call, "tool_input": {"command": line}}),
            capture_output=True,
            text=True,
            cwd=root,
            timeout=_SECONDS,
        ).stdout
    if json.dumps(PREFIX + line) in reply:
        return visible(f"Tried the hook: `{line}` becomes `{PREFIX}{line}`.")
    cause = f"{OFF_VARIABLE} is set" if is_turned_off() else "this workbench is not the one on PATH"
    return visible(f"Warning: tried the hook on `{line}`, and it did nothing: {cause}.")


def _listed(heading: str, commands: list[str]) -> str:
    text = visible(f"{heading}: {', '.join(commands)}.")
    return fill(text, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
