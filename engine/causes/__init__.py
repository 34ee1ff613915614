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
_ADDRESS = r"0x[\dA-Fa-f]{5,}|(?<=\+)0x\w+|(?<=\w@)[\da-f]{5,}\b|[\da-f]{8}-[\da-f-]{27}"
_TIME = r"\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.,_]+)?|\d\d?:\d\d:\d\d(?:[.,]\d+)?"
_DURATION = r"(?:\d++(?:\.\d++)? ?(?:[nµμum]?s|sec(?:ond)?s?|m(?:in(?:ute)?s?)?|h)(?![A-Za-z_]))+"
# After the name of a file: `:3:1`, `(3,1):`, `:[3,1]`. The first also takes a port.
_PLACE = r"(?<=[\w)]:)\d++(?::\d++)?(?!\w|\.\d)|(?<=\w\()\d+(?:,\d+)?(?=\) ?:)|(?<=:\[)\d+,\d+"
_NAMED_NUMBER = r"(?:[Ll]ine|[Cc]olumn|pid|PID|goroutine|port|duration_ms:?|not ok) \d[\d.]*"
_NUMBER_IN_FRONT = r"^[\s>]*+(?:\d+(?::\d+ | +\||\) )|==\d+==)|(?<=' \()\d+(?=\) panicked)"
_WHAT_VARIES = (
    r"(?=[/\\\d]|\b[a-gClLnpP]|^)"  # where one may start, which spares trying them all elsewhere
    rf"(?:{_TEMPORARY_PATH}|{_NUMBER_IN_FRONT}"
    rf"|\b(?=\w)(?:{_ADDRESS}|{_TIME}|{_DURATION}|{_PLACE}|{_NAMED_NUMBER}))"
)
# Each of those holds one of these characters, and ends with the word after it at the latest.
_MAY_VARY = r"(?s).*[\d/\\@-]\S*+\s*+\S*+"
_pattern = cache(re.compile)


def likeness(text: str) -> str:
    """The line without what changes from run to run, so that it can be known again.

    That is a line number, a duration, an address, a timestamp, a temporary path, a process id, a
    failure's place in a list, and the width of a gap. Other numbers stay, as they may be values.
    """
    if start := _pattern(_MAY_VARY).match(text):
        text = _pattern(_WHAT_VARIES).sub("#", start[0]) + text[start.end() :]
    return " ".join(text.split())
