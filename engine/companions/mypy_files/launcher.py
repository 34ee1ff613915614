"""Runs mypy, and exits as it does without --output=json, in which notes alone make it exit 1.

Usage: launcher.py COMMAND...
"""

import signal
import subprocess
import sys


def main(*command: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    notes = others = False
    with subprocess.Popen(command, stdout=subprocess.PIPE, close_fds=False) as mypy:
        for line in mypy.stdout or ():
            if b'"severity": "note"' in line:
                notes = True
            elif line.startswith(b"{") or b": error:" in line:
                others = True
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    if mypy.returncode == 1 and notes and not others:
        return 0
    return mypy.returncode if mypy.returncode >= 0 else 128 - mypy.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
