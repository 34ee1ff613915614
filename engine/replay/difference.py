"""How two envelopes differ, by JSON path, the most telling first."""

import enum
import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from engine.envelope.cut import Path, dotted


class Absent(enum.Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT

_OUTCOME = {"Outcome", "ok", "Code", "code"}
_COMPLETENESS = {"AnalysisComplete", "Complete", "AnswerComplete"}


class Difference(NamedTuple):
    path: Path
    old: Any  # or ABSENT
    new: Any

    @property
    def where(self) -> str:
        return dotted(self.path) or "(the whole envelope)"

    @property
    def changes_verdict(self) -> bool:
        """Whether the outcome or a claim of completeness changed."""
        return self.rank < 2

    @property
    def rank(self) -> int:
        field, leaf = self.path[:1], self.path[-1] if self.path else None
        in_data = field in (("Data",), ("data",))
        if len(self.path) <= 2 and leaf in _OUTCOME and not in_data:
            return 0
        if len(self.path) == 2 and leaf in _COMPLETENESS:
            return 1
        if in_data:  # counts say more than examples do
            return 3 if any(isinstance(part, int) for part in self.path) else 2
        return 4


def differences(old: Any, new: Any) -> list[Difference]:
    found = (each for each in _compare(old, new, ()) if each.path != ("cli_version",))
    return sorted(found, key=lambda difference: difference.rank)


def reorderings(old: Any, new: Any, path: Path = ()) -> Iterator[Difference]:
    """Given two values with no difference: the objects whose keys stand in another order."""
    if isinstance(old, dict) and list(old) != list(new):
        yield Difference(path, list(old), list(new))
    elif isinstance(old, dict | list):
        for key in old if isinstance(old, dict) else range(len(old)):
            yield from reorderings(old[key], new[key], (*path, key))


def _compare(old: Any, new: Any, path: Path) -> Iterator[Difference]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _compare(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _compare_lists(old, new, path)
    elif type(old) is not type(new) or old != new:  # in Python, True == 1
        yield Difference(path, old, new)


def _compare_lists(old: list[Any], new: list[Any], path: Path) -> Iterator[Difference]:
    """Lists are aligned first, so that one item added at the front is one difference."""
    before, after = ([json.dumps(item, sort_keys=True) for item in each] for each in (old, new))
    if before == after:
        return
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, before, after
    ).get_opcodes():
        if tag == "equal":
            continue
        paired = min(old_end - old_start, new_end - new_start)
        for step in range(paired):
            yield from _compare(
                old[old_start + step], new[new_start + step], (*path, new_start + step)
            )
        for index in range(old_start + paired, old_end):
            yield Difference((*path, index), old[index], ABSENT)
        for index in range(new_start + paired, new_end):
            yield Difference((*path, index), ABSENT, new[index])
