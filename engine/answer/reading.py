"""Decides who reads which lines of a recording, and has them read.

Invariants: no line is both a companion's and `log`'s; and a companion that has nothing true to say
gives way to `log`, with a notice if the fault was its own.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from engine.answer.call import Call
from engine.answer.comparison import digest
from engine.answer.findings import first_line_of
from engine.answer.parts import (
    Part,
    Plan,
    Share,
    plan_of,
    read_part,
    shares_of,
    sightings_in,
    without_echoes,
)
from engine.answer.recognition import MOST_SIGHTINGS, split_prefix
from engine.answer.skim import Skim
from engine.authoring.companion import Block
from engine.causes import likeness
from engine.causes.candidate import RankedLine
from engine.causes.finder import CauseFinder
from engine.envelope.excerpt import is_excerpt
from engine.execution.events import Chunk, How
from engine.execution.request import Request
from engine.recording.recording import Recording
from engine.result import codes
from engine.result.clipping import clip
from engine.result.limits import MAX_ITEMS
from engine.routing import FALLBACK

_REASON_BYTES = 200
_COMPARED_MESSAGES = 200
_MOST_ERRORS_OF_TESTS = 2000
_LAST_WORDS = 3  # lines
_SHORTEST_MESSAGE, _LONGEST_MESSAGE = 8, 100  # characters that tell a line to be a finding's


class ReadOutput:
    """Making one reads the recording, whose events `skim` has been given already."""

    parts: list[Part]  # of the companions that have something true to say
    lines: list[RankedLine]  # those that `log` holds
    unexplained: list[RankedLine]  # those of them that no companion stands for
    errors: list[tuple[int, str]]  # the numbers and texts of the unexplained error lines
    are_all_errors: bool
    errors_of_tests: list[str]  # the first error lines that a test runner's findings stand for
    lead: str | None  # the first real diagnostic
    line_count: int

    def __init__(
        self,
        request: Request,
        recording: Recording,
        call: Call,
        skim: Skim,
        on_output: Callable[[Block], None] | None,
    ) -> None:
        self.call, self.skim, self.options, self.ending = call, skim, request.options, skim.ending
        self.ran_out = self.ending.how is How.EXITED  # it was not stopped
        self.succeeded = self.ran_out and self.ending.exit_code == 0
        self.failed = not self.ran_out or bool(self.ending.exit_code)  # neither, with no exit code
        self.is_listing = CauseFinder.is_listing(call.command or request.args)
        self.was_refused = False  # the command's own companion says that it prints no report
        self.notices: list[str] = []
        self.failure = ""  # the first of the notices that blames a companion
        self._recording, self._size = recording, skim.size
        # Skipping, the filter and the map apply to the whole answer, and not to its parts.
        most = (self.options.max_items or MAX_ITEMS.highest) + self.options.skip
        unrefined = self.options._replace(max_items=most, skip=0, filter=None, map=None)

        parts = without_echoes(self._read(request._replace(options=unrefined), on_output))
        self.parts = list(self._usable(parts))
        self.shares = tuple(part.share for part in parts if part.is_broken or part in self.parts)
        self.unexplained = self._unexplained() if self.parts else self.lines
        self.errors_of_tests = []
        if self.parts:
            left = {line.number for line in self.unexplained if line.is_needed}
            if any(part.reports_tests for part in self.parts):
                taken = (text for number, text in self.errors if number not in left)
                self.errors_of_tests = list(islice(taken, _MOST_ERRORS_OF_TESTS))
            self.errors = [each for each in self.errors if each[0] in left]
            self.are_all_errors = True

    @property
    def is_explained(self) -> bool:
        """Whether a companion says why the command failed. A linter may fail for its warnings."""
        return any(
            part.shows_a_failure
            or (part.share.knows_exit and part.is_complete and part.lists_something)
            for part in self.parts
        )

    def _read(self, request: Request, on_output: Callable[[Block], None] | None) -> list[Part]:
        if self._changes_form(request):
            part = self._read_for_people(request, on_output)
            self._rank_lines(is_build=True)
            return [part]
        shares = self._shares(request)
        self._rank_lines(is_build=self.call.is_build or bool(shares))
        numbers = [line.number for line in self.lines]
        parts = [read_part(share, self._recording, self._size, numbers) for share in shares]
        if len(parts) == 1 and self._is_a_copy_of_log(parts[0], request):
            return self._read(request.with_companion(FALLBACK), on_output)
        return parts

    def _changes_form(self, request: Request) -> bool:
        if request.companion == FALLBACK or self.call.through == "exec":
            return request.companion != FALLBACK and self.call.changes_form
        return isinstance(plan := plan_of(request), Plan) and plan.launch.changes_form

    def _read_for_people(self, request: Request, on_output: Callable[[Block], None] | None) -> Part:
        """The tool printed a form for machines, so the output is what its companion gives."""
        for_people = Skim([self.ending])

        def take(block: Block) -> None:
            for_people.feed(Chunk(block.stream, block.data))
            if on_output:
                on_output(block)

        part = read_part(Share(request, True, True), self._recording, self._size, (), take)
        if not part.was_lost:
            self.skim = for_people
        return part

    def _shares(self, request: Request) -> list[Share]:
        is_named = request.companion != FALLBACK
        # After a signal, the answer is due at once.
        if self.ending.how not in (How.EXITED, How.TIMED_OUT):
            return []
        if self.call.is_own or (is_named and self.call.through != "exec"):
            return [Share(request, True, True)] * is_named
        sightings = []
        if self._size and not self.is_listing:
            named, folder = str(request.companion), request.options.cwd or "."
            sightings = sightings_in(self._recording, named, folder, self._size, self._blame)
        if len(sightings) == MOST_SIGHTINGS:
            self.notices.append(f"Only the first {MOST_SIGHTINGS} tools were read.")
        is_sighted = any(each.companion == request.companion for each in sightings)
        return shares_of(request, is_named and (self.call.is_routed or not is_sighted), sightings)

    def _rank_lines(self, is_build: bool) -> None:
        finder, usual, met = self.skim.finder(), set(self.call.usual), set()

        def is_usual(text: str) -> bool:
            if (key := digest(likeness(text))) in usual:
                met.add(key)
            return key in usual

        excerpt = finder.excerpt(
            self.ending.exit_code or (None if not self.succeeded else 0),
            self.is_listing,
            is_usual if usual else None,
            succeeded_build=is_build and self.succeeded and not self.is_listing,
        )
        self.lines, self.lead, self.line_count = excerpt.lines, excerpt.lead, finder.line_count
        self.is_a_job = finder.is_a_job()
        errors = finder.error_lines() if self.failed and not self.is_listing else []
        self.are_all_errors = errors is not None
        self.errors = [each for each in errors or () if not (usual and is_usual(each[1]))]
        self.call = self.call._replace(usual=tuple(sorted(met)))  # the others changed nothing

    def _is_a_copy_of_log(self, part: Part, request: Request) -> bool:
        """Whether it chose the very lines that `log` does. Then it answers as `log` does."""
        if not part.share.is_direct or not is_excerpt(data := part.result.data):
            return False
        excerpt = self.skim.finder().excerpt(self.ending.exit_code, self.is_listing)
        chosen = excerpt.best(request.options.max_items or 0)
        return [line[:2] for line in chosen] == [(i["Line"], i["Text"]) for i in data["Items"]]

    def _usable(self, parts: Sequence[Part]) -> Iterator[Part]:
        for part in parts:
            name, error = part.name, part.result.error or {}
            if part.is_broken:
                why = clip(str(error.get("Message")).partition("\n")[0], _REASON_BYTES)
                if error["Code"] == codes.TIMEOUT:  # its advice names a flag that `exec` lacks
                    why = why.partition(". ")[0].removesuffix(".") + "."
                self._blame(
                    f"The companion {name} gave {error['Code']}, so log reads its lines. {why}"
                )
            elif error.get("Code") == codes.UNSUPPORTED:
                self.was_refused |= part.share.is_direct
            elif part.findings and not part.lists_something:
                # A compiler that said nothing is no news, unless that is all that there is to say.
                is_news = part.share.recognized_lines or (len(parts) == 1 and not self.failed)
                if part.is_complete and is_news:
                    yield part
                elif self._failed_beside_another(part, parts):
                    # The message ends in the name of a program, which need not be the one that ran.
                    why = re.sub(r" \S+ failed\.$", "", str(error["Message"]).partition("\n")[0])
                    self.notices.append(f"{name}: {clip(why, _REASON_BYTES)}")
            elif part.findings or part.is_complete:
                yield part
            else:
                self.notices.append(
                    f"The command failed in a way that {name} does not count, so this is its log."
                )

    def _blame(self, notice: str) -> None:
        self.notices.append(notice)
        self.failure = self.failure or notice

    def _failed_beside_another(self, part: Part, parts: Sequence[Part]) -> bool:
        """Another tool's findings then explain the exit, so `log` may not show this one's cause."""
        has_failed = (part.result.error or {}).get("Code") == codes.NATIVE_FAILED
        is_beside = any(other.shows_a_failure for other in parts if other is not part)
        return has_failed and not part.share.knows_exit and is_beside

    def _unexplained(self) -> list[RankedLine]:
        """A companion stands for the lines that it took as its own, and for any that it quotes."""
        explained: set[int] = set()
        quoted: set[str] = set()
        messages: dict[str, None] = {}
        for part in self.parts:
            # One that was cut short may have been given the cause, and not have got to say it.
            has_unlisted = part.reports_tests and part.result.data.get("Failed")
            if part.shows_a_failure or (part.is_complete and not has_unlisted):
                explained |= part.explained
            texts = strings_in(part.result.data)
            quoted.update(line.strip() for text in texts for line in text.split("\n"))
            for finding in part.findings.each[:_COMPARED_MESSAGES] if part.findings else ():
                if len(message := first_line_of(finding.item)) >= _SHORTEST_MESSAGE:
                    messages[message[:_LONGEST_MESSAGE]] = None
        quoted.discard("")
        if not self.ran_out:  # its last words may name the step that hung
            explained -= {self.line_count - back for back in range(_LAST_WORDS)}
        return [
            line
            for line in self.lines
            if line.number not in explained
            and split_prefix(line.text)[1].strip() not in quoted
            and not (line.is_needed and any(map(line.text.__contains__, messages)))
        ]


def strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for member in data.values() if isinstance(data, dict) else data:
            yield from strings_in(member)
