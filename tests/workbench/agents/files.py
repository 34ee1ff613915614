"""Writes files, and rules as each agent's users do."""

import json
from pathlib import Path


def write(path, content):
    path = Path(path).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, indent=2) + "\n" if isinstance(content, dict) else content
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_rules(agent, **prefixes):
    """In the user's own settings. The keywords are allow, ask and deny."""
    pairs = [(decision, prefix) for decision in prefixes for prefix in prefixes[decision]]
    if agent == "claude":
        lists = {key: [f"Bash({prefix} *)" for prefix in prefixes[key]] for key in prefixes}
        return write("~/.claude/settings.json", {"permissions": lists})
    if agent == "codex":
        names = {"allow": "allow", "ask": "prompt", "deny": "forbidden"}
        calls = (f"prefix_rule(pattern={p.split()}, decision={names[d]!r})\n" for d, p in pairs)
        return write("~/.codex/rules/default.rules", "".join(calls))
    names = {"allow": ("allow", 100), "ask": ("ask_user", 200), "deny": ("deny", 300)}
    table = (
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{}"\n'
        'decision = "{}"\npriority = {}\n'
    )
    tables = (table.format(prefix, *names[decision]) for decision, prefix in pairs)
    return write("~/.gemini/policies/mine.toml", "".join(tables))
