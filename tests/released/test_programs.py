"""Unusual programs that the released documentation allows."""

import json
import marshal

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


def test_a_list_still_knows_its_total_after_a_program_edits_or_moves_it():
    result = run("lines", "seq", "100")
    result.data["Items"][0] = "edited"
    assert omitted(result) == {"Path": "Data.Items", "Kept": 20, "Total": 100}
    result.data = {"End": result.data["Tail"]}
    assert omitted(result) == {"Path": "Data.End", "Kept": 20, "Total": 80}


def test_a_list_that_a_program_cut_has_no_false_total():
    result = run("lines", "seq", "100")
    del result.data["Items"][3:]
    assert omitted(result) == {"Path": "Data.Items", "Kept": 3, "Total": None}


def test_attributes_with_everyday_names_are_the_authors_own():
    class Own(Companion):
        launcher = ("echo", "through")
        program = "it"

        def argv(self, args):
            return [*self.launcher, self.program]

        def parse(self, capture):
            return capture.stdout

    assert run(Own).data == "through it\n"
