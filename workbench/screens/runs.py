"""The kept runs, listed as an agent makes them, each with what the agent was told."""

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from engine.recording.kept_run import RUNNING, KeptRun
from engine.recording.replaying import replayable
from engine.recording.store import current_store
from engine.result.errors import InvalidRequest
from workbench.screens.dialogs import Help, help_line
from workbench.screens.home import Chosen
from workbench.session.run_list import RunList
from workbench.widgets import run_rows
from workbench.widgets.menu import Menu
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import BAD, NOTABLE, Styler, tell
from workbench.widgets.viewport import set_titles
from workbench.wording import counted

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
    help_line((run_rows.GOES_ON, "name"), "Still running"),
]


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
        self._tally.update(run_rows.tally_line(styler, run_list.runs))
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
        self._rows = {run: known.get(run) or run_rows.run_row(styler, run, width) for run in listed}
        self._headings.update(run_rows.heading_row(styler, width))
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
        attention = run_rows.attention_lines(run)
        attention += [PaneLine([])] * bool(attention)
        self._facts.show([*attention, *run_rows.fact_lines(run)])
        content = self.run_list.answer_or_last_lines(run)
        if isinstance(content, str):
            lines = run_rows.answer_lines(run, content)
        else:
            title = "No answer yet" if run.state == RUNNING else "No answer"
            title, lines = f"{title} · the last lines", run_rows.output_lines(content)
        set_titles(self._told, [title])
        self._told.show(lines if self.app.size.width >= _WIDE else [*attention, *lines])
        if not isinstance(content, str):
            self._told.reveal(len(self._told.entries) - 1)
            self._told_of = None
        elif self._told_of != run.id:
            self._told.reveal(0)
            self._told_of = run.id
