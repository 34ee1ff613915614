"""What the tests of envelopes share: results to render, and a reader that trusts nothing."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from engine import Preview, Result, Task, render, run
from tests.support import ROOT

FORMATS = ("quiet", "pump", "agentout")
LARGEST = {"quiet": 65_536, "pump": 8192, "agentout": 65_536}


@cache
def validator(format):
    path = ROOT / "engine" / "envelope" / "schemas" / f"{format}.json"
    return Draft202012Validator(json.loads(path.read_text()))


def parse(text):
    """As strictly as any reader would: UTF-8, no NaN, no key twice."""

    def distinct(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text.decode("utf-8"), object_pairs_hook=distinct, parse_constant=refuse)


def read(result, format="quiet", budget=None, **options):
    """The envelope, once it is known to fit and to match its schema."""
    text = render(result, format, budget, **options)
    assert len(text) <= (budget or (8192 if format == "pump" else 4096))
    document = parse(text)
    validator(format).validate(document)
    return document


def reasons(document):
    if "ok" in document:
        return document.get("truncation", {}).get("reasons", [])
    return document["Truncation"]["Reasons"]


def preview(items, limit=1000, keep="first"):
    examples = Preview(limit, keep)
    for item in items:
        examples.add(item)
    return examples


def task_result(steps=(), values=(), yields=True, raises=False, **options):
    """A real task's result. Each of `steps`, a Result, counts as a step named by its command."""

    class Example(Task):
        """An example."""

        def body(self):
            return self.yielding() if yields else [*steps, *values] if steps else values

        def yielding(self):
            yield from steps
            yield from values
            if raises:
                raise ValueError("the script is wrong")

    return run(Example, **options)


def step(name, outcome="Success", reasons=(), code="NativeFailed", **fields):
    error = None if outcome == "Success" else {"Code": code if outcome == "Failed" else outcome}
    return Result(outcome=outcome, command=name, error=error, reasons=reasons, **fields)
