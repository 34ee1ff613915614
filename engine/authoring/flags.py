"""Splits a command's arguments into flags, so that no value or path is taken for one."""

import re
from collections import deque
from collections.abc import Iterator, Sequence


def flags_in(
    args: Sequence[str], takes_value: str = "", bundle: str = ""
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the name and the value of each flag, and the words that spell it.

    `takes_value` is a pattern for the flags whose value may be the next word, and `bundle` one for
    the start of a word that holds several short flags. An operand has the name "". Last comes `--`,
    or git's `--end-of-options`, under the name "--" and with all the words after it.
    """
    words = deque(args)
    while words:
        word = words.popleft()
        if bundle and re.match(bundle, word):
            words.appendleft(f"-{word[2:]}")
            word = word[:2]
        if word in ("--", "--end-of-options"):
            yield "--", "", [word, *words]
            return
        if word == "-" or not word.startswith("-"):
            yield "", word, [word]
        elif words and re.fullmatch(takes_value, word):
            value = words.popleft()
            yield word, value, [word, value]
        else:
            name = word.partition("=")[0] if word.startswith("--") else word[:2]
            yield name, word.removeprefix(name).removeprefix("="), [word]
