"""The results of a SARIF 2 log, as linters and code scanners write it."""

import re
from collections import Counter
from typing import Any
from urllib.parse import unquote

from engine import Preview, Transform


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
            components = [dig(run, "tool", "driver"), *(dig(run, "tool", "extensions") or [])]
            rules = {
                rule.get("id"): rule for each in components for rule in dig(each, "rules") or []
            }
            for result in run.get("results") or []:
                name = rule_name(result, run)
                levels[level(result, rules.get(name))] += 1
                if results.full:
                    results.skip()
                else:
                    said = message(result.get("message"), rules.get(name), run)
                    results.add({**place(result, run), "Rule": name, "Message": said})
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
        count = data["ResultCount"]
        levels = ", ".join(f"{n:,} at level {name}" for name, n in data["ByLevel"].items())
        return f"{count:,} result{'s' * (count != 1)}{': ' * bool(levels)}{levels}."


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


def rule_name(result: Any, run: Any) -> Any:
    index = result.get("ruleIndex", dig(result, "rule", "index"))
    named = result.get("ruleId") or dig(result, "rule", "id")
    return named or dig(run, "tool", "driver", "rules", index, "id")


def level(result: Any, rule: Any) -> str:
    is_finding = result.get("kind", "fail") == "fail"
    default = (dig(rule, "defaultConfiguration", "level") or "warning") if is_finding else "none"
    return str(result.get("level") or default).lower()


def place(result: Any, run: Any) -> dict[str, Any]:
    location = dig(result, "locations", 0, "physicalLocation")
    artifact = dig(location, "artifactLocation")
    uri = dig(artifact, "uri") or dig(run, "artifacts", dig(artifact, "index"), "location", "uri")
    path = uri and unquote(re.sub("^file://(?=/)", "", uri), errors="surrogateescape")
    return {"Path": path, "Line": dig(location, "region", "startLine")}


def message(given: Any, rule: Any, run: Any) -> Any:
    """A message may name one of its tool's templates, and bring the arguments for it."""
    text = (
        dig(given, "text")
        or dig(rule, "messageStrings", dig(given, "id"), "text")
        or dig(run, "tool", "driver", "globalMessageStrings", dig(given, "id"), "text")
    )
    if not text or not (arguments := dig(given, "arguments")):
        return text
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
