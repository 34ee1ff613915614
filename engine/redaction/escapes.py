"""Removes terminal escape sequences, in linear time. Nothing that starts one is left."""

import re

_CONTROL = r"[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
_STRING = r"[^\x07\x1b\x9c\x9d\n\0]*+(?:\x07|\x1b\\|\x9c)"  # titles and links
# The last choice takes the short ones, and the start of any that was cut off.
_AFTER_ESC = rf"\x1b(?:\[{_CONTROL}|[\]PX^_]{_STRING}|[ -/]*+[0-~]?)"
_ANY = rf"{_AFTER_ESC}|\x9b(?:{_CONTROL})?|\x9d(?:{_STRING})?"


def strip_escapes(text: str) -> str:
    if "\x9b" in text or "\x9d" in text:
        return re.sub(_ANY, "", text)
    # With one first character to look for, `re` is several times as fast.
    return re.sub(_AFTER_ESC, "", text) if "\x1b" in text else text
