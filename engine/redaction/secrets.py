"""Replaces secrets of known shapes. A safety net, not a guarantee.

Invariants: no match crosses a line break or a NUL, so a stream can be redacted line by line;
redacting twice changes nothing more; and time is linear, since every repeat is possessive or
bounded, or stops where the next match would have to begin.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from engine.redaction.escapes import strip_escapes
from engine.redaction.private_keys import REDACTED, KeyMask

_SHORTEST_ENVIRONMENT_SECRET = 8

# A name marks a secret by how it ends: accessToken does, TokenCount does not.
_NAME = (
    r"(?:(?i:pass(?:word|wd|phrase)|secret|token|credentials?"
    r"|(?:api|access|account|auth|private|secret|signing)[_-]?key(?:_base)?)|_PASS|_PWD)"
)
_NAME_HINTS = ("pass", "secret", "token", "credential", "key", "_pwd")
_VALUE = r"""(?:[^\s\0"'&\\]|&(?!\w{1,64}=)|\\(?![nr"']))++"""
_QUOTE = r"""\\?["']"""
_GAP = r"[ \t]{0,64}+"
# After `password: "`, these show that the quote closed a string rather than opened one.
_OPENS = r"(?![\s,)}\]])"


class _Rule(NamedTuple):
    """The secret is the last group that matched."""

    hints: tuple[str, ...]  # lower case; most text has none, and so never meets the pattern
    pattern: str
    confirms: Callable[[re.Match[str]], bool] = lambda match: True


def _is_random(match: re.Match[str]) -> bool:
    """Tells a key from hyphenated words."""
    return re.search(r"\d|[A-Za-z]{16}", match[1]) is not None


def _is_no_code(match: re.Match[str]) -> bool:
    """Source code and parsers' messages say `token: }` and `password: str` all the time."""
    name, value = match[1].lower(), match[2].rstrip(",;:)")
    if re.search(r"^[\w.]++[(\[]|^self\.|^\W*$", value):
        return False
    words = ("str", "string", "bytes", "int", "bool", "none", "null", "nil", "true", "false", name)
    return value.lower() not in words and (name != "token" or len(value) >= 8)


_RULES = (
    _Rule(
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"((?:gh[pousr]|github_pat)_\w{16,}+)",
    ),
    _Rule(
        ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"),
        r"(gl(?:pat|dt|rt|ptt|cbt)-[\w-]{16,}+(?:\.[\w-]++)*+)",
    ),
    _Rule(("xox", "xapp-"), r"((?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}+)"),
    _Rule(("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{16,}+)"),
    _Rule(("akia", "asia"), r"(?<![A-Z0-9])((?:AKIA|ASIA)[A-Z0-9]{16,}+)"),
    _Rule(
        ("sk-", "k_live_", "k_test_"),
        r"(?:(?<![A-Za-z0-9])|(?<=\\n))((?:sk-|[rs]k_live_|[rs]k_test_)[\w-]{16,}+)",
        _is_random,
    ),
    _Rule(("eyj",), r"(?:(?<![\w-])|(?<=\\n))(eyJ[\w-]{5,}+\.[\w-]{2,}+\.[\w-]*+)"),
    _Rule(
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?{_GAP}[:=]{_GAP}(?:{_QUOTE})?"
        rf"(?:bearer|basic|token|negotiate) {_GAP}({_VALUE})",
    ),
    _Rule(("bearer ",), r"\bBearer ([\w.~+/=-]{16,}+)", _is_random),
    _Rule(
        ("://",),
        r"""://[^\s\0:/"\[]*+:(?!\d{1,5}[/?#])([^\s\0/"]+(?=@)|[^\s\0@"]{1,128}+(?=@))""",
    ),
    _Rule(
        _NAME_HINTS,
        rf"{_NAME}(?:{_QUOTE})?{_GAP}(?:=>|:=|[:=]){_GAP}"
        rf"""(?:"{_OPENS}((?:[^"\\\n\r\0]|\\[^\n\0])++)"""
        rf"""|'{_OPENS}([^'\n\r\0]++)"""
        rf"""|\\"{_OPENS}((?:[^"\\\n\r\0]|\\[^"\n\0])++))""",
    ),
    _Rule(_NAME_HINTS, rf"{_NAME}=(?![=>])({_VALUE})"),
    _Rule(_NAME_HINTS, rf"({_NAME})(?::|[ \t]{{1,64}}+=)[ \t]{{1,64}}+({_VALUE})", _is_no_code),
    _Rule(_NAME_HINTS, rf"(?<![\w-])--(?:[a-z]{{1,16}}-){{0,3}}{_NAME} (?![-<\[])({_VALUE})"),
)
_HINTS = tuple(dict.fromkeys(hint for rule in _RULES for hint in rule.hints))


def is_secret_name(name: str) -> bool:
    lower = name.lower()
    if lower.endswith("authorization"):
        return True
    return any(hint in lower for hint in _NAME_HINTS) and bool(re.search(_NAME + "$", name[-32:]))


def environment_secrets(environment: Mapping[str, str | None]) -> frozenset[str]:
    """The values of variables whose names mark them as secret, a line at a time."""
    return frozenset(
        line
        for name, value in environment.items()
        if isinstance(value, str) and _is_secret_variable(name)
        for line in value.splitlines()
        if len(line) >= _SHORTEST_ENVIRONMENT_SECRET
    )


def _is_secret_variable(name: str) -> bool:
    words = name.upper().split("_")
    if words[-1] in ("FILE", "PATH", "DIR", "URL", "NAME", "TYPE", "COUNT", "LIMIT"):
        return False
    endings = ("PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "TOKEN", "APIKEY", "CREDENTIALS")
    return any(word.endswith(endings) for word in words) or (
        len(words) > 1 and words[-1] in ("KEY", "PASS", "PWD", "PAT", "AUTH", "CREDENTIAL")
    )


class Redactor:
    """Redacts strings in the order they are read, so that it can follow a key from one to the next.

    `count` says how many secrets it has replaced.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.count = 0
        # Longest first, so that a secret which holds another goes whole.
        self._known = sorted(known, key=lambda secret: (-len(secret), secret))
        self._keys = KeyMask()

    def clean(self, text: str, key: str | None = None) -> str:
        """`text` without escapes or secrets. `key` is the name that it stands under, if any."""
        text = strip_escapes(text)
        if key and text and is_secret_name(key):
            self.count += text != REDACTED
            return REDACTED
        return self.patterns(self.private_keys(text))

    def private_keys(self, text: str) -> str:
        masked = self._keys.text(text)
        self.count += masked != text
        return masked

    def patterns(self, text: str) -> str:
        for secret in self._known:
            if secret in text and secret not in REDACTED:
                self.count += text.count(secret)
                text = text.replace(secret, REDACTED)
        lower = text.lower()
        if present := {hint for hint in _HINTS if hint in lower}:
            for rule in _RULES:
                if not present.isdisjoint(rule.hints):
                    text = self._apply(rule, text)
        return text

    def _apply(self, rule: _Rule, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            group = match.lastindex or 0
            if match[group] == REDACTED or not rule.confirms(match):
                return match[0]
            self.count += 1
            return text[match.start() : match.start(group)] + REDACTED

        return re.sub(rule.pattern, replace, text, flags=re.ASCII)
