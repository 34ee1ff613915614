"""The worker that runs the native command. It is the only place where the app starts one."""

from typing import NamedTuple

from engine.authoring.loading import load
from engine.execution import watchdog
from engine.execution.request import Request
from engine.isolation.channel import Channel
from engine.recording.frames import Spool
from engine.recording.recorder import record
from engine.result import codes
from engine.result.errors import InvalidRequest
from workbench.workers.messages import CompanionInfo, Problem, Shown


class RecordingEnd(NamedTuple):
    secrets: frozenset[str]
    refusal: Problem | None = None  # nothing was run
    beyond_spool: Shown | None = None  # the whole run's result, if the spool could not hold it
    lost: Problem | None = None  # the recorder died, and the recording stops there
    loaded: CompanionInfo | None = (
        None  # after a wrong call, so that its parameters can be filled in
    )


def record_live(
    _: Channel, request: Request, spool_descriptor: int, limit: int, namespace: str
) -> RecordingEnd:
    spool = Spool(spool_descriptor, limit=limit)
    with watchdog.cancelling():
        run, result = record(request, spool)
    if result and result.error and result.refusal:
        if result.error["Code"] == codes.LOAD_FAILED:
            return RecordingEnd(run.secrets, Problem(result.refusal, result.provenance.fault))
        refusal = Problem(result.refusal, refused=request.options)
        return RecordingEnd(run.secrets, refusal, loaded=_described(request))
    if result and spool.full:
        return RecordingEnd(run.secrets, beyond_spool=Shown.of(result, "final", namespace))
    return RecordingEnd(run.secrets)


def _described(request: Request) -> CompanionInfo | None:
    try:
        return CompanionInfo.of(load(request.companion))
    except InvalidRequest:  # the wrong part of the call was the companion's name
        return None
