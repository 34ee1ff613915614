"""What a value looks like, whatever stands around it: words, a generated key, or a placeholder."""

import re

_WORD = r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++"
_LONGEST_WORD = 15
_SHORTEST_KEY = 8

_PLACEHOLDER = (
    r"\$[A-Z_]++|\$\{[\w.]++\}|\$?\{\{.*\}\}|\$\(.*\)|<[A-Za-z_ -]++>\]?"
    r"|(?:\{[A-Za-z_.]*+\d?(?:![rs])?\}:?)++|%\(?\w{0,32}\)?s|%[dqrv]|%[A-Z_]++%|\*++|\.\.\."
)


def words_of(name: str) -> list[str]:
    """`getHTTPToken_2` is get, http and token."""
    return [word.lower() for word in re.findall(_WORD, name)]


def is_words(value: str) -> bool:
    """Whether its letters could be words that a person chose, in any style of naming."""
    words = words_of(value)
    return (
        bool(words)
        and max(map(len, words)) <= _LONGEST_WORD
        and (len(words) <= 2 or sum(map(len, words)) >= 3 * len(words))
        and not any(re.search("[^aeiouy]{6}", word) for word in words)
    )


def is_chosen(value: str) -> bool:
    """Whether it has a word that people put in a password and seldom in a name: `super.secret`."""
    return not {"my", "super", "top", "very", "strong"}.isdisjoint(words_of(value)[:1])


def is_generated(value: str) -> bool:
    """Whether some stretch of it mixes letters with digits, or has letters that make no words."""
    return any(
        not run.isdigit() and not (run.isalpha() and is_words(run))
        for run in re.findall(rf"[A-Za-z0-9]{{{_SHORTEST_KEY},}}+", value)
    )


def is_login(value: str) -> bool:
    """Whether it is `user:password` in base64."""
    import binascii  # seldom needed, and every run imports this module

    try:
        decoded = binascii.a2b_base64(value + "==")
    except ValueError:
        return False
    return re.fullmatch(rb"[ -9;-~]*+:[ -~]++", decoded) is not None


def is_placeholder(value: str) -> bool:
    """As in `$DB_PASSWORD`, `{password}`, `<value>` and `%s`."""
    return re.fullmatch(_PLACEHOLDER, value) is not None


def is_version(value: str) -> bool:
    """As a list of dependencies has it, under a name such as `jsonwebtoken`."""
    number = r"\d{1,3}+(?:\.(?:\d{1,3}+|[x*])){1,2}+(?:-(?:alpha|beta|rc)[.\d]{0,4}+)?"
    return re.fullmatch(rf"(?:[~^=v]|[<>=~]=)?{number}|[~^]\d{{1,3}}+", value) is not None


def is_path(value: str) -> bool:
    """Base64 may start with a slash too, but is not made of words."""
    if re.fullmatch(r"[\w./~-]+\.(?:pem|key|crt|pub|p12|json)", value):
        return True
    has_folders = re.fullmatch(r"[\w.~-]*+/[\w./-]++", value) is not None
    return has_folders and (is_words(value) or not is_generated(value))
