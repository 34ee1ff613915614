"""A failed check as text. The command line and pytest show the same."""

import shlex
from collections.abc import Iterable

from engine.envelope.pin import Pin
from engine.fixtures.check import Check
from engine.fixtures.difference import ABSENT, Difference
from workbench.wording import counted, json_text, shorten, visible

_MOST_DIFFERENCES = 25
_VALUE_WIDTH = 160
_BOLD, _RED, _GREEN = "1", "31", "32"


def describe_check(check: Check, status: str, color: bool = False) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color else text

    lines = [paint(f"{status} {visible(str(check.path))}", _BOLD)]
    if check.problem:
        lines.append(f"  {visible(check.problem)}")
    for mismatch in check.mismatches:
        lines.append(f"  {pin_label(mismatch.pin)}")
        if mismatch.unreadable:
            lines.append(f"    {visible(mismatch.unreadable)}")
        for difference in mismatch.differences[:_MOST_DIFFERENCES]:
            old, new = sides(difference)
            label = f"  {'!' if difference.changes_verdict else ' '} {visible(difference.where)}:"
            if len(label + old + new) < 76:
                lines.append(f"{label} {paint(old, _RED)} → {paint(new, _GREEN)}")
            else:
                lines += [label, paint(f"      - {old}", _RED), paint(f"      + {new}", _GREEN)]
        if (more := len(mismatch.differences) - _MOST_DIFFERENCES) > 0:
            lines.append(f"    and {counted(more, 'more difference')}; --json lists them all")
    return "\n".join(lines)


def pin_label(pin: Pin) -> str:
    return f"{pin.format} at {pin.budget:,} bytes"


def sides(difference: Difference, width: int = _VALUE_WIDTH) -> tuple[str, str]:
    """The old and new values, cut if long so that the place where they part is in view."""
    old, new = (
        "(absent)" if v is ABSENT else json_text(v) for v in (difference.old, difference.new)
    )
    shared = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )
    if max(len(old), len(new)) > width and shared > width // 2:
        old, new = ("…" + text[shared - width // 4 :] for text in (old, new))
    return shorten(old, width), shorten(new, width)


def accept_advice(paths: Iterable[str]) -> str:
    words = [f"./{path}" if path.startswith("-") else path for path in paths]
    command = shlex.join(["workbench", "check", *words, "--update"])
    return f"If the changes are right, accept them with:\n  {visible(command)}"
