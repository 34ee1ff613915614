"""Tells which messages say the same thing about different names and values."""

import re

_COMPARED_CHARACTERS = 300

# Quoted text, what stands in brackets, and a word from its first digit on. Each choice starts
# with one literal character, which lets `re` skip to the next of those, several times as fast.
_PARTICULARS = re.compile(
    r"""'(?<!\w')[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|\[[^][]*\]|\{[^{}]*\}|"""
    + "|".join(rf"{digit}[\w.]*" for digit in range(10))
)


def wording(message: str) -> str:
    """The first line without its particulars: `'x' undeclared` and `'y' undeclared` share one."""
    return _PARTICULARS.sub("…", message[:_COMPARED_CHARACTERS].partition("\n")[0])


def kind_of_diagnostic(message: str) -> str:
    """Its wording, less a bare name at the end, as in Go's `undefined: total`."""
    start, _, end = message.rpartition(": ")
    return wording(start if start and " " not in end else message)
