"""Reads kept runs.

Invariant: a run may have been forged, damaged or cut short. It is plain data, checked as it is
read, and it gives either true information or an InvalidRequest that says what to do.
"""

import json
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from engine.redaction.secrets import environment_secrets
from engine.redaction.stream import redacted_word
from engine.result.errors import InvalidRequest
from engine.result.limits import MIB
from engine.runs import segments, store
from engine.runs.files import append_packed, json_line, open_folder, read_packed
from engine.runs.keeper import LOG

LAST = "last"
RUNNING, FINISHED, KILLED = "running", "finished", "killed"

_LONGEST_FACTS = 64 * 1024
_MOST_ASKED, _LONGEST_ASKED = 20, 200


class KeptRun(NamedTuple):
    """What the list of runs says of one. Its output stays on disk until it is asked for."""

    store: store.RunStore
    id: str
    started_ms: int
    state: str
    command: str
    companion: str
    through: str  # "exec" or "run"
    format: str
    budget: int
    namespace: str
    exit_code: int | None
    bytes_in: int
    bytes_out: int | None
    shown: str  # one of the keeper's COMPANION, LOG and WHOLE; empty if there was no answer
    failure: str  # how the companion failed, if it did
    asked: tuple[str, ...]  # the commands with which more was asked for
    stopped: bool  # by a signal or its deadline
    lacks_middle: bool

    @property
    def gave_way(self) -> bool:
        """Whether the agent got log's lines, though another companion was routed."""
        return self.shown == LOG != self.companion

    @contextmanager
    def opened(self) -> Iterator[int]:
        """The run's folder. Its name changes when the run ends, so it is looked up each time."""
        with self.store.opened() as folder:
            run = None if folder is None else _open_by_id(folder, self.id)
        if run is None:
            raise InvalidRequest(f"Run {self.id} has been removed.")
        try:
            yield run
        finally:
            os.close(run)

    def frames(self, only_the_end: bool = False) -> Generator[segments.Frame, None, None]:
        with self.opened() as run:
            numbers = segments.segment_numbers(run)
            yield from segments.read_frames(run, numbers[-2:] if only_the_end else numbers)
            yield from segments.read_unfinished(run)

    def answer(self) -> str | None:
        """What the agent was told. None if that is not known."""
        return None if self.bytes_out is None else self._text(store.ANSWER)

    def own_envelope(self) -> str | None:
        """The companion's part of the answer, where log's lines were added to it."""
        return self._text(store.OWN_ENVELOPE)

    def note_asked(self, command: str) -> None:
        """Record that more was asked for, if the store can be written."""
        if len(self.asked) < _MOST_ASKED:
            clean = redacted_word(command, environment_secrets(os.environ))[:_LONGEST_ASKED]
            with suppress(OSError, InvalidRequest), self.opened() as run:
                append_packed(run, store.FACTS, json_line({"asked": clean}))

    def _text(self, file: str) -> str | None:
        with self.opened() as run, suppress(OSError):
            return read_packed(run, file, MIB).decode("utf-8", "backslashreplace")
        return None


def list_runs(run_store: store.RunStore) -> list[KeptRun]:
    """Newest first."""
    return RunLister(run_store).runs()


class RunLister:
    """Lists a store again and again, reading only the runs that have changed."""

    def __init__(self, run_store: store.RunStore) -> None:
        self._store = run_store
        self._known: dict[tuple[str, int], KeptRun | None] = {}

    def runs(self) -> list[KeptRun]:
        known, self._known = self._known, {}
        with self._store.opened() as folder:
            if folder is None:
                return []
            for name in store.run_names(folder):
                key = name, _size_of_facts(folder, name)  # all that a sealed run can gain
                is_known = key in known and store.is_sealed(name)
                self._known[key] = known[key] if is_known else _read_run(self._store, folder, name)
        return [run for run in self._known.values() if run]


def find_run(run_store: store.RunStore, wanted: str) -> KeptRun:
    """By its id, or `last`. What was typed is only ever compared with names, never opened."""
    run_id = wanted.strip().lower()
    with run_store.opened() as folder:
        names = [] if folder is None else store.run_names(folder)
        for name in names:
            is_wanted = run_id in (LAST, store.id_in(name))
            if is_wanted and folder is not None and (run := _read_run(run_store, folder, name)):
                return run
    if run_id == LAST:
        raise InvalidRequest(
            f"No run is kept in {run_store.home}. `workbench exec -- COMMAND` keeps one."
        )
    raise InvalidRequest(
        f"There is no run {wanted!r:.40} in {run_store.home}. It may be another project's, or have "
        f"expired: runs go after {store.MOST_DAYS} days, or to make room. See `workbench runs`."
    )


def fields_in(payload: bytes) -> dict[str, Any]:
    """Empty unless it is a JSON object."""
    try:
        fields = json.loads(payload)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def text_field(fields: dict[str, Any], name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""


def number_field(fields: dict[str, Any], name: str, below: int = 2**53) -> int | None:
    value = fields.get(name)
    return value if type(value) is int and 0 <= value < below else None


def words_field(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name)
    return tuple(each for each in value if isinstance(each, str)) if isinstance(value, list) else ()


def _read_run(run_store: store.RunStore, folder: int, name: str) -> KeptRun | None:
    """None if it has expired, has not begun, or is no run."""
    run: int | None
    try:
        run = open_folder(name, folder)
    except OSError:  # it may have ended, and been renamed, since it was listed
        run = None if store.is_sealed(name) else _open_by_id(folder, store.id_in(name))
    if run is None:
        return None
    try:
        goes_on = not store.is_sealed(name) and store.is_locked(run)
        if goes_on or not store.has_expired(name, os.fstat(run)):
            return _kept_run(run_store, name, run, goes_on)
    except OSError:
        pass
    finally:
        os.close(run)
    return None


def _kept_run(run_store: store.RunStore, name: str, run: int, goes_on: bool) -> KeptRun | None:
    facts: dict[str, Any] = {}
    asked: list[str] = []
    for line in read_packed(run, store.FACTS, _LONGEST_FACTS).splitlines()[: 10 * _MOST_ASKED]:
        facts |= (fields := fields_in(line))
        asked += filter(None, [text_field(fields, "asked")])
    if not text_field(facts, "companion"):
        return None
    # With a full disk, the answer's file may be all that could still be written.
    answered = "status" in facts or os.access(store.ANSWER, os.F_OK, dir_fd=run)
    exit_code, bytes_in = number_field(facts, "exit_code"), number_field(facts, "bytes_in")
    return KeptRun(
        store=run_store,
        id=store.id_in(name),
        started_ms=store.start_in(name),
        state=FINISHED if answered else RUNNING if goes_on else KILLED,
        command=text_field(facts, "command"),
        companion=text_field(facts, "companion"),
        through=text_field(facts, "through"),
        format=text_field(facts, "format"),
        budget=number_field(facts, "budget") or 0,
        namespace=text_field(facts, "namespace"),
        exit_code=number_field(facts, "status") if exit_code is None else exit_code,
        bytes_in=_bytes_so_far(run) if bytes_in is None else bytes_in,
        bytes_out=number_field(facts, "bytes_out"),
        shown=text_field(facts, "shown"),
        failure=text_field(facts, "failure"),
        asked=tuple(asked),
        stopped=facts.get("stopped") is True,
        lacks_middle=segments.lacks_its_middle(run),
    )


def _size_of_facts(folder: int, name: str) -> int:
    with suppress(OSError):
        run = open_folder(name, folder)
        try:
            return os.lstat(store.FACTS, dir_fd=run).st_size
        finally:
            os.close(run)
    return 0


def _bytes_so_far(run: int) -> int:
    size = 0
    for kind, _, payload in segments.read_frames(run, segments.segment_numbers(run)[-1:]):
        if kind == segments.POSITION:
            size = number_field(fields_in(payload), "bytes") or 0
        elif kind in segments.RAW:
            size += len(payload)
    return size


def _open_by_id(folder: int, run_id: str) -> int | None:
    for _ in range(2):  # a run is renamed once, perhaps between the listing and the opening
        for name in store.run_names(folder):
            if store.id_in(name) == run_id:
                with suppress(OSError):
                    return open_folder(name, folder)
    return None
