"""An agent's permission rules, in one form for all agents, and what they say of a command.

An agent matches its rules against the line as the hook leaves it. So a rule for `make` needs a
twin, the same rule for `workbench exec -- make`, before that command may be rewritten.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

Words = tuple[str, ...]

PREFIX_WORDS = ("workbench", "exec", "--")
PREFIX = "workbench exec -- "

# UNSANDBOXED is no permission: it takes a command out of the agent's sandbox.
ALLOW, ASK, DENY, UNSANDBOXED = "allow", "ask", "deny", "unsandboxed"
SEVERITY = {None: 0, UNSANDBOXED: 0, ALLOW: 1, ASK: 2, DENY: 3}

# Agents look through these for a command that is denied.
_WRAPPERS = (
    *("env", "timeout", "time", "nice", "nohup", "stdbuf", "setsid", "xargs", "sudo", "command"),
    *("exec", "builtin"),
)
_LONGEST_WRAPPER = 64  # words


class Spelling(NamedTuple):
    """One way to read a command: some agents match its text, and others its words."""

    text: str
    words: Words

    @classmethod
    def of(cls, words: Words) -> "Spelling":
        return cls(" ".join(words), words)


class PermissionRule(NamedTuple):
    decision: str
    matches: Callable[[Spelling], object]
    rank: float  # of the rules that match, the highest decides
    written: Any  # as the agent's file has it
    condition: str = ""  # if it holds only in some modes, which


class RuleList(NamedTuple):
    """The rules of one file, or of one list in a JSON file."""

    path: str
    rules: list[PermissionRule]
    editable: bool  # the user's own or the project's, not an administrator's
    keys: Words = ()  # where the list is in a JSON file


class Rulebook(NamedTuple):
    lists: list[RuleList]
    unreadable: dict[str, str]  # the path of each file of rules that could not be read, and why

    def deciding(self, spelling: Spelling) -> set[tuple[str, str]]:
        """The decision and the condition of each matching rule that no other always outranks."""
        matching = [rule for each in self.lists for rule in each.rules if rule.matches(spelling)]
        floor = max((rule.rank for rule in matching if not rule.condition), default=0)
        return {
            (rule.decision, rule.condition)
            for rule in matching
            if rule.rank >= floor or rule.decision == UNSANDBOXED
        }

    def strictest(self, spellings: Iterable[Spelling]) -> str | None:
        found = (decision for each in spellings for decision, _ in self.deciding(each))
        return max((None, *found), key=SEVERITY.__getitem__)

    def objection(self, words: Words) -> str | None:
        """ASK or DENY, if the rules say so of any command that an agent may see in the words."""
        others = list(_disguised(words))
        # A rule for every command, such as "deny the rest", says nothing about those readings.
        general = self.deciding(Spelling.of(("",)))
        specific = [each for each in others if self.deciding(each) != general]
        decision = self.strictest([Spelling.of(words), *specific])
        return decision if decision in (ASK, DENY) else None


def _disguised(words: Words) -> Iterator[Spelling]:
    """The command without its program's folder, and each that a wrapper in front might start."""
    is_wrapper = os.path.basename(words[0]) in _WRAPPERS
    for start in range(min(len(words), _LONGEST_WRAPPER) if is_wrapper else 1):
        yield Spelling.of(words[start:])
        yield Spelling.of((os.path.basename(words[start]), *words[start + 1 :]))
