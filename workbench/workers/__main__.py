"""A worker's process: `python -P -m workbench.workers DESCRIPTOR`."""

import os
import pickle
import sys
from contextlib import suppress

from engine.result.errors import FixtureError, InvalidRequest
from engine.result.fault import LoadFailed
from workbench.supervisor import Lost, supervise
from workbench.workers.channel import Channel
from workbench.workers.messages import Done, Job, Problem


def main(channel: Channel) -> None:
    job: Job = channel.receive()
    if os.getppid() != job.app_pid:
        return
    # A neighbour of the companion, edited twice within a second, would be loaded stale.
    sys.dont_write_bytecode = True

    def attempt() -> bytes:
        outcome: Done | Problem
        try:
            outcome = Done(job.function(channel, *job.args))
        except (InvalidRequest, FixtureError, LoadFailed, OSError) as error:
            outcome = Problem(str(error), getattr(error, "fault", None))
        except EOFError:
            outcome = Done(None)
        return pickle.dumps(outcome)

    answer = supervise(attempt, patience=job.patience, ends_with_parent=True)
    channel.send(Problem(answer.cause) if isinstance(answer, Lost) else pickle.loads(answer))
    channel.hang_up()


with suppress(EOFError):
    main(Channel(int(sys.argv[1])))
