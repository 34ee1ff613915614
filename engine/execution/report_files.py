"""Adds to a command's Ending the report files that it wrote, such as JUnit XML.

The files are looked at before the command starts and after it ends. One that is the same both
times is left from an earlier run, and is no result.
"""

import codecs
import glob
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from engine.execution.events import Ending, Launch
from engine.result.limits import REPORTS_LIMIT


class ReportFiles:
    """Those that `launch.report_files` names. Make it before the command starts."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._before = launch, _matching(launch)

    def added_to(self, ending: Ending) -> Ending:
        """A file that cannot be read, or would take the total past the limit, counts as lost."""
        now = _matching(self._launch)
        written = sorted(path for path in now if now[path] != self._before.get(path))
        reports = dict(_texts(written, self._launch))
        return ending._replace(reports=reports, lost_reports=len(written) - len(reports))


def _matching(launch: Launch) -> dict[str, tuple[int, ...]]:
    """Each file once, however many globs or links lead to it, with what a write would change."""
    found: dict[object, tuple[str, tuple[int, ...]]] = {}
    folder = launch.options.cwd
    for pattern in launch.report_files:
        for path in sorted(glob.iglob(pattern, root_dir=folder, recursive=True)):
            with suppress(OSError):
                file = os.stat(os.path.join(folder or "", path))
                if stat.S_ISREG(file.st_mode):
                    version = file.st_ino, file.st_size, file.st_mtime_ns
                    name = os.path.normpath(path).replace(os.sep, "/")
                    found.setdefault((file.st_dev, file.st_ino or name), (name, version))
    return dict(found.values())


def _texts(paths: list[str], launch: Launch) -> Iterator[tuple[str, str]]:
    room = REPORTS_LIMIT
    for path in paths:
        with suppress(OSError), open(os.path.join(launch.options.cwd or "", path), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= room:
                room -= size
                yield path, _text(file.read(size))


def _text(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8-sig", "surrogateescape")
