"""Tells the source code and the messages that mention a secret from the secret itself.

`password = letmein` in a settings file and `password = hashed` in a program have one form. A value
is taken for code only on evidence, in the value or on its line; in doubt it is a secret.
"""

import re
from typing import NamedTuple

from engine.redaction import values
from engine.redaction.values import is_chosen, is_random, is_words, mentions_a_secret, words_of

# What a diff, a search, a listing, a compiler or a string of JSON puts in front of a line.
_MARGIN = r"""(?:\S*\d[:-]| *\d+(?:\t| +\|)|.*[:\[,] ?")?[E>+-]?"""
KEYWORD = (
    r"(?:[&*(]|\[\])*+(?i:str|string|(?-i:SecretStr)|bytes?|char|u?int\d*|[iu]\d+|usize|float|any"
    r"|bool(?:ean)?|object|number|dict|list|tuple|none|null|nullptr|nil|undefined|true|false|await"
    r"|new|yield|return|lambda|typeof|function|async|match|if|mut|self|this|read|write)(?:\[\]|\?)?"
)
_PATH = r"[&*!(\[{$@]*+[A-Za-z_][\w$]*+(?:(?:\??\.|::|->)[A-Za-z_][\w$]*+)*+"
_OWNER = r"[&*!(]*+(?:self|this|cls|args|opts|options|config|cfg|settings|os|process|env|req\w*)\."
_DECLARATION = (
    r"(?:(?:export|pub|static|private|public|protected|final|const|let|var|val|mut|auto|char"
    r"|[Ss]tring|for|if|type|using|readonly|return)[ (*&]++)++"
)
_OPERATOR_AFTER = r" (?:or|if|and|as|\+|\|\|?|&&?|\?\??|%|=) "
# Words that programmers give to a variable that holds a secret, and nobody to the secret.
_OF_A_VARIABLE = """arg args creds data decoded default derived digest encoded encrypted generated
    hash hashed input plain plaintext pw raw result stored val value"""
_PROSE = (
    r"(?i)(?:ok|pass(?:ed)?|fail(?:ed)?|skipped|error|(?:un)?expected|expired|incorrect|invalid|to"
    r"|missing|required|optional|unknown|reset|cannot|must|not?|is|was|and|or|option|flag|argument"
    r"|permission|changed|updated|undeclared|unused)[.!,:;)]?(?:\s|$)"
    r"|(?:an?|the|if|for|in|of|use|used|when|your|this|too|can|should)[ ']\S"
    # What shells, Pydantic and CloudFormation put after a name.
    r"|unbound variable|parameter (?:null or )?not set|command not found|field required"
    r"|!(?:Ref|GetAtt|Sub|ImportValue) "
)
_COMPLAINT = r"(?i)\b(?:can ?not|could not|unable|fail|error|invalid|missing|no such|unknown)"


class Assignment(NamedTuple):
    """A name and the value that a line gives it."""

    before: str  # the line up to the name
    name: str
    operator: str  # with its spaces
    value: str = ""  # up to the next space or quote
    after: str = ""  # the start of the rest of the line

    @property
    def word(self) -> str:
        """The value without the punctuation that ends a statement or an argument."""
        return self.value.rstrip(",;:)}")

    @property
    def indent(self) -> int | None:
        """None unless the name is the first thing on its line."""
        margin = re.fullmatch(rf"{_MARGIN}([ \t]*+)", self.before)
        return len(margin[1].expandtabs(2)) if margin else None


def is_prose(found: Assignment) -> bool:
    """As in `test_password: failed`, `token: connection refused` and `password: the one to use`."""
    word, said = found.word, found.value + found.after
    if re.match(_PROSE, said) or re.search(r"[:@](?:param|type|arg|ivar) \w* ?$", found.before):
        return True
    if ":" not in found.operator or is_chosen(word):
        return False
    goes_on = word.isalpha() and re.match(r" [^\W\d]++(?![:=\w])", found.after) is not None
    if not values.is_plain(word):
        return not word.isascii() and values.is_text(said if goes_on else word)
    complains = re.search(_COMPLAINT, found.before) is not None
    if "pass" not in found.name.lower():  # only a password is ever a plain word in a sentence
        return goes_on or complains or values.is_a_label(found.name, word)
    if goes_on:
        is_described = found.indent is not None and values.is_text(said)
        return complains or is_described or mentions_a_secret(said.partition("=")[0])
    return values.is_a_label(found.name, word)


def is_code(found: Assignment) -> bool:
    name, value, word = found.name, found.value, found.word
    if value.startswith(("${", "$(", "{{")) or re.fullmatch(rf"\W{{0,3}}|<[a-z]++|{KEYWORD}", word):
        return True
    if values.is_placeholder(value.rstrip(",;)")) or word.lower() == f":{name.lower()}":  # SQL's
        return True
    if "pass" not in name.lower() and re.fullmatch(r"\d{1,3}(?:<<\d++)?|0x\w{1,10}", word):
        return True  # a constant, or a member of an enum
    is_of_the_shell = found.operator == "=" and (name.isupper() or name.startswith("-"))
    if is_of_the_shell and not value.endswith((",", ")", "(", "[")):
        return False
    if _is_call(found):
        return True
    if not re.fullmatch(_PATH, word := word.removesuffix("!") if "." in word else word):
        return False
    is_owned = re.match(_OWNER, word) and (mentions_a_secret(word) or not word[-1].isdigit())
    if is_owned or (re.search("::|->", word) and not is_random(word)):
        return True
    return not is_random(word) and (_is_statement(found) or _is_variable(found))


def _is_call(found: Assignment) -> bool:
    """A call, a subscript or a generic type. `Xk(9f2` is none: it never closes."""
    if re.match(r"[A-Z][a-z]++[(\[]\d++[)\]]", found.value) and " " not in found.operator:
        return False  # Winter[2024]
    inside = r"([\w.,:;()\[\]<>{}&*+=?!$/-]*+)"
    call = re.fullmatch(rf"{_PATH}!?(?:::)?[(\[]{inside}", found.value)
    if not call and found.operator != "=":
        call = re.fullmatch(rf"&?(?:\w++[.:]++)*+[A-Z][A-Za-z]++[<{{]{inside}", found.value)
    if not call or re.search(r"\b(?!0x)\d++[A-Za-z]", call[1]):
        return False
    ends = r"""(?:^|[(\[{,]|[)\]>}][:;?]*+)$|[)\]>}][ .,;]|(?:^|[(\[,=])["']"""
    return re.search(ends, call[1] + found.after) is not None


def _is_variable(found: Assignment) -> bool:
    """Whether the line shows that a bare word is the name of a variable, a constant or a type."""
    name, word, words = found.name, found.word, words_of(found.word)
    if is_chosen(word) or not is_words(word):
        return False
    ending = found.value[len(word) :]
    is_passed_on = ending.startswith((",", ")")) or found.after.startswith(" }")
    ends_alike = words[-1:] == words_of(name)[-1:]
    if found.operator == "=":  # an argument, unless it is the shell's or a log's `name=value`
        return is_passed_on and (ends_alike or word in ("pw", "pwd", "passwd"))
    if word.lower() == name.lower() or re.match(_OPERATOR_AFTER, found.after):
        return True
    if "." in word and ends_alike:  # `user.password`, but not `john.doe`
        return "=" in found.operator or bool(ending or found.after)
    is_indented, is_a_tokens = (found.indent or 0) >= 2, name.lower().endswith("token")
    if re.search(r"\d", word) and not (is_a_tokens and ending and "token" in words):
        return False
    is_typical = mentions_a_secret(word) or any(each in _OF_A_VARIABLE.split() for each in words)
    # No service issues a token that is made of words.
    is_typical |= is_a_tokens and (is_indented or word.isupper() or bool(ending))
    is_a_type = re.match("[A-Z][a-z]", word) and (ending == ";" or (ending and len(words) > 1))
    if is_a_type or (ending and (is_typical or (ending == ";" and "=" in found.operator))):
        return True
    if "=" not in found.operator:  # a field of an object
        return (is_passed_on or found.before.endswith(", ")) and is_typical and "_" not in word
    return is_typical and (is_indented or (word.isupper() and len(words) > 1))


def _is_statement(found: Assignment) -> bool:
    """Whether what stands left of the operator could only be code."""
    is_declared = re.fullmatch(rf"{_MARGIN}\s*+{_DECLARATION}", found.before) is not None
    if "=" not in found.operator:
        return is_declared or bool(re.search(r"\b(?:fn|def|function) \w+\(| \? $", found.before))
    if re.match(r"(?:self|this|cls)?\.", found.name) or found.before.endswith(("->", "$")):
        return True
    return found.operator != "=" and bool(
        (":=" in found.operator and not found.name.isupper())  # Go's, and not make's
        or is_declared
        or re.fullmatch(rf"{_MARGIN}[ \t(]*+(?:[a-z_.]++, )++", found.before)  # unpacking
    )
