"""How much of a failed build's cause `log` shows, against tail and grep, and in what size.

    python -m tests.benchmarks.causes FOLDER [--set-aside] [--budget N]

FOLDER holds LogChunks (example-sets/ and samples/), LogDx-CI (cases/) or both, as published.
docs/log.md has the method and the credits. Exits 1 if a target is missed.
"""

import argparse
import hashlib
import html
import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from engine.answer.answer import answer_to
from engine.envelope.formats import Pin
from engine.execution.events import Chunk, Ending, How
from engine.execution.request import Request
from engine.recording.recording import RecordedRun, Recording
from engine.redaction.escapes import strip_escapes

ERROR_WORDS = "error|fail|fatal|panic|exception"
ENOUGH_LINES = 10
TARGET = 0.87


class LabelledLog(NamedTuple):
    collection: str
    project: str
    path: Path
    causes: list[set[str]]  # for each labelled line, the texts that count as showing it


def letters(text):
    return "".join(filter(str.isalnum, strip_escapes(text)))


def log_chunks(folder):
    for file in sorted(folder.glob("example-sets/BuildFailureReason/*/*.xml")):
        # Not well-formed XML: the chunks hold escape characters.
        for example in file.read_text(errors="replace").split("<InputPath>")[1:]:
            name = html.unescape(example.partition("</InputPath>")[0]).strip()
            chunk = example.partition("<Output>")[2].partition("</Output>")[0]
            # Some colour codes have lost their ESC.
            chunk = re.sub(r"\[[\d;]*[mK]", "", html.unescape(chunk))
            starts = {letters(line)[:60] for line in re.split("[\r\n]", chunk)}
            causes = [{start} for start in starts if len(start) >= 8]
            yield LabelledLog("LogChunks", file.stem, folder / "samples" / name, causes)


def log_dx(folder):
    for file in sorted(folder.glob("cases/**/ground_truth.json")):
        causes = []
        for signal in json.loads(file.read_bytes())["required_signals"]:
            if signal["importance"] == "critical" and signal["type"] != "exit_code":
                texts = [
                    signal.get("value") or signal.get("file") or "",
                    *signal.get("aliases", ()),
                ]
                causes.append({text for text in map(letters, texts) if len(text) >= 4})
        yield LabelledLog("LogDx-CI", file.parent.name, file.with_name("raw.log"), causes)


def is_set_aside(project):
    return int(hashlib.sha256(project.encode()).hexdigest(), 16) % 3 == 0


def count_shown(causes, answer):
    shown = letters(answer.decode(errors="replace"))
    return sum(any(text in shown for text in cause) for cause in causes)


def answer_of_log(path, budget):
    """What `run log --format answer --input PATH --exit-code 1` prints."""
    events = [Chunk("stdout", path.read_bytes()), Ending(How.EXITED, 1)]
    recorded = RecordedRun(Request("log"), [Recording(events)], call={"run_id": "k3f9a"})
    return answer_to(recorded).printed(Pin.of("answer", budget))


def answers(path, budget):
    grep = ["grep", "-aiE", "-B3", "-A8", ERROR_WORDS, path]
    return {
        "log": answer_of_log(path, budget),
        "tail": path.read_bytes()[-budget:],
        "grep, then tail": subprocess.run(grep, stdout=subprocess.PIPE).stdout[-budget:],
    }


def causes_shown(folder, budget, only_set_aside):
    shares, sizes = defaultdict(list), defaultdict(list)
    for log in (*log_chunks(folder), *log_dx(folder)):
        if not log.path.exists() or (only_set_aside and not is_set_aside(log.project)):
            continue
        if wanted := min(count_shown(log.causes, log.path.read_bytes()), ENOUGH_LINES):
            for method, answer in answers(log.path, budget).items():
                share = min(count_shown(log.causes, answer) / wanted, 1)
                shares[log.collection, method].append(share)
                sizes[log.collection, method].append(len(answer))
    if not shares:
        sys.exit(f"{folder} holds neither example-sets/ with samples/, nor cases/.")
    for (collection, method), each in shares.items():
        mean, size = statistics.mean(each), statistics.median(sizes[collection, method])
        print(
            f"{collection:<10} {method:<16} {mean:.3f}  none in {each.count(0)} of {len(each)},"
            f" median {size:,.0f} bytes"
        )
        yield (collection, method) != ("LogChunks", "log") or mean >= TARGET


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set-aside", action="store_true", help="only the projects not tuned on")
    parser.add_argument("--budget", type=int, default=4096)
    options = parser.parse_args()
    return all([*causes_shown(options.folder, options.budget, options.set_aside)])


if __name__ == "__main__":
    sys.exit(not main())
