"""Claude Code. Its rules are patterns such as `Bash(make *)`, in lists in its settings files."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from workbench.agents.hosts.host import (
    Host,
    Json,
    RuleFile,
    RulePattern,
    files_in,
    project_folders,
    settings_in,
    strings_at,
)
from workbench.agents.rules import (
    ALLOW,
    ASK,
    DENY,
    PREFIX,
    SEVERITY,
    UNSANDBOXED,
    PermissionRule,
    Rulebook,
    Spelling,
    Words,
)

MANAGED_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_UNSANDBOXED_LIST = ("sandbox", "excludedCommands")
# Where the command starts in a rule: after `Bash(` and any leading assignments.
_BEFORE_COMMAND = r"Bash\(\s*(?:[A-Za-z_]\w*=\S* +)*"


class ClaudeCode(Host):
    name = "claude"
    title = "Claude Code"
    instructions_file = "CLAUDE.md"
    hook_file = ".claude/settings.json"
    can_ask = True

    def is_caller(self, call: Json) -> bool:
        # Codex sends turn_id, and Copilot a timestamp.
        return super().is_caller(call) and not call.keys() & {"turn_id", "timestamp"}

    def rewrite(self, tool_input: Json) -> Json:
        return self._reply(updatedInput=tool_input)  # with no decision, its own rules still apply

    def rule_files(self, folder: str, root: str) -> Iterator[RuleFile]:
        own = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
        yield RuleFile(os.path.join(own, "settings.json"), True, self.rules_in_settings)
        for place in project_folders(root, folder, os.environ.get("CLAUDE_PROJECT_DIR")):
            for name in ("settings.json", "settings.local.json"):
                yield RuleFile(
                    os.path.join(place, ".claude", name), place == root, self.rules_in_settings
                )
        yield RuleFile(os.path.join(own, "remote-settings.json"), False, self.rules_in_settings)
        for place in MANAGED_FOLDERS:
            drop_ins = files_in(os.path.join(place, "managed-settings.d"), ".json")
            for path in (os.path.join(place, "managed-settings.json"), *drop_ins):
                yield RuleFile(path, False, self.rules_in_settings)

    def rules_in_settings(self, text: str) -> dict[Words, list[PermissionRule]]:
        settings = settings_in(text)
        found: dict[Words, list[PermissionRule]] = {}
        for decision in (ALLOW, ASK, DENY):
            keys = ("permissions", decision)
            found[keys] = [
                PermissionRule(
                    decision, partial(_matches, entry[5:-1] or "*"), SEVERITY[decision], entry
                )
                for entry in strings_at(settings, keys)
                if entry == "Bash" or (entry.startswith("Bash(") and entry.endswith(")"))
            ]
        found[_UNSANDBOXED_LIST] = [
            PermissionRule(
                UNSANDBOXED, partial(_matches, entry if "*" in entry else f"{entry} *"), 0, entry
            )
            for entry in strings_at(settings, _UNSANDBOXED_LIST)
        ]
        return found

    def turns_hooks_off(self, settings: Json) -> bool:
        return settings.get("disableAllHooks") is True

    def pattern(self, rule: PermissionRule) -> RulePattern:
        command = re.sub(f"^{_BEFORE_COMMAND}", "", rule.written).removesuffix(")")
        literal, wildcard, _ = command.replace(":*", " *").partition("*")
        return RulePattern([tuple(literal.split())], bool(wildcard))

    def twin(self, rule: PermissionRule) -> str | None:
        written: str = rule.written
        if rule.decision == UNSANDBOXED:
            return None  # it would take workbench itself out of the sandbox
        before = re.match(_BEFORE_COMMAND, written)
        if not before or written[before.end()] in "*)":
            return written
        return f"{before[0]}{PREFIX}{written[before.end() :]}"

    def show_rules(self, root: str, rulebook: Rulebook) -> Iterator[tuple[str, Words, Any]]:
        yield os.path.join(root, self.hook_file), ("permissions", ALLOW), "Bash(workbench show *)"


def _matches(pattern: str, spelling: Spelling) -> bool:
    """`*` is any text. A last ` *`, or the older `:*`, also matches the command with no arguments.

    A regular expression for each rule would take longer to compile than the whole hook may run.
    """
    text = spelling.text
    pattern = " ".join(pattern.replace("\\(", "(").replace("\\)", ")").split())
    if pattern.endswith((" *", ":*")):
        pattern, text = f"{pattern[:-2]} *", f"{text} "
    first, *pieces = pattern.split("*")
    if not pieces or not text.startswith(first):
        return text == pattern
    position = len(first)
    for piece in pieces[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.endswith(pieces[-1], position)


HOST = ClaudeCode()
