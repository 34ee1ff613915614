"""Works out which twins an agent's rules need: the same rules, for `workbench exec -- COMMAND`.

Invariant: no allow rule gets a twin unless every ask and deny rule that might limit it has one.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.project import Routes
from engine.routing import route
from engine.routing.launchers import tool_name
from engine.routing.reach import can_become_routed, routed_tools
from workbench.agents.hosts.host import Host
from workbench.agents.rules import (
    ALLOW,
    ASK,
    DENY,
    PREFIX_WORDS,
    PermissionRule,
    Rulebook,
    RuleList,
    Spelling,
    Words,
)
from workbench.agents.setup.files import can_write

Place = tuple[str, Words]  # a file, and the keys of a list in it if it is JSON


class TwinPlan(NamedTuple):
    wanted: dict[Place, list[Any]]  # every rule of ours that belongs in each place
    obstacles: list[str]  # why no allow rule has a twin


def plan_twins(host: Host, rulebook: Rulebook, root: str, routes: Routes) -> TwinPlan:
    present: dict[Place, list[Any]] = defaultdict(list)
    for each in rulebook.lists:
        present[place_of(host, each)] += [rule.written for rule in each.rules]
    obstacles = [f"cannot read {path}" for path in rulebook.unreadable]
    needed: list[tuple[Place, str, Any]] = []
    for each in rulebook.lists:
        place = place_of(host, each)
        for rule in each.rules:
            twin = host.twin(rule)
            # A twin that is there stays: the routes of another project may need it.
            is_there = twin is not None and twin in present[place]
            if twin == rule.written or not (is_there or _is_on_a_route(host, rule, routes)):
                continue
            if twin is not None and each.editable and can_write(place[0]):
                needed.append((place, rule.decision, twin))
            elif rule.decision in (ASK, DENY) and not is_there:
                obstacles.append(f"cannot twin {rule.written} in {each.path}")
    wanted: dict[Place, list[Any]] = {
        place_of(host, each): [] for each in rulebook.lists if each.editable
    }
    for place, decision, twin in needed:
        if twin not in wanted[place] and not (obstacles and decision == ALLOW):
            wanted[place].append(twin)
    for path, keys, written in host.show_rules(root, rulebook):
        wanted.setdefault((path, keys), []).append(written)
    return TwinPlan(wanted, obstacles)


def place_of(host: Host, rules: RuleList) -> Place:
    """Where the twins of these rules go: in the same list, or in our own file beside theirs."""
    if rules.keys:
        return rules.path, rules.keys
    return os.path.join(os.path.dirname(rules.path), host.twin_file), ()


def is_ours(host: Host, rule: PermissionRule) -> bool:
    """Whether it has the form of a twin, or of the rule that allows `workbench show`."""
    start = host.pattern(rule).starts[0]
    is_twin = start[: len(PREFIX_WORDS)] == PREFIX_WORDS and len(start) > len(PREFIX_WORDS)
    return is_twin or (rule.decision == ALLOW and start == ("workbench", "show"))


def rules_that_allow_anything(rulebook: Rulebook) -> Iterator[tuple[str, Any]]:
    """Those that allow any command behind workbench, and not without it; each with its file."""
    anything = ("any-program", "any-argument")
    ways = (PREFIX_WORDS, ("workbench", "run", "lines", "--"), ("workbench", "run", "log", "--"))
    for each in rulebook.lists:
        for rule in each.rules:
            wrapped = any(rule.matches(Spelling.of(way + anything)) for way in ways)
            if rule.decision == ALLOW and wrapped and not rule.matches(Spelling.of(anything)):
                yield each.path, rule.written


def _is_on_a_route(host: Host, rule: PermissionRule, routes: Routes) -> bool:
    starts, open_ended = host.pattern(rule)
    if rule.decision in (ASK, DENY):
        # Also `cargo publish`, which is not routed: the twin of an allowed `cargo *` covers it.
        tools = routed_tools(routes)
        names = [tool_name(start[0]) if start else "" for start in starts]
        if open_ended and all(len(start) <= 1 for start in starts):  # `py*` is a part of a name
            return any(tool.startswith(name) for tool in tools for name in names)
        return not tools.isdisjoint(names)
    if open_ended:
        return any(can_become_routed(start, routes) for start in starts)
    return any(route(start, routes).routed for start in starts)
