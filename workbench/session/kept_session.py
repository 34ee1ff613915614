"""A session on a kept run, which also knows what the agent was told.

Invariant: the envelope is compared with the agent's at the agent's own format and budget, wherever
the slider stands.
"""

from contextlib import suppress
from typing import Any

from engine.envelope.pin import Pin
from engine.execution.watchdog import DEFAULT_PATIENCE
from engine.fixtures.difference import Difference, differences
from engine.fixtures.origin import Origin
from engine.recording.kept_run import WHOLE
from engine.recording.replaying import Replayable, replayable
from engine.result.errors import InvalidRequest
from workbench.session.session import Session
from workbench.workers.messages import RecordingHandle, Shown


class KeptSession(Session):
    def __init__(
        self, found: Replayable, pin: Pin | None = None, patience: float = DEFAULT_PATIENCE
    ) -> None:
        super().__init__(found.run.request, pin or found.pin, patience)
        self.found = found
        self.origin = Origin.of_kept_run(found)
        self.title = f"run {found.kept.id} · {found.kept.command}"
        self.recording.handle = _handle(found)
        self.fitting.run_id = found.kept.id
        self._told = _told(found)
        self._compared: tuple[Shown | None, list[Difference]] = None, []

    @property
    def against_told(self) -> list[Difference] | None:
        """How the envelope differs from the agent's. None while either of them is lacking."""
        if self._told is None or self.final is None or self.has_run:
            return None
        if self._compared[0] is not self.final:
            envelope = self.fitting.fitted(self.final, self.found.pin)
            self._compared = self.final, differences(self._told, envelope.document)
        return self._compared[1]

    def try_companion(self, companion: str) -> None:
        """On the same recording. Raises InvalidRequest."""
        self.found = replayable(self.found.kept, companion)
        self.replace_recording(_handle(self.found))


def _handle(found: Replayable) -> RecordingHandle:
    return RecordingHandle(found.run.request, tuple(found.run.recordings))


def _told(found: Replayable) -> Any:
    """The document of the agent's envelope. None if it got none."""
    if found.kept.shown != WHOLE:
        with suppress(InvalidRequest, ValueError):
            answer = found.kept.answer()
            return found.pin.read_back(answer.encode()) if answer else None
    return None
