"""The rungs of the ladder: how much of each part of a result an envelope shows."""

from collections.abc import Iterator
from typing import NamedTuple

from engine.envelope.layout import Kept
from engine.envelope.sanitized import SanitizedResult

_STDERR_BYTES = (256, 128, 64)
_SUMMARY_BYTES = (256, 160, 112, 72)  # the shortest still holds a whole code


class Rung(NamedTuple):
    kept: Kept
    issues: int
    stderr_bytes: int | None = None
    data_dropped: bool = False
    bare_error: bool = False
    bare_execution: bool = False
    bare_truncation: bool = False
    summary_bytes: int | None = None  # and those of each notice


def lower_rungs(result: SanitizedResult, emptied: Kept) -> Iterator[Rung]:
    """Those below the one at which every preview is empty."""
    rung = Rung(emptied, len(result.issues))
    for size in _STDERR_BYTES:
        yield (rung := rung._replace(stderr_bytes=size))
    if result.data not in (None, result.format.no_data):
        yield (rung := rung._replace(data_dropped=True))
    while rung.issues:
        yield (rung := rung._replace(issues=rung.issues - 1))
    if result.error and len(result.error) > 1:
        yield (rung := rung._replace(bare_error=True))
    yield (rung := rung._replace(bare_execution=True))
    for size in _SUMMARY_BYTES:
        yield (rung := rung._replace(summary_bytes=size))
    yield rung._replace(bare_truncation=True, bare_error=bool(result.error))
