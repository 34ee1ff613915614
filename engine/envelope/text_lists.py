"""A list in a text envelope: its heading, its items with no key said twice, and its gaps.

An object's first line starts with its place and message, in the form that compilers use. Its other
fields follow as columns, which the list's heading names. Text of several lines goes underneath.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from engine.envelope.cuts import Path, dotted
from engine.envelope.excerpt import OutputExcerpt
from engine.envelope.layout import Version, versions_of
from engine.envelope.sanitize import SanitizedPreview, lost_from
from engine.envelope.text_lines import is_own_line, outside_line, own_line, split_lines
from engine.result.clipping import ELLIPSIS, counted, line_bytes

SEPARATOR = " | "
_INDENT = "  "
_LONGEST_CELL = 80  # a longer list of strings is written one to a line
_UNLABELLED = (("Detail",), ("Message",), ("Text",))  # they need no name to be understood


class _SplitItem(NamedTuple):
    lead: str  # its place and message
    message_rest: list[str]
    fields: dict[Path, Any]  # all else; the members of an object within it are fields too


class ItemWriter:
    def __init__(self, items: list[Any], in_columns: bool = True) -> None:
        self._items = items
        self._split = [_split(item) if isinstance(item, dict) else None for item in items]
        objects = [each for each in self._split if each]
        # A field that needs lines of its own in one item has them in all.
        self._blocks = {
            key
            for each in objects
            for key, value in each.fields.items()
            if _needs_lines(value) or (each.lead and key == ("Detail",))
        }
        cells = [key for each in objects for key in each.fields if key not in self._blocks]
        keys = list(dict.fromkeys(cells))
        # Where most cells would be empty, or the rows differ in kind, each value gets its key.
        alike = len(objects) == len(items) and len({bool(each.lead) for each in objects}) == 1
        dense = 3 * len(cells) >= len(keys) * len(items)
        # Tests stand far from the heading, with their details between them.
        in_columns = in_columns and alike and dense and not any("Test" in i for i in items)
        self._columns = keys if in_columns else []
        leads = ["…"] if self._columns and objects[0].lead else []
        self.heading = SEPARATOR.join([*leads, *map(dotted, self._columns)])

    def lines(self, position: int) -> list[str]:
        item, split = self._items[position], self._split[position]
        if split is None:
            text = inline(item)
            first, *rest = split_lines(text) if type(item) is str else [text]
            return [outside_line(first), *_indented(rest)]
        cells = {key: inline(each) for key, each in split.fields.items() if key not in self._blocks}
        if self._columns:
            row = [cells.get(key, "-") for key in self._columns]
        else:
            pairs = ", ".join(f"{dotted(key)}={text}" for key, text in cells.items())
            row = [pairs] if pairs else []
        lines = [outside_line(SEPARATOR.join([split.lead, *row] if split.lead else row) or "-")]
        lines += _indented(split.message_rest)
        for key, value in split.fields.items():
            if key in self._blocks:
                lines += _block(key, value)
                if lost := lost_from(value):
                    lines.append(own_line(f"{lost:,} more in {dotted(key)} left out"))
        return lines


def _block(key: Path, value: Any) -> list[str]:
    if not isinstance(value, list):
        lines = split_lines(inline(value)) if value != "" else []
    elif all(isinstance(each, str) for each in value):
        lines = [line for each in value for line in split_lines(each)]
    else:
        writer = ItemWriter(value)
        heading = writer.heading and f" ({writer.heading})"
        lines = [line for position in range(len(value)) for line in writer.lines(position)]
        lines = [line if is_own_line(line) else _INDENT + line for line in lines]
        return [f"{_INDENT}{outside_line(dotted(key) + heading)}:", *lines]
    if not lines or key in _UNLABELLED:
        return _indented(lines)
    return [outside_line(f"{_INDENT}{dotted(key)}:"), *_indented(lines)]


def inline(value: Any) -> str:
    """Any value, within a line."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        pairs = (f"{key}={inline(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        more = [f"… {count:,} more"] if (count := lost_from(value)) else []
        return f"[{', '.join([*map(inline, value), *more])}]"
    return "null" if value is None else str(value).lower()


def _split(item: dict[str, Any]) -> _SplitItem:
    rest = dict(item)
    lead, message_rest = _lead(rest) if "Line" in item or "Message" in item else ("", [])
    cut_line = message_rest[-1] if message_rest else ""
    if cut_line.endswith(ELLIPSIS) and str(rest.get("Detail")).startswith(cut_line[:-1]):
        message_rest.pop()  # the detail goes on from the start of that line
    return _SplitItem(lead, message_rest, dict(_fields(rest, ())))


def _fields(holder: dict[str, Any], path: Path) -> Iterator[tuple[Path, Any]]:
    """A null is left out, unless it is a count: that must not be taken for none."""
    for key, value in holder.items():
        if isinstance(value, dict) and value:
            yield from _fields(value, (*path, key))
        elif value is not None or key.endswith("Count"):
            yield (*path, key), "unknown" if value is None else value


def _lead(fields: dict[str, Any]) -> tuple[str, list[str]]:
    """As in `path:line:column: severity code: message`, and the message's further lines.

    What it uses is taken out of `fields`.
    """

    def take(key: str, *kinds: type) -> str:
        return str(fields.pop(key)) if type(fields.get(key)) in kinds else ""

    place = take("Path", str)
    if place and (line := take("Line", int)):
        place = ":".join(filter(None, (place, line, take("Column", int))))
    elif line := take("Line", int):
        place = f"line {line}"
    if test := take("Test", str):
        place = " at ".join(filter(None, (test, take("Location", str) or place)))
    if type(fields.get("Alike")) is int and (alike := fields.pop("Alike")) > 1:
        place = f"{place} (1 of {alike:,} alike)".lstrip()
    kind = " ".join(filter(None, (take("Severity", str), take("Code", str, int))))
    message, *rest = split_lines(take("Message", str) or take("Text", str))
    return ": ".join(filter(None, (place, kind, message))), rest


def _needs_lines(value: Any) -> bool:
    if not isinstance(value, list):
        return isinstance(value, str) and "\n" in value
    if any(isinstance(each, dict) or _needs_lines(each) for each in value):
        return True
    return sum(len(each) for each in value if isinstance(each, str)) > _LONGEST_CELL


def _indented(lines: list[str]) -> list[str]:
    """Lines that are all indented already, as a compiler's are, stay as they were printed."""
    indent = "" if all(line.startswith((_INDENT, "\t")) for line in lines if line) else _INDENT
    return [outside_line(indent + line) if line.strip() else "" for line in lines]


class Listing:
    """`name` is empty for a list that needs no introduction."""

    def __init__(self, items: list[Any], path: Path, name: str) -> None:
        self.items, self.path, self.name = items, path, name

    def heading(self, count: int) -> str | None:
        """The line above the best `count` items."""
        raise NotImplementedError

    def between(self) -> Sequence[int]:
        """The bytes of our own lines among the best 0, 1, 2... items."""
        return [0] * (len(self.items) + 1)

    def written(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        """Its heading and its lines, each with the path of what it shows."""
        if heading := self.heading(len(shown)):
            yield heading, self.path
        yield from self.lines(shown)

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        for index, version in enumerate(shown.values()):
            yield from ((line, (*self.path, index)) for line in version.lines)

    def whole(self, position: int) -> Version:
        lines = [*self.item_lines(position), *self._remarks(position)]
        return Version(sum(map(line_bytes, lines)), self.items[position], lines)

    @cached_property
    def sizes(self) -> list[int]:
        return [self.whole(position).size for position in range(len(self.items))]

    def versions(self, position: int, most_bytes: int) -> list[Version]:
        whole, remarks = self.whole(position), self._remarks(position)
        lines = list(whole.lines[: len(whole.lines) - len(remarks)])

        def write(kept: list[str]) -> Version:
            gone = len(lines) - len(kept)
            note = [own_line(f"{counted(gone, 'more line')} cut")] if gone else []
            written = [*kept, *note, *remarks]
            return Version(sum(map(line_bytes, written)), whole.item, written)

        return versions_of(whole, lines, write, most_bytes)

    def item_lines(self, position: int) -> list[str]:
        raise NotImplementedError

    def _remarks(self, position: int) -> list[str]:
        """Lines of ours that follow an item, however much of it is shown."""
        return []


class ItemListing(Listing):
    def __init__(self, items: list[Any], path: Path, name: str, complete: bool) -> None:
        super().__init__(items, path, name)
        self._writer, self._complete = ItemWriter(items), complete
        self._ranked = isinstance(items, SanitizedPreview) and len(set(items.ranks)) > 1

    def heading(self, count: int) -> str | None:
        columns = self._writer.heading if count else ""
        extent = self._extent(count)
        if not (self.name or columns or extent):
            return None
        label = f"{self.name or 'Items'} ({columns})" if columns else self.name or "Items"
        return own_line(f"{label}: {extent}".rstrip())

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        """Errors come first, since a reader may stop early."""
        items = [self.items[position] for position in shown]
        errors = {at for at, item in enumerate(items) if _is_error(item)}
        return iter(sorted(super().lines(shown), key=lambda line: line[1][-1] not in errors))

    def _extent(self, count: int) -> str:
        preview = self.items
        if not isinstance(preview, SanitizedPreview) or count == preview.total:
            return ""
        exact = self._complete and preview.counted
        total = f"{preview.total:,}" if exact else f"at least {preview.total:,}"
        order = "top" if self._ranked else preview.keep
        which = "" if not count else "next " if preview.skipped else f"{order} "
        words = [f"{which}{count:,} of {total} shown"]
        if preview.skipped:
            words.append(f"the {order} {preview.skipped:,} skipped")
        if count < len(self.items):
            words.append("cut to fit")
        elif preview.skipped + count < preview.total:
            words.append("cut by the item limit")
        return ", ".join(words)

    def item_lines(self, position: int) -> list[str]:
        return self._writer.lines(position)


class ExcerptListing(Listing):
    """Lines of the output as they were printed, with each gap named."""

    def __init__(self, items: list[Any], path: Path, name: str, excerpt: OutputExcerpt) -> None:
        super().__init__(items, path, name)
        self.excerpt = excerpt

    def extent(self, count: int) -> str:
        excerpt = self.excerpt
        lines = counted(excerpt.length, "line")
        if not excerpt.exact:
            return f"{lines} seen, total unknown, {count:,} shown."
        return f"{lines}." if count == excerpt.length else f"{lines}, {count:,} shown."

    def heading(self, count: int) -> str | None:
        return own_line(f"{self.name}: {self.extent(count)}") if self.name else None

    def between(self) -> Sequence[int]:
        sizes = [_gap_bytes(1, self.excerpt.length + 1)]
        for number, gap in self.excerpt.splits:
            parts = _gap_bytes(gap.start, number) + _gap_bytes(number + 1, gap.stop)
            sizes.append(sizes[-1] + parts - _gap_bytes(gap.start, gap.stop))
        return sizes

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        versions = list(shown.values())
        gaps = self.gap_lines([each.item["Line"] for each in versions])
        for index in range(len(versions) + 1):
            if index in gaps:
                yield gaps[index], self.path
            if index < len(versions):
                yield from ((line, (*self.path, index)) for line in versions[index].lines)

    def gap_lines(self, numbers: Sequence[int]) -> dict[int, str]:
        """By the index, among `numbers`, of the line that each stands above."""
        return {at: gap_line(gap) for at, gap in enumerate(self.excerpt.gaps(numbers)) if gap}

    def item_lines(self, position: int) -> list[str]:
        return [outside_line(line) for line in split_lines(self.items[position]["Text"])]

    def _remarks(self, position: int) -> list[str]:
        alike = self.items[position].get("Alike", 1)
        return [own_line(f"{alike:,} lines like that in all")] if alike > 1 else []


def gap_line(gap: range) -> str:
    lines = f"line {gap[0]}" if len(gap) == 1 else f"lines {gap[0]}-{gap[-1]}"
    return own_line(f"{lines} left out")


def _gap_bytes(start: int, stop: int) -> int:
    return line_bytes(gap_line(range(start, stop))) if start < stop else 0


def _is_error(item: Any) -> bool:
    return isinstance(item, dict) and item.get("Severity") == "error"
