"""Our lines around the data of a text envelope: how the run went, and what was left out."""

import re
from collections.abc import Callable, Iterator

from engine.envelope.advice import reason_in_words
from engine.envelope.contents import Contents, Recall, TaskContents
from engine.envelope.cut import Path
from engine.envelope.text.items import inline, nothing_lost
from engine.envelope.text.lines import ours, plural, split_lines, theirs
from engine.result import codes
from engine.result.clipping import ELLIPSIS

# Whether some text stands in a line of the data, so that it need not be said again.
IsShown = Callable[[str], bool]

# A summary that starts, after any error code, with the count that an excerpt gives too.
_COUNTS_LINES = r"(?:(\w+): )?[\d,]+ lines?(?: seen)?(?:\.|[.;:] (.+))"
_LABEL = r"[.;,] [A-Za-z]+(?: [A-Za-z]+){0,2}$"  # as in "; first error"
_COUNTERS = {
    "Failed": "failed",
    "Timeouts": "timed out",
    "Unsupported": "unsupported",
    "Truncated": "cut",
}


class FrameWriter:
    """Says nothing twice: the data's lines count first, then the error's, then the summary."""

    def __init__(self, contents: Contents, is_shown: IsShown) -> None:
        self._contents, self._is_shown = contents, is_shown
        self._error = error = contents.error or {}
        self._exit_code = contents.execution.get("ExitCode")
        message = inline(error.get("Message") or "", (), nothing_lost)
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
        yield ours(self._headline(summary, extent)), ("Summary",)
        yield from ((ours(notice), ("Notices",)) for notice in contents.notices)
        details = self._error_details()
        if text := f"{message} ({details})" if message and details else message or details:
            yield from ((ours(line), ("Error",)) for line in text.split("\n"))
        if contents.task:
            yield from ((line, ("Issues",)) for line in _task_lines(contents.task))

    def closing(self, said: set[str], shortened: bool) -> Iterator[tuple[str, Path]]:
        """What stands below the data. `said` holds the reasons that the data's own lines give."""
        contents = self._contents
        if self._stderr:
            yield ours("End of stderr:"), ("Error", "Stderr")
            yield from ((theirs(line), ("Error", "Stderr")) for line in self._stderr)
        if remarks := " ".join(_remarks(contents, said, shortened)):
            yield ours(remarks), ("Truncation",)
        if contents.recall:
            yield ours(f"More: {_commands(contents.recall)}"), ("More",)

    def _unsaid(self, text: str) -> list[str]:
        lines = split_lines(text) if text else []
        return [line for line in lines if line.strip() and not self._is_shown(line)]

    def _headline(self, summary: str, extent: str) -> str:
        outcome = self._contents.outcome
        if extent and (counted := re.fullmatch(_COUNTS_LINES, summary, re.DOTALL)):
            code, rest = counted[1], counted[2]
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
            forms = (quote, quote.removesuffix("."))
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
        return ", ".join(f"{key}={inline(value, (), nothing_lost)}" for key, value in details)


def quotes(lines: str, text: str) -> bool:
    """Whether `text` repeats something in `lines`. A few characters do so only as a whole line."""
    text = text.strip().strip(ELLIPSIS)
    if not text or text not in lines:
        return False
    return len(text) >= 16 or text in map(str.strip, lines.split("\n"))


def _task_lines(task: TaskContents) -> Iterator[str]:
    counters = task.counters
    counts = [f"{counters[key]:,} {word}" for key, word in _COUNTERS.items() if counters[key]]
    if errors := counters["ScriptErrors"]:
        counts.append(plural(errors, "script error"))
    yield ours(", ".join([plural(counters["Steps"], "step"), *counts]) + ".")
    for step in task.issues:
        state = "cut" if step.outcome == codes.SUCCESS else step.code or step.outcome
        reasons = f" ({', '.join(step.reasons)})" if step.reasons else ""
        yield ours(f"Step {step.name}: {state}{reasons}")


def _remarks(contents: Contents, said: set[str], shortened: bool) -> Iterator[str]:
    analysed = contents.outcome == codes.SUCCESS and contents.execution["AnalysisComplete"]
    if contents.data_dropped:
        yield "The data did not fit the budget, and is left out."
    elif contents.data is not None and (not analysed or contents.declared_complete is False):
        yield "Incomplete: there may be more than this."
    elif contents.outcome == codes.SUCCESS and not analysed:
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
