"""Codex. Its rules are calls of `prefix_rule` in .rules files, which are Starlark programs.

Only calls with literal arguments are read. A file that computes its rules counts as unreadable.
"""

import json
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice, product
from typing import Any

from workbench.agents.hosts.host import (
    Host,
    Json,
    RuleFile,
    RulePattern,
    files_in,
    project_folders,
)
from workbench.agents.rules import (
    ALLOW,
    ASK,
    DENY,
    PREFIX_WORDS,
    SEVERITY,
    PermissionRule,
    Rulebook,
    Spelling,
    Words,
)

MANAGED_FOLDER = "/etc/codex"
_DECISIONS = {"allow": ALLOW, "prompt": ASK, "forbidden": DENY}
_MOST_ALTERNATIVES = 1000


class Codex(Host):
    name = "codex"
    title = "Codex"
    instructions_file = "AGENTS.md"
    hook_file = ".codex/hooks.json"
    own_fields = {"turn_id": "sample"}
    after_setup = "Codex runs the hook only once you have trusted it, under /hooks."
    twin_file = "workbench-twins.rules"

    def rewrite(self, tool_input: Json) -> Json:
        # Codex rejects a rewrite without "allow", and still applies its rules and its sandbox.
        # Claude Code would take the same reply as an approval: hence own_fields.
        command = {"command": tool_input["command"]}
        return self._reply(permissionDecision="allow", updatedInput=command)

    def rule_files(self, folder: str, root: str) -> Iterator[RuleFile]:
        own = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
        layers = [(os.path.join(p, ".codex"), p == root) for p in project_folders(root, folder)]
        for layer, editable in ((own, True), *layers, (MANAGED_FOLDER, False)):
            for path in files_in(os.path.join(layer, "rules"), ".rules"):
                yield RuleFile(path, editable, _rules)
        yield RuleFile(os.path.join(MANAGED_FOLDER, "requirements.toml"), False, _required_rules)

    def pattern(self, rule: PermissionRule) -> RulePattern:
        choices = map(_choices, rule.written["pattern"])
        return RulePattern(list(islice(product(*choices), _MOST_ALTERNATIVES)), True)

    def twin(self, rule: PermissionRule) -> Json:
        return {**rule.written, "pattern": [*PREFIX_WORDS, *rule.written["pattern"]]}

    def show_rules(self, root: str, rulebook: Rulebook) -> Iterator[tuple[str, Words, Any]]:
        rule = {"pattern": ["workbench", "show"], "decision": "allow"}
        yield os.path.join(root, ".codex", "rules", self.twin_file), (), rule

    def twin_file_text(self, rules: list[Json]) -> str:
        literal = partial(json.dumps, ensure_ascii=False)
        calls = (", ".join(f"{key}={literal(rule[key])}" for key in rule) for rule in rules)
        return "".join(f"prefix_rule({arguments})\n" for arguments in calls)


def _rules(text: str) -> dict[Words, list[PermissionRule]]:
    import ast  # slow to import, and many users have no rules

    try:
        statements = ast.parse(text.removeprefix("\ufeff")).body
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.msg}") from None
    rules = []
    for statement in statements:
        try:
            match statement:
                case ast.Expr(ast.Call(ast.Name("prefix_rule"), args, keywords)):
                    given = dict(zip(("pattern", "decision"), args, strict=False))
                    given |= {str(keyword.arg): keyword.value for keyword in keywords}
                    rules.append(_rule({key: ast.literal_eval(given[key]) for key in given}))
                case ast.Expr(ast.Call(ast.Name("host_executable" | "network_rule"))):
                    pass
                case _:
                    raise ValueError
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"line {statement.lineno} is not a literal prefix_rule") from None
    return {(): rules}


def _required_rules(text: str) -> dict[Words, list[PermissionRule]]:
    """An administrator's rules, which are written in TOML."""
    import tomllib

    rules = []
    try:
        for given in tomllib.loads(text).get("rules", {}).get("prefix_rules", []):
            pattern = [part.get("token") or part["any_of"] for part in given["pattern"]]
            rules.append(_rule({**given, "pattern": pattern}))
    except (KeyError, TypeError, AttributeError):
        raise ValueError("rules.prefix_rules is not understood") from None
    return {(): rules}


def _rule(given: Json) -> PermissionRule:
    # `match` and `not_match` are left out: they are examples, which a twin would fail.
    written = {"pattern": list(given["pattern"]), "decision": given.get("decision", "allow")}
    if "justification" in given:
        written["justification"] = given["justification"]
    decision = _DECISIONS[written["decision"]]
    choices = [_choices(part) for part in given["pattern"]]
    return PermissionRule(decision, partial(_matches, choices), SEVERITY[decision], written)


def _choices(part: str | list[str]) -> list[str]:
    return [part] if isinstance(part, str) else list(part)


def _matches(choices: list[list[str]], spelling: Spelling) -> bool:
    words = spelling.words
    if not 0 < len(choices) <= len(words):
        return False
    if os.path.isabs(words[0]) and words[0] not in choices[0]:  # Codex then tries its plain name
        words = (os.path.basename(words[0]), *words[1:])
    return all(word in allowed for word, allowed in zip(words, choices, strict=False))


HOST = Codex()
