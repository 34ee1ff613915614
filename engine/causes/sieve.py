"""Keeps the few thousand lines of an output that could matter, and counts near-identical ones.

It keeps the start, the end, the end of each stream, and a passage around the first examples of
each kind of error or warning, and a list of the errors. Python looks only at lines of a new *shape*
(a line less its digits); all the others are counted a piece at a time, by `bytes` and `Counter`.

Invariants: state is bounded, and depends on the lines alone, not on how many came in each call.
"""

from collections import Counter, deque
from collections.abc import Iterable
from itertools import compress, count, islice
from operator import itemgetter

from engine.causes import signs
from engine.causes.printed import all_as_printed, as_printed, shortened
from engine.hints import hints_in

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
_MOST_KINDS_READ = 10_000
_MOST_IN_LONG_LINES = 512 * 1024  # bytes in passages; such a line is slow to shorten
_MOST_ERRORS = 50_000
_ERROR_BYTES = 600  # of each
_FEW_NEW_SHAPES = 3
_MOST_SHAPE_BYTES = 1024 * 1024
_ENTRY_BYTES = 80
_LONGEST_SHAPE = 1000
_DIGITS = b"0123456789"

# The last three are a shape's `:12:5`, `(12,5)` and `1) `.
_HINTS = (*signs.STRONG_HINTS, *signs.WEAK_HINTS, "::", "(,)", ") ")
# Each hint is one more pass over the new shapes, so few weak ones go on past this many bytes, or
# while there is no allowance to read what they find.
_LONG_SEARCH = 8 * 1024 * 1024
_LASTING_HINTS = (*signs.STRONG_HINTS, "warn", "::", "not ", "***")
_NO_PART_OF_A_FORM = b"abcdefghijklmnopqrstuvwxyz/\\._-" + bytes(range(128, 256))
_ALLOWANCE = 600_000  # bytes of lines whose signs are read at first
_ALLOWANCE_PER_PIECE = 1000
_SHORT_LINE = 200  # bytes
_MANY_OF_A_FORM, _FEW_OF_A_FORM = 256, 8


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

    def __init__(self, number: int, raw: bytes, room: int = _LONGEST_LINE) -> None:
        text = as_printed(raw)
        self.number = number
        self.sign = signs.sign_of(text)
        self.text = shortened(text, _LONGEST_LINE if self.sign in signs.ROLES else room)
        self.shortened = self.text != text
        self.shape = _shapes_in(raw)[0]


class _Triage:
    """Tells the signs of new shapes, in a time that is bounded for each byte of output.

    Reading a sign is slow. A line gets the sign that many lines of its *form* have all had: its
    hints and its punctuation. Once half of the allowance is spent, a few are enough. The last
    quarter is for short lines.
    """

    def __init__(self) -> None:
        self.has_skipped = False  # a line that may have been an error
        self._allowance = _ALLOWANCE
        self._enough = _MANY_OF_A_FORM
        self._searched_bytes = 0
        self._forms: dict[bytes, tuple[str | None, int]] = {}  # the common sign, and of how many

    def signs_of(self, new: list[bytes], shapes: list[bytes], piece: bytes) -> dict[bytes, str]:
        """Of those `new` shapes that hold a hint. `shapes` are those of the lines of `piece`."""
        self._allowance = min(self._allowance + _ALLOWANCE_PER_PIECE, _ALLOWANCE)
        found: dict[bytes, str] = {}
        lines: dict[bytes, bytes] = {}
        for shape, form in self._hinted(new) if new else ():
            sign, examples = self._forms.get(form, (None, 0))
            if sign and examples >= self._enough:
                found[shape] = sign
            elif self._allowance > (0 if len(shape) <= _SHORT_LINE else _ALLOWANCE / 4):
                self._allowance -= len(shape)
                if self._allowance < _ALLOWANCE / 2:
                    self._enough = _FEW_OF_A_FORM
                lines = lines or dict(zip(shapes, piece.split(b"\n"), strict=False))
                found[shape] = read = signs.sign_of(as_printed(lines[shape]))
                if examples or len(self._forms) < _MOST_KINDS_READ:
                    self._forms[form] = read if read == sign or not examples else None, examples + 1
            else:
                self.has_skipped = True
        return found

    def _hinted(self, shapes: list[bytes]) -> list[tuple[bytes, bytes]]:
        """Each with its form, in which a hint stands in capitals behind a NUL."""
        text = b"\n".join(shapes)
        for telling in (b"ERR", b"FAIL", b'""'):
            text = text.replace(telling, telling + b"!") if telling[0] in text else text
        text = text.lower()
        is_spent = self.has_skipped and self._allowance < _ALLOWANCE / 4
        hints = _LASTING_HINTS if is_spent or self._searched_bytes >= _LONG_SEARCH else _HINTS
        self._searched_bytes += len(text)
        if not (present := hints_in(text, map(str.encode, hints))):
            return []
        for hint in present:
            text = text.replace(hint, b"\0" + hint.upper())
        forms = text.translate(None, _NO_PART_OF_A_FORM).split(b"\n")
        return [(shape, form) for shape, form in zip(shapes, forms, strict=True) if 0 in form]


class Sieve:
    def __init__(self) -> None:
        self.line_count = 0
        self.stream_counts: Counter[str] = Counter()
        self.stream_ends: dict[str, deque[tuple[int, bytes]]] = {}
        self.shapes: Counter[bytes] = Counter()
        self._shape_bytes = 0
        self._triage = _Triage()
        self._watched: dict[bytes, str] = {}  # the shapes that may start a passage, and their signs
        self._error_shapes: set[bytes] = set()
        self._errors: dict[int, bytes] | None = {}  # by number; None once some are missing
        self._pending = bytearray()
        self._sifted = 0
        self.start = b""  # the first piece
        self._end: deque[bytes] = deque()
        self._passages: dict[int, KeptLine] = {}
        self._passage_end = 0
        self._passage_counts: Counter[str] = Counter()
        self._examples: Counter[str] = Counter()
        self._kinds_read = 0
        self._bytes_in_long_lines = 0
        self._kept: list[KeptLine] = []  # until more is fed

    def feed(self, data: bytes, stream: str) -> None:
        lines = len(data) - len(data.replace(b"\n", b""))  # faster than `count`
        self.line_count += lines
        self._kept = []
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
        self._kept = self._kept or self._read_kept_lines()
        return self._kept

    def errors(self) -> dict[int, str] | None:
        """The text of each error line, by number. None if there were too many."""
        kept = {line.number: line for line in self.kept()}
        if self._errors is None:
            return None
        texts = all_as_printed(b"\n".join([*self._errors.values(), b""]))
        found = {n: text for n, text in zip(self._errors, texts, strict=True) if n not in kept}
        found |= {n: line.text for n, line in kept.items() if line.sign in signs.ERRORS}
        return found if len(found) <= _MOST_ERRORS else None

    def _read_kept_lines(self) -> list[KeptLine]:
        if self._pending:
            self._sift(bytes(self._pending))
            self._pending.clear()
        start = self.start.split(b"\n")[:-1][:_START_LINES]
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
        found = self._triage.signs_of(new[::-1], shapes, piece)
        self._collect_errors(found, shapes, piece)
        if len(new) <= _FEW_NEW_SHAPES:  # among thousands of old ones, whatever their words
            self._watched |= dict.fromkeys(new, signs.PLAIN)
        if found and (wanted := self._signs_with_room() - {signs.PLAIN}):
            self._watched |= {shape: sign for shape, sign in found.items() if sign in wanted}
        is_watched = self._watched and not self._watched.keys().isdisjoint(shapes)
        if is_watched or self._passage_end > self._sifted:
            self._keep_passages(piece, shapes)
        self._sifted += len(shapes)
        self.start = self.start or piece
        self._end.append(piece)
        while sum(map(len, self._end)) - len(self._end[0]) > _END_BYTES:
            self._end.popleft()
        self._shape_bytes += sum(map(len, new)) + _ENTRY_BYTES * len(new)
        if self._shape_bytes > _MOST_SHAPE_BYTES:
            self._forget_rare_shapes()

    def _collect_errors(self, found: dict[bytes, str], shapes: list[bytes], piece: bytes) -> None:
        if self._errors is None:
            return
        self._error_shapes.update(shape for shape, sign in found.items() if sign in signs.ERRORS)
        if self._error_shapes and not self._error_shapes.isdisjoint(shapes):
            lines = enumerate(piece.split(b"\n"), self._sifted + 1)
            errors = compress(lines, map(self._error_shapes.__contains__, shapes))
            self._errors |= {number: raw[:_ERROR_BYTES] for number, raw in errors}
        if self._triage.has_skipped or len(self._errors) > _MOST_ERRORS:
            self._errors, self._error_shapes = None, set()

    def _signs_with_room(self) -> set[str]:
        """Past the limit on kinds, only a sign that has been rare so far gets more passages."""
        is_late = self._kinds_read > _MOST_KINDS_READ
        return {
            sign
            for sign, most in _MOST_PASSAGES.items()
            if self._passage_counts[sign] < (_EXAMPLES_OF_A_KIND if is_late else most)
        }

    def _keep_passages(self, piece: bytes, shapes: list[bytes]) -> None:
        before = _last_lines(self._end[-1], _LINES_BEFORE) if self._end else []
        lines = before + piece.split(b"\n")[:-1]
        first = self._sifted + 1 - len(before)

        def keep(numbers: Iterable[int]) -> None:
            for number in numbers:
                if 0 <= number - first < len(lines) and number not in self._passages:
                    raw = lines[number - first]
                    is_long = len(raw) > _LONGEST_LINE
                    self._bytes_in_long_lines += len(raw) * is_long
                    if not is_long or self._bytes_in_long_lines < _MOST_IN_LONG_LINES:
                        self._passages[number] = KeptLine(number, raw)

        keep(range(self._sifted + 1, self._passage_end + 1))
        for index in compress(count(), map(self._watched.__contains__, shapes)):
            if self._starts_a_passage(lines[index + len(before)], shapes[index]):
                number = self._sifted + 1 + index
                self._passage_end = number + _LINES_AFTER
                keep(range(number - _LINES_BEFORE, self._passage_end + 1))

    def _starts_a_passage(self, raw: bytes, shape: bytes) -> bool:
        sign = self._watched[shape]
        most, kept = _MOST_PASSAGES[sign], self._passage_counts[sign]
        if kept < most and (sign != signs.PLAIN or self.shapes[shape] == 1):
            kind = f"{sign} {signs.kind_of(as_printed(raw))}"
            self._kinds_read += 1
            # The second half of the room is kept for new kinds.
            if self._examples[kind] < (_EXAMPLES_OF_A_KIND if kept < most / 2 else 1):
                self._examples[kind] += 1
                self._passage_counts[sign] += 1
                return True
        del self._watched[shape]
        return False

    def _forget_rare_shapes(self) -> None:
        """A shape that comes back is counted afresh, so its count may then be too low."""
        wanted = {line.shape for line in self._passages.values()}
        common = sorted([pair for pair in self.shapes.items() if pair[1] > 1], key=itemgetter(1))
        shapes = Counter({shape: self.shapes[shape] for shape in wanted & self.shapes.keys()})
        self._shape_bytes = 0
        while common and self._shape_bytes < _MOST_SHAPE_BYTES / 4:
            shape, shapes[shape] = common.pop()
            self._shape_bytes += len(shape) + _ENTRY_BYTES
        self.shapes = shapes
        self._watched = {shape: sign for shape, sign in self._watched.items() if shape in shapes}
        self._error_shapes &= shapes.keys()
