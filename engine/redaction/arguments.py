"""Redacts the words of a command line, before they are stored."""

from collections.abc import Collection, Sequence

from engine.redaction.private_keys import REDACTED
from engine.redaction.secrets import is_secret_name
from engine.redaction.stream import redacted_word


def redacted_arguments(args: Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """An argument has no quotes to show where a secret ends: it runs to the end of the word."""
    clean = []
    for before, word in zip(("", *args), args, strict=False):
        name, equals, value = word.partition("=")
        awaits_value = before.startswith("-") and "=" not in before
        if awaits_value and is_secret_name(before) and not word.startswith("-"):
            clean.append(REDACTED)
        elif value and " " not in name and is_secret_name(name):
            clean.append(redacted_word(name, known) + equals + REDACTED)
        else:
            clean.append(redacted_word(word, known))
    return tuple(clean)
