"""What the inspector works out about one timeline, and its answers to the app's questions."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import islice

from engine.answer.recognition import Recognizer, recognize
from engine.debugger.origins import Effect, ItemPlace, Origins, effect_of, lists_in
from engine.debugger.search import FilteredRecords, Query, search
from engine.debugger.suspects import blind_spots, doubts
from engine.debugger.timeline import RecordRow, Timeline
from engine.execution.request import Options, refinement
from engine.result import codes
from workbench.workers.messages import Detail, ListWindow, RecordKind, Suspect, Viewpoint
from workbench.workers.row_text import row_texts

_SPARE_ROWS = 4
_RECORDS_WORTH_SHOWING = 50
_MOST_PROBLEMS = 300  # that are walked; the filter lists them all


class Study:
    """The suspects and the origins are found while nobody is waiting for them.

    Invariant: `advance` does only a little, so that a key press is never far from being answered.
    """

    def __init__(
        self, timeline: Timeline, step: int | None, options: Options, is_judged: bool
    ) -> None:
        self.suspects: list[Suspect] | None = None  # in order, once they are all found
        self.origins: Origins | None = None  # once the timeline has ended
        self.is_recognized: bool | None = None
        self.is_done = False
        self._is_judged = is_judged
        self.timeline = timeline
        self.step = step
        self.refine = refinement(options if step is None else Options())  # the filter and the map
        self._work_left = self._work()
        self._selections: dict[RecordKind, FilteredRecords] = {}

    @property
    def progress(self) -> object:
        traced = len(self.origins.item_of) if self.origins else 0
        batches = traced // _RECORDS_WORTH_SHOWING
        return len(self.timeline), self.is_done, self.suspects is None, batches

    @property
    def error_code(self) -> str | None:
        result = self.timeline.result
        return result.error["Code"] if result and result.error else None

    @property
    def unlisted_exit_code(self) -> int | None:
        result, listed = self.timeline.result, self.timeline.companion.success_codes
        if not result or self.error_code != codes.NATIVE_FAILED:
            return None
        code, has_items = result.exit_code, any(lists_in(result.data).values())
        is_the_tools = code in range(1, codes.STATUS_TIMEOUT)
        return code if has_items and is_the_tools and code not in listed else None

    def advance(self) -> bool:
        """False if there is nothing to do, now or any more."""
        if self.is_done or not self.timeline.result:
            return False
        next(self._work_left)
        return True

    def selection(self, kind: RecordKind | None) -> FilteredRecords | None:
        timeline = self.timeline
        if kind and kind not in self._selections:
            self._selections[kind] = {
                "used": FilteredRecords(timeline, lambda row: row.changed is not False),
                "unused": FilteredRecords(timeline, _is_unused),
                "suspect": FilteredRecords(timeline, self._is_suspect, self._may_hold_a_suspect),
            }[kind]
        return self._selections[kind] if kind else None

    def listing(self, view: Viewpoint) -> tuple[int, ListWindow]:
        """The cursor, which a filter moves to the nearest record that it lists, and its rows."""
        last, selection = len(self.timeline) - 1, self.selection(view.only)
        cursor = last if view.cursor is None else min(view.cursor, last)
        listed = self.timeline if selection is None else selection
        index = cursor if selection is None else selection.nearest(cursor)
        first = max(index - view.height - _SPARE_ROWS, 0)
        rows = listed.rows(first, index + view.height + _SPARE_ROWS)
        for row, text in zip(rows, row_texts([row.record for row in rows]), strict=True):
            row.record.text = text
        positions = {row.position for row in rows}
        known = self.origins.item_of if self.origins else {}
        items = {position: known[position] for position in positions if position in known}
        suspects = {e.position: e for e in reversed(self.suspects or []) if e.position in positions}
        percent = 100 if selection is None else selection.percent_read
        cursor = rows[index - first].position if rows else cursor
        return cursor, ListWindow(rows, first, len(listed), percent, items, suspects)

    def effect(self, position: int) -> Effect | None:
        """None where the record has an item, or may yet turn out to, or no hook had it."""
        (row,) = self.timeline.rows(position, position + 1)
        is_known = self.is_done and self.origins and position not in self.origins.item_of
        is_reduced = row.given and not self.timeline.fault
        return effect_of(self.timeline, row) if is_known and is_reduced else None

    def search(
        self, query: Query, start: int, backwards: bool, abandoned: Callable[[], bool]
    ) -> int | None:
        """-1 if nothing matches. None if it was abandoned."""
        found = search(self.timeline, query, start, backwards, abandoned)
        return -1 if found is None and not abandoned() else found

    def detail(self, index: int) -> Detail | None:
        if not 0 <= index < len(self.timeline):
            return None
        return Detail(index, self.timeline.record(index), self.timeline.arrival_ms(index))

    def origin(self, item: ItemPlace) -> int | None:
        return self.origins.heading_of(item) if self.origins else None

    def origin_like(self, item: object) -> int | None:
        return self.origins.heading_like(item) if self.origins else None

    def _work(self) -> Iterator[None]:
        self.origins = Origins(self.timeline, self.refine)
        if pattern := self.timeline.companion.recognized_by:
            blocks = self.timeline.store.blocks(0, len(self.timeline))
            self.is_recognized = bool(recognize(blocks, [Recognizer("", pattern)]))
        found = []
        for suspect in self._find_suspects():
            if suspect:
                found.append(suspect)
            yield
        self._set_suspects(found)
        yield from self.origins.trace_all()
        if early := self.timeline.early_fault:
            what = f"had the run stopped here: {early.fault.sentence}"
            cure = "Make it cope with output that is cut short."
            found.append(Suspect(self.step, early.position, "exception", what, cure))
            self._set_suspects(found)
        self.is_done = True
        yield

    def _find_suspects(self) -> Iterator[Suspect | None]:
        """With a None wherever other work may be done."""
        timeline, step = self.timeline, self.step
        pieces = map(timeline.store.piece, sorted(timeline.troubled_pieces))
        rows = (row for p in pieces for row in timeline.rows(p.first, p.stop, compare_states=False))
        yield from islice((_problem(step, row) for row in rows if row.is_problem), _MOST_PROBLEMS)
        if not self._is_judged:
            return
        has_blind_spot = False
        for spot in blind_spots(timeline):
            if spot is None:
                yield None
            elif spot.in_error:
                what = f"{spot.how}; only the Error quotes it"
                yield Suspect(step, spot.position, "in the Error", what, spot.cure, False)
            else:
                has_blind_spot, what = True, f"blind spot: {spot.how}"
                yield Suspect(step, spot.position, "blind spot", what, spot.cure)
        for doubt in doubts(timeline):
            if doubt and not (has_blind_spot and doubt.kind == "nothing-used"):  # which says less
                yield Suspect(step, doubt.position, doubt.kind, doubt.message, doubt.cure)
            yield None

    def _set_suspects(self, found: list[Suspect]) -> None:
        self.suspects = sorted(found, key=lambda suspect: suspect.position)
        self._selections.pop("suspect", None)

    def _is_suspect(self, row: RecordRow) -> bool:
        return row.is_problem or self._has_suspect(row.position, row.position + 1)

    def _may_hold_a_suspect(self, start: int, stop: int) -> bool:
        troubled, piece_of = self.timeline.troubled_pieces, self.timeline.store.piece_number
        pieces = range(piece_of(start), piece_of(stop - 1) + 1)
        return not troubled.isdisjoint(pieces) or self._has_suspect(start, stop)

    def _has_suspect(self, start: int, stop: int) -> bool:
        suspects = self.suspects or []
        index = bisect_left(suspects, start, key=lambda suspect: suspect.position)
        return index < len(suspects) and suspects[index].position < stop


def _problem(step: int | None, row: RecordRow) -> Suspect:
    if row.raised:
        return Suspect(step, row.position, "", "the hook raised, or never returned", "")
    if row.record.clipped:
        return Suspect(step, row.position, "", "clipped at the record limit", "", False)
    return Suspect(step, row.position, "", "unrecognized, which fails the run", "")


def _is_unused(row: RecordRow) -> bool:
    return row.changed is False and not row.is_problem
