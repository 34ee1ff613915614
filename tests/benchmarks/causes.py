"""How much of a failed build's cause `log` shows, against tail and grep, and what it costs.

    python -m tests.benchmarks.causes FOLDER [--set-aside] [--budget N]
    python -m tests.benchmarks.causes --speed

FOLDER holds LogChunks (example-sets/ and samples/), LogDx-CI (cases/) or both, as published.
docs/log.md has the method and the credits. Exits 1 if a target is missed.
"""

import argparse
import hashlib
import html
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from engine import render, run
from engine.redaction.escapes import strip_escapes
from tests.benchmarks import workloads
from tests.benchmarks.measuring import compare, peak_mib, report

ERROR_WORDS = "error|fail|fatal|panic|exception"
ENOUGH_LINES = 10
TARGET = 0.85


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


def answers(path, budget):
    grep = ["grep", "-aiE", "-B3", "-A8", ERROR_WORDS, path]
    return {
        "log": render(run("log", input=path, exit_code=1), "text", budget),
        "tail": path.read_bytes()[-budget:],
        "grep, then tail": subprocess.run(grep, stdout=subprocess.PIPE).stdout[-budget:],
    }


def causes_shown(folder, budget, only_set_aside):
    shares = defaultdict(list)
    for log in (*log_chunks(folder), *log_dx(folder)):
        if not log.path.exists() or (only_set_aside and not is_set_aside(log.project)):
            continue
        if wanted := min(count_shown(log.causes, log.path.read_bytes()), ENOUGH_LINES):
            for method, answer in answers(log.path, budget).items():
                share = min(count_shown(log.causes, answer) / wanted, 1)
                shares[log.collection, method].append(share)
    if not shares:
        sys.exit(f"{folder} holds neither example-sets/ with samples/, nor cases/.")
    for (collection, method), each in shares.items():
        mean = statistics.mean(each)
        print(f"{collection:<10} {method:<16} {mean:.3f}  none in {each.count(0)} of {len(each)}")
        yield (collection, method) != ("LogChunks", "log") or mean >= TARGET


def cost():
    names = random.Random(0)

    def distinct(severity):
        def line(number):
            name = "".join(names.choices("abcdefghijklmnopqrstuvwxyz", k=7))
            return f"src/{name}.c:{number}:3: {severity}: '{name}' is not used in this function"

        return workloads.write_lines(f"{severity}s.log", 1_000_000, line)

    logs = {
        "a build": workloads.build_log(1_000_000),
        "distinct warnings": distinct("warning"),
        "distinct errors": distinct("error"),
    }
    for label, log in logs.items():
        ours, lines = (
            workloads.run(name, *("sh", "-c", f"cat {log}; exit 1"), prints=":1000000,", status=1)
            for name in ("log", "lines")
        )
        comparison = compare(ours, lines, pairs=3)
        yield report(f"log, 1M lines of {label}", comparison.ratio, most=4, detail=comparison)
        yield report(f"log's memory on {label}", peak_mib(ours), " MiB", most=40)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    chosen = parser.add_mutually_exclusive_group(required=True)
    chosen.add_argument("folder", type=Path, nargs="?")
    chosen.add_argument("--speed", action="store_true", help="CPU and memory, against `lines`")
    parser.add_argument("--set-aside", action="store_true", help="only the projects not tuned on")
    parser.add_argument("--budget", type=int, default=4096)
    options = parser.parse_args()
    if options.folder:
        return all([*causes_shown(options.folder, options.budget, options.set_aside)])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return all([*cost()])


if __name__ == "__main__":
    sys.exit(not main())
