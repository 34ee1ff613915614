"""Groups failed tests by cause.

Invariants: every cause comes before any repeat, the largest first; memory is bounded by the
number of causes that are told apart, however many tests fail.
"""

import re
from collections.abc import Mapping
from typing import Any

from engine.authoring.shapes.bounded_text import BoundedLines, Lines, shortened
from engine.authoring.shapes.likeness import wording
from engine.result.preview import Preview

_MOST_CAUSES = 1000  # as many as a preview can hold
_COMPARED_CHARACTERS = 500
_KEPT_CHARACTERS = 4096  # of a name or a message; an envelope shows fewer
# Compared values are nested, and cut short at any point. `error[E0308]:` starts none.
_VALUES = re.compile(r"[\[({](?!\w+\]: ).*")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")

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
            "Test": shortened(self.test, _KEPT_CHARACTERS),
            **(self.extra or {}),
            "Location": self.location,
            "Message": shortened(self.message or "", _KEPT_CHARACTERS),
            "Detail": BoundedLines(self.detail),
        }

    def __repr__(self) -> str:
        return f"{self.outcome} {self.test}"


class Cause:
    __slots__ = ("first", "size")

    def __init__(self, first: Item) -> None:
        self.first = first
        self.size = 1

    def __repr__(self) -> str:
        return f"{self.size:,} × {wording(self.first['Message'])}"


class Failures:
    """Two failures have one cause if they have the same message, or the same place and wording."""

    def __init__(self, bare_messages: str) -> None:
        self.total = 0
        self._bare_messages = bare_messages
        self.causes: list[Cause] = []
        self._by_sign: dict[object, Cause] = {}
        self._repeats = Preview()  # of (its number within its cause, item, cause)

    def add(self, failure: FailedTest) -> None:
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
            if self._repeats.wants(-cause.size):
                self._repeats.add((cause.size, failure.item(), cause), rank=-cause.size)
        elif len(self.causes) < _MOST_CAUSES:
            cause = self._by_sign[place] = Cause(failure.item())
            self.causes.append(cause)
            if not re.fullmatch(self._bare_messages, said):
                self._by_sign[said, root] = cause

    def offer_to(self, items: Preview) -> None:
        largest_first = sorted(self.causes, key=lambda cause: -cause.size)
        repeats = sorted(self._repeats, key=lambda repeat: repeat[0])  # seconds, then thirds
        for cause in largest_first:
            items.add(cause.first | {"Alike": cause.size})
        for _, item, cause in repeats:
            items.add(item | {"Alike": cause.size}, rank=-1)
        items.skip(self.total - len(largest_first) - len(repeats))

    def __repr__(self) -> str:
        return f"{self.total:,}: {self.causes[:5]}" if self.total else "none"
