"""Finds the lines of any output that are most worth reading: after a failure, its cause.

`sieve` keeps the lines that could matter, `signs` reads each, `ranking` orders them, `needed` says
which are enough to act on, and `finder` is the public face of them all.
"""

import re
from functools import cache

# The name of a file in a folder of its own is seldom random, so it stays.
_TEMPORARY_PATH = (
    r"(?:(?<![\w.])(?:/private)?(?:(?:/var)?/tmp|/var/folders)|\\Te?mp)[/\\]"
    r"(?:[\w.@+/\\-]+[/\\](?!\.?tmp)(?=[\w-]++\.[a-z])|[\w.@+/\\-]+)"
)
_TIME = r"\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.,_]+)?|\d\d?:\d\d:\d\d(?:[.,]\d+)?"
_DURATION = r"(?:\d++(?:\.\d++)? ?(?:[nµμum]?s|sec(?:ond)?s?|m(?:in(?:ute)?s?)?|h)(?![A-Za-z_]))+"
# After the name of a file: `:3:1`, `(3,1):`, `:[3,1]`. The first also takes a port.
_PLACE = r"(?<=[\w)]:)\d++(?::\d++)?(?!\w|\.\d)|(?<=\w\()\d+(?:,\d+)?(?=\) ?:)|(?<=:\[)\d+,\d+"
_NAMES = r"[Ll]ine|[Cc]olumn|pid|PID|goroutine|port|duration_ms|duration_ms:|not ok"
_NAMED = "|".join(rf"(?<=\b{name} )" for name in _NAMES.split("|"))
_NUMBER = (
    rf"(?=\d)\b(?:0x[\dA-Fa-f]{{5,}}|(?<=\+)0x\w+|{_TIME}|{_DURATION}|{_PLACE}"
    rf"|(?<= )(?:{_NAMED})\d[\d.]*|(?<=' \()\d+(?=\) panicked))"
)
# A pattern is tried only on a line that holds its hint, since each is slow.
_WHAT_VARIES = (
    ("mp", _TEMPORARY_PATH),
    ("/var/folders", _TEMPORARY_PATH),
    ("@", r"(?<=\w@)[\da-f]{5,}\b"),
    ("-", r"\b[\da-f]{8}-[\da-f-]{27}"),
    ("", r"^[\s>]*+(?:\d+(?::\d+ | +\||\) )|==\d+==)"),
    ("", _NUMBER),
)
_pattern = cache(re.compile)


def likeness(text: str) -> str:
    """The line without what changes from run to run, so that it can be known again.

    That is a line number, a duration, an address, a timestamp, a temporary path, a process id, a
    failure's place in a list, and the width of a gap. Other numbers stay, as they may be values.
    """
    for hint, pattern in _WHAT_VARIES:
        if hint in text:
            text = _pattern(pattern).sub("#", text)
    return " ".join(text.split())
