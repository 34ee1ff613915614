"""Lets a companion's file import the modules beside it, and gives each folder its own.

Python has one table of modules, so two folders that each hold a `helpers.py` would share the
first. Here the folder in use is last on `sys.path`, where it shadows nothing, and the modules of
every other folder are set aside until that is in use again.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from types import ModuleType


class _Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.entries: list[str] = []  # what it has added to sys.path
        self.modules: dict[str, ModuleType] = {}  # those found there, while they are set aside

    def enter(self, above: list[str]) -> None:
        wanted = dict.fromkeys([*self.entries, self.path, *above])
        self.entries = [entry for entry in wanted if entry not in sys.path]
        sys.path += self.entries
        sys.modules.update(self.modules)

    def leave(self) -> None:
        loaded = dict(sys.modules)
        tops = {name for name, module in loaded.items() if self._provided(name, module)}
        self.modules = {name: m for name, m in loaded.items() if name.partition(".")[0] in tops}
        for name in self.modules:
            del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry not in self.entries]

    def _provided(self, name: str, module: ModuleType) -> bool:
        # Through the module's own dict: a lazy module runs code for any attribute.
        attributes = getattr(module, "__dict__", {})
        if "." in name or not attributes.get("__spec__"):
            return False
        places = [*attributes.get("__path__", ())] or [attributes.get("__file__") or ""]
        folders = {os.path.abspath(entry) for entry in self.entries}
        return all(place and os.path.abspath(os.path.dirname(place)) in folders for place in places)


_folders: dict[str, _Folder] = {}  # the one in use is last
_switching = RLock()


@contextmanager
def beside(file: str) -> Iterator[None]:
    """From now on, until another file's turn, imports find the neighbours of this one."""
    path = os.path.dirname(file)
    with _switching:
        _switch_to(path)
        before = list(sys.path)
        try:
            yield
        finally:  # a file may add a folder of its own, such as its lib/
            _folders[path].entries += [entry for entry in sys.path if entry not in before]


def return_to(file: str | None) -> None:
    """Give a file its turn again, if it has had one."""
    with _switching:
        if file and os.path.dirname(file) in _folders:
            _switch_to(os.path.dirname(file))


def programs_own_path() -> list[str]:
    """`sys.path` without what the folder in use has added, for a process that starts afresh."""
    with _switching:
        added = _folders[next(reversed(_folders))].entries if _folders else []
        return [entry for entry in sys.path if entry not in added]


def _switch_to(path: str) -> None:
    in_use = next(reversed(_folders), None)
    if path != in_use:
        if in_use is not None:
            _folders[in_use].leave()
        folder = _folders[path] = _folders.pop(path, _Folder(path))
        # A task's steps may lie in a folder below it, and import what lies beside the task.
        folder.enter([other for other in _folders if path.startswith(other + os.sep)])
