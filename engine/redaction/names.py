"""What a name says about the value that stands under it.

A name counts by how it ends: `accessToken` marks a secret, and `TokenCount` does not.
"""

import re
from functools import lru_cache

from engine.redaction.escapes import strip_escapes
from engine.redaction.lexer_tokens import is_lexer_token
from engine.redaction.spans import holds
from engine.redaction.values import (
    is_generated,
    is_login,
    is_path,
    is_version,
    is_words,
    words_of,
)

SECRET = "secret"  # any value is a secret: password, api_key, GITHUB_TOKEN
TOKEN = "token"  # a secret, unless the value is what a parser calls a token: token, next_token
KEY = "key"  # a secret only if the value looks like one: STRIPE_KEY, tls.key, auth

LONGEST_NAME = 64
SHORTEST_VARIABLE_SECRET = 8

# Every name of any kind holds one of these, in lower case.
HINTS = ("pass", "secret", "token", "credential", "key", "pwd", "auth", "_pat", "_pw")

_SECRET_ENDING = (
    r"(?:(?i:pass(?:word|wd|phrase)|secret|credentials?|authorization"
    r"|(?:api|access|account|auth|encryption|master|private|secret|signing)[_.-]?key(?:_base)?"
    r"|(?:admin|db|ftp|key|ldap|mail|mysql|redis|require|root|smtp|ssh|store|user)[_.-]?"
    r"(?:pass|pwd))"
    r"|_PASS|_PWD?|^_auth|^masterauth)[0-9]?$"
)
# Before "key", these say that it identifies something and unlocks nothing.
_IDENTIFIES = frozenset(
    {"board", "bucket", "build", "cache", "column", "component", "config", "dedup", "field"}
    | {"foreign", "group", "idempotency", "index", "issue", "job", "lock", "lookup", "map"}
    | {"message", "object", "org", "organization", "partition", "plan", "primary", "project"}
    | {"pub", "public", "publishable", "queue", "range", "repo", "repository", "restore"}
    | {"routing", "row", "s", "shard", "site", "sort", "space", "state", "translation", "unique"}
)
# Before "token", these say that it is a piece of text, or a place in a sequence.
_OF_A_PARSER = frozenset(
    {"actual", "bad", "begin", "bos", "cancel", "cancellation", "close", "closing", "cls", "cur"}
    | {"curr", "current", "end", "eof", "eos", "error", "expected", "first", "found", "inline"}
    | {"last", "left", "lookahead", "mask", "name", "new", "next", "op", "open", "opening", "pad"}
    | {"peek", "prev", "previous", "right", "sep", "start", "stop", "text", "unexpected", "unk"}
)
# At the end of a variable's name, these say that it holds a fact about a secret.
_DESCRIBES = ("file", "path", "dir", "url", "uri", "name", "type", "count", "limit", "endpoint")


def kind_of(name: str) -> str | None:
    return _kind_of_ending(strip_escapes(name)[-LONGEST_NAME:])


@lru_cache(maxsize=1024)  # the same few keys come with every item
def _kind_of_ending(name: str) -> str | None:
    lower = name.lower()
    if not any(holds(lower, hint) for hint in HINTS):
        return None
    if re.search(_SECRET_ENDING, name.replace(" ", "_")):
        return SECRET
    *before, last = words_of(name)
    if lower.endswith("token"):
        is_bare = last == "token" and (not before or name[-6] == ".")
        is_a_parsers = is_bare or (last == "token" and before[-1] in _OF_A_PARSER)
        return TOKEN if is_a_parsers and not name.startswith("--") else SECRET
    if before[-1:] == ["key"] and last in ("data", "base"):  # client-key-data, SECRET_KEY_BASE64
        last = before.pop()
    if last == "key":
        return KEY if before and before[-1] not in _IDENTIFIES else None
    if last == "auth" or name in ("pass", "pwd") or (before and last in ("pat", "secrets")):
        return KEY
    # In a variable's name the telling word may come anywhere, as in DB_PASSWORD_PROD.
    stem = name.rpartition("_")[0]
    return KEY if name.isupper() and last not in _DESCRIBES and _has_secret_stem(stem) else None


def _has_secret_stem(name: str) -> bool:
    words = name.split("_")
    stems = ("_".join(words[:count]) for count in range(1, len(words) + 1))
    return any(stem.endswith("TOKEN") or re.search(_SECRET_ENDING, stem) for stem in stems)


def is_secret_name(name: str) -> bool:
    """Whether the name alone is reason enough, as it is for a flag or a parameter."""
    return kind_of(name) in (SECRET, TOKEN)


def is_secret_under(name: str, value: str) -> bool:
    """For a string that is known to be data: a field's value, or one in quotes."""
    kind = kind_of(name)
    if not kind or is_version(value):
        return False
    if kind == KEY:
        return is_secret_variable(name, value) if name.isupper() else is_key(value)
    return kind == SECRET or not is_lexer_token(value)


def is_key(value: str) -> bool:
    """Whether a value under a name of the kind KEY is a secret."""
    if value.startswith("-----BEGIN"):
        return "PRIVATE" in value
    if not re.fullmatch(r"[\w+/=.:!@#$%^&*~-]{8,}+", value) or "://" in value or is_path(value):
        return False
    return is_generated(value) or (value.isascii() and is_login(value))


def is_secret_variable(name: str, value: str) -> bool:
    """An environment variable holds data and never code, so less is asked of its value."""
    kind = kind_of(name.upper())  # so not PWD, although `pwd` may be one
    if not kind or len(value) < SHORTEST_VARIABLE_SECRET:
        return False
    if kind != KEY:
        return True
    is_label = re.fullmatch(r"[a-z]++[_.:-][a-z]++", value) and is_words(value)  # my-project
    return not is_path(value) and not (is_label and not any(map(kind_of, words_of(value))))
