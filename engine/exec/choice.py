"""Chooses between the routed companion's result and `log`'s, or joins the two."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from engine.causes.finder import role_of
from engine.causes.signs import has_passed
from engine.result import codes
from engine.result.clipping import clip
from engine.result.preview import PreviewList, has_lost_items, lists_in
from engine.result.result import Result, derived, ordered_reasons
from engine.routing.table import PRINTS_MORE_THAN_FINDINGS

_REASON_BYTES = 200
_COMPARED = 100  # characters of a message; `log` may have shortened its line
# With these flags the user asks to see what tests print or hold, for which a report has no field.
_ASKS_FOR_OUTPUT = {
    "pytest": r"-[qvx]*[ls][lqsvx]*|--showlocals|--capture=(no|tee-sys)",
    "go-test": r"--?(test\.)?v(=true)?",
}
_BELOW_ALL = -(2**62)  # a priority
# What a C compiler prints around a diagnostic, and says nothing without it.
_AROUND_A_DIAGNOSTIC = (
    r"In file included from | +from \S+:\d|[ \d+]{5} \||[ ~]*\^[ ~]*$"
    r"|[^:]+[:\d]+ (?:In |At top level|note: |  required )"
)
_STOPPED = (codes.CANCELLED, codes.TIMEOUT)


class Preferred(NamedTuple):
    result: Result
    is_log: bool
    notice: str = ""  # why the companion gave way
    is_broken: bool = False  # the companion itself is at fault, and not the command


def choose(
    name: str, args: Sequence[str], routed: Result | None, log: Result, budget: int
) -> Preferred:
    """`routed` is the result of the companion `name`, if it lived to give one."""
    if routed is None or (log.error and log.error["Code"] in _STOPPED):
        return Preferred(log, is_log=True)
    if routed.error and routed.error["Code"] == codes.NATIVE_FAILED:
        if name not in PRINTS_MORE_THAN_FINDINGS and _lists_its_failure(routed):
            return Preferred(without_stderr(routed), is_log=False)
        notice = f"The command failed in a way that {name} does not count, so this is its log."
        return Preferred(log, True, notice)
    if routed.error:
        why = clip(str(routed.error.get("Message")).partition("\n")[0], _REASON_BYTES)
        if routed.error["Code"] == codes.TIMEOUT:  # its advice names a flag that `exec` lacks
            why = why.partition(". ")[0] + "."
        notice = f"The companion {name} gave {routed.error['Code']}, so this is the log. {why}"
        return Preferred(log, True, notice, is_broken=routed.outcome != codes.UNSUPPORTED)
    if codes.ARGUMENT_IGNORED in routed.reasons:
        return Preferred(
            log, True, f"{name} would leave out what was asked for, so this is the log."
        )
    if routed.exit_code and not any(lists_in(routed.data)):
        notice = f"{name} lists nothing that says why the command failed, so its log follows."
        return Preferred(_with_log(routed, log, budget), False, notice)
    flags = _ASKS_FOR_OUTPUT.get(name)
    if name in PRINTS_MORE_THAN_FINDINGS or (flags and any(re.fullmatch(flags, a) for a in args)):
        return Preferred(_with_log(routed, log, budget), is_log=False)
    return Preferred(routed, is_log=False)


def without_stderr(result: Result) -> Result:
    """For a result whose data holds already what its error would quote of stderr."""
    if not (result.error and result.data):
        return result
    error = {key: each for key, each in result.error.items() if key != "Stderr"}
    return derived(result, error=error)


def _lists_its_failure(routed: Result) -> bool:
    """Whether an item is why the command failed, as a test file that cannot load is."""
    items = routed.data.get("Items") if isinstance(routed.data, dict) else None
    why = str(routed.error and routed.error.get("Message"))
    for place, item in enumerate(items if isinstance(items, list) else ()):
        if isinstance(item, dict) and any(map(item.get, ("Location", "Path", "Detail"))):
            said = str(item.get("Message") or "").partition("\n")[0]
            # Among many items, a short message may be part of the reason by chance.
            is_quoted = f": {said}\n" in f"{why}\n" if place else said[:_REASON_BYTES] in why
            if said and is_quoted:
                return True
    return False


def _with_log(routed: Result, log: Result, budget: int) -> Result:
    """The companion's data, and in the room that it leaves, the lines that it does not show."""
    if not isinstance(log.data, dict):
        return routed
    data = routed.data if isinstance(routed.data, dict) else {"Value": routed.data}
    lines: PreviewList = log.data["Items"]
    findings = [item for item in data.get("Items") or () if isinstance(item, dict)]
    messages = {str(item["Message"])[:_COMPARED] for item in findings if item.get("Message")}
    details = {line.strip() for item in findings for line in _lines_of(item.get("Detail"))}
    new = [
        place
        for place, line in enumerate(lines)
        if line["Text"].strip() not in details
        and not any(message in line["Text"] for message in messages)
        and not (findings and re.match(_AROUND_A_DIAGNOSTIC, line["Text"]))
        and not ("Verdict" in data and has_passed(line["Text"]))
    ]
    # Warnings share the budget, or they would hide the report of `make test`, and make's words on
    # which folder failed. Of equals, the larger list gives way, so errors within a third are safe.
    errors = [item for item in findings if item.get("Severity") != "warning"]
    has_warnings = len(errors) < len(findings) and len(str(errors)) < budget // 3
    # So does a step that failed beside the compiler, under `make -k`.
    is_a_build = findings and "Verdict" not in data
    has_other_error = is_a_build and any(_is_an_error(lines[place]["Text"]) for place in new)
    rest = PreviewList(
        (lines[place] for place in new),
        lost=lines.lost + len(lines) - len(new),
        priority=0 if has_warnings or has_other_error else _BELOW_ALL,
        ranks=tuple(lines.ranks[place] for place in new) if lines.ranks else (),
    )
    data = {**data, "Log": {**log.data, "Items": rest}}
    reasons = [*routed.reasons, *log.reasons, *[codes.ITEM_LIMIT] * has_lost_items(rest)]
    return derived(routed, data=data, reasons=ordered_reasons(reasons))


def _is_an_error(line: str) -> bool:
    return role_of(line.encode("utf-8", "replace")) == "error"


def _lines_of(detail: Any) -> list[str]:
    return detail.split("\n") if isinstance(detail, str) else []
