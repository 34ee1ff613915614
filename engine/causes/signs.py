"""Reads one line for signs of what it is: an error, a warning, a build tool's closing words.

Invariants: a sign is a habit of many tools, never the words of one project; time is linear in the
line's length; and a pattern is compiled only when a line first needs it. A pattern's choices start
with a plain character or share one anchor, which `re` passes over soonest.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice

ERROR = "error"  # in the form of a diagnostic: `error:`, `TypeError:`, `FAILED`
PLACE = "place"  # `path:line: message` with no severity, as linters and Go's compiler write
SUSPECT = "suspect"  # a sentence with a word of failure in it
CLOSING = "closing"  # says that something failed, but not why: `2 errors`, `exited with 1`
WARNING = "warning"
NOISE = "noise"  # a test that passed, a note on where to find help
PLAIN = "plain"
ERRORS = (ERROR, PLACE)
ROLES = {ERROR: "error", PLACE: "error", CLOSING: "closing", WARNING: "warning"}

# A line that has none of these, in lower case, is no error or warning, unless by its form alone.
STRONG_HINTS = (
    *("err", "fail", "fatal", "panic", "exception", "traceback", "abort", "segmentation"),
    *("no such", "not found", "cannot", "denied", "undefined"),
)
WEAK_HINTS = (
    *("not ", "n't", "assert", "refused", "unable", "invalid", "missing", "expect", "timed out"),
    *("exit", "kill", "crash", "out of mem", "no space", "critical", "conflict", "unknown", "unre"),
    *("core dump", "multiple def", "return code", "backtrace", "warn", "deprecat"),
    *("***", "✗", "✖", "✘", "✕", "×", "●", "❌"),
)
_HINTS = (*STRONG_HINTS, *WEAK_HINTS)
_MOST_READ = 1000  # characters; of a longer line, only its ends and the parts around its hints
_PART = 200
_MOST_PARTS = 4
_SUREST_HINTS = ("error: ", "fatal: ", "panic: ", "exception: ", "warning: ", " error ", "failed")

# A word that stands alone, and is no part of a path, a flag or a name.
_START, _END = r"\b(?<![./\\$-])(?<![^=]=)", r"(?![\w/\\=-]|\.\w)"
_PLACE = r"[\w+-]{1,40}\.[A-Za-z][\w+]{0,7}(?::\[?| ?\(|\"?[,:]? line )\d+(?:[:,]\d+)?"
_LOCATED = (
    r"\s*+(?:\[\w+\] +)?(?!\w+://)\S{1,300}\.[A-Za-z][\w+]{0,7}"
    r"(?:(?::\d+){1,2}:?|: \d+:| ?\(\d+,\d+\):|:\[\d+,\d+\]) +[^\s\d]"
)
_LOGGED_ERROR = (  # in a JSON line or in logfmt
    r'"(?:err|error|errors|exception)" ?: ?(?:"[^"]|\{\s*"|\[\s*["{]|true)'
    r'|(?:level|severity)(?:" ?: ?"|="?)(?i:error|fatal|critical|panic)\b'
)
_LOGGED_MESSAGE = r'"(?:err|error|exception|msg|message)" ?: ?"([^"]*)'
_BARE_EXCEPTION = r"[\w.$]{1,200}[a-z](?:Error|Exception)$"
_ERROR = (
    rf"{_START}(?:(?<![{{,])(?i:error|fatal|panic|failure|exception)"
    r"(?: ?\[[\w:/-]+\]| [A-Z]+\d+)? ?[:!](?!:)"
    rf"|(?:ERROR|FATAL|CRITICAL|FAIL|FAILED|FAILURE|ERR!){_END}"
    r"|(?i:segmentation fault|undefined (?:reference|symbol)|multiple definition|core dumped"
    r"|command not found|no such file or|permission denied|out of memory|no space left"
    r"|assertion\b.{0,200} failed|failed assert|panicked at|traceback \(most|no rule to make)"
    r"|Error (?:in|at|while) |Exception in |Killed$)"
    r"|\[(?i:error|fatal|fail|failed)\]|: not found$|\d:\d+ +error "
    r"|[a-z](?:Error|Exception|Failure)(?::(?!:)|\)(?= )| \[\w+\]:)"
    rf"|: {_BARE_EXCEPTION}|{_LOGGED_ERROR}"
    rf"|^(?:\s*+(?:{_BARE_EXCEPTION}|not ok\b|[✗✖✘✕×●❌]|E {{3}}|\S{{1,40}}: \*\*\* |npm error )"
    r"|\W{0,12}+(?:E: |Failure/Error:|(?:Failed|Cannot|Can't|Could not|Couldn't|Unable to) )"
    r"|! |\*\* \()"
)
# The commonest forms, which need none of the slower patterns.
_PLAINLY_AN_ERROR = (
    r"(?:\S{1,300}[\d)]: (?:fatal )?error(?: [A-Z]+\d+)?: |[\d\[][\d\]\[:.,TZ/+ -]{5,40}+ERROR\]? )"
)
_MAY_BE_CLOSING = ("exit", "return", "compil", "fail", "errors", "problem", "] error", "success")
_HEADING = r"\s*+\d{1,3}\) \S|_{3,} .* _{3,}$|-{4} .* std(?:out|err) -{4}$"
_TITLE = (
    rf"{_HEADING}|\s*+(?:not ok\b|[✗✘✕●]|-* ?FAIL:? |\[ +FAILED +\]|Traceback )"
    r"|ERROR: \w+ \([\w.]+\)$"
    r"|.*(?:\b(?:FAILED|FAILURE|FAIL|ERROR)\W*(?:[(\[][^()\[]*[)\]])?|:\s*)$"
)
# A test's name, under which its report stands with or without indentation.
_REPORT_HEADING = (
    rf"{_HEADING}|(?:FAIL|ERROR): \w+ \([\w.]+\)|.*<<< (?:FAILURE|ERROR)!$|\[ RUN +\] |=== [A-Z]+ "
)
_FAILED_TEST = (
    rf"{_REPORT_HEADING}|\s*+(?:not ok\b|[✗✘✕✖×●]|--- FAIL: |\[ +FAILED +\]|\(fail\) )"
    r"|.*\S \W*(?:FAILED|FAIL|ERROR)(?: +[(\[][^()\[]*[)\]])?$"
)
_ANNOUNCEMENT = r"(?:=== (?:RUN|CONT|NAME) +|\[ RUN +\] )(\S+)$"
_RESULT = r"\s*+(?:--- (PASS|SKIP|FAIL): |\[ +(OK|SKIPPED|FAILED) +\] )([^\s,]+)"
_TAG = r"(?:\[\w+\]|npm (?:ERR!|error)(?=  ))"
_CONTINUATION = rf" *\d* +\||\S+ note: |(?:note|help|hint): |{_TAG}  +\S|[E>+-] {{3}}"
_OPTION = r"\s*+\[?(?:-\w\b[^-]{0,20})?--[a-z][\w-]*+(?:[\s,=\[\]]|$)"
_INTRODUCTION = r"\S+: (?:In|At) .*:$|In file included from "
_SUSPECT = (
    rf"{_START}(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception|abort(?:ed|ing)|crash(?:ed)?"
    r"|can(?:not|'t)|could(?: not|n't)|unable to|not (?:found|defined|exist|match|be)|no such"
    r"|(?:does|did)(?: not|n't)|denied|refused|invalid|missing|undefined|unknown|(?:un)?expected"
    rf"|unre(?:solved|cognized|achable)|timed out|killed|conflicts?){_END}"
)
_EXIT = (
    r"\b(?:exit(?:ed)?(?: with)?(?: exit| error)?(?:[ -](?:code|status|value))?:? \(?-?[1-9]"
    r"|(?:return|exit)[ _]?(?:code|status|value)(?: was| is| of)? ?[:=]? ?-?[1-9])"
    r"|returned (?:a )?(?:non-zero|[1-9]\d* exit)|\] error \d+"
)
_CLOSING = (
    rf"{_EXIT}"
    r"|[1-9](?<![\w:.].)\d* (?:\w+ )?(?:errors?|fail(?:ed|ures?|ing)|problems?)\b(?!:| ts\d)"
    r"|\b(?:(?:errors|failures|failed)[:=] ?[1-9]\d*(?:[,;)]|\.?$)"
    r"|(?:build|compilation|command|tests?|job|task) (?:has )?(?:fail(?:ed|ure)|error|stopped)"
    r"(?:\W*$|, to | in \d| with an exc|: subcommand))"
    r"|not remade|waiting for unfinished|could not compile|aborting due to|compilation terminated"
    r"|errors occurred|subprocess-exited|did not run successfully|: compilation failure"
    r"|^(?:\W*(?:fail(?:ed|ures)?|errors?)\W*$|fail\t"
    r"|npm err(?:!|or) (?:code|errno|path|command|lifecycle|failed at|test failed)\b)"
)
# Each choice of the slow pattern above holds one of these.
_CLOSING_HINTS = (
    *("exit", "return", "err", "fail", "problem", "stopped", "remade", "unfinished", "compil"),
    *("aborting", "successfully"),
)
_TOTALS = (
    r"(?<![\w:.#/-])\d+ (?:(?:tests?|specs?|examples?) )?(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?)"
    r"(?:\s*$|[,;.)]| \(| in \d| out of| \|)"
    r"|\b(?:tests run|failures|passed|failed) ?[:=] *\d+(?:[,;)]|\.?$)"
    r"|^\W*(?:ran|executed) \d+ (?:of \d+ )?(?:tests?|specs?)\b|^ok \(\d+ tests?"
    r"|^[#ℹ] (?:tests|pass|fail) +\d+$|^\[ +(?:passed|failed) +\] \d+ tests?"
)
_SOURCE_CODE = r"\s*+(?:except [\w.(]|\}? ?catch ?\(|raise [\w.]+(?:\(|$)|throw new |echo [\"'])"
_ASSERTION = r"[Aa]ssert|[Ee]xpected|^E {3}"  # it may quote a count of errors, or an exit code
_ALL_CLEAR = (
    r"\b(?:(?<![.:])(?:0|no|without) (?:\w+ )?(?:errors?|fail(?:ed|ures?)|warnings?)\b(?!:)"
    r"|(?:errors?|fail\w{0,4}|warnings?) ?[:=] *0(?!\w|\.\d)|expected fail\w*"
    r"""|(?:err(?:ors?)?|exception|fail\w{0,4})["']? ?[:=] ?"""
    r"""(?:(?:null|none|nil|<nil>|false|0)(?=\s*[,;})]|$| \w+=)|""|''|\[\]|\{\}))"""
)
_WARNING = rf"{_START}(?:warn(?:ing)?{_END}|deprecat(?:ed|ion):)|[a-z]warning:"
_PASSED_FIRST = (
    r"\W*+(?:ok\s+[\w-]|(?:OK|PASS(?:ED)?|SKIP(?:PED)?)\b)|\s*+[✓✔√]|=== (?:RUN|PAUSE|CONT)"
)
_PASSED_LAST = (
    r"[\s:](?:(?:(?<=\.\.\s)|(?<=\s\s))\[?(?i:ok|passed|skipped|ignored)"
    r"|(?<=:)PASS|(?<=\s)(?<! \d\s)\[?(?:OK|PASS(?:ED)?|SKIPPED|XFAIL))\W*+"
    r"(?:[(\[]?[\d. ]{1,12}(?:sec|\w?s|%)?[)\]]?)?$"
)
_ADVICE = (
    r"^\s*+(?:\[\w+\] |npm \S+ |note: |\W{1,3})?(?:for more (?:information|details)|\[help \d"
    r"|-> \[help|re-?run |run with |to see the full|after correcting|please refer to"
    r"|for a full report)"
    r"|complete log of this run|not a problem with|reported only once|some details are omitted"
    r"|^(?:\[error\]|npm err!|npm error)(?:\s*$| +\S+-debug\S*\.log$| \S+@\S+ \S+: `| +mvn <)"
)
_SEVERITY_FIRST = (
    r"(?:[\d\[][\d\]\[:.,TZ/+ -]{0,40}+)?(?:\S{1,300}: (?:line \d+: )?|\w+ |\(\S+\) |##)?\[?"
    r"(?:(?:ERROR|FATAL|WARN(?:ING)?)\b(?! ?[=,])|(?i:(?:fatal )?error|fatal|warn(?:ing)?)"
    r"(?:\]|(?: ?\[[\w:-]+\]| [A-Z]+\d+)?: )|[\w.]*[a-z](?:Warning|Error|Exception): |warn )"
)
_FRAME = (
    rf"\s*+(?:{_TAG}\s*+)?(?:at \S.*[\d)](?: \{{)?$|at \S+$|File \".*\", line \d|#\d+ +\S"
    r"|\d+: +\S+$|\d+: +(?:0x|<|\w+::)|\S+:\d+ \+0x|(?:from|#) \S+:\d+:in |\.\.\. \d+ more"
    r"|\S+\.py:\d+: in \S+$)"
)
_STANDARD_LIBRARY = (
    r"node:|\(internal/|/rustc/|/lib/python[\d.]+/(?!site-|dist-)|<frozen |__libc_"
    r"|: +<?(?:std|core|alloc|__rustc)::|rust_begin_unwind| as core::ops::"
    r"|/src/(?:runtime|testing)/\w+\.go|at (?:java|javax|jdk|sun)\.[a-z]"
)
_CODE = (
    r"\b(?:[A-Z](?:\w{1,40}(?:Error|Exception)|[A-Z]{0,5}-?\d{3,5})"
    r"|(?:status|code|HTTP|errno)\W{1,3}\d{1,3})\b"
)
_QUOTED = r"""'[^']{0,200}'|"[^"]{0,200}"|`[^`']{0,200}[`']|‘[^’]{0,200}’"""

_ONES = bytes.maketrans(b"23456789", b"1" * 8)
_pattern = cache(re.compile)
_asked_again = lru_cache(maxsize=4096)  # for what is asked of a line by each diagnostic near it


def sign_of(text: str) -> str:
    """One of the signs above, by the line's own words."""
    if len(text) > _MOST_READ:
        at = max((first_sign_at(text) or 0) - _PART, 0)
        text = f"{text[at : at + 2 * _PART]} {text[-_PART:]}"
    # Where lines are many, most differ only in their numbers, and only a zero changes a sign.
    return _sign_of(text.encode("utf-8", "surrogatepass").translate(_ONES))


@lru_cache(maxsize=512)
def _sign_of(line: bytes) -> str:
    text = line.decode("utf-8", "surrogatepass")
    lower = text.lower()
    if not _has_a_hint(lower):
        if "npm notice" in text:  # of a new version, after any command
            return NOISE
        if ":" in text and is_located(text):
            return PLAIN if is_frame(text) or _is_a_note(text) else PLACE
        is_heading = (") " in text or text.endswith(("___", "---"))) and _match(_HEADING, text)
        return ERROR if is_heading else PLAIN
    if _match(_PLAINLY_AN_ERROR, text) and not any(map(lower.__contains__, _MAY_BE_CLOSING)):
        return ERROR
    if has_passed(text) or _search(_ADVICE, lower):
        return NOISE
    if _search(_ALL_CLEAR, lower):
        text = _pattern(f"(?i){_ALL_CLEAR}").sub("", text)
        lower = text.lower()
        if not (_has_a_hint(lower) or is_located(text) or _match(_HEADING, text)):
            return PLAIN
    error = _search(_ERROR, text)
    warning = ("warn" in lower or "deprecat" in lower) and _search(_WARNING, lower)
    is_closing = any(map(lower.__contains__, _CLOSING_HINTS)) and _search(_CLOSING, lower)
    if warning and not (error and error.start() < warning.start()):
        return CLOSING if is_closing else WARNING
    if is_closing and not (is_located(text) or _search(_ASSERTION, text)):
        return CLOSING
    if is_frame(text) or _is_a_note(text) or _match(_SOURCE_CODE, text):
        return PLAIN
    if error or _match(_HEADING, text):
        return ERROR
    if is_located(text):
        return PLACE
    return SUSPECT if _search(_SUSPECT, lower) else PLAIN


def _has_a_hint(lower: str) -> bool:
    return any(map(lower.__contains__, _HINTS))


def first_sign_at(text: str) -> int | None:
    """Where the strongest sign in the line starts."""
    parts = _parts_with_hints(text) if len(text) > _MOST_READ else [(0, len(text))]
    # The second needs no space before it.
    for pattern in (_ERROR, r"(?i)(?:error|fatal|panic): ", f"(?i){_WARNING}", f"(?i){_SUSPECT}"):
        for start, end in parts:
            if found := _pattern(pattern).search(text, start, end):
                return found.start()
    return None


def _parts_with_hints(text: str) -> list[tuple[int, int]]:
    lower = text.encode("ascii", "replace").lower()  # one byte for each character
    found = (lower.find(hint.encode()) for hint in (*_SUREST_HINTS, *_HINTS))
    places = [0, *sorted(islice((at for at in found if at > 0), _MOST_PARTS))]
    return [(max(at - _PART // 4, 0), at + _PART // 2) for at in places]


def kind_of(text: str) -> str:
    """What a diagnostic says, less the places, names and numbers of this one example."""
    text = text[:_MOST_READ]
    if text.startswith("{"):  # all of a JSON line is quoted
        text = " ".join(_pattern(_LOGGED_MESSAGE).findall(text)) or text
    words = [word.strip(":;,.()[]") for word in _pattern(_QUOTED).sub("", text).split()]
    code = _search(_CODE, text)  # a name for the error, such as TS2322 or `status 503`
    return " ".join([*filter(str.isalpha, words[:30]), code[0] if code else ""])


def is_located(text: str) -> bool:
    return _match(_LOCATED, text)


def place_in(text: str) -> str:
    """The first file and line that it names, or else nothing."""
    found = _search(_PLACE, text)
    return found[0] if found else ""


def starts_with_severity(text: str) -> bool:
    """True of a tool's own diagnostic, and not of source code or prose that has the same word."""
    return _match(_SEVERITY_FIRST, text) or (
        text.startswith(("{", "time=", "level=")) and bool(_search(_LOGGED_ERROR, text))
    )


def tells_of_an_exit(text: str) -> bool:
    return bool(_search(_EXIT, text.lower()))


def tells_of_a_clean_exit(text: str) -> bool:
    return "xit" in text and bool(_search(r"\bexited with(?: code| status)? 0\.?$", text))


def starts_a_step(text: str) -> bool:
    """A runner's echo of the command that it is about to run."""
    return text.startswith(("$ ", "##[group]Run "))


def counts_failures(text: str) -> bool:
    """As in `3 failed` or `3 tests failed`."""
    return bool(_search(r"\b[1-9]\d* (?:tests? )?fail(?:ed|ing|ures?)\b", text))


def gives_totals(text: str) -> bool:
    """A test runner's count of the tests that ran, passed or failed."""
    lower = text.lower()
    has_hint = any(map(lower.__contains__, ("pass", "fail", "test", "spec")))
    return has_hint and bool(_search(_TOTALS, lower))


def has_passed(text: str) -> bool:
    """A test that passed, or was skipped."""
    says_so = _match(_PASSED_FIRST, text) or _search(_PASSED_LAST, text)
    return bool(says_so) and not starts_with_severity(text)


def tag_of(text: str) -> str:
    """What some tools put before every line of an error, as `[ERROR]`, or else nothing."""
    found = _search(r"^(?:\[(?:ERROR|error)\]|npm (?:ERR!|error)|E(?= ))", text)
    return found[0] if found else ""


def untagged(text: str) -> str:
    return text.removeprefix(tag_of(text))


def names_an_option(text: str) -> bool:
    """As a line of a tool's help does."""
    return "--" in text and _match(_OPTION, untagged(text))


def is_a_bare_code(text: str) -> bool:
    """As in `npm error code EUSAGE`."""
    return text.startswith("npm ") and _match(r" code E[A-Z\d]+$", untagged(text))


def quotes_source(texts: Iterable[str]) -> bool:
    """A place, its line, carets and an empty line, as Node prints above an uncaught error."""
    return _match(r" ?\S.*:\d+\n.*\n\s*\^+\n$", "\n".join(map(untagged, texts)))


def is_bare_tag(text: str) -> bool:
    """A tag with nothing after it, or a mark that a CI runner's page would not show."""
    return _match(
        r"\[[A-Z]+\] *-*$|travis_(?:time|fold):\S+$|section_\w+:\d\S+$|##\[endgroup", text
    )


@_asked_again
def is_frame(text: str) -> bool:
    return _match(_FRAME, text)


def is_standard_frame(text: str) -> bool:
    """A stack frame inside the language's own library."""
    return is_frame(text) and bool(_search(_STANDARD_LIBRARY, text))


@_asked_again
def is_title(text: str) -> bool:
    """Whether an error only says what failed, and leaves the reason to the lines under it."""
    return _match(_TITLE, text)


def names_a_test(text: str) -> bool:
    """Whether an error is the name of a test that failed."""
    return _match(_FAILED_TEST, text)


def is_heading(text: str) -> bool:
    """Whether the lines under a test's name are its report, even if they are not indented."""
    return _match(_REPORT_HEADING, text)


def is_banner(text: str) -> bool:
    """As in `==== short test summary ====`, or `failures:`."""
    return _match(r"={3,} .* ={3,}$|(?:\[\w+\] )?(?i:failures|results) ?:\s*$", text)


def announced_test(text: str) -> str:
    """The name in `=== RUN name` and its like, or else nothing."""
    found = text.startswith(("=== ", "[ R")) and _pattern(_ANNOUNCEMENT).match(text)
    return found[1] if found else ""


def result_of_a_test(text: str) -> tuple[str, bool] | None:
    """The name in `--- PASS: name` and its like, and whether that test is free of failure."""
    found = _pattern(_RESULT).match(text)
    return (found[3], "FAIL" not in (found[1] or found[2])) if found else None


@_asked_again
def continues_a_diagnostic(text: str) -> bool:
    """A source excerpt's gutter, a note, or a line that is indented behind a tag or a mark."""
    return _match(_CONTINUATION, text)


def introduces(text: str) -> bool:
    """As in `a.c: In function 'f':`."""
    return _match(_INTRODUCTION, text)


def _is_a_note(text: str) -> bool:
    """A compiler's note, or a step of what it calls a template's backtrace."""
    return _match(r"\S+\d: (?:note: |  +[a-z]+ (?:from|by) )", text)


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return _pattern(pattern).search(text)


def _match(pattern: str, text: str) -> bool:
    return _pattern(pattern).match(text) is not None
