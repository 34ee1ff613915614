"""What any source of output yields: chunks in arrival order, then exactly one Ending.

A live process, saved output and a recording all speak this, so all three feed the same code.
"""

import enum
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from engine.execution.request import Options

STDOUT, STDERR = STREAMS = "stdout", "stderr"
READ_SIZE = 65_536


class Chunk(NamedTuple):
    stream: str
    data: bytes
    at_ms: int = 0


class How(enum.StrEnum):
    """How a run ended. Fixtures store these values."""

    EXITED = "exited"  # with no exit code: saved output whose ending nobody knows
    TIMED_OUT = "timed-out"
    CANCELLED = "cancelled"
    NO_PROGRAM = "no-program"
    IO_ERROR = "io-error"
    REFUSED = "refused"  # only in a recording: live, the source raised InvalidRequest


class Ending(NamedTuple):
    how: How
    exit_code: int | None = None
    at_ms: int = 0
    signal: int | None = None  # the one that cancelled the run
    message: str = ""  # why it could not start
    left_children: bool = False  # it exited while processes that it had started were running
    output_held: bool = False  # a background child still had its output open, and is not recorded
    redacted: bool = False  # only in a recording: a secret was taken out of it
    guessed_encoding: str = ""  # only in a recording: output looked like UTF-16, and was decoded
    reports: Mapping[str, str] = {}  # the text of each report file that it wrote, by path
    lost_reports: int = 0  # how many more were too large, or could not be read


Event = Chunk | Ending


class Launch(NamedTuple):
    """One native command that a run wants the output of."""

    step: tuple[str, ...]  # the names of the steps that lead to it; empty outside a task
    args: tuple[str, ...]
    argv: tuple[str, ...]
    env: Mapping[str, str | None]
    options: Options
    deadline: float  # on the monotonic clock
    input_stream: str = STDOUT  # the one that saved output stands for
    changes_form: bool = False  # so the output for people is not the raw output
    launcher: tuple[str, ...] = ()  # a companion's own program, which starts `argv`
    report_files: tuple[str, ...] = ()  # globs, from the command's folder


class Output(NamedTuple):
    events: Iterable[Event]
    encoding: str
    is_redacted: bool = False  # so no secret is left to mask


Source = Callable[[Launch], Output]
