"""Tells which messages say the same thing about different names and values."""

import re

_COMPARED_CHARACTERS = 300

# Quoted text, what stands in brackets, and any word that holds a digit.
_PARTICULARS = re.compile(
    r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|\[[^][]*\]|\{[^{}]*\}|\d[\w.]*"""
)


def wording(message: str) -> str:
    """The first line without its particulars: `'x' undeclared` and `'y' undeclared` share one."""
    return _PARTICULARS.sub("…", message[:_COMPARED_CHARACTERS].partition("\n")[0])
