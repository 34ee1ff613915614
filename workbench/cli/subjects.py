"""What a command's arguments name: many fixtures, one fixture, or a kept run."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.authoring.names import resolve
from engine.envelope.formats import Pin
from engine.fixtures.fixture import (
    DEFAULT_FOLDER,
    advice_for_missing,
    find_fixtures,
    is_fixture,
    load_fixture,
)
from engine.project import find_root
from engine.recording.kept_run import LAST, KeptRun, find_run
from engine.recording.recording import RecordedRun
from engine.recording.replaying import Replayable, replayable
from engine.recording.store import could_be_id, current_store
from engine.result.clipping import counted, shorten
from engine.result.errors import FixtureError, InvalidRequest
from engine.system import relative_path
from workbench.cli.parser import Arguments, Parser, as_last_word, options_from, pin_from
from workbench.wording import visible

_QUIET_AT_FIRST = 0.3  # seconds; a short run needs no progress
_ERASE_LINE = "\r\x1b[K"


def names_a_run(word: str) -> bool:
    """A fixture in a directory of that name comes first."""
    return (word.lower() == LAST or could_be_id(word)) and not is_fixture(word)


class Subject(NamedTuple):
    """A run to replay, changed by whichever options were given."""

    run: RecordedRun
    pin: Pin
    title: str  # for other people, so without the rest of its path
    kept: KeptRun | None = None
    notices: tuple[str, ...] = ()


def add_subject(parser: Parser) -> None:
    parser.replays()
    meaning = "a directory, or a kept run's id, or last"
    parser.add_argument("subject", metavar="FIXTURE|RUN", help=meaning)


def subject_from(arguments: Arguments, companion: str | None = None) -> Subject:
    """`companion` reads it in place of its own. Raises FixtureError or InvalidRequest."""
    if names_a_run(word := arguments.subject):
        found = kept_from(arguments, word, companion)
        pin = pin_from(arguments, found.pin)
        return Subject(found.run, pin, f"run {found.kept.id}", found.kept, found.notices)
    try:
        fixture = load_fixture(word)
    except FixtureError as error:
        if not os.path.dirname(word) and not os.path.lexists(word):
            raise FixtureError(f"{error} For kept runs, see `workbench runs`.") from None
        raise
    run = fixture.run.with_companion(resolve(companion)) if companion else fixture.run
    run = run.with_options(options_from(arguments, run.request.options))
    title = "/".join(fixture.path.resolve().parts[-2:])
    return Subject(run, pin_from(arguments, *fixture.pins), title)


def kept_from(arguments: Arguments, word: str, companion: str | None) -> Replayable:
    """The run, changed by whichever options were given."""
    if arguments.native:
        raise InvalidRequest("A kept run has its own native arguments. Leave out the -- part.")
    found = replayable(find_run(current_store(), word), companion)
    options = options_from(arguments, found.run.request.options)
    if found.distrust:  # it counts the items of a companion that does not serve
        options = options._replace(skip=0)
    return found._replace(run=found.run.with_options(options))


def add_paths(parser: Parser, required: bool = False) -> None:
    meaning = "fixtures, or directories that hold them"
    if not required:
        meaning += f"; default {DEFAULT_FOLDER}, here or in the project's root"
    parser.add_argument("paths", nargs="+" if required else "*", metavar="PATH", help=meaning)


def fixtures_from(paths: Sequence[str]) -> list[Path]:
    """Raises InvalidRequest for a path that gives none: a typo must not look like a pass."""
    paths = paths or [_default_path()]
    for path in paths:
        if not find_fixtures([path]):
            exists = os.path.exists(path)
            cause = f"under {as_last_word(path)}" if exists else f"as {path} does not exist"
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
