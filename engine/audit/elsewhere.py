"""Replays fixtures in other interpreters, for what two replays in one cannot show.

Each has its own hash seed, which orders a set of strings, and a clock that is set ahead. It reads
a fixture's path on a line of JSON, and answers with a line that holds the envelope.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from engine.envelope.pin import Pin
from engine.execution import watchdog
from engine.fixtures.fixture import load_fixture
from engine.recording.recording import RecordedRun
from engine.result.errors import FixtureError
from engine.result.result import Result

_HASH_SEEDS = ("1", "2", "3")  # a set of two has the same order under one seed in two
_AHEAD = 400 * 86_400 + 3_723  # seconds; another year, month, day, hour, minute and second


def comparable(result: Result) -> Any:
    """As much of a result as an envelope can hold."""
    return Pin.of("quiet", 65_536).fit(result).document


def unrefined(run: RecordedRun) -> RecordedRun:
    """Without its filter and map, which could hide or rename what the companion itself says."""
    return run.with_options(run.request.options._replace(filter=None, map=None))


class Elsewhere:
    def __init__(self, processes: list["subprocess.Popen[str]"]) -> None:
        self._processes = processes

    def envelopes_of(self, fixture: Path) -> list[Any]:
        """One from each interpreter. Raises FixtureError."""
        try:
            for process in self._processes:
                print(json.dumps(os.path.abspath(fixture)), file=process.stdin, flush=True)
            answers = [json.loads(p.stdout.readline()) for p in self._processes if p.stdout]
        except (OSError, ValueError):
            raise FixtureError("The process that was to replay it again has ended.") from None
        for answer in answers:
            if isinstance(answer, str):
                raise FixtureError(f"It does not replay in another process. {answer}")
        return answers


@contextmanager
def elsewhere(patience: float) -> Iterator[Elsewhere]:
    with ExitStack() as stack:
        yield Elsewhere([stack.enter_context(_interpreter(s, patience)) for s in _HASH_SEEDS])


@contextmanager
def _interpreter(hash_seed: str, patience: float) -> Iterator["subprocess.Popen[str]"]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(patience)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # what the companion prints has been shown once already
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
        text=True,
    )
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def _serve(patience: float) -> None:
    now, now_ns = time.time, time.time_ns
    time.time = lambda: now() + _AHEAD
    time.time_ns = lambda: now_ns() + _AHEAD * 10**9
    with open(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        for line in sys.stdin:
            try:
                with watchdog.watching(patience):
                    answer = comparable(unrefined(load_fixture(json.loads(line)).run).replay())
            except FixtureError as error:
                answer = str(error)
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
