"""Tells which messages say the same thing about different names and values."""

import re
from functools import lru_cache

_COMPARED_CHARACTERS = 300
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)  # bytes translate several times as fast as text

# Quoted text, what stands in brackets, and a word from its first digit on. Each choice starts
# with one literal character, which lets `re` skip to the next of those, several times as fast.
_PARTICULARS = re.compile(
    r"""'(?<!\w')[^']*'|"[^"]*"|`[^`]*`|‘[^’]*’|\[[^][]*\]|\{[^{}]*\}|0[\w.]*"""
    r"|: ?<[^<>]*>"  # JUnit's `expected: <a>`
)


def wording(message: str) -> str:
    """The first line without its particulars: `'x' undeclared` and `'y' undeclared` share one."""
    start = message[:_COMPARED_CHARACTERS].encode("utf-8", "surrogatepass")
    return _without_particulars(start.translate(_ZEROS))


@lru_cache(maxsize=256)  # where there are very many messages, most differ only in their numbers
def _without_particulars(start: bytes) -> str:
    text = start.decode("utf-8", "surrogatepass").partition("\n")[0]
    if "operator" in text:  # C++ quotes it like a name, yet a missing `<` is no missing `<<`
        text = re.sub(r"['‘](operator\W{1,3}?)['’]", r"\1", text)
    return _PARTICULARS.sub("…", text)


def kind_of_diagnostic(message: str) -> str:
    """Its wording, less a bare name at the end, as in Go's `undefined: total`."""
    start, _, end = message.rpartition(": ")
    return wording(start if start and " " not in end else message)
