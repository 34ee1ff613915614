"""The kept runs, listed as an agent makes them, each with what the agent was told."""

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
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from engine.envelope.formats import ANSWER
from engine.envelope.text_lines import is_own_line
from engine.recording.kept_run import FINISHED, KILLED, RUNNING, WHOLE, KeptRun, RunLister
from engine.recording.replaying import replayable
from engine.recording.store import RunStore, current_store
from engine.result.errors import InvalidRequest
from workbench.reports.runs_report import ending, local_time, remarks
from workbench.screens.home import Chosen
from workbench.widgets.dialogs import Help, Menu, help_line
from workbench.widgets.json_line import paint_json
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import BAD, NOTABLE, Part, Role, Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size, counted

GOES_ON = "●"
_REFRESH_SECONDS = 0.4
_WIDE = 110
_FRAME = 5  # cells of a row that the border, the padding and the scrollbar take
_NO_RUNS = (
    "No run is kept yet. Each `workbench exec -- COMMAND` in this project appears here as it runs. "
    "`workbench setup` has a coding agent use it."
)
_LEGEND = [
    help_line((BAD, "bad"), "The companion failed"),
    help_line((NOTABLE, "warn"), "More was asked for, or the companion gave way to log"),
    help_line((GOES_ON, "name"), "Still running"),
]
_LAST_LINES = 200
_LONGEST_LINE = 400  # characters
_ROOMY = 110  # cells, from which the last two columns are shown
_MOST_ANSWER_LINES = 5000
_LABEL = 11


class Runs(Screen[None]):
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
    AUTO_FOCUS = "Menu"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]

    def __init__(self) -> None:
        super().__init__()
        self.run_list = RunList(current_store())
        self._tally, self._headings = Static(classes="topline"), Static(id="headings")
        self._menu, self._told, self._facts = Menu(), Pane(id="told"), Pane(id="facts")
        self._field = Input(placeholder="words of a command, companion or note", compact=True)
        self._filter_bar = Horizontal(Static("filter "), self._field, id="filter")
        self._listed: list[KeptRun] = []
        self._rows: dict[KeptRun, Text] = {}
        self._told_of: str | None = None

    def compose(self) -> ComposeResult:
        yield self._tally
        yield Vertical(self._filter_bar, self._headings, self._menu, id="list")
        yield Horizontal(self._told, self._facts, id="details")
        yield Footer(compact=True, show_command_palette=False)

    async def on_mount(self) -> None:
        self._filter_bar.display = False
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw(afresh=True))
        await self.run_list.refresh()
        self.call_after_refresh(self._draw)
        self.set_interval(_REFRESH_SECONDS, self._poll)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw, afresh=True)  # once the panes have their sizes

    def on_option_list_option_highlighted(self) -> None:
        index = self._menu.highlighted
        if index is not None and self._listed[index] != self.run_list.selected:
            self.run_list.selected_id = self._listed[index].id
            self._draw()

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    def on_input_changed(self) -> None:
        self.run_list.filter = self._field.value
        self._draw()

    def on_input_submitted(self) -> None:
        self._filter_bar.display = bool(self._field.value)
        self.set_focus(self._menu)

    def action_open(self) -> None:
        if (index := self._menu.highlighted) is not None:
            run = self._listed[index]
            self.run_list.selected_id = run.id
            try:
                self.post_message(Chosen(replayable(run)))
            except InvalidRequest as error:
                tell(self.app, str(error), good=False)

    def action_filter(self) -> None:
        self._filter_bar.display = True
        self.set_focus(self._field)

    def action_marked(self) -> None:
        self.run_list.only_marked = not self.run_list.only_marked
        self._draw()

    def action_follow(self) -> None:
        self.run_list.selected_id = None
        self._draw()

    def action_back(self) -> None:
        if self._filter_bar.display:
            self._field.value = ""
            self.on_input_submitted()
        elif self.run_list.only_marked:
            self.action_marked()
        else:
            self.dismiss()

    def action_help(self) -> None:
        self.app.push_screen(Help(self, _LEGEND))

    async def _poll(self) -> None:
        if self.is_current and await self.run_list.refresh():
            self._draw()

    def _draw(self, afresh: bool = False) -> None:
        styler, run_list = Styler.of(self.app), self.run_list
        self._tally.update(tally_line(styler, run_list.runs))
        self._draw_list(styler, afresh)
        listed, total = len(self._listed), len(run_list.runs)
        title = counted(total, "run") if listed == total else f"{listed:,} of {total:,} runs"
        title += " · marked" * run_list.only_marked
        title += " · following" * (run_list.selected_id is None and bool(listed))
        keys = [("enter", "open"), *[("g", "follow")] * (run_list.selected_id is not None)]
        set_titles(self.query_one("#list"), [title], [styler.keys(*keys)] if listed else [])
        self._draw_details(run_list.selected)

    def _draw_list(self, styler: Styler, afresh: bool) -> None:
        width, known = self.app.size.width - _FRAME, {} if afresh else self._rows
        before, listed = self._listed, self.run_list.listed
        self._listed = listed
        self._rows = {run: known.get(run) or run_row(styler, run, width) for run in listed}
        self._headings.update(heading_row(styler, width))
        if afresh or [run.id for run in before] != [run.id for run in listed]:
            self._menu.set_options(self._rows[run] for run in listed)
        else:  # rebuilding the list would lose its scroll position
            for index, run in enumerate(listed):
                if run != before[index]:
                    self._menu.replace_option_prompt_at_index(index, self._rows[run])
        selected = self.run_list.selected
        self._menu.highlighted = listed.index(selected) if selected else None

    def _draw_details(self, run: KeptRun | None) -> None:
        title = "What the agent was told"
        set_titles(self._facts, [f"Run {run.id}" if run else "Run"])
        if run is None:
            nothing = "No run matches. Press esc to see all." if self.run_list.runs else _NO_RUNS
            problem = self.run_list.problem
            set_titles(self._told, [title])
            self._told.show([PaneLine([(problem, "bad") if problem else (nothing, "dim")])])
            self._facts.show([])
            return
        attention = attention_lines(run)
        attention += [PaneLine([])] * bool(attention)
        self._facts.show([*attention, *fact_lines(run)])
        content = self.run_list.answer_or_last_lines(run)
        if isinstance(content, str):
            lines = answer_lines(run, content)
        else:
            title = "No answer yet" if run.state == RUNNING else "No answer"
            title, lines = f"{title} · the last lines", output_lines(content)
        set_titles(self._told, [title])
        self._told.show(lines if self.app.size.width >= _WIDE else [*attention, *lines])
        if not isinstance(content, str):
            self._told.reveal(len(self._told.entries) - 1)
            self._told_of = None
        elif self._told_of != run.id:
            self._told.reveal(0)
            self._told_of = run.id


class RunList:
    def __init__(self, store: RunStore) -> None:
        self.store = store
        self.runs: list[KeptRun] = []
        self.problem = ""  # why the store cannot be read
        self.filter = ""
        self.only_marked = False
        self.selected_id: str | None = None  # None follows the newest
        self._lister = RunLister(store)
        self._read: tuple[KeptRun | None, str | list[tuple[int, str]]] = None, ""

    @property
    def listed(self) -> list[KeptRun]:
        words = self.filter.casefold().split()
        runs = filter(is_marked, self.runs) if self.only_marked else self.runs
        return [run for run in runs if not words or all(map(_searched(run).__contains__, words))]

    @property
    def selected(self) -> KeptRun | None:
        listed = self.listed
        return next((run for run in listed if run.id == self.selected_id), next(iter(listed), None))

    async def refresh(self) -> bool:
        """Whether anything has changed."""
        before = self.runs, self.problem
        try:
            self.runs, self.problem = await asyncio.to_thread(self._lister.runs), ""
        except InvalidRequest as error:
            self.runs, self.problem = [], str(error)
        return (self.runs, self.problem) != before

    def answer_or_last_lines(self, run: KeptRun) -> str | list[tuple[int, str]]:
        """What the agent was told or, if nothing yet, the end of the output."""
        if self._read[0] != run:
            self._read = run, []
            with suppress(InvalidRequest):  # it was removed, and is about to leave the list
                if (answer := run.answer()) is not None:
                    self._read = run, answer
                else:
                    lines = deque(run.lines(only_the_end=True), _LAST_LINES)
                    self._read = run, [(number, text[:_LONGEST_LINE]) for number, text in lines]
        return self._read[1]


def is_marked(run: KeptRun) -> bool:
    """Whether it points at a companion to improve."""
    return bool(run.failure or run.asked or run.gave_way)


def _searched(run: KeptRun) -> str:
    return " ".join([run.id, run.command, *run.companions, ending(run), *remarks(run)]).casefold()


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
