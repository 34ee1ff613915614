"""What a value looks like, whatever stands around it: generated, words, or a placeholder."""

import re

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]++"
_LONGEST_WORD = 15
SCRAMBLED = r"\d[A-Za-z]++\d++[A-Za-z]|[a-z][A-Z]++\d++[a-z]|\d[a-z]{1,2}+[A-Z]++[a-z][A-Z\d]"

_PLACEHOLDER = (
    r"\$[A-Z_]++|\$\{[\w.]++\}|\$?\{\{.*\}\}|\$\(.*\)|<[A-Za-z_ -]++>\]?|\[REDACTED\]"
    r"|(?:\{[A-Za-z_.]*+\d?(?:![rs])?\}:?)++|%\(?\w{0,32}\)?s|%[dqrv]|%[A-Z_]++%|\*++|\.\.\."
    # A version, as a list of dependencies has it under a name such as `jsonwebtoken`.
    r"|(?:[~^=v]|[<>=~]=)?\d{1,3}+(?:\.(?:\d{1,3}+|[x*])){1,2}+(?:-(?:alpha|beta|rc)[.\d]{0,4}+)?"
    r"|[~^]\d{1,3}+"
)
_MENTION = r"(?i)passw|\b(?:tokens?|secrets?|keys?|senha|parola|wachtwoord|salasana|heslo)\b"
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
        and not re.search("[^aeiouy ]{6}", " ".join(words))
    )


def is_plain(value: str) -> bool:
    """Whether it is words and nothing else, as in `postgres`, `db-login` or `STRIPE_SECRET`."""
    return re.fullmatch(r"[A-Za-z_.' -]++", value) is not None and not is_generated(value)


def is_generated(value: str) -> bool:
    """Whether some stretch of it mixes letters with digits, or has letters that make no words."""
    runs = re.findall(r"[A-Za-z0-9]{8,}+", value)
    return any(not is_words(run) if run.isalpha() else not run.isdigit() for run in runs)


def is_random(value: str) -> bool:
    """Whether no person would have chosen it, as one might `base64url` or `1234-add-login`."""
    runs = re.finditer(r"(?!\d{1,15}+(?![A-Za-z0-9]))[A-Za-z0-9]{8,}+", value)
    return bool(re.search(SCRAMBLED, value)) or any(not is_words(run[0]) for run in runs)


def is_chosen(value: str) -> bool:
    """Whether it has a word that people put in a password and seldom in a name: `super.secret`."""
    return not {"my", "super", "top", "very", "strong"}.isdisjoint(words_of(value)[:1])


def is_text(value: str) -> bool:
    """Whether it is written for people to read, as a label or a message is, in any language."""
    if not value.isascii() and re.fullmatch(r"[^a-zà-ÿ\d]\D*+|.*[\u3000-\ud7af].*", value):
        return True
    if " " not in value:
        return bool(re.fullmatch(r"[A-Z][a-z]++[:：]?", value) and re.match(_MENTION, value))
    is_a_sentence = re.search(rf"{_MENTION}| [a-zà-ÿ]{{1,3}} |[.?!:…]$|[^\0-~]", value)
    return bool(is_a_sentence) and not value[0].islower() and not is_random(value)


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
    return not value[:2].isalpha() and re.fullmatch(_PLACEHOLDER, value) is not None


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
    return is_generated(value) or (value.isascii() and is_login(value))
