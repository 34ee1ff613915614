"""Finds the secrets that their own form gives away: tokens, URLs, headers and login flags.

A pattern is compiled and run only on a text that holds one of its hints. Where it can, it starts
with plain characters and looks behind afterwards, which lets `re` skip ahead ten times as fast.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engine.redaction.named_values import GAP, QUOTE, VALUE
from engine.redaction.spans import Span, holds, line_before
from engine.redaction.values import is_generated, is_login, is_placeholder

_LONGEST_COMMAND = 2048  # how far before a flag its program is looked for
_OVERLAP = 32
_WORD = rf"""(?:"([^"\n\r\0]{{1,256}}+)"|'([^'\n\r\0]{{1,256}}+)'|({VALUE}++))"""


class _Rule(NamedTuple):
    """The secret is the last group that matched, or else the whole match."""

    hints: tuple[str, ...]
    pattern: str
    confirms: Callable[[re.Match[str]], object] = lambda match: True


def _secret(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _is_random(match: re.Match[str]) -> object:
    """Tells a key from hyphenated words."""
    return re.search(r"\d|[A-Za-z]{16}", _secret(match))


def _is_literal(match: re.Match[str]) -> bool:
    return not is_placeholder(_secret(match).rstrip("`,;)"))


def _follows(program: str) -> Callable[[re.Match[str]], object]:
    """For a flag that means a password only to some programs."""

    def confirms(match: re.Match[str]) -> object:
        before = line_before(match.string, match.start() + 1, _LONGEST_COMMAND)
        return _is_literal(match) and re.search(program, before)

    return confirms


def _starts_a_word(start: str) -> str:
    r"""`start`, unless it is the middle of a word. A written `\n` before it is no letter."""
    return rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\n{start}))"


_USER_FLAG = r" -(?:[a-zA-Z]{0,8}[uU] ?|-(?:proxy-)?user[ =])"
# A line that starts with the flag continues a command.
_AFTER_CURL = _follows(r"\bcurl\b|^[+-]?\s++$")
_IN_COOKIES = _follows(
    r"""(?i)(?:\b(?:set-)?cookie["']?: *+\[?|--cookie[ =])["']?"""
    r"""(?:[^\s;="']++(?:=[^;"']*+)?; ?)*+(?!(?:path|domain)=)[^\s;="']++=$"""
)

_RULES = (
    _Rule(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_\w{16,}+"),
    _Rule(("github_pat_",), r"github_pat_\w{16,}+"),
    _Rule(
        ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"),
        r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{16,}+(?:\.[\w-]++)*+",
    ),
    _Rule(("xox", "xapp-"), r"x(?:ox[a-z]|app)-[A-Za-z0-9-]{10,}+"),
    _Rule(("AIza",), r"AIza[\w-]{35,}+"),
    _Rule(("npm_",), r"npm_[A-Za-z0-9]{34,}+"),
    _Rule(("hf_",), r"hf_[A-Za-z0-9]{34,}+"),
    _Rule(("pypi-AgE",), r"pypi-AgE[\w-]{32,}+"),
    _Rule(("hooks.slack",), r"hooks\.slack\.com/services/([\w/]{16,}+)"),
    _Rule(("AKIA", "ASIA"), r"A(?<![A-Z0-9]A)[KS]IA[A-Z0-9]{16,}+"),
    _Rule(("sk-",), _starts_a_word("sk-") + r"[\w-]{16,}+", _is_random),
    _Rule(
        ("k_live_", "k_test_"), _starts_a_word("[rs]k_") + r"(?:live|test)_[\w-]{16,}+", _is_random
    ),
    _Rule(("eyJ",), r"eyJ(?:(?<![\w-]eyJ)|(?<=\\neyJ))[\w-]{5,}+\.[\w-]{2,}+\.[\w-]*+"),
    _Rule(
        ("uthorization", "UTHORIZATION"),
        rf"""(?i)authorization(?:{QUOTE}\]?)?{GAP}(?:=>|[:=]|(?<=["']),){GAP}\[?(?:{QUOTE})?"""
        rf"(?:(?:bearer|basic|token|negotiate) {GAP}({VALUE}++)"
        r"|(?:[a-z-]{2,16}+ )?([\w.~+/=-]{16,}+))",
        lambda match: _is_literal(match) and (match[1] or is_generated(match[2])),
    ),
    _Rule(  # in a header; a short or plain value is a setting, and no session
        ("ookie", "OOKIE"),
        r"=([\w%+/.:~-]{16,}+=*+)",
        lambda match: _IN_COOKIES(match) and is_generated(match[1]),
    ),
    _Rule(("earer ",), r"earer (?<=\b[Bb]earer )([\w.~+/=-]{16,}+)", _is_random),
    _Rule(
        ("Basic ",),
        r"Basic (?<!\wBasic )([A-Za-z0-9+/]{8,}+=*+)",
        lambda match: is_login(match[1]),
    ),
    _Rule(
        ("://",),
        # Up to the last @ before the path or, for a password with a slash in it, a little further.
        r"""://(?:\[REDACTED\]|[^\s\0:/"\[])*+:(?!\d{1,5}[/?])"""
        r"""([^\s\0/"]+(?=@)|[^\s\0@"]{1,128}+(?:@[^\s\0/"]*)?(?=@))(?!@sha256:)""",
        _is_literal,
    ),
    _Rule(  # a token in the place of the user
        ("://",),
        r"""://([\w.~%+=-]{16,}+)(?=(?::(?!\d{1,5}[/?])[^\s\0"@]{0,256}+)?@)""",
        lambda match: is_generated(match[1]),
    ),
    _Rule(
        ("curl", " -u ", " --user"),
        rf"""{_USER_FLAG}(?:"[^\s\0:"]{{0,128}}+:([^"\n\r\0]++)|'[^\s\0:']{{0,128}}+:([^'\n\r\0]++)"""
        rf"|[^\s\0:]{{0,128}}+:(?!//|\d{{1,5}}\b(?<=\d:\d{{4}})){_WORD})",
        _AFTER_CURL,
    ),
    _Rule(
        ("curl",),
        rf"""{_USER_FLAG}["']?([\w.~+=-]{{16,}}+):""",
        lambda match: is_generated(match[1]) and _AFTER_CURL(match),
    ),
    _Rule(("@tcp(",), r""":([^\s\0:"'`]{1,128})@tcp\(""", _is_literal),  # Go's address of MySQL
    _Rule(("IDENTIFIED ",), r"IDENTIFIED (?:WITH \w++ )?BY '([^'\n\r\0]++)", _is_literal),
    _Rule(("sig=", "-Signature="), r"(?:[?&]sig|-Signature)=([\w%+/=-]{16,}+)"),  # a signed URL
    _Rule((".dockerconfigjson",), r"""\.dockerconfigjson"?: "?([\w+/=]{16,}+)"""),
    _Rule(("redis-cli",), rf" (?:-a|--pass) {_WORD}", _follows(r"\bredis-cli [^|;&]*+$")),
    _Rule((" pass:",), rf" -pass(?:in|out|word)? pass:{_WORD}", _is_literal),  # openssl
    _Rule(
        ("mysql",),
        rf" -p(?!\d++:\d|(?:rint0?|rune|erm|ath)\b){_WORD}",  # docker's and find's
        _follows(r"\bmysql(?:dump|admin)? [^|;&]*+$"),
    ),
    _Rule(  # a command as a list of strings, which is how Python reports one that failed
        ("'curl'", '"curl"'),
        r"""["']-(?:u|-user)["'], ?["'][^\s\0:"']{0,128}+:([^"'\n\r\0]++)""",
        _follows(r"\bcurl\b"),
    ),
    _Rule(
        ("'mysql", '"mysql'),
        r""", ?["']-p([^"'\n\r\0]++)""",
        _follows(r"""[\[(]["']mysql(?:dump|admin)?["']"""),
    ),
    _Rule(("auth=(",), r"""auth=\(["'][^"'\n\0]{1,128}+["'], ?["']([^"'\n\r\0]++)""", _is_literal),
    _Rule(
        ("sshpass", " login ", "mongo", "twine "),
        rf" -p ?{_WORD}",
        _follows(
            r"\bsshpass $|\b(?:(?:docker|podman|registry|az) login|twine upload"
            r"|mongo(?:sh|dump|restore)) [^|;&]*+$"
        ),
    ),
)
_HINTS = tuple(dict.fromkeys(hint for rule in _RULES for hint in rule.hints))


def patterned_secrets(text: str) -> Iterator[Span]:
    present = {hint for hint in _HINTS if holds(text, hint)}
    for rule in _RULES if present else ():
        if not present.isdisjoint(rule.hints):
            yield from _secrets_of(rule, text)


def _secrets_of(rule: _Rule, text: str) -> Iterator[Span]:
    pattern, position = re.compile(rule.pattern, re.ASCII), 0
    while match := pattern.search(text, position):
        if rule.confirms(match):
            yield match.span(match.lastindex or 0)
        # The end of one value may be the start of the next match: `Bearer a,Authorization: …`.
        position = max(match.start() + 1, match.end() - _OVERLAP)
