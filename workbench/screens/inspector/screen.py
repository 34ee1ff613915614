"""The debugger: records, state, envelope and budget. It draws a Session and routes keys to it."""

import gc
import pickle
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from textual import work
from textual.app import ComposeResult, SuspendNotSupported
from textual.containers import Grid, Vertical
from textual.screen import Screen
from textual.widgets import Footer, OptionList

from engine.audit.injection import INJECTIONS
from engine.authoring.loading import name_of
from engine.debugger.origins import ItemPlace
from engine.debugger.search import Query
from engine.envelope.formats import DEFAULT_FORMAT, FORMATS
from engine.fixtures.fixture import load_fixture
from engine.project import SETTINGS_FILE, find_root, grant
from engine.result.errors import FixtureError, InvalidRequest
from engine.routing import FALLBACK
from engine.system import IS_WINDOWS
from workbench.catalog import catalog
from workbench.screens.inspector.bars import BudgetSlider, StatusLine, VerdictStrip
from workbench.screens.inspector.dialogs import OptionsDialog, RecordDetail
from workbench.screens.inspector.envelope_pane import EnvelopePane
from workbench.screens.inspector.records import MARK_ROLES, Records, Steps
from workbench.screens.inspector.save import SaveDialog, report_stem
from workbench.screens.inspector.side_panes import LogPane, NoticePane, StatePane
from workbench.screens.new_companion import ask_for_a_new_companion
from workbench.session.commands import companion_word, editor_command, run_line
from workbench.session.fixture_checks import failing_pin
from workbench.session.sent_items import Mark
from workbench.session.session import Session
from workbench.session.verdict import untrusted_root
from workbench.widgets.dialogs import Confirm, Help, Picker, Prompt, help_line, key
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.text import tell
from workbench.widgets.viewport import set_titles
from workbench.wording import byte_size, counted
from workbench.workers import jobs
from workbench.workers.messages import Ask, RecordKind
from workbench.workers.worker import WorkerFailed

_ANY_ATTRIBUTE = "(any attribute)"
_FILTERS: tuple[RecordKind | None, ...] = (None, "suspect", "changed", "ignored")
_MARKS = {
    Mark.SENT: "This record was sent",
    Mark.CUT: "It was cut to fit",
    Mark.USED: "It changed the state, as a count does",
    Mark.SUSPECT: "It is suspect: a missed error, say",
}


class Inspector(Screen[None]):
    BINDINGS = [
        key("j", "move(1)", "Next or previous record", display="j k"),
        key("k", "move(-1)"),
        key("down", "arrow(1)", "The same, or a line of the pane in focus", display="↓ ↑"),
        key("up", "arrow(-1)"),
        key("pagedown", "page(1)", "A page on or back", display="pgdn pgup"),
        key("pageup", "page(-1)"),
        key("g,home", "edge(0)", "First record, or last", display="g G"),
        key("G,end", "edge(None)"),
        key("enter", "open", "Open a record, step or value; go to an item's record", display="⏎"),
        key("exclamation_mark", "suspect", "Go to the next suspect record", "suspect"),
        key("v", "filter", "List only the suspect, used or unused records"),
        key("slash", "find", "Find text in the records"),
        key("n", "find_again(False)", "Find it again, forwards or back", display="n N"),
        key("N", "find_again(True)"),
        key("left", "slide(-1)", "Lower or raise the budget", "budget", "←→"),
        key("right", "slide(1)"),
        key("left_square_bracket", "stage(-1)", "The same, to the next change", display="[ ]"),
        key("right_square_bracket", "stage(1)"),
        key("1", "type_budget('1')", "Type a budget", display="1…9"),
        *(key(digit, f"type_budget('{digit}')") for digit in "23456789"),
        key("f", "format", "Switch the format", "format"),
        key("o", "options", "Change max-items, parameters, filter and map"),
        key("w", "write", "Write a new companion for this output", "write"),
        key("c", "companion", "Try another companion on this output"),
        key("e", "edit", "Edit the companion; saving it replays the run", "edit"),
        key("D", "debug", "Debug in pdb, at a breakpoint() or an exception"),
        key("T", "trust", "Trust the project, so that agents get its companions"),
        key("s", "save", "Save the run as a fixture", "save"),
        key("F", "fixture", "Go to the companion's failing fixture, and back"),
        key("r", "run", "Run the command again"),
        key("x", "stop", "Stop the command and keep what has arrived"),
        key("tab", "app.focus_next", "Focus the next pane, to select in it"),
        key("z", "zoom", "Zoom the pane in focus"),
        key("escape", "back", "Back"),
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "quit", "Quit", "quit"),
    ]
    PALETTE_ONLY = {
        "go_to": "Go to a record by its number",
        "find_change": "Find the next record that changed an attribute",
        "find_stderr": "Find the next record on stderr",
        "cut_here": "Show the envelope had the run stopped at this record",
        "choose_format": "Choose a format",
        "inject": "Replay under a bad condition, as audit does",
        "shrink": "Shrink a failing recording to its minimum",
        "export": "Write the budget report, as HTML and Markdown",
        "copy_envelope": "Copy the envelope",
        "copy_command": "Copy the command line that gives this envelope",
        "toggle_log": "Hide or show what the companion prints",
    }
    AUTO_FOCUS = "Records"
    ALLOW_IN_MAXIMIZED_VIEW = "StatusLine, #controls"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-tiny"), (22, "-short"), (30, "-tall")]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._records, self._steps, self._state = Records(session), Steps(), StatePane()
        self._envelope, self._log, self._notice = EnvelopePane(), LogPane(), NoticePane()
        self._strips = StatusLine(session), BudgetSlider(session), VerdictStrip(session)
        self._visits = 0
        self._set_aside: object = None  # a notice that no longer covers the envelope

    def compose(self) -> ComposeResult:
        yield self._strips[0]
        with Grid(id="panes"):
            yield Vertical(self._records, self._steps, id="input")
            yield Vertical(self._envelope, self._notice, self._log, id="output")
            yield self._state
        footer = Footer(compact=True, show_command_palette=False)
        yield Vertical(*self._strips[1:], footer, id="controls")

    def on_mount(self) -> None:
        self.session.on_change = self.draw
        self.session.fixtures.on_change.append(self.draw)
        self.app.theme_changed_signal.subscribe(self, lambda _: self.draw())
        self.session.open()
        # A full collection takes longer than a frame, and nearly all that exists now will stay.
        self.call_after_refresh(gc.freeze)

    def on_unmount(self) -> None:
        self.session.on_change = lambda: None
        self.session.fixtures.on_change.remove(self.draw)
        self.session.close()
        gc.unfreeze()

    def draw(self) -> None:
        session = self.session
        self._draw_records()
        self._state.show_session(session)
        self._envelope.show_session(session)
        self._log.show_log(session.log)
        self._notice.show_session(
            session, self.has_class("-narrow") and not self.has_class("-tall")
        )
        for strip in self._strips:
            strip.redraw()
        covers = self._notice.is_urgent and self._notice.entries != self._set_aside
        self.set_class(covers, "-notice")
        # What `log` keeps is of no use to an author, and a small screen needs the room for a diff.
        is_diff = self._notice.is_urgent and not session.raised and self.has_class("-narrow")
        self.set_class(is_diff or session.companion == FALLBACK, "-stateless")

    def _draw_records(self) -> None:
        session, readout = self.session, self.session.readout
        shown, hidden = (
            (self._steps, self._records) if session.lists_steps else (self._records, self._steps)
        )
        shown.display, refocus = True, self.focused in (hidden, None)
        if refocus and (hidden.display or not self.focused):
            self.set_focus(shown)
        hidden.display = False
        if session.lists_steps:
            steps = readout.steps if readout else []
            self._steps.show(steps, session.navigation.suspects)
            set_titles(self._steps, [counted(len(steps), "step")], ["enter open"])
        else:
            self._records.redraw()

    # The screen

    def on_descendant_focus(self) -> None:
        if isinstance(pane := self.focused, EnvelopePane | StatePane) and pane.selected is None:
            pane.select_first()
        if self.focused is not self._state:
            self._state.select(None)
        self.draw()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_toggle_log(self) -> None:
        self._log.is_hidden = not self._log.is_hidden
        self.draw()

    def action_back(self) -> None:
        session, navigation = self.session, self.session.navigation
        if self.maximized:
            self.minimize()
        elif session.problem and session.problem.refused and session.envelope.fitted:
            session.problem = None
        elif navigation.view.cut_here:
            navigation.look(cut_here=False)
        elif session.recording.alterations:
            session.restore()
        elif session.comparison.diff and not (session.problem or session.raised):
            session.comparison.diff = None
        elif isinstance(self.focused, Pane):
            self.set_focus(self._steps if session.lists_steps else self._records)
        elif navigation.query:
            navigation.query = None
        elif navigation.view.only:
            navigation.jump_to(navigation.cursor)
        elif navigation.view.step is not None:
            navigation.look(step=None, cursor=None)
        else:
            self._unless_unsaved("leave", self.dismiss, self)
        self.draw()

    async def action_help(self) -> None:
        marks = [help_line((mark.value, MARK_ROLES[mark]), words) for mark, words in _MARKS.items()]
        await self.app.push_screen(Help(self, marks))

    def action_quit(self) -> None:
        self._unless_unsaved("quit", self.app.exit, *self.app.screen_stack)

    def _unless_unsaved(self, verb: str, act: Callable[[], object], *closed: object) -> None:
        """A recording can be slow to make, and a key is easy to press once too often."""
        sessions = (screen.session for screen in closed if isinstance(screen, Inspector))
        if any(each.has_run and each.recording.handle and not each.is_saved for each in sessions):
            lines = [PaneLine([f"If you {verb}, the recording is lost. s would save it."])]
            self.app.push_screen(Confirm("This run is not saved", lines, verb, act))
        else:
            act()

    # The records

    def on_records_picked(self, event: Records.Picked) -> None:
        self.session.navigation.move_to(event.index)
        if event.opened:
            self._show_detail()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._open_step(event.option_index)

    def on_pane_activated(self, event: Pane.Activated) -> None:
        self._open_selected(event.pane)

    def action_move(self, rows: int) -> None:
        session, navigation = self.session, self.session.navigation
        if session.lists_steps:
            self._steps.highlighted = (self._steps.highlighted or 0) + rows
        else:
            navigation.move_to(navigation.index + rows, may_follow=session.recording.running)

    def action_arrow(self, rows: int) -> None:
        if isinstance(self.focused, Pane):
            self.focused.move(rows)
        else:
            self.action_move(rows)

    def action_page(self, direction: int) -> None:
        height = (self.focused or self).size.height
        self.action_arrow(direction * max(height - 1, 2))

    def action_edge(self, cursor: int | None) -> None:
        """None is the last record, and follows the stream."""
        if self.session.lists_steps:
            (self._steps.action_last if cursor is None else self._steps.action_first)()
        else:
            self.session.navigation.look(cursor=cursor)

    def action_open(self) -> None:
        if isinstance(self.focused, EnvelopePane | StatePane):
            self._open_selected(self.focused)
        elif not self.session.lists_steps:
            self._show_detail()
        elif self._steps.highlighted is not None:
            self._open_step(self._steps.highlighted)

    def action_suspect(self) -> None:
        session = self.session
        if session.navigation.to_next_suspect():
            return
        if session.readout and session.readout.suspects is not None and not session.problem:
            tell(self.app, "No record is suspect.")
        else:
            tell(self.app, "Suspect records are sought once the companion has read the whole run.")

    def action_filter(self) -> None:
        navigation = self.session.navigation
        if self._has_records():
            # A filter shows the nearest record that it has. The whole list goes on from there.
            only = _FILTERS[(_FILTERS.index(navigation.view.only) + 1) % len(_FILTERS)]
            navigation.look(only=only, cursor=navigation.view.cursor if only else navigation.cursor)

    async def action_go_to(self) -> None:
        def accept(text: str) -> None:
            self.session.navigation.jump_to(max(_whole_number(text) - 1, 0))

        if self._has_records():
            await self.app.push_screen(Prompt("Go to record", accept))

    def action_cut_here(self) -> None:
        if self._has_records():
            self.session.navigation.look(cut_here=True)

    async def action_find(self) -> None:
        navigation = self.session.navigation

        def accept(text: str) -> None:
            navigation.query = None
            if text:
                self._search(Query("text", text))

        if self._has_records():
            query, heading = navigation.query, "Find (a capital letter asks for the exact case)"
            last = query.text if query and query.kind == "text" else ""
            await self.app.push_screen(Prompt(heading, accept, last))

    async def action_find_change(self) -> None:
        def find(name: str) -> None:
            self._search(Query("change", "" if name == _ANY_ATTRIBUTE else name))

        if self._has_records():
            moment = self.session.readout and self.session.readout.moment
            values = {each.name: each.value for each in (moment.attributes if moment else [])}
            choices = {**values, _ANY_ATTRIBUTE: ""}
            await self.app.push_screen(Picker("Next record that changed…", choices, find))

    def action_find_stderr(self) -> None:
        if self._has_records():
            self._search(Query("stderr"))

    def action_find_again(self, backwards: bool) -> None:
        if not (query := self.session.navigation.query):
            tell(self.app, "Press / to find text.")
        elif self._has_records():
            self._search(query, backwards)

    def _has_records(self) -> bool:
        if self.session.lists_steps:
            tell(self.app, "Press Enter to open a step first.")
        return not self.session.lists_steps

    def _open_step(self, number: int) -> None:
        readout = self.session.readout
        if readout and readout.steps[number].records is None:
            tell(self.app, "That step has no command of its own, so it has no records.")
        else:
            self.session.navigation.jump_to(0, step=number)

    def _open_selected(self, pane: Pane) -> None:
        if isinstance(pane.selected, ItemPlace):
            self._jump_to_origin(pane.selected)
        elif isinstance(pane.selected, tuple):
            self.session.navigation.toggle(pane.selected)
        else:
            tell(self.app, "Select a line with ↑ or ↓ first.")

    def _search(self, query: Query, backwards: bool = False) -> None:
        self.session.navigation.query = query
        self._await_search(query, backwards)

    @work(group="search")
    async def _await_search(self, query: Query, backwards: bool) -> None:
        if await self.session.navigation.find(query, backwards) is False:
            what = {
                "text": f"holds {query.text!r}",
                "change": f"changes {query.text or 'the state'}",
                "stderr": "is on stderr",
            }[query.kind]
            tell(self.app, f"No record {what}.")

    @work(group="origin", exclusive=True)
    async def _jump_to_origin(self, item: ItemPlace) -> None:
        if self.session.lists_steps:
            tell(self.app, "A task's items come from its steps. Open one, and select there.")
        elif not self.session.shows_whole_run:
            tell(self.app, "An item can be traced in the envelope of a whole run only.")
        elif not await self.session.to_origin(item):
            tell(self.app, "No hook added that item, and no record holds its words.")

    @work(group="detail", exclusive=True)
    async def _show_detail(self) -> None:
        if detail := await self.session.ask(Ask("detail", (self.session.navigation.cursor,))):
            self.app.push_screen(RecordDetail(detail))

    # The envelope

    def on_budget_slider_moved(self, event: BudgetSlider.Moved) -> None:
        self.session.envelope.set_near(event.budget)
        self._refitted()

    def action_slide(self, direction: int) -> None:
        self.session.envelope.slide(direction)
        self._refitted()

    def action_stage(self, direction: int) -> None:
        if not self.session.envelope.jump(direction):
            tell(self.app, f"No {'larger' if direction > 0 else 'smaller'} budget changes it.")
        self._refitted()

    async def action_type_budget(self, start: str) -> None:
        fitting = self.session.envelope

        def accept(text: str) -> None:
            fitting.set_budget(_whole_number(text))
            self._refitted()

        heading = f"Budget, {fitting.limit.lowest:,} to {fitting.limit.highest:,} bytes"
        await self.app.push_screen(Prompt(heading, accept, start, replace=False))

    def action_format(self) -> None:
        self.session.set_format(self.session.envelope.next_format)
        self._refitted()

    async def action_choose_format(self) -> None:
        def choose(name: str) -> None:
            self.session.set_format(name)
            self._refitted()

        current = self.session.envelope.pin.format
        await self.app.push_screen(Picker("Format", dict.fromkeys(FORMATS, ""), choose, current))

    async def action_options(self) -> None:
        await self.app.push_screen(OptionsDialog(self.session))

    def action_copy_envelope(self) -> None:
        if envelope := self.session.envelope.fitted:
            self.app.copy_to_clipboard(envelope.text.decode())
            tell(self.app, f"Copied the envelope ({byte_size(len(envelope.text))}).")

    def action_copy_command(self) -> None:
        line = self._command_line()
        self.app.copy_to_clipboard(line.encode("utf-8", "backslashreplace").decode())
        tell(self.app, f"Copied: {line}")

    def _command_line(self) -> str:
        session = self.session
        return run_line(session.request, session.envelope.pin, session.typed)

    def _refitted(self) -> None:
        """Whoever changes the envelope wants to see it, and a notice may be covering it."""
        self.session.comparison.diff, self._set_aside = None, self._notice.entries
        self.draw()

    # The companion

    @work(group="write", exclusive=True)
    async def action_write(self) -> None:
        session = self.session
        if session.recording.handle is None:
            tell(self.app, "Nothing has been recorded. Press r to run the command.", good=False)
        elif self._has_records():
            detail = await session.ask(Ask("detail", (session.navigation.cursor,)))
            line = detail.record.plain if detail else ""
            ask_for_a_new_companion(self.app, self._start_on, session.command, line)

    async def action_companion(self) -> None:
        choices = {each.name: each.summary for each in catalog() if each.kind != "transform"}
        readers = {
            companion_word(each.companion): "It read this output." for each in self.session.readers
        }
        choices = readers | {name: about for name, about in choices.items() if name not in readers}
        await self.app.push_screen(Picker("Debug this output with", choices, self._read_with))

    async def action_trust(self) -> None:
        def trust() -> None:
            try:
                if find_root(root) != root:
                    Path(root, SETTINGS_FILE).touch()
                grant(root)
            except OSError as error:
                tell(self.app, f"Cannot write {error.filename}: {error.strerror}.", good=False)
            self.draw()

        if not (root := untrusted_root(self.session.companion) or ""):
            tell(self.app, "There is nothing to trust: that is for a project's own companions/.")
            return
        lines = [
            PaneLine([(root, "strong")]),
            PaneLine(["Agents' commands here will then run the code in its companions/."]),
            *[PaneLine([f"An empty {SETTINGS_FILE} will mark it as a project."])]
            * (find_root(root) != root),
        ]
        await self.app.push_screen(Confirm("Trust this project?", lines, "trust it", trust))

    def action_edit(self) -> None:
        place = self.session.place_to_edit
        if not place or self.session.companion == FALLBACK:
            tell(self.app, "No companion of yours reads this. Press w to write one.", good=False)
        elif "site-packages" in Path(place[0]).parts:
            advice = "Press w to start from a copy."
            tell(self.app, f"That file belongs to an installed package. {advice}", good=False)
        else:
            try:
                failure = self._hand_over_terminal(editor_command(*place))
            except InvalidRequest as error:
                failure = str(error)
            if failure:
                tell(self.app, f"{failure} Set $EDITOR to your editor.", good=False)

    def action_debug(self) -> None:
        if IS_WINDOWS:
            tell(self.app, "On Windows, call engine.run from a script, and debug that.", good=False)
            return
        recording = self.session.recording
        if recording.handle is None or recording.running:
            tell(self.app, "pdb needs a run that has ended. r starts one, and x stops it.")
            return
        with tempfile.TemporaryFile() as file:
            pickle.dump(recording.handle, file)
            file.seek(0)
            python = [sys.executable, "-BP", "-m", "workbench.workers.under_pdb"]
            descriptors = file.fileno(), *recording.handle.descriptors
            failure = self._hand_over_terminal([*python, str(file.fileno())], *descriptors)
        tell(self.app, failure or "The replay under pdb has ended.", good=not failure)

    def action_fixture(self) -> None:
        session, fixtures = self.session, self.session.fixtures
        if session.is_a_visit:
            self._unless_unsaved("leave", self.dismiss, self)
        elif not (troubled := fixtures.troubled):
            tell(self.app, f"No fixture of this companion fails{' so far' * fixtures.is_busy}.")
        else:
            path, self._visits = troubled[self._visits % len(troubled)], self._visits + 1
            pin = failing_pin(fixtures.checks.get(path))
            try:
                visit = Session(load_fixture(path), pin, session.patience, fixtures=fixtures)
            except FixtureError as error:
                tell(self.app, str(error), good=False)
            else:
                self.app.push_screen(Inspector(visit))

    def _start_on(self, path: Path, takes_any_command: bool) -> None:
        if (envelope := self.session.envelope.fitted) and envelope.is_whole_output:
            self.session.set_format(DEFAULT_FORMAT)  # no edit would change this answer
        self._read_with(str(path), takes_any_command)
        tell(self.app, f"Wrote {path}. Press e to edit it.")

    def _read_with(self, companion: str, takes_any_command: bool = False) -> None:
        try:
            self.session.read_with(companion, takes_any_command)
        except InvalidRequest as error:
            tell(self.app, str(error), good=False)

    def _hand_over_terminal(self, command: list[str], *descriptors: int) -> str | None:
        """Why it could not start, if so. An exception would leave the terminal suspended."""
        with ExitStack() as terminal:
            with suppress(SuspendNotSupported):
                terminal.enter_context(self.app.suspend())
            # Ctrl-C is meant for the command alone, which would inherit SIG_IGN but not a handler.
            handler = signal.signal(signal.SIGINT, lambda *_: None)
            terminal.callback(signal.signal, signal.SIGINT, handler)
            try:
                subprocess.run(command, check=False, pass_fds=descriptors)
            except OSError as error:
                return f"Cannot start {command[0]}: {error.strerror}."
        return None

    # The recording

    async def action_run(self) -> None:
        session = self.session
        if not session.origin:
            session.run()
            return
        lines = [
            PaneLine([(self._command_line(), "strong")]),
            PaneLine([("in ", "dim"), session.folder]),
        ]
        if (
            session.readout
            and session.readout.argv
            and not (session.typed or session.readout.steps)
        ):
            lines.append(PaneLine([("starts ", "dim"), shlex.join(session.readout.argv)]))
        await self.app.push_screen(Confirm("Run the stored command?", lines, "run it", session.run))

    def action_stop(self) -> None:
        self.session.recording.stop()

    async def action_save(self) -> None:
        session = self.session

        def saved(answer: tuple[Path, jobs.Draft] | None) -> None:
            if answer:
                path, draft = answer
                session.note_saved(path)
                size = byte_size(sum(draft.sizes.values()))
                tell(self.app, f"Saved {path} ({size}). {draft.redaction or ''}".rstrip())
                self.draw()

        def stop_and_save() -> None:
            session.recording.stop()
            self.app.push_screen(SaveDialog(session), saved)

        if session.kept and session.kept.unsavable:
            tell(self.app, session.kept.unsavable, good=False)
        elif session.recording.running:
            lines = [PaneLine(["Stop it, and save what has arrived as a run that was cut short?"])]
            question = Confirm("The command is still running", lines, "stop it", stop_and_save)
            await self.app.push_screen(question)
        else:
            await self.app.push_screen(SaveDialog(session), saved)

    async def action_inject(self) -> None:
        def inject(name: str) -> None:
            self._attempt(self.session.alter(jobs.inject, name))

        conditions = {name: injection.description for name, injection in INJECTIONS.items()}
        await self.app.push_screen(Picker("Replay under a bad condition", conditions, inject))

    def action_shrink(self) -> None:
        async def shrink() -> None:
            await self.session.alter(jobs.shrink)
            self.app.clear_notifications()

        tell(self.app, "Shrinking…")
        self._attempt(shrink())

    def action_export(self) -> None:
        async def export(session: Session) -> None:
            title, stem = name_of(session.request.companion), report_stem(session)
            written = await session.recording.run_job(
                jobs.export, session.envelope.pin, title, stem
            )
            tell(self.app, f"Wrote {' and '.join(map(str, written))}.")

        self._attempt(export(self.session))

    @work(group="job")
    async def _attempt(self, job: Awaitable[None]) -> None:
        try:
            await job
        except WorkerFailed as failure:
            tell(self.app, str(failure), good=False)


def _whole_number(text: str) -> int:
    digits = text.strip().replace(",", "")
    if not digits.isdecimal() or len(digits) > 18:
        raise InvalidRequest(f"{text!r} is not a whole number.")
    return int(digits)
