"""The cause finder's public face: lines go in, and a ranked excerpt comes out."""

import re
from collections.abc import Callable, Sequence
from itertools import dropwhile
from typing import TYPE_CHECKING

from engine.causes import signs
from engine.causes.printed import as_printed, last_frame, shortened
from engine.causes.sieve import Sieve

if TYPE_CHECKING:
    from engine.causes.ranking import Excerpt

_READERS = {
    *("cat", "head", "tail", "nl", "sed", "awk", "cut", "sort", "uniq", "jq", "diff"),
    *("grep", "egrep", "rg", "ls", "find", "fd", "tree"),
    *("less", "more", "bat", "tac", "zcat", "bzcat", "xzcat", "zgrep", "yq"),
}
_GIT_READERS = {"diff", "show", "log", "blame", "grep", "status", "ls-files", "ls-tree"}
_WRAPPERS = {"env", "timeout", "sudo", "nice", "command"}
_PROBLEMS = (*signs.ERRORS, signs.SUSPECT, signs.CLOSING)
# Of GitHub Actions and Azure Pipelines, GitLab, Jenkins and Travis CI.
_STEP_MARKS = (b"##[group]", b"##[section]", b"section_start:", b"[Pipeline] ", b"travis_fold:")
_ERROR_LINE = 300  # characters


def role_of(raw: bytes) -> str:
    """The role that a line has by its own words, so never "detail"."""
    return signs.ROLES.get(signs.sign_of(as_printed(raw)), "other")


def _is_a_setting(word: str) -> bool:
    """A wrapper's own word: a flag, a variable or a duration."""
    return bool(re.match(r"[-\d]|\w+=", word))


class CauseFinder:
    """Reads any amount of output in bounded memory, and says which lines are most worth reading.

    Give it the output with `feed`, and then call `excerpt`.
    """

    def __init__(self) -> None:
        self._sieve = Sieve()

    @property
    def line_count(self) -> int:
        """The number of lines that it was fed."""
        return self._sieve.line_count

    def feed(self, data: bytes, stream: str = "stdout") -> None:
        """Take whole lines, each ending in LF, as `Block.data` has them."""
        self._sieve.feed(data, stream)

    def excerpt(
        self,
        exit_code: int | None,
        listing: bool = False,
        is_usual: Callable[[str], bool] | None = None,
        *,
        succeeded_build: bool = False,
    ) -> "Excerpt":
        """Rank the lines, once the output has ended.

        `exit_code` is None if it is not known: then the command is taken to have failed if it
        printed an error. A `listing` is text that was asked for, as from `cat` or `git diff`, in
        which a word such as "error" is no cause, whatever the exit code. `is_usual` says of a
        line's text whether a successful run printed it too: after a failure, it ranks lowest.

        All lines are needed, unless the cause of a failure was found or `succeeded_build` is set.
        Then only the totals, the kinds of warning and the last lines are, in about 700 bytes.
        """
        from engine.causes.ranking import excerpt_of  # `lines` uses only the static methods

        return excerpt_of(self._sieve, exit_code, listing, is_usual, succeeded_build)

    def is_a_job(self) -> bool:
        """Whether the output, which has ended, is the log of a CI job, by its runner's marks."""
        self._sieve.kept()
        return any(mark in self._sieve.start for mark in _STEP_MARKS)

    def error_lines(self) -> list[tuple[int, str]] | None:
        """The number and the text, in 300 characters, of each line that is an error by its words.

        None past 50,000 errors, or if too many lines of different forms might have been one.
        """
        errors = self._sieve.errors()
        if errors is None:
            return None
        return [(number, shortened(errors[number], _ERROR_LINE)) for number in sorted(errors)]

    @staticmethod
    def is_listing(words: Sequence[str]) -> bool:
        """Whether this command prints text that was asked for, as `cat` and `git diff` do."""
        program = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe") if words else ""
        if program in _WRAPPERS:
            return CauseFinder.is_listing(list(dropwhile(_is_a_setting, words[1:])))
        if program in ("sh", "bash", "zsh") and len(words) == 3 and words[1] in ("-c", "-lc"):
            commands = (command.split() for command in re.split(r"&&|\|\|?|;|\n", words[2]))
            printing = [each for each in commands if each and each[0] not in ("cd", "echo")]
            return bool(printing) and all(map(CauseFinder.is_listing, printing))
        return program in _READERS or (program == "git" and not _GIT_READERS.isdisjoint(words[1:6]))

    @staticmethod
    def problems_in(data: bytes) -> list[str]:
        """Those of these LF-ended lines that tell of an error, in order and decoded."""
        lower, spans = data.lower(), set()
        for hint in map(str.encode, signs.STRONG_HINTS):
            end = len(lower)
            while (found := lower.rfind(hint, 0, end)) >= 0:
                end = lower.rfind(b"\n", 0, found) + 1
                spans.add((end, lower.index(b"\n", found)))
        lines = (data[start:end] for start, end in sorted(spans))
        return [last_frame(raw) for raw in lines if signs.sign_of(as_printed(raw)) in _PROBLEMS]

    @staticmethod
    def decode(raw: bytes) -> str:
        """The text of one line. Of frames that were drawn over each other, the last."""
        return last_frame(raw)

    @staticmethod
    def shorten(text: str, most: int) -> str:
        """At most `most` characters of a line: its start, any sign of an error, and its end."""
        return shortened(text, most)
