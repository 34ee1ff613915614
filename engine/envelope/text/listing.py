"""A list in a text envelope: its heading, the versions of its items, and the lines between them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from engine.envelope.cut import Path
from engine.envelope.excerpt import OutputExcerpt
from engine.envelope.portions import Version
from engine.envelope.sanitize import SanitizedPreview
from engine.envelope.shortening import shortening_cut, shorter_forms, worthwhile
from engine.envelope.text.items import ItemWriter, Lost
from engine.envelope.text.lines import line_bytes, ours, plural, split_lines, theirs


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

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        for index, version in enumerate(shown.values()):
            yield from ((line, (*self.path, index)) for line in version.lines)

    def whole(self, position: int) -> Version:
        lines = [*self._item_lines(position), *self._remarks(position)]
        return Version(sum(map(line_bytes, lines)), self.items[position], lines)

    @cached_property
    def sizes(self) -> list[int]:
        return [self.whole(position).size for position in range(len(self.items))]

    def versions(self, position: int, most_bytes: int) -> list[Version]:
        whole, remarks = self.whole(position), self._remarks(position)
        lines = list(whole.lines[: len(whole.lines) - len(remarks)])
        shorter = []
        for kept in shorter_forms(lines, most_bytes, required=1):
            if kept != lines:
                gone = len(lines) - len(kept)
                written = [
                    *kept,
                    *[ours(f"{plural(gone, 'more line')} cut")] * bool(gone),
                    *remarks,
                ]
                cut = shortening_cut((), lines, kept)
                shorter.append(Version(sum(map(line_bytes, written)), whole.item, written, cut))
        return worthwhile(shorter, whole)

    def _item_lines(self, position: int) -> list[str]:
        raise NotImplementedError

    def _remarks(self, position: int) -> list[str]:
        """Lines of ours that follow an item, however much of it is shown."""
        return []


class ItemListing(Listing):
    def __init__(
        self,
        items: list[Any],
        path: Path,
        name: str,
        lost: Lost,
        preview: SanitizedPreview | None,
        complete: bool,
    ) -> None:
        super().__init__(items, path, name)
        self._writer = ItemWriter(items, path, lost)
        self._preview, self._complete = preview, complete
        self._ranked = preview is not None and len(set(preview.ranks)) > 1

    def heading(self, count: int) -> str | None:
        columns = self._writer.heading if count else ""
        extent = self._extent(count)
        if not (self.name or columns or extent):
            return None
        label = f"{self.name or 'Items'} ({columns})" if columns else self.name or "Items"
        return ours(f"{label}: {extent}".rstrip())

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        """Errors come first, since a reader may stop early."""
        items = [self.items[position] for position in shown]
        errors = {at for at, item in enumerate(items) if _is_error(item)}
        return iter(sorted(super().lines(shown), key=lambda line: line[1][-1] not in errors))

    def _extent(self, count: int) -> str:
        preview = self._preview
        if not preview or count == preview.total:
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

    def _item_lines(self, position: int) -> list[str]:
        return self._writer.lines(position)


class ExcerptListing(Listing):
    """Lines of the output as they were printed, with each gap named."""

    def __init__(self, items: list[Any], path: Path, name: str, excerpt: OutputExcerpt) -> None:
        super().__init__(items, path, name)
        self._excerpt = excerpt

    def extent(self, count: int) -> str:
        excerpt = self._excerpt
        lines = plural(excerpt.length, "line")
        if not excerpt.exact:
            return f"{lines} seen, total unknown, {count:,} shown."
        return f"{lines}." if count == excerpt.length else f"{lines}, {count:,} shown."

    def heading(self, count: int) -> str | None:
        return ours(f"{self.name}: {self.extent(count)}") if self.name else None

    def between(self) -> Sequence[int]:
        sizes = [_gap_bytes(1, self._excerpt.length + 1)]
        for number, gap in self._excerpt.splits:
            parts = _gap_bytes(gap.start, number) + _gap_bytes(number + 1, gap.stop)
            sizes.append(sizes[-1] + parts - _gap_bytes(gap.start, gap.stop))
        return sizes

    def lines(self, shown: dict[int, Version]) -> Iterator[tuple[str, Path]]:
        versions = list(shown.values())
        for index, gap in enumerate(self._excerpt.gaps(each.item["Line"] for each in versions)):
            if gap:
                yield _gap_line(gap.start, gap.stop), self.path
            if index < len(versions):
                yield from ((line, (*self.path, index)) for line in versions[index].lines)

    def _item_lines(self, position: int) -> list[str]:
        return [theirs(line) for line in split_lines(self.items[position]["Text"])]

    def _remarks(self, position: int) -> list[str]:
        alike = self.items[position].get("Alike", 1)
        return [ours(f"{alike:,} lines like that in all")] if alike > 1 else []


def _gap_line(start: int, stop: int) -> str:
    return ours(
        f"line {start} left out" if stop == start + 1 else f"lines {start}-{stop - 1} left out"
    )


def _gap_bytes(start: int, stop: int) -> int:
    return line_bytes(_gap_line(start, stop)) if start < stop else 0


def _is_error(item: Any) -> bool:
    return isinstance(item, dict) and item.get("Severity") == "error"
