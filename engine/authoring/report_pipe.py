"""A launcher for a tool that writes its report to a file, where no test's printing can forge it.

Stdout is a line `{"folder": the working folder}` and then the report, as it is written. All that
the command itself prints goes to stderr. The exit status is the command's.

This file runs as a script, so it imports nothing of the engine.
"""

import os
import re
import signal
import subprocess
import sys
import threading
from typing import BinaryIO

REPORT_PIPE = (sys.executable, "-I", "-S", __file__)

_VARIABLE = re.compile(r"\$(WORKBENCH_\w+)")
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_FILTER_SECONDS = 0.5  # it ends at once, unless a background child holds the output open


def main(command: list[str]) -> int:
    import json  # the engine imports this module too, and needs neither
    import tempfile

    print(json.dumps({"folder": os.getcwd()}), flush=True)
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        # A named pipe, since runners such as npx pass on no file descriptor above 2.
        path = os.environ["WORKBENCH_REPORT"] = os.path.join(folder, "report")
        os.mkfifo(path)
        printed = _start_filter(os.fsencode(os.path.basename(folder)))
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(reader, True)
        relay = threading.Thread(target=_copy, args=(reader, sys.stdout.buffer))
        with open(path, "wb"):  # so that the pipe does not end before the command does
            relay.start()
            status = _run([_VARIABLE.sub(_value_of, word) for word in command], printed)
        relay.join()
    os.close(printed)
    waiting = threading.Thread(target=os.wait, daemon=True)
    waiting.start()
    waiting.join(_FILTER_SECONDS)
    return status


def _value_of(variable: re.Match[str]) -> str:
    return os.environ.get(variable[1], variable[0])


def _start_filter(name_of_pipe: bytes) -> int:
    """A pipe to stderr that drops "Results written to" a file which the user cannot open.

    It is read by a process, since a background child of the command may outlive the launcher.
    """
    reader, writer = os.pipe()
    if not os.fork():
        os.close(writer)
        for number in _PASSED_ON:
            signal.signal(number, signal.SIG_IGN)
        try:
            _copy(reader, sys.stderr.buffer, name_of_pipe)
        finally:
            os._exit(0)
    os.close(reader)
    return writer


def _copy(reader: int, to: BinaryIO, less_lines_with: bytes = b"") -> None:
    while data := os.read(reader, 1 << 20):
        if less_lines_with and less_lines_with in data:
            data = b"".join(line for line in data.splitlines(True) if less_lines_with not in line)
        to.write(data)
        to.flush()


def _run(command: list[str], output: int) -> int:
    try:
        child = subprocess.Popen(command, stdout=output, stderr=output, close_fds=False)
    except OSError as error:  # a script whose interpreter is gone, for instance
        print(f"Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    for number in _PASSED_ON:
        signal.signal(number, lambda number, _: child.send_signal(number))
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
