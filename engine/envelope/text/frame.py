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

_COUNTERS = {
    "Failed": "failed",
    "Timeouts": "timed out",
    "Unsupported": "unsupported",
    "Truncated": "cut",
}


def opening(contents: Contents, extent: str, is_shown: IsShown) -> Iterator[tuple[str, Path]]:
    """What stands above the data. `extent` says how much of the output an excerpt shows."""
    error, exit_code = contents.error or {}, contents.execution.get("ExitCode")
    stderr = "\n".join(_new_stderr(contents, is_shown))
    summary = _without_quote(contents.summary, lambda text: is_shown(text) or quotes(stderr, text))
    message = inline(error.get("Message") or "", (), nothing_lost)
    if exit_code is not None:  # the line starts with the exit code already
        message = re.sub(rf"^(?:The command|\S+) exited with code {exit_code}\. ?", "", message)
    code, _, sentence = contents.summary.partition(": ")
    if code == contents.code and sentence and message.startswith(sentence.rstrip(ELLIPSIS)):
        summary, message = f"{code}: {message}", ""
    if extent:
        summary = re.sub(
            r"(?:^|: )[\d,]+ lines?(?: seen)?(?:\.$|[.;:] (?=.))", _count_gone, summary
        )
    unusual = contents.outcome not in (codes.SUCCESS, codes.FAILED, contents.code)
    words = ["" if exit_code is None else f"exit {exit_code}.", f"{contents.outcome}." * unusual]
    words += [extent, summary] if contents.outcome == codes.SUCCESS else [summary, extent]
    yield ours(" ".join(filter(None, words)) or f"{contents.outcome}."), ("Summary",)

    yield from ((ours(notice), ("Notices",)) for notice in contents.notices)
    details = ", ".join(
        f"{key}={inline(value, (), nothing_lost)}"
        for key, value in error.items()
        if key not in ("Message", "DetailsOmitted")
        and not (key == "Stderr" and isinstance(value, str))
        and not (key == "Code" and contents.outcome != codes.SUCCESS)
    )
    if message or details:
        text = f"{message} ({details})" if message and details else message or details
        yield from ((ours(line), ("Error",)) for line in split_lines(text))
    if contents.task:
        yield from ((line, ("Issues",)) for line in _task_lines(contents.task))


def closing(
    contents: Contents, said: set[str], shortened: bool, is_shown: IsShown
) -> Iterator[tuple[str, Path]]:
    """What stands below the data. `said` holds the reasons that the data's own lines give."""
    if stderr := _new_stderr(contents, is_shown):
        yield ours("End of stderr:"), ("Error", "Stderr")
        yield from ((theirs(line), ("Error", "Stderr")) for line in stderr)
    if remarks := " ".join(_remarks(contents, said, shortened)):
        yield ours(remarks), ("Truncation",)
    if contents.recall:
        yield ours(f"More: {_commands(contents.recall)}"), ("More",)


def quotes(lines: str, text: str) -> bool:
    """Whether `text` repeats something in `lines`. A few characters do so only as a whole line."""
    text = text.strip().strip(ELLIPSIS)
    if not text or text not in lines:
        return False
    return len(text) >= 16 or text in map(str.strip, lines.split("\n"))


def _without_quote(summary: str, is_shown: IsShown) -> str:
    """Less an ending that only quotes a line, and the label of that quote."""
    for colon in re.finditer(": ", summary):
        quote = summary[colon.end() :].removesuffix(codes.EXIT_CODE_UNKNOWN)
        if is_shown(quote) or is_shown(quote.removesuffix(".")):
            start = re.sub(r"[.;,] (?:[A-Za-z]+ ?){1,3}$", "", summary[: colon.start()])
            return f"{start.rstrip('.')}.{summary[colon.end() + len(quote) :]}"
    return summary


def _count_gone(count: re.Match[str]) -> str:
    """What stays of a summary's count of lines, which the excerpt gives."""
    if not count[0].startswith(":"):
        return ""
    return "." if count[0].endswith(".") else ": "


def _new_stderr(contents: Contents, is_shown: IsShown) -> list[str]:
    stderr = (contents.error or {}).get("Stderr")
    lines = split_lines(stderr) if isinstance(stderr, str) else []
    return [line for line in lines if line.strip() and not is_shown(line)]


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
