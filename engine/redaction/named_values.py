"""Finds the secrets that only a name beside them gives away, as in `password=…`.

Each name is judged by itself, even one inside the value of another. Time stays linear because a
verdict reads a bounded part of the line, and a value that was taken is not read again.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from engine.redaction import names, values
from engine.redaction.names import KEY, SECRET, TOKEN, Mentions
from engine.redaction.source_code import KEYWORD, Assignment, is_code, is_prose
from engine.redaction.spans import GAP, QUOTE, VALUE, Span, line_before

_BEFORE, _AFTER = 96, 160  # how much of a line a verdict reads
_LAST_WORD = 16  # characters, enough for any of _PARSER_SAYS
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
# From a hint to the end of its name. This spares the words that fill logs: PASS, Author, key.
_REST_OF_NAME = (
    r"""(?<!- pass(?=:))(?<![\s"]pass(?=[\s,]|"[,}]))(?<![\s"({,]key(?![\w-]))"""
    r"""(?<![\s"]auth(?==\w{1,7}+\s|": ?"\w{0,7}+"))"""  # too short for a key
    r"""(?<![^tv] token(?= [a-z]))(?<!token(?=s[=:] ?\d{1,7}\s))"""  # in a sentence, or counted
    r"""(?:words?|wd|phrase|s|[_-]?(?:data|base|string|binary))?"""
    r"""(?:\d{0,2}+(?=\\?["']|[:=>]|\[\d*+\] =|\] =>|\(["']|[ \t]++\S|, value:|</key>)"""
    r"""|[\d_][a-z\d_]{1,48}+(?=["']?[:=]))"""  # DB_PASSWORD_PROD
    # The result of a method is code, and so is all that minified code has outside quotes.
    r"""(?! ?[:=] ?[a-z_$]++(?:\.[a-z_$]++)++\(|"?(?:=|: ?)"?\[redacted\](?:\s|"[,}])"""
    r"""|[:=]!?[a-z\d]\w?(?:\.[a-z_$]++)*+[,;)}|]"""
    r"""\S{0,64}?(?:[a-z]\.[a-z]++[=(]|\)\{|=>|return\b))"""
)
_ASSIGNS = rf"{GAP}(?:=>|[:?]=|=(?!=)|:(?!:)(?: (?:!!str|&[a-z_-]++)(?= [^ =]))?){GAP}"
# What follows most names needs no more of the line: a random value, a JSON field, or a message.
_EVIDENT = (
    r"""["']?(?:=|: ?| = )["']?(\[REDACTED\]"""
    r"|(?<=[A-Z]{3}=)(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z\d]{12,256}+"
    rf"""|(?=[\w+=-]{{0,256}}?(?:{values.SCRAMBLED}))\w[\w+=-]{{11,256}}+)(?=[\s"']|\Z)"""
    r"""|": ?(?:"([^"\\\n\r\0<]++)"[,}\n]|[-\dntf{\[])"""
    r"""|(?:(?<=oken)|(?<=ecret)|(?<=key)): [a-z]{2,12}+ [a-z]++(?![:=\w])"""
)
_MAY_BE_A_KEY = r"(?!=\w{1,7}+[\s&])[^\w\n]{1,64}+(?:\w{1,8}+\W++)?[^\s]{0,128}?[A-Za-z0-9]{8}"
_FIELD = r"=[\w*\[\]-]{1,64}+(?=\n| \w++(?:=\S| \w))"  # as in `a=1 token=x b=2`
_MINIFIED = r"\)\{|=>\S|(?<![\w.@/])[a-z]\.[a-zA-Z]++[=(,;)}]|\b(?:var|let|const) \w++="
_TYPE = r"(?::[\w |&'<>\[\].]{1,32}+(?<= )|\[\d*+\] | string )= "
_OPERATOR = (
    rf"(?P<closed>{QUOTE}\]?)?(?:\](?= =>))?"
    r"(?P<operator>,? ?[\"']?[Vv]alue[\"']?[:=] ?"  # name="…" value="…"
    rf"|(?<=[\"']), ?(?=[\"'][^-])|{_ASSIGNS}"  # ["--password", "…"]
    r"|(?:</key> ?<string)?>(?:<!\[CDATA\[)?|\(|[ \t]{1,64}+(?:is )?)"
)
_WRAPPER = r"(?:(?:Some|Secret(?:Str|String)?(?:::new|::from)?|String::from)\()?"
_IN_A_MAP = r"[^\s\0]{1,256}?(?=\]{0,16}+(?:[\s\0\"]|\Z))"
_ELEMENT = r"[^<\s\0]+?(?=</|\]\]>)"
_IN_QUOTES = {
    '"': r'(?:[^"\\\n\r\0<]|<(?!/[a-z-]++>)|\\[^\n\0])++',
    "'": r"(?:[^'\n\r\0<]|<(?!/[a-z-]++>))++",
    "`": r"[^`\n\r\0]++(?=`)",
    '\\"': r'(?:[^"\\\n\r\0]|\\[^"\n\0])++',
}
_OPENING = rf"""{_WRAPPER}[bru@]{{0,2}}+(?:""|'')??(\\"|["'`])(?!\1)"""
_NEW = r'" -> "((?:[^"\\\n\r\0]|\\[^\n\0]){1,1024}+)'  # in Terraform's plan
_FOLLOWED_BY_A_VALUE = ("requirepass", "masterauth", "storepass", "keypass")  # Redis's, keytool's
_SETS = r"(?:config(?:ure)? set|setenv) \S*+$|\bENV $"  # npm, aws, csh and Docker
_NOUNS = ("token", "tokens", "secret", "secrets", "credentials", "auth")
_PARSER_SAYS = r"(?i)\b(?:(?:un)?expected|found|got|illegal|stray|unrecognized|unknown|near) $"

_Verdict = tuple[int, str] | None  # how far after its name a secret starts, and what it is made of


def named_secrets(text: str, mentions: Mentions) -> Iterator[Span]:
    if not (ends := sorted({name.end() for name in mentions.followed_by(_REST_OF_NAME)})):
        return
    # No verdict depends on which digits a line has, so one serves for all the lines of a kind.
    shape = text.encode("utf-8", "surrogatepass").translate(_DIGITS_AS_ZERO)
    alike, lower, taken = shape.decode("utf-8", "surrogatepass"), mentions.lower, 0
    evident_after, may_be_a_key = re.compile(_EVIDENT).match, re.compile(_MAY_BE_A_KEY).match
    field_in = re.compile(_FIELD).match
    for end in ends:
        window = end - names.LONGEST_NAME if end > names.LONGEST_NAME else 0
        start = window + len(lower[window:end].rstrip(_NAME_CHARACTERS))
        if not (kind := _kind(name := alike[start:end], text[start - 1 : start])):
            continue
        if evident := evident_after(text, end):
            if not (evident[1] or (evident[2] and names.is_secret_under(name, evident[2]))):
                continue
            span = evident.span(evident.lastindex or 0)
        elif kind == KEY and not name[:2].isupper() and not may_be_a_key(text, end):
            continue
        else:
            before, after = line_before(alike, start, _BEFORE), alike[end : end + _AFTER]
            is_in_a_sentence = name in _NOUNS and after[0] == " " and after[1].isalpha()
            if is_in_a_sentence and "set" not in before:
                continue
            if before.endswith(" ") and name[0] != "-" and (field := field_in(after)):
                # A log's other fields say nothing of this one, so its lines can share a verdict.
                is_first = "=" not in before[:-1].rpartition(" ")[2].strip("=")
                before, after = before[-_LAST_WORD:] if is_first else " ", field[0]
            offset, pattern = _verdict(before, name, kind, after.partition("\n")[0]) or (0, "")
            is_unread = pattern and (pattern != VALUE or end + offset >= taken)
            if not (secret := is_unread and re.compile(pattern).match(text, end + offset)):
                continue
            span = secret.span()
            taken = span[1] if pattern == VALUE else taken
        yield span
        if text.startswith('" -> "', span[1]) and (new := re.compile(_NEW).match(text, span[1])):
            yield new.span(1)


@lru_cache(maxsize=1024)
def _kind(name: str, before: str) -> str | None:
    if name in ("key", "token") and before in ("?", "&"):  # in a URL
        return KEY if name == "key" else SECRET
    return SECRET if name.lower() == "pwd" and before == ";" else names.kind_of(name)


@lru_cache(maxsize=4096)
def _verdict(before: str, name: str, kind: str, after: str) -> _Verdict:
    after = after.partition("\0")[0].partition("\r")[0]
    if name.startswith("-") and not name.startswith(("--", "-D")) and after.startswith(" "):
        name, before = name[1:], before + "-"  # a diff's sign
    typed = re.match(_TYPE, after)
    if typed and (verdict := _quoted(Assignment(before, name, " = "), kind, after, typed.end())):
        return verdict
    if not (joint := re.match(_OPERATOR, after)):
        return None
    found, start = Assignment(before, name, joint["operator"]), joint.end()
    if found.operator.endswith((">", "[")) and "=" not in found.operator:
        element = re.compile(_ELEMENT).match(after, start)
        is_tag = element and not joint["closed"] and re.search(r"<(?:\w++:|key>)?$", before)
        is_secret = element and is_tag and names.is_secret_under(name, element[0])
        return (start, _ELEMENT) if is_secret else None
    if re.compile(_OPENING).match(after, start):
        return _quoted(found, kind, after, start)
    if found.operator == "(" or (joint["closed"] and "value" not in found.operator.lower()):
        return None  # "password": a variable, a number or null
    if before.endswith(tuple(",;{(}|")) and re.search(_MINIFIED, before):
        return None
    if not (value := re.compile(rf"(?![bfru]{{1,2}}{QUOTE}){VALUE}").match(after, start)):
        return None
    found = found._replace(value=value[0], after=after[value.end() :])
    if found.operator == ":" and "map[" in before:  # as Go prints one
        found = found._replace(operator="=", value=value[0].rstrip("]"))
        return (start, _IN_A_MAP) if _is_secret(found, kind) else None
    if not _is_secret(found, kind):
        return None
    is_a_phrase = found.operator == ": " and re.fullmatch(r"(?: [^\s#:=(]++)++", found.after)
    is_setting = is_a_phrase and "pass" in name.lower() and found.indent is not None
    return start, r"""[^\n\r\0"]++""" if is_setting and found.value.isalpha() else VALUE


def _quoted(found: Assignment, kind: str, after: str, start: int) -> _Verdict:
    opening = re.compile(_OPENING).match(after, start)
    string = opening and re.compile(_IN_QUOTES[opening[1]]).match(after, opening.end())
    if not opening or not string:
        return None
    name, operator, value = found.name, found.operator, string[0]
    # In `ask("Password: ", x)` and `"password="+x`, the quote closes a string and opens none.
    is_in_a_string = found.before.count(opening[1]) % 2 and not re.match(QUOTE, after)
    if is_in_a_string and re.match(r"[\s,)}\]+;]|\.\w+\(", value):
        return None
    if operator.strip() == ",":  # a flag, a header, or a variable that is set or given a default
        sets = re.search(r"""(?i)(?:\bdefine|[gs]etenv|environ\.\w++)\( ?["']$""", found.before)
        is_pair = re.match(r"""["'][)\]]""", after[string.end() :]) and found.before[-2:-1] in "(["
        is_a_headers = "-" in name and not ("-" in value and values.is_plain(value))
        is_header = is_pair and (is_a_headers or values.is_key(value))
        is_given = name.startswith("--") or bool(sets or is_header)
    elif operator == "(":
        is_given = re.search(r"(?:^|\.)(?:set|with)[A-Z_]", name) is not None
    elif operator.strip() in ("", "is"):
        is_alone = found.indent is not None and not after[string.end() + 1 :].strip(" ;")
        is_setting = (is_alone and kind == SECRET) or found.before.endswith("#define ")
        is_given = not is_in_a_string and (is_setting or _takes_a_word(found._replace(value=value)))
    else:
        is_given = not (opening[0][0] == "r" and "[" in value and name.lower().endswith("token"))
    if kind == KEY and (" =" in operator or name == "key"):
        is_secret = values.is_key(value)
    elif kind == TOKEN and _is_about_a_parser(found.before, value, after[string.end() :]):
        is_secret = values.is_generated(value)
    else:
        is_secret = names.is_secret_under(name if names.kind_of(name) else "secret", value)
    return (string.start(), _IN_QUOTES[opening[1]]) if is_given and is_secret else None


def _is_secret(found: Assignment, kind: str) -> bool:
    """Of a value that has no quotes."""
    name, operator, word = found.name, found.operator, found.word
    is_a_limit = word.isdigit() and re.match(r"(?i)-*+(?:max|min|num)[_-]", name)
    # In a program's help, a flag comes first and is followed by a word in capitals, or a gap.
    is_help = name[:2] == "--" and re.search(r'(?:^|")\s*+(?:-\w, )?$', found.before)
    if is_help and ((word.isalpha() and word.isupper()) or operator.startswith("  ")):
        return False
    if is_a_limit or values.is_placeholder(word) or (operator == "= " and values.is_plain(word)):
        return False
    if operator.strip() in ("", "is"):
        is_value = _takes_a_word(found) and not found.value.startswith(("-", "<", "["))
        if not is_value or is_prose(found) or re.fullmatch(KEYWORD, word):
            return False
        return kind != KEY or values.is_key(word)
    if kind == KEY:
        is_variable = name[:2].isupper() and " =" not in operator and found.value == word
        is_setting = word.isdigit() and not name.endswith("KEY")  # TOKEN_EXPIRY_MS=86400000
        is_named = is_variable and not is_setting and names.is_secret_variable(name, word)
        if not (is_named or values.is_key(re.split("[,&]", word)[0])):
            return False
    if operator == ":":  # Go prints {Password:…}; all else that has no space is a place or an id
        is_field = found.before.endswith((" ", "{", ",")) or not found.before
        if not (is_field and "passw" in name.lower() and ":" not in found.value):
            return False
    # Not `/etc/passwd: …`, nor the second name in `secret: token: …`.
    is_a_name = found.value.endswith(":") and not values.is_generated(word)
    if operator.startswith(":") and (found.before.endswith("/") or is_a_name):
        return False
    if (operator != "=" and is_prose(found)) or is_code(found):
        return False
    return kind != TOKEN or (name.isupper() and operator == "=") or _is_issued_token(found)


def _takes_a_word(found: Assignment) -> bool:
    """Whether a space alone gives the name its value: a flag, a definition, or a .netrc entry."""
    name, before = found.name, found.before
    if name.startswith("--") or name in _FOLLOWED_BY_A_VALUE or re.search(_SETS, before):
        return True
    if name == "PASSWORD":  # SQL
        return re.search(r"\b(?:USER|ROLE|WITH|LOGIN|ENCRYPTED) ", before) is not None
    if name != "password":
        return False
    word = re.match(r"[\w!@#%^*+-]{8,}+(?![(\[]|\.\w)", found.value)
    if word and not values.is_plain(word[0]) and re.search("[a-z].*[0-9A-Z]|[0-9][a-z]", word[0]):
        return True
    if re.search(r"\b(?:machine|login|account)\s++\S++\s++$", before):
        return True
    is_last = re.match(r'\s*+(?:$|#|"[,}\]]|(?:login|account|machine)\s)', found.after)
    return found.indent is not None and bool(is_last) and not found.value.endswith(".")


def _is_about_a_parser(before: str, value: str, after: str) -> bool:
    """A parser's complaint, or a comparison of two kinds of token."""
    is_compared = re.search(r" [!=]= \S*+$", before) or re.match(r"\W{1,3} [!=]= ", after)
    return bool(re.search(_PARSER_SAYS, before) or (is_compared and values.is_plain(value)))


def _is_issued_token(found: Assignment) -> bool:
    """Whether the unquoted value of a bare `token` is a secret. Parsers use that name too."""
    word, rest = found.word, found.value[len(found.word) :] + found.after
    if values.is_lexer_token(word) or _is_about_a_parser(found.before, word, rest):
        return values.is_generated(word)
    is_listed = rest.startswith((",", ";", ")", "}", " }"))
    is_statement = " =" in found.operator and found.indent != 0
    is_short = len(word) < 8 and word.islower() and found.operator != "="
    return not (values.is_plain(word.lstrip("&*")) and (is_listed or is_statement or is_short))
