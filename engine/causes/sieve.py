"""Keeps the few thousand lines of an output that could matter, and counts near-identical ones.

It keeps the start, the end, the end of each stream, and a passage around the first examples of
each kind of error or warning. Python looks only at lines of a new *shape* (a line less its
digits); all the others are counted a piece at a time, inside `bytes` and `Counter`.

Invariants: state is bounded, and depends on the lines alone, not on how many came in each call.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import compress, count, islice
from operator import itemgetter

from engine.causes import signs
from engine.causes.printed import as_printed, shortened

_LONGEST_LINE = 400  # characters
# Where the output is only a few lines, they share this many characters, so that they fill a budget.
_SHARED_BY_FEW = 12_000

_PIECE_BYTES = 32 * 1024
_END_BYTES = 384 * 1024
_START_LINES, _END_LINES, _STREAM_END_LINES = 1000, 3000, 30
_LINES_BEFORE, _LINES_AFTER = 12, 30
_MOST_PASSAGES = {
    signs.ERROR: 300,
    signs.PLACE: 30,
    signs.SUSPECT: 40,
    signs.CLOSING: 30,
    signs.WARNING: 60,
    signs.PLAIN: 30,
}
_EXAMPLES_OF_A_KIND = 12
_WEAK_HINTS = (*signs.WEAK_HINTS, "::", ") ")  # the last two are `:12:5` and `1) ` in a shape
_USES_OF_A_WEAK_HINT = 1000  # one that is in so many shapes tells nothing, and costs much
# Each hint is one more pass over the new shapes, so past this many bytes few weak ones go on.
_LONG_SEARCH = 8 * 1024 * 1024
_LASTING_HINTS = ("warn", "::", "not ", "***")
_FEW_NEW_SHAPES = 3
_MOST_SHAPE_BYTES = 1024 * 1024
_ENTRY_BYTES = 80
_LONGEST_SHAPE = 1000
_DIGITS = b"0123456789"


def _last_lines(data: bytes, most: int) -> list[bytes]:
    return data.rsplit(b"\n", most + 1)[-most - 1 : -1]


def _shapes_in(data: bytes) -> list[bytes]:
    shapes = data.translate(None, _DIGITS).split(b"\n")
    if len(data) <= _LONGEST_SHAPE or max(map(len, shapes)) <= _LONGEST_SHAPE:
        return shapes
    half = _LONGEST_SHAPE // 2
    return [each if len(each) <= _LONGEST_SHAPE else each[:half] + each[-half:] for each in shapes]


class KeptLine:
    """One line. Lines with the same `shape` are near-identical."""

    __slots__ = ("number", "shape", "shortened", "sign", "text")

    def __init__(self, number: int, raw: bytes, room: int = _LONGEST_LINE) -> None:
        text = as_printed(raw)
        self.number = number
        self.sign = signs.sign_of(text)
        self.text = shortened(text, _LONGEST_LINE if self.sign in signs.ROLES else room)
        self.shortened = self.text != text
        self.shape = _shapes_in(raw)[0]


class Sieve:
    def __init__(self) -> None:
        self.line_count = 0
        self.stream_counts: Counter[str] = Counter()
        self.stream_ends: dict[str, deque[tuple[int, bytes]]] = {}
        self.shapes: Counter[bytes] = Counter()
        self._shape_bytes = 0
        self._watched: set[bytes] = set()
        self._pending = bytearray()
        self._sifted = 0
        self._start = b""
        self._end: deque[bytes] = deque()
        self._passages: dict[int, KeptLine] = {}
        self._passage_end = 0
        self._passage_counts: Counter[str] = Counter()
        self._examples: Counter[str] = Counter()
        self._weak_hints = dict.fromkeys(_WEAK_HINTS, _USES_OF_A_WEAK_HINT)
        self._searched_bytes = 0

    def feed(self, data: bytes, stream: str) -> None:
        lines = len(data) - len(data.replace(b"\n", b""))  # faster than `count`
        self.line_count += lines
        self.stream_counts[stream] += lines
        last = _last_lines(data, _STREAM_END_LINES)
        end = self.stream_ends.setdefault(stream, deque(maxlen=_STREAM_END_LINES))
        end.extend(enumerate(last, self.line_count - len(last) + 1))
        self._pending += data
        while size := self._pending.find(b"\n", _PIECE_BYTES) + 1:
            self._sift(bytes(self._pending[:size]))
            del self._pending[:size]

    def kept(self) -> list[KeptLine]:
        """In order. Call it when the output has ended."""
        if self._pending:
            self._sift(bytes(self._pending))
            self._pending.clear()
        start = self._start.split(b"\n")[:-1][:_START_LINES]
        end = _last_lines(b"".join(self._end), _END_LINES)
        raw = dict(enumerate(start, 1)) | dict(enumerate(end, self.line_count - len(end) + 1))
        for stream_end in self.stream_ends.values():
            raw.update(stream_end)
        room = _SHARED_BY_FEW // max(self.line_count, 1)
        if room > _LONGEST_LINE:
            return [KeptLine(number, raw[number], room) for number in sorted(raw)]
        return [
            self._passages.get(number) or KeptLine(number, raw[number])
            for number in sorted({*raw, *self._passages})
        ]

    def _sift(self, piece: bytes) -> None:
        shapes = _shapes_in(piece)[:-1]
        known = len(self.shapes)
        self.shapes.update(shapes)
        new = list(islice(reversed(self.shapes), len(self.shapes) - known))
        # A new shape among thousands of old ones is worth keeping, whatever its words.
        self._watched.update(new if len(new) <= _FEW_NEW_SHAPES else self._hinted(new))
        if self._passage_end > self._sifted or not self._watched.isdisjoint(shapes):
            self._keep_passages(piece, shapes)
        self._sifted += len(shapes)
        self._start = self._start or piece
        self._end.append(piece)
        while sum(map(len, self._end)) - len(self._end[0]) > _END_BYTES:
            self._end.popleft()
        self._shape_bytes += sum(map(len, new)) + _ENTRY_BYTES * len(new)
        if self._shape_bytes > _MOST_SHAPE_BYTES:
            self._forget_rare_shapes()

    def _hinted(self, shapes: list[bytes]) -> Iterator[bytes]:
        joined = b"\n".join(shapes) + b"\n"
        lower = joined.lower()
        for hint in (*signs.STRONG_HINTS, *self._weak_hints):
            end, encoded = 0, hint.encode()
            while (found := lower.find(encoded, end)) >= 0:
                end = lower.index(b"\n", found)
                yield joined[lower.rfind(b"\n", 0, found) + 1 : end]
                if hint in self._weak_hints:
                    self._weak_hints[hint] -= 1
        self._searched_bytes += len(joined)
        is_long = self._searched_bytes > _LONG_SEARCH
        self._weak_hints = {
            hint: uses
            for hint, uses in self._weak_hints.items()
            if uses > 0 and (hint in _LASTING_HINTS or not is_long)
        }

    def _keep_passages(self, piece: bytes, shapes: list[bytes]) -> None:
        before = _last_lines(self._end[-1], _LINES_BEFORE) if self._end else []
        lines = before + piece.split(b"\n")[:-1]
        first = self._sifted + 1 - len(before)

        def keep(numbers: Iterable[int]) -> None:
            for number in numbers:
                if 0 <= number - first < len(lines) and number not in self._passages:
                    self._passages[number] = KeptLine(number, lines[number - first])

        keep(range(self._sifted + 1, self._passage_end + 1))
        for index in compress(count(), map(self._watched.__contains__, shapes)):
            if self._starts_a_passage(lines[index + len(before)], shapes[index]):
                number = self._sifted + 1 + index
                self._passage_end = number + _LINES_AFTER
                keep(range(number - _LINES_BEFORE, self._passage_end + 1))

    def _starts_a_passage(self, raw: bytes, shape: bytes) -> bool:
        text = as_printed(raw)
        sign = signs.sign_of(text)
        most, kept = _MOST_PASSAGES.get(sign, 0), self._passage_counts[sign]
        if kept < most and (sign != signs.PLAIN or self.shapes[shape] == 1):
            kind = signs.kind_of(text)
            # The second half of the room is kept for new kinds.
            if self._examples[kind] < (_EXAMPLES_OF_A_KIND if kept < most / 2 else 1):
                self._examples[kind] += 1
                self._passage_counts[sign] += 1
                return True
        self._watched.discard(shape)
        return False

    def _forget_rare_shapes(self) -> None:
        """A shape that comes back is counted afresh, so its count may then be too low."""
        wanted = {line.shape for line in self._passages.values()}
        common = sorted((pair for pair in self.shapes.items() if pair[1] > 1), key=itemgetter(1))
        shapes = Counter({shape: self.shapes[shape] for shape in wanted & self.shapes.keys()})
        self._shape_bytes = 0
        while common and self._shape_bytes < _MOST_SHAPE_BYTES / 4:
            shape, shapes[shape] = common.pop()
            self._shape_bytes += len(shape) + _ENTRY_BYTES
        self.shapes = shapes
        self._watched &= shapes.keys()
