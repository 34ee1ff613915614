"""A launcher for a tool that writes its report to a file, where no test's printing can forge it.

Usage: report_pipe.py [NAME+=TEXT]... COMMAND...

Stdout is the report, as it is written. All that the command itself prints goes to stderr. The exit
status is the command's. This file runs as a script, so it imports nothing of the engine.
"""

import os
import re
import signal
import subprocess
import sys
import threading

REPORT_PIPE = (sys.executable, "-I", "-S", __file__)

_ADDITION = re.compile(r"(\w+)\+=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(WORKBENCH_REPORT\w*)")


def main(words: list[str]) -> int:
    if sys.platform == "win32":
        print("REPORT_PIPE does not work on Windows. Use report_files instead.", file=sys.stderr)
        return 126
    import tempfile  # slow, and the engine imports this module too

    while addition := _ADDITION.fullmatch(words[0]):
        os.environ[addition[1]] = os.environ.get(addition[1], "") + addition[2]
        del words[0]
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        # A named pipe, since runners such as npx pass on no file descriptor above 2.
        path = os.environ["WORKBENCH_REPORT"] = os.path.join(folder, "report")
        os.mkfifo(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        os.set_blocking(reader, True)
        relay = threading.Thread(target=_copy_to_stdout, args=(reader,))
        with open(path, "wb"):  # so that the pipe does not end before the command does
            relay.start()
            status = _run([_VARIABLE.sub(_value_of, word) for word in words])
        relay.join()
        if os.path.isfile(path):  # the tool renamed a file into the pipe's place
            _copy_to_stdout(os.open(path, os.O_RDONLY))
    return status


def _value_of(variable: re.Match[str]) -> str:
    return os.environ.get(variable[1], variable[0])


def _copy_to_stdout(reader: int) -> None:
    while data := os.read(reader, 1 << 16):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def _run(command: list[str]) -> int:
    passed_on = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]
    early: list[int] = []  # signals that came while the command was starting
    for number in passed_on:
        signal.signal(number, lambda number, _: early.append(number))
    try:
        child = subprocess.Popen(command, stdout=sys.stderr, close_fds=False)
    except OSError as error:  # a script whose interpreter is gone, for instance
        print(f"Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    for number in passed_on:
        signal.signal(number, lambda number, _: child.send_signal(number))
    if early:
        child.send_signal(early[0])
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
