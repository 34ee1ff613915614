"""Runs ruff, then names the files that it rewrote. In JSON, ruff itself says nothing of its fixes.

Usage: launcher.py show-log|hide-log COMMAND...

The command has --verbose, so that ruff's log names each file that it opens.
"""

import os
import re
import signal
import subprocess
import sys

COLOR = re.compile(rb"\x1b\[[\d;]*m")
LOG_LINE = re.compile(rb"\[[\d-]+\]\[[\d:]+\]\[[\w:]+\]\[[A-Z]+\] (?:Checking: (.*))?")
NAMED_FILES = 5


def main(log: str, *command: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    reader, writer = os.pipe()
    started = os.fstat(reader).st_ctime_ns  # by the clock that stamps files, which lags the usual
    ruff = subprocess.Popen(command, stderr=writer, close_fds=False)
    os.close(writer)
    opened = []
    with open(reader, "rb") as stderr:
        for line in stderr:
            logged = LOG_LINE.match(COLOR.sub(b"", line))
            if logged and logged[1]:
                opened.append(os.fsdecode(logged[1]))
            if not logged or log == "show-log":
                os.write(2, line)
    status = ruff.wait()
    if changed := sorted(os.path.relpath(path) for path in opened if is_newer(path, started)):
        names = ", ".join(changed[:NAMED_FILES]) + ", ..." * (len(changed) > NAMED_FILES)
        words = f"ruff changed {len(changed):,} file{'s' * (len(changed) != 1)}: {names}\n"
        os.write(2, os.fsencode(words))
    return status if status >= 0 else 128 - status


def is_newer(path: str, nanoseconds: int) -> bool:
    return os.path.exists(path) and os.stat(path).st_ctime_ns >= nanoseconds


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
