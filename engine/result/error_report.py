"""Builds the Error of a result that the engine made: the cause, in under 512 bytes."""

import os
from collections.abc import Iterable
from typing import Any

from engine.redaction.escapes import strip_escapes
from engine.redaction.secrets import Redactor
from engine.result import codes
from engine.result.clipping import NAME_BYTES, clip, escape_undecodable
from engine.result.compact_json import compact_json
from engine.result.fault import Fault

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

    def fitted(text: str, limit: int, keep: str = "first") -> str:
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
