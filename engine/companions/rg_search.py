r"""The lines that ripgrep matches, counted as `rg --count` counts them.

A match arrives as `path\0line\0text`. No path holds a NUL, so a record without one is never a
match: it is the start of a path that holds a line break. That text costs a fraction of `--json`.
A line of context has a dash in place of the second NUL.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

from engine import Block, Capture, Companion, Preview, Unsupported, counted, flags_in

NUL_SEPARATED = ("--null", r"--field-match-separator=\x00")
LONG_LINES_CUT = ("--max-columns=4096", "--max-columns-preview")  # or one would cost the count

# Flags that only change how matches are shown are left out; those that ask for something else
# are refused. The word after a flag that takes a value is never read as a flag.
SHOWING = re.compile(
    r"-[INbcopqr]|--(byte-offset|color|column|count|heading|json"
    r"|no-filename|no-line-number|no-max-columns-preview|only-matching|passthr(u|ough)|pretty"
    r"|quiet|replace|stats|vimgrep|.*-separator)"
)
# Those of them that ask for more than an item holds. The answer says that it lacks that.
ASKS_FOR_MORE = re.compile(
    r"-[bcor]|--(byte-offset|column|count|only-matching|passthr(u|ough)|replace|stats|vimgrep)"
)
SHORT_NAMES = {"--after-context": "-A", "--before-context": "-B", "--context": "-C"}
SHORT_NAMES |= {"--max-count": "-m", "--multiline": "-U"}
REFUSED = re.compile(
    r"-[Vhl]|--(count-matches|files.*|generate|help|null-data|(pcre2-)?version|type-list)"
)
BUNDLE = r"-[^-ABCEMTdefgjmrt][^-]"  # such as -in
TAKES_VALUE = (
    r"-[ABCEMTdefgjmrt]|--((after-|before-)?context|color|file|i?glob|ignore-file|max-count"
    r"|pre|pre-glob|regexp|replace|(context|field-context|field-match|path)-separator)"
)

# Saved output has ripgrep's own separators: a colon for a match, a dash for context.
LINE = re.compile(r"(?P<path>[^\0]*)\0(?P<line>[0-9]{1,20})(?P<separator>[\0:-])(?P<text>.*)")
BINARY = re.compile(r": (binary file matches|WARNING: stopped searching binary).* offset \d+\)$")
ALL_BUT_NUL_AND_LF = bytes(set(range(256)) - set(b"\0\n"))
LONGEST_PATH = 4096
MOST_CONTEXT = 1000  # lines on either side of a match; an envelope shows no longer list
AFTER_CR = re.compile(r"\r[^\0\r]+\0[0-9]+[:-]")


class RgSearch(Companion):
    """Lines that match a ripgrep search."""

    command = ("rg", "--no-config", "--with-filename", "--line-number")
    success_codes = (0, 1)  # 1: nothing matched

    def __init__(self) -> None:
        self.matches = Preview()
        self.held: list[str] = []  # records that the next match may show to be part of its path
        self.saved_place: tuple[str, str] | None = None  # the last match, in saved output only
        self.ignored: list[str] = []
        self.context: ContextLines | None = None

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        kept = [*self.command, *NUL_SEPARATED, *LONG_LINES_CUT]
        given: dict[str, int] = {}
        for flag, value, words in flags_in(args, TAKES_VALUE, BUNDLE):
            if (name := SHORT_NAMES.get(flag, flag)) in SHORT_NAMES.values():
                given[name] = int(value) if re.fullmatch("[0-9]{1,18}", value) else 0
            if ASKS_FOR_MORE.fullmatch(flag):
                self.ignored.append(flag)
                self.note("ArgumentIgnored")
            if REFUSED.fullmatch(flag):
                raise Unsupported(
                    f"With {flag}, ripgrep does not print matching lines. Leave it out, or use "
                    "rg-files for names of files and lines for anything else."
                )
            if not SHOWING.fullmatch(flag):
                kept += words
        if any(given.get(name) for name in ("-A", "-B", "-C")):
            most_matches = None if "-U" in given else given.get("-m")
            self.context = ContextLines(given.get("-A", given.get("-C", 0)), most_matches)
            kept.insert(len(self.command), "--no-context-separator")
        return kept

    def on_block(self, block: Block) -> None:
        only_counting = self.matches.full and not self.held and not self.saved_place
        if only_counting and not self.context and is_all_matches(block):
            self.matches.skip(block.count)
            return
        for record in block.texts():
            if found := LINE.match(record):
                self.on_line(found)
            elif BINARY.search(record):
                self.unrecognized(f"add --text to count the lines of a binary file: {record}")
            elif not block.clipped:
                self.held.append(record)
                if len(self.held) + sum(map(len, self.held)) > LONGEST_PATH:
                    self.disown(self.held)
                    self.held = []

    def on_line(self, found: re.Match[str]) -> None:
        path, line, separator, text = found.groups()
        held, self.held = self.held, []
        if separator == "\0" or self.context:
            path = "\n".join([*held, path])
        else:
            self.disown(held)
            if AFTER_CR.search(text):
                self.unrecognized("lines that end in CR alone. Save the output with LF")
            if separator == "-" or self.saved_place == (path, line):  # -o repeats a line
                return
            self.saved_place = path, line
        match = {"Path": path, "Line": int(line), "Text": text}
        is_shown = not self.matches.full
        if self.context and not self.context.counts_as_match(path, separator):
            is_shown = self.context.add(path, int(line), text) or is_shown
        else:
            self.matches.add(match)
            if self.context:
                self.context.surround(match, is_shown)
        if is_shown and text.endswith((" long line]", " more matches]")):
            self.note("FieldLimit")

    def disown(self, records: list[str]) -> None:
        for record in records:
            if record.strip() not in ("", "--"):
                self.unrecognized(f"not a match as `rg --null -n -H` prints it: {record}")

    def parse(self, capture: Capture) -> object:
        if capture.complete:  # else the last record may simply have been cut off
            self.disown(self.held)
        if self.context and self.context.was_cut:
            self.note("FieldLimit")
        if capture.complete and capture.exit_code == 0 and not self.matches.total:
            self.unrecognized("exit code 0 says that something matched, but no match was printed")
        return {
            "MatchLines": capture.exact(self.matches.total),
            "ObservedMatchLines": self.matches.total,
            "Complete": capture.complete,
            "Items": self.matches,
        }

    def summarize(self, data: Any) -> str:
        lines = counted(self.matches.total, "matching line")
        if not data["Complete"]:
            return f"{lines} seen; the total is unknown."
        ignored = ", ".join(dict.fromkeys(self.ignored))
        return f"{lines}. Ignored: {ignored}." if ignored else f"{lines}."


class ContextLines:
    """Gives each line of context to one match: the one before, if -A reaches it, else the next."""

    def __init__(self, after: int, most_matches: int | None) -> None:
        self.was_cut = False
        self.after = after
        self.most_matches = most_matches
        self.last: dict[str, Any] = {"Path": None}
        self.last_is_shown = False
        self.matches_in_file = 0
        self.before: deque[str] = deque(maxlen=MOST_CONTEXT + 1)

    def counts_as_match(self, path: str, separator: str) -> bool:
        """Past --max-count, ripgrep still marks a line of context that happens to match."""
        is_past_most = path == self.last["Path"] and self.matches_in_file == self.most_matches
        return separator != "-" and not is_past_most

    def add(self, path: str, line: int, text: str) -> bool:
        """Whether the line went to a match that is shown."""
        if path != self.last["Path"] or not 0 < line - self.last["Line"] <= self.after:
            self.before.append(text)
            return False
        if self.last_is_shown and line - self.last["Line"] > MOST_CONTEXT:
            self.was_cut = True
        elif self.last_is_shown:
            self.last.setdefault("After", []).append(text)
        return self.last_is_shown

    def surround(self, match: dict[str, Any], is_shown: bool) -> None:
        if is_shown and self.before:
            self.was_cut |= len(self.before) > MOST_CONTEXT
            match["Before"] = list(self.before)[-MOST_CONTEXT:]
        self.before.clear()
        self.matches_in_file = self.matches_in_file + 1 if match["Path"] == self.last["Path"] else 1
        self.last, self.last_is_shown = match, is_shown


def is_all_matches(block: Block) -> bool:
    return block.data.translate(None, ALL_BUT_NUL_AND_LF) == b"\0\0\n" * block.count
