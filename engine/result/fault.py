"""What went wrong in an author's code, and the Error of a result that says so."""

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from engine.redaction.escapes import strip_escapes
from engine.redaction.secrets import Redactor
from engine.result import codes
from engine.result.clipping import NAME_BYTES, clip, compact_json, escape_undecodable
from engine.result.errors import Unsupported

_ENGINE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_BUILT_INS = _ENGINE + "companions" + os.sep


class Interrupted(BaseException):
    """Raised inside an author's code that has run out of time. `except Exception` misses it."""


class Breakpoint(BaseException):
    """Raised by `breakpoint()` where there is no terminal for a debugger."""


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Fault(NamedTuple):
    hook: str
    type: str
    message: str
    frames: tuple[Frame, ...] = ()  # outermost first, without the engine's own
    record: int | None = None
    interrupted: bool = False
    unsupported: bool = False
    lacks_a_module: bool = False  # so it says more of this machine than of the code

    @classmethod
    def of(cls, error: BaseException, hook: str, record: int | None = None) -> "Fault":
        frames = _frames(error)
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            frames.append(Frame(error.filename, error.lineno, "<module>"))
        return cls(
            hook,
            type(error).__name__,
            _message(error),
            tuple(frames),
            record,
            interrupted=isinstance(error, Interrupted),
            unsupported=isinstance(error, Unsupported),
            lacks_a_module=ModuleNotFoundError in (type(error), type(error.__context__)),
        )

    @property
    def place(self) -> Frame | None:
        """The deepest frame in the author's own file: the line to open, not a library's."""
        own = [frame for frame in self.frames if frame.file == self.frames[0].file]
        return own[-1] if own else None

    @property
    def sentence(self) -> str:
        if self.interrupted:
            return f"{self.hook} {self.message}"
        if self.unsupported:
            return self.message
        return f"{self.hook} raised {self.type}" + (f": {self.message}" if self.message else ".")


class LoadFailed(Exception):
    """A companion's code could not be turned into an object that the engine can run."""

    def __init__(self, message: str, fault: Fault | None = None) -> None:
        super().__init__(message)
        self.fault = fault


def _message(error: BaseException) -> str:
    try:
        return error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    except Exception:  # __str__ is the author's code too
        return ""


def _frames(error: BaseException) -> list[Frame]:
    frames = []
    trace = error.__traceback__
    while trace:
        file = trace.tb_frame.f_code.co_filename
        is_engine = file.startswith(_ENGINE) and not file.startswith(_BUILT_INS)
        # Neither the import machinery nor generated code, such as a dataclass's, can be opened.
        package = str(trace.tb_frame.f_globals.get("__name__")).partition(".")[0]
        if not is_engine and package != "importlib" and not file.startswith("<"):
            frames.append(Frame(file, trace.tb_lineno, trace.tb_frame.f_code.co_name))
        trace = trace.tb_next
    return frames


# Leaves room for the longest spelling of a code, and for a [REDACTED] that was cut to be mended.
_ERROR_BYTES = 486
_MESSAGE_BYTES_BESIDE_STDERR = 220


def error_report(
    code: str,
    message: str,
    secrets: Iterable[str],
    stderr: str = "",
    fault: Fault | None = None,
) -> tuple[dict[str, Any], set[str]]:
    """The Error object, and the truncation reasons for whatever had to be taken out of it."""
    reasons = set()

    def fitted(text: str, limit: int, keep: Literal["first", "last"] = "first") -> str:
        redactor = Redactor(secrets)
        clean = redactor.clean(text)
        written = escape_undecodable(clean)
        short = clip(written, limit, keep)
        if redactor.count:
            reasons.add(codes.SENSITIVE_DATA)
        if written != clean:
            reasons.add(codes.UNSUPPORTED_ENCODING)
        if short != written:
            reasons.add(codes.FIELD_LIMIT)
        return short

    stderr = strip_escapes(stderr).strip()
    error: dict[str, Any] = {"Code": code, "Message": ""}
    if stderr:
        error["Stderr"] = ""
    if fault and not fault.unsupported:
        # Where a loop happened to be stopped differs from run to run, so it is left out.
        if not fault.interrupted:
            error["Type"] = fitted(fault.type, NAME_BYTES)
            if place := fault.place:
                error["File"] = fitted(os.path.basename(place.file), NAME_BYTES)
                error["Line"] = place.line
        if fault.record is not None:
            error["Record"] = fault.record

    def room() -> int:
        return _ERROR_BYTES - len(compact_json(error))

    share = min(_MESSAGE_BYTES_BESIDE_STDERR, room() * 2 // 3) if stderr else room()
    error["Message"] = fitted(message, max(share, room() - len(stderr) - 16))
    if stderr:
        error["Stderr"] = fitted(stderr, room(), keep="last")
    return error, reasons
