"""Where the user is in a run: the step, the record, the filter, and the latest search."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from engine.debugger.search import Query
from engine.debugger.state import MemberPath
from engine.debugger.timeline import RecordRow
from workbench.workers.messages import ListWindow, Readout, Suspect, Viewpoint
from workbench.workers.study import Study


class Navigation:
    """It calls `on_move` with each new viewpoint, and is given the `readout` that answers it."""

    def __init__(
        self, on_move: Callable[[Viewpoint], None], ask: Callable[..., Awaitable[Any]]
    ) -> None:
        self.view = Viewpoint()
        self.readout = Readout()
        self.query: Query | None = None
        self.searching = False
        self._on_move = on_move
        self._ask = ask
        self._one_search = asyncio.Lock()

    @property
    def cursor(self) -> int:
        """The selected record's position; -1 if there is none."""
        if self.readout.view == self.view:
            return self.readout.cursor
        last = self.readout.records - 1
        return last if self.view.cursor is None else min(self.view.cursor, last)

    @property
    def listing(self) -> ListWindow:
        """Until the inspector answers, the readout in hand may be of another step."""
        return self.readout.listing if self.readout.view.step == self.view.step else ListWindow()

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
    def suspects(self) -> list[Suspect]:
        """Those of the whole run."""
        return self.readout.suspects or []

    @property
    def sought_text(self) -> str:
        return self.query.text if self.query and self.query.kind == "text" else ""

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
        index = max(min(index, listing.length - 1), 0)
        if may_follow and self.index < index == listing.length - 1:
            self.look(cursor=None)
        elif not self.view.only:
            self.look(cursor=index)
        elif 0 <= index - listing.first < len(listing.rows):
            self.look(cursor=listing.rows[index - listing.first].position)
        elif listing.length:  # the scrollbar was dragged beyond the rows in hand
            self.look(cursor=self.readout.records * index // listing.length)

    def toggle(self, member: MemberPath) -> None:
        self.look(opened=self.view.opened ^ {member})

    def to_next_suspect(self) -> bool:
        """The first, then each in turn, and the grave before the others. False if there is none."""
        ordered = sorted(self.suspects, key=lambda suspect: not suspect.is_grave)
        if not (places := list(dict.fromkeys((each.step, each.position) for each in ordered))):
            return False
        here = self.view.step, self.view.cursor
        step, position = places[(places.index(here) + 1) % len(places) if here in places else 0]
        only = self.view.only if self.view.only == "suspect" else None
        self.look(step=step, cursor=position, only=only)
        return True

    async def find(self, query: Query, backwards: bool) -> bool | None:
        """Move to the next match. False if there is none; None if the search was overtaken."""
        async with self._one_search:  # each of several presses starts where the last one ended
            self.searching = True
            self.view = self.view._replace(cursor=max(self.cursor, 0), only=None)
            self._on_move(self.view)
            found = await self._ask(Study.search, query, self.cursor, backwards)
            self.searching = False
            if found is not None and found >= 0:
                self.view = self.view._replace(cursor=found)
            self._on_move(self.view)
            return None if found is None else found >= 0
