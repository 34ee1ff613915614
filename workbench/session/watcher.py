"""Notices when any of a set of files is saved, however the editor goes about it."""

import asyncio
import os
from collections.abc import Callable, Iterable

from watchfiles import awatch

_SETTLE_MS = 40  # an editor may take several steps to save
_LOOK_ANYWAY_MS = 500


class Watcher:
    """Watches directories, since a save by rename leaves a watch on the file itself deaf.

    An event only prompts a look at the files. So a save is not missed while a watch is being set
    up, or on a file system that sends no events.
    """

    def __init__(self, on_save: Callable[[], None]) -> None:
        self._on_save = on_save
        self._seen: dict[str, object] = {}
        self._task: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()

    def add(self, files: Iterable[str]) -> None:
        new = {
            file: _signature(file) for file in map(os.path.abspath, files) if file not in self._seen
        }
        if new:
            self._seen |= new
            self.close()
            self._stop = asyncio.Event()
            self._task = asyncio.create_task(self._watch(self._stop))

    def close(self) -> None:
        self._stop.set()

    async def _watch(self, stop: asyncio.Event) -> None:
        folders = {
            os.path.dirname(path) for file in self._seen for path in (file, os.path.realpath(file))
        }
        try:
            async for _ in awatch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_SETTLE_MS,
                debounce=_LOOK_ANYWAY_MS,
                rust_timeout=_LOOK_ANYWAY_MS,
                yield_on_timeout=True,
                stop_event=stop,
            ):
                self._look()
        except (OSError, RuntimeError):  # a directory is missing, or the system is out of watches
            while not stop.is_set():
                self._look()
                await asyncio.sleep(_LOOK_ANYWAY_MS / 1000)

    def _look(self) -> None:
        now = {file: _signature(file) for file in self._seen}
        if now != self._seen and not self._stop.is_set():
            self._seen = now
            self._on_save()


def _signature(file: str) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
