"""The hook's reading of a line, held against bash's own."""

import os
import random
import subprocess

import pytest

from workbench.agents.rewriting import rewritten
from workbench.agents.rules import Rulebook
from workbench.agents.shell_line import read_line

PLAIN = [
    *("make", "make", "ls", "a.c", "-k", "A=1", "B='x y'", "A=", "é", "--x=y", "'a b'", '"c d"'),
    *("''", "'a;b'", '"a&&b"', "'$A'", "'a\nb'", "a'b'\"c\"", '"it\'s"', "2>&1", "2", "%s", "a,b"),
    *("&&", "||", ";"),
]
TRICKY = [
    *("|", "&", ">x", "<x", "1>&2", "$A", '"$A"', "`ls`", "$(ls)", "*", "~", "#", "\\", "'", '"'),
    *(
        "{a,b}",
        "(",
        ")",
        "!",
        "\n",
        "\r",
        "\xa0",
        "\t",
        "A+=1",
        "'A'=1",
        "if",
        "time",
        "=x",
        "a[1]",
    ),
]
# No program is found, so bash hands each command to this function, which prints what it was given.
REPORTER = r"""
PATH=/nonexistent
command_not_found_handle() { printf '%s\0' "${A-unset}" "${B-unset}" "$@" $'\1'; return $STATUS; }
while IFS= read -r -d '' line; do (eval -- "$line") </dev/null || true; printf '\2'; done
"""


def understood_lines(count):
    chance = random.Random(15)
    while count:
        pieces = (chance.choice(TRICKY if chance.random() < 0.15 else PLAIN) for _ in range(7))
        line = "".join(piece + chance.choice(["", " ", " ", "  "]) for piece in pieces)
        line = chance.choice(["", "make ", "A=2 make "]) + line
        if read_line(line):
            count -= 1
            yield line


def run_by_bash(lines, status):
    finished = subprocess.run(
        ["bash", "--norc", "-c", REPORTER],
        input="".join(f"{line}\0" for line in lines).encode(),
        capture_output=True,
        env={"PATH": os.environ["PATH"], "STATUS": str(status)},
    )
    assert finished.stderr == b""
    return [
        [command.split("\0")[:-1] for command in printed.split("\1\0")[:-1]]
        for printed in finished.stdout.decode().split("\2")[:-1]
    ]


def run_as_read(line, status):
    variables, last, position, ran = {"A": "unset", "B": "unset"}, 0, 0, []
    for command in read_line(line):
        operator, position = line[position : command.start].strip(), command.end
        if operator != ("&&" if last else "||"):
            given = {**variables, **dict(each.split("=", 1) for each in command.assignments)}
            if command.words:
                ran.append([given["A"], given["B"], *command.words])
            else:
                variables = given
            last = status if command.words else 0
    return ran


@pytest.mark.needs("bash")
@pytest.mark.parametrize("status", [0, 1])
def test_bash_reads_a_line_as_we_do_and_a_rewrite_only_adds_the_prefix(status):
    lines = list(understood_lines(300))
    by_bash = run_by_bash(lines, status)
    assert by_bash == [run_as_read(line, status) for line in lines]

    changed = [rewritten(line, os.curdir, lambda: Rulebook([], {})) or line for line in lines]
    assert sum(map(str.__ne__, changed, lines)) > 100
    prefix = ["workbench", "exec", "--"]
    assert run_by_bash(changed, status) == [
        [[a, b, *prefix * (words[0] == "make"), *words] for a, b, *words in commands]
        for commands in by_bash
    ]


@pytest.mark.parametrize(
    "line",
    [
        *("make | tail", "make > log", "make 2>/dev/null", "make &", "make $X", 'make "$(id)"'),
        *("make\nls", "make *.o", "make ~/x", "make # note", "(make)", "make &&", "; make"),
        *("make;;", "make 'open", "if make; then ls; fi", "time make", "! make", "A+=b make"),
        *("make 2>&1x", "make |& cat", "make\r", "2>&1"),
    ],
)
def test_anything_else_is_refused(line):
    assert read_line(line) is None
