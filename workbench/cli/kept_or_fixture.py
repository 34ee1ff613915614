"""Tells a kept run from a fixture, for the commands that take either."""

import os

from engine.fixtures.fixture import is_fixture
from engine.recording.kept_run import LAST, find_run
from engine.recording.replaying import Replayable, replayable
from engine.recording.store import could_be_id, current_store
from workbench.cli.parser import Arguments, options_from


def names_a_run(word: str) -> bool:
    """A fixture in a directory of that name comes first."""
    return (word.lower() == LAST or could_be_id(word)) and not is_fixture(word)


def may_mean_a_run(word: str) -> bool:
    return not os.path.dirname(word) and not os.path.lexists(word)


def kept_from(arguments: Arguments, word: str, companion: str | None) -> Replayable:
    """The run, changed by whichever options were given."""
    found = replayable(find_run(current_store(), word), companion)
    options = options_from(arguments, found.run.request.options)
    if found.distrust:  # it counts the items of a companion that does not serve
        options = options._replace(skip=0)
    return found._replace(run=found.run.with_options(options))
