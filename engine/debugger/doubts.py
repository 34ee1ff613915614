"""Finds data that is suspect as a whole, though no single line is a blind spot.

The inspector and the audit both show these.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from engine.authoring.shapes.diagnostics import Diagnostics
from engine.causes import signs
from engine.debugger.blind_spots import causes_in
from engine.debugger.origins import lists_in
from engine.debugger.quoting import Words, scalars_in, words_of, words_of_value
from engine.debugger.timeline import Timeline
from engine.result import codes

_RECORDS_READ = 2000


class Doubt(NamedTuple):
    kind: str  # "nothing-used" or "same-message"
    field: str
    message: str  # it may quote the output
    cure: str
    position: int  # of a record that shows it


def doubts(timeline: Timeline) -> list[Doubt]:
    """Of a finished timeline. There are none where a hook raised: that comes first."""
    return [doubt for doubt in search_doubts(timeline) if doubt]


def search_doubts(timeline: Timeline) -> Iterator[Doubt | None]:
    """The same, with a None wherever a caller may stop to do other work."""
    if timeline.result and not timeline.fault and len(timeline):
        yield from _nothing_used(timeline)
        yield from _same_message(timeline)


def _nothing_used(timeline: Timeline) -> Iterator[Doubt | None]:
    result = timeline.result
    assert result
    if result.outcome != codes.SUCCESS or timeline.companion.report_files:
        return
    if result.data != timeline.result_after(0).data:
        return
    texts = [record.plain.strip() for record in timeline.records(0, _RECORDS_READ)]
    unsettled = set(filter(None, texts))
    if isinstance(timeline.companion, Diagnostics):  # a clean build prints only its progress
        unsettled = set(filter(_may_be_a_diagnostic, unsettled))
    yield from timeline.settle(unsettled)
    if unsettled:
        position = next(at for at, text in enumerate(texts) if text in unsettled)
        stream, count = timeline.record(position).stream, len(timeline)
        records = f"None of the {count:,} records" if count > 1 else "No record"
        cure = "Check the pattern. Give a line that is no finding to self.ignore."
        if timeline.streams and stream not in timeline.streams:
            cure = f'Add "{stream}" to the companion\'s streams.'
        yield Doubt("nothing-used", "Data", f"{records} changed the data.", cure, position)


def _may_be_a_diagnostic(text: str) -> bool:
    return bool(signs.place_in(text)) or signs.sign_of(text) not in (signs.PLAIN, signs.NOISE)


def _same_message(timeline: Timeline) -> Iterator[Doubt | None]:
    assert timeline.result
    for path, items in lists_in(timeline.result.data).items():
        groups = defaultdict(list)
        for item in items:
            if isinstance(item, dict) and isinstance(item.get("Message"), str):
                groups[item["Message"].strip()].append(item)
        shared = {message: group for message, group in groups.items() if len(group) > 1}
        if not shared:
            continue
        causes = yield from causes_in(timeline)
        reasons = {text.strip(): at for at, text in causes.items() if _is_a_reason(text)}
        messages, held = list(filter(None, map(words_of, groups))), list(map(words_of_value, items))
        untold = [text for text in reasons if not _is_told(words_of(text), messages, held)]
        for message, group in shared.items():
            if len(differing := _lost_by(message, group, reasons, untold)) > 1:
                field = ".".join(["Data", *map(str, path)]) + "[*].Message"
                words = f'{len(group):,} failures that differ have one Message: "{message}"'
                cure = "Give as the message the line that says why, such as the exception."
                position = min((reasons[text] for text in differing if text in reasons), default=0)
                yield Doubt("same-message", field, words, cure, position)
                break


def _is_told(reason: Words, messages: list[Words], items: list[Words]) -> bool:
    return any(message <= reason for message in messages) or any(reason <= item for item in items)


def _lost_by(
    message: str, group: list[dict[str, Any]], reasons: Collection[str], untold: list[str]
) -> set[str]:
    """What the output says of the failures in `group`, and their common message does not."""
    first_line = message.partition("\n")[0].removesuffix("…")
    is_heading = signs.is_title(first_line) or not any(map(str.isalpha, first_line))
    if not is_heading and (holding := [text for text in reasons if first_line in text]):
        # It may be only their start, as "AssertionError" is.
        held = words_of_value([item | {"Detail": None} for item in group])
        rests = {words_of(text.partition(first_line)[2]) - held: text for text in holding}
        return set(rests.values()) if all(rests) else set()
    details = ["\n".join(map(str, scalars_in(item.get("Detail")))) for item in group]
    if not any(details):
        return set(untold)
    lines = ([line.strip() for line in detail.splitlines()] for detail in details)
    errors = {"\n".join(filter(_is_a_reason, each)) for each in lines}
    return set(details) if is_heading and len(errors) == 1 else errors


def _is_a_reason(text: str) -> bool:
    return signs.sign_of(text) in (*signs.ERRORS, signs.WARNING) and not signs.is_title(text)
