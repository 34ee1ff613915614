"""Replaces secrets of known shapes. A safety net, not a guarantee.

Invariants: no match crosses a line break or a NUL, so a stream can be redacted line by line;
redacting twice changes nothing more; and time is linear, since every repeat is possessive or
bounded, or stops where the next match would have to begin.
"""

import binascii
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from engine.redaction.escapes import strip_escapes
from engine.redaction.private_keys import REDACTED, KeyMask

_SHORTEST_ENVIRONMENT_SECRET = 8

# A name marks a secret by how it ends: accessToken does, TokenCount does not.
_NAME = (
    r"(?=[ACDEPSTacdepst_])(?:(?i:pass(?:word|wd|phrase)|secret|token|credentials?"
    r"|(?:api|access|account|auth|encryption|private|secret|signing)[_.-]?key(?:_base)?"
    r"|db[_.-]?(?:pass|pwd))|_PASS|_PWD|(?<=;)P(?i:wd))"
)
_NAME_HINTS = ("pass", "secret", "token", "credential", "key", "pwd")
_VALUE = r"""(?:[^\s\0"'&\\]|&(?!\w{1,64}=)|\\(?![nr"']))++"""
_QUOTE = r"""\\?["']"""
_BARE_VALUE = rf"(?![bfru]{{1,2}}{_QUOTE})({_VALUE})"  # not the prefix of a quoted string
_GAP = r"[ \t]{0,64}+"
# After `password: "`, these show that the quote closed a string rather than opened one.
_OPENS = r"(?![\s,)}\]])"
# What source code has where a configuration file would have the secret itself.
_REFERENCE = r"\$[A-Z_]++$|\$\{|\$\(|\{[\w.]*+\}$|<[\w-]++>\]?$|%\(?\w{0,32}\)?s$|\W{0,3}$|\*++$"
_EXPRESSION = (
    r"(?:self|this|cls|args|opts|options|config|settings|os|process)\.[A-Za-z_][\w.]*+[,;:)]*+$"
    r"|[A-Za-z_][\w.]*+[(\[][\w.,()\[\]*+-]*+(?<=[(\[,)\]])[:;]?$"  # a call or a subscript
)
_KEYWORD = r"(?i)str|string|bytes|int|bool|any|none|null|nil|undefined|true|false|await|new"

# What a message has after `password:` or `--token`, and what may be all that it has to say.
_PROSE = (
    r"(?i)(?:ok|pass(?:ed)?|fail(?:ed)?|skipped|error|(?:un)?expected|expired|incorrect|invalid"
    r"|missing|required|unknown|reset|cannot|must|not?|is|and|or|option|flag|argument)[.!]?"
)


class _Rule(NamedTuple):
    """The secret is the last group that matched."""

    hints: tuple[str, ...]  # lower case; most text has none, and so never meets the pattern
    pattern: str
    confirms: Callable[[re.Match[str]], bool] = lambda match: True


def _is_random(match: re.Match[str]) -> bool:
    """Tells a key from hyphenated words."""
    return re.search(r"\d|[A-Za-z]{16}", match[1]) is not None


def _is_login(match: re.Match[str]) -> bool:
    try:
        return (
            re.fullmatch(rb"[ -9;-~]*+:[ -~]++", binascii.a2b_base64(match[1] + "==")) is not None
        )
    except binascii.Error:
        return False


def _is_no_code(match: re.Match[str]) -> bool:
    """Source code says `password=None`, `token=token,` and `secret = load(path)` all the time."""
    value = match[2]
    word = value.rstrip(",;:)")
    passed_on = value[-1] in ",)" and match.string.endswith(word, 0, match.end(1))
    is_code = re.fullmatch(_KEYWORD, word) or re.match(_EXPRESSION, value)
    return not (passed_on or is_code or re.match(_REFERENCE, word))


def _is_no_prose(match: re.Match[str]) -> bool:
    """With a space before it, a value may also be a parser's complaint, as in `token: }`."""
    name, word = match[1].lower(), match[2].rstrip(",;:)")
    if name == "token" and (len(word) < 8 or re.fullmatch(r"[a-z]++(?:[._][a-z]++)++", word)):
        return False
    return word.lower() != name and not re.fullmatch(_PROSE, word) and _is_no_code(match)


def _is_no_punctuation(match: re.Match[str]) -> bool:
    """As in `Unexpected token: ';'`."""
    is_token = match[0].lower().startswith("token")
    return not (is_token and re.fullmatch(r"\W{1,3}", match[match.lastindex or 0]))


def _sets_a_secret_variable(match: re.Match[str]) -> bool:
    is_long = len(match[2]) >= _SHORTEST_ENVIRONMENT_SECRET and not match[2].isdigit()
    return is_long and _is_secret_variable(match[1]) and _is_no_code(match)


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
    _Rule(
        ("aiza", "npm_", "hf_", "pypi-"),
        r"(AIza[\w-]{35,}+|(?:npm|hf)_[A-Za-z0-9]{34,}+|pypi-AgE[\w-]{32,}+)",
    ),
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
        rf"""(?i)authorization(?:{_QUOTE}\]?)?{_GAP}(?:=>|[:=]|(?<=["']),){_GAP}\[?(?:{_QUOTE})?"""
        rf"(?:bearer|basic|token|negotiate) {_GAP}({_VALUE})",
    ),
    _Rule(("bearer ",), r"\b[Bb]earer ([\w.~+/=-]{16,}+)", _is_random),
    _Rule(("basic ",), r"\bBasic ([A-Za-z0-9+/]{8,}+=*+)", _is_login),
    _Rule(
        ("://",),
        # Up to the last @ before the path or, for a password with a slash in it, a little further.
        r"""://[^\s\0:/"\[]*+:(?!\d{1,5}[/?])"""
        r"""([^\s\0/"]+(?=@)|[^\s\0@"]{1,128}+(?:@[^\s\0/"]*)?(?=@))""",
    ),
    _Rule(
        _NAME_HINTS,
        rf"{_NAME}(?:{_QUOTE}\]?)?{_GAP}(?:=>|:=|:[\w |]{{1,32}}+(?<= )=|[:=]){_GAP}[bru]{{0,2}}+"
        rf"""(?:"{_OPENS}((?:[^"\\\n\r\0]|\\[^\n\0])++)"""
        rf"""|'{_OPENS}([^'\n\r\0]++)"""
        rf"""|\\"{_OPENS}((?:[^"\\\n\r\0]|\\[^"\n\0])++))""",
        _is_no_punctuation,
    ),
    _Rule(
        _NAME_HINTS,
        rf"((?:PASSWORD|PASSWD|SECRET|TOKEN|API_KEY)[0-9_][A-Z0-9_]{{0,32}}+)=(?!=){_BARE_VALUE}",
        _sets_a_secret_variable,
    ),
    _Rule(_NAME_HINTS, rf"({_NAME})=(?![=>]){_BARE_VALUE}", _is_no_code),
    _Rule(
        _NAME_HINTS,
        # Not `/etc/passwd: Permission denied`, nor the second name in `secret: token: ...`.
        rf"(?<!/)({_NAME})(?::|[ \t]{{1,64}}+=)[ \t]{{1,64}}+{_BARE_VALUE}(?<!:)",
        _is_no_prose,
    ),
    _Rule(_NAME_HINTS, rf"{_NAME}>([^<\s\0]{{1,256}}+)(?=</)"),
    _Rule(
        _NAME_HINTS,
        rf"(?<![\w-])--(?:[a-z]{{1,16}}-){{0,3}}{_NAME} (?![-<\[])({_VALUE})",
        lambda match: not re.fullmatch(_PROSE, match[1].rstrip(",;:)")),
    ),
)
_HINTS = tuple(dict.fromkeys(hint for rule in _RULES for hint in rule.hints))


def is_secret_name(name: str) -> bool:
    return _is_secret_ending(strip_escapes(name)[-32:])


@lru_cache(maxsize=1024)  # the same few keys come with every item
def _is_secret_ending(ending: str) -> bool:
    lower = ending.lower()
    if lower.endswith("authorization"):
        return True
    hinted = any(hint in lower for hint in _NAME_HINTS)
    return hinted and re.search(_NAME + "$", ending.replace(" ", "_")) is not None


def governing_key(outer: str | None, key: object) -> str | None:
    """The key that a value stands under. One that marks a secret covers all that is within it."""
    return outer if (outer and is_secret_name(outer)) or not isinstance(key, str) else key


def environment_secrets(environment: Mapping[str, str | None]) -> frozenset[str]:
    """The values of variables whose names mark them as secret, a line at a time."""
    return frozenset(
        line
        for name, value in environment.items()
        if isinstance(value, str) and _is_secret_variable(name)
        for line in map(str.strip, value.splitlines())
        if len(line) >= _SHORTEST_ENVIRONMENT_SECRET
    )


def _is_secret_variable(name: str) -> bool:
    words = [word.rstrip("0123456789") for word in name.upper().split("_")]
    if words[-1] in ("FILE", "PATH", "DIR", "URL", "NAME", "TYPE", "COUNT", "LIMIT"):
        return False
    # Here the telling word may come anywhere, as in GITHUB_TOKEN_2.
    stems = ("_".join(words[:count]) for count in range(1, len(words) + 1))
    return any(map(is_secret_name, stems)) or (
        len(words) > 1 and words[-1] in ("KEY", "PAT", "AUTH", "SECRETS")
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

    def clean_name(self, name: str) -> str:
        """The same for a key or a code, which is never the next line of a private key."""
        following, self._keys = self._keys, KeyMask()
        clean = self.clean(name)
        self._keys = following
        return clean

    def private_keys(self, text: str) -> str:
        masked = self._keys.text(text)
        self.count += masked != text
        return masked

    def known(self, text: str) -> str:
        for secret in self._known:
            if secret in text and secret not in REDACTED:
                self.count += text.count(secret)
                text = text.replace(secret, REDACTED)
        return text

    def patterns(self, text: str) -> str:
        text = self.known(text)
        lower = text.lower()
        present = {hint for hint in _HINTS if hint in lower}
        # "passed" and "keys" are everywhere, and one search spares them six.
        if not present.isdisjoint(_NAME_HINTS) and not re.search(_NAME, text):
            present.difference_update(_NAME_HINTS)
        if present:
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
