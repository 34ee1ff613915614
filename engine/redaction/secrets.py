"""Finds the secrets in a text and replaces them. A safety net, not a guarantee.

Invariants: redacting twice changes nothing more. No secret crosses a line break, and what is found
never depends on how the lines were batched. Time is linear, since every repeat is possessive or
bounded. The rules are imported only for a text that may need them.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from engine.hints import gist_of, holds
from engine.redaction import names
from engine.redaction.escapes import strip_escapes
from engine.redaction.known import KnownSecrets
from engine.redaction.names import SECRET, TOKEN, Mentions, kind_of
from engine.redaction.patterns import patterned_secrets, prefixes_in, rules_for, vendors_tokens
from engine.redaction.spans import REDACTED, Span, new_spans, replaced

if TYPE_CHECKING:
    from engine.redaction.multiline import Entries
    from engine.redaction.private_keys import PrivateKey

_MOST_PASSES = 8
_NAME_FIELDS = {
    "value": ("name", "Name", "key"),
    "Value": ("Name", "name", "Key"),
    "ParameterValue": ("ParameterKey",),
}


def governing_key(outer: str | None, key: object) -> str | None:
    """The key that a value stands under. One that marks a secret covers all that is within it."""
    if not isinstance(key, str):
        return outer
    kind = outer and kind_of(outer)
    return outer if kind == SECRET or (kind == TOKEN and kind_of(key) != SECRET) else key


def key_of(field: object, fields: Mapping[str, object]) -> object:
    """In `{"name": "DB_PASSWORD", "value": …}`, the value stands under the name beside it."""
    for beside in _NAME_FIELDS.get(field, ()) if isinstance(field, str) else ():
        if isinstance(name := fields.get(beside), str) and kind_of(name):
            return name
    return SECRET if field == "value" and fields.get("sensitive") is True else field


def environment_secrets(environment: Mapping[str, str | None]) -> frozenset[str]:
    """The values of variables whose names mark them as secret, a line at a time."""
    return frozenset(
        line
        for name, value in environment.items()
        if isinstance(value, str)
        for line in map(str.strip, value.splitlines())
        if names.is_secret_variable(name, line)
    )


class _Clues:
    """Which rules a text needs. Finding that out is most of what redaction costs."""

    def __init__(self, text: str, gist: str = "") -> None:
        self._text = text
        self.mentions = Mentions(text, gist=gist)
        self.rules = rules_for(gist or text)

    @cached_property
    def prefixes(self) -> list[str]:
        return prefixes_in(self._text)


class Search:
    """Follows one stream of lines, in order. They must have lost their terminal escapes."""

    def __init__(self, known: Iterable[str] | KnownSecrets = ()) -> None:
        self.known = known if isinstance(known, KnownSecrets) else KnownSecrets(known)
        self._entries: Entries | None = None
        self._keys: tuple[PrivateKey, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether the lines so far may make a secret of the next."""
        return bool(self._entries and self._entries.open) or any(key.is_open for key in self._keys)

    def take(self, text: str, clues: _Clues | None = None) -> tuple[list[Span], list[Span]]:
        """The secrets that their own line's words give away, and those that other lines do."""
        clues = clues or _Clues(text, gist_of(text))
        near, far = self._by_context(text, clues), self._across_lines(text, clues.mentions)
        repeats = self.known.learned_in(text, sorted(near + far))
        return near, [*far, *{*repeats}.difference(near)] if repeats else far

    def within_lines(self, text: str, clues: _Clues | None = None) -> list[Span]:
        """The secrets of a text that is no part of the stream, in order and apart.

        What has been redacted already is not found again.
        """
        clues = clues or _Clues(text)
        return new_spans(text, [*self._by_context(text, clues), *self._anywhere(text, clues)])

    def clean(self, text: str, is_next: bool = True) -> tuple[str, list[str]]:
        """The text without its secrets, and those. `is_next` says that it continues the stream."""
        clues = _Clues(text)
        if is_next:
            near, far = self.take(text, clues)
            spans = new_spans(text, [*near, *far, *self._anywhere(text, clues)])
        else:
            spans = self.within_lines(text, clues)
        secrets: list[str] = []
        # A replacement can join what stood on either side of it into one more match.
        for _ in range(_MOST_PASSES):
            if not spans:
                break
            secrets += [text[start:end] for start, end in spans]
            text = replaced(text, spans)
            changed = "\n".join([line for line in text.split("\n") if REDACTED in line])
            clues.mentions = Mentions(changed, clues.mentions.hints)  # a replacement adds no hint
            spans = self.within_lines(changed, clues) and self.within_lines(text)
        return text, secrets

    def _anywhere(self, text: str, clues: _Clues) -> list[Span]:
        return [*vendors_tokens(text, clues.prefixes), *self.known.given_in(text)]

    def _by_context(self, text: str, clues: _Clues) -> list[Span]:
        spans, mentions = patterned_secrets(text, clues.rules), clues.mentions
        if mentions:
            from engine.redaction.named_values import named_secrets

            spans += named_secrets(text, mentions)
        if '"' not in text or not (spans or mentions or "\\" in text or "sensitive" in text):
            return spans
        from engine.redaction import json_text

        spans += json_text.structured_secrets(text, mentions)
        if "\\" in text:
            spans += json_text.escaped_secrets(text, self._in_strings)
        return list(json_text.within_strings(text, spans))

    def _in_strings(self, text: str) -> list[Span]:
        clues = _Clues(text)
        spans = Search()._across_lines(text, clues.mentions)
        return sorted([*spans, *self._by_context(text, clues), *self._anywhere(text, clues)])

    def _across_lines(self, text: str, mentions: Mentions) -> list[Span]:
        if not (mentions or self.is_open or holds(text, "sensitive")):
            return []
        from engine.redaction.multiline import Entries
        from engine.redaction.private_keys import PrivateKey

        self._entries = self._entries or Entries()
        self._keys = self._keys or (PrivateKey("\n"), PrivateKey("\n\0"))
        in_keys = [span for key in self._keys for span in key.secrets(text)]
        return in_keys + self._entries.secrets(text, mentions)


class Redactor:
    """Redacts strings in the order they are read, so that it can follow a key from one to the next.

    `count` says how many secrets it has replaced, and `hidden` holds those that `clean` met.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.count = 0
        self.hidden: set[str] = set()
        self._search = Search(known)
        self._harmless_names: set[str] = set()

    def clean(self, text: str, key: str | None = None) -> str:
        """`text` without escapes or secrets. `key` is the name that it stands under, if any."""
        text = strip_escapes(text)
        if key and names.is_secret_under(key, text):
            return self._counted(REDACTED, [text])
        return self._counted(*self._search.clean(text))

    def clean_name(self, name: str) -> str:
        """The same for a key or a code, which is never the next line of a private key."""
        if name in self._harmless_names:  # the same few come with every item
            return name
        clean = self._counted(*self._search.clean(strip_escapes(name), is_next=False))
        if clean == name:
            self._harmless_names.add(name)
        return clean

    def _counted(self, clean: str, secrets: list[str]) -> str:
        self.count += len(secrets)
        self.hidden.update(secrets)
        return clean
