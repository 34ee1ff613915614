"""The Markdown report, as a real parser reads it."""

import pytest
from markdown_it import MarkdownIt

from engine import Result
from engine.envelope.formats import Pin
from engine.result.result import derived
from tests.engine.envelope.envelopes import preview
from workbench.reports.sweep_report import Report, as_markdown

HOSTILE = "`` | <img src=x> **@someone** [a](b)\n```\n# x`"


def parsed(result, title="title", budget=1024, format="quiet", words=()):
    report = as_markdown(Report(result, Pin.of(format, budget), title, [words]))
    return report, MarkdownIt("commonmark").enable("table").parse(report)


def test_it_gives_the_sizes_the_verdicts_each_stage_and_the_cuts():
    data = {"Complete": True, "Items": preview(["x" * 300] * 4)}
    sizes = {"StdoutBytes": 5_000_000, "StderrBytes": 100_000}
    report, tokens = parsed(Result(data=data, execution=sizes))
    assert "3 quiet envelopes from 5.1 MB of raw output." in report
    assert "The smallest budget that keeps the answer is 1,024 bytes." in report
    for verdict in ("✔ Analysis complete", "✔ Answer complete", "▲ 2 of 4 examples sent"):
        assert verdict in report
    assert [token.type for token in tokens].count("tr_open") == 1 + 3
    assert "| kept | `Data.Items`: 2 items, 607 B |" in report
    [fence] = [token for token in tokens if token.type == "fence"]
    assert sum(line.startswith("- ") for line in fence.content.split("\n")) == 2


def test_it_says_which_command_ran_and_in_plain_words_why_each_part_was_cut():
    data = {"Items": preview(["x" * 300] * 9, 5), "Note": "password=" + "abc123"}
    result = Result(data=data, execution={"ExitCode": 2}, reasons=["Sampled"])
    result = derived(result, provenance=result.provenance._replace(max_items=20))
    report, _ = parsed(result, words=["/opt/bin/make", "-k", "a b"], format="text")
    assert "$ make -k 'a b'" in report
    assert "exited with code 2" in report
    assert "- `Data.Items`: 4 items. Only counted: the companion chose not to keep them." in report
    assert "did not fit the budget." in report
    assert "- `Data.Note`: 1 secret. Secrets were redacted." in report
    assert "- The companion notes: `Sampled`." in report
    assert not any(code in report for code in ("OutputBudget", "ItemLimit", "SensitiveData"))


@pytest.mark.parametrize("format", ["quiet", "text"])
def test_outside_text_stands_only_in_code(format):
    data = {HOSTILE: preview([HOSTILE] * 30)}
    result = Result(HOSTILE, "Failed", data, HOSTILE, error={"Code": HOSTILE}, reasons=[HOSTILE])
    _, tokens = parsed(result, HOSTILE, format=format, words=[HOSTILE])
    flat = [child for token in tokens for child in token.children or [token]]
    holders = [token.type for token in flat if "someone" in token.content]
    assert set(holders) == {"code_inline", "fence"}
    assert holders.count("fence") == 2  # the command and the envelope
    assert tokens[1].children[0].content == HOSTILE.replace("\n", "\\n")


def test_a_thousand_stages_still_fit_in_a_comment_and_it_says_what_it_left_out():
    report, _ = parsed(Result(data=preview(["x" * 60] * 1000)), budget=60_000)
    assert len(report) < 65_536
    assert "`workbench sweep` lists them all" in report
    assert "too long for a comment" in report
    assert "| kept | nothing |" in report
    assert report.count("| **") == 1
