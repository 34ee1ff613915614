"""Runs mypy with the flags for JSON, and exits as it would have without them.

Usage: launcher.py OUR_FLAGS COMMAND...

In JSON, notes alone make mypy exit 1. A mypy that is too old for JSON is run again as it was typed.
"""

import signal
import subprocess
import sys
from collections.abc import Iterable
from threading import Thread
from typing import BinaryIO


def main(our_flags: str, *command: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    pipe = subprocess.PIPE
    usage_error: list[bytes] = []
    notes = errors = False
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, close_fds=False) as mypy:
        stderr_reader = Thread(target=relay_stderr, args=(mypy.stderr, usage_error))
        stderr_reader.start()
        for line in mypy.stdout or ():
            if b'"severity": "note"' in line:
                notes = True
            elif line.startswith(b"{") or b": error:" in line:
                errors = True
            write(sys.stdout.buffer, line)
        stderr_reader.join()
    status = mypy.returncode
    if b"--output=json" in b"".join(usage_error):
        typed = [word for word in command if word not in our_flags.split()]
        status = subprocess.call(typed, close_fds=False)
    else:
        write(sys.stderr.buffer, b"".join(usage_error))
    if status == 1 and notes and not errors:
        return 0
    return status if status >= 0 else 128 - status


def relay_stderr(lines: Iterable[bytes], usage_error: list[bytes]) -> None:
    """A usage error is held back, since our flags may have caused it."""
    for line in lines:
        if usage_error or line.startswith(b"usage: "):
            usage_error.append(line)
        else:
            write(sys.stderr.buffer, line)


def write(stream: BinaryIO, data: bytes) -> None:
    stream.write(data)
    stream.flush()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
