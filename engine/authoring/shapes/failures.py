"""Groups failed tests by cause.

Invariants: every cause comes before any repeat, the largest first; a repeat that says something new
comes before a copy; memory is bounded, however many tests fail.
"""

import re
from collections.abc import Mapping
from typing import Any

from engine.authoring.shapes.bounded_text import BoundedLines, Lines, lines_in
from engine.authoring.shapes.likeness import wording
from engine.result.clipping import shorten_output
from engine.result.preview import Preview

_MOST_CAUSES = 1000  # as many as a preview can hold
_COMPARED_CHARACTERS = 500
_COMPARED_LINES = 3  # of a detail
_MOST_REMEMBERED = 4000  # messages and details; past that, every repeat counts as a copy
_KEPT_CHARACTERS = 4096  # of a name or a message; an envelope shows fewer
# Compared values are nested, and cut short at any point. `unwrap()` starts none, and nor does a
# label, as in `error[E0308]: mismatched` or `(db.Locked) cannot`.
_VALUES = re.compile(r"[\[({](?!(?<=\w\()\)|[A-Za-z][\w.]*[\])]:? [A-Za-z`]).*")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_COPY = 2  # a repeat has another message (0), only another detail (1), or neither

Item = dict[str, Any]


class FailedTest:
    """A failure as it was reported. Few become items, so making one does no work."""

    __slots__ = ("detail", "extra", "location", "message", "outcome", "root_cause", "test")

    def __init__(
        self,
        outcome: str,
        test: str,
        location: str | None,
        message: str | None,
        detail: Lines,
        root_cause: str | None,
        extra: Mapping[str, object] | None,
    ) -> None:
        self.outcome, self.test, self.location, self.message = outcome, test, location, message
        self.detail, self.root_cause, self.extra = detail, root_cause, extra

    def item(self) -> Item:
        return {
            "Test": shorten_output(self.test, _KEPT_CHARACTERS),
            **(self.extra or {}),
            "Location": self.location,
            "Message": shorten_output(self.message or "", _KEPT_CHARACTERS),
            "Detail": BoundedLines(self.detail),
        }

    def start_of_detail(self) -> str:
        self.detail = lines_in(self.detail)  # a generator can be read only once
        return "\n".join(self.detail[:_COMPARED_LINES])

    def __repr__(self) -> str:
        return f"{self.outcome} {self.test}"


class Cause:
    __slots__ = ("first", "number", "repeats", "size")

    def __init__(self, number: int, first: Item) -> None:
        self.number, self.first = number, first
        self.size = 1
        self.repeats = [0, 0, 0]  # of each sort, up to _COPY

    def __repr__(self) -> str:
        return f"{self.size:,} × {wording(self.first['Message'])}"


class Failures:
    """Two failures have one cause if they have the same message, or the same place and wording."""

    def __init__(self, bare_messages: str) -> None:
        self.total = 0
        self._bare_messages = bare_messages
        self.causes: list[Cause] = []
        self._by_sign: dict[object, Cause] = {}
        self._said: set[int] = set()  # hashes
        self._repeats = Preview()  # of (its sort, its turn, item, cause)

    def add(self, failure: FailedTest) -> int | None:
        """Returns the number of its cause. None if there are too many causes to tell."""
        self.total += 1
        message, root = failure.message or "", failure.root_cause and wording(failure.root_cause)
        said = message[:_COMPARED_CHARACTERS]
        said = _ADDRESS.sub("", said) if "0x" in said else said
        cause = self._by_sign.get((said, root))
        if cause is None:
            place = failure.location or failure.test, wording(_VALUES.sub("", said)), root
            cause = self._by_sign.get(place)
        if cause is not None:
            cause.size += 1
            sort = self._sort_of(cause.number, said, failure)
            turn = cause.repeats[sort] = cause.repeats[sort] + 1
            if self._repeats.wants(rank := -(sort << 40) - turn):
                self._repeats.add((sort, turn, failure.item(), cause), rank)
        elif len(self.causes) < _MOST_CAUSES:
            self._sort_of(len(self.causes), said, failure)
            cause = self._by_sign[place] = Cause(len(self.causes), failure.item())
            self.causes.append(cause)
            if not re.fullmatch(self._bare_messages, said):
                self._by_sign[said, root] = cause
        return cause.number if cause else None

    def offer_to(self, items: Preview) -> None:
        largest_first = sorted(self.causes, key=lambda cause: -cause.size)
        repeats = sorted(self._repeats, key=lambda repeat: repeat[:2])
        for cause in largest_first:
            items.add(cause.first | {"Alike": cause.size})
        for sort, _, item, cause in repeats:
            items.add(item | {"Alike": cause.size}, rank=-1 - sort)
        items.skip(self.total - len(largest_first) - len(repeats))

    def _sort_of(self, cause: int, message: str, failure: FailedTest) -> int:
        """Compares a failure with the earlier ones of its cause, and remembers it."""
        if len(self._said) >= _MOST_REMEMBERED:
            return _COPY
        brief, whole = hash((cause, message)), hash((cause, message, failure.start_of_detail()))
        sort = (brief in self._said) + (whole in self._said)
        self._said |= {brief, whole}
        return sort

    def __repr__(self) -> str:
        return f"{self.total:,}: {self.causes[:5]}" if self.total else "none"
