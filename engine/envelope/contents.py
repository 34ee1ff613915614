"""What an envelope holds at one rung of the ladder, and what it left out, both as data."""

from typing import Any, Literal, NamedTuple

from engine.result import codes
from engine.result.clipping import NAME_BYTES, clip
from engine.result.result import Step

Path = tuple[str | int, ...]

# The reason of a cut for items that the caller asked to skip. An envelope lists it as ItemLimit.
SKIPPED = "Skipped"


class Cut(NamedTuple):
    path: Path  # from the envelope's root to the value that lost something
    reason: str
    unit: Literal["item", "line", "character", "key", "value", "secret"]
    amount: int
    size: int | None = None  # in bytes; None for items that a preview never kept
    removed: Any = None  # the sanitized items or value, where the budget took them
    at_start: bool = False
    positions: tuple[int, ...] = ()  # in their preview, of the items that the budget took
    next_back: tuple[int, ...] = ()  # the few of those positions that a larger budget shows first


def dotted(path: Path) -> str:
    """As in Data.Items[0].Lines."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")


def omitted_path(path: Path) -> str:
    """Keys are users' text of any length, and Omitted has to stay small."""
    return clip(dotted(path), 2 * NAME_BYTES)


class ListCount(NamedTuple):
    """How much of one preview an envelope shows."""

    path: Path
    kept: int
    total: int | None  # None unless the run was complete, and so counted them all
    skipped: int  # the caller asked for the list to start after these
    over_budget: int  # items that the preview held and the budget took
    never_held: int  # items that it only counted
    at_max_items: bool  # so max-items, and no limit of the companion's, is why it held no more


class TaskContents(NamedTuple):
    counters: dict[str, int]  # in the quiet format's names and order
    issues: list[Step]  # their codes in the format's own spelling
    worst: Step | None  # even if it is no longer listed


class Recall(NamedTuple):
    """How to get what an envelope left out, from the kept run."""

    run_id: str
    lines: tuple[int, int] | None = None  # the part of the output most worth reading next
    skip: int = 0  # the items of a list that have been seen

    @property
    def command(self) -> str:
        if self.skip:
            return f"workbench replay {self.run_id} --skip {self.skip}"
        lines = f" --lines {self.lines[0]}-{self.lines[1]}" if self.lines else ""
        return f"workbench show {self.run_id}{lines}"


class Contents(NamedTuple):
    """All of its text is sanitized."""

    command: str
    namespace: str
    summary: str
    outcome: str
    code: str | None  # as the quiet format spells it
    data: Any
    data_dropped: bool
    details_cut: bool  # the budget took something other than the items of previews
    declared_complete: bool | None
    execution: dict[str, Any]
    error: dict[str, Any] | None
    reasons: tuple[str, ...]
    items: ListCount | None  # the format's own list, if it has one
    lossy: list[ListCount]  # every preview that lost items
    omitted: list[ListCount]  # those of them that a JSON envelope names
    more_omitted: int
    task: TaskContents | None
    run_id: str | None
    recall: Recall | None  # None if the run was not kept, or nothing was left out
    notices: tuple[str, ...]  # what the caller has to say beside the result
    can_grow: bool = False  # a larger budget shows more; worked out only where advice is given

    @property
    def is_analysed(self) -> bool:
        """Whether the companion saw all of the output, and understood it."""
        return self.outcome == codes.SUCCESS and bool(self.execution["AnalysisComplete"])
