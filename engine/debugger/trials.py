"""Tries whether a record matters to a companion's data.

It does only if the data would be otherwise without it, and also otherwise with a meaningless line
in its place. So it is not enough that it was counted as a line, or kept in an attribute that
`parse` never reads. Each trial gives a new instance only the records near the one in question, so
that a full preview cannot hide what the companion does with it.
"""

from collections.abc import Callable, Sequence

from engine.authoring.companion import Record
from engine.debugger.timeline import Timeline

LINES_AROUND = 100  # on each side of the record


def makes_a_difference(
    timeline: Timeline,
    before: Sequence[Record],
    record: Record,
    after: Sequence[Record],
    twice: bool = False,
    view: Callable[[object], object] = lambda data: data,
) -> bool:
    """`twice` repeats the record at the end, which flushes what a companion had gathered.

    `view` picks the part of the data that is compared.
    """

    def data_with(*middle: Record) -> object:
        return view(timeline.trial([*before, *middle, *after, *middle * twice]).data)

    data = data_with(record)
    meaningless = Record(record.stream, "x" * len(record.text))
    return data != data_with() and data != data_with(meaningless)
