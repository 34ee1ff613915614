"""Writes to stdout and stderr, unbuffered, so that a failure shows here and not at exit."""

from contextlib import suppress

from engine.result import codes
from engine.system import write_all


def deliver(text: str | bytes, status: int, prefix: str = "workbench:") -> int:
    """Write `text` to stdout, and return the exit status: `status`, unless that hides a failure."""
    try:
        _write(1, text)
    except BrokenPipeError:
        pass  # the reader has all that it wanted, as `head` does
    except OSError as error:
        tell(f"{prefix} Cannot write to stdout: {error.strerror}.")
        return status or codes.STATUS_NO_ANSWER
    return status


def tell(line: str) -> None:
    with suppress(OSError):
        _write(2, line + "\n")


def _write(descriptor: int, text: str | bytes) -> None:
    write_all(
        descriptor, text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text
    )
