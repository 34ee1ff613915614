import codecs
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Companion
from engine.execution.framing import Framer, Intake, Transcoder
from tests.runs import Texts, err, having, out, reduce, rendered

PIECES = [b"\n", b"\r", b"\r\n", b"\0", b"a", b"bcd", b"\xe9", b"\x80", b"\xef", codecs.BOM_UTF8]
PIECES += [character.encode() for character in "é日😀\u2028\x85\x0b"]
streams = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=40).map(b"".join)
delimiters = st.sampled_from("\n\0")
encodings = st.sampled_from(
    ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32-be", "cp1252", "shift_jis", "gb18030"]
)


@st.composite
def splits(draw, data):
    cuts = sorted(draw(st.lists(st.integers(0, len(data)), max_size=12)))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]


def bytewise(data):
    return [data[index : index + 1] for index in range(len(data))]


def framed(pieces, delimiter="\n", limit=1024, encoding="utf-8"):
    """Each record's bytes, and whether it was clipped."""
    intake = Intake(encoding, delimiter, limit, None)
    blocks = [block for piece in pieces for block in intake.feed(out(piece))]
    records = []
    for block in [*blocks, *intake.finish()]:
        *whole, rest = block.data.split(delimiter.encode())
        assert rest == b"" and block.count == len(whole) > 0
        assert block.count == 1 or not block.clipped
        records += [(record, block.clipped) for record in whole]
    return records


def reference(data, delimiter):
    *records, last = data.removeprefix(codecs.BOM_UTF8).split(delimiter.encode())
    if delimiter == "\n":
        records = [record.removesuffix(b"\r") for record in records]
    return [*records, last] if last else records


@given(streams, delimiters, st.integers(4, 12), st.data())
def test_any_split_gives_the_records_of_a_simple_splitter(data, delimiter, limit, draws):
    records = framed([data], delimiter, limit)
    for (record, clipped), whole in zip(records, reference(data, delimiter), strict=True):
        assert clipped == (len(whole) > limit)
        assert whole.startswith(record)
        assert limit - 3 <= len(record) <= limit if clipped else record == whole
    assert framed(draws.draw(splits(data)), delimiter, limit) == records
    assert framed(bytewise(data), delimiter, limit) == records


@given(streams, encodings, st.data())
def test_any_split_gives_the_same_records_in_any_encoding(data, encoding, draws):
    records = framed([data], encoding=encoding)
    assert framed(draws.draw(splits(data)), encoding=encoding) == records
    assert framed(bytewise(data), encoding=encoding) == records


@given(st.text("aé日😀\r\n"), st.sampled_from(["utf-16", "utf-16-be", "utf-32", "gb18030"]))
def test_text_in_another_encoding_gives_the_records_of_its_utf8(text, encoding):
    assert framed(bytewise(text.encode(encoding)), encoding=encoding) == framed([text.encode()])


class ByRecord(Companion):
    streams = ("stdout", "stderr")

    def __init__(self, delimiter: str):
        self.delimiter = delimiter
        self.seen = []

    def parse(self, capture):
        return self.seen


def see_record(self, record):
    self.seen.append([record.stream, record.text, record.clipped])


def see_block(self, block):
    delimiter = self.delimiter if block.stream == "stdout" else "\n"
    texts = block.data.decode("utf-8", "surrogateescape").split(delimiter)[:-1]
    assert block.texts() == texts and block.count == len(texts)
    self.seen += [[block.stream, text, block.clipped] for text in texts]


pieces = streams | st.just(b"x" * 600)


@given(st.lists(pieces.map(out) | pieces.map(err), max_size=8), delimiters)
def test_on_record_and_on_block_see_the_same_stream(chunks, delimiter):
    options = {"params": {"delimiter": delimiter}, "record_limit": 1024}
    by_record = reduce(having(ByRecord, on_record=see_record), *chunks, **options)
    by_block = reduce(having(ByRecord, on_block=see_block), *chunks, **options)
    assert by_record.data == by_block.data
    assert by_record.execution == by_block.execution
    assert by_record.execution["Records"] == len(by_record.data)


@pytest.mark.parametrize(
    ("data", "texts"),
    [
        (b"", []),
        (b"\n\na\n", ["", "", "a"]),
        (b"a\nlast", ["a", "last"]),
        (b"a\r\nb\r\r\nc\rd\n", ["a", "b\r", "c\rd"]),
        (codecs.BOM_UTF8 + b"a\n" + codecs.BOM_UTF8 + b"b", ["a", "\ufeffb"]),
        (codecs.BOM_UTF8, []),
        (codecs.BOM_UTF8[:2], ["\udcef\udcbb"]),
        ("日本\r\n😀".encode(), ["日本", "😀"]),
        ("a\u2028b\x0cc\x85d".encode(), ["a\u2028b\x0cc\x85d"]),
    ],
)
def test_records_are_the_same_in_one_read_or_byte_by_byte(data, texts):
    assert reduce(Texts, out(data)).data["Items"] == texts
    assert reduce(Texts, *map(out, bytewise(data))).data["Items"] == texts


def test_with_nul_as_delimiter_line_ends_are_text_but_stderr_still_has_lines():
    companion = having(delimiter="\0", streams=("stdout", "stderr"))
    result = reduce(companion, out(b"a\r\nb\r\0c\0"), err(b"d\0e\r\nf\n"))
    assert result.data["Items"] == ["a\r\nb\r", "c", "d\0e", "f"]


def test_bytes_that_are_not_utf8_survive_and_are_written_as_escapes():
    result = reduce(Texts, out(b"caf\xe9\n"))
    assert result.data == {"Count": 1, "Complete": True, "Items": ["caf\udce9"]}
    envelope = rendered(result)
    assert envelope["Data"]["Items"] == ["caf\\xe9"]
    assert envelope["Truncation"]["Reasons"] == ["UnsupportedEncoding"]


def test_a_record_exactly_at_the_limit_is_whole_even_with_its_cr():
    assert framed(bytewise(b"abcd\r\nabcde\n"), limit=4) == [(b"abcd", False), (b"abcd", True)]


def test_a_cr_just_past_the_limit_is_not_taken_for_the_end_of_the_record():
    assert framed(bytewise(b"abcd\rmore\n"), limit=4) == [(b"abcd", True)]


def test_a_record_is_not_cut_inside_a_character():
    assert framed(["ab日本\n".encode()], limit=7) == [("ab日".encode(), True)]


def test_no_more_than_the_limit_is_held_of_a_record_that_never_ends():
    framer = Framer("stdout", "\n", 1024)
    for _ in range(100):
        assert list(framer.feed(b"x" * 65_536)) == []
        assert len(framer._buffer.unfinished) <= 1026
    (block,) = framer.finish()
    assert (block.data, block.clipped) == (b"x" * 1024 + b"\n", True)


def test_a_byte_held_by_a_decoder_that_then_gives_up_is_not_lost():
    transcoder = Transcoder("utf-16")
    assert b"".join(map(transcoder.feed, bytewise(b"plain\n"))) == b"plain\n"


@pytest.mark.parametrize(
    ("encoding", "data"), [("utf-7", b"a\n+2AA\n"), ("iso2022_jp", b"a\n\x1b(" + b"\xff" * 20)]
)
def test_a_decoder_that_gives_up_midway_fails_the_run(encoding, data):
    result = reduce(Texts, *map(out, bytewise(data)), encoding=encoding)
    assert (result.error["Code"], result.data["Items"][0]) == ("ParserFailed", "a")


def test_output_that_is_not_in_the_named_encoding_fails_the_run():
    result = reduce(Texts, out(b"plain text\n"), encoding="utf-16")
    assert (result.error["Code"], result.data["Count"]) == ("ParserFailed", None)
    assert "--encoding" in result.error["Message"]
