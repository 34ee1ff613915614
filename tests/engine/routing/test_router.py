import pytest

from engine.authoring.names import built_in_names
from engine.routing import route
from engine.routing.table import BUILT_IN_ROUTES
from tests.engine.routing import cases


def routed(line, routes=None):
    found = route(line.split(), {tuple(key.split()): to for key, to in (routes or {}).items()})
    assert [*found.program, *found.args] == line.split()
    assert ("shell catches it" if found.is_caught else "shell leaves it alone") in found.why
    return found


@pytest.mark.parametrize(("program", "args", "companion"), cases.ROUTED)
def test_a_tool_is_found_however_it_is_started(program, args, companion):
    found = routed(f"{program} {args}")
    assert (found.companion, " ".join(found.program)) == (companion, program)
    assert found.is_caught and found.is_build and not found.is_own


@pytest.mark.parametrize("line", cases.BUILDS + cases.SHOWING)
def test_runners_and_scripts_are_caught_by_what_they_are_named(line):
    found = routed(line)
    assert (found.is_caught, found.is_build) == (True, line in cases.BUILDS)


@pytest.mark.parametrize("line", ["", *cases.LEFT_ALONE])
def test_anything_else_gets_log_and_is_left_alone(line):
    found = routed(line)
    assert (found.companion, found.is_caught, found.is_build) == ("log", False, False)


@pytest.mark.parametrize(("line", "companion", "is_caught", "is_own"), cases.OWN)
def test_the_longest_match_wins_and_false_leaves_alone(line, companion, is_caught, is_own):
    found = routed(line, cases.ROUTES)
    assert (found.companion, found.is_caught, found.is_own) == (companion, is_caught, is_own)


def test_each_built_in_route_leads_to_its_companion():
    for words, companion in BUILT_IN_ROUTES.items():
        assert route(words, {}).companion == companion and companion in built_in_names()
