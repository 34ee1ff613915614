"""Where the user is in a run: the step, the record, the filter, and the latest search."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any

from engine.causes.finder import role_of
from engine.debugger.blind_spots import BlindSpot
from engine.debugger.origins import ItemPlace
from engine.debugger.search import Query
from engine.debugger.state import MemberPath
from engine.debugger.timeline import RecordRow
from workbench.workers.messages import Ask, ListWindow, Readout, Viewpoint


def is_error(spot: BlindSpot) -> bool:
    return _role(spot.record.text) == "error"


@lru_cache(1024)  # the verdict asks at every step
def _role(text: str) -> str:
    return role_of(text.encode("utf-8", "surrogateescape"))


class Navigation:
    """It calls `on_move` with each new viewpoint, and is given the `readout` that answers it."""

    def __init__(
        self, on_move: Callable[[Viewpoint], None], ask: Callable[[Ask], Awaitable[Any]]
    ) -> None:
        self.view = Viewpoint()
        self.readout: Readout | None = None
        self.query: Query | None = None
        self.searching = False
        self._on_move = on_move
        self._ask = ask
        self._one_search = asyncio.Lock()

    @property
    def cursor(self) -> int:
        """The selected record's position; -1 if there is none."""
        if self.readout and self.readout.view == self.view:
            return self.readout.cursor
        last = self.readout.records - 1 if self.readout else -1
        return last if self.view.cursor is None else min(self.view.cursor, last)

    @property
    def listing(self) -> ListWindow:
        """Until the inspector answers, the readout in hand may be of another step."""
        is_current = self.readout and self.readout.view.step == self.view.step
        return self.readout.listing if self.readout and is_current else ListWindow()

    @property
    def row(self) -> RecordRow | None:
        cursor = self.cursor
        return next((row for row in self.listing.rows if row.position == cursor), None)

    @property
    def index(self) -> int:
        """The cursor's place in the list, which a filter makes differ from its position."""
        if not self.view.only:
            return self.cursor
        listing, cursor = self.listing, self.cursor
        above = sum(row.position < cursor for row in listing.rows)
        return min(listing.first + above, listing.length - 1)

    @property
    def blind_spots(self) -> list[tuple[int | None, BlindSpot]]:
        """Those of the whole run, each with its step."""
        if not (readout := self.readout):
            return []
        by_step = enumerate(readout.blind_spots)
        return [(n if readout.steps else None, spot) for n, spots in by_step for spot in spots]

    @property
    def blind_spots_here(self) -> dict[int, BlindSpot]:
        return {spot.position: spot for step, spot in self.blind_spots if step == self.view.step}

    def look(self, **changes: Any) -> None:
        """Change some fields of the view."""
        if (view := self.view._replace(**changes)) != self.view:
            self.view = view
            self._on_move(view)

    def jump_to(self, position: int | None, **changes: Any) -> None:
        """To a record that the filter might hide. None follows the newest."""
        self.look(cursor=position, only=None, **changes)

    def move_to(self, index: int, may_follow: bool = False) -> None:
        """To a place in the list. Moving on to the last record may follow the stream again."""
        listing = self.listing
        records = self.readout.records if self.readout else 0
        index = max(min(index, listing.length - 1), 0)
        if may_follow and self.index < index == listing.length - 1:
            self.look(cursor=None)
        elif not self.view.only:
            self.look(cursor=index)
        elif 0 <= index - listing.first < len(listing.rows):
            self.look(cursor=listing.rows[index - listing.first].position)
        elif listing.length:  # the scrollbar was dragged beyond the rows in hand
            self.look(cursor=records * index // listing.length)

    def toggle(self, member: MemberPath) -> None:
        self.look(opened=self.view.opened ^ {member})

    def to_blind_spot(self, backwards: bool = False) -> bool:
        """The next one, errors before warnings, going round at the end. False if there is none."""
        if not (spots := self.blind_spots):
            return False
        errors = [(step, spot.position) for step, spot in spots if is_error(spot)]
        places = errors + [(step, spot.position) for step, spot in spots if not is_error(spot)]
        if (here := (self.view.step, self.view.cursor)) in places:
            step, position = places[(places.index(here) + (-1 if backwards else 1)) % len(places)]
        else:
            first = errors or places
            behind = sum((p[0] or 0, p[1]) <= (self.view.step or 0, self.cursor) for p in first)
            step, position = first[(behind - backwards) % len(first)]
        only = self.view.only if self.view.only == "suspect" else None
        self.look(step=step, cursor=position, only=only)
        return True

    async def to_origin(self, item: ItemPlace) -> bool:
        """False if no record can be found for it."""
        position = await self._ask(Ask("origin", (item,)))
        if position is not None:
            self.jump_to(position)
        return position is not None

    async def find(self, query: Query, backwards: bool) -> bool | None:
        """Move to the next match. False if there is none; None if the search was overtaken."""
        async with self._one_search:  # each of several presses starts where the last one ended
            self.searching = True
            self.view = self.view._replace(cursor=max(self.cursor, 0), only=None)
            self._on_move(self.view)
            found = await self._ask(Ask("search", (query, self.cursor, backwards)))
            self.searching = False
            if found is not None and found >= 0:
                self.view = self.view._replace(cursor=found)
            self._on_move(self.view)
            return None if found is None else found >= 0
