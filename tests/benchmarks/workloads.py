"""The inputs that the benchmarks share. Each is written once, so that making it is not timed."""

import subprocess
from pathlib import Path

from tests.benchmarks.measuring import WORKBENCH, Command


def run(companion, *native, options=(), prints, status=0):
    return Command([WORKBENCH, "run", companion, *options, "--", *native], prints, status)


def write_lines(name, count, line):
    with open(name, "w") as file:
        file.writelines(f"{line(number)}\n" for number in range(count))
    return name


def build_log(count):
    """About 75 bytes a line. One line in ten is a warning, and one in a thousand an error."""

    def line(number):
        level = "error" if number % 1000 == 1 else "warning" if number % 10 == 0 else "note"
        place = f"src/module_{number % 97}/file_{number % 1009}.c:{number % 9973}"
        return f"{place}: {level}: compiled in {number % 89} ms with two includes"

    return write_lines(f"build-{count}.log", count, line)


def one_line(megabytes):
    with open(name := f"one-line-{megabytes}.txt", "wb") as file:
        file.writelines(b"0123456789" * 100_000 for _ in range(megabytes))
    return name


def source_tree(count):
    """A hundred files, in which each of `count` lines holds a TODO."""
    (folder := Path(f"tree-{count}")).mkdir()
    for file in range(100):
        write_lines(
            folder / f"module_{file}.py",
            count // 100,
            lambda number: f"    value = compute({number})  # TODO: check the bounds",
        )
    return folder


def json_lines(count):
    def line(number):
        return (
            f'{{"id":{number},"level":"info","path":"/items/{number % 997}",'
            f'"ms":{number % 89}.5,"tags":["a","b"]}}'
        )

    return write_lines(f"events-{count}.jsonl", count, line)


def history(count):
    """A repository of `count` commits."""

    def commit(number):
        subject = f"Change number {number} of a long history"
        return (
            "commit refs/heads/main\n"
            f"committer Example <example@example.invalid> {1_600_000_000 + number} +0000\n"
            f"data {len(subject)}\n{subject}"
        )

    subprocess.run(["git", "init", "-q", "-b", "main", name := f"history-{count}"], check=True)
    with open(write_lines(f"{name}.txt", count, commit)) as commits:
        subprocess.run(["git", "-C", name, "fast-import", "--quiet"], stdin=commits, check=True)
    return name
