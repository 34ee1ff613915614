import json
from itertools import groupby

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.execution.events import READ_SIZE, STREAMS, Chunk, Ending, How
from engine.recording.frames import decoded, encoded, events_in, frames_of
from engine.recording.recording_file import read_recording, recording_lines
from engine.result.errors import FixtureError
from tests.engine.made_runs import SUCCEEDED, err, out

END = b'{"end":"exited","exit_code":0,"ms":9}\n'

pieces = (
    st.binary() | st.text().map(str.encode) | st.sampled_from([b"\r\n", b"\0", b"\xef\xbb\xbf"])
)
chunks = st.builds(Chunk, st.sampled_from(STREAMS), pieces, st.integers(0, 2))
texts = st.binary().map(lambda data: data.decode("utf-8", "surrogateescape"))
endings = st.builds(
    Ending,
    st.sampled_from(How),
    st.none() | st.integers(0, 2**32),
    st.integers(0, 86_400_000),
    **{
        name: {
            bool: st.booleans(),
            str: texts,
            dict: st.dictionaries(texts, texts, max_size=2),
        }.get(type(default), st.just(default) | st.integers(1, 64))
        for name, default in Ending._field_defaults.items()
        if name not in ("exit_code", "at_ms")
    },
)


def read(folder, content):
    (folder / "recording.jsonl").write_bytes(content)
    return list(read_recording(folder / "recording.jsonl"))


def arrivals(events):
    runs = groupby((e for e in events if e.data), key=lambda e: (e.stream, e.at_ms))
    return [(key, b"".join(e.data for e in run)) for key, run in runs]


@given(
    written=st.lists(chunks, max_size=8), ending=endings, newline=st.sampled_from(["\n", "\r\n"])
)
def test_any_bytes_come_back_with_their_stream_order_and_time(tmp_path, written, ending, newline):
    text = b"".join(recording_lines([*written, ending])).decode()  # strictly UTF-8
    assert "\0" not in text and "\r" not in text  # git would call it binary, or convert it
    assert all(isinstance(json.loads(line), dict) for line in text.split("\n")[:-1])
    *events, last = read(tmp_path, text.replace("\n", newline).encode())
    assert (arrivals(events), last) == (arrivals(written), ending)


@given(written=st.lists(chunks, max_size=8), ending=endings)
def test_the_binary_form_gives_them_back_too(written, ending):
    events = [*written, ending]
    data = b"".join(encoded(frame) for event in events for frame in frames_of(event))
    assert list(events_in(decoded(data))) == events


def test_each_line_of_output_is_a_line_of_the_file_with_no_time_on_it():
    events = [out("é\nb\0".encode(), 3), err(b"caf\xe9\n", 3), SUCCEEDED]
    assert b"".join(recording_lines(events)).decode().splitlines() == [
        '{"ms":3}',
        '{"out":"é\\n"}',
        '{"out":"b\\u0000"}',
        '{"err":["caf",233,"\\n"]}',
        END.decode().strip(),
    ]


def test_a_file_as_an_editor_saves_it(tmp_path):
    content = b'\xef\xbb\xbf{"out": "a\\n"}\r\n\r\n  {"out":"b"}  \n' + END.strip()
    assert read(tmp_path, content) == [out(b"a\nb"), SUCCEEDED]


def test_a_long_recording_comes_in_reads_of_the_usual_size(tmp_path):
    *events, _ = read(tmp_path, b'{"out":"%s"}\n' % (b"x" * 1024) * 128 + END)
    assert [len(event.data) for event in events] == [READ_SIZE] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"<<<<<<< HEAD", "not JSON"),
        (b'{"out":"caf\xe9"}', "not JSON in UTF-8"),
        (b'{"out":"\\ud800"}', "not JSON"),
        (b"[]", "one of"),
        (b'{"out":"a","err":"b"}', "one of"),
        (b'{"out":7}', "should be a string"),
        (b'{"out":[256]}', "below 256"),
        (b'{"ms":-1}', "whole number"),
        (b'{"ms":true}', "whole number"),
        (b'{"end":"exploded"}', "one of exited, timed-out"),
        (b'{"end":"exited","exit_code":"0"}', "whole number"),
    ],
)
def test_a_damaged_line_is_named(tmp_path, line, cause):
    with pytest.raises(FixtureError, match=f"Line 2 of recording.jsonl is damaged: .*{cause}"):
        read(tmp_path, b'{"ms":1}\n' + line + b"\n" + END)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "stops before"), (b'{"out":"a"}\n', "stops before"), (END * 2, "after the end")],
)
def test_a_recording_has_exactly_one_end(tmp_path, content, cause):
    with pytest.raises(FixtureError, match=cause):
        read(tmp_path, content)
