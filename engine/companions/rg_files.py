"""The files that ripgrep would search or, given -l and a pattern, those in which it matches."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported

# Flags that only change how results are shown are left out; those that ask for something else
# are refused. The word after a flag that takes a value is never read as a flag.
SHOWING = re.compile(
    r"-[ABCcpq]|--((after-|before-)?context|color|count(-matches)?|heading|json|passthr(u|ough)"
    r"|pretty|quiet|stats|.*-separator)"
)
COUNTING = ("-c", "--count", "--count-matches", "--stats")  # the answer says that it lacks these
SEARCHING = ("-l", "--files-with-matches", "--files-without-match")
REFUSED = re.compile(r"-[Vh]|--(generate|help|(pcre2-)?version|type-list)")
TAKES_VALUE = re.compile(
    r"-[ABCEMTdefgjmrt]|--((after-|before-)?context|color|file|i?glob|ignore-file|pre|pre-glob"
    r"|regexp|replace|(context|field-context|field-match|path)-separator)"
)


class RgFiles(Companion):
    """Files that ripgrep would search; with -l PATTERN, those that match."""

    command = ("rg", "--no-config", "--null")
    success_codes = (0, 1)  # 1: there is no such file
    delimiter = "\0"

    def __init__(self) -> None:
        self.files = Preview()
        self.ignored: list[str] = []
        self.lists_misses = False
        self.blanks = 0  # records of nothing but line breaks, which an editor adds to a saved list

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        mode, kept = ["--files"], []
        for flag, words in flags(args):
            if REFUSED.fullmatch(flag):
                raise Unsupported(f"With {flag}, ripgrep lists no files. Use lines for that.")
            if flag in SEARCHING:
                mode, self.lists_misses = [], flag == "--files-without-match"
            if flag in COUNTING:
                self.ignored.append(flag)
                self.note("ArgumentIgnored")
            if not SHOWING.fullmatch(flag):
                kept += words
        return [*self.command, *mode, *kept]

    def on_record(self, record: Record) -> None:
        if not record.text.strip("\r\n"):
            self.blanks += 1
        elif self.files.full:
            self.files.skip()
        else:
            self.files.add({"Path": record.text})

    def parse(self, capture: Capture) -> object:
        # With --files-without-match, a binary file that is passed over gives exit code 0 too.
        promises_files = capture.exit_code == 0 and not self.lists_misses
        # A list saved without --null arrives as one record, and must not pass for one file.
        if self.files.total == 1 and any(re.search("[\r\n]", file["Path"]) for file in self.files):
            self.unrecognized("lines, where `rg --files --null` ends each name with a NUL")
        elif self.blanks and capture.exit_code is not None:
            self.unrecognized("a name of nothing but line breaks, which may or may not be a file")
        elif capture.complete and promises_files and not self.files.total:
            self.unrecognized("exit code 0 says that there are files, but none was printed")
        return {
            "FileCount": capture.exact(self.files.total),
            "ObservedFileCount": self.files.total,
            "Complete": capture.complete,
            "Items": self.files,
        }

    def summarize(self, data: Any) -> str:
        count = data["ObservedFileCount"]
        files = f"{count:,} file{'s' * (count != 1)}"
        if not data["Complete"]:
            return f"{files} seen; the total is unknown."
        ignored = ", ".join(dict.fromkeys(self.ignored))
        return f"{files}. Ignored: {ignored}." if ignored else f"{files}."


def flags(args: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each flag, out of its bundle, with the words that spell it. Other words have the flag ""."""
    words = list(args)
    while words:
        word = words.pop(0)
        if word == "--":
            yield "", [word, *words]
            return
        flag = word.partition("=")[0] if word.startswith("--") else word[:2]
        if len(word) < 2 or word[0] != "-":
            yield "", [word]
        elif TAKES_VALUE.fullmatch(flag):
            yield flag, [word, words.pop(0)] if word == flag and words else [word]
        elif flag[1] != "-" and word[2:3] not in ("", "-"):
            words.insert(0, f"-{word[2:]}")
            yield flag, [flag]
        else:
            yield flag, [word]
