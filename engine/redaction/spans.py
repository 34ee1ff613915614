"""Where secrets stand in a text, and the one function that replaces them.

Rules only report spans of the original text. Replacing comes last, so no rule can take away the
name or the punctuation by which another would have known its secret.
"""

from collections.abc import Iterator

from engine.hints import holds

REDACTED = "[REDACTED]"

Span = tuple[int, int]

# A value that has no quotes. It stops short of what closes one in XML, too.
VALUE = (
    r"""(?:[^\s\0"'&\\<\]]++|&(?!\w{1,64}=|#1[03];|quot;|apos;)|\\(?![nr"'])|<(?!/\w)"""
    r"|\](?!\]>))++"
)
QUOTE = r"""\\?["']"""
GAP = r"[ \t]{0,64}+"


def new_spans(text: str, spans: list[Span]) -> list[Span]:
    """In order, with those that overlap joined, and without those that are redacted already."""
    joined: list[Span] = []
    # A secret that overlaps an earlier replacement takes all of it.
    earlier = {*occurrences(text, REDACTED)} if spans else set()
    for start, end in sorted([*spans, *earlier]):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return [span for span in joined if span not in earlier] if earlier else joined


def replaced(text: str, spans: list[Span]) -> str:
    """`spans` are in order and apart."""
    edges = zip([(0, 0), *spans], [*spans, (len(text), 0)], strict=True)
    return REDACTED.join([text[start:end] for (_, start), (end, _) in edges])


def line_before(text: str, position: int, most: int) -> str:
    """Up to `most` characters that stand before `position` on its line."""
    before = text[position - most if position > most else 0 : position]
    return before.rpartition("\n")[2].rpartition("\r")[2].rpartition("\0")[2]


def occurrences(text: str, word: str, start: int = 0) -> Iterator[Span]:
    """Each place of `word` from `start` on, even those that overlap."""
    start = text.find(word, start) if holds(text, word) else -1
    while start >= 0:
        yield start, start + len(word)
        start = text.find(word, start + 1)
