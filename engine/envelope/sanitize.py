"""Makes a result safe to write: no escapes, no secrets, nothing past a format's field limits.

Invariants: a string is redacted whole before any of it is cut; what comes out is what JSON
holds exactly; and every change but a removed escape leaves a reason.
"""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self

from engine.envelope.contents import SKIPPED, Cut, Path
from engine.envelope.excerpt import OutputExcerpt, find_excerpts
from engine.redaction.secrets import Redactor, governing_key, key_of
from engine.result import codes
from engine.result.clipping import (
    ELLIPSIS,
    NAME_BYTES,
    clip,
    escape_undecodable,
    json_bytes,
    shorten,
)
from engine.result.data import distinct_key, plain_data
from engine.result.limits import LARGEST_BUDGET, SMALLEST_BUDGET, Limit
from engine.result.preview import PreviewList
from engine.result.result import Result, Step, for_the_engine, ordered_reasons, output_bytes

LIST_LENGTH = 1000


class FormatRules:
    name: str
    budget = Limit("budget", 4096, SMALLEST_BUDGET, LARGEST_BUDGET)
    string_characters = 2048
    shortenable_characters: int | None = None  # if more, in text that a preview lets the budget cut
    summary_characters = 160
    depth = 16
    ranked_items = LIST_LENGTH  # in one preview
    gives_advice = False  # its envelopes say what to do next
    no_data: Any = None  # what stands for the data when there is none

    # Where things stand in the document, so that a cut can point at them.
    summary_path: Path | None = ("Summary",)
    data_path: Path = ("Data",)
    error_path: Path = ("Error",)
    stderr_path: Path = ("Error", "Stderr")
    execution_path: Path | None = None
    issues_path: Path
    items_path: Path | None = None
    notices_path: Path = ("Notices",)

    def code(self, code: str) -> str:
        """This format's spelling of one of the quiet format's error codes."""
        return code

    def arrange(self, result: Result) -> tuple[Any, list[str]]:
        """The data in this format's shape, and the reasons for anything that this lost."""
        return result.data, []


OBJECT_KEYS = 128
# Parts that are shared can multiply into more values than memory holds. No budget comes near.
_MOST_VALUES = 500_000
# Formats rely on finding these, however many keys stand before them.
_VITAL_KEYS = ("Items", "ExitCode", "AnalysisComplete")


class SanitizedPreview(NamedTuple):
    """A preview, as it stands in the sanitized data."""

    path: Path
    items: list[Any]
    total: int
    keep: str
    counted: bool
    outer: int | None  # the index of the outermost preview that holds this one, if any
    priority: float
    ranks: tuple[float, ...]  # of each item; empty if none was given
    best_first: list[int]  # the items' positions, from the last that a budget takes to the first
    skipped: int
    shorten: str | None

    @classmethod
    def of(cls, preview: PreviewList, path: Path, items: list[Any], outer: int | None) -> Self:
        held = preview if preview.ranks else PreviewList.of(preview, preview[:LIST_LENGTH])
        return cls(
            *(path, items, len(preview) + preview.lost, preview.keep, preview.counted, outer),
            *(held.priority, held.ranks, held.best_first(), held.skipped, held.shorten),
        )


class Sanitizer:
    def __init__(self, format: FormatRules, secrets: Iterable[str]) -> None:
        self.reasons: set[str] = set()
        self.cuts: list[Cut] = []
        self.previews: list[SanitizedPreview] = []
        self._characters = format.string_characters
        self._shortenable_characters = format.shortenable_characters or format.string_characters
        self._shortenable: dict[Path, str] = {}  # a preview's path, and its `shorten`
        self._depth = format.depth
        self._ranked_items = format.ranked_items
        self._redactor = Redactor(secrets)
        self._outer: int | None = None
        self._values = 0
        self._in_data = False

    def data(self, value: Any, path: Path) -> Any:
        """Only the data's previews are trimmed, so only they are listed. Call it last."""
        self._in_data = True
        return self.value(value, path)

    def value(self, value: Any, path: Path, key: str | None = None) -> Any:
        """`path` starts at the envelope's root, so its length is the depth within the field."""
        self._values += 1
        if isinstance(value, str):
            if path and self._shortenable.get(path[:-2]) == path[-1]:
                text = self._written(self._redactor.clean(value, key), path)
                return self._shortened(text, path, self._shortenable_characters, keep_end=True)
            return self.text(value, path, self._characters, key)
        if isinstance(value, list | dict):
            if len(path) > self._depth or self._values > _MOST_VALUES:
                self._cut(Cut(path, codes.FIELD_LIMIT, "value", 1))
                return "[too deep]" if len(path) > self._depth else "[too large]"
            if isinstance(value, list):
                return self._list(value, path, key)
            return self.fields(value, path, key)
        if isinstance(value, float) and not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            return self._huge_integer(value, path)
        if value is None or type(value) in (bool, int, float):
            return value
        return self.value(plain_data(value), path, key)  # put into a result after it was made

    def text(self, text: str, path: Path, characters: int, key: str | None = None) -> str:
        clean = self._written(self._redactor.clean(text, key), path)
        return self._shortened(clean, path, characters)

    def name(self, name: str) -> str:
        """A code, a reason, or the name of a step or command."""
        clean = self._written(self._redactor.clean_name(name), None)
        short = clip(clean, NAME_BYTES)
        if short != clean:
            self.reasons.add(codes.FIELD_LIMIT)
        return short

    def fields(
        self, value: dict[Any, Any], path: Path, outer: str | None = None, most: int = OBJECT_KEYS
    ) -> dict[str, Any]:
        keys = list(value)
        if (extra := len(keys) - most) > 0:
            self._cut(Cut(path, codes.FIELD_LIMIT, "key", extra))
            kept = set(sorted(keys, key=lambda key: key not in _VITAL_KEYS)[:most])
            keys = [key for key in keys if key in kept]
        clean: dict[str, Any] = {}
        for key in keys:
            name = self._key(key, path)
            if name in clean or (name != key and name in value):
                stem = self._shortened(name, path, self._characters - len(" #1000"))
                name = distinct_key(stem, {*clean, *keys})
            governing = governing_key(outer, key_of(key, value))
            clean[name] = self.value(value[key], (*path, name), governing)
        return clean

    def _shortened(self, text: str, path: Path, characters: int, keep_end: bool = False) -> str:
        if len(text) <= characters:
            return text
        short = shorten(text, characters, keep_end=keep_end)
        size = json_bytes(text) - json_bytes(short) + json_bytes(ELLIPSIS)
        self._cut(Cut(path, codes.FIELD_LIMIT, "character", len(text) - characters + 1, size))
        return short

    def _written(self, clean: str, path: Path | None) -> str:
        """Accounts for what the redactor has just taken out of `clean`, and makes it UTF-8."""
        secrets, self._redactor.count = self._redactor.count, 0
        if secrets:
            self.reasons.add(codes.SENSITIVE_DATA)
            if path:
                self.cuts.append(Cut(path, codes.SENSITIVE_DATA, "secret", secrets))
        written = escape_undecodable(clean)
        if written is not clean:
            self.reasons.add(codes.UNSUPPORTED_ENCODING)
        return written

    def _list(self, value: list[Any], path: Path, key: str | None) -> list[Any]:
        preview = value if isinstance(value, PreviewList) and self._in_data else None
        is_ranked = preview is not None and bool(preview.ranks)
        if preview is not None and is_ranked and len(preview) > self._ranked_items:
            value = preview = preview.best(self._ranked_items)
            self.reasons.add(codes.ITEM_LIMIT)
        from_start = preview is not None and preview.keep == "last"
        if preview is not None and (lost := preview.lost - preview.skipped):
            self.cuts.append(Cut(path, codes.ITEM_LIMIT, "item", lost, at_start=from_start))
        if preview is not None and preview.skipped:
            self.cuts.append(Cut(path, SKIPPED, "item", preview.skipped, at_start=not from_start))
        if (extra := len(value) - LIST_LENGTH) > 0 and not is_ranked:
            self._cut(Cut(path, codes.FIELD_LIMIT, "item", extra, at_start=from_start))
            value = value[extra:] if from_start else value[:LIST_LENGTH]
        items: list[Any] = []
        outer = self._outer
        if preview is not None:
            self.previews.append(SanitizedPreview.of(preview, path, items, outer))
            self._outer = len(self.previews) - 1 if outer is None else outer
            if preview.shorten:
                self._shortenable[path] = preview.shorten
        items += (self.value(item, (*path, index), key) for index, item in enumerate(value))
        self._outer = outer
        return items

    def _key(self, key: Any, path: Path) -> str:
        if isinstance(key, str):
            clean = self._written(self._redactor.clean_name(key), path)
            return self._shortened(clean, path, self._characters)
        if key is None or isinstance(key, bool):
            return {None: "null", True: "true", False: "false"}[key]
        return str(self.value(key, path))

    def _huge_integer(self, value: int, path: Path) -> str:
        try:
            return self.text(str(value), path, self._characters)
        except ValueError:  # Python refuses to write more than 4,300 digits
            self._cut(Cut(path, codes.FIELD_LIMIT, "value", 1))
            return f"[integer of {value.bit_length():,} bits]"

    def _cut(self, cut: Cut) -> None:
        self.cuts.append(cut)
        self.reasons.add(cut.reason)


MOST_ISSUES = 3
_NOTICE_BYTES = 500
_TASK_KEYS = 8  # the counters and the issues, which join a task's execution metadata


class SanitizedResult:
    def __init__(
        self, result: Result, format: FormatRules, namespace: str, notices: Iterable[str]
    ) -> None:
        self.format = format
        data, reasons = format.arrange(for_the_engine(result))
        sanitizer = Sanitizer(format, result.provenance.secrets)
        self.outcome = result.outcome
        self.complete = result.outcome == codes.SUCCESS and result.execution["AnalysisComplete"]
        self.max_items = result.provenance.max_items
        self.output_bytes = output_bytes(result)
        self.declared_complete = _declared_complete(result.data)
        # The names of the command and the namespace stand only in formats that have no Summary.
        named = format.summary_path is None
        self.command = sanitizer.name(result.command) if named else ""
        self.namespace = sanitizer.name(namespace) if named else ""

        self.code: str | None = None
        self.error: dict[str, Any] | None = None
        if result.error:
            self.code = sanitizer.name(result.error["Code"])
            self.error = sanitizer.fields({**result.error, "Code": ""}, format.error_path)
            self.error["Code"] = _spelled(self.code, format, sanitizer)
        shows_summary = not named or (self.error and not self.error.get("Message"))
        self.summary = self._summary(result, format, sanitizer) if shows_summary else ""

        essentials = ("ExitCode", "AnalysisComplete")
        self.essentials = {
            key: result.execution[key] for key in essentials if key in result.execution
        }
        self.execution = self.essentials
        if format.execution_path:
            most = OBJECT_KEYS - _TASK_KEYS * bool(result.provenance.task)
            self.execution = sanitizer.fields(result.execution, format.execution_path, most=most)

        self.counters: dict[str, int] | None = None
        self.issues: list[Step] = []
        self.issue_count = 0
        if report := result.provenance.task:
            self.counters = _task_counters(report.steps, report.script_errors)
            self.issues = [_issue(step, format, sanitizer) for step in report.issues[:MOST_ISSUES]]
            self.issue_count = len(report.issues)

        self.notices = tuple(
            clip(sanitizer.text(notice, format.notices_path, _NOTICE_BYTES), _NOTICE_BYTES)
            for notice in notices
        )
        self.data = sanitizer.data(data, format.data_path)
        self.previews = sanitizer.previews
        self.cuts = sanitizer.cuts
        given = _reasons([*result.reasons, *reasons], sanitizer)
        self.reasons = ordered_reasons([*given, *sanitizer.reasons])

    @cached_property
    def excerpts(self) -> dict[Path, OutputExcerpt]:
        orders = {each.path: each.best_first for each in self.previews}
        return dict(find_excerpts(self.data, self.format.data_path, orders))

    def data_with(self, lists: dict[Path, list[Any]]) -> Any:
        """The data with other lists at these paths. Only the containers on the way are copied."""
        root = [self.data]
        copied: set[Path] = set()
        for list_path, items in lists.items():
            path: Path = (0, *list_path[1:])
            holder: Any = root
            for depth, part in enumerate(path[:-1], 1):
                if path[:depth] not in copied:
                    holder[part] = holder[part].copy()
                    copied.add(path[:depth])
                holder = holder[part]
            holder[path[-1]] = items
        return root[0]

    @cached_property
    def hollow_data(self) -> Any:
        """The data with every preview empty."""
        return self.data_with({each.path: [] for each in self.previews if each.outer is None})

    def _summary(self, result: Result, format: FormatRules, sanitizer: Sanitizer) -> str:
        # The code is not sanitized with the rest: "MissingToken: ..." would read as a secret.
        code, summary = "", result.summary
        if result.error and self.error and result.outcome != codes.SUCCESS:
            own = re.match(rf"{re.escape(result.error['Code'])}\b", summary)
            rest = summary[own.end() :] if own else summary and f": {summary}"
            if own or format.summary_path:
                code, summary = self.error["Code"], rest
        # However long the rest is, the reader must still learn that the exit code is unknown.
        caveat = codes.EXIT_CODE_UNKNOWN * summary.endswith(codes.EXIT_CODE_UNKNOWN)
        path = format.summary_path or format.error_path
        room = format.summary_characters - len(code + caveat)
        return code + sanitizer.text(summary.removesuffix(caveat), path, room) + caveat


def _spelled(code: str, format: FormatRules, sanitizer: Sanitizer) -> str:
    """Cut again, since a format's spelling may be the longer."""
    return sanitizer.name(format.code(code))


def _reasons(reasons: Iterable[str], sanitizer: Sanitizer) -> tuple[str, ...]:
    clean = ordered_reasons(
        reason if reason in codes.ENGINE_REASONS else sanitizer.name(reason) for reason in reasons
    )
    most = LIST_LENGTH - len(codes.ENGINE_REASONS)  # the ladder has yet to add its own
    if len(clean) > most:
        sanitizer.reasons.add(codes.FIELD_LIMIT)
    return clean[:most]


def _issue(step: Step, format: FormatRules, sanitizer: Sanitizer) -> Step:
    return step._replace(
        name=sanitizer.name(step.name),
        code=step.code and _spelled(sanitizer.name(step.code), format, sanitizer),
        reasons=_reasons(step.reasons, sanitizer),
    )


def _declared_complete(data: object) -> bool | None:
    """Whether the data says that it answers the request. None if it does not say."""
    if not isinstance(data, dict):
        return None
    claims = [data[key] is True for key in ("AnswerComplete", "Complete") if key in data]
    return all(claims) if claims else None


def _task_counters(steps: tuple[Step, ...], script_errors: int) -> dict[str, int]:
    outcomes = [step.outcome for step in steps]
    return {
        "Steps": len(steps),
        "Failed": outcomes.count(codes.FAILED),
        "Timeouts": outcomes.count(codes.TIMEOUT),
        "Unsupported": outcomes.count(codes.UNSUPPORTED),
        "Truncated": sum(bool(step.reasons) for step in steps),
        "ScriptErrors": script_errors,
    }
