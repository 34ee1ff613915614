"""Lets each diagnostic lend its score to the lines that explain it.

Invariant: a line scores less than the diagnostic that it explains, and less with each step away.
"""

from engine.causes import signs
from engine.causes.candidate import Candidate, neighbours, remarks_under

# What is lost with each step.
_BLANK = 0.5
_NESTED = 0.8  # indented under the diagnostic: values, a source excerpt
_AFTER = 2  # any other line after it, and a frame of a stack trace
_BEFORE = 6
_ADVICE = 20  # lost by that line alone

_REACH = 30
_MANY_PASSES = 5  # fewer may be values, as in "Expected:  OK"


def explain(lines: list[Candidate], diagnostics: list[tuple[int, float]]) -> None:
    """`diagnostics` holds the index and the score of each."""
    if any(line.role == "error" for line in lines):
        _omit_what_explains_nothing(lines)
    for index, score in diagnostics:
        line = lines[index]
        if line.sign == signs.WARNING:
            for distance, remark in enumerate(remarks_under(lines, index), 1):
                remark.raise_to(score - _NESTED * distance)
        elif line.sign == signs.CLOSING:
            if line.text.rstrip().endswith(":"):  # as in "2 failures:"
                _lend(lines, index, score, step=1)
        elif not line.folded:
            _lend(lines, index, score, step=1)
            _lend(lines, index, score, step=-1)


def _omit_what_explains_nothing(lines: list[Candidate]) -> None:
    """Tests that passed, frames of a standard library, and what stands under a folded line."""
    passes = [at for at, line in enumerate(lines[:-1]) if signs.has_passed(line.text)]
    for index in passes if len(passes) >= _MANY_PASSES else ():
        for line in (lines[index], *remarks_under(lines, index)):
            line.omitted = not line.is_diagnostic
    for index, line in enumerate(lines[:-1]):
        if signs.is_bare_tag(line.text):
            line.omitted = True
        elif line.indent and signs.is_standard_frame(line.text):
            line.omitted = True
            for under in neighbours(lines, index, 1, 2):
                under.omitted |= under.indent > line.indent and not under.is_diagnostic
            for above in neighbours(lines, index, -1, 1) if ".go:" in line.text else ():
                above.omitted = True  # Go names the function first
        elif line.folded:
            for remark in remarks_under(lines, index):
                remark.folded = True


def _lend(lines: list[Candidate], index: int, score: float, step: int) -> None:
    """Score the lines after (`step` 1) or before (-1) a diagnostic, up to the next one."""
    cause = lines[index]
    shapes = {cause.shape}
    belongs = cause.role == "error"  # while so, a line is a detail, and is not folded away
    is_title = belongs and signs.is_title(cause.text)
    flush_lines = 2  # so many that are not indented may hold its message, if they come first
    for line in neighbours(lines, index, step, _REACH):
        if line.omitted:
            continue
        is_nested = line.indent > cause.indent or signs.continues_a_diagnostic(line.text)
        is_repeat = line.is_diagnostic and (line.shape in shapes or line.kind == cause.kind)
        if line.is_diagnostic and not is_nested:
            if is_repeat or line.sign in (signs.WARNING, signs.CLOSING):
                break
            belongs = belongs and step > 0 and is_title
        if line.is_blank:
            score -= _BLANK
        elif step > 0:
            is_aside = line.sign == signs.NOISE or signs.is_frame(line.text)
            score -= _NESTED if is_nested and not is_aside else _AFTER
            belongs = belongs and (is_nested or (flush_lines > 0 and line.shape not in shapes))
            flush_lines = 0 if is_nested else flush_lines - 1
        elif is_title:  # what stands above a title is about something else
            score -= 2 * _BEFORE
            belongs = False
        else:  # a traceback stands above its message
            score -= _AFTER if is_nested else _BEFORE
            belongs = belongs and is_nested
        if line.sign == signs.NOISE:
            line.raise_to(score - _ADVICE)
            continue
        line.raise_to(score)
        if belongs and not is_repeat:
            line.folded = False
            line.role = "detail" if line.role == "other" else line.role
        shapes.add(line.shape)
