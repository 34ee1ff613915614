"""Replaces the secrets in the strings of a result. A safety net, not a guarantee.

Invariant: redacting twice changes nothing more.
"""

from collections.abc import Iterable, Mapping

from engine.redaction.escapes import strip_escapes
from engine.redaction.multiline import MultilineMask
from engine.redaction.names import SECRET, TOKEN, is_secret_under, is_secret_variable, kind_of
from engine.redaction.search import without_secrets
from engine.redaction.spans import REDACTED
from engine.redaction.value_lines import ValueLines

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
    return field


def environment_secrets(environment: Mapping[str, str | None]) -> frozenset[str]:
    """The values of variables whose names mark them as secret, a line at a time."""
    return frozenset(
        line
        for name, value in environment.items()
        if isinstance(value, str)
        for line in map(str.strip, value.splitlines())
        if is_secret_variable(name, line)
    )


class Redactor:
    """Redacts strings in the order they are read, so that it can follow a key from one to the next.

    `count` says how many secrets it has replaced, and `hidden` holds those that `clean` met.
    Of these, `hidden_by_key` are the ones that their key gave away, and not their own text.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.count = 0
        self.hidden: set[str] = set()
        self.hidden_by_key: set[str] = set()
        self._known = tuple(known)
        self._multiline = MultilineMask(self._known)
        self._value_lines = ValueLines(self._known)

    def clean(self, text: str, key: str | None = None) -> str:
        """`text` without escapes or secrets. `key` is the name that it stands under, if any."""
        text = strip_escapes(text)
        if key and text and text != REDACTED and is_secret_under(key, text):
            self.count += 1
            self.hidden.add(text)
            self.hidden_by_key.add(text)
            return REDACTED
        masked = self._value_lines.text(self._multiline.text(text))
        self.count += masked != text
        clean, secrets = without_secrets(masked, self._known)
        self.count += len(secrets)
        self.hidden.update(secrets)
        return clean

    def clean_name(self, name: str) -> str:
        """The same for a key or a code, which is never the next line of a private key."""
        following = self._multiline, self._value_lines
        self._multiline, self._value_lines = MultilineMask(self._known), ValueLines(self._known)
        clean = self.clean(name)
        self._multiline, self._value_lines = following
        return clean
