"""Tells the source code and the messages that mention a secret from the secret itself.

`password = letmein` in a settings file and `password = hashed` in a program have one form. A value
is taken for code only on evidence, in the value or on its line; in doubt it is a secret.
"""

import re
from typing import NamedTuple

from engine.redaction.names import HINTS
from engine.redaction.values import (
    is_chosen,
    is_generated,
    is_placeholder,
    is_plain,
    is_random,
    is_text,
    is_words,
    words_of,
)

# What a diff, a search, a numbered listing or a compiler puts in front of a line of a file.
_MARGIN = r"(?:\S*\d[:-]| *\d+(?:\t| +\|)|.*[:\[,] ?\")?[E>+-]?"

_KEYWORD = (
    r"(?i:str|string|(?-i:SecretStr)|bytes?|char|u?int\d*|[iu]\d+|usize|float|bool(?:ean)?|any|object"
    r"|number|dict|list|tuple|none|null|nullptr|nil|undefined|true|false|await|new|yield"
    r"|return|lambda|typeof|function|async|match|if|mut|self|this|read|write)"
)
_PATH = r"[&*!(\[{$@]*+[A-Za-z_]\w*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+"
_OWNER = r"(?:self|this|cls|args|opts|options|config|cfg|settings|os|process|env|req|request)\."
_DECLARATION = (
    r"(?:(?:export|pub|static|private|public|protected|final|const|let|var|val|mut|auto|char"
    r"|[Ss]tring|for|if|type)[ (*&]++)++"
)
_MINIFIED = r"\)\{|=>\S|(?<![\w.@/])[a-z]\.[a-zA-Z]++[=(,;)}]|\b(?:var|let|const) \w++="
_OPERATOR_AFTER = r" (?:or|if|and|as|\+|\|\|?|&&|\?\??|%|=) "
# Words that programmers give to a variable that holds a secret, and nobody to the secret.
_VARIABLE_WORDS = frozenset(
    {"arg", "args", "creds", "data", "decoded", "default", "derived", "digest", "encoded"}
    | {"encrypted", "generated", "stored"}
    | {"hash", "hashed", "input", "plain", "plaintext", "pw", "raw", "result", "val", "value"}
)
_PROSE = (
    r"(?i)(?:ok|pass(?:ed)?|fail(?:ed)?|skipped|error|(?:un)?expected|expired|incorrect|invalid"
    r"|missing|required|optional|unknown|reset|cannot|must|not?|is|and|or|option|flag|argument"
    r"|permission|changed|updated|undeclared|unused)[.!]?"
)
_SENTENCE = r"(?i)(?:an?|the|if|to|for|in|of|use|used|when|your|this|too|can|should)[ ']\S"
_COMPLAINT = r"(?i)\b(?:can ?not|could not|n't|unable|fail|error|invalid|missing|no such|unknown)"
# What shells, Pydantic and CloudFormation put after a name.
_PHRASE = (
    r"unbound variable|parameter (?:null or )?not set|command not found|[Ff]ield required"
    r"|!(?:Ref|GetAtt|Sub|ImportValue) "
)


class Assignment(NamedTuple):
    """A name and the unquoted value that a line gives it."""

    before: str  # the line up to the name
    name: str
    operator: str  # with its spaces
    value: str  # up to the next space or quote
    after: str  # the start of the rest of the line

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
    if re.fullmatch(_PROSE, word) or re.match(_SENTENCE, said) or re.match(_PHRASE, said):
        return True
    if re.search(r"[:@](?:param|type|arg|ivar) (?:\w+ )?$", found.before):
        return True
    if ":" not in found.operator or is_chosen(word):
        return False
    goes_on = re.match(r" [^\W\d]++(?![:=\w])", found.after) is not None
    if is_text(said if goes_on and word.isalpha() else word):
        return True
    if not is_plain(word):
        return False
    is_a_variable = word.isupper() and "_" in word and _mentions_a_secret(word)
    complains = re.search(_COMPLAINT, found.before) is not None
    # Only a password is ever a plain word in the middle of a sentence.
    if "pass" in found.name.lower():
        return is_a_variable or (goes_on and (complains or _mentions_a_secret(found.after)))
    return is_a_variable or goes_on or complains


def is_keyword(word: str) -> bool:
    """Or a built-in type, with whatever makes it a reference, a list or optional."""
    return re.fullmatch(rf"(?:[&*(]|\[\])*+{_KEYWORD}(?:\[\]|\?)?", word) is not None


def is_code(found: Assignment) -> bool:
    value, word = found.value, found.word
    if found.before.endswith(tuple(",;{(}|")) and re.search(_MINIFIED, found.before):
        return True
    if value.startswith(("${", "$(", "{{")) or re.fullmatch(r"\W{0,3}", word):
        return True
    if is_placeholder(word) or is_placeholder(value.rstrip(",;)")):
        return True
    if is_keyword(word) or word.lower() == f":{found.name.lower()}":  # the latter is SQL's
        return True
    may_be_numbered = found.name.isupper() or found.name.endswith("Token")
    if may_be_numbered and re.fullmatch(r"\d{1,3},?|0x\w{1,8},", value):
        return found.operator != "=" or value != word  # a constant, or a member of an enum
    is_of_the_shell = found.name.isupper() or found.name.startswith("-")
    if is_of_the_shell and found.operator == "=" and not value.endswith((",", ")", "(", "[")):
        return False
    if _is_call(found):
        return True
    if not re.fullmatch(_PATH, word := word.removesuffix("!") if "." in word else word):
        return False
    is_owned = re.match(rf"[&*!(]*+{_OWNER}", word)
    if (is_owned and (_mentions_a_secret(word) or not word[-1].isdigit())) or _is_member(found):
        return True
    return not is_generated(word) and _is_variable(found)


def _is_call(found: Assignment) -> bool:
    """A call, a subscript or a generic type. `Xk(9f2` is none: it never closes."""
    if re.match(r"[A-Z][a-z]++[(\[]\d++[)\]]", found.value) and " " not in found.operator:
        return False  # Winter[2024]
    inside = r"([\w.,:;()\[\]<>{}&*+=?$/-]*+)"
    call = re.fullmatch(rf"{_PATH}!?(?:::)?[(\[]{inside}", found.value)
    if not call and found.operator != "=":
        call = re.fullmatch(rf"&?(?:\w++[.:]++)*+[A-Z][A-Za-z]++[<{{]{inside}", found.value)
    if not call or re.search(r"\b(?!0x)\d++[A-Za-z]", call[1]):
        return False
    ends = r"""(?:^|[(\[,]|[)\]>}][:;?]*+)$|[)\]>}][ .,;]|(?:^|[(\[,=])["']"""
    return re.search(ends, call[1] + found.after) is not None


def _is_member(found: Assignment) -> bool:
    """`user.password` and `Kind::Name`, but not `john.doe`."""
    word = found.word
    if "::" in word or "->" in word:
        return not is_random(word)
    owner, _, member = word.rpartition(".")
    ends_the_line = word == found.value and not found.after
    is_setting = ends_the_line if "=" not in found.operator else _is_written_tight(found)
    is_data = is_setting or is_chosen(word)
    return bool(owner) and is_words(word) and _ends_alike(member, found.name) and not is_data


def _is_written_tight(found: Assignment) -> bool:
    """As `name=value` is in a properties file or a log. In code, a comma or a bracket follows."""
    return found.operator == "=" and not found.value.endswith((",", ")"))


def _is_variable(found: Assignment) -> bool:
    """Whether the line shows that a bare word is the name of a variable, a constant or a type."""
    word, words = found.word, words_of(found.word)
    if _is_statement(found):
        return True
    if is_chosen(word):
        return False
    ending = found.value[len(word) :]
    is_passed_on = ending.startswith((",", ")")) or found.after.startswith(" }")
    if found.operator == "=":  # an argument, unless it is the shell's or a log's `name=value`
        return is_passed_on and (_ends_alike(word, found.name) or word in ("pw", "pwd", "passwd"))
    if word.lower() == found.name.lower() or found.after.startswith(" = "):  # the latter is a type
        return True
    if not is_words(word) or re.search(r"\d", word):
        return False
    is_indented = (found.indent or 0) >= 2
    is_typical = _mentions_a_secret(word) or not _VARIABLE_WORDS.isdisjoint(words)
    # No service issues a token that is made of words.
    is_typical |= found.name.lower().endswith("token") and (is_indented or word.isupper())
    ends_a_statement = ending.endswith(";") and ("=" in found.operator or word[0].isupper())
    if is_indented and ending and (is_typical or ends_a_statement):
        return True
    if "=" not in found.operator:  # a field of an object
        is_listed = is_passed_on or found.before.endswith(", ")
        return is_listed and _mentions_a_secret(word) and "_" not in word
    is_constant = word.isupper() and len(words) > 1
    is_operand = re.match(_OPERATOR_AFTER, found.after) is not None
    return is_operand or (is_typical and (is_indented or is_constant or ending == ";"))


def _is_statement(found: Assignment) -> bool:
    """Whether what stands left of the operator could only be code."""
    is_declared = re.fullmatch(rf"{_MARGIN}\s*+{_DECLARATION}", found.before) is not None
    if "=" not in found.operator:
        return is_declared or re.search(r"\b(?:fn|def|function) \w+\(", found.before) is not None
    if found.name.startswith(("self.", "this.", "cls.")) or found.before.endswith(("->", "$")):
        return True
    if found.operator == "=":
        return False
    return bool(
        (":=" in found.operator and not found.name.isupper())  # Go's, and not make's
        or is_declared
        or re.fullmatch(rf"{_MARGIN}[ \t(]*+(?:[a-z_.]++, )++", found.before)  # unpacking
    )


def _ends_alike(identifier: str, name: str) -> bool:
    return words_of(identifier)[-1:] == words_of(name)[-1:]


def _mentions_a_secret(identifier: str) -> bool:
    endings = (*HINTS, "password", "passwd", "passphrase", "credentials")
    return any(word.endswith(endings) for word in words_of(identifier))
