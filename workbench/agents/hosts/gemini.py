"""Gemini CLI. Its rules are in policy files, by priority, and in the `tools` lists of its settings.

It does not load a project's policy files, so they are neither read nor written here.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from workbench.agents.hosts.host import (
    Host,
    Json,
    RuleFile,
    RulePattern,
    files_in,
    project_folders,
    read_text,
    settings_in,
    strings_at,
    without_comments,
)
from workbench.agents.rules import (
    ALLOW,
    ASK,
    DENY,
    PREFIX,
    PermissionRule,
    Rulebook,
    Spelling,
    Words,
)

MANAGED_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")
_SHELL = "run_shell_command"
_SHELL_NAMES = (_SHELL, "ShellTool")
_DECISIONS = {"allow": ALLOW, "ask_user": ASK, "deny": DENY}
_CONDITIONS = ("modes", "interactive", "subagent", "toolAnnotations")
# Gemini's own numbers. A policy's rule ranks at its tier plus a thousandth of its priority.
_EXTENSION_TIER, _USER_TIER, _ADMIN_TIER = 2, 4, 5
_LISTS = {
    "core": (ALLOW, 4.25),
    "allowed": (ALLOW, 4.3),
    "confirmationRequired": (ASK, 4.35),
    "exclude": (DENY, 4.4),
}


class GeminiCli(Host):
    name = "gemini"
    title = "Gemini CLI"
    instructions_file = "GEMINI.md"
    hook_file = ".gemini/settings.json"
    event = "BeforeTool"
    tool = _SHELL
    can_ask = False  # a hook's "ask" would replace a rule's "deny" of another part of the line
    twin_file = "workbench-twins.toml"

    def rewrite(self, tool_input: Json) -> Json:
        return {"hookSpecificOutput": {"tool_input": tool_input}}

    def refuse(self, decision: str, reason: str) -> Json:
        return {"decision": decision, "reason": reason}

    def rule_files(self, folder: str, root: str) -> Iterator[RuleFile]:
        own = _own_folder()
        settings = {os.path.join(own, "settings.json"): True}
        for place in project_folders(root, folder, os.environ.get("GEMINI_PROJECT_DIR")):
            settings.setdefault(os.path.join(place, self.hook_file), place == root)
        for name, variable in (("settings", "SETTINGS"), ("system-defaults", "DEFAULTS")):
            given = os.environ.get(f"GEMINI_CLI_SYSTEM_{variable}_PATH")
            paths = [given] if given else [f"{place}/{name}.json" for place in MANAGED_FOLDERS]
            settings.update(dict.fromkeys(paths, False))
        yield from (
            RuleFile(path, editable, self.rules_in_settings) for path, editable in settings.items()
        )
        for path in files_in(os.path.join(own, "policies"), ".toml"):
            yield RuleFile(path, True, partial(_policies, _USER_TIER))
        for place, tier in _other_policies(list(settings), root):
            for path in [place] if os.path.isfile(place) else files_in(place, ".toml"):
                yield RuleFile(path, False, partial(_policies, tier))

    def rules_in_settings(self, text: str) -> dict[Words, list[PermissionRule]]:
        settings = self.settings(text)
        found: dict[Words, list[PermissionRule]] = {}
        for name, (decision, rank) in _LISTS.items():
            rules = found["tools", name] = []
            for entry in strings_at(settings, ("tools", name)):
                tool, _, prefix = entry.removesuffix(")").partition("(")
                if tool in _SHELL_NAMES:
                    rules.append(
                        PermissionRule(decision, partial(_has_prefix, prefix), rank, entry)
                    )
            if decision == ALLOW and any("(" in rule.written for rule in rules):
                rules.append(
                    PermissionRule(DENY, partial(_has_prefix, ""), rank - 0.01, _SHELL)
                )  # all others
        return found

    def settings(self, text: str) -> Json:
        return settings_in(without_comments(text))

    def turns_hooks_off(self, settings: Json) -> bool:
        switches = settings.get("hooksConfig")
        return isinstance(switches, dict) and switches.get("enabled") is False

    def pattern(self, rule: PermissionRule) -> RulePattern:
        if isinstance(rule.written, str):
            start = rule.written.partition("(")[2].removesuffix(")")
        elif "commandRegex" in rule.written:
            start = re.split(r"[^\w /-]", rule.written["commandRegex"].removeprefix("(?:"))[0]
        else:
            start = rule.written.get("commandPrefix", "")
        return RulePattern([tuple(start.split())], True)

    def twin(self, rule: PermissionRule) -> str | Json | None:
        written: str | Json = rule.written
        if isinstance(written, str):
            return written.replace("(", f"({PREFIX}", 1)
        if "argsPattern" in written or "toolAnnotations" in written:
            return None
        if "commandPrefix" in written:
            return {**written, "commandPrefix": PREFIX + written["commandPrefix"]}
        if "commandRegex" in written:
            return {**written, "commandRegex": f"{PREFIX}(?:{written['commandRegex']})"}
        return written

    def show_rules(self, root: str, rulebook: Rulebook) -> Iterator[tuple[str, Words, Any]]:
        # A list that names any command denies all others, so none is started for this rule.
        for each in rulebook.lists:
            names_commands = any("(" in str(rule.written) for rule in each.rules)
            if each.editable and each.keys[1:] in (("core",), ("allowed",)) and names_commands:
                yield each.path, each.keys, f"{_SHELL}(workbench show)"
        rule = {"toolName": _SHELL, "commandPrefix": "workbench show", "decision": "allow"}
        yield os.path.join(_own_folder(), "policies", self.twin_file), (), {**rule, "priority": 0}

    def twin_file_text(self, rules: list[Json]) -> str:
        # For strings, numbers and lists of them, JSON is TOML.
        literal = partial(json.dumps, ensure_ascii=False)
        tables = ("".join(f"{key} = {literal(rule[key])}\n" for key in rule) for rule in rules)
        return "".join(f"\n[[rule]]\n{table}" for table in tables)


def _own_folder() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), ".gemini")


def _other_policies(settings_files: list[str], root: str) -> Iterator[tuple[str, int]]:
    """The files and folders of policies that are not the user's own, each with its tier."""
    yield from ((os.path.join(place, "policies"), _ADMIN_TIER) for place in MANAGED_FOLDERS)
    for extension in files_in(os.path.join(_own_folder(), "extensions"), ""):
        yield os.path.join(extension, "policies"), _EXTENSION_TIER
    for path in settings_files:
        with suppress(OSError, ValueError):  # reported when the file is read for its own rules
            settings = settings_in(without_comments(read_text(path) or ""))
            for key, tier in (("policyPaths", _USER_TIER), ("adminPolicyPaths", _ADMIN_TIER)):
                for place in strings_at(settings, (key,)):
                    yield os.path.join(root, os.path.expanduser(place)), tier


def _policies(tier: int, text: str) -> dict[Words, list[PermissionRule]]:
    import tomllib  # slow to import, and many users have no policies

    try:
        tables = tomllib.loads(text.removeprefix("\ufeff")).get("rule", [])
        return {(): [rule for table in tables for rule in _policy_rules(tier, table)]}
    except (KeyError, TypeError, AttributeError, re.error) as error:
        raise ValueError(f"a rule is not understood ({error})") from None


def _policy_rules(tier: int, table: Json) -> Iterator[PermissionRule]:
    """One for each of the table's prefixes, if it is about the shell."""
    tools = _one_or_more(table.get("toolName", "*"))
    if "mcpName" in table or not set(tools) & {*_SHELL_NAMES, "*"}:
        return
    decision, rank = _DECISIONS[table["decision"]], tier + table.get("priority", 0) / 1000
    condition = "".join(f"{key} {table[key]} " for key in _CONDITIONS if key in table)
    if "commandPrefix" in table:
        for prefix in _one_or_more(table["commandPrefix"]):
            written = {**table, "commandPrefix": prefix}
            yield PermissionRule(
                decision, partial(_has_prefix, prefix.strip()), rank, written, condition
            )
        return
    pattern = table.get("argsPattern", "")
    if "commandRegex" in table:
        pattern = f'"command":"(?:{table["commandRegex"]})'
    yield PermissionRule(decision, partial(_is_found, re.compile(pattern)), rank, table, condition)


def _one_or_more(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _has_prefix(prefix: str, spelling: Spelling) -> bool:
    return not prefix or f"{spelling.text} ".startswith((f"{prefix} ", f'{prefix}"'))


def _is_found(pattern: re.Pattern[str], spelling: Spelling) -> object:
    """Gemini searches the call's arguments as JSON, with a NUL on each side of each."""
    return pattern.search(f'{{\0"command":{json.dumps(spelling.text, ensure_ascii=False)}\0}}')


HOST = GeminiCli()
