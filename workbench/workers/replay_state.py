"""All that the inspector knows of one replay, and what it tells the app from a viewpoint."""

from collections.abc import Callable

from engine.debugger.effects import Effect
from engine.debugger.filtered_records import FilteredRecords
from engine.debugger.origins import ItemPlace
from engine.debugger.search import Query, search
from engine.debugger.time_travel import TimeTravel
from engine.debugger.timeline import Timeline
from engine.result.result import Result
from workbench.workers.messages import (
    CompanionInfo,
    Detail,
    ListWindow,
    Raised,
    Readout,
    Shown,
    StepSummary,
    Viewpoint,
)
from workbench.workers.row_text import row_texts
from workbench.workers.study import Study

_SPARE_ROWS = 4
_PLOT_POINTS = 10


class ReplayState:
    """`watched_live`: the command was still running when the replay began."""

    def __init__(
        self,
        travel: TimeTravel,
        view: Viewpoint,
        refine: Callable[[Result], Result],
        namespace: str,
        watched_live: bool,
        companion: CompanionInfo | None,
    ) -> None:
        self.travel = travel
        self.view = view
        self.result: Result | None = None
        self.finished = False
        self.files: frozenset[str] = frozenset()
        self.has_companion = companion is not None
        self._is_task = bool(companion and companion.is_task)
        self._refine = refine
        self._namespace = namespace
        self._watched_live = watched_live
        self._shown: object = None  # what the last envelope stood for
        self._studies: dict[Timeline, Study] = {}

    def advance(self) -> bool:
        """Do a little of the work that nobody has asked for yet. False if there is none."""
        selection = self._selection()
        if selection is not None and not selection.is_complete:
            selection.advance()
            return True
        timelines = self.travel.timelines if self.has_companion and self.finished else []
        return any(self._study(timeline).advance() for timeline in timelines)

    def progress(self) -> object:
        """It changes when a new readout is worth sending."""
        selection = self._selection()
        studies = map(self._study, self.travel.timelines)
        return (
            *(self.view, self.finished, [len(each) for each in self.travel.timelines]),
            selection is not None and (selection, selection.percent_read, bool(len(selection))),
            [study.progress for study in studies],
        )

    def readout(self) -> Readout:
        view, timeline = self.view, self._timeline()
        records = len(timeline) if timeline else 0
        cursor = records - 1 if view.cursor is None else min(view.cursor, records - 1)
        listing = ListWindow()
        if timeline is not None:
            cursor, listing = self._listing(timeline, cursor)
        studies = [self._study(each) for each in self.travel.timelines]
        debugged = timeline if self.has_companion else None
        return Readout(
            view=view,
            finished=self.finished,
            argv=() if timeline is None else timeline.argv,
            output_bytes=sum(sum(each.store.sizes.values()) for each in self.travel.timelines),
            steps=self._steps() if self._has_steps() else [],
            records=records,
            cursor=cursor,
            listing=listing,
            effect=None,
            blind_spots=[study.blind_spots for study in studies],
            studied=self.finished and all(study.is_done for study in studies),
            moment=None if debugged is None else debugged.moment(cursor, view.opened),
            growth=None if debugged is None else debugged.meter.growth(_PLOT_POINTS),
            streaming=debugged is None or bool(debugged.streams),
            raised=self._raised(),
            shown=self._envelope(debugged, cursor),
            files=self.files,
        )

    def effect(self, position: int) -> Effect | None:
        if (timeline := self._timeline()) is None:
            return None
        (row,) = timeline.rows(position, position + 1)
        return self._study(timeline).effect(row)

    def search(
        self, query: Query, start: int, backwards: bool, abandoned: Callable[[], bool]
    ) -> int | None:
        """-1 if nothing matches. None if it was abandoned."""
        if (timeline := self._timeline()) is None:
            return -1
        found = search(timeline, query, start, backwards, abandoned)
        return -1 if found is None and not abandoned() else found

    def detail(self, index: int) -> Detail | None:
        timeline = self._timeline()
        if timeline is None or not 0 <= index < len(timeline):
            return None
        return Detail(index, timeline.record(index), timeline.arrival_ms(index))

    def origin(self, item: ItemPlace) -> int | None:
        timeline = self._timeline()
        origins = None if timeline is None else self._study(timeline).origins
        found = origins and origins.of(item)
        return found.heading if found else None

    def _study(self, timeline: Timeline) -> Study:
        if timeline not in self._studies:
            refine = (lambda result: result) if timeline.step else self._refine
            self._studies[timeline] = Study(timeline, refine)
        return self._studies[timeline]

    def _selection(self) -> FilteredRecords | None:
        timeline, kind = self._timeline(), self.view.only
        return self._study(timeline).selection(kind) if timeline is not None and kind else None

    def _timeline(self) -> Timeline | None:
        timelines, step = self.travel.timelines, self.view.step
        if self._has_steps():
            return timelines[step] if step is not None and step < len(timelines) else None
        return timelines[0] if timelines else None

    def _has_steps(self) -> bool:
        return self._is_task or any(timeline.step for timeline in self.travel.timelines[:1])

    def _listing(self, timeline: Timeline, cursor: int) -> tuple[int, ListWindow]:
        """A filter moves the cursor to the nearest record that it lists."""
        selection = self._selection()
        listed = timeline if selection is None else selection
        index = cursor if selection is None else selection.nearest(cursor)
        first = max(index - self.view.height - _SPARE_ROWS, 0)
        rows = listed.rows(first, index + self.view.height + _SPARE_ROWS)
        for row, text in zip(rows, row_texts([row.record for row in rows]), strict=True):
            row.record.text = text
        origins = self._study(timeline).origins
        known = origins.item_of if origins else {}
        items = {row.position: known[row.position] for row in rows if row.position in known}
        percent = 100 if selection is None else selection.percent_read
        cursor = rows[index - first].position if rows else cursor
        return cursor, ListWindow(rows, first, len(listed), percent, items)

    def _envelope(self, timeline: Timeline | None, cursor: int) -> Shown | None:
        """What the envelope pane should show, if that has changed."""
        at = None
        if timeline is not None and self.view.cut_here:
            kind, at = "cut off", cursor
        elif timeline is not None and timeline.step and timeline.result:
            kind, result = "step", timeline.result
        elif self.result:
            kind, result = "final", self.result
        elif timeline is not None and self._watched_live:
            kind, at = "provisional", len(timeline) - 1
        else:
            return None
        if self._shown == (kind, self.view.step, at):
            return None
        self._shown = kind, self.view.step, at
        if timeline is not None and at is not None:
            result = timeline.result_at(at)
            result = result if timeline.step else self._refine(result)
        return Shown.of(result, kind, self._namespace)

    def _steps(self) -> list[StepSummary]:
        steps = []
        for timeline in self.travel.timelines:
            name, result = " / ".join(timeline.step), timeline.result
            if result and self.has_companion:
                code = result.error["Code"] if result.error else None
                steps.append(StepSummary(name, result.outcome, code, result.reasons, len(timeline)))
            else:
                steps.append(StepSummary(name, None, None, (), len(timeline)))
        report = self.result and self.result.provenance.task
        recorded = {timeline.step for timeline in self.travel.timelines}
        for step in report.steps if report else ():
            if (step.name,) not in recorded:
                steps.append(StepSummary(step.name, step.outcome, step.code, step.reasons, None))
        return steps

    def _raised(self) -> Raised | None:
        for number, timeline in enumerate(self.travel.timelines):
            if timeline.fault and not timeline.fault.unsupported:
                step = number if timeline.step else None
                return Raised(timeline.fault, step, timeline.fault_at, timeline.fault_locals)
        fault = self.result and self.result.provenance.fault
        return Raised(fault, None, None) if fault and not fault.unsupported else None
