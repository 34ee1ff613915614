"""The worker that runs the native command. It is the only place where the app starts one."""

from typing import NamedTuple

from engine.execution import watchdog
from engine.options import Request
from engine.replay.spool import Spool, record
from workbench.workers.channel import Channel
from workbench.workers.messages import Problem, Shown


class Recorded(NamedTuple):
    secrets: frozenset[str]
    refusal: Problem | None = None  # nothing was run
    beyond_spool: Shown | None = None  # the whole run's result, if the spool could not hold it
    lost: Problem | None = None  # the recorder died, and the recording stops there


def record_live(
    _: Channel, request: Request, spool_descriptor: int, limit: int, namespace: str
) -> Recorded:
    spool = Spool(spool_descriptor, limit=limit)
    with watchdog.cancelling():
        run, result = record(request, spool)
    if result and result.refusal:
        return Recorded(run.secrets, Problem(result.refusal, result.provenance.fault))
    if result and spool.full:
        return Recorded(run.secrets, beyond_spool=Shown.of(result, "final", namespace))
    return Recorded(run.secrets)
