"""Shows a fixture's command, runs it again if the user agrees, and offers to save the new run."""

from collections.abc import Iterable
from typing import Literal

from textual import work
from textual.binding import Binding
from textual.widget import Widget

from engine.execution.request import Request
from engine.fixtures.check import Check
from engine.fixtures.fixture import Fixture
from workbench.reports.check_report import rows_of
from workbench.screens.dialog import Dialog
from workbench.session.commands import rerun_lines
from workbench.session.worker import Worker
from workbench.widgets.differences import row_lines
from workbench.widgets.pane import Pane, PaneLine
from workbench.widgets.styler import GOOD
from workbench.widgets.viewport import set_titles
from workbench.workers import jobs
from workbench.workers.messages import Done, Problem

_Stage = Literal["asking", "running", "compared", "saving", "failed"]
_KEYS: dict[_Stage, list[tuple[str, str]]] = {
    "asking": [("y", "run it"), ("n", "don't")],
    "running": [("esc", "stop")],
    "compared": [("s", "save the new recording"), ("esc", "keep the old")],
    "saving": [],
    "failed": [("esc", "close")],
}


class RerecordDialog(Dialog[jobs.Draft]):
    BINDINGS = [Binding("y", "run"), Binding("s", "save"), Binding("n", "cancel")]
    KEYS = _KEYS["asking"]

    def __init__(self, fixture: Fixture, request: Request, patience: float) -> None:
        super().__init__(f"Record {fixture.path} again")
        self._fixture = fixture
        self._request = request
        self._patience = patience
        self._stage: _Stage = "asking"
        self._worker: Worker | None = None
        line, *rest = rerun_lines(fixture, request)
        self._command = [PaneLine([(line, "strong")]), *(PaneLine([(r, "dim")]) for r in rest)]
        self._pane = Pane(self._command)

    def body(self) -> Iterable[Widget]:
        yield self._pane

    def submit(self) -> None:
        """Enter does nothing: running a command and replacing a recording each have their key."""

    def action_cancel(self) -> None:
        if self._stage != "saving":
            super().action_cancel()

    def action_run(self) -> None:
        if self._stage == "asking":
            self._enter("running", [PaneLine([("Running…", "name")])])
            self._run()

    def action_save(self) -> None:
        if self._stage == "compared" and self._worker:
            self._enter("saving", [PaneLine([("Saving…", "name")])])
            self._worker.send(True)

    @work
    async def _run(self) -> None:
        """Closing the dialog cancels this, which ends the worker and its command."""
        with Worker(jobs.rerecord, self._fixture, self._request, patience=self._patience) as worker:
            self._worker = worker
            async for message in worker.messages():
                if isinstance(message, Check):
                    same = [PaneLine([(f"{GOOD} Every envelope is the same.", "good")])]
                    self._enter("compared", same if message.passed else row_lines(rows_of(message)))
                elif isinstance(message, Done):
                    self.answer(message.value)
                elif isinstance(message, Problem):
                    self._enter("failed", [])
                    self.complain(message.message)

    def _enter(self, stage: _Stage, lines: list[PaneLine]) -> None:
        self._stage = stage
        self._pane.show([*self._command, *[PaneLine([])] * bool(lines), *lines])
        set_titles(self.query_one("#box"), [self._heading], [self.styler.keys(*_KEYS[stage])])
