import os

import pytest

from engine import InvalidRequest
from engine.isolation.child import ChildLost, ReusedChild, SpawnedChild


def echo(channel, count):
    for _ in range(count):
        channel.send(channel.receive())
    return "done"


def refuse(channel):
    raise InvalidRequest("No.")


def half(number):
    return os._exit(9) if number % 2 else number // 2


async def test_large_messages_pass_both_ways_without_either_side_waiting_for_the_other():
    sent = [letter * 500_000 for letter in "abc"]
    with SpawnedChild(echo, 3) as child:
        for message in sent:
            child.send(message)
        assert [message async for message in child] == sent
        assert await child == "done"


def test_a_message_sent_after_the_last_answer_does_not_cost_that_answer():
    with SpawnedChild(echo, 0) as child:
        assert child.has_ended(60)
        child.send("too late")
        assert child.result() == "done"


def test_an_error_of_the_engines_is_raised_in_the_caller():
    with SpawnedChild(refuse) as child, pytest.raises(InvalidRequest, match="No"):
        child.result()


def test_an_item_that_takes_its_child_down_costs_only_itself():
    with ReusedChild(SpawnedChild) as child:
        assert child.call(os.getpid) == child.call(os.getpid) != os.getpid()
        with pytest.raises(ChildLost, match="exit code 9"):
            child.call(half, 3)
        assert child.call(half, 8) == 4
