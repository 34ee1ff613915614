"""Reads one line for signs of what it is: an error, a warning, a build tool's closing words.

Invariants: a sign is a habit of many tools, never the words of one project; time is linear in the
line's length; and a pattern is compiled only when a line first needs it.
"""

import re
from functools import cache

ERROR = "error"  # in the form of a diagnostic: `error:`, `TypeError:`, `FAILED`
PLACE = "place"  # `path:line: message` with no severity, as linters and Go's compiler write
SUSPECT = "suspect"  # a sentence with a word of failure in it
CLOSING = "closing"  # says that something failed, but not why: `2 errors`, `exited with 1`
WARNING = "warning"
NOISE = "noise"  # a test that passed, a note on where to find help
PLAIN = "plain"
ROLES = {ERROR: "error", PLACE: "error", CLOSING: "closing", WARNING: "warning"}

# A line that has none of these, in lower case, is no error or warning, unless by its form alone.
STRONG_HINTS = (
    *("err", "fail", "fatal", "panic", "exception", "traceback", "abort", "segmentation"),
    *("no such", "not found", "cannot", "denied", "undefined"),
)
WEAK_HINTS = (
    *("not ", "n't", "assert", "refused", "unable", "invalid", "missing", "expect", "timed out"),
    *("exit", "kill", "crash", "out of mem", "no space", "critical", "conflict", "unknown", "unre"),
    *("core dump", "multiple def", "backtrace", "warn", "deprecat"),
    *("***", "✗", "✖", "✘", "✕", "×", "●", "❌"),
)
_HINTS = (*STRONG_HINTS, *WEAK_HINTS)
_MOST_READ = 2000  # characters at each end of a line

# A word that stands alone, and is no part of a path, a flag or a name.
_START, _END = r"(?<![\w./\\$-])(?<![^=]=)", r"(?![\w/\\=-]|\.\w)"
_PLACE = r"[\w+-]{1,40}\.[A-Za-z][\w+]{0,7}(?::\[?| ?\(|\"?[,:]? line )\d+(?:[:,]\d+)?"
_LOCATED = (
    r"\s*+(?:\[\w+\] +)?(?!\w+://)\S{1,300}\.[A-Za-z][\w+]{0,7}"
    r"(?:(?::\d+){1,2}:?|: \d+:| ?\(\d+,\d+\):|:\[\d+,\d+\]) +[^\s\d]"
)
_ERROR = (
    rf"{_START}(?:(?i:error|fatal|panic|failure|exception)(?: ?\[[\w:/-]+\]| [A-Z]+\d+)? ?[:!](?!:)"
    rf"|(?:ERROR|FATAL|CRITICAL|FAIL|FAILED|FAILURE|ERR!){_END}"
    r"|(?i:segmentation fault|undefined (?:reference|symbol)|multiple definition|core dumped"
    r"|command not found|no such file or|permission denied|out of memory|no space left"
    r"|assertion\b.{0,200} failed|failed assert|panicked at|traceback \(most|no rule to make)"
    r"|Error (?:in|at|while) |Exception in |Killed$)"
    r"|(?i:\[(?:error|fatal|fail|failed)\])|: not found$|\d:\d+ +error "
    r"|[a-z](?:Error|Exception|Failure)(?::(?!:)|\)(?= )| \[\w+\]:)"
    r"|(?:^\s*+|: )[\w.$]{1,200}[a-z](?:Error|Exception)$"
    r"|^\s*+(?:not ok\b|[✗✖✘✕×●❌]|E {3}|\S{1,40}: \*\*\* |npm error )"
    r"|^\W{0,12}+(?:E: |Failure/Error:|(?:Failed|Cannot|Can't|Could not|Couldn't|Unable to) )"
    r"|^! |^\*\* \("
)
_HEADING = r"\s*+\d{1,3}\) \S|_{3,} .* _{3,}$|-{4} .* std(?:out|err) -{4}$"
_TITLE = (
    rf"{_HEADING}|\s*+(?:not ok\b|[✗✘✕●]|-* ?FAIL:? |\[ +FAILED +\]|Traceback )"
    r"|ERROR: \w+ \([\w.]+\)$"
    r"|.*(?:\b(?:FAILED|FAILURE|FAIL|ERROR)\W*(?:[(\[][^()\[]*[)\]])?|:\s*)$"
)
_CONTINUATION = r" *\d* +\||\S+ note: |(?:note|help|hint): |\[\w+\] {2,}\S|E {3}|> {3}"
_INTRODUCTION = r"\S+: (?:In|At) .*:$|In file included from "
_SUSPECT = (
    rf"{_START}(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception|abort(?:ed|ing)|crash(?:ed)?"
    r"|can(?:not|'t)|could(?: not|n't)|unable to|not (?:found|defined|exist|match|be)|no such"
    r"|(?:does|did)(?: not|n't)|denied|refused|invalid|missing|undefined|unknown|(?:un)?expected"
    rf"|unre(?:solved|cognized|achable)|timed out|killed|conflicts?){_END}"
)
_EXIT = (
    r"\bexit(?:ed)?(?: with)?(?: exit| error)?(?:[ -](?:code|status|value))?:? \(?-?[1-9]"
    r"|returned (?:a )?(?:non-zero|[1-9]\d* exit)|\] error \d+"
)
_CLOSING = (
    rf"{_EXIT}|(?<![\w:.])[1-9]\d* (?:\w+ )?(?:errors?|fail(?:ed|ures?|ing)|problems?)\b(?!:| ts\d)"
    r"|\b(?:errors|failures|failed)[:=] ?[1-9]\d*(?:[,;)]|$)"
    r"|\b(?:build|compilation|command|tests?|job|task) (?:has )?(?:fail(?:ed|ure)|error|stopped)"
    r"(?:\W*$|, to | in \d| with an exc|: subcommand)"
    r"|not remade|waiting for unfinished|could not compile|aborting due to|compilation terminated"
    r"|errors occurred|subprocess-exited|did not run successfully|: compilation failure"
    r"|^\W*(?:fail(?:ed|ures)?|errors?)\W*$|^fail\t"
    r"|^npm err(?:!|or) (?:code|errno|path|command|lifecycle|failed at|test failed)\b"
)
_TOTALS = (
    r"(?<![\w:.#/-])\d+ (?:(?:tests?|specs?|examples?) )?(?:pass(?:ed|ing)?|fail(?:ed|ing|ures?)?)"
    r"(?:\s*$|[,;.)]| \(| in \d| out of| \|)"
    r"|\b(?:tests run|failures|passed|failed) ?[:=] *\d+(?:[,;)]|$)"
    r"|^\W*(?:ran|executed) \d+ (?:of \d+ )?(?:tests?|specs?)\b|^ok \(\d+ tests?"
    r"|^[#ℹ] (?:tests|pass|fail) +\d+$|^\[ +(?:passed|failed) +\] \d+ tests?"
)
_ASSERTION = r"[Aa]ssert|[Ee]xpected|^E {3}"  # it may quote a count of errors, or an exit code
_ALL_CLEAR = (
    r"(?<![\w.:])(?:0|no|without) (?:\w+ )?(?:errors?|fail(?:ed|ures?)|warnings?)\b(?!:)"
    r"|\b(?:errors?|fail\w{0,4}|warnings?) ?[:=] *0(?!\w|\.\d)|expected fail\w*"
)
_WARNING = rf"{_START}(?:warn(?:ing)?{_END}|deprecat(?:ed|ion):)|[a-z]warning:"
_PASSED = (
    r"^\W*+(?:ok\s+[\w-]|(?:OK|PASS(?:ED)?|SKIP(?:PED)?)\b)|^\s*+[✓✔√]|^=== (?:RUN|PAUSE|CONT)"
    r"|(?:(?:\.\.|\s)\s\[?(?i:ok|passed|skipped|ignored)"
    r"|:PASS|(?<! \d)\s\[?(?:OK|PASS(?:ED)?|SKIPPED|XFAIL))\W*+"
    r"(?:[(\[]?[\d. ]{1,12}(?:sec|\w?s|%)?[)\]]?)?$"
)
_ADVICE = (
    r"^\s*+(?:\[\w+\] |npm \S+ |note: |\W{1,3})?(?:for more (?:information|details)|\[help \d"
    r"|-> \[help|re-?run |run with |to see the full|after correcting|please refer to)"
    r"|complete log of this run|not a problem with|reported only once|some details are omitted"
    r"|^(?:\[error\]|npm err!|npm error)\s*$"
)
_SEVERITY_FIRST = (
    r"(?:[\d\[][\d\]\[:.,TZ/+ -]{0,40}+)?(?:\S{1,300}: (?:line \d+: )?|\w+ |\(\S+\) |##)?\[?"
    r"(?:(?:ERROR|FATAL|WARN(?:ING)?)\b(?! ?[=,])|(?i:(?:fatal )?error|fatal|warn(?:ing)?)"
    r"(?:\]|(?: ?\[[\w:-]+\]| [A-Z]+\d+)?: )|[\w.]*[a-z](?:Warning|Error|Exception): |warn )"
)
_FRAME = (
    r"\s*+(?:\[\w+\]\s*+)?(?:at \S.*[\d)]$|at \S+$|File \".*\", line \d|#\d+ +\S|\d+: +\S+$"
    r"|\d+: +(?:0x|<|\w+::)|\S+:\d+ \+0x|(?:from|#) \S+:\d+:in |\.\.\. \d+ more"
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

_pattern = cache(re.compile)


def sign_of(text: str) -> str:
    has_hint = any(map(text.lower().__contains__, _HINTS))
    if len(text) > 2 * _MOST_READ:
        at = (has_hint and first_sign_at(text)) or 0
        text = f"{text[max(at - 200, 0) : at + _MOST_READ]} {text[-_MOST_READ:]}"
    lower = text.lower()
    if not has_hint:
        if ":" in text and is_located(text):
            return PLAIN if is_frame(text) or _is_a_note(text) else PLACE
        is_heading = (") " in text or text.endswith(("___", "---"))) and _match(_HEADING, text)
        return ERROR if is_heading else PLAIN
    if has_passed(text) or _search(_ADVICE, lower):
        return NOISE
    if _search(_ALL_CLEAR, lower):
        text = _pattern(f"(?i){_ALL_CLEAR}").sub("", text)
        lower = text.lower()
    error = _search(_ERROR, text)
    warning = _search(_WARNING, lower)
    if warning and not (error and error.start() < warning.start()):
        return CLOSING if _search(_CLOSING, lower) else WARNING
    if _search(_CLOSING, lower) and not (is_located(text) or _search(_ASSERTION, text)):
        return CLOSING
    if is_frame(text) or _is_a_note(text):
        return PLAIN
    if error or _match(_HEADING, text):
        return ERROR
    if is_located(text):
        return PLACE
    return SUSPECT if _search(_SUSPECT, lower) else PLAIN


def first_sign_at(text: str) -> int | None:
    """Where the strongest sign in the line starts."""
    found = (
        _search(_ERROR, text)
        or _search(r"(?i)(?:error|fatal|panic): ", text)  # even with no space before it
        or _search(f"(?i){_WARNING}", text)
        or _search(f"(?i){_SUSPECT}", text)
    )
    return found.start() if found else None


def kind_of(text: str) -> str:
    """What a diagnostic says, less the places, names and numbers of this one example."""
    text = text[:_MOST_READ]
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
    return _match(_SEVERITY_FIRST, text)


def tells_of_an_exit(text: str) -> bool:
    return bool(_search(_EXIT, text.lower()))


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
    return bool(_search(_PASSED, text)) and not starts_with_severity(text)


def tag_of(text: str) -> str:
    """What some tools put before every line of an error, as `[ERROR]`, or else nothing."""
    found = _search(r"^(?:\[(?:ERROR|error)\]|npm (?:ERR!|error)|E(?= ))", text)
    return found[0] if found else ""


def is_bare_tag(text: str) -> bool:
    return _match(r"\[[A-Z]+\] *-*$", text)


def is_frame(text: str) -> bool:
    return _match(_FRAME, text)


def is_standard_frame(text: str) -> bool:
    """A stack frame inside the language's own library."""
    return is_frame(text) and bool(_search(_STANDARD_LIBRARY, text))


def is_title(text: str) -> bool:
    """Whether an error only says what failed, and leaves the reason to the lines under it."""
    return _match(_TITLE, text)


def continues_a_diagnostic(text: str) -> bool:
    """A source excerpt's gutter, a note, or a line that is indented behind a tag."""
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
