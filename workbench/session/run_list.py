"""The kept runs as the Runs screen has them: refreshed, filtered, and with one selected.

Invariant: a new run takes the selection only until the user has chosen one.
"""

import asyncio
from collections import deque
from contextlib import suppress

from engine.recording.kept_run import KeptRun, RunLister
from engine.recording.store import RunStore
from engine.result.errors import InvalidRequest
from workbench.reports.runs_report import ending, remarks

_LAST_LINES = 200
_LONGEST_LINE = 400  # characters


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
