"""The files that ripgrep would search or, given -l and a pattern, those in which it matches."""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Companion, Preview, Record, Unsupported, counted, flags_in

# Flags that only change how results are shown are left out; those that ask for something else
# are refused. The word after a flag that takes a value is never read as a flag.
SHOWING = re.compile(
    r"-[ABCcpq]|--((after-|before-)?context|color|count(-matches)?|heading|json|passthr(u|ough)"
    r"|pretty|quiet|stats|.*-separator)"
)
COUNTING = ("-c", "--count", "--count-matches", "--stats")  # the answer says that it lacks these
SEARCHING = ("-l", "--files-with-matches", "--files-without-match")
REFUSED = re.compile(r"-[Vh]|--(generate|help|(pcre2-)?version|type-list)")
BUNDLE = r"-[^-ABCEMTdefgjmrt][^-]"  # such as -in
TAKES_VALUE = (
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
        for flag, _, words in flags_in(args, TAKES_VALUE, BUNDLE):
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
        files = counted(self.files.total, "file")
        if not data["Complete"]:
            return f"{files} seen; the total is unknown."
        ignored = ", ".join(dict.fromkeys(self.ignored))
        return f"{files}. Ignored: {ignored}." if ignored else f"{files}."
