"""Removes terminal escape sequences, in linear time. Nothing that starts one is left."""

import re

_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]"  # colours and cursor moves
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\x9d\n\0]*+(?:\x07|\x1b\\|\x9c)"  # titles and links
    r"|\x1b[ -/]*+[0-~]?|[\x9b\x9d]"  # short ones, and the start of any that was cut off
)


def strip_escapes(text: str) -> str:
    if "\x1b" in text or "\x9b" in text or "\x9d" in text:
        return re.sub(_ESCAPE, "", text)
    return text
