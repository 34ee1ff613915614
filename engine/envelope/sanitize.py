"""Makes a result safe to write: no escapes, no secrets, nothing past a format's field limits.

Invariants: a string is redacted whole before any of it is cut; what comes out is what JSON
holds exactly; and every change but a removed escape leaves a reason.
"""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from engine.envelope.cuts import SKIPPED, Cut, Path
from engine.envelope.rules import LIST_LENGTH, Format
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
from engine.result.preview import PreviewList
from engine.result.result import Result, Step, for_the_engine, ordered_reasons, output_bytes

if TYPE_CHECKING:
    from engine.envelope.excerpt import OutputExcerpt

OBJECT_KEYS = 128
# Parts that are shared can multiply into more values than memory holds. No budget comes near.
_MOST_VALUES = 500_000
# Formats rely on finding these, however many keys stand before them.
_VITAL_KEYS = ("Items", "ExitCode", "AnalysisComplete")
MOST_ISSUES = 3
_NOTICE_BYTES = 500
_TASK_KEYS = 8  # the counters and the issues, which join a task's execution metadata


class SanitizedPreview(list[Any]):
    """A preview, as it stands in the sanitized data. It is made empty, and then given its items."""

    def __init__(self, source: PreviewList, path: Path, outer: "SanitizedPreview | None") -> None:
        self.path = path
        self.outer = outer  # the outermost preview that holds this one, if any
        self.total, self.lost, self.counted = len(source) + source.lost, source.lost, source.counted
        self.keep, self.priority, self.ranks = source.keep, source.priority, source.ranks
        self.skipped, self.shorten = source.skipped, source.shorten
        self.best_first = source.best_first()


def lost_from(value: object) -> int:
    """How many items a sanitized value lacks, if it is a preview."""
    return value.lost if isinstance(value, SanitizedPreview) else 0


class Sanitizer:
    def __init__(self, format: Format, secrets: Iterable[str]) -> None:
        self.reasons: set[str] = set()
        self.cuts: list[Cut] = []
        self.previews: list[SanitizedPreview] = []
        self._format = format
        self._characters = format.string_characters
        self._shortenable: dict[Path, str] = {}  # a preview's path, and its `shorten`
        self._redactor = Redactor(secrets)
        self._outer: SanitizedPreview | None = None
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
                most = self._format.shortenable_characters or self._characters
                return self.text(value, path, most, key, keep_end=True)
            return self.text(value, path, self._characters, key)
        if isinstance(value, list | dict):
            is_too_deep = len(path) > self._format.depth
            if is_too_deep or self._values > _MOST_VALUES:
                self._cut(Cut(path, codes.FIELD_LIMIT, "value", 1))
                return "[too deep]" if is_too_deep else "[too large]"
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

    def text(
        self, text: str, path: Path, most: int, key: str | None = None, keep_end: bool = False
    ) -> str:
        clean = self._written(self._redactor.clean(text, key), path)
        return self._shortened(clean, path, most, keep_end)

    def name(self, name: str) -> str:
        """A code, a reason, or the name of a step or command."""
        clean = self._written(self._redactor.clean_name(name), None)
        short = clip(clean, NAME_BYTES)
        if short != clean:
            self.reasons.add(codes.FIELD_LIMIT)
        return short

    def spelled(self, code: str) -> str:
        """A code that `name` gave. It is cut again, since a format's spelling may be the longer."""
        return self.name(self._format.code(code))

    def reason_names(self, reasons: Iterable[str]) -> tuple[str, ...]:
        names = (each if each in codes.ENGINE_REASONS else self.name(each) for each in reasons)
        clean = ordered_reasons(names)
        most = LIST_LENGTH - len(codes.ENGINE_REASONS)  # the ladder has yet to add its own
        if len(clean) > most:
            self.reasons.add(codes.FIELD_LIMIT)
        return clean[:most]

    def issue(self, step: Step) -> Step:
        name, code = self.name(step.name), step.code and self.spelled(self.name(step.code))
        return step._replace(name=name, code=code, reasons=self.reason_names(step.reasons))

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
        items: list[Any] = []
        outer = self._outer
        if isinstance(value, PreviewList) and self._in_data:
            value = self._within_limits(value, path)
            self.previews.append(items := SanitizedPreview(value, path, outer))
            self._outer = items if outer is None else outer
            if value.shorten:
                self._shortenable[path] = value.shorten
        elif len(value) > LIST_LENGTH:
            self._cut(Cut(path, codes.FIELD_LIMIT, "item", len(value) - LIST_LENGTH))
            value = value[:LIST_LENGTH]
        items += (self.value(item, (*path, index), key) for index, item in enumerate(value))
        self._outer = outer
        return items

    def _within_limits(self, preview: PreviewList, path: Path) -> PreviewList:
        """The part of it that the format has room for. All that it lacks is noted as a cut."""
        if preview.ranks and len(preview) > self._format.ranked_items:
            preview = preview.best(self._format.ranked_items)
            self.reasons.add(codes.ITEM_LIMIT)
        from_start = preview.keep == "last"
        if lost := preview.lost - preview.skipped:
            self.cuts.append(Cut(path, codes.ITEM_LIMIT, "item", lost, at_start=from_start))
        if preview.skipped:
            self.cuts.append(Cut(path, SKIPPED, "item", preview.skipped, at_start=not from_start))
        if (extra := len(preview) - LIST_LENGTH) > 0 and not preview.ranks:
            self._cut(Cut(path, codes.FIELD_LIMIT, "item", extra, at_start=from_start))
            preview = preview.best(LIST_LENGTH)
        return preview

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


class SanitizedResult:
    """`run_id` names the kept run that holds what is left out. `notices` are the caller's own."""

    def __init__(
        self,
        result: Result,
        format: Format,
        namespace: str,
        run_id: str | None,
        notices: Iterable[str],
    ) -> None:
        self.format, self.run_id = format, run_id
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
            self.error["Code"] = sanitizer.spelled(self.code)
        shows_summary = not named or (self.error and not self.error.get("Message"))
        self.summary = self._summary(result, sanitizer) if shows_summary else ""

        essentials = (key for key in ("ExitCode", "AnalysisComplete") if key in result.execution)
        self.essentials: dict[str, Any] = {key: result.execution[key] for key in essentials}
        self.execution = self.essentials
        if format.execution_path:
            most = OBJECT_KEYS - (_TASK_KEYS if result.provenance.task else 0)
            self.execution = sanitizer.fields(result.execution, format.execution_path, most=most)

        self.counters: dict[str, int] = {}  # only a task has any
        self.issues: list[Step] = []
        self.issue_count = 0
        if report := result.provenance.task:
            self.counters = _task_counters(report.steps, report.script_errors)
            self.issues = [sanitizer.issue(step) for step in report.issues[:MOST_ISSUES]]
            self.issue_count = len(report.issues)

        self.notices = tuple(
            clip(sanitizer.text(notice, format.notices_path, _NOTICE_BYTES), _NOTICE_BYTES)
            for notice in notices
        )
        self.data = sanitizer.data(data, format.data_path)
        self.previews = sanitizer.previews
        self.outermost = [each for each in self.previews if each.outer is None]
        self.cuts = sanitizer.cuts
        given = sanitizer.reason_names([*result.reasons, *reasons])
        self.reasons = ordered_reasons([*given, *sanitizer.reasons])

    @cached_property
    def excerpts(self) -> dict[Path, "OutputExcerpt"]:
        from engine.envelope.excerpt import find_excerpts  # JSON needs it only for a kept run

        return dict(find_excerpts(self.data, self.format.data_path))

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
        return self.data_with({each.path: [] for each in self.outermost})

    def _summary(self, result: Result, sanitizer: Sanitizer) -> str:
        # The code is not sanitized with the rest: "MissingToken: ..." would read as a secret.
        code, summary, format = "", result.summary, self.format
        if result.error and self.error and result.outcome != codes.SUCCESS:
            own = re.match(rf"{re.escape(result.error['Code'])}\b", summary)
            rest = summary[own.end() :] if own else summary and f": {summary}"
            if own or format.summary_path:
                code, summary = self.error["Code"], rest
        # However long the rest is, the reader must still learn that the exit code is unknown.
        caveat = codes.EXIT_CODE_UNKNOWN if summary.endswith(codes.EXIT_CODE_UNKNOWN) else ""
        path = format.summary_path or format.error_path
        room = format.summary_characters - len(code + caveat)
        return code + sanitizer.text(summary.removesuffix(caveat), path, room) + caveat


def _declared_complete(data: object) -> bool | None:
    """Whether the data says that it answers the request. None if it does not say."""
    if not isinstance(data, dict):
        return None
    claims = [data[key] is True for key in codes.CLAIMS if key in data]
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
