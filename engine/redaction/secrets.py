"""Finds the secrets in a text and replaces them. A safety net, not a guarantee.

Invariants: redacting twice changes nothing more. No secret crosses a line break, and what is found
never depends on how the lines were batched. Time is linear, since every repeat is possessive or
bounded. The rules are imported only for a text that may need them.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from engine.redaction import names
from engine.redaction.escapes import strip_escapes
from engine.redaction.known import KnownSecrets
from engine.redaction.names import SECRET, TOKEN, Mentions, kind_of
from engine.redaction.patterns import patterned_secrets, vendors_tokens
from engine.redaction.spans import REDACTED, Span, holds, new_spans, replaced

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

    def take(self, text: str) -> tuple[list[Span], list[Span]]:
        """The secrets that their own line's words give away, and those that other lines do."""
        mentions = Mentions(text)
        near, far = self._by_context(text, mentions), self._across_lines(text, mentions)
        repeats = self.known.learned_in(text, sorted(near + far))
        return near, [*far, *{*repeats}.difference(near)] if repeats else far

    def secrets(self, text: str) -> list[Span]:
        """All of them, in order and apart. What has been redacted already is not found again."""
        near, far = self.take(text)
        return new_spans(text, [*near, *far, *self._anywhere(text)])

    def within_lines(self, text: str) -> list[Span]:
        """The same for a text that is no part of the stream, one line at a time."""
        return new_spans(text, [*self._by_context(text, Mentions(text)), *self._anywhere(text)])

    def replace(self, text: str, spans: list[Span]) -> tuple[str, list[str]]:
        """The text without `spans`, and the secrets that were in it."""
        secrets: list[str] = []
        # A replacement can join what stood on either side of it into one more match.
        for _ in range(_MOST_PASSES):
            if spans:
                secrets += [text[start:end] for start, end in spans]
                spans = self.within_lines(text := replaced(text, spans))
        return text, secrets

    def _anywhere(self, text: str) -> list[Span]:
        return [*vendors_tokens(text), *self.known.given_in(text)]

    def _by_context(self, text: str, mentions: Mentions) -> list[Span]:
        spans = list(patterned_secrets(text))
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
        spans = Search()._across_lines(text, mentions := Mentions(text))
        return sorted([*spans, *self._by_context(text, mentions), *self._anywhere(text)])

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

    def clean(self, text: str, key: str | None = None) -> str:
        """`text` without escapes or secrets. `key` is the name that it stands under, if any."""
        text = strip_escapes(text)
        if key and names.is_secret_under(key, text):
            return self._counted(REDACTED, [text])
        return self._counted(*self._search.replace(text, self._search.secrets(text)))

    def clean_name(self, name: str) -> str:
        """The same for a key or a code, which is never the next line of a private key."""
        name = strip_escapes(name)
        return self._counted(*self._search.replace(name, self._search.within_lines(name)))

    def _counted(self, clean: str, secrets: list[str]) -> str:
        self.count += len(secrets)
        self.hidden.update(secrets)
        return clean
