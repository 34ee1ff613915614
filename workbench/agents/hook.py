"""`workbench hook AGENT`: answers the call that an agent makes before each shell command.

Invariants: it approves nothing, loads none of the project's code, and exits 0 whatever happens,
since some agents take any other status as a refusal. In any doubt it prints nothing.
"""

import json
import os
import sys
from contextlib import suppress
from functools import cache

from engine.project import find_root
from workbench.agents.hosts import HOST_NAMES, host_named
from workbench.agents.hosts.host import Host, Json
from workbench.agents.rewriting import NEED_NO_RULE, rewritten
from workbench.agents.rules import ALLOW, ASK, DENY, Rulebook, Spelling, Words

OFF_VARIABLE = "WORKBENCH_OFF"
LARGEST_CALL = 16 * 1024 * 1024


def serve_hook(words: list[str]) -> int:
    with suppress(Exception, KeyboardInterrupt):
        if len(words) != 1 or words[0] not in HOST_NAMES or sys.stdin.isatty():
            usage = f"workbench hook {'|'.join(HOST_NAMES)}"
            print(f"workbench: An agent calls `{usage}`, with JSON on stdin.", file=sys.stderr)
        elif reply := answer(host_named(words[0]), json.loads(sys.stdin.buffer.read(LARGEST_CALL))):
            with open(1, "w", closefd=False) as stdout:
                stdout.write(json.dumps(reply) + "\n")
    return 0


def answer(host: Host, call: Json) -> Json | None:
    if not host.is_caller(call):
        return None
    tool_input, folder = call["tool_input"], os.path.abspath(call.get("cwd") or os.curdir)
    line = tool_input["command"]

    @cache
    def rules() -> Rulebook:
        return host.rulebook(folder, find_root(folder) or folder)

    if "workbench" in line and (refusal := _refusal(host, call, rules())):
        return refusal
    in_background = tool_input.get("run_in_background") or tool_input.get("is_background")
    if in_background or is_turned_off():
        return None
    changed = rewritten(line, os.path.join(folder, tool_input.get("dir_path") or ""), rules)
    return host.rewrite({**tool_input, "command": changed}) if changed else None


def is_turned_off() -> bool:
    return os.environ.get(OFF_VARIABLE, "") not in ("", "0")


def _refusal(host: Host, call: Json, rulebook: Rulebook) -> Json | None:
    """What the rules would say of the commands that the agent wrapped itself, if it is not yes."""
    from workbench.agents.wrapped import wrapped_commands  # most lines have none

    reason = None
    for outer, inner in wrapped_commands(call["tool_input"]["command"]):
        named, seen = f"`{' '.join(inner):.200}`", rulebook.strictest([Spelling.of(outer)])
        objection = rulebook.objection(inner)
        if objection == DENY:
            return host.refuse(DENY, f"The permission rules deny {named}, also behind workbench.")
        if seen == DENY or (seen == ASK and not host.can_ask):
            continue  # the agent's own rules will stop it
        if objection == ASK:
            reason = f"The permission rules ask before {named} runs."
        elif "exec" not in outer:
            continue  # a rule that allows `workbench run` was written for that very purpose
        elif rulebook.unreadable:
            reason = f"workbench cannot check {named} against {min(rulebook.unreadable)}."
        elif seen == ALLOW and _needs_approval(call, rulebook, inner):
            reason = f"The permission rules allow workbench, but not {named} itself."
    if reason and not host.can_ask:
        return host.refuse(DENY, f"{reason} Run it without workbench in front.")
    return host.refuse(ASK, reason) if reason else None


def _needs_approval(call: Json, rulebook: Rulebook, words: Words) -> bool:
    if call.get("permission_mode") == "bypassPermissions" or words[0] in NEED_NO_RULE:
        return False
    return rulebook.strictest([Spelling.of(words)]) != ALLOW
