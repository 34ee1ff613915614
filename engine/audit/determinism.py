"""Finds data that differs between replays of the same output."""

import json
from typing import Any

from engine.audit.finding import CURES, Finding
from engine.authoring.loading import load
from engine.envelope.pin import Pin
from engine.fixtures.difference import ABSENT, differences, reorderings
from engine.recording.observed_run import ObservedRun
from engine.result.result import Result

_WHEN = {
    "replayed": "replayed again",
    "another-process": "replayed in another process, at another time",
    "read-boundaries": "the same bytes arrive in smaller reads",
}


def comparable(result: Result) -> Any:
    """As much of a result as an envelope can hold."""
    return Pin.of("quiet", 65_536).fit(result).document


def changes_on_replay(observed: ObservedRun) -> list[Finding]:
    # A file is run afresh for each replay, which would hide state that is kept on its class.
    request = observed.run.request
    loaded = observed.run._replace(request=request._replace(companion=load(request.companion).cls))
    first = comparable(loaded.replay())
    for _ in range(2):
        if found := change_between(first, comparable(loaded.replay()), "replayed"):
            return found
    return []


def change_between(old: Any, new: Any, condition: str) -> list[Finding]:
    """The most telling difference, if there is one."""
    return [
        Finding(
            "not-deterministic",
            each.where,
            (condition,),
            f"{each.where} changes from {_shown(each.old)} to {_shown(each.new)} "
            f"when {_WHEN[condition]}.",
            CURES[condition],
        )
        for each in (differences(old, new) or list(reorderings(old, new)))[:1]
    ]


def _shown(value: object) -> str:
    text = "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:59] + "…"
