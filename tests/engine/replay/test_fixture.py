import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import FixtureError
from engine.replay.check import check_fixture
from engine.replay.fixture import find_fixtures, is_fixture, load_fixture
from tests.engine.replay.made_runs import COUNTER, edit_json, run_of, saved
from tests.support import write_companion
from workbench.reports.check_report import describe_check

# Format 1 is kept for good. Never edit these two fixtures to make a test pass.
COMPANION = {
    "words.py": """
from engine import Companion, Preview
class Words(Companion):
    "Words."
    streams = ("stdout", "stderr")
    def __init__(self, mark: str = ""): self.mark, self.items = mark, Preview()
    def on_record(self, record): self.items.add(f"{record.stream[3:]}{self.mark}{record.text}")
    def parse(self, capture): return {"Items": self.items}
""",
    "case/fixture.json": """{
  "format": 1,
  "companion": "../words.py:Words",
  "args": ["make", "caf\\udce9"],
  "options": {"params": {"mark": ":"}, "timeout": 2.5, "max_items": 3, "record_limit": 2048,
              "capture_limit": 4096, "encoding": "utf-8", "filter": "`true`", "map": "Items"},
  "recordings": [{"encoding": "utf-8"}],
  "expected": [{"format": "agentout", "budget": 1024, "namespace": "acme"}]
}""",
    "case/recording.jsonl": """{"ms":3}
{"out":"one\\r\\n"}
{"out":"tw"}
{"err":["caf",233,"\\n"]}
{"ms":4}
{"out":"o\\n"}
{"end":"exited","exit_code":0,"ms":5}
""",
    "case/expected.agentout.1024.json": """{
  "schema": "acme.words/v1", "command": "words", "cli_version": "0.0.1", "ok": true,
  "data": ["out:one", "err:caf\\\\xe9", "out:two"], "exit_code": 0,
  "truncation": {"reasons": ["UnsupportedEncoding"]}
}""",
}
TASK = {
    "words.py": COMPANION["words.py"],
    "task.py": """
from engine import Task
class Inner(Task):
    def body(self): return self.step("slow", "words.py", "sleep", "9").data
class Outer(Task):
    def body(self):
        first = self.step("list", "words.py", "ls", __file__)
        missing = self.step("missing", "words.py", "nope")
        stopped = self.step("stopped", "words.py", "yes")
        inner = self.step("inner", "task.py:Inner")
        return [first.data, missing.error["Message"], stopped.error["Code"], inner.data]
""",
    "case/fixture.json": """{
  "format": 1,
  "companion": "../task.py:Outer",
  "args": [],
  "options": {},
  "recordings": [
    {"step": ["list"], "args": ["ls", "<path>"], "encoding": "cp1252"},
    {"step": ["missing"], "args": ["nope"], "encoding": "utf-8"},
    {"step": ["stopped"], "args": ["yes"], "encoding": "utf-8"},
    {"step": ["inner", "slow"], "args": ["sleep", "9"], "encoding": "utf-8"}
  ],
  "expected": [{"format": "quiet", "budget": 4096}, {"format": "pump", "budget": 1024}]
}""",
    "case/recording.1.jsonl": '{"out":[128,"\\n"]}\n{"end":"exited","exit_code":0,"ms":2}\n',
    "case/recording.2.jsonl": '{"end":"no-program","exit_code":null,"ms":0,"message":"No nope."}\n',
    "case/recording.3.jsonl": '{"end":"cancelled","exit_code":null,"ms":30,"signal":15}\n',
    "case/recording.4.jsonl": '{"err":"z"}\n{"end":"timed-out","exit_code":null,"ms":1000}\n',
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder / "case"


def test_a_companions_fixture_in_format_1_still_passes(tmp_path):
    check = check_fixture(write(tmp_path, COMPANION))
    assert check.passed, describe_check(check, "FAILED")
    request = load_fixture(check.path).run.request
    assert (request.args, request.options.timeout) == (("make", "caf\udce9"), 2.5)


def test_a_tasks_fixture_in_format_1_still_opens(tmp_path):
    fixture = load_fixture(write(tmp_path, TASK))
    result = fixture.run.replay()
    assert result.data == [{"Items": ["out€"]}, "No nope.", "Cancelled", {"Items": ["errz"]}]
    assert (result.outcome, result.execution["ElapsedMs"]) == ("Timeout", 1032)
    assert [pin[:2] for pin in fixture.pins] == [("quiet", 4096), ("pump", 1024)]


def test_what_an_absent_option_means_is_part_of_format_1(tmp_path):
    options = load_fixture(write(tmp_path, TASK)).run.request.options
    assert (options.max_items, options.capture_limit, options.timeout) == (20, 4 * 2**20, 600)


@pytest.mark.parametrize("files", [COMPANION, TASK], ids=["companion", "task"])
def test_format_1_is_also_what_is_written(tmp_path, files):
    fixture = load_fixture(write(tmp_path, files))
    copy = saved(fixture.run, tmp_path / "copy", *fixture.pins)
    manifest = json.loads(files["case/fixture.json"])
    manifest["options"].pop("encoding", None)  # a default is left out
    assert json.loads((copy / "fixture.json").read_text()) == manifest
    for recording in fixture.path.glob("*.jsonl"):
        assert (copy / recording.name).read_text() == recording.read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2, "companion": {"new": "shape"}}, "format 2, which is newer.*Upgrade"),
        ({"format": 0}, "no format 0"),
        ({"format": "1"}, '"format" should be a whole number'),
        ({"companion": None}, '"companion" should be a string'),
        ({"args": [1]}, '"args" should hold only strings'),
        ({"options": {"env": {}}}, "no option 'env'"),
        ({"options": {"input": "file"}}, "no option 'input'"),
        ({"options": {"max_items": 0}}, "max-items must be"),
        ({"recordings": [{"encoding": "base64"}]}, "Unknown encoding"),
        ({"recordings": ["../other.jsonl"]}, "damaged"),
        ({"expected": []}, "would check nothing"),
        ({"expected": [{"format": "../../out", "budget": 1024}]}, "damaged"),
        ({"expected": [{"format": "pump", "budget": 9000}]}, "8,192"),
    ],
)
def test_a_wrong_manifest_is_refused_with_its_cause(tmp_path, change, cause):
    path = write(tmp_path, COMPANION)
    edit_json(path / "fixture.json", lambda manifest: manifest.update(change))
    with pytest.raises(FixtureError, match=cause):
        load_fixture(path)


def test_what_is_no_fixture_says_why(tmp_path):
    with pytest.raises(FixtureError, match="no such directory"):
        load_fixture(tmp_path / "absent")
    with pytest.raises(FixtureError, match=r"holds no fixture\.json"):
        load_fixture(tmp_path)


def test_a_fixture_moves_with_its_companion(tmp_path, monkeypatch):
    write_companion(tmp_path / "old/companions/counter.py", COUNTER)
    monkeypatch.chdir(tmp_path / "old")
    saved(run_of("companions/counter.py", b"1\n"), tmp_path / "old/fixtures/case")
    monkeypatch.chdir(tmp_path)
    shutil.move("old", "new")
    assert check_fixture(tmp_path / "new/fixtures/case/fixture.json").passed


def test_finding_and_loading_run_no_code(tmp_path):
    path = write(tmp_path, {**COMPANION, "words.py": "open(__file__ + '.ran', 'w')"})
    assert find_fixtures([tmp_path]) == [path]
    load_fixture(path)
    assert not (tmp_path / "words.py.ran").exists()
    check_fixture(path)
    assert (tmp_path / "words.py.ran").exists()


def test_fixtures_are_found_once_in_order_even_without_their_manifest(tmp_path):
    for name in ("b/deep/one", "a", ".hidden", "lost"):
        saved(run_of("lines"), tmp_path / name)
    (tmp_path / "lost/fixture.json").unlink()
    found = find_fixtures([tmp_path, tmp_path / "a/fixture.json"])
    assert found == [tmp_path / "a", tmp_path / "b/deep/one", tmp_path / "lost"]
    assert [is_fixture(path) for path in found] == [True, True, False]


NAMES = "end out err ms exit_code signal message step args encoding format budget params"
WORDS = "lines utf-16 idna utf-7 unicode_escape punycode undefined quiet exited io-error @ a.py"
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(exclude_categories=()))
    | st.sampled_from([*WORDS.split(), "\0.py", "\ud800.py", 1024, 10**30]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
    max_leaves=5,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@given(files=st.sampled_from([COMPANION, TASK]), data=st.data())
def test_any_damage_gives_a_verdict_and_never_an_exception(tmp_path, files, data):
    name = data.draw(st.sampled_from([name for name in files if name.startswith("case")]))
    path = write(tmp_path, files)
    content = files[name].encode()
    if data.draw(st.booleans()):
        documents = list(map(json.loads, content.splitlines() if "jsonl" in name else [content]))
        holder, key = data.draw(st.sampled_from(list(places(documents))))
        holder[key] = data.draw(values)
        content = "\n".join(map(json.dumps, documents)).encode()
    else:
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.integers(0, 8))
        content = content[:start] + data.draw(st.binary(max_size=4)) + content[end:]
    (tmp_path / name).write_bytes(content)
    check = check_fixture(path)
    report = describe_check(check, "FAILED")
    assert b"\x1b" not in report.encode()
    assert check.passed == (report == f"FAILED {path}")
