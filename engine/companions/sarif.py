"""The results of a SARIF 2 log, as linters and code scanners write it."""

import re
from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import unquote

from engine import Preview, Transform, counted


class Sarif(Transform):
    """Results of a SARIF log."""

    def recognizes(self, value: Any) -> bool:
        if not str(dig(value, "version")).startswith("2.") or "runs" not in value:
            return False
        runs = value["runs"]
        return is_objects(runs) and all(is_objects(run.get("results")) for run in runs or [])

    def transform(self, value: Any) -> object:
        runs = value["runs"] or []
        levels: Counter[str] = Counter()
        results = Preview()
        for run in runs:
            rules = Rules(run)
            for result in run.get("results") or []:
                if result.get("baselineState") == "absent":  # only an earlier run found it
                    continue
                rule = rules.of(reference_in(result))
                levels[level(result, rule, rules)] += 1
                if results.full:
                    results.skip()
                else:
                    said = message(result.get("message"), rule)
                    results.add({**place(result, run), "Rule": rule.name, "Message": said})
        complete = bool(runs) and all(map(is_finished, runs))
        return {
            "ResultCount": results.total if complete else None,
            "ByLevel": dict(levels.most_common()) if complete else None,
            "Complete": complete,
            "Items": results,
        }

    def summarize(self, data: Any) -> str:
        if not data["Complete"]:
            return "The log does not hold a finished analysis, so the number of results is unknown."
        results = counted(data["ResultCount"], "result")
        levels = ", ".join(f"{n:,} at level {name}" for name, n in data["ByLevel"].items())
        return f"{results}: {levels}." if levels else f"{results}."


class Rule(NamedTuple):
    name: Any
    descriptor: Any  # None if the log does not describe the rule
    component: Any  # the driver, or the extension that has the rule

    @property
    def identity(self) -> object:
        return self.name if self.descriptor is None else id(self.descriptor)


class Rules:
    """The rules of one run, found as §3.52 and §3.54 say."""

    def __init__(self, run: Any) -> None:
        self.driver = dig(run, "tool", "driver")
        self.extensions = dig(run, "tool", "extensions") or []
        self.by_key = {
            (id(component), key, descriptor[key]): descriptor
            for component in (self.driver, *self.extensions)
            for descriptor in reversed(dig(component, "rules") or [])
            for key in ("guid", "id")
            if descriptor.get(key)
        }
        self.overrides = [
            {
                self.of(each.get("descriptor") or {}).identity: dig(each, "configuration", "level")
                for each in invocation.get("ruleConfigurationOverrides") or []
            }
            for invocation in run.get("invocations") or []
        ]

    def of(self, reference: dict[str, Any]) -> Rule:
        name = reference.get("id")
        # A result's id may have one more part than its rule's: CA5350/md5 is of CA5350.
        keys = [("guid", reference.get("guid")), ("id", name), ("id", str(name).rpartition("/")[0])]
        components = self.components(reference.get("toolComponent"))
        indexed = dig(components[0], "rules", reference.get("index"))
        found = [(indexed, components[0])] + [
            (self.by_key.get((id(each), *key)), each) for each in components for key in keys
        ]
        descriptor, component = next((each for each in found if each[0]), (None, components[0]))
        return Rule(name or dig(descriptor, "id"), descriptor, component)

    def components(self, reference: Any) -> list[Any]:
        """Where to look. With no reference it is the driver, but some tools mean an extension."""
        every = [self.driver, *self.extensions]
        if indexed := dig(self.extensions, dig(reference, "index")):
            return [indexed]
        key = "guid" if dig(reference, "guid") else "name"
        wanted = dig(reference, key)
        return [each for each in every if wanted and dig(each, key) == wanted] or every

    def overridden_level(self, rule: Rule, invocation: Any) -> Any:
        if invocation is None and len(self.overrides) == 1:  # §3.48.6
            invocation = 0
        return dig(self.overrides, invocation, rule.identity)


def is_objects(value: object) -> bool:
    return value is None or (isinstance(value, list) and all(type(x) is dict for x in value))


def is_finished(run: Any) -> bool:
    """A tool that found nothing writes an empty list. One that could not look writes none."""
    if run.get("results") is None or dig(run, "externalPropertyFileReferences", "results"):
        return False
    for invocation in run.get("invocations") or []:
        notifications = [
            *(invocation.get("toolExecutionNotifications") or []),
            *(invocation.get("toolConfigurationNotifications") or []),
        ]
        has_error = any(each.get("level") == "error" for each in notifications)
        if has_error or invocation.get("executionSuccessful") is False:
            return False
    return True


def reference_in(result: Any) -> dict[str, Any]:
    """A result names its rule in `rule`, in `ruleId` and `ruleIndex`, or in both (§3.27.5-7)."""
    short = {"id": result.get("ruleId"), "index": result.get("ruleIndex")}
    given = {key: value for key, value in short.items() if value not in (None, "", -1)}
    return {**(result.get("rule") or {}), **given}


def level(result: Any, rule: Rule, rules: Rules) -> str:
    """Its own, else its invocation's for the rule, else the rule's (§3.27.10)."""
    if own := result.get("level"):
        return str(own).lower()
    if result.get("kind", "fail") != "fail":
        return "none"
    overridden = rules.overridden_level(rule, dig(result, "provenance", "invocationIndex"))
    default = dig(rule.descriptor, "defaultConfiguration", "level")
    return str(overridden or default or "warning").lower()


def place(result: Any, run: Any) -> dict[str, Any]:
    location = dig(result, "locations", 0, "physicalLocation")
    artifact = dig(location, "artifactLocation")
    uri = dig(artifact, "uri") or dig(run, "artifacts", dig(artifact, "index"), "location", "uri")
    path = uri and unquote(re.sub("^file://(?=/)", "", uri), errors="surrogateescape")
    return {"Path": path, "Line": dig(location, "region", "startLine")}


def message(given: Any, rule: Rule) -> Any:
    """A message may name one of its tool's templates, and bring the arguments for it (§3.11.7)."""
    name, arguments = dig(given, "id"), dig(given, "arguments") or []
    text = dig(given, "text")
    if text and not arguments:  # tools do not double the braces of a plain message
        return text
    text = (
        text
        or dig(rule.descriptor, "messageStrings", name, "text")
        or dig(rule.component, "globalMessageStrings", name, "text")
    )
    if not text:
        return None
    fills = {"{{": "{", "}}": "}"} | {f"{{{n}}}": str(each) for n, each in enumerate(arguments)}
    return re.sub(r"\{\{|\}\}|\{\d+\}", lambda found: fills.get(found[0], found[0]), text)


def dig(value: Any, *path: Any) -> Any:
    """Nearly every property of SARIF is optional, and an index of -1 means "unknown"."""
    for step in path:
        if isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
