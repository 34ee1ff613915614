"""The values that a run is known to hold secret, and the places where they stand.

A value that could be part of a longer name, number or path goes only as a whole word. A plain word,
such as `postgres`, must also stand as a secret would. Any other goes wherever it stands.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from engine.redaction.spans import REDACTED, Span, line_before, occurrences
from engine.redaction.values import is_generated, is_words

MOST_LEARNED = 10_000
_MOST_SEARCHED = 16  # of the learned ones. The others are looked up by their longest run.
SHORTEST, _LONGEST = 6, 512
_RUN = r"[A-Za-z0-9]{4,}+"
_ONLY_RUNS = bytes(code if bytes([code]).isalnum() else 32 for code in range(256))
_RUNS_AS_X = bytes(32 if code == 32 else 120 for code in _ONLY_RUNS)
_RARELY_SO_LONG = 10  # a run

_ANYWHERE, _WHOLE_WORD, _AS_A_SECRET = range(3)
_INTRODUCED = r"(?i)(?:^\s*+|(?:pass(?:w[a-z]++)?|secret|token|key|\bpwd?|\becho)(?: is)?[ :=]++)"


class KnownSecrets:
    """The streams of one run share one of these, so that each knows what the other gave away.

    `values` are those that are known from the start: the environment's and the arguments'.
    """

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._given = {each: _reach(value) for value in values for each in _spellings(value)}
        self._learned: set[str] = set()
        self._searched: dict[str, int] = {}
        self._by_run: dict[str, set[Span]] = {}  # where secrets start and end, seen from the run
        self._shortest_run = _LONGEST

    def __iter__(self) -> Iterator[str]:
        return iter((*self._given, *self._searched))

    def given_in(self, text: str) -> list[Span]:
        return _places(text, self._given, {})

    def learned_in(self, text: str, revealed: Iterable[Span]) -> list[Span]:
        """Where learned values stand. Those at `revealed`, in order, are known from there on."""
        since: dict[str, int] = {}
        for start, end in revealed:
            if len(self._learned) < MOST_LEARNED and self._learn(value := text[start:end]):
                since[value] = end
        spans = _places(text, self._searched, since)
        return [*spans, *self._looked_up(text, since)] if self._by_run else spans

    def _learn(self, value: str) -> bool:
        # A short number may be a count, and the token after a scheme is learned by itself.
        is_unfit = REDACTED in value or re.match(r"\d{1,7}$|Bearer |Basic ", value)
        if is_unfit or value in self._learned or not SHORTEST <= len(value) <= _LONGEST:
            return False
        self._learned.add(value)
        if len(self._learned) <= _MOST_SEARCHED:
            self._searched[value] = _reach(value)
        elif run := max(re.findall(_RUN, value), key=len, default=""):
            before = value.index(run)
            self._by_run.setdefault(run, set()).add((-before, len(value) - before))
            self._shortest_run = min(self._shortest_run, len(run))
        return True

    def _looked_up(self, text: str, since: dict[str, int]) -> Iterator[Span]:
        for at, run_end in self._runs_in(text):
            for first, last in self._by_run.get(text[at:run_end], ()):
                start, end = at + first, at + last
                is_known = (value := text[start:end]) in self._learned
                if is_known and start >= since.get(value, 0):
                    yield from [(start, end)] * _stands_out(text, start, end, _reach(value))

    def _runs_in(self, text: str) -> Iterable[Span]:
        """The runs of letters and digits that may be part of a learned secret."""
        data = text.encode("ascii", "replace")
        if self._shortest_run < _RARELY_SO_LONG:  # too many to try one by one without cause
            runs = f" {data.translate(_ONLY_RUNS).decode()} "
            if len(known := self._by_run.keys() & runs.split()) <= _MOST_SEARCHED:
                places = (span for run in known for span in occurrences(runs, f" {run} "))
                return [(start, end - 2) for start, end in places]
        found = re.finditer(b"x" * self._shortest_run + b"+", data.translate(_RUNS_AS_X))
        return map(re.Match.span, found)


@lru_cache(maxsize=256)
def _spellings(value: str) -> set[str]:
    """As it is, and as it stands in a string of JSON."""
    spellings = {value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]}
    return set() if value in REDACTED else spellings


def _places(text: str, reaches: dict[str, int], since: dict[str, int]) -> list[Span]:
    return [
        (start, end)
        for value, reach in reaches.items()
        for start, end in occurrences(text, value, since.get(value, 0))
        if _stands_out(text, start, end, reach)
    ]


@lru_cache(maxsize=256)
def _reach(value: str) -> int:
    if is_generated(value) or (len(value) >= 8 and re.search(r"[^\w./-]", value)):
        return _ANYWHERE
    return _AS_A_SECRET if value.isalpha() and is_words(value) else _WHOLE_WORD


def _stands_out(text: str, start: int, end: int, reach: int) -> bool:
    if reach == _ANYWHERE:
        return True
    if re.match(r"[./-]?\w", text[end : end + 2]):
        return False
    before = line_before(text, start, 32).rpartition("\\n")[2]
    if reach == _WHOLE_WORD:
        return not re.search(r"\w[./-]?$", before[-2:])
    is_last = re.match(r"""["'.]?[ \t]*+(?:[\r\n\0]|\\n|\Z)""", text[end : end + 32])
    lead = before.rstrip("\"'") if before.strip(" \t\"'") else before
    found = re.search(_INTRODUCED + "$", lead)
    return bool(found and (is_last or found[0].strip()) and not text.startswith((":", "="), end))
