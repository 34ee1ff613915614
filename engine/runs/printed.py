"""Turns raw lines into what a person would have read."""

import re

from engine.redaction.escapes import strip_escapes

# GitHub Actions and Azure Pipelines, GitLab, Jenkins. A program's own timestamps stay.
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_RUNNER_TIMESTAMP = (
    rf"\ufeff?{_TIME}\.\d{{7}}Z ?|{_TIME}\.\d{{6}}Z \d\d[OE][+ ]|\[{_TIME}\.\d{{3}}Z\] ?"
)


def all_as_printed(lines: bytes | bytearray) -> list[str]:
    """Each LF-ended line, without escapes, a CI timestamp, or frames that were drawn over."""
    text = "\n" + strip_escapes(lines.decode("utf-8", "surrogateescape"))
    texts = re.sub(f"\n(?:{_RUNNER_TIMESTAMP})", "\n", text).replace("\r\n", "\n").split("\n")[1:-1]
    return [_last_frame(each) for each in texts] if "\r" in text else texts


def _last_frame(text: str) -> str:
    return next(filter(str.strip, reversed(text.split("\r"))), "") if "\r" in text else text
