"""What both shapes do alike: lines under a heading, the tool's other words, and why it failed.

Invariant: a run whose exit code says "failed" is complete only if a reported finding explains it.
"""

import re
from collections.abc import Collection, Hashable
from typing import Any, Self

from engine.authoring.companion import Block, Capture, Companion, Record
from engine.authoring.shapes.bounded_text import BoundedLines
from engine.result import codes
from engine.result.clipping import shorten_output
from engine.result.limits import MOST_FINDINGS
from engine.result.scope import current_scope, remarks_of

BRIEF_MESSAGE = 300  # characters, of a finding that no preview may hold
_OTHER_WORDS_CHARACTERS = 16_384
_MESSAGE_CHARACTERS = 2000
_KILLED = range(129, 193)  # by a signal, so the output does not say why


class Shape(Companion):
    """The state is made in `__new__`, so an author's `__init__` needs no `super()` call."""

    success_codes: Collection[int] = (0, 1)
    streams: Collection[str] = ("stdout", "stderr")
    short_form: bool = True
    # The tool looks only at what has changed, so a warning that it does not repeat is not gone.
    is_incremental: bool = False
    why_failed: str = ""  # the cause, once the command is known to have failed
    stopped_early: str = ""  # why the tool did not get through all that it was given

    # For each stream with an open heading: where its lines go, or None if they are not wanted.
    _gathering: dict[str, BoundedLines | None]
    # The lines of stdout that are part of no finding; the engine keeps the tail of stderr. In a
    # private slot, so that the debugger does not mark each such line as one that changed the state.
    __slots__ = ("__other_words",)
    __other_words: BoundedLines

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls, *args, **keywords)
        self._gathering = {}
        self.__other_words = BoundedLines(room=_OTHER_WORDS_CHARACTERS)
        return self

    def gather(self, record: Record) -> None:
        """Add a line to the finding whose heading is open on its stream. With none, as `other`."""
        if record.stream not in self._gathering:
            self.other(record)
            return
        if (lines := self._gathering[record.stream]) is not None:
            lines.add(record.plain)
        if self.changes_form:
            self._show_gathered(record)

    def other(self, record: Record) -> None:
        """Take a line that is part of no finding. It ends the open heading of its stream.

        Only such lines are searched for another cause, and only they may stand beside the findings.
        """
        if record.stream in self._gathering:
            self.end_heading(record)
        if (other_lines := remarks_of(self).other_lines) is not None:
            other_lines.append(record.text)
        if record.stream == "stdout":
            self.__other_words.add(record.text)
            if self.changes_form:
                self.for_people(record.text)

    def end_heading(self, record: Record | Block) -> None:
        """Gather no more lines under the heading that is open on this record's stream."""
        self._gathering.pop(record.stream, None)

    def stop_early(self, why: str) -> None:
        """Say that the tool left work undone, as after `--bail`. The Summary ends with `why`.

        The counts stay exact for what did run, but no finding of an earlier run is called gone.
        """
        self.stopped_early = self.stopped_early or why

    def explains_exit(self, exit_code: int) -> bool:
        """Whether what was reported is why the tool exited with this code, which is not 0."""
        raise NotImplementedError

    def command_failed(self, why: str) -> None:
        self.why_failed = self.why_failed or shorten_output(str(why), _MESSAGE_CHARACTERS)
        super().command_failed(why)

    def _show_gathered(self, record: Record) -> None:
        """For a shape that wrote its short form at the heading: pass on a line under it."""

    def _findings_for_an_answer(self) -> list[tuple[dict[str, Any], Hashable]] | None:
        """Where to note a finding. None unless an answer wants it, and has room for it."""
        findings = remarks_of(self).findings
        return findings if findings is not None and len(findings) <= MOST_FINDINGS else None

    def _wants_short_form(self) -> bool:
        """Most runs have no reader for it, and are spared the writing."""
        if not (self.changes_form and self.short_form):
            return False
        remarks = current_scope().remarks
        return remarks is None or remarks.for_people is not None

    def _conclude(self, capture: Capture, nothing_found: str) -> None:
        """End the open headings, and fail a run whose exit code nothing explains."""
        for stream in list(self._gathering):
            self.end_heading(Record(stream, ""))
        if capture.lines_end_in_cr and self.delimiter == "\n" and not capture.stdout:
            self.unrecognized("lines that end in CR alone. Save the output with LF")
        code = capture.exit_code
        if not code or self.why_failed or self.explains_exit(code):
            return
        if capture.complete:
            self.command_failed(self._cause(capture) or nothing_found)
        elif code not in self.success_codes and code not in _KILLED:  # failed, with no reason yet
            self.why_failed = self._cause(capture)

    def _cause(self, capture: Capture) -> str:
        """The first real diagnostic among the lines that were part of no finding."""
        from engine.causes.finder import CauseFinder  # few runs need it

        finder = CauseFinder()
        stdout = str(self.__other_words) or capture.stdout
        for stream, text in (("stdout", stdout), ("stderr", capture.stderr.rstrip())):
            if text:
                finder.feed(text.encode("utf-8", "surrogateescape") + b"\n", stream)
        lead = finder.excerpt(capture.exit_code).lead
        if lead and re.fullmatch(r"\S+ failed\W*", lead.strip()):  # says that it did, but not why
            lead = None
        return (lead or (capture.stderr.strip() or stdout).rpartition("\n")[2]).strip()

    def _finish(self, item: dict[str, Any]) -> None:
        """Turn an item's gathered lines into text, and report any cut in it."""
        if isinstance(detail := item["Detail"], BoundedLines):
            text = str(detail)
            item["Detail"] = text or None
            if detail.is_cut or " lines left out …" in text:  # as by `append_bounded`
                self.note(codes.FIELD_LIMIT)


def with_detail(heading: str, detail: str | None) -> str:
    """A finding in short form: its detail is indented under its heading."""
    detail = (detail or "").strip("\n").rstrip()
    return heading + "\n    " + detail.replace("\n", "\n    ") if detail else heading
