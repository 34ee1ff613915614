from engine import Block
from engine.exec.progress import Progress


def test_a_line_comes_after_thirty_seconds_and_then_each_minute():
    told, now = [], [0]
    secret = "hun" + "ter2-hunter2"
    progress = Progress(told.append, lambda: "k3f9", frozenset([secret]), lambda: now[0])
    progress.take(Block("stdout", f"one\n10%\r\x1b[1m99% {secret}\n\n".encode()))
    for now[0] in range(200):
        progress.tick()
    rest = "3 lines so far (workbench show k3f9). Last: 99% [REDACTED]"
    times = ["30 s", "1 min 30 s", "2 min 30 s"]
    assert told == [f"[wb] Still running after {time}, {rest}" for time in times]
