import pytest

from engine import Transform, run, run_transform
from tests.runs import Texts, cli, having, rendered
from tests.support import write_companion

SOURCE = """
class Pick(Transform):
    '''One key.'''
    def __init__(self, key: str = "a"):
        self.key = key
    def recognizes(self, value):
        return isinstance(value, dict) and self.key in value
    def transform(self, value):
        return value[self.key]
"""
Pick = having(Transform, recognizes=lambda _, value: "a" in value, transform=lambda _, v: v["a"])


@pytest.fixture
def transform(tmp_path):
    def apply(data, cls=Pick, **options):
        (tmp_path / "in.json").write_bytes(data)
        return run_transform(cls, input=tmp_path / "in.json", **options)

    return apply


def test_a_document_on_stdin_gives_one_envelope(tmp_path):
    path = write_companion(tmp_path / "pick.py", SOURCE)
    status, envelope = cli("transform", path, "--param", "key=b", input=b'{"b": [1]}')
    assert (status, envelope["Summary"], envelope["Data"]) == (0, "One key.", [1])


def test_a_file_may_be_larger_than_a_commands_document(tmp_path):
    path = write_companion(tmp_path / "pick.py", SOURCE)
    (tmp_path / "in.json").write_text('{"a": 1' + " " * 5_000_000 + "}")
    status, envelope = cli("transform", path, tmp_path / "in.json", format="pump")
    assert (status, envelope["Data"]["Value"]) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_document_is_read_however_it_was_saved(transform, encoding):
    data = '\r\n{\r\n "a": ["café", 12345678901234567890123]\r\n}\r\n\r\n'.encode(encoding)
    result = transform(data, encoding=None if "utf-8" in encoding else encoding)
    assert result.data == ["café", 12345678901234567890123]


def test_an_object_that_is_not_recognized_is_unsupported_and_never_shown(transform):
    result = transform(b'{"b": "raw output"}')
    assert (result.outcome, result.provenance.exit_status) == ("Unsupported", 125)
    assert "raw output" not in str(rendered(result))


@pytest.mark.parametrize(
    ("data", "options", "code", "cause"),
    [
        (b" \n", {}, "ParserFailed", "it is empty"),
        (b'{"a": 1}\n{"a": 2}', {}, "ParserFailed", "line 2"),
        (b"[" * 100_000, {}, "ParserFailed", "not one JSON document"),
        (b"5", {}, "ParserFailed", "recognizes raised TypeError"),
        (b'["a"]', {}, "ParserFailed", "transform raised TypeError"),
        (b'{"a": 1}', {"encoding": "utf-16"}, "ParserFailed", "Check --encoding"),
        ('{"a": 1}'.encode("utf-16"), {}, "InvalidRequest", "Add --encoding utf-16"),
        (b" " * 1025, {"capture_limit": 1024}, "CaptureLimit", "Raise --capture-limit"),
    ],
    ids=lambda value: value[:12] if isinstance(value, bytes) else None,
)
def test_a_failure_names_its_cause(transform, data, options, code, cause):
    envelope = rendered(transform(data, **options))
    assert (envelope["Error"]["Code"], envelope["Data"]) == (code, None)
    assert cause in envelope["Error"]["Message"]


def test_a_transform_and_a_companion_each_point_to_their_own_command(transform):
    assert "Use: workbench transform" in run(Pick).refusal
    assert "Use: workbench run" in transform(b"{}", Texts).refusal


def test_a_value_in_hand_is_transformed_from_python():
    assert run_transform(Pick, {"a": [1]}).data == [1]
    assert "JSON value" in run_transform(Pick, {"a": object()}).refusal
