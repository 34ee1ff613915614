"""What a name says about the value that stands under it.

A name counts by how it ends: `accessToken` marks a secret, and `TokenCount` does not.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from engine.hints import hints_in
from engine.redaction import values
from engine.redaction.escapes import strip_escapes

SECRET = "secret"  # any value is a secret: password, api_key, GITHUB_TOKEN
TOKEN = "token"  # a secret, unless the value is what a parser calls a token: token, next_token
KEY = "key"  # a secret only if the value looks like one: STRIPE_KEY, tls.key, auth

LONGEST_NAME = 64

# Every name of any kind holds one of these, in lower case.
HINTS = ("pass", "secret", "token", "credential", "key", "pwd", "auth", "_pat", "_pw")
_PASS = "pass(?!ed|ing)"
_ANY_HINT = "|".join([_PASS, *HINTS[1:]])

_SECRET_ENDING = (
    r"(?:(?i:pass(?:word|wd|phrase)|secret(?:_?(?:string|binary))?|credentials?|authorization"
    r"|(?:api|access|account|auth|encryption|master|private|secret|signing)[_.-]?key(?:_base)?"
    r"|(?:admin|db|ftp|key|ldap|mail|mysql|redis|require|root|smtp|ssh|store|user)[_.-]?"
    r"(?:pass|pwd))"
    r"|_PASS|_PWD?|^_auth|^masterauth)[0-9]?$"
)
# Before "key", these say that it identifies something and unlocks nothing.
_IDENTIFIES = """board bucket build cache column component config dedup field foreign group
    idempotency index issue job lock lookup map message object org organization partition plan
    primary project pub public publishable queue range repo repository restore routing row s shard
    site sort space state translation unique"""
# Before "token", these say that it is a piece of text, or a place in a sequence.
_OF_A_PARSER = """actual bad begin bos cancel cancellation close closing cls cur curr current end
    eof eos error expected first found inline last left lookahead mask name new next op open opening
    pad peek prev previous right sep start stop text unexpected unk"""
# At the start of a name, these say that it is a label, a message or a switch.
_ABOUT = "allow ask change enter err forgot has hide invalid is label missing no show use wrong"
# At the end of a variable's name, these say that it holds a fact about a secret.
_DESCRIBES = "file path dir url uri name type count limit endpoint"
_IDENTIFYING_WORDS, _PARSER_WORDS, _ABOUT_WORDS, _DESCRIBING_WORDS = (
    frozenset(words.split()) for words in (_IDENTIFIES, _OF_A_PARSER, _ABOUT, _DESCRIBES)
)


class Mentions:
    """Where a text may name a secret. It is false if it nowhere does."""

    def __init__(self, text: str, among: Iterable[str] = HINTS, gist: str = "") -> None:
        """`gist` is a shorter text to look for the hints in."""
        searched = gist or text
        self.lower = _lowered(searched)
        self.hints = hints_in(self.lower, among)
        if self.hints[:1] == ["pass"] and not re.search(_PASS, self.lower):
            del self.hints[0]  # so that a run of tests loads none of the rules
        if self.hints and searched is not text:
            self.lower = _lowered(text)

    def __bool__(self) -> bool:
        return bool(self.hints)

    def followed_by(self, pattern: str) -> Iterator[re.Match[str]]:
        """One search for each hint, since `re` skips ahead fast only to plain letters."""
        for hint in self.hints:
            yield from re.finditer((_PASS if hint == "pass" else hint) + pattern, self.lower)


def _lowered(text: str) -> str:
    """Unlike str.lower, this keeps every offset, and is fast whatever the script."""
    return (text if text.isascii() else text.encode("ascii", "replace").decode()).lower()


@lru_cache(maxsize=1024)  # the same few keys come with every item
def _kind_of_ending(name: str) -> str | None:
    name = strip_escapes(name).replace(" ", "_")
    if not re.search(_ANY_HINT, name.lower()):
        return None
    *before, last = values.words_of(name)
    previous = before[-1] if before else "-"
    if name.lower().endswith("token") or re.search(_SECRET_ENDING, name):
        is_of_html = name in ("accesskey", "ACCESSKEY")
        if is_of_html or (before and before[0] in _ABOUT_WORDS):
            return KEY
        is_a_parsers = not before or name[-6:-5] == "." or previous in _PARSER_WORDS
        return TOKEN if last == "token" and is_a_parsers and name[:2] != "--" else SECRET
    if previous == "key" and last in ("data", "base"):  # client-key-data, SECRET_KEY_BASE64
        return _kind_of_ending("_".join(before)) and KEY
    if last == "key" or (last == "keys" and kind_of(name[:-1]) == SECRET):
        return KEY if before and previous not in _IDENTIFYING_WORDS else None
    if last in ("auth", "passwords", "secrets", "tokens") or name in ("pass", "pwd"):
        return KEY
    # In a variable's name the telling word may come anywhere: DB_PASSWORD_PROD, TF_TOKEN_a_io.
    stems = [name[: gap.start()] for gap in re.finditer("_", name)]
    has_stem = any(stem.isupper() and kind_of(stem) in (SECRET, TOKEN) for stem in stems)
    is_a_variables = has_stem and last not in _DESCRIBING_WORDS
    return KEY if is_a_variables or (before and last == "pat") else None


def kind_of(name: str) -> str | None:
    return _kind_of_ending(name[-LONGEST_NAME:])


def is_secret_name(name: str) -> bool:
    """Whether the name alone is reason enough, as it is for a flag or a parameter."""
    return kind_of(name) in (SECRET, TOKEN)


def is_secret_under(name: str, value: str) -> bool:
    """For a string that is known to be data: a field's value, or one in quotes."""
    kind = kind_of(name)
    if not kind or len(value) < (8 if kind == KEY else 1) or values.is_placeholder(value):
        return False
    if kind == KEY and not name.isupper():
        return values.is_key(value)
    has_digits = len(value) >= 8 and value.isalnum() and not value.isalpha()
    if has_digits and (value.isascii() or re.search(values.SCRAMBLED, value)):
        return True
    if values.is_a_label(name, value):
        return False
    if kind == KEY:
        return is_secret_variable(name, value)
    is_a_sign = name.lower().endswith("token") and re.fullmatch(r"\W{1,3}", value)
    return not (values.is_lexer_token(value) if kind == TOKEN else is_a_sign)


def is_secret_variable(name: str, value: str) -> bool:
    """An environment variable holds data and never code, so less is asked of its value."""
    if len(value) < 8 or not (kind := kind_of(name.upper())):  # so not PWD
        return False
    if kind != KEY:
        return True
    is_label = re.fullmatch(r"[a-z]++[_.:-][a-z]++", value) and values.is_words(value)  # my-project
    return not values.is_path(value) and (not is_label or values.mentions_a_secret(value))
