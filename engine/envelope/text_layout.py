"""Measures and writes a text envelope: the data, and our lines around it.

An object's short values stand on one line, and its longer parts follow. Our lines say how the run
went and what was left out.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from engine.envelope.advice import reason_in_words
from engine.envelope.contents import Contents, Kept, Recall
from engine.envelope.cuts import Path, dotted
from engine.envelope.excerpt import COUNT_KEYS
from engine.envelope.layout import Layout, Portions
from engine.envelope.sanitize import SanitizedPreview, SanitizedResult, lost_from
from engine.envelope.text_lines import is_own_line, outside_line, own_line, split_lines
from engine.envelope.text_lists import ExcerptListing, ItemListing, Listing, inline
from engine.result import codes
from engine.result.clipping import ELLIPSIS, counted, line_bytes

_SHORT_LIST = 80
# A summary that starts, after any error code, with the count that an excerpt gives too.
_COUNTS_LINES = r"(?:(\w+): )?[\d,]+ lines?(?: seen)?(?:\.|[.;:] (.+))"
_LABEL = r"[.;,] [A-Za-z]+(?: [A-Za-z]+){0,2}$"  # as in "; first error"
_COUNTERS = {
    "Failed": "failed",
    "Timeouts": "timed out",
    "Unsupported": "unsupported",
    "Truncated": "cut",
}

Part = tuple[str, Path] | Listing  # a line with the path of what it shows, or a list


class TextLayout(Layout):
    def __init__(self, result: SanitizedResult) -> None:
        self._result = result
        self._parts: list[Part] = []  # the lists among them are the outermost previews
        self._excerpt: ExcerptListing | None = None  # the one that the first line describes
        for part in DataWriter(result).parts():
            if isinstance(part, ExcerptListing) and not part.name:
                self._excerpt = part
            if not isinstance(part, Listing):
                self._parts.append(part)
            elif isinstance(part.items, SanitizedPreview):
                self._parts.append(self.restyled(part, part.items))
            else:
                self._parts += part.written({at: part.whole(at) for at in range(len(part.items))})
        self._listings = {part.path: part for part in self._parts if isinstance(part, Listing)}
        self.portions = {each.path: self._portions_of(each) for each in result.outermost}
        fixed = [part[0] for part in self._parts if not isinstance(part, Listing)]
        self.least_bytes = sum(map(line_bytes, fixed))
        self._fixed_text = "\n".join(line for line in fixed if not is_own_line(line))
        self._shows_item_limit = any(each.lost for each in result.previews)
        cut_fields = {cut.path[:1] for cut in result.cuts if cut.reason == codes.FIELD_LIMIT}
        # An error's Stderr is nearly always cut, and its heading says so.
        is_explained = cut_fields or result.error
        self._cut_a_value = result.format.data_path in cut_fields or not is_explained
        self._first_steps: dict[str, Kept | None] = {}

    def restyled(self, listing: Listing, preview: SanitizedPreview) -> Listing:
        """For a subclass that writes some previews in a way of its own."""
        return listing

    def frame_bytes(self, contents: Contents) -> int:
        lines = [line for part in self._frame(contents) for line, _ in part]
        if contents.data_dropped:
            return sum(map(line_bytes, lines)) - 1
        headings = (each.heading(contents.shown[path]) for path, each in self._listings.items())
        lines += filter(None, headings)
        return self.least_bytes + sum(map(line_bytes, lines)) - 1  # the last has no newline

    def item_bytes(self, preview: SanitizedPreview, positions: Sequence[int]) -> int:
        return sum(map(self._listings[preview.path].sizes.__getitem__, positions))

    def write(self, contents: Contents) -> tuple[list[str], tuple[Path, ...]]:
        opening, closing = self._frame(contents)
        data = () if contents.data_dropped else self._data_lines(contents.rung.kept)
        lines, paths = zip(*opening, *data, *closing, strict=True)
        return list(lines), paths

    def _portions_of(self, preview: SanitizedPreview) -> Portions:
        # One that has no listing is empty, and written within a line.
        listing = self._listings.get(preview.path) or Listing(preview, preview.path, "")
        most = self._result.format.budget.highest
        versions = partial(listing.versions, most_bytes=most)
        return Portions(preview, versions, listing.between(), most)

    def _data_lines(self, kept: Kept) -> Iterator[tuple[str, Path]]:
        for part in self._parts:
            if isinstance(part, Listing):
                yield from part.written(self.portions[part.path].shown(kept[part.path]))
            else:
                yield part

    def _frame(self, contents: Contents) -> tuple[Iterator[tuple[str, Path]], ...]:
        kept = contents.rung.kept

        def is_shown(text: str) -> bool:
            if contents.data_dropped:
                return False
            steps = self._steps_that_show(text)
            return steps is None or any(kept[path] >= step for path, step in steps.items())

        extent = ""
        if (excerpt := self._excerpt) and not contents.data_dropped:
            extent = excerpt.extent(contents.shown.get(excerpt.path, len(excerpt.items)))
        shortened = any(each.shortened[kept[path]] for path, each in self.portions.items())
        frame = FrameWriter(contents, is_shown)
        return frame.opening(extent), frame.closing(self.reasons_said(contents), shortened)

    def _steps_that_show(self, text: str) -> Kept | None:
        """The step from which each preview shows `text`. None if a line outside them does."""
        if text not in self._first_steps:
            found: Kept = {}
            for path, portions in self.portions.items():
                for step, (_, version) in enumerate(portions.steps, 1):
                    if quotes("\n".join(version.lines), text):
                        found[path] = step
                        break
            self._first_steps[text] = None if quotes(self._fixed_text, text) else found
        return self._first_steps[text]

    def reasons_said(self, contents: Contents) -> set[str]:
        """Those that need no sentence, since a heading, a gap or an ellipsis shows them."""
        result, said = self._result, set()
        if not contents.rung.stderr_bytes or contents.data_dropped:
            said.add(codes.OUTPUT_BUDGET)
        if contents.data_dropped or self._shows_item_limit:
            said |= {codes.ITEM_LIMIT, codes.TASK_ITEM_LIMIT}
        elif codes.TASK_ITEM_LIMIT not in result.reasons:
            said.add(codes.TASK_ITEM_LIMIT)  # it is the budget's doing
        if not self._cut_a_value:
            said.add(codes.FIELD_LIMIT)
        return said


class DataWriter:
    def __init__(self, result: SanitizedResult) -> None:
        self._result = result
        outermost = (each.path for each in result.outermost if each.total)
        self._holders = {path[:depth] for path in outermost for depth in range(1, len(path))}

    def parts(self) -> Iterator[Part]:
        data, path = self._result.data, self._result.format.data_path
        if data in ({}, [], "") and not lost_from(data):
            yield own_line("The data is empty."), path
        elif data is not None:
            yield from self._value(data, path, "")

    def _value(self, value: Any, path: Path, name: str) -> Iterator[Part]:
        if isinstance(value, dict):
            yield from self._object(value, path, name)
        elif path in self._holders:  # the budget trims each preview in it, so each gets its lines
            for index, member in enumerate(value):
                yield from self._value(member, (*path, index), dotted((*path[1:], index)))
        elif isinstance(value, list):
            yield ItemListing(value, path, name, self._result.complete)
        else:
            if name:
                yield own_line(f"{name}:"), path
            for line in split_lines(inline(value)):
                yield outside_line(line), path

    def _object(self, value: dict[str, Any], path: Path, name: str) -> Iterator[Part]:
        excerpt = self._result.excerpts.get((*path, "Items"))
        members = {
            key: member
            for key, member in value.items()
            if not _goes_without_saying(key, value, len(path) == 1)
            and not (excerpt and key in (*COUNT_KEYS, "Items"))
        }
        longer = {key: each for key, each in members.items() if _is_long(each)}
        if pairs := [self._pair(key, value) for key in members if key not in longer]:
            yield own_line(f"{name}: {', '.join(pairs)}" if name else ", ".join(pairs)), path
        # Objects are mostly counters, which belong with the short values.
        keys = sorted(longer, key=lambda key: not self._is_flat(longer[key], (*path, key)))
        unnamed = not name  # lines that follow only our own need no name
        for key in keys:
            plain = key == "Items" and unnamed and isinstance(longer[key], list)
            label = "" if plain else dotted((*path[1:], key)) or '""'
            yield from self._value(longer[key], (*path, key), label)
            unnamed = unnamed and self._is_flat(longer[key], (*path, key))
        if excerpt:
            label = "" if unnamed else name or "Output"
            yield ExcerptListing(value["Items"], (*path, "Items"), label, excerpt)

    def _pair(self, key: str, holder: dict[str, Any]) -> str:
        value, observed = holder[key], holder.get(f"Observed{key}")
        if value is None and type(observed) is int:
            return f"{key}=unknown (at least {observed})"
        if value is None:
            # Only data that calls itself complete can mean "there is none" by null.
            known = self._result.complete and self._result.declared_complete
            return f"{key}={'none' if known and not key.endswith('Count') else 'unknown'}"
        return f"{key}={inline(value)}"

    def _is_flat(self, value: Any, path: Path) -> bool:
        """Whether it is an object that takes just one line."""
        return (
            isinstance(value, dict)
            and (*path, "Items") not in self._result.excerpts
            and not any(_is_long(each) for each in value.values())
        )


def _is_long(value: Any) -> bool:
    """Whether it needs lines of its own."""
    if isinstance(value, str):
        return "\n" in value
    if not isinstance(value, list):
        return isinstance(value, dict) and bool(value)
    if isinstance(value, SanitizedPreview):
        return value.total > 0
    nested = any(isinstance(each, dict | list) or _is_long(each) for each in value)
    return nested or sum(len(str(each)) + 2 for each in value) > _SHORT_LIST


def _goes_without_saying(key: str, holder: dict[str, Any], is_root: bool) -> bool:
    """An envelope says when it is incomplete, and `_pair` gives the lower bound of a count."""
    value = holder[key]
    if key in codes.CLAIMS:
        return isinstance(value, bool) and (value or is_root)
    if key == "Items" and is_root and len(holder) > 2:
        return value == [] and not lost_from(value)
    if value == [] and is_root and holder.get("Items"):  # a side list, such as a tool's notes
        return not lost_from(value)
    exact = key.removeprefix("Observed")
    return exact != key and type(value) is int and holder.get(exact, "") in (None, value)


class FrameWriter:
    """Says nothing twice: the data's lines count first, then the error's, then the summary.

    `is_shown` says whether some text stands in a line of the data.
    """

    def __init__(self, contents: Contents, is_shown: Callable[[str], bool]) -> None:
        self._contents, self._is_shown = contents, is_shown
        self._error = error = contents.error or {}
        self._exit_code = contents.execution.get("ExitCode")
        message = inline(error.get("Message") or "")
        if self._exit_code is not None:  # the first line starts with it
            exited = rf"^(?:The command|\S+) exited with code {self._exit_code}\. ?"
            message = re.sub(exited, "", message)
        self._message = "\n".join(self._unsaid(message))
        stderr = error["Stderr"] if isinstance(error.get("Stderr"), str) else ""
        self._stderr = [line for line in self._unsaid(stderr) if not quotes(self._message, line)]

    def opening(self, extent: str) -> Iterator[tuple[str, Path]]:
        """What stands above the data. `extent` says how much of the output an excerpt shows."""
        contents, message = self._contents, self._message
        code, _, sentence = contents.summary.partition(": ")
        if code == contents.code and sentence and message.startswith(sentence.rstrip(ELLIPSIS)):
            first, _, message = message.partition("\n")
            summary = f"{code}: {first}"
        else:
            summary = self._summary_without_quote()
        yield own_line(self._headline(summary, extent)), ("Summary",)
        yield from ((own_line(notice), ("Notices",)) for notice in contents.notices)
        details = self._error_details()
        if text := f"{message} ({details})" if message and details else message or details:
            yield from ((own_line(line), ("Error",)) for line in text.split("\n"))
        if contents.is_task:
            yield from ((line, ("Issues",)) for line in _task_lines(contents))

    def closing(self, said: set[str], shortened: bool) -> Iterator[tuple[str, Path]]:
        """What stands below the data. `said` holds the reasons that the data's own lines give."""
        contents = self._contents
        if self._stderr:
            yield own_line("End of stderr:"), ("Error", "Stderr")
            yield from ((outside_line(line), ("Error", "Stderr")) for line in self._stderr)
        if remarks := " ".join(_remarks(contents, said, shortened)):
            yield own_line(remarks), ("Truncation",)
        if contents.recall:
            yield own_line(f"More: {_commands(contents.recall)}"), ("More",)

    def _unsaid(self, text: str) -> list[str]:
        lines = split_lines(text) if text else []
        return [line for line in lines if line.strip() and not self._is_shown(line)]

    def _headline(self, summary: str, extent: str) -> str:
        outcome = self._contents.outcome
        if extent and (found := re.fullmatch(_COUNTS_LINES, summary, re.DOTALL)):
            code, rest = found[1], found[2]
            summary = f"{code}: {rest}" if code and rest else f"{code}." if code else rest or ""
        words = [] if self._exit_code is None else [f"exit {self._exit_code}."]
        if outcome not in (codes.SUCCESS, codes.FAILED, self._contents.code):
            words.append(f"{outcome}.")
        words += [extent, summary] if outcome == codes.SUCCESS else [summary, extent]
        return " ".join(filter(None, words)) or f"{outcome}."

    def _summary_without_quote(self) -> str:
        """Less an ending that only quotes a line below, and a short label of that quote."""
        summary, below = self._contents.summary, "\n".join([self._message, *self._stderr])
        for mark in re.finditer("[:;] ", summary):
            quote = summary[mark.end() :].removesuffix(codes.EXIT_CODE_UNKNOWN)
            forms = (quote, re.sub(r"(?: at \S+:\d+)?\.$", "", quote))
            if any(self._is_shown(each) or quotes(below, each) for each in forms):
                start = summary[: mark.start()]
                if mark[0] == ": ":
                    start = re.sub(_LABEL, "", start)
                return f"{start.rstrip('.')}.{summary[mark.end() + len(quote) :]}"
        return summary

    def _error_details(self) -> str:
        said = {"Message", "DetailsOmitted"}
        if isinstance(self._error.get("Stderr"), str):
            said.add("Stderr")
        if self._contents.outcome != codes.SUCCESS:
            said.add("Code")
        details = (pair for pair in self._error.items() if pair[0] not in said)
        return ", ".join(f"{key}={inline(value)}" for key, value in details)


def quotes(lines: str, text: str) -> bool:
    """Whether `text` repeats something in `lines`. A few characters do so only as a whole line."""
    text = text.strip().strip(ELLIPSIS)
    if not text or text not in lines:
        return False
    return len(text) >= 16 or text in map(str.strip, lines.split("\n"))


def _task_lines(contents: Contents) -> Iterator[str]:
    counters = contents.counters
    counts = [f"{counters[key]:,} {word}" for key, word in _COUNTERS.items() if counters[key]]
    if errors := counters["ScriptErrors"]:
        counts.append(counted(errors, "script error"))
    yield own_line(", ".join([counted(counters["Steps"], "step"), *counts]) + ".")
    for step in contents.issues:
        state = "cut" if step.outcome == codes.SUCCESS else step.code or step.outcome
        reasons = f" ({', '.join(step.reasons)})" if step.reasons else ""
        yield own_line(f"Step {step.name}: {state}{reasons}")


def _remarks(contents: Contents, said: set[str], shortened: bool) -> Iterator[str]:
    is_analysed, is_declared = contents.result.complete, contents.result.declared_complete
    if contents.data_dropped:
        yield "The data did not fit the budget, and is left out."
    elif contents.data is not None and (not is_analysed or is_declared is False):
        yield "Incomplete: there may be more than this."
    elif contents.outcome == codes.SUCCESS and not is_analysed:
        yield "The analysis is incomplete."
    if shortened:
        yield "Long items were shortened to fit."
    for reason in contents.reasons:
        if reason not in said and reason != contents.code:
            yield reason_in_words(reason)


def _commands(recall: Recall) -> str:
    search = f"workbench show {recall.run_id} --grep TEXT"
    if recall.lines:
        return f"{search}, or --lines {recall.lines[0]}-{recall.lines[1]}"
    return f"{search}, or {recall.command}" if recall.skip else recall.command
