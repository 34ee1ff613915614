import math
import threading

import pytest

from engine.execution import watchdog
from engine.execution.watchdog import Watch
from engine.result.fault import Interrupted
from tests.runs import having, out, reduce
from tests.support import wait_for


def loop(*_):
    while True:
        pass


def test_code_that_swallows_its_interruption_has_still_failed():
    def swallow():
        try:
            loop()
        except BaseException:
            return "half done"

    with watchdog.watching(), pytest.raises(Interrupted, match="the deadline passed"):
        watchdog.call(Watch(deadline=0, grace=0), swallow)


def test_patience_names_the_record_that_a_hook_is_stuck_on():
    def on_record(self, record):
        self.texts.add(record.text)
        if record.text == "b":
            loop()

    with watchdog.watching(patience=0.1):
        result = reduce(having(on_record=on_record), out(b"a\nb\nc\n"))
    assert (result.outcome, result.error["Record"]) == ("Timeout", 2)
    assert result.data == {"Count": None, "Complete": False, "Items": ["a", "b"]}


def test_a_summary_that_loops_costs_only_the_summary():
    with watchdog.watching(patience=0.1):
        result = reduce(having(summarize=loop))
    assert (result.outcome, result.summary) == ("Success", "The texts of the records.")


def test_patience_is_not_used_up_while_there_is_progress():
    steps = iter(range(100))
    watch = Watch(math.inf, 0, progress=lambda: next(steps))
    for _ in range(100):
        watch.tick(patience=0.15)
    assert not watch.expired


def test_another_threads_watch_does_not_interrupt_this_one():
    ticks, done = [], threading.Event()
    overdue = Watch(deadline=0, grace=0)
    thread = threading.Thread(target=watchdog.call, args=(overdue, done.wait))
    thread.start()
    try:
        with watchdog.watching(on_tick=lambda: ticks.append(1)):
            wait_for(lambda: len(ticks) > 1)
    finally:
        done.set()
        thread.join()
    assert not overdue.expired
