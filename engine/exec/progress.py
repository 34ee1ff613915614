"""One line now and then during a long run, so that nobody takes it for dead."""

import time
from collections.abc import Callable

from engine.authoring.companion import Block
from engine.envelope.text_lines import own_line, plural
from engine.redaction.secrets import Redactor
from engine.result.clipping import clip, escape_undecodable

_FIRST, _EVERY = 30, 60  # seconds
_LINE_BYTES = 160


class Progress:
    def __init__(
        self,
        tell: Callable[[str], None],
        run_id: Callable[[], str | None],
        secrets: frozenset[str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._tell = tell
        self._run_id = run_id
        self._secrets = secrets
        self._clock = clock
        self._started = clock()
        self._due = _FIRST
        self._lines = 0
        self._latest = b""

    def take(self, block: Block) -> None:
        self._lines += block.count
        if not block.data.isspace():
            self._latest = block.data

    def tick(self) -> None:
        if (elapsed := int(self._clock() - self._started)) < self._due:
            return
        self._due = elapsed + _EVERY - (elapsed - _FIRST) % _EVERY
        minutes, seconds = divmod(elapsed, 60)
        took = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
        words = f"Still running after {took}, {plural(self._lines, 'line')} so far"
        if run_id := self._run_id():
            words += f" (workbench show {run_id})"
        self._tell(own_line(f"{words}. Last: {self._last_line()}" if self._latest else f"{words}."))

    def _last_line(self) -> str:
        line = self._latest.rstrip().rpartition(b"\n")[2].rpartition(b"\r")[2]
        clean = Redactor(self._secrets).clean(line.decode("utf-8", "surrogateescape"))
        return clip(escape_undecodable(clean.strip()), _LINE_BYTES)
