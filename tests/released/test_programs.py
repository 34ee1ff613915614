"""Unusual programs that the released documentation allows."""

import json
import marshal

import pytest

from engine import Companion, render, run, start


def omitted(result):
    return json.loads(render(result))["Truncation"]["Omitted"][0]


def test_data_holds_only_built_in_types():
    result = run("lines", "seq", "100")
    for each in (
        result,
        result.map(lambda data: data["Items"]),
        start("lines", "seq", "9").result(),
    ):
        assert marshal.loads(marshal.dumps(each.data)) == each.data  # it takes no subclass


def test_a_list_that_a_program_left_alone_knows_its_total():
    result = run("lines", "seq", "100")
    result.data["Note"] = "added"
    assert omitted(result) == {"Path": "Data.Items", "Kept": 20, "Total": 100}


@pytest.mark.parametrize("items", [list("abc"), list("abcdefghijklmnopqrst"), ["x" * 200] * 50])
def test_a_list_that_a_program_replaced_has_no_false_total(items):
    result = run("lines", "seq", "100")
    result.data = {"Items": items}
    envelope = json.loads(render(result))
    assert envelope["Data"]["Items"][:3] == items[:3]
    assert all(each["Total"] is None for each in envelope["Truncation"].get("Omitted", []))
    assert b" of 100" not in render(result, "text") and b"least 100" not in render(result, "text")


def test_attributes_with_everyday_names_are_the_authors_own():
    class Own(Companion):
        launcher = ("echo", "through")
        program = "it"

        def argv(self, args):
            return [*self.launcher, self.program]

        def parse(self, capture):
            return capture.stdout

    assert run(Own).data == "through it\n"
