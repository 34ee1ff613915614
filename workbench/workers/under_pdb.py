"""Replays a recording with the terminal, so that `breakpoint()` and pdb work.

`python -m workbench.workers.under_pdb DESCRIPTOR` reads a pickled RecordingHandle from that file.
Unlike every other worker it has no supervisor and no time limit: a person is at the prompt.
"""

import pdb
import pickle
import sys
from bdb import BdbQuit
from collections.abc import Callable
from contextlib import suppress

from engine.authoring.companion import Block
from engine.execution.events import Launch
from engine.execution.outcome import Invocation
from engine.execution.reducer import Reducer
from engine.result.result import Result
from workbench.workers.messages import RecordingHandle


class _PostMortem:
    """Opens pdb on the exception of any hook that raised."""

    def __init__(self) -> None:
        self._reducers: list[Reducer] = []

    def begin(self, _: Launch, __: Invocation, reducer: Reducer) -> Callable[[Block], None]:
        self._reducers.append(reducer)
        return reducer.take

    def end(self, _: Result) -> None:
        reducer = self._reducers.pop()
        if reducer.error:
            _open_pdb_on(reducer.error)


def _open_pdb_on(error: BaseException) -> None:
    if not isinstance(error, BdbQuit):
        print(f"{type(error).__name__}: {error}")
        pdb.post_mortem(error.__traceback__)


def main(descriptor: int) -> None:
    with open(descriptor, "rb") as file:
        handle: RecordingHandle = pickle.load(file)
    print("Replaying under pdb: c goes on to the next breakpoint(), q goes back to the app.")
    with suppress(KeyboardInterrupt, BdbQuit):
        handle.focused().run().replay(_PostMortem(), _open_pdb_on)


if __name__ == "__main__":
    main(int(sys.argv[1]))
