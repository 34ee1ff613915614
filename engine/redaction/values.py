"""What a value looks like, whatever stands around it: generated, words, or a placeholder."""

import re
from functools import lru_cache

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]++"
_LONGEST_WORD = 15
SCRAMBLED = r"\d[A-Za-z]++\d++[A-Za-z]|[a-z][A-Z]++\d++[a-z]|\d[a-z]{1,2}+[A-Z]++[a-z][A-Z\d]"
_long_runs = re.compile(r"[A-Za-z0-9]{8,}+").findall

_PLACEHOLDER = (
    r"\$[A-Z_]++|\$\{[\w.]++\}|\$?\{\{.*\}\}|\$\(.*\)|<[A-Za-z_ -]++>\]?|\[[A-Za-z]++\]"
    r"|(?:\{[A-Za-z_.]*+\d?(?:![rs])?\}:?)++|%\(?\w{0,32}\)?s|%[dqrv]|%[A-Z_]++%|\*++|\.\.\."
    # A version, as a list of dependencies has it under a name such as `jsonwebtoken`.
    r"|(?:[~^=v]|[<>=~]=)?\d{1,3}+(?:\.(?:\d{1,3}+|[x*])){1,2}+(?:-(?:alpha|beta|rc)[.\d]{0,4}+)?"
    r"|[~^]\d{1,3}+"
)
_MENTION = r"(?i)passw|\b(?:tokens?|secrets?|keys?|senha|parola|wachtwoord|salasana|heslo)\b"
_SENTENCE = rf"{_MENTION}| [a-z]{{1,3}} |[.?!]$"
# What a setting named after a secret may be set to. JavaScript's fetch has the last three.
_SWITCHES = ("true", "false", "yes", "no", "include", "omit", "same-origin")
# `NUMBER` and `HUNTER` have one form, so a single word is a parser's only if it is listed here.
_GRAMMAR = """
    ampersand and arrow as assign asterisk at atom attribute backslash bang begin binary block bool
    boolean brace bracket break caret case cdata char character class close colon comma comment
    const constant continue curly dash decimal dedent def default delim delimiter digit directive
    div divide do dollar dot double elif ellipsis else empty end endmarker enum eof eol eq equal
    equals error escape export expr expression false field float fn for from fstring func function
    ge greater gt hash id ident identifier if illegal import in indent int integer invalid keyword
    kw label lambda lbrace lbrack lbracket lcurly le left less let lit literal lpar lparen lsqb lt
    minus mod mul mult multiply name ne neq newline nil nl none not null num number op open operator
    or paren parenthesis percent period pipe plus punct punctuation question quote rbrace rbrack
    rbracket rcurly regex return right rpar rparen rsqb scalar select semi semicolon separator slash
    space star start str string struct sub sym symbol tab tag term text then tilde times tok token
    true type unary unknown value var variable where while whitespace word ws
"""
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())


@lru_cache(maxsize=256)
def words_of(name: str) -> tuple[str, ...]:
    """`getHTTPToken_2` is get, http and token."""
    return tuple(map(str.lower, re.findall(_WORD, name)))


@lru_cache(maxsize=256)
def is_words(value: str) -> bool:
    """Whether its letters could be words that a person chose, in any style of naming."""
    words = re.findall(_WORD, value)
    if not words or max(map(len, words)) > _LONGEST_WORD:
        return False
    spaced = " ".join(words)
    odd = 0 if value.isupper() else len(re.findall(r"\b(?:[A-Z]++|[^aeiouyAEIOU ]++)\b", spaced))
    is_jumbled = sum(map(len, words)) < 3 * len(words) or (odd > 1 and 3 * odd > len(words))
    return (len(words) <= 2 or not is_jumbled) and not re.search("(?i)[^aeiouy ]{6}", spaced)


def is_plain(value: str) -> bool:
    """Whether it is words and nothing else, as in `postgres`, `db-login` or `STRIPE_SECRET`."""
    return re.fullmatch(r"[A-Za-z_.' -]++", value) is not None and not is_generated(value)


def is_generated(value: str) -> bool:
    """Whether some stretch of it mixes letters with digits, or has letters that make no words."""
    return not all(is_words(run) if run.isalpha() else run.isdigit() for run in _long_runs(value))


def is_random(value: str) -> bool:
    """Whether no person would have chosen it, as one might `base64url` or `1234-add-login`."""
    if re.search(SCRAMBLED, value):
        return True
    runs = _long_runs(value)
    return any(len(run) > _LONGEST_WORD if run.isdigit() else not is_words(run) for run in runs)


def is_chosen(value: str) -> bool:
    """Whether it has a word that people put in a password and seldom in a name: `super.secret`."""
    return not {"my", "super", "top", "very", "strong"}.isdisjoint(words_of(value)[:1])


def mentions_a_secret(value: str) -> bool:
    endings = ("pass", "password", "passwd", "passphrase", "secret", "token", "key", "pwd", "auth")
    return any(word.endswith((*endings, "credential", "credentials")) for word in words_of(value))


def is_text(value: str) -> bool:
    """Whether it is written for people to read, as a label or a message is, in any language."""
    if not value.isascii() and re.fullmatch(r"[^a-zà-ÿ\d]\D*+|.*[\u3000-\ud7af].*", value):
        return True
    if " " not in value:
        is_a_word = re.fullmatch(r"[A-Z][a-z]++:?", value)
        return bool(is_a_word and (value[-1] == ":" or re.match(_MENTION, value)))
    is_a_sentence = not value[0].islower() and re.search(_SENTENCE, value)
    is_typeset = re.search(r"[^\0-~]|%s|[:,](?: |$)|\\n$", value) and not value.startswith("{")
    return bool(is_a_sentence or is_typeset) and not re.search(SCRAMBLED, value)


def is_a_label(name: str, value: str) -> bool:
    """Whether it speaks of the secret that `name` stands for, and is not that secret."""
    words, in_name = words_of(value), words_of(name)
    if is_text(value) or value.lower() in _SWITCHES:
        return "passphrase" not in in_name or not value.isascii() or ":" in value
    if not is_plain(value := value.lstrip("?")) or is_chosen(value) or len(words) < 2:
        return False
    is_a_variable = value.isupper() and "_" in value and mentions_a_secret(value)
    fewest_gaps = 1 if len(in_name) >= 4 else 2  # so long a name is a message's own
    is_a_message = value.count(" ") >= fewest_gaps and "pass" not in name.lower()
    # No service issues a token that is made of words.
    is_a_kind = name.endswith(("token", "Token")) and " " not in value and is_lexer_token(value)
    return words == in_name[-len(words) :] or is_a_variable or is_a_message or is_a_kind


def is_lexer_token(value: str) -> bool:
    """As in `;`, `abc`, `NAME`, `LeftParen`, `TOKEN_BLOCK_END`, `<eos>`, or a pattern."""
    if len(value) < 6 or re.fullmatch(r"<[A-Za-z_/|]++>|\[[A-Z]++\]|#[0-9a-fA-F]{6}", value):
        return True
    if not is_plain(value):
        return "[" in value and re.search(r"a-z|A-Z|\\[wds]", value) is not None
    if is_chosen(value) or "secret" in (words := words_of(value)):
        return False
    return " " in value or (value.isupper() and "_" in value) or bool(_GRAMMAR_WORDS & {*words})


def is_login(value: str) -> bool:
    """Whether it is `user:password` in base64."""
    import binascii  # seldom needed, and every run imports this module

    try:
        decoded = binascii.a2b_base64(value + "==")
    except ValueError:
        return False
    return re.fullmatch(rb"[ -9;-~]*+:[ -~]++", decoded) is not None


def is_placeholder(value: str) -> bool:
    """As in `$DB_PASSWORD`, `{password}`, `<value>`, `%s` and `^8.5.1`."""
    if value[:2].isalpha() or value.isalnum():
        return False
    return re.fullmatch(_PLACEHOLDER, value) is not None


def is_path(value: str) -> bool:
    """Base64 may start with a slash too, but is not made of words."""
    if re.fullmatch(r"[\w./~-]+\.(?:pem|key|crt|pub|p12|json)", value):
        return True
    has_folders = re.fullmatch(r"[\w.~-]*+/[\w./-]++", value) is not None
    return has_folders and (is_words(value) or not is_generated(value))


def is_key(value: str) -> bool:
    """Whether it is a secret even under a name that leaves doubt."""
    if len(value) < 8 or value.startswith("-----BEGIN"):
        return "PRIVATE" in value[11:]
    if not re.fullmatch(r"[\w+/=.:!@#$%^&*~-]++", value) or "://" in value or is_path(value):
        return False
    if len(words_of(value)) > 2 and is_words(value) and not is_random(value):
        return False  # Ec2SubnetIds
    return is_generated(value) or (value.isascii() and is_login(value))
