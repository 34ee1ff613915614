"""A program written against release 0.1.0. It prints nothing unless a promise is broken."""

import copy
import json
import pickle
from pathlib import Path

from engine import (
    Block,
    Capture,
    Companion,
    InvalidRequest,
    Preview,
    Record,
    Result,
    Task,
    Transform,
    Unsupported,
    render,
    run,
)

HERE = Path(__file__).parent


class Numbers(Companion):
    """Numbers."""

    command = ("seq",)

    def __init__(self, least: int = 0):
        self.least = least
        self.items = Preview()

    def argv(self, args):
        if "-w" in args:
            raise Unsupported("-w pads the numbers")
        return super().argv(args)

    def on_record(self, record):
        if int(record.text) >= self.least:
            self.items.add(int(record.text))

    def parse(self, capture):
        return {"Count": capture.exact(self.items.total), "Items": self.items}


class Twice(Task):
    def body(self, last):
        yield self.step("one", Numbers, last).data["Count"]
        yield run(Numbers, last, params={"least": 3}).data["Count"]


result = run(Numbers, "100", max_items=2, params={"least": "11"}, timeout=60, cwd=HERE)
assert (result.outcome, result.exit_code, result.error) == ("Success", 0, None)
assert result.data == {"Count": 90, "Items": [11, 12]} and result.reasons == ("ItemLimit",)
assert isinstance(result.data["Items"], list) and result.execution["Records"] == 100
assert json.loads(json.dumps(result.data)) == copy.deepcopy(result.data)
assert pickle.loads(pickle.dumps(result.data)) == result.data
omitted = json.loads(render(result, format="quiet", budget=1024))["Truncation"]["Omitted"]
assert omitted == [{"Path": "Data.Items", "Kept": 2, "Total": 90}]
assert json.loads(render(result, "pump"))["Truncation"]["TotalCount"] == 90
assert json.loads(render(result, "agentout", namespace="acme"))["schema"].startswith("acme.")
assert result.filter(lambda data: data["Count"] > 1).map(lambda data: data["Count"]).data == 90
assert run(Numbers, "5", map="Count").data == 5
assert run(Numbers, "-w", "5").outcome == "Unsupported"
assert run(Twice, "5").data == [5, 3]
assert run("lines", "sh", "-c", "exit 3").error["Code"] == "NativeFailed"
assert run(HERE / "companions" / "warnings.py", "echo", "warning").data["WarningLines"] == 1
assert run("no-such-name").error["Code"] == "InvalidRequest"

result.summary, result.data, result.command = "Changed.", {"Mine": 1}, "mine"
result.outcome, result.error, result.reasons = "Failed", {"Code": "Mine"}, ()
result.execution = {"AnalysisComplete": False}
changed = json.loads(render(result))
assert (changed["Summary"], changed["Data"]) == ("Mine: Changed.", {"Mine": 1})

local = Result("Local.", "Failed", {"N": None}, "audit", {"ExitCode": 4}, {"Code": "Gone"}, ["Why"])
assert json.loads(render(local, "agentout"))["error"]["code"] == "gone" and local.exit_code == 4
try:
    render(local, "quiet", 1)
except InvalidRequest:
    pass
else:
    raise AssertionError("a budget of 1 was taken")

by_hand = Numbers()
by_hand.on_record(Record("stdout", "7"))
by_hand.note("Unheard")
assert by_hand.parse(Capture(exit_code=0))["Count"] == 1
assert Record("stdout", "\x1b[1mx", clipped=True).plain == "x"
assert Block("stdout", b"a\nb\n").texts() == ["a", "b"] and issubclass(Transform, object)
last = Preview(2, "last")
last.skip(3)
for number in range(3):
    last.add(number)
assert (list(last), last.total, last.full, last.limit) == ([1, 2], 6, False, 2)
