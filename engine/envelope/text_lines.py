"""The two kinds of line in a text envelope: our own, which start with [wb], and the command's.

Invariant: no outside text can start a line with [wb], whatever its reader takes for a line's end.
"""

import re

from engine.result.codes import TEXT_PREFIX

# Every control character but the tab, and the two separators that Unicode adds.
_CONTROLS = {
    **{point: f"\\x{point:02x}" for point in (*range(9), *range(11, 32), 0x7F)},
    **{point: f"\\u{point:04x}" for point in (*range(0x80, 0xA0), 0x2028, 0x2029)},
    ord("\n"): "\\n",
    ord("\r"): "\\r",
}
# These take no room, so a [wb] that follows them still seems to start its line.
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\ufeff"
_LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"


def own_line(text: str) -> str:
    return f"{TEXT_PREFIX} {_one_line(text)}"


def is_own_line(line: str) -> bool:
    return line.startswith(TEXT_PREFIX)


def outside_line(text: str) -> str:
    """One line that shows the command's text, or a companion's."""
    line = _one_line(text)
    return "\\" + line if line.lstrip(_INVISIBLE).startswith(TEXT_PREFIX) else line


def split_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def escape_output(output: bytes) -> bytes:
    """Whole output, unchanged but for a backslash in front of each line that starts with [wb]."""
    if TEXT_PREFIX.encode() not in output:
        return output
    forged = f"(?<![^{_LINE_ENDS}])(?=[{_INVISIBLE}]*+{re.escape(TEXT_PREFIX)})"
    text = re.sub(forged, r"\\", output.decode("utf-8", "surrogateescape"))
    return text.encode("utf-8", "surrogateescape")


def _one_line(text: str) -> str:
    return text if text.isprintable() else text.translate(_CONTROLS)
