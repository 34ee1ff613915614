"""How the Runs screen writes a kept run: its row, its answer and the facts about it."""

import json
import time
from collections.abc import Sequence

from rich.text import Text

from engine.envelope.formats import ANSWER
from engine.envelope.text_lines import is_own_line
from engine.recording.kept_run import FINISHED, KILLED, RUNNING, WHOLE, KeptRun
from workbench.reports.runs_report import ending, local_time, remarks
from workbench.widgets.json_line import paint_json
from workbench.widgets.pane import PaneLine
from workbench.widgets.styler import BAD, NOTABLE, Part, Role, Styler
from workbench.wording import byte_size

GOES_ON = "●"

_ROOMY = 110  # cells, from which the last two columns are shown
_MOST_ANSWER_LINES = 5000
_LABEL = 11


def heading_row(styler: Styler, width: int) -> Text:
    headings = ("", "run", "time", "command", "exit", "companion", "in", "out", "notes")
    return _row(styler, [(heading, "dim") for heading in headings], width)


def run_row(styler: Styler, run: KeptRun, width: int) -> Text:
    is_today = local_time(run, "%F") == time.strftime("%F")
    ended: Role = "name" if run.state == RUNNING else "plain" if run.exit_code == 0 else "warn"
    cells: list[Part] = [
        _mark(run),
        (run.id, "name"),
        (local_time(run, "%H:%M:%S" if is_today else "%b %d"), "dim"),
        run.command,
        (ending(run), ended),
        ", ".join(run.companions),
        (byte_size(run.bytes_in), "dim"),
        ("" if run.bytes_out is None else byte_size(run.bytes_out), "dim"),
        (", ".join(remarks(run)), _mark(run)[1]),
    ]
    return _row(styler, cells, width)


def tally_line(styler: Styler, runs: Sequence[KeptRun]) -> Text:
    counts: list[tuple[int, str, Role]] = [
        (sum(run.state == RUNNING for run in runs), f"{GOES_ON} {{:,}} running", "name"),
        (sum(bool(run.failure) for run in runs), f"{BAD} {{:,}} companion failed", "bad"),
        (sum(bool(run.asked) for run in runs), f"{NOTABLE} {{:,}} asked for more", "warn"),
    ]
    parts = [styler.text(("Runs", "key"))]
    parts += (styler.text((words.format(count), role)) for count, words, role in counts if count)
    if answered := [run for run in runs if run.bytes_out is not None]:
        taken = byte_size(sum(run.bytes_in for run in answered))
        given = byte_size(sum(run.bytes_out or 0 for run in answered))
        parts.append(styler.text((f"{taken} → {given}", "dim")))
    return Text("   ").join(parts)


def answer_lines(run: KeptRun, answer: str) -> list[PaneLine]:
    if not answer:
        return [PaneLine([("Nothing was printed on stdout.", "dim")])]
    is_json = run.format not in ("text", ANSWER) and run.shown != WHOLE
    if is_json and (indented := _indented(answer)):
        return [PaneLine([line], painter=paint_json) for line in indented[:_MOST_ANSWER_LINES]]
    lines = answer.removesuffix("\n").expandtabs(4).split("\n")[:_MOST_ANSWER_LINES]
    return [PaneLine([(line, "name" if is_own_line(line) else "plain")]) for line in lines]


def output_lines(lines: Sequence[tuple[int, str]]) -> list[PaneLine]:
    width = len(str(lines[-1][0])) if lines else 0
    return [
        PaneLine([(f"{number:>{width}} ", "dim"), text.expandtabs(4)], wraps=False)
        for number, text in lines
    ] or [PaneLine([("No line has arrived.", "dim")])]


def attention_lines(run: KeptRun) -> list[PaneLine]:
    """Why this run is marked."""
    reasons: list[tuple[str, Role]] = []
    if run.failure:
        reasons.append((f"{BAD} {run.companion} failed: {run.failure}", "bad"))
    if run.gave_way:
        reasons.append((f"{NOTABLE} {run.companion} gave way to log's lines.", "warn"))
    reasons += ((f"{NOTABLE} Came back for: {asked}", "warn") for asked in dict.fromkeys(run.asked))
    if run.state == KILLED:
        reasons.append(("It was killed before it could answer.", "dim"))
    if run.lacks_middle:
        reasons.append(("It was too long to keep whole: its middle is gone.", "dim"))
    return [PaneLine([reason]) for reason in reasons]


def fact_lines(run: KeptRun) -> list[PaneLine]:
    how = "printed whole" if run.shown == WHOLE else f"{run.format}, budget {run.budget:,} B"
    facts = {
        "started": local_time(run, "%Y-%m-%d %H:%M:%S"),
        "through": f"workbench {run.through}",
        "read by": ", ".join(f"{name} {first}-{last}" for name, first, last in run.readers)
        or run.companion,
        "exit": ending(run) + ", stopped early" * run.stopped,
        "output": byte_size(run.bytes_in),
        "answer": f"{byte_size(run.bytes_out or 0)}, {how}" if run.state == FINISHED else "none",
    }
    rows = [PaneLine([(f"{name:<{_LABEL}}", "dim"), value]) for name, value in facts.items()]
    return [*rows, PaneLine([]), PaneLine([("$ ", "dim"), (run.command, "strong")])]


def _mark(run: KeptRun) -> tuple[str, Role]:
    if run.failure:
        return BAD, "bad"
    if run.asked or run.gave_way:
        return NOTABLE, "warn"
    return (GOES_ON, "name") if run.state == RUNNING else (" ", "dim")


def _row(styler: Styler, cells: Sequence[Part], width: int) -> Text:
    """The command takes the room that the other columns leave."""
    widths = [1, 5, 8, 0, -7, 14, -8, -8, 18] if width >= _ROOMY else [1, 5, 8, 0, -7, 11, -8]
    gap = "  " if width >= _ROOMY else " "
    widths[3] = max(width - sum(abs(each) + len(gap) for each in widths), 8)
    columns = []
    for cell, room in zip(cells, widths, strict=False):
        column = styler.text(cell)
        column.truncate(abs(room), overflow="ellipsis")
        column.align("right" if room < 0 else "left", abs(room))
        columns.append(column)
    return Text(gap, end="").join(columns)


def _indented(answer: str) -> list[str]:
    try:
        return json.dumps(json.loads(answer), indent=2, ensure_ascii=False).split("\n")
    except (ValueError, RecursionError):
        return []
