import json

import pytest

from engine import Result, render
from engine.envelope.formats import Pin
from engine.envelope.sweep import Sweep
from tests.engine.envelope.envelopes import FORMATS, LARGEST, preview

RESULT = Result(data={"Answer": ["a" * 400] * 3, "Items": preview(["x" * 100] * 10)})


@pytest.mark.parametrize("format", FORMATS)
def test_the_stages_cover_every_budget_with_what_render_gives(format):
    following = 1024
    for stage in Sweep(RESULT, Pin.of(format)):
        assert stage.budget == following
        for budget in (stage.budget, stage.up_to):
            assert render(RESULT, format, budget) == stage.envelope.text
        following = stage.up_to + 1
    assert following == LARGEST[format] + 1


def test_it_names_the_smallest_budgets_that_keep_the_answer_and_everything():
    sweep = Sweep(RESULT, Pin.of("quiet"))
    assert len(sweep) == 12  # no data, then from none to ten items
    assert json.loads(render(RESULT, budget=sweep.answer_budget))["Data"]["Items"] == []
    assert json.loads(render(RESULT, budget=sweep.answer_budget - 1))["Data"] is None
    assert sweep.whole_budget == len(render(RESULT, budget=65_536))


def test_there_may_be_no_such_budget():
    sweep = Sweep(Result(data=["x" * 100] * 1000), Pin.of("quiet"))
    assert (sweep.budgets, sweep.answer_budget, sweep.whole_budget) == ([1024], None, None)


def test_only_the_budgets_cuts_are_laid_at_its_door():
    [stage] = Sweep(Result(data=preview(["password=abc"] * 3, 1)), Pin.of("quiet"))
    assert (len(stage.envelope.cuts), stage.budget_cuts) == (2, [])
