"""The PATH arguments of the commands that go through many fixtures, and their progress."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.fixtures.fixture import DEFAULT_FOLDER, advice_for_missing, find_fixtures
from engine.project import find_root
from engine.result.clipping import shorten
from engine.result.errors import InvalidRequest
from engine.system import relative_path
from workbench.cli.parser import Arguments, Parser
from workbench.wording import counted, visible

_QUIET_AT_FIRST = 0.3  # seconds; a short run needs no progress
_ERASE_LINE = "\r\x1b[K"


def add_paths(parser: Parser, required: bool = False) -> None:
    parser.add_argument(
        "paths",
        nargs="+" if required else "*",
        metavar="PATH",
        help="fixtures, or directories that hold them"
        + f"; default {DEFAULT_FOLDER}, here or in the project's root" * (not required),
    )


def fixtures_from(arguments: Arguments) -> list[Path]:
    """Raises InvalidRequest for a path that gives none: a typo must not look like a pass."""
    paths = arguments.paths or [_default_path()]
    for path in paths:
        if not find_fixtures([path]):
            cause = f"under {path}" if os.path.exists(path) else f"as {path} does not exist"
            raise InvalidRequest(f"No fixture was found, {cause}. {advice_for_missing(path)}")
    return find_fixtures(paths)


def tally(statuses: Sequence[str], order: Sequence[str]) -> tuple[dict[str, int], str]:
    """How many fixtures have each status, and that as a sentence."""
    counts = {status: statuses.count(status) for status in order}
    words = ", ".join(f"{n:,} {status}" for status, n in counts.items() if n)
    return counts, f"{counted(len(statuses), 'fixture')}: {words}."


def with_progress(fixtures: Sequence[Path], verb: str) -> Iterator[Path]:
    """Yields each fixture, naming it on stderr if that is a terminal."""
    started, shown = time.monotonic(), False
    try:
        for number, path in enumerate(fixtures, 1):
            if os.isatty(2) and time.monotonic() - started > _QUIET_AT_FIRST:
                line = f"{verb} {number:,} of {len(fixtures):,}: {visible(str(path))}"
                print(_ERASE_LINE + shorten(line, 78), end="", file=sys.stderr, flush=True)
                shown = True
            yield path
    finally:
        if shown:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _default_path() -> str:
    if not find_fixtures([DEFAULT_FOLDER]) and (root := find_root()):
        return relative_path(os.path.join(root, DEFAULT_FOLDER))
    return DEFAULT_FOLDER
