"""A pretend build to practise on. It needs only Python, and can be made to fail in each way."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from engine import Capture, Companion, Preview, Record, Unsupported, counted

Failure = Literal[
    "none", "exit", "timeout", "oversized", "garbage", "crash", "unsupported", "missing"
]

BUILD = """
import sys, time
files, pace, fail = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
parts = "lexer parser cache index router codec socket render".split()
kinds = [("unused", "unused variable 'tmp'"), ("shadow", "'size' shadows an outer name"),
         ("deprecated", "'gets' is deprecated"), ("sign", "comparison of signed and unsigned")]
for n in range(1, files + 1):
    path = f"src/{parts[n % 8]}/unit_{n:03}.c"
    print(f"[{n}/{files}] compiling {path}", flush=True)
    if n % 3 == 0:
        kind, text = kinds[n * n // 7 % 4]
        print(f"{path}:{n * 37 % 400 + 1}: warning: {text} [-W{kind}]", flush=True)
    if n % 25 == 0:
        print(f"cache: {n} objects stored", file=sys.stderr, flush=True)
    if n == (files + 1) // 2:
        if fail == "exit": sys.exit(f"error: {path}: the compiler gave up")
        if fail == "timeout": time.sleep(86400)
        if fail == "oversized": print("[0/0] compiling " + "x" * 70000)
        if fail == "garbage": print("%%% the linker says something new %%%")
        if fail == "crash": print(f"{path}:?: warning: lost its place [-Wsign]")
    time.sleep(pace)
"""
WARNING = re.compile(r"(?P<path>[^:]+):(?P<line>[^:]+): warning: (?P<text>.*) \[-W(?P<kind>\w+)\]")


class Demo(Companion):
    """Warnings of a pretend build, paced to be watched."""

    def __init__(self, files: int = 120, pace: float = 0.025, fail: Failure = "none") -> None:
        self.files, self.pace, self.fail = files, pace, fail
        self.compiled = 0
        self.by_kind: Counter[str] = Counter()
        self.warnings = Preview()

    def argv(self, args: Sequence[str]) -> Sequence[str]:
        if args or self.fail == "unsupported":
            raise Unsupported("The demo takes no native arguments. Try --param fail=exit.")
        if self.files < 0 or not 0 <= self.pace <= 60:
            raise Unsupported("The demo takes 0 files or more, at a pace of 0 to 60 seconds each.")
        if self.fail == "missing":
            return ["no-such-compiler"]
        return [sys.executable, "-I", "-c", BUILD, str(self.files), str(self.pace), self.fail]

    def on_record(self, record: Record) -> None:
        if record.text.startswith("["):
            self.compiled += 1
        elif match := WARNING.fullmatch(record.text):
            line = int(match["line"])  # fail=crash sends a line number that is not one
            self.by_kind[match["kind"]] += 1
            self.warnings.add({"Path": match["path"], "Line": line, "Message": match["text"]})
        else:
            self.unrecognized(record)

    def parse(self, capture: Capture) -> object:
        return {
            "CompiledFiles": capture.exact(self.compiled),
            "WarningCount": capture.exact(self.warnings.total),
            "ObservedWarningCount": self.warnings.total,
            "ByKind": capture.exact(dict(self.by_kind.most_common())),
            "Complete": capture.complete,
            "Items": self.warnings,
        }

    def summarize(self, data: Any) -> str:
        warnings = counted(self.warnings.total, "warning")
        if data["Complete"]:
            return f"{warnings} in {counted(self.compiled, 'file')}."
        return f"At least {warnings}."
