"""The app on a million records, in a real pseudo-terminal: `python -m tests.benchmarks.app`.

Each time runs from writing a key to reading the text that shows its effect. Linux only.
"""

import fcntl
import os
import pty
import random
import re
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import chdir
from pathlib import Path

from tests.support import WORKBENCH, workbench, write_companion

RECORDS = 1_000_000
LEFT, RIGHT = "\x1b[D", "\x1b[C"
LINE = "src/module/file.c:%.0f: warning: this line is about seventy-five bytes"
COMPANION = """
class Warnings(Companion):
    def __init__(self):
        self.count = 0
        self.examples = Preview()

    def on_record(self, record):
        if "warning" in record.text:
            self.count += 1
            self.examples.add(record.text)

    def parse(self, capture):
        return {"Count": capture.exact(self.count), "Items": self.examples}
"""


class Terminal:
    def __init__(self, *words):
        self.screen, side = pty.openpty()
        fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("HHHH", 44, 140, 0, 0))
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [*WORKBENCH, "open", *map(str, words)], stdin=side, stdout=side, stderr=side
        )
        os.close(side)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.write(self.screen, b"\x11")
        while self.process.poll() is None:
            self.read(0.05)
        os.close(self.screen)

    def read(self, seconds):
        try:
            ready = select.select([self.screen], [], [], seconds)[0]
            return os.read(self.screen, 1 << 20) if ready else b""
        except OSError:
            return b""

    def until(self, text):
        seen, give_up = b"", time.perf_counter() + 120
        while text.encode() not in re.sub(rb"\x1b\[[0-9;?]*[A-Za-z]", b"", seen):
            assert time.perf_counter() < give_up, f"never saw {text!r}"
            seen = seen[-2000:] + self.read(0.1)
        return time.perf_counter()

    def press(self, keys, text):
        """Milliseconds until `text` is drawn."""
        rest = time.perf_counter() + 0.15
        while time.perf_counter() < rest:
            self.read(0.02)
        pressed = time.perf_counter()
        os.write(self.screen, keys.encode())
        return 1000 * (self.until(text) - pressed)

    def slides(self, count):
        pair = ((LEFT, "1,408 B"), (RIGHT, "1,536 B"))
        return [self.press(*move) for _ in range(count // 2) for move in pair]

    def peak_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def report(label, times):
    median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{label:<42} median {median:.0f} ms, 95% {high:.0f} ms, worst {max(times):.0f} ms")


def main(folder):
    companion = write_companion(folder / "warnings.py", COMPANION)
    options = ["--budget", 1536]

    def command(records):
        return ["--", "seq", "-f", LINE, records]

    with Terminal(companion, *options, *command(RECORDS)) as app:
        opened = app.until("examples sent") - app.started
        print(f"{'run and open 1,000,000 records':<42} {opened:.1f} s")
        steps = []
        for number in random.Random(0).sample(range(2, RECORDS), 30):
            app.press("\x10", "Search for commands")
            app.press("go to a record", "by its number")
            time.sleep(0.3)  # until the palette has ranked its matches
            app.press("\r", "Go to record")
            app.press(f"{number}\r", f"State after {number:,}")
            steps += [app.press("k", f"after {number - 1:,}"), app.press("j", f"after {number:,}")]
        report("a step, anywhere", steps)
        app.press("gvv", "State after 1 ")  # lists only the changed records, as it finds them
        report("a step while a filter reads", [app.press("j", f"after {n} ") for n in range(2, 62)])
        app.press("vv", "─ Records ·")
        report("a slider move", app.slides(60))
        print(f"{'peak memory, 1,000,000 records':<42} {app.peak_mib():.0f} MiB")

    workbench("record", companion, "--out", folder / "big" / "million", *options, *command(RECORDS))
    with Terminal(folder / "big" / "million") as app:
        opened = app.until("examples sent") - app.started
        print(f"{'open them from a fixture':<42} {opened:.1f} s")

    for number in range(8):
        case = folder / "fixtures" / str(number)
        workbench("record", companion, "--out", case, *options, *command(20_000))
    with chdir(folder), Terminal(companion, *options, *command(1000)) as app:
        app.until("8 fixtures")
        report("a slider move while fixtures are audited", app.slides(60))

    with Terminal(companion, *options, *command(100 * RECORDS)) as app:
        app.until("provisional")
        report("a slider move while a command floods", app.slides(60))
    for records in (1000, 5 * RECORDS):
        with Terminal(companion, *options, *command(records)) as app:
            app.until("examples sent")
            print(f"{f'peak memory, {records:,} records':<42} {app.peak_mib():.0f} MiB")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
