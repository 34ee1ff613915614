"""Becomes a pytest command that loads the plug-in beside this file.

Usage: workbench_launcher.py COMMAND...

The plug-in is added to whatever PYTHONPATH and PYTEST_PLUGINS the command was going to get.
"""

import os
import re
import signal
import sys

IGNORES_ENVIRONMENT = re.compile(r"python[\d.]* (?:-\w+ )*-[bBdOPqsSuv]*[EI]")


def main(*command: str) -> None:
    # pytest stops if it is told of a plug-in that it cannot import.
    if not IGNORES_ENVIRONMENT.search(f"{first_line_of(command[0])} {' '.join(command)}"):
        append_to("PYTHONPATH", os.path.dirname(os.path.abspath(__file__)), os.pathsep)
        append_to("PYTEST_PLUGINS", "workbench_report", ",")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which a command inherits
    try:
        os.execvp(command[0], command)
    except OSError as error:  # a script whose interpreter is gone, for instance
        print(f"Cannot start {command[0]}: {error.strerror}.", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def append_to(variable: str, entry: str, separator: str) -> None:
    os.environ[variable] = separator.join(filter(None, [os.environ.get(variable), entry]))


def first_line_of(program: str) -> str:
    for folder in [""] if os.sep in program else os.get_exec_path():
        try:
            with open(os.path.join(folder, program), "rb") as file:
                return os.fsdecode(file.readline(1024).strip())
        except OSError:
            continue
    return ""


if __name__ == "__main__":
    main(*sys.argv[1:])
