"""All that the inspector knows of one replay, and what it tells the app from a viewpoint."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import islice

from engine.answer import Answer, answer_to, with_answer
from engine.answer.recognition import Recognizer, recognize
from engine.authoring.names import built_in_names
from engine.debugger.blind_spots import search_blind_spots
from engine.debugger.doubts import search_doubts
from engine.debugger.origins import Effect, ItemPlace, Origins, effect_of, lists_in
from engine.debugger.search import FilteredRecords, Query, search
from engine.debugger.timeline import RecordRow, Timeline, TimeTravel
from engine.execution.events import STDERR
from engine.execution.request import refinement
from engine.result import codes
from engine.result.result import Result
from engine.routing import FALLBACK
from workbench.workers.messages import (
    CompanionInfo,
    Detail,
    InspectorSetup,
    ListWindow,
    Raised,
    Readout,
    RecordKind,
    ResultView,
    StepSummary,
    Suspect,
)
from workbench.workers.row_text import row_texts

_SPARE_ROWS = 4
_PLOT_POINTS = 10
_RECORDS_WORTH_SHOWING = 50
_MOST_PROBLEMS = 300  # that are walked; the filter lists them all


class ReplayState:
    """Its methods that an Ask can name answer the app's questions."""

    def __init__(
        self, travel: TimeTravel, setup: InspectorSetup, companion: CompanionInfo | None
    ) -> None:
        self.travel = travel
        self.handle = setup.handle
        self.view = setup.view
        self.result: Result | None = None
        self.finished = False
        self.files: frozenset[str] = frozenset()
        self._setup = setup
        self._companion = companion
        self._refine = refinement(self.handle.request.options)
        self._shown: object = None  # what the last envelope stood for
        self._studies: dict[Timeline, Study] = {}

    def conclude(self, result: Result | None, answer: Answer | None) -> None:
        """`result` is that of the request's own companion, if that is the one that was replayed."""
        if not answer:
            self.result = result
            return
        assert answer.outline
        if result is None and self._companion and not answer.serves_all:
            result = self.handle.run().replay()
        self.result = with_answer(result or answer.outline.data_result, answer)

    def advance(self) -> bool:
        """Do a little of the work that nobody has asked for yet. False if there is none."""
        selection = self._selection()
        if selection is not None and not selection.is_complete:
            selection.advance()
            return True
        timelines = self.travel.timelines if self._companion and self.finished else []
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
        suspects = None
        if self.finished and all(study.suspects is not None for study in studies):
            suspects = [suspect for study in studies for suspect in study.suspects or ()]
        debugged = timeline if self._companion else None
        return Readout(
            view=view,
            companion=self._companion,
            finished=self.finished,
            argv=() if timeline is None else timeline.argv,
            output_bytes=sum(sum(each.store.sizes.values()) for each in self.travel.timelines),
            steps=self._steps() if self._has_steps() else [],
            records=records,
            cursor=cursor,
            listing=listing,
            effect=None,
            suspects=suspects,
            studied=self.finished and all(study.is_done for study in studies),
            moment=None if debugged is None else debugged.moment(cursor, view.opened),
            growth=None if debugged is None else debugged.meter.growth(_PLOT_POINTS),
            streaming=debugged is None or bool(debugged.streams),
            has_stderr=timeline is not None and bool(timeline.store.sizes[STDERR]),
            error_code=_error_code(debugged),
            unlisted_exit_code=_unlisted_exit_code(debugged),
            is_recognized=None if debugged is None else self._study(debugged).is_recognized,
            raised=self._raised(),
            result=self._result_view(debugged, cursor),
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
        found = origins.of(item) if (origins := self._origins()) else None
        return found.heading if found else None

    def origin_like(self, item: object) -> int | None:
        return origins.heading_like(item) if (origins := self._origins()) else None

    def _origins(self) -> Origins | None:
        timeline = self._timeline()
        return None if timeline is None else self._study(timeline).origins

    def _study(self, timeline: Timeline) -> "Study":
        if timeline not in self._studies:
            refine = (lambda result: result) if timeline.step else self._refine
            step = self.travel.timelines.index(timeline) if timeline.step else None
            # A built-in that was only recognized leaves the lines of all other tools to log.
            name = self._companion.companion if self._companion else FALLBACK
            is_judged = name == self.handle.request.companion or name not in built_in_names()
            self._studies[timeline] = Study(timeline, step, refine, is_judged)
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
        is_task = self._companion is not None and self._companion.is_task
        return is_task or any(timeline.step for timeline in self.travel.timelines[:1])

    def _listing(self, timeline: Timeline, cursor: int) -> tuple[int, ListWindow]:
        """A filter moves the cursor to the nearest record that it lists."""
        selection = self._selection()
        listed = timeline if selection is None else selection
        index = cursor if selection is None else selection.nearest(cursor)
        first = max(index - self.view.height - _SPARE_ROWS, 0)
        rows = listed.rows(first, index + self.view.height + _SPARE_ROWS)
        for row, text in zip(rows, row_texts([row.record for row in rows]), strict=True):
            row.record.text = text
        study = self._study(timeline)
        known = study.origins.item_of if study.origins else {}
        items = {row.position: known[row.position] for row in rows if row.position in known}
        suspects = {each.position: each for each in (study.suspects or [])[::-1]}
        listed_suspects = {r.position: suspects[r.position] for r in rows if r.position in suspects}
        percent = 100 if selection is None else selection.percent_read
        cursor = rows[index - first].position if rows else cursor
        return cursor, ListWindow(rows, first, len(listed), percent, items, listed_suspects)

    def _result_view(self, timeline: Timeline | None, cursor: int) -> ResultView | None:
        """What the envelope pane should show, if that has changed."""
        at = None
        if timeline is not None and self.view.cut_here:
            kind, at = "cut off", cursor
        elif timeline is not None and timeline.step and timeline.result:
            kind, result = "step", timeline.result
        elif self.result:
            if self.view.wants_answer and not self.result.provenance.answer:
                self.conclude(self.result, answer_to(self.handle.run()))
                self._shown = None
            kind, result = "final", self.result
        elif timeline is not None and self._setup.is_live:
            kind, at = "provisional", len(timeline) - 1
        else:
            return None
        if self._shown == (kind, self.view.step, at):
            return None
        self._shown = kind, self.view.step, at
        if timeline is not None and at is not None:
            result = timeline.result_at(at)
            result = result if timeline.step else self._refine(result)
        handle = self.handle if kind == "final" else None
        return ResultView.of(result, kind, self._setup.namespace, handle)

    def _steps(self) -> list[StepSummary]:
        steps = []
        for timeline in self.travel.timelines:
            name, result = " / ".join(timeline.step), timeline.result
            if result and self._companion:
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
        if fault and not fault.unsupported:
            return Raised(fault, None, None, self.travel.body_locals)
        for number, timeline in enumerate(self.travel.timelines):
            if early := timeline.early_fault:
                step = number if timeline.step else None
                return Raised(early.fault, step, early.position, early.variables, is_early=True)
        return None


class Study:
    """What is worked out about one timeline while nobody is waiting for it.

    Invariant: `advance` does only a little, so that a key press is never far from being answered.
    """

    def __init__(
        self,
        timeline: Timeline,
        step: int | None,
        refine: Callable[[Result], Result],
        is_judged: bool,
    ) -> None:
        self.suspects: list[Suspect] | None = None  # in order, once they are all found
        self.origins: Origins | None = None  # once the timeline has ended
        self.is_recognized: bool | None = None
        self.is_done = False
        self._is_judged = is_judged
        self._timeline = timeline
        self._step = step
        self._refine = refine
        self._steps = self._work()
        self._selections: dict[RecordKind, FilteredRecords] = {}

    @property
    def progress(self) -> object:
        traced = len(self.origins.item_of) if self.origins else 0
        return self.is_done, self.suspects is None, traced // _RECORDS_WORTH_SHOWING

    def advance(self) -> bool:
        """False if there is nothing to do, now or any more."""
        if self.is_done or not self._timeline.result:
            return False
        next(self._steps)
        return True

    def selection(self, kind: RecordKind) -> FilteredRecords:
        timeline = self._timeline
        if kind not in self._selections:
            self._selections[kind] = {
                "changed": FilteredRecords(timeline, lambda row: row.changed is not False),
                "ignored": FilteredRecords(timeline, _is_ignored),
                "suspect": FilteredRecords(timeline, self._is_suspect, self._may_hold_a_suspect),
            }[kind]
        return self._selections[kind]

    def effect(self, row: RecordRow) -> Effect | None:
        """None where the record has an item, or may yet turn out to, or no hook had it."""
        is_known = self.is_done and self.origins and row.position not in self.origins.item_of
        is_reduced = row.given and not self._timeline.fault
        return effect_of(self._timeline, row) if is_known and is_reduced else None

    def _work(self) -> Iterator[None]:
        self.origins = Origins(self._timeline, self._refine)
        if pattern := self._timeline.companion.recognized_by:
            blocks = self._timeline.store.blocks(0, len(self._timeline))
            self.is_recognized = bool(recognize(blocks, [Recognizer("", pattern)]))
        found = []
        for suspect in self._search():
            if suspect:
                found.append(suspect)
            yield
        self._set_suspects(found)
        yield from self.origins.trace_all()
        if early := self._timeline.early_fault:
            what = f"had the run stopped here: {early.fault.sentence}"
            cure = "Make it cope with output that is cut short."
            found.append(Suspect(self._step, early.position, "exception", what, cure))
            self._set_suspects(found)
        self.is_done = True
        yield

    def _search(self) -> Iterator[Suspect | None]:
        """With a None wherever other work may be done."""
        timeline, step = self._timeline, self._step
        pieces = map(timeline.store.piece, sorted(timeline.troubled_pieces))
        rows = (row for p in pieces for row in timeline.rows(p.first, p.stop, compare_states=False))
        yield from islice((_problem(step, row) for row in rows if row.is_problem), _MOST_PROBLEMS)
        if not self._is_judged:
            return
        has_blind_spot = False
        for spot in search_blind_spots(timeline):
            if spot is None:
                yield None
            elif spot.in_error:
                what = f"{spot.how}; only the Error quotes it"
                yield Suspect(step, spot.position, "in the Error", what, spot.cure, False)
            else:
                has_blind_spot, what = True, f"blind spot: {spot.how}"
                yield Suspect(step, spot.position, "blind spot", what, spot.cure)
        for doubt in search_doubts(timeline):
            if doubt and not (has_blind_spot and doubt.kind == "nothing-used"):  # which says less
                yield Suspect(step, doubt.position, doubt.kind, doubt.message, doubt.cure)
            yield None

    def _set_suspects(self, found: list[Suspect]) -> None:
        self.suspects = sorted(found, key=lambda suspect: suspect.position)
        self._selections.pop("suspect", None)

    def _is_suspect(self, row: RecordRow) -> bool:
        return row.is_problem or self._has_suspect(row.position, row.position + 1)

    def _may_hold_a_suspect(self, start: int, stop: int) -> bool:
        troubled, piece_of = self._timeline.troubled_pieces, self._timeline.store.piece_number
        pieces = range(piece_of(start), piece_of(stop - 1) + 1)
        return not troubled.isdisjoint(pieces) or self._has_suspect(start, stop)

    def _has_suspect(self, start: int, stop: int) -> bool:
        suspects = self.suspects or []
        index = bisect_left(suspects, start, key=lambda suspect: suspect.position)
        return index < len(suspects) and suspects[index].position < stop


def _error_code(timeline: Timeline | None) -> str | None:
    error = timeline.result.error if timeline is not None and timeline.result else None
    return error["Code"] if error else None


def _unlisted_exit_code(timeline: Timeline | None) -> int | None:
    if timeline is None or not timeline.result or _error_code(timeline) != codes.NATIVE_FAILED:
        return None
    code, has_items = timeline.result.exit_code, any(lists_in(timeline.result.data).values())
    is_the_tools = code in range(1, codes.STATUS_TIMEOUT)
    return code if has_items and is_the_tools and code not in timeline.success_codes else None


def _problem(step: int | None, row: RecordRow) -> Suspect:
    if row.raised:
        return Suspect(step, row.position, "", "the hook raised, or never returned", "")
    if row.record.clipped:
        return Suspect(step, row.position, "", "clipped at the record limit", "", False)
    return Suspect(step, row.position, "", "unrecognized, which fails the run", "")


def _is_ignored(row: RecordRow) -> bool:
    return row.changed is False and not row.is_problem
