"""The classes that an author extends, and the values that a companion's hooks are given."""

import json
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, Self, TypeVar

from engine.redaction.escapes import strip_escapes
from engine.result.result import Result
from engine.result.scope import current_scope, remarks_of

_Count = TypeVar("_Count")
# orjson makes a float of an integer that needs 20 digits, or 19 and a sign.
_DIGITS_AS_ZERO = bytes.maketrans(b"-123456789", b"0" * 10)
_OVER_64_BITS = b"0" * 20


class Record:
    """One line of output. The engine never changes or reuses it.

    `stream` is "stdout" or "stderr", `text` lacks the delimiter, and `clipped` says that the line
    was cut at the record limit.
    """

    __slots__ = ("clipped", "stream", "text")

    def __init__(self, stream: str, text: str, clipped: bool = False) -> None:
        self.stream = stream
        self.text = text
        self.clipped = clipped

    @property
    def plain(self) -> str:
        """The text without terminal escape sequences."""
        return strip_escapes(self.text)

    @property
    def tidy(self) -> str:
        """`plain`, less what copying a log adds: no-break spaces, and spaces at the end."""
        text = self.text
        if "\x1b" in text or not text.isascii():
            text = strip_escapes(text).replace("\N{NO-BREAK SPACE}", " ")
        return text.rstrip()

    @property
    def json(self) -> Any:
        """The JSON value that the record holds, or None if it holds none."""
        import orjson  # slow to import, and most companions do without

        data = self.text.encode("utf-8", "surrogatepass")
        try:
            value = orjson.loads(data)
            if _OVER_64_BITS not in data.translate(_DIGITS_AS_ZERO):
                return value
        except orjson.JSONDecodeError:
            if not self.text.lstrip().startswith(("{", "[")):
                return None
        try:  # slower, but it takes NaN, integers of any size and bytes that are not UTF-8
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def __repr__(self) -> str:
        return f"Record({self.stream!r}, {self.text!r}{', clipped=True' * self.clipped})"


class Block:
    """One or more whole records of `stream`. In `data`, their UTF-8, each ends in `delimiter`.

    A record that was cut at the record limit comes alone, with `clipped` set.
    """

    __slots__ = ("_count", "clipped", "data", "delimiter", "stream")

    def __init__(
        self, stream: str, data: bytes, clipped: bool = False, delimiter: bytes = b"\n"
    ) -> None:
        self.stream = stream
        self.data = data
        self.clipped = clipped
        self.delimiter = delimiter
        self._count = 0

    @property
    def count(self) -> int:
        """The number of records."""
        if not self._count:
            # `replace` jumps between delimiters, where the slower `count` looks at every byte.
            self._count = len(self.data) - len(self.data.replace(self.delimiter, b""))
        return self._count

    def texts(self) -> list[str]:
        """The text of each record, as `on_record` would see it."""
        texts = self.data.decode("utf-8", "surrogateescape").split(self.delimiter.decode())
        texts.pop()
        return texts

    def __repr__(self) -> str:
        return f"Block({self.stream!r}, {self.data!r}{', clipped=True' * self.clipped})"


class Capture:
    """How the run went, as `parse` is told it.

    `exit_code` is None if the command was killed, or if the code is unknown. `stdout` holds the
    text only in document mode. `stderr` holds that stream's tail. `reports` maps the path of each
    report file that the run wrote to its text.
    """

    def __init__(
        self,
        *,
        exit_code: int | None = 0,
        timed_out: bool = False,
        lost_records: int = 0,
        stdout: str = "",
        stderr: str = "",
        reports: Mapping[str, str] | None = None,
        lines_end_in_cr: bool = False,
        is_complete: Callable[[], bool] = lambda: True,
    ) -> None:
        self.exit_code = exit_code
        self.timed_out = timed_out
        self.lost_records = lost_records
        self.stdout = stdout
        self.stderr = stderr
        self.reports = dict(reports or {})
        self.lines_end_in_cr = lines_end_in_cr
        self._is_complete = is_complete

    @property
    def complete(self) -> bool:
        """Ran to its end with a success code, and no record was lost or unrecognized.

        It turns false as soon as `parse` itself calls `unrecognized`.
        """
        return self._is_complete()

    def exact(self, n: _Count) -> _Count | None:
        """`n` if the run was complete, else None: an unknown count is never a number."""
        return n if self.complete else None


class Companion:
    """Runs a native command and reduces its records to data. The instance is the state.

    Define `on_record` or `on_block` to stream, or neither to get the whole output in `parse`.
    The first line of the docstring is the default Summary, and the annotated keywords of
    `__init__` are the parameters.
    """

    command: Sequence[str] = ()
    success_codes: Collection[int] = (0,)
    env: Mapping[str, str | None] = {}
    streams: Collection[str] = ("stdout",)
    delimiter: str = "\n"
    record_limit: int | None = None
    long_records: Literal["fail", "shorten"] = "fail"
    default_max_items: int | None = None
    changes_form: bool = False
    started_through: Sequence[str] = ()
    # A regular expression for the start of a line that only this tool prints. The line is tried
    # without its colour, and without a prefix that a task runner has put on it.
    recognized_by: str | None = None
    # Set it when the user asked to see something that is no finding, such as a coverage table.
    # The answer then fills its budget with the lines that no finding explains.
    shows_output: bool = False
    # Globs. The files that match, and that the run wrote, reach `parse` as `capture.reports`.
    report_files: Sequence[str] = ()

    def __new__(cls, *_: Any, **__: Any) -> Self:
        companion = super().__new__(cls)
        current_scope().adopt(companion)
        return companion

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        """Return the command's words, given the caller's arguments.

        It is called first, in replays too, and may set the fields above. It may raise Unsupported
        for arguments that have no true answer, and InvalidRequest for a wrong parameter.
        """
        return [*self.command, *args]

    def on_record(self, record: Record) -> None:
        """Update the state from one record."""

    def on_block(self, block: Block) -> None:
        """Update the state from many records at once, wherever the block happens to end."""

    def parse(self, capture: Capture) -> object:
        """Return the data: an object, a list, a scalar or None. It is called after failures too."""
        return None

    def summarize(self, data: Any) -> str | None:
        """Say the answer in words. None, or an exception, leaves the default Summary."""
        return None

    def unrecognized(self, what: object) -> None:
        """Report a record or text that was not understood. The run fails; its data is kept."""
        if isinstance(what, Record) and what.stream == "stdout":
            Companion.for_people(self, what.text)
        remarks_of(self).unrecognized(what.text if isinstance(what, Record) else what)

    def ignore(self, record: Record | Block) -> None:
        """Say that this line, or each of a block, was seen and is no finding.

        It is then no blind spot, and nor is a line with the same text. The data does not change.
        """
        if unsettled := (current_scope().remarks or remarks_of(self)).unsettled:  # spares a call
            texts = record.texts() if isinstance(record, Block) else [record.text]
            unsettled.difference_update(strip_escapes(text).strip() for text in texts)

    def note(self, reason: str) -> None:
        """Add a truncation reason for a cut that this companion made itself."""
        remarks_of(self).note(reason)

    def command_failed(self, why: str) -> None:
        """Report that the command did not do its job, whatever its exit code says."""
        remarks_of(self).command_failed(why)

    def for_people(self, text: str) -> None:
        """With `changes_form`, give one or more lines that people read in place of stdout."""
        if (waiting := remarks_of(self).for_people) is not None:
            waiting.append(str(text))


class Task:
    """Runs steps in `body`, and returns one value or yields any number.

    `body(self, *args)` is given the native arguments; `body(self)` refuses them. The docstring,
    `__init__` and `summarize` work as a companion's do.
    """

    body: Callable[..., object]

    def step(
        self,
        name: str,
        companion: str | os.PathLike[str] | type,
        *native_args: str | os.PathLike[str],
        **options: Any,
    ) -> Result:
        """Run a companion or another task under this task's options and deadline.

        Takes the step's `name` and then what `run` takes, and returns the step's Result. Raises
        RuntimeError outside the thread of a running body.
        """
        run_step = current_scope().step
        if run_step is None:
            raise RuntimeError("step() works only in the thread of a running task's body")
        result: Result = run_step(name, companion, native_args, options)
        return result

    def summarize(self, data: Any) -> str | None:
        """Say the answer in words. None, or an exception, leaves the default Summary."""
        return None


class Transform:
    """Reduces one JSON value. The docstring, `__init__` and `summarize` work as a companion's."""

    def recognizes(self, value: Any) -> bool:
        """Whether this is the kind of object that `transform` understands."""
        raise NotImplementedError

    def transform(self, value: Any) -> object:
        """Return the data for a value that `recognizes` has accepted."""
        raise NotImplementedError

    def summarize(self, data: Any) -> str | None:
        """Say the answer in words. None, or an exception, leaves the default Summary."""
        return None
