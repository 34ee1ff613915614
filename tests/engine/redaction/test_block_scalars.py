import json

import pytest

from engine import render, run
from engine.redaction.stream import StreamMask

VALUE = ["first " + "line", "", "  - second"]


def document(header="password: |", value=VALUE):
    return ["db:", f"  {header}", *(line and f"    {line}" for line in value), "  user: me", "a: b"]


HIDDEN = ["[REDACTED]", "", "  [REDACTED]"]


@pytest.mark.parametrize(
    "around",
    [
        "{line}",
        "{line}\r",
        "+{line}",
        "-{line}",
        " {line}",
        "k8s/db-1.yaml:{number}:{line}",
        "db.yaml\0{number}\0{line}",
        "{number:6}\t{line}",
        "2025-01-02T03:04:05.678Z {line}",
        "web-1  | {line}",
        "k8s/db.yaml-{line}",
        "[INFO] {line}",
        "E       {line}",
        "> {line}",
    ],
    ids=ascii,
)
@pytest.mark.parametrize("header", ["password: |", '"api_key": >-', "token: |2+ # note"])
def test_the_lines_below_a_secret_name_go_and_no_others(around, header):
    def text(lines):
        return "\n".join(around.format(line=line, number=n) for n, line in enumerate(lines, 8))

    assert StreamMask().text(text(document(header))) == text(document(header, HIDDEN))


@pytest.mark.parametrize(
    "text",
    [
        "run: |\n  make test",
        "cache_key: |\n  a1b2c3d4e5",
        "deploy_key: |\n  see the wiki",
        "- password: |\n  user: me",
        "password: |\n- item\n---",
        "a.yaml:3:password: |\na.yaml:9:  port: 80",
        "a.yaml:password: |\nb.yaml:  port: 80",
    ],
)
def test_other_blocks_stay(text):
    assert StreamMask().text(text) == text


def test_a_preview_that_starts_inside_the_value_shows_none_of_it():
    lines = ["a:", "b:", "password: |", *(f"  part {n} of it" for n in range(9))]
    data = json.loads(render(run("lines", "printf", "%s\\n", *lines, max_items=2)))["Data"]
    assert data["Tail"] == ["  [REDACTED]"] * 2
