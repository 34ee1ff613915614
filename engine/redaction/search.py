"""Every secret that one line gives away: by its form, by its name, or by being known.

Invariants: no secret crosses a line break or a NUL, so a stream can be searched line by line; and
time is linear, since every repeat is possessive or bounded, or stops where the next match begins.
"""

from collections.abc import Collection, Iterator

from engine.redaction.named_values import named_secrets
from engine.redaction.patterns import patterned_secrets
from engine.redaction.spans import REDACTED, Span, holds, merged, replaced


def find_secrets(text: str, known: Collection[str]) -> list[Span]:
    """In order and apart. What has been redacted already is not found again."""
    spans = [*patterned_secrets(text), *named_secrets(text)]
    for secret in known:
        if secret not in REDACTED and holds(text, secret):
            spans += _occurrences(text, secret)
    if not spans:
        return []
    # A secret that overlaps an earlier replacement takes all of it.
    spans = merged([*spans, *_occurrences(text, REDACTED)])
    return [(start, end) for start, end in spans if text[start:end] != REDACTED]


def without_secrets(text: str, known: Collection[str]) -> tuple[str, list[str]]:
    """The text redacted, and the secrets that were in it."""
    secrets: list[str] = []
    # A replacement can join what stood on either side of it into one more match.
    while spans := find_secrets(text, known):
        secrets += (text[start:end] for start, end in spans)
        text = replaced(text, spans)
    return text, secrets


def _occurrences(text: str, word: str) -> Iterator[Span]:
    start = text.find(word)
    while start >= 0:
        yield start, start + len(word)
        start = text.find(word, start + 1)
