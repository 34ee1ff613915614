"""Finds the secrets among the words of a command line, and redacts them."""

from collections.abc import Collection, Sequence

from engine.redaction.known import SHORTEST
from engine.redaction.names import is_secret_name
from engine.redaction.patterns import patterned_secrets
from engine.redaction.secrets import Search
from engine.redaction.spans import REDACTED
from engine.redaction.stream import redacted_word


def redacted_arguments(args: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """An argument has no quotes to show where a secret ends: it runs to the end of the word."""
    clean = []
    flagged = _flagged_secrets(args)
    for index, (before, word) in enumerate(zip(("", *args), args, strict=False)):
        name, equals, value = word.partition("=")
        awaits_value = before.startswith("-") and "=" not in before
        if awaits_value and is_secret_name(before) and not word.startswith("-"):
            clean.append(REDACTED)
        elif value and " " not in name and is_secret_name(name):
            clean.append(redacted_word(name, known) + equals + REDACTED)
        elif index in flagged:
            clean.append(redacted_word(word[: flagged[index]], known) + REDACTED)
        else:
            clean.append(redacted_word(word, known))
    return tuple(clean)


def argument_secrets(args: Sequence[str]) -> frozenset[str]:
    """The values that a command line gives away as secret, as `env DB_PASSWORD=… sh` does."""
    found = {word[start:end] for word in args for start, end in Search().within_lines(word)}
    for word, clean in zip(args, redacted_arguments(args, ()), strict=True):
        if clean.endswith(REDACTED) and word.startswith(kept := clean.removesuffix(REDACTED)):
            found.add(word[len(kept) :])
    return frozenset(value for value in found if len(value) >= SHORTEST)


def _flagged_secrets(args: Sequence[str]) -> dict[int, int]:
    """Where a secret starts in each word that takes the words before it to see: `curl -u a:…`."""
    in_line = sorted(patterned_secrets(" ".join(args)), reverse=True)
    starts: dict[int, int] = {}
    offset = 0
    for index, word in enumerate(args):
        alone = {start for start, _ in patterned_secrets(word)} if in_line else set()
        while in_line and in_line[-1][0] < offset + len(word):
            if (start := in_line.pop()[0] - offset) not in alone:
                starts.setdefault(index, max(start, 0))
        offset += len(word) + 1
    return starts
