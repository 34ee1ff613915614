"""The kept runs, listed as an agent makes them, each with what the agent was told.

Invariant: a new run takes the selection only until the user has chosen one.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Static

from engine.envelope.formats import ANSWER
from engine.envelope.text_lines import is_own_line
from engine.recording.kept_run import FINISHED, KILLED, RUNNING, WHOLE, KeptRun, RunLister
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from engine.result.clipping import counted
from engine.result.errors import InvalidRequest
from workbench.reports.runs_report import CompanionTally, ending, local_time, remarks
from workbench.screens.inspector import inspect_from
from workbench.screens.page import WIDE, Page, footer
from workbench.widgets.dialogs import Menu
from workbench.widgets.lines import json_lines
from workbench.widgets.pane import BLANK_LINE, Pane, PaneLine
from workbench.widgets.text import BAD, NOTABLE, SIGN_ROLES, Part, Role, key_hints, marked, styled
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size

_GOES_ON = "●"
_REFRESH_SECONDS = 0.4
_FRAME = 5  # cells of a row that the border, the padding and the scrollbar take
_HEADINGS = "", "run", "time", "command", "exit", "companion", "in", "out", "notes"
_TOLD = "What the agent was told"
_NO_RUNS = (
    "No run is kept yet. Each `workbench exec -- COMMAND` in this project appears here as it runs. "
    "`workbench setup` has a coding agent use it."
)
_LAST_LINES = 200  # of a run that has no answer
_LONGEST_LINE = 400  # characters
_MOST_ANSWER_LINES = 5000
_LABEL_WIDTH = 11


class Runs(Page):
    # None has priority: in the filter, a letter is a letter.
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open the run in the inspector"),
        Binding("slash", "filter", "filter", tooltip="Filter by command, companion or note"),
        Binding("m", "marked", "marked only", tooltip="List only the marked runs, or all again"),
        Binding("g", "follow", show=False, tooltip="Go to the newest run, and follow new ones"),
        Binding("tab", "app.focus_next", show=False, tooltip="Focus the next pane"),
        Binding("escape", "back", "back", tooltip="Drop the filter; then home"),
        Binding("question_mark", "help", "help", tooltip="Show the keys"),
        Binding("q", "app.quit", "quit", tooltip="Quit"),
    ]
    LEGEND = {
        BAD: "The companion failed",
        NOTABLE: "More was asked for, or the companion gave way to log",
        _GOES_ON: "Still running",
    }
    AUTO_FOCUS = "Menu"

    def __init__(self, patience: float) -> None:
        super().__init__(patience)
        self._lister = RunLister(current_store())
        self._runs: list[KeptRun] = []
        self._problem = ""  # why the store cannot be read
        self._only_marked = False
        self._chosen_id: str | None = None  # None follows the newest
        self._rows: dict[KeptRun, Text] = {}
        self._told_of: KeptRun | None = None
        self._told_lines: tuple[str, list[PaneLine]] = _TOLD, []  # with their title
        self._tally, self._headings = Static(classes="topline"), Static(id="headings")
        self._menu, self._told, self._facts = Menu[KeptRun](), Pane(id="told"), Pane(id="facts")
        self._field = Input(placeholder="words of a command, companion or note", compact=True)
        self._filter_bar = Horizontal(Static("filter "), self._field, id="filter")

    def compose(self) -> ComposeResult:
        yield self._tally
        yield Vertical(self._filter_bar, self._headings, self._menu, id="list")
        yield Horizontal(self._told, self._facts, id="details")
        yield footer()

    async def on_mount(self) -> None:
        self._filter_bar.display = False
        await self._read_store()
        self.call_after_refresh(self.draw)
        self.set_interval(_REFRESH_SECONDS, self._poll)

    def on_resize(self) -> None:
        self.call_after_refresh(self.draw)  # once the panes have their sizes

    def on_option_list_option_highlighted(self) -> None:
        if (run := self._menu.selected) and run != self._selected():
            self._chosen_id = run.id
            self._update()

    def on_input_changed(self) -> None:
        self._update()

    def on_input_submitted(self) -> None:
        self._filter_bar.display = bool(self._field.value)
        self.set_focus(self._menu)

    def action_open(self) -> None:
        if run := self._menu.selected:
            self._chosen_id = run.id
            inspect_from(self, replayable(run))

    def action_filter(self) -> None:
        self._filter_bar.display = True
        self.set_focus(self._field)

    def action_marked(self) -> None:
        self._only_marked = not self._only_marked
        self._update()

    def action_follow(self) -> None:
        self._chosen_id = None
        self._update()

    def action_back(self) -> None:
        if self._filter_bar.display:
            self._field.value = ""
            self.on_input_submitted()
        elif self._only_marked:
            self.action_marked()
        else:
            self.dismiss()

    def draw(self) -> None:
        self._rows = {}
        self._update()

    async def _read_store(self) -> None:
        try:
            self._runs, self._problem = await asyncio.to_thread(self._lister.runs), ""
        except InvalidRequest as error:
            self._runs, self._problem = [], str(error)

    async def _poll(self) -> None:
        if self.is_active:
            before = self._runs, self._problem
            await self._read_store()
            if (self._runs, self._problem) != before:
                self._update()

    def _is_listed(self, run: KeptRun) -> bool:
        if self._only_marked and _sign_of(run) not in (BAD, NOTABLE):
            return False
        if not (words := self._field.value.casefold().split()):
            return True
        facts = " ".join([run.id, run.command, *run.companions, ending(run), *remarks(run)])
        return all(word in facts.casefold() for word in words)

    def _selected(self) -> KeptRun | None:
        newest = next(iter(self._rows), None)
        return next((run for run in self._rows if run.id == self._chosen_id), newest)

    def _update(self) -> None:
        """Only the rows of runs that have changed are written again."""
        self._tally.update(_tally_line(self._runs))
        width, known = self.app.size.width - _FRAME, self._rows
        listed = list(filter(self._is_listed, self._runs))
        self._rows = {run: known.get(run) or _run_row(run, width) for run in listed}
        self._headings.update(_row([(heading, "dim") for heading in _HEADINGS], width))
        if known and [run.id for run in known] == [run.id for run in listed]:
            self._menu.choices = listed  # a new list would lose its scroll position
            for index, run in enumerate(listed):
                if run not in known:
                    self._menu.replace_option_prompt_at_index(index, self._rows[run])
            self._menu.select(self._selected())
        else:
            self._menu.show(self._rows, self._selected())

        total = len(self._runs)
        some = (
            counted(total, "run") if len(listed) == total else f"{len(listed):,} of {total:,} runs"
        )
        title, keys = [some], [("enter", "open")]
        if self._only_marked:
            title.append(" · marked")
        if self._chosen_id:
            keys.append(("g", "follow"))
        elif listed:
            title.append(" · following")
        set_titles(self.query_one("#list"), title, [key_hints(keys)] if listed else [])
        self._draw_details(self._selected())

    def _draw_details(self, run: KeptRun | None) -> None:
        earlier, self._told_of = self._told_of, run
        set_titles(self._facts, [f"Run {run.id}" if run else "Run"])
        if run is None:
            nothing = "No run matches. Press esc to see all." if self._runs else _NO_RUNS
            words: Part = (self._problem, "bad") if self._problem else (nothing, "dim")
            set_titles(self._told, [_TOLD])
            self._told.show([PaneLine([words])])
            self._facts.show([])
            return
        earlier_title = self._told_lines[0]
        if run != earlier:
            self._told_lines = _answer_or_last_lines(run)
        (title, lines), attention = self._told_lines, _attention_lines(run)
        self._facts.show([*attention, *_fact_lines(run)])
        set_titles(self._told, [title])
        self._told.show(lines if self.app.size.width >= WIDE else [*attention, *lines])
        if title != _TOLD:
            self._told.reveal(len(self._told.entries) - 1)
        elif not earlier or (earlier.id, earlier_title) != (run.id, title):
            self._told.reveal(0)


def _run_row(run: KeptRun, width: int) -> Text:
    sign = _sign_of(run)
    is_today = local_time(run, "%F") == time.strftime("%F")
    ended: Role = "name" if run.state == RUNNING else "plain" if run.exit_code == 0 else "warn"
    cells: list[Part] = [
        (sign, SIGN_ROLES[sign]),
        (run.id, "name"),
        (local_time(run, "%H:%M:%S" if is_today else "%b %d"), "dim"),
        run.command,
        (ending(run), ended),
        ", ".join(run.companions),
        (byte_size(run.bytes_in), "dim"),
        ("" if run.bytes_out is None else byte_size(run.bytes_out), "dim"),
        (", ".join(remarks(run)), SIGN_ROLES[sign]),
    ]
    return _row(cells, width)


def _tally_line(runs: list[KeptRun]) -> Text:
    tally, parts = CompanionTally.of("", runs), [styled(("Runs", "key"))]
    if running := sum(run.state == RUNNING for run in runs):
        parts.append(styled((f"{_GOES_ON} {running:,} running", "name")))
    if tally.failed:
        parts.append(marked(False, f"{tally.failed:,} companion failed"))
    if tally.asked_more:
        parts.append(marked(None, f"{tally.asked_more:,} asked for more"))
    if any(run.bytes_out is not None for run in runs):
        parts.append(styled((f"{byte_size(tally.bytes_in)} → {byte_size(tally.bytes_out)}", "dim")))
    return Text("   ").join(parts)


def _answer_or_last_lines(run: KeptRun) -> tuple[str, list[PaneLine]]:
    """A title, and what the agent was told or, if nothing yet, the end of the output."""
    last: deque[tuple[int, str]] = deque(maxlen=_LAST_LINES)
    with suppress(InvalidRequest):  # it was removed, and is about to leave the list
        if (answer := run.answer()) is not None:
            return _TOLD, _answer_lines(run, answer)
        last.extend(run.lines(only_the_end=True))
    title = f"{'No answer yet' if run.state == RUNNING else 'No answer'} · the last lines"
    if not last:
        return title, [PaneLine([("No line has arrived.", "dim")])]
    width = len(str(last[-1][0]))
    return title, [
        PaneLine([(f"{n:>{width}} ", "dim"), text[:_LONGEST_LINE].expandtabs(4)], wraps=False)
        for n, text in last
    ]


def _answer_lines(run: KeptRun, answer: str) -> list[PaneLine]:
    if not answer:
        return [PaneLine([("Nothing was printed on stdout.", "dim")])]
    if run.format not in ("text", ANSWER) and run.shown != WHOLE:
        with suppress(ValueError, RecursionError):
            return json_lines(json.loads(answer), _MOST_ANSWER_LINES)
    lines = answer.removesuffix("\n").expandtabs(4).split("\n")[:_MOST_ANSWER_LINES]
    return [PaneLine([(line, "name" if is_own_line(line) else "plain")]) for line in lines]


def _attention_lines(run: KeptRun) -> list[PaneLine]:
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
    return [*(PaneLine([reason]) for reason in reasons), BLANK_LINE] if reasons else []


def _fact_lines(run: KeptRun) -> list[PaneLine]:
    how = "printed whole" if run.shown == WHOLE else f"{run.format}, budget {run.budget:,} B"
    facts = {
        "started": local_time(run, "%Y-%m-%d %H:%M:%S"),
        "through": f"workbench {run.through}",
        "read by": ", ".join(f"{name} {first}-{last}" for name, first, last in run.readers)
        or run.companion,
        "exit": f"{ending(run)}, stopped early" if run.stopped else ending(run),
        "output": byte_size(run.bytes_in),
        "answer": f"{byte_size(run.bytes_out or 0)}, {how}" if run.state == FINISHED else "none",
    }
    rows = [PaneLine([(f"{name:<{_LABEL_WIDTH}}", "dim"), value]) for name, value in facts.items()]
    return [*rows, BLANK_LINE, PaneLine([("$ ", "dim"), (run.command, "strong")])]


def _sign_of(run: KeptRun) -> str:
    if run.failure:
        return BAD
    if run.asked or run.gave_way:
        return NOTABLE
    return _GOES_ON if run.state == RUNNING else " "


def _row(cells: Sequence[Part], width: int) -> Text:
    """The command takes the room that the others leave. A negative width aligns to the right."""
    widths = [1, 5, 8, 0, -7, 14, -8, -8, 18] if width >= WIDE else [1, 5, 8, 0, -7, 11, -8]
    gap = "  " if width >= WIDE else " "
    widths[3] = max(width - sum(abs(each) + len(gap) for each in widths), 8)
    columns = []
    for cell, room in zip(cells, widths, strict=False):
        column = styled(cell)
        column.truncate(abs(room), overflow="ellipsis")
        column.align("right" if room < 0 else "left", abs(room))
        columns.append(column)
    return Text(gap, end="").join(columns)
