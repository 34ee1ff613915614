"""A shape's findings, and how they are folded so that each cause is said once.

Invariant: each finding is in exactly one cause: shown in full, named as a repeat, or counted.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from engine.authoring.shapes.likeness import wording
from engine.authoring.shapes.shape import Shape
from engine.authoring.shapes.testing import TestReport
from engine.result.clipping import clip
from engine.result.limits import MAX_ITEMS, MOST_FINDINGS

Item = dict[str, Any]

_MOST_REPEATS = 10
_REPEATS_CHARACTERS = 600
_LONGEST_NAME, _LONGEST_DIFFERENCE = 120, 60
_COMPARED = 60  # characters of a message, to tell which item a finding became
_STANDARD_KEYS = ("Items", "Warnings", "ByCode", "Complete", "Verdict")


class Found(NamedTuple):
    item: Item  # without its Detail, if the companion's own list had no room for it
    cause: Hashable  # the same for all that say the same thing
    is_error: bool


class Findings(NamedTuple):
    each: list[Found]
    warnings: list[Item]  # a test runner's, one of each kind
    further_data: dict[str, Any]  # what the companion's data holds that its Summary does not say
    are_tests: bool
    are_all: bool  # there were no more than can be held
    stopped_early: bool
    is_incremental: bool
    pattern: str  # by which its tool is recognised, if it is
    tests_run: int = 0  # 0 if that is not known
    tests_skipped: int = 0


class Group(NamedTuple):
    first: Found
    repeats: list[Found]
    is_new: bool


def findings_of(
    shape: Shape, data: dict[str, Any], reported: Sequence[tuple[Item, Hashable]]
) -> Findings:
    """`reported` is each finding in brief, with its cause. `data` is what `parse` returned."""
    listed, are_all = data.get("Items"), len(reported) <= MOST_FINDINGS
    reported = reported if are_all else reported[: MAX_ITEMS.highest]  # no count is exact anyway
    items = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    causes = {_key(brief): cause for brief, cause in reported}
    found = [_finding(item, causes.get(_key(item))) for item in items]
    if getattr(listed, "lost", 0):
        unmatched = Counter(map(_key, items))
        for brief, cause in reported:
            if unmatched.get(key := _key(brief)):
                unmatched[key] -= 1
            else:
                found.append(_finding(brief, cause))
    warnings = [
        {"Path": each["Location"], "Severity": "warning", "Message": each["Message"]}
        | {"Alike": each["Alike"]}
        for each in (data.get("Warnings", ()) if isinstance(shape, TestReport) else ())
    ]
    return Findings(
        found,
        warnings,
        _further_data(shape, data),
        are_tests=isinstance(shape, TestReport),
        are_all=are_all,
        stopped_early=bool(shape.stopped_early),
        is_incremental=shape.is_incremental,
        pattern=shape.recognized_by or "",
        tests_run=_sum_of(data, "Passed", "Failed"),
        tests_skipped=_sum_of(data, "Skipped"),
    )


def causes_in(findings: Sequence[Found], new: Collection[int]) -> list[Group]:
    """In the order of their first findings. `new` are positions, and form causes of their own."""
    causes: dict[Hashable, Group] = {}
    for index, finding in enumerate(findings):
        if cause := causes.get(key := (finding.cause, index in new)):
            cause.repeats.append(finding)
        else:
            causes[key] = Group(finding, [], index in new)
    return list(causes.values())


def repeats_in_words(cause: Group, are_all: bool) -> str:
    """Their names or places. Where there are few, each has the words in which it differs.

    A tool that ran twice says the same of the same place, which is named once.
    """
    named: list[str] = []
    first, are_few = cause.first.item, len(cause.repeats) <= _MOST_REPEATS
    seen = {_key(first)}
    for repeat in cause.repeats:
        if len(named) == _MOST_REPEATS:
            break
        if (key := _key(repeat.item)) in seen:
            continue
        seen.add(key)
        name = clip(name_of_finding(repeat.item), _LONGEST_NAME, keep="last")
        if (are_few or "Test" not in first) and (other := _difference(first, repeat.item)):
            name += f" ({other})"
        if named and sum(map(len, [*named, name])) > _REPEATS_CHARACTERS:
            break
        named.append(name)
    if not named and are_all:
        return ""
    if more := len(cause.repeats) - len(named):
        named.append(f"and {'' if are_all else 'at least '}{more:,} more")
    return f"Alike: {', '.join(named)}"


def name_of_finding(item: Item) -> str:
    """A test's name, or a diagnostic's place."""
    if "Test" in item:
        return " ".join(map(str, filter(None, (item["Test"], item.get("Subtest")))))
    place = (str(item[key]) for key in ("Path", "Line", "Column") if item.get(key) is not None)
    return ":".join(place) or "no place"


def first_line_of(item: Item) -> str:
    return str(item.get("Message") or "").partition("\n")[0]


def _sum_of(data: dict[str, Any], *keys: str) -> int:
    counts = [data[key] for key in keys if type(data.get(key)) is int]
    return sum(counts) if len(counts) == len(keys) else 0


def _finding(item: Item, cause: Hashable) -> Found:
    severity = item.get("Severity", "error")
    if "Test" in item:
        cause = _key(item) if cause is None else cause
    else:
        code, said = item.get("Code"), wording(first_line_of(item))
        # A kind of warning gets one line, whatever its words.
        cause = str(severity), str(code), "" if code and severity != "error" else said
    return Found(item, cause, severity == "error")


def _key(item: Item) -> Hashable:
    fields: Iterable[object] = map(item.get, ("Test", "Location", "Path", "Line", "Column"))
    return *map(str, fields), first_line_of(item)[:_COMPARED]


def _difference(first: Item, other: Item) -> str:
    """The words of the other's message from the first that differs to the last."""
    theirs, words = first_line_of(first).split(), first_line_of(other).split()
    differing = [index for index, word in enumerate(words) if word not in theirs]
    stretch = words[differing[0] : differing[-1] + 1] if differing else []
    text = " ".join(stretch)
    if text.count("(") != text.count(")"):
        text = text.lstrip("(").rstrip(")")
    return clip(text, _LONGEST_DIFFERENCE)


def _further_data(shape: Shape, data: dict[str, Any]) -> dict[str, Any]:
    """Where an author has written the Summary, it stands for every count."""
    has_own_summary = not type(shape).summarize.__module__.startswith("engine.authoring")
    counts = ("Passed", "Failed", "Skipped", "DiagnosticCount", "ObservedDiagnosticCount")
    said = (*_STANDARD_KEYS, *counts, "ErrorCount", "WarningCount")
    return {
        key: value
        for key, value in data.items()
        if key not in said
        and value not in (None, [], {})
        and not (has_own_summary and isinstance(value, int))
    }
