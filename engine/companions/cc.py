"""What gcc, clang, MSVC and the linkers say, read from their text, so under any build tool.

No flag is added: it would not reach a compiler that make starts, or would make it rebuild.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from engine import Block, Capture, Diagnostics, Record, Unsupported

DRIVE = r"(?:[A-Za-z]:(?=[\\/])|)"
SOURCE = rf"""{DRIVE}[^\s:"'][^:"]*\.(?i:[ch](?:pp|xx|\+\+|c|h)?|ii?|inc|inl|tcc|cu|mm?|s|lds?)"""
FOLDER = rf"(?:{DRIVE}[^\s:]*[/\\-])?"
LINKER = rf"{FOLDER}(?:ld(?:64)?(?:\.\w+)?|lld|mold)(?:\.exe)?"
COMPILER = rf"{FOLDER}(?:g?cc|[cg]\+\+|clang(?:\+\+)?|cc1\w*|lto1|as|collect2)(?:-[\d.]+|\.exe)?"
# The tools of other languages write in gcc's form too, and so do Boost.Test and XCTest.
OTHER_LANGUAGES = (".py", ".pyi", ".go", ".rs", ".js", ".ts", ".rb", ".sh", ".md", ".yml", ".yaml")
TEST_FAILURE = ('in "', "-[")
QUOTED = ("E  ", "# ")  # by pytest or TAP, as part of a failure

# Quoted source has a margin, as in `   88 |     return x;`, or before clang 17 only a caret below.
MARGIN, CARET = r"[ \d+]{5} \|", r"[ ~]*+\^[ ~^]*+"
END_OF_QUOTE = re.compile(rf"\n(?!{MARGIN}|{CARET}$|.*+\n{CARET}$)", re.MULTILINE)
# With no column, the name must be a source file's or a compiler's: make and others warn alike.
HEADING = re.compile(
    rf"""(?:({DRIVE}[^\s:"][^:"]*+):(\d{{1,9}}):(\d{{1,9}})|(?![^:]*+: In )(?:"""
    rf"({SOURCE}|<[\w -]+>|{{standard input}})(?::(\d{{1,9}}))?|{COMPILER}))"
    r": (?:[Ff]atal |internal compiler )?([Ww]arning|[Ee]rror|note): (.*)"
)
# MSVC, dotnet and MSBuild: `1>a.c(3,1): error C2065: … [a.vcxproj]`, `LINK : error LNK1104: …`.
MICROSOFT = re.compile(
    rf" *(?:[\d:]+>)?(?P<path>{DRIVE}[^\s:][^:]*?)"
    r"(?:\((?P<line>\d{1,9})(?:,(?P<column>\d{1,9}))?[\d,-]*\))? ?: (?:[Cc]ommand line |fatal )?"
    r"(?P<severity>error|warning|note|message)(?: (?P<code>[A-Za-z]+\d+|) ?)?: (?P<message>.*)"
)
PROJECT = re.compile(r" \[[^\[\]]+\.\w*proj(::[^\[\]]+)?\]$")
MSBUILD_TOTAL = re.compile(r" +(\d{1,9}) (Warning|Error)\(s\)")
BUILD_END = re.compile(r"g?make\S*: (\*\*\* |Target .* not remade)|ninja: build stopped: ")
# GNU ld names no severity for an error, and may leave out its own name before a place.
LINK_HEADING = re.compile(
    rf"(?P<linker>{LINKER}: )?(?:(?P<object>[^\s:(]+\.(?:o|a\([^\s()]+\))):(?! ))?"
    rf"(?:(?:(?P<path>{DRIVE}[^\s:][^:]*):)??"
    r"(?:(?P<line>\d{1,9}):?(?:\(\S+\))?|\(\.\S+\)|function .+?): )?"
    r"(?:(?:fatal )?(?P<severity>error|warning): )?(?P<message>.+)"
)
LINK_FAULT = re.compile(r"undefined reference to |multiple definition of |relocation truncated ")
LINK_REMARK = re.compile(
    r"(?i)note: |final link failed|more undefined references|previous definition here|link errors"
    r"|skipping incompatible|symbol\(s\) not found|failed to set dynamic section|mode \w+$"
    r"|removing unused section|total time in link|(^|: )(reference to|definition of) "
)
CLOSING = ("ld returned ", "linker command failed ")
CLANG_GAVE_UP = "fatal error: too many errors emitted"
# How the compiler came to the next diagnostic. The groups are the parts worth showing.
CONTEXT = re.compile(
    rf"{DRIVE}[^:]++: (?:In (?!instantiation|substitution)|At top level|At global scope)"
    r"|(?:In file included| {16}) from (.+:\d+)[,:]$"
    rf"|(?: {{4}})?(inlined from .*|{DRIVE}[^:]++[:\d]+ "
    r"(?:In |  (?:recursively )?(?:required|in) ).*)"
    rf"|(?:{LINKER}: )?(\S+: [Ii]n function `.*):"
)
SYSTEM_HEADER = re.compile(r"/(?:usr|opt|nix|Library|Applications)/\S*include/")
MOST_SYSTEM_NOTES = 1  # a failed overload lists every candidate in the standard library
CLANG_TOTAL = re.compile(r"(?:(\d{1,9}) warnings?)?(?: and )?(?:(\d{1,9}) errors?)? generated\.")
# A diagnostic in another language or form, or one that parallel jobs wrote over each other.
UNREADABLE = re.compile(
    rf"{SOURCE}:\d+:\d+: [^:]+: .*(\[-W\S{{1,99}}\]$|\n{MARGIN})"
    rf"|({SOURCE}:){{2}}[\d:]+ (warning|error): |[\d:]*:\d*: (warning|error): "
    r"""|\[\{"kind": |\{"\$schema": .*sarif"""
)
# A compiler's line behind a prefix. If there are no others, the build is not known to be clean.
PREFIXED = re.compile(r"""(?!echo |printf |E  )[^"\n]*:\d+: (warning|error): .*\[-W\S{1,99}\]$""")


class StreamState:
    """Where one stream stands. Compilers write to stderr, and ninja moves that to stdout."""

    def __init__(self) -> None:
        self.context: list[str] = []  # for the next diagnostic
        self.system_notes = 0  # under the open heading
        self.is_skipping = False  # the source under a line that is not shown
        # A line of no known kind. The next may be a caret, which shows it to be quoted source.
        self.undecided: Record | None = None


class Cc(Diagnostics):
    """Errors and warnings of gcc, clang, MSVC and the linkers, under any build tool."""

    # Known by the kind of file or the name of the program, since other tools write in gcc's form.
    recognized_by = (
        r"(?:C/C\+\+: )?(?:(?:[A-Za-z]:)?[^\s:]+\.(?:[chCH](?:pp|xx|c|h)?|in[cl]|tcc|cu|mm?|[sS])"
        r"(?::\d+(?::\d+)?|\(\d+,\d+\))|(?:\S*[/\\-])?(?:g?cc|[cg]\+\+|clang\+*|cc1\w*|collect2|l?ld)"
        r'(?:-[\d.]+|\.exe|\.lld)?): (?:fatal )?error: (?!in "|-\[)'
        r"|(?:C/C\+\+: )?(?:[A-Za-z]:)?[^\s:]+\.(?:[chCH](?:pp|xx|c|h)?|in[cl]|tcc|cu|mm?|[sS])"
        r"(?::\d+(?::\d+)?|\(\d+,\d+\)): warning: "
        r"|[^:]+(?::[\\/][^:]+)?: (?:fatal )?error (?!TS)[A-Z]+\d{4}: "
        r"|[^:]+(?::[\\/][^:]+)?: warning (?!TS)[A-Z]+\d{4}: "
    )
    success_codes = (0, 1, 2)
    is_incremental = True
    is_compiler = True
    long_records = "shorten"  # a link command, or the name of a template

    def __init__(self, max_codes: int = 15) -> None:
        self.max_codes = max_codes
        self.states = {"stdout": StreamState(), "stderr": StreamState()}
        self.counted_by_clang = 0
        self.prefixed = ""
        self.is_recap = False  # MSBuild ends by repeating each diagnostic
        self.counted_by_msbuild: dict[str, int] = {}
        self.last_microsoft: tuple[str | None, ...] = ()
        self.has_given_up = False  # make or ninja, at the first command that failed

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if flag := re.search(r"-fdiagnostics-format=(?!text|clang)\S+", " ".join(args)):
            raise Unsupported(f"With {flag[0]}, diagnostics have another form. Leave it out.")
        if is_translated():  # only then, since the tests that make runs inherit it
            self.env = {"LANGUAGE": "en"}
        names_no_program = args and re.fullmatch(rf"-.*|{SOURCE}|.*\.o", args[0])
        return ["cc", *args] if names_no_program else args

    def on_block(self, block: Block) -> None:
        """Most lines are quoted source, and are taken together with the line above them."""
        state = self.states[block.stream]
        printed = Record(block.stream, block.data.decode("utf-8", "surrogateescape")).plain
        if "\r" in printed:  # a progress bar was drawn where a diagnostic then stood
            printed = re.sub(r"(?m)^.*\r(?=.)", "", printed)
        if "C/C++: " in printed:  # Gradle, for Android
            printed = re.sub(r"(?m)^C/C\+\+: ", "", printed)
        printed = printed.replace("\N{NO-BREAK SPACE}", " ")
        printed = printed.removesuffix("\n")
        has_quotes = "|" in printed or "^" in printed
        for text in END_OF_QUOTE.split(printed) if has_quotes else printed.split("\n"):
            line, _, source = text.partition("\n")
            if state.undecided:
                self.on_undecided(state, state.undecided, line)
            if ":" in line and (found := HEADING.match(line)):
                self.on_heading(block, state, found, source)
            elif ("(" in line or " : " in line) and self.on_microsoft(block, line, source):
                state.is_skipping = False
            elif ":" in line and (found := CONTEXT.match(line)):
                state.is_skipping = True
                if found.lastindex and not SYSTEM_HEADER.match(step := found[found.lastindex]):
                    step = f"included from {step}" if found[1] else step
                    state.context[2:] = [step]  # the first two and the last
            elif line.startswith((" ", ">>> ")) or line[5:7] == " |" or is_caret(source):
                if not state.is_skipping:
                    self.gather(Record(block.stream, text))
            elif not (": " in line and self.on_link_line(block, state, line)):
                state.undecided, state.context = Record(block.stream, text), []

    def on_heading(self, at: Block, state: StreamState, found: re.Match[str], source: str) -> None:
        path, line, column, bare_path, bare_line, severity, message = found.groups()
        context, state.context, state.is_skipping = state.context, [], False
        message = message.rstrip()
        is_foreign = path and (path.endswith(OTHER_LANGUAGES) or path.startswith(QUOTED))
        if is_foreign or message.startswith(TEST_FAILURE):
            self.other(Record(at.stream, f"{found.string}\n{source}" if source else found.string))
        elif severity == "note":
            if SYSTEM_HEADER.match(found.string):
                is_frame = message.startswith("in instantiation of")
                state.system_notes += not is_frame
                state.is_skipping = is_frame or state.system_notes > MOST_SYSTEM_NOTES
            state.is_skipping |= message.startswith("each undeclared identifier is reported")
            if not state.is_skipping:
                self.gather(Record(at.stream, f"{found.string}\n{source}"))
        elif not path and message.startswith(CLOSING):
            self.other(Record(at.stream, found.string))
        else:
            code, state.system_notes = None, 0
            if severity == "error" and ": fatal error: " in found.string:
                self.stop_early("The compiler stopped at a fatal error.")
            if message[-1:] == "]" and (start := message.rfind(" [-")) > 0:
                message, code = message[:start], message[start + 2 : -1]
                if code.startswith("-Werror"):  # gcc: -Werror=unused; clang: -Werror,-Wunused
                    code = code.rpartition(",")[2].replace("-Werror=", "-W")
            self.report(
                message,
                path=path or bare_path,
                line=line or bare_line,
                column=column,
                severity=severity,
                code=code,
                detail=[*context, source] if source else context,
                heading=at,
            )

    def on_microsoft(self, at: Block, line: str, source: str) -> bool:
        """Whether the line is in the form of MSVC and MSBuild. tsc and GoogleTest have it too."""
        if total := MSBUILD_TOTAL.fullmatch(line):
            severity, counted = total[2].lower(), self.counted_by_msbuild
            counted[severity] = counted.get(severity, 0) + int(total[1])
            self.is_recap = False
            self.ignore(Record(at.stream, line))
            return True
        if not (found := ": " in line and MICROSOFT.match(line)):
            return False
        path, row, column, severity, code, message = found.groups()
        is_clang_cl = column and re.fullmatch(SOURCE, path)
        is_remark = row and severity in ("note", "message")
        if not (is_clang_cl or is_remark) and (code is None or code.startswith(("TS", "U1"))):
            return False
        message = PROJECT.sub("", message.rstrip())
        place, self.last_microsoft = self.last_microsoft, (path, row, column, code)
        if self.is_recap:
            self.ignore(Record(at.stream, line))
        elif is_remark:
            self.gather(Record(at.stream, f"{path}({row}): note: {message}\n{source}"))
        elif place == self.last_microsoft and (message[:1] in " []" or message == "with"):
            self.gather(Record(at.stream, message))  # each line of a message gets the heading
        else:
            self.report(
                message,
                path=path if row or "." in path else None,  # else a program: LINK, cl, CSC
                line=row,
                column=column,
                severity=severity,
                code=code,
                detail=source or None,
                heading=at,
            )
        return True

    def on_link_line(self, at: Block, state: StreamState, line: str) -> bool:
        """Whether the line is the linker's."""
        found: Any = LINK_HEADING.match(line)
        message, severity = found["message"], found["severity"]
        is_in_object = severity and (found["object"] or ":(." in line)
        if not (found["linker"] or is_in_object or (message != line and LINK_FAULT.match(message))):
            return False
        context, state.context, state.is_skipping = state.context, [], False
        if not severity and LINK_REMARK.search(message):
            self.gather(Record(at.stream, line))
        else:
            place = {"path": found["path"] or found["object"], "line": found["line"]}
            self.report(message, **place, severity=severity, detail=context, heading=at)
        return True

    def on_undecided(self, state: StreamState, record: Record, following: str) -> None:
        state.undecided = None
        if is_caret(following):
            if not state.is_skipping:
                self.gather(record)
            return
        quoted = f"{record.text}\n{following}" if following[5:7] == " |" else record.text
        if ":" in quoted and UNREADABLE.match(quoted):
            raise Unsupported(
                "A diagnostic is in another language or form, or parallel jobs mixed their lines"
                f" (make has --output-sync): {quoted.splitlines()[0]}"
            )
        if quoted.startswith(CLANG_GAVE_UP):  # clang counts this as one more error
            self.report(quoted.removeprefix("fatal error: "))
            self.stop_early("The compiler stopped at its limit.")
            return
        if quoted.endswith("]") and PREFIXED.match(quoted):
            self.prefixed = self.prefixed or quoted
        elif quoted in ("Build FAILED.", "Build succeeded."):
            self.is_recap = True
        elif BUILD_END.match(quoted):
            self.has_given_up = "not remade" not in quoted and "cannot make progress" not in quoted
        if total := quoted.endswith("generated.") and CLANG_TOTAL.fullmatch(quoted):
            self.counted_by_clang += int(total[1] or 0) + int(total[2] or 0)
        state.is_skipping = False
        self.other(record)

    def parse(self, capture: Capture) -> dict[str, Any]:
        for state in self.states.values():
            if state.undecided:
                self.on_undecided(state, state.undecided, "")
        if (count := self.counted_by_clang) > self.items.total:
            raise Unsupported(f"Not all of clang's {count:,} diagnostics were read.")
        if self.prefixed and not self.items.total:
            raise Unsupported(f"A diagnostic stands behind other words: {self.prefixed}")
        for severity, count in self.counted_by_msbuild.items():
            if count != self.counts[severity]:
                self.unrecognized(f"MSBuild counts {count:,} of severity {severity}.")
        if self.has_given_up and self.counts["error"]:
            self.stop_early("The build stopped there.")
        return super().parse(capture)


def is_caret(line: str) -> bool:
    return "^" in line and re.fullmatch(CARET, line) is not None


def is_translated() -> bool:
    """Whether the caller's locale asks for messages in a language other than English."""
    settings = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return not next(filter(None, settings), "C").startswith(("C", "POSIX", "en"))
