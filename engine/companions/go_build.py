"""`go build` and `go vet`, read from what they print. A package that fails unexplained is named."""

import re
from collections.abc import Sequence
from typing import Any

from engine import Capture, Diagnostics, Record, Unsupported

# With cgo, the C compiler's diagnostics pass through, and only they have a severity.
# The flags, and `(?:x|)` for `(?:x)?`, are there for speed.
DIAGNOSTIC = re.compile(
    r"(?:vet: |)((?:[A-Za-z]:|)[^\s:][^:]*\.\w{1,4}):(\d+)(?::(\d+)|): "
    r"(?:(?:fatal |)(error|warning|note): |)(.+)",
    re.ASCII | re.DOTALL,
)
PACKAGE = re.compile(r"# \S+(?: \[\S+\])?")
LINTER = re.compile(r".* \((?!(?:type|value|constant)\))(?:[a-z\d_]+|[A-Z]+\d+)\)")
OTHER_REPORT = re.compile(r"--?(json|n|x|h|help|diff|fix|flags|work)(=true)?")
# These make the compiler print remarks in the form of errors.
REMARKS = re.compile(r"(^|[=\s])-(m|S|d=\S+)(=\d)?(\s|$)")


class GoBuild(Diagnostics):
    """Errors of `go build`, or with `vet` as the first argument, findings of `go vet`."""

    command = ("go",)
    # golangci-lint writes in the same form, but ends with the name of a linter.
    recognized_by = (
        r"(?:vet: )?(?:[A-Za-z]:)?[^\s:]+\.go:\d+:\d+: "
        r"(?!.* \((?!(?:type|value|constant)\))(?:[a-z\d_]+|[A-Z]+\d+)\)$)"
    )
    success_codes = (0, 1, 2)
    is_compiler = True
    merge_duplicates = True  # vet checks a package once alone and once with its tests

    def __init__(self) -> None:
        # What the package under the last `#` line has printed, while none of that is a diagnostic.
        self.package_words: list[str] | None = None
        self.unexplained = ""
        self.is_in_package = False  # since that line, only diagnostics have come
        self.is_vet = self.has_other_lines = self.quotes_source = False

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        for word in args:
            if OTHER_REPORT.fullmatch(word) or REMARKS.search(word):
                raise Unsupported(f"With {word}, go prints more than diagnostics. Leave it out.")
        self.is_vet = "vet" in args[:1]
        subcommand = [] if self.is_vet or "build" in args[:1] else ["build"]
        return [*self.command, *subcommand, *args]

    def on_record(self, record: Record) -> None:
        line = record.tidy
        if (found := DIAGNOSTIC.fullmatch(line)) and self.is_gos(found):
            self.on_diagnostic(record, found)
        elif line.startswith("\t") or (line.startswith(" ") and self.quotes_source):
            self.gather(record)
        elif line.startswith("{") and not self.has_other_lines:  # vet then always exits 0
            raise Unsupported("go prints JSON instead of diagnostics. Take -json out of GOFLAGS.")
        elif PACKAGE.fullmatch(line):
            self.other(record)
            self.end_package()
            self.package_words, self.is_in_package = [], True
        else:
            self.other(record)
            if self.package_words == []:
                self.package_words.append(line)
            self.has_other_lines |= not line.startswith("go: ")
            self.is_in_package &= bool(re.match(r"In file incl|\S+: In function| +from ", line))

    def is_gos(self, found: re.Match[str]) -> bool:
        """Linters, loggers and other compilers write in the same form, but name no package."""
        path, _, column, _, message = found.groups()
        if path.endswith(".go") and column:
            return not (message[-1] == ")" and LINTER.fullmatch(message))
        is_of_build = self.is_in_package and path.endswith((".go", ".s", ".c", ".h", ".cc", ".cpp"))
        return is_of_build or path.endswith(("go.mod", "go.work"))

    def on_diagnostic(self, record: Record, found: re.Match[str]) -> None:
        path, line, column, severity, message = found.groups()
        self.package_words, self.quotes_source = None, bool(severity)
        if found.string.startswith("vet: ") or not (self.is_vet or severity == "warning"):
            self.stop_early("An error stopped the build.")
        if severity == "note":
            self.gather(record)
        elif path.endswith(("go.mod", "go.work")):  # nothing was compiled
            self.command_failed(record.tidy)
        elif message == "too many errors":
            self.command_failed("The compiler lists only the first 10 errors of a package.")
        else:
            self.report(
                message, path=path, line=line, column=column, severity=severity, heading=record
            )

    def end_package(self) -> None:
        self.unexplained = self.unexplained or "".join(self.package_words or ())

    def parse(self, capture: Capture) -> dict[str, Any]:
        self.end_package()
        if capture.exit_code and self.unexplained and self.counts["error"]:
            self.command_failed(self.unexplained)  # a link error, say, beside another's diagnostics
        if capture.exit_code == 0 and self.counts["error"]:
            self.unrecognized("go succeeded, so what it printed were no errors. Check GOFLAGS.")
        return super().parse(capture)
