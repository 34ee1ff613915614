"""The recording that a session is working on, and how it came to be: run, opened, or altered."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import IO, Any

from engine.answer.call import Call
from engine.envelope.formats import ANSWER
from engine.execution.request import Request
from engine.recording.frames import spool_file
from engine.redaction.secrets import environment_secrets
from workbench.session.commands import with_options
from workbench.workers.jobs import Altered, RecordingEnd, record_as_exec, record_live
from workbench.workers.messages import Problem, RecordingHandle
from workbench.workers.worker import Worker


class CurrentRecording:
    """A run that is refused, or an alteration that is undone, gives the last recording back."""

    def __init__(self, handle: RecordingHandle | None, patience: float, spool_limit: int) -> None:
        self.handle = handle
        self.alterations: list[str] = []
        self.incomplete = False  # the run outgrew the spool
        self.started_at: float | None = None  # set while the command runs
        self._patience = patience
        self._spool_limit = spool_limit
        self._unaltered: RecordingHandle | None = None
        self._spools: list[IO[bytes]] = []
        self._recorder: Worker | None = None
        self._waiting: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self.started_at is not None

    def require_handle(self) -> RecordingHandle:
        """Raises Problem if there is no recording."""
        if self.handle is None:
            raise Problem("Nothing has been recorded. Press r to run the command.")
        return self.handle

    def record(
        self,
        request: Request,
        as_exec: bool,
        namespace: str,
        on_end: Callable[[RecordingEnd], None],
    ) -> None:
        """Start the request's command or, `as_exec`, its arguments as they were typed."""
        self._abandon_recording()
        self.restore()
        previous, was_incomplete = self.handle, self.incomplete
        spool = spool_file()  # first, so that its descriptor is none that a stale handle had
        for stale in list(self._spools):
            if previous is None or stale.fileno() != previous.source:
                self._spools.remove(stale)
                stale.close()
        self._spools.append(spool)
        secrets = environment_secrets({**os.environ, **request.options.env})
        handle = RecordingHandle(request, spool.fileno(), secrets)
        if as_exec:  # until it has ended, log reads it, and takes no other companion's parameters
            call = Call("exec", request.args, ANSWER).stored()
            handle = handle._replace(request=with_options(request, params={}), call=call)
        self.handle, self.incomplete = handle, False
        job = record_as_exec if as_exec else record_live
        arguments = request, spool.fileno(), self._spool_limit, namespace
        recorder = Worker(job, *arguments, patience=self._patience, descriptors=[spool.fileno()])
        self._recorder = recorder
        self.started_at = time.monotonic()

        async def await_end() -> None:
            try:
                recorded: RecordingEnd = await recorder
            except Problem as problem:
                recorded = RecordingEnd(secrets, lost=problem)
            self._waiting = None
            self._abandon_recording()
            if recorded.refusal:
                self.handle, self.incomplete = previous, was_incomplete
            elif self.handle:
                self.handle = self.handle._replace(secrets=recorded.secrets)
                if recorded.as_exec:
                    read_as, call = recorded.as_exec
                    self.handle = self.handle._replace(request=read_as, call=call)
                self.incomplete = recorded.beyond_spool is not None
            on_end(recorded)

        self._waiting = asyncio.create_task(await_end())

    def stop(self) -> None:
        """End the command, keeping what has arrived."""
        if self._recorder:
            self._recorder.cancel()

    async def run_job(self, job: Callable[..., Any], *args: Any, spool: int | None = None) -> Any:
        """`job(channel, handle, *args)` in a worker, once the run has ended. Raises Problem."""
        await self._until_ended()
        handle = self.require_handle()
        if self.incomplete:
            raise Problem("The recording is incomplete. Narrow the command.")
        inherited = handle.descriptors if spool is None else [*handle.descriptors, spool]
        with Worker(job, handle, *args, patience=self._patience, descriptors=inherited) as worker:
            return await worker

    async def alter(self, job: Callable[..., Altered], *args: Any) -> None:
        """Put in a changed copy of the recording, until `restore`."""
        await self._until_ended()
        self._spools.append(spool := spool_file())
        descriptor, source = spool.fileno(), self.handle and self.handle.source
        altered = await self.run_job(job, *args, descriptor, spool=descriptor)
        if self.handle is None or self.handle.source != source:
            raise Problem("The recording was replaced in the meantime.")
        self._unaltered = self._unaltered or self.handle
        self.alterations.append(altered.label)
        self.handle = self.handle._replace(request=altered.request, source=descriptor)

    def restore(self) -> None:
        if self._unaltered and self.handle:
            self.handle = self.handle._replace(source=self._unaltered.source)
        self._unaltered, self.alterations = None, []

    def close(self) -> None:
        self._abandon_recording()
        for spool in self._spools:
            spool.close()

    async def _until_ended(self) -> None:
        while self._waiting:
            await asyncio.wait([self._waiting])

    def _abandon_recording(self) -> None:
        if self._waiting:
            self._waiting.cancel()
        if self._recorder:
            self._recorder.close()
        self._recorder = self._waiting = self.started_at = None
