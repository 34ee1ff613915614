"""The page, in a real browser."""

import json
import math
import shutil

import pytest
from playwright.sync_api import sync_playwright

from engine import Result, render, run
from engine.answer.answer import answered
from engine.envelope.formats import Pin
from engine.execution.events import STDOUT, Chunk, Ending, How
from engine.execution.request import Request
from engine.recording.recording import RecordedRun, Recording
from tests.engine.envelope.envelopes import LARGEST, preview
from workbench.reports.html import as_html
from workbench.reports.sweep_report import Report, as_markdown

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
RESULT = Result(
    data={
        "Complete": True,
        "Answer": ["a" * 400] * 3,
        "Items": preview(f"😀, row {number} " + "x" * 200 for number in range(40)),
    },
    execution={"StdoutBytes": 5_000_000, "StderrBytes": 100_000},
)
PARTS = "disk cache socket parser linker index quota token header module schema buffer"
ERRORS = [f"ERROR: the {x} could not be prepared for the next stage of it" for x in PARTS.split()]
in_browser = pytest.mark.needs("chromium")


def log_of(errors):
    script = 'for error; do seq -f "step %g" 30; echo "$error"; done; exit 1'
    return run("log", "sh", "-c", script, "sh", *errors)


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def open_report(tab, tmp_path):
    """Opens a report, and afterwards checks that it raised no error and asked for nothing."""
    file = tmp_path / "report.html"
    seen = []

    def note(event):
        seen.append(getattr(event, "url", event))

    def opened(result, format="quiet", budget=None, title="title", size=(1280, 720)):
        page = as_html(Report(result, Pin.of(format, budget), title, [["make", *title.split(" ")]]))
        file.write_text(page, encoding="utf-8")
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(file.as_uri())
        return tab

    events = ("request", "console", "pageerror")
    for event in events:
        tab.on(event, note)
    yield opened
    for event in events:
        tab.remove_listener(event, note)
    assert set(seen) == {file.as_uri()}


def budget_of(page):
    return int(page.input_value("#budget").replace(",", ""))


def assert_shows(page, result, format, budget):
    expected = render(result, format, budget)
    assert budget_of(page) == budget
    assert page.text_content("#exact").encode() == expected
    assert page.text_content("#size") == f"{len(expected):,} B"
    assert json.loads("".join(page.locator(".json").all_text_contents())) == json.loads(expected)


@in_browser
@pytest.mark.parametrize("format", ["pump", "agentout"])  # the other tests use quiet
def test_the_keys_move_the_slider_through_the_engines_envelopes(open_report, format):
    page = open_report(RESULT, format, 3000)
    assert_shows(page, RESULT, format, 3000)
    budgets = Pin.of(format).ladder(RESULT).budgets()
    page.focus("#slider")
    for key, budget in [
        ("Home", 1024),
        ("ArrowRight", budgets[1]),
        ("ArrowRight", budgets[2]),
        ("ArrowLeft", budgets[1]),
        ("End", LARGEST[format]),
    ]:
        page.keyboard.press(key)
        assert_shows(page, RESULT, format, budget)


@in_browser
def test_the_slider_goes_from_an_answer_with_struck_lines_to_the_whole_output(open_report):
    output = "".join(f"{'step' * 40}\n{error}\n" for error in ERRORS).encode() + b"caf\xe9\tx\n"
    events = [Chunk(STDOUT, output), Ending(How.EXITED, 1)]
    result = answered(RecordedRun(Request("log", ("make",)), [Recording(events)]))
    page = open_report(result, "answer", 1024)
    assert page.text_content("#exact").encode() == Pin.of("answer", 1024).fit(result).text
    assert page.locator("#outline del").count()
    page.press("#slider", "End")
    assert page.text_content("#exact") + "\n" == output.decode(errors="backslashreplace")
    assert not page.locator("#outline del").count()


@in_browser
def test_the_mouse_drags_along_a_logarithmic_scale(open_report):
    page = open_report(RESULT)
    box = page.locator("#slider").bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 1, middle)
    page.mouse.down()
    assert_shows(page, RESULT, "quiet", 1024)
    page.mouse.move(box["x"] + box["width"] / 2, middle)
    page.mouse.up()
    assert budget_of(page) == pytest.approx(math.sqrt(1024 * 65_536), rel=0.02)
    assert_shows(page, RESULT, "quiet", budget_of(page))


@in_browser
def test_a_typed_budget_is_followed_to_the_byte_and_a_wrong_one_explained(open_report):
    page = open_report(RESULT)
    edge = len(render(RESULT, budget=5000))
    for budget in (edge, edge - 1):
        page.fill("#budget", f"{budget:,}")
        assert_shows(page, RESULT, "quiet", budget)
    for wrong in ("1023", "65537", "lots", ""):
        page.fill("#budget", wrong)
        assert "from 1,024 to 65,536" in page.text_content("#range")
    page.click("#show-exact")
    assert page.is_visible("#exact")
    assert_shows(page, RESULT, "quiet", edge - 1)


@in_browser
def test_sizes_verdicts_and_cuts_follow_the_budget(open_report):
    page = open_report(RESULT, budget=4096)
    kept = len(json.loads(render(RESULT))["Data"]["Items"])
    assert page.text_content("#raw-size") == "5.1 MB"
    assert page.locator("dd").all_text_contents() == [
        *(
            "✔Analysis complete",
            "✔Answer complete",
            f"▲{kept} of 40 examples sent in Items (budget)",
        ),
    ]
    struck = page.locator("#outline del").first
    assert f"row {kept} " in struck.text_content()
    assert struck.evaluate("node => getComputedStyle(node).textDecorationLine") == "line-through"
    assert page.text_content(".note").startswith(f"{40 - kept} items, ")
    page.press("#slider", "Home")
    assert page.text_content("dd.bad") == "✘Data dropped by the budget"
    assert "did not fit" in page.text_content("#next-step")
    page.keyboard.press("End")
    assert page.locator("#outline del").count() == 0


@in_browser
def test_records_full_of_html_stay_text(open_report):
    markup = "</script></title></h1><!--<script><img src=x onerror=alert(1)>&amp; $data ${script}"
    result = run("lines", "printf", "%s\\n", *[markup] * 30)
    page = open_report(result, budget=1024, title=markup)
    assert page.text_content("h1") == markup
    assert page.title().startswith(markup)
    assert markup in page.locator("#outline del").first.text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert_shows(page, result, "quiet", 1024)


@in_browser
def test_a_thousand_stages_share_their_lines(open_report, tmp_path):
    rows = [f"{number:04}" + "x" * 20 for number in range(1040)]
    result = Result(data={"Head": preview(rows[:520]), "Tail": preview(rows[520:], keep="last")})
    page = open_report(result, budget=20_000)
    assert len(Pin.of("quiet").ladder(result).budgets()) > 1000
    assert (tmp_path / "report.html").stat().st_size < 600_000  # the envelopes come to 15 MB
    assert_shows(page, result, "quiet", 20_000)


# The left edge of the first character of each word, as it is drawn.
LEFT_EDGES = """(node, words) => words.map((word) => {
    const texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const at = texts.currentNode.data.indexOf(word);
        if (at < 0) continue;
        const range = new Range();
        range.setStart(texts.currentNode, at);
        range.setEnd(texts.currentNode, at + 1);
        return range.getBoundingClientRect().left;
    }
})"""


def is_in_view(page, selector):
    """Whether each is on the screen, with nothing drawn over its middle."""
    return page.locator(selector).evaluate_all("""nodes => nodes.length && nodes.every((node) => {
        const { x, y, width, height } = node.getBoundingClientRect();
        return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    })""")


@in_browser
@pytest.mark.parametrize("format", ["quiet", "text"])
def test_right_to_left_text_and_overrides_move_nothing_else(open_report, format):
    data = {"L": ["אבג", "דהו", "42"], "M": "\u202eЖШ"}
    page = open_report(Result(data=data), format)
    for view in ("outline", "exact"):
        page.click(f"#show-{view}")
        for words in (["אבג", "דהו", "42"], ["Ж", "Ш"]):
            edges = page.locator(f"#{view}").evaluate(LEFT_EDGES, words)
            assert edges == sorted(set(edges))
    assert page.text_content("#exact").encode() == render(Result(data=data), format)


@in_browser
def test_emoji_and_persian_read_as_printed(open_report):
    printed = ["👩\u200d💻", "\U0001fae8", "می\u200cخواهم"]
    page = open_report(Result(data=printed))
    assert all(text in page.text_content("#outline") for text in printed)


@in_browser
@pytest.mark.parametrize("size", [(390, 844), (844, 390), (1280, 720)])
@pytest.mark.parametrize("format", ["quiet", "text"])
def test_nothing_is_clipped_and_each_cut_is_one_click_away(open_report, size, format):
    page = open_report(RESULT, format, 8000, size=size)
    assert is_in_view(page, "dd, dt, .budget .label, #slider, #commands")
    fits = "nodes => nodes.every((node) => node.scrollWidth <= node.clientWidth)"
    assert page.locator("html, .line").evaluate_all(fits)
    assert "did not fit the budget" in page.text_content("#omissions")
    page.click("#show-exact")
    page.click("#omissions button")
    assert is_in_view(page, ".note")
    assert is_in_view(page, "dd") == (size[1] > 600)


@in_browser
def test_the_arrows_work_after_any_click(open_report):
    page = open_report(RESULT, budget=1024)
    budgets = Pin.of("quiet").ladder(RESULT).budgets()
    for budget, target in zip(
        budgets[1:], ("#show-exact", "h1", "#omissions button"), strict=False
    ):
        page.click(target)
        page.keyboard.press("ArrowRight")
        assert budget_of(page) == budget
    for _ in range(3):
        page.click("#previous")  # which the last click disables
    page.keyboard.press("End")
    assert budget_of(page) == 65_536


@in_browser
def test_page_down_scrolls_and_skips_no_line_under_the_controls(open_report):
    page = open_report(RESULT, budget=20_000)
    page.press("#slider", "PageDown")
    room = page.evaluate("innerHeight - document.querySelector('.controls').offsetHeight")
    assert room / 2 < page.evaluate("scrollY") <= room
    assert budget_of(page) == 20_000


@in_browser
def test_a_typed_number_replaces_the_old_one_and_survives_reload_and_back(open_report):
    page = open_report(RESULT)
    for budget in (2000, 8192):  # the second click finds the field in focus
        page.click("#budget")
        page.keyboard.type(str(budget))
        assert_shows(page, RESULT, "quiet", budget)
    page.reload()
    assert_shows(page, RESULT, "quiet", 8192)
    page.goto("about:blank")
    page.go_back()
    assert_shows(page, RESULT, "quiet", 8192)
    assert float(page.input_value("#slider")) == pytest.approx(0.5)


@in_browser
@pytest.mark.parametrize("format", ["quiet", "text"])
def test_a_logs_cut_errors_stand_in_their_gaps_and_are_called_lost(open_report, format):
    page = open_report(log_of(ERRORS), format, 1024)
    rows = page.locator(".json, .text, .struck").evaluate_all(
        "nodes => nodes.map((node) => [node.getBoundingClientRect().top, node.textContent])"
    )
    drawn = [text for _, text in sorted(rows) if "Summary" not in text]
    assert [error for text in drawn for error in ERRORS if error in text] == ERRORS
    lost = page.locator(".struck", has_text="ERROR").count()
    assert 0 < lost < len(ERRORS)
    assert page.text_content("dd.bad").startswith(f"✘{lost} errors lost")
    assert "errors are lost" in page.text_content("header")


@in_browser
@pytest.mark.parametrize("format", ["quiet", "text"])
def test_a_value_that_the_companion_cut_has_a_place_and_a_jump(open_report, format):
    page = open_report(log_of([*ERRORS, "error: " + "long " * 999]), format, 8192, size=(390, 700))
    page.locator("#omissions li", has_text="A long value was cut").locator("button").click()
    assert "…" in page.text_content(".line:focus")
    assert is_in_view(page, ".line:focus")


@in_browser
@pytest.mark.parametrize("format", ["quiet", "text"])
def test_a_path_its_line_and_a_commands_words_keep_their_order(open_report, format):
    data = ["./דוח/אב:17: שלום עולם", "cp ישן חדש"]
    page = open_report(Result(data=data), format, title="ישן חדש")
    for where, words in [
        ("#outline", ["דוח", "אב", "17", "עולם", "שלום"]),  # a sentence reads from the right
        ("#outline", ["cp", "ישן", "חדש"]),
        ("#commands", ["make", "ישן", "חדש"]),
    ]:
        edges = page.locator(where).evaluate(LEFT_EDGES, words)
        assert edges == sorted(set(edges))


@in_browser
def test_a_number_past_the_range_gives_the_nearest_budget(open_report):
    page = open_report(RESULT)
    for number, budget in (("100000", 65_536), ("12", 1024)):
        page.fill("#budget", "")
        page.keyboard.type(number)
        page.keyboard.press("Enter")
        assert_shows(page, RESULT, "quiet", budget)


@pytest.mark.parametrize("report", [as_html, as_markdown])
def test_no_secret_enters_a_report_not_even_as_a_cut_or_a_title(report, monkeypatch):
    token = "ghp" + "_" + "a1B2" * 9
    result = Result(data={token: preview([f"{'x' * 150} {token}"] * 9), "password": "two words"})
    monkeypatch.setenv("LATE_TOKEN", "plain words")
    words = ["deploy", "--password=abc123", token, "plain words"]
    text = report(Report(result, Pin.of("quiet", 1024), " ".join(words), [words]))
    assert "deploy --password=[REDACTED] [REDACTED] [REDACTED]" in text
    assert not any(secret in text for secret in ("a1B2", "two words", "abc123", "plain words"))
