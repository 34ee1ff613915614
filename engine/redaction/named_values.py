"""Finds the secrets that only a name beside them gives away, as in `password=…`.

Each name is judged by itself, even one inside the value of another. Time stays linear because a
value that was taken is not read again, and only a short one can be turned down.
"""

import re
from collections.abc import Iterator

from engine.redaction import names
from engine.redaction.lexer_tokens import is_kind_name, is_lexer_token, names_a_token
from engine.redaction.names import KEY, SECRET, TOKEN
from engine.redaction.source_code import Assignment, is_code, is_keyword, is_prose
from engine.redaction.spans import Span, holds, line_before
from engine.redaction.values import is_generated, is_placeholder, is_version

VALUE = r"""(?:[^\s\0"'&\\]|&(?!\w{1,64}=)|\\(?![nr"']))"""  # one character, unquoted
QUOTE = r"""\\?["']"""
GAP = r"[ \t]{0,64}+"

_CONTEXT = 256  # how much of a line is read on either side, and of a value to judge it
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
# From a hint to the end of its name. This spares the words that fill logs: passed, Author, PASS.
_REST_OF_NAME = (
    r"""(?<!- pass(?=:))(?<![\s"]pass(?=[\s,]|"[,}]))"""
    r"""(?:word|wd|phrase|s|orization|[_-]?(?:data|base))?"""
    r"""(?:\d{0,2}+(?=\\?["']|[ \t:=>(\[]|, value:)"""
    r"""|[\d_][a-z\d_]{1,40}+(?=["']?[:=]))"""  # DB_PASSWORD_PROD
)

_TYPE = r"(?::[\w |&'<>\[\].]{1,32}+(?<= )|\[\d*+\] | string )"
_OPERATOR = (
    rf"(?P<closed>{QUOTE}\]?)?(?P<operator>,? ?[\"']?[Vv]alue[\"']?[:=] ?"  # name="…" value="…"
    r"|(?<=[\"']), ?(?=[\"'][^-])"  # ["--password", "…"]
    rf"|{GAP}(?:=>|[:?]=|=(?!=)|:(?!:)(?: (?:!!str|&[a-z_-]++)(?= [^ =]))?){GAP}"
    r"|[>(]|[ \t]{1,64}+)"
)
# After `password: "`, these show that the quote closed a string rather than opened one.
_OPENS = r"(?![\s,)}\]])"
_QUOTED = (
    rf"""[bru@]{{0,2}}+(?:"(?:"")?{_OPENS}((?:[^"\\\n\r\0]|\\[^\n\0])++)"""
    rf"""|'(?:'')?{_OPENS}([^'\n\r\0]++)"""
    rf"""|`{_OPENS}([^`\n\r\0]++)(?=`)"""
    rf"""|\\"{_OPENS}((?:[^"\\\n\r\0]|\\[^"\n\0])++))"""
)
_WRAPPER = r"""(?:Some|Secret(?:Str|String)?(?:::new|::from)?|String::from)\((?=["'])"""
_CHANGED_TO = r'" -> "((?:[^"\\\n\r\0]|\\[^\n\0]){1,1024}+)'  # in Terraform's plan
_FETCH_MODES = ("include", "omit", "same-origin")  # what JavaScript's fetch calls credentials
_FOLLOWED_BY_A_VALUE = ("requirepass", "masterauth", "storepass", "keypass")  # Redis's, keytool's
_SETS = r"\b(?:config(?:ure)? set|setenv) \S*+$"  # npm, aws and csh
_PARSER_SAYS = r"(?i)\b(?:(?:un)?expected|found|got|illegal|stray|unrecognized|unknown|near) $"
_VERB = r" (?:is|was|has|does|must|cannot|not) "  # `invalid token: signature is invalid`


def secret_names(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each name that may mark a secret, in order."""
    # Unlike str.lower, this keeps every offset, and is fast whatever the script.
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    ends = {
        name.end()
        for hint in names.HINTS
        if holds(lower, hint)
        for name in re.finditer(hint + _REST_OF_NAME, lower)
    }
    for end in sorted(ends):
        window = max(end - names.LONGEST_NAME, 0)
        start = window + len(lower[window:end].rstrip(_NAME_CHARACTERS))
        name = text[start:end]
        if name in ("key", "token") and text.endswith(("?", "&"), 0, start):  # in a URL
            yield start, end, KEY if name == "key" else SECRET
        elif name.lower() == "pwd" and text.endswith(";", 0, start):  # in a connection string
            yield start, end, SECRET
        elif kind := names.kind_of(name):
            yield start, end, kind


def named_secrets(text: str) -> Iterator[Span]:
    taken = 0  # where the last unquoted secret ended
    for start, end, kind in secret_names(text):
        name, before = text[start:end], line_before(text, start, _CONTEXT)
        if name.lower().endswith("authorization"):
            continue  # its scheme stays, so it has a rule of its own
        if name.startswith("-") and not name.startswith(("--", "-D")) and text[end] == " ":
            name, before = name[1:], before + "-"  # a diff's sign
        typed = re.compile(rf"{_TYPE}= ").match(text, end)
        declared = Assignment(before, name, " = ", "", "")
        if typed and (span := _quoted(text, typed.end(), kind, declared)):
            yield span
        if not (joint := re.compile(_OPERATOR).match(text, end)):
            continue
        found = Assignment(before, name, joint["operator"], "", "")
        if span := _quoted(text, joint.end(), kind, found):
            yield span
            if changed := re.compile(_CHANGED_TO).match(text, span[1]):
                yield changed.span(1)
        elif (wrapper := re.compile(_WRAPPER).match(text, joint.end())) and kind == SECRET:
            if span := _quoted(text, wrapper.end(), kind, found):
                yield span
        elif joint.end() >= taken and (span := _unquoted(text, joint, kind, found)):
            taken = span[1]
            yield span


def _quoted(text: str, start: int, kind: str, found: Assignment) -> Span | None:
    if not (string := re.compile(_QUOTED).match(text, start)):
        return None
    group = string.lastindex or 0
    value, after = string[group], text[string.end() : string.end() + 8]
    is_pattern = text[start] == "r" and "[" in value and found.name.lower().endswith("token")
    is_sign = found.name.lower().endswith("token") and re.fullmatch(r"\W{1,3}", value)
    if found.operator == ">" or is_pattern or is_sign:
        return None
    if is_placeholder(value) or is_version(value) or value in _FETCH_MODES:
        return None
    if found.operator.strip() == "," and not _is_followed_by_its_value(found):
        return None
    if found.operator == "(" and not re.search(r"(?:^|\.)(?:set|with)[A-Z_]", found.name):
        return None
    if found.operator.isspace() and not _takes_a_word(found._replace(value=value)):
        return None
    is_in_a_string = found.before.count(text[start]) % 2 and text[start - 1] in "=: "
    if is_in_a_string and re.match(r"\+|;|\.\w+\(", value) and found.before[-1:] != "'":
        return None  # "password="+password
    if kind == KEY and (" =" in found.operator or found.name == "key"):
        is_secret = names.is_key(value)
    elif kind == TOKEN and _is_about_a_parser(found.before, value, after):
        is_secret = is_generated(value)
    else:
        spells_its_name = "_" in value and value.lower() == found.name.lower()
        is_secret = not spells_its_name and (
            kind == SECRET or names.is_secret_under(found.name, value)
        )
    return string.span(group) if is_secret else None


def _is_followed_by_its_value(found: Assignment) -> bool:
    """Of a name in a list of strings: a flag, or a variable that is set or given a default."""
    sets_a_variable = re.search(
        r"""(?i)(?:\bdefine|[gs]etenv|environ\.\w++)\( ?["']$""", found.before
    )
    return found.name.startswith("--") or sets_a_variable is not None


def _unquoted(text: str, joint: re.Match[str], kind: str, found: Assignment) -> Span | None:
    start = joint.end()
    if found.operator == ">":
        element = re.compile(rf"[^<\s\0]{{1,{_CONTEXT}}}+(?=</)").match(text, start)
        is_secret = element and names.is_secret_under(found.name, element[0])
        return element.span() if element and is_secret and not is_placeholder(element[0]) else None
    unquoted = rf"(?![bfru]{{1,2}}{QUOTE})({VALUE}{{1,{_CONTEXT}}}+)([^\n\r\0]{{0,{_CONTEXT}}}+)"
    if found.operator == "(" or not (value := re.compile(unquoted).match(text, start)):
        return None
    found = found._replace(value=value[1], after=value[2])
    if joint["closed"] and "value" not in found.operator.lower():
        return None  # "password": a variable, a number or null
    if not _is_secret(found, kind):
        return None
    return (re.compile(f"{VALUE}++").match(text, start) or value).span()


def _is_secret(found: Assignment, kind: str) -> bool:
    name, operator, word = found.name, found.operator, found.word
    if is_version(word) or (word.isdigit() and re.match(r"(?i)-*+(?:max|min|num)[_-]", name)):
        return False
    if operator.isspace():
        is_value = _takes_a_word(found) and not found.value.startswith(("-", "<", "["))
        if not is_value or is_prose(found) or is_placeholder(word) or is_keyword(word):
            return False
        return kind != KEY or names.is_key(word)
    if operator == ":":  # Go prints {Password:…}; all else that has no space is a place or an id
        is_field = found.before.endswith((" ", "{", ",")) or not found.before
        if not (is_field and re.search("(?i)passw", name) and ":" not in found.value):
            return False
    # Not `/etc/passwd: …`, nor the second name in `secret: token: …`.
    is_a_name = re.fullmatch(r"[A-Za-z_.-]++:", found.value) and not is_generated(word)
    if operator.startswith(":") and (found.before.endswith("/") or is_a_name):
        return False
    if (operator != "=" and is_prose(found)) or is_code(found):
        return False
    if kind == KEY:
        is_variable = name.isupper() and " =" not in operator and found.value == word
        is_setting = word.isdigit() and not name.endswith("KEY")  # TOKEN_EXPIRY_MS=86400000
        if is_variable and not is_setting and names.is_secret_variable(name, word):
            return True
        return names.is_key(re.split("[,&]", word)[0])
    return kind == SECRET or (name.isupper() and operator == "=") or _is_issued_token(found)


def _takes_a_word(found: Assignment) -> bool:
    """Whether a space alone gives the name its value: a flag, a definition, or a .netrc entry."""
    if found.name.startswith("--") or re.search(r"(?:#define|\bENV) $", found.before):
        return found.name.startswith("--") or not re.fullmatch(r"\d++|0x\w{1,8}", found.value)
    if found.name in _FOLLOWED_BY_A_VALUE or re.search(_SETS, found.before):
        return True
    if found.name == "PASSWORD":  # SQL
        return re.search(r"\b(?:USER|ROLE|WITH|LOGIN|ENCRYPTED) ", found.before) is not None
    if found.name != "password":
        return False
    if (word := re.match(r"[\w!@#%^*+-]++(?![(.\[])", found.value)) and is_generated(word[0]):
        return True
    if re.search(r"\b(?:machine|login|account)\s++\S++\s++$", found.before):
        return True
    is_last = re.match(r"\s*+(?:$|#|(?:login|account|machine)\s)", found.after)
    return (
        found.indent is not None and bool(is_last) and not re.fullmatch(r"[a-z]++\.", found.value)
    )


def _is_about_a_parser(before: str, value: str, after: str) -> bool:
    """A parser's complaint, or a comparison of two kinds of token."""
    is_compared = re.search(r" [!=]= \S*+$", before) or re.match(r"\W{1,3} [!=]= ", after)
    return bool(re.search(_PARSER_SAYS, before) or (is_compared and is_kind_name(value)))


def _is_issued_token(found: Assignment) -> bool:
    """Whether the unquoted value of a bare `token` is a secret. Parsers use that name too."""
    word = found.word
    if is_generated(word):
        return True
    if _is_about_a_parser(found.before, word, found.value[len(word) :] + found.after):
        return False
    if is_lexer_token(word) or (word.islower() and re.match(_VERB, found.after)):
        return False
    if found.operator == "=":
        is_argument = found.value[-1] in ",)" and ("(" in found.before or (found.indent or 0) >= 2)
        return not (is_argument and re.fullmatch("[a-z_.]++", word))
    is_listed = found.value != word or found.after.startswith(" }")
    is_statement = "=" in found.operator and found.indent != 0
    if re.fullmatch(r"[&*]?[A-Za-z_.]++", word) and (
        is_listed or is_statement or names_a_token(word)
    ):
        return False
    return len(word) >= (6 if re.search(r"\d", word) or not word.islower() else 8)
