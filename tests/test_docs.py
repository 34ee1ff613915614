"""The manual is true: its examples run as shown, and its links lead somewhere.

Each page runs top to bottom in a scratch repository of its own.

- A `python` block is executed, in one namespace for the page. If its first line is
  a path, as in `# companions/NAME.py`, it is written to that file instead.
- In a `console` block, sh runs each `$ ` line (a final backslash continues it), and the lines
  after it are what it prints. There `…` stands for any text, and whitespace is ignored.
- Other blocks are not run.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import engine
from tests.support import ROOT
from workbench.cli import main
from workbench.cli.dispatch import COMMANDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAG = r"--[a-z][\w-]*"
# Programs that a reader may lack, and how an example shows that it runs one.
OPTIONAL_PROGRAMS = {
    "gcc": r"\bgcc\b|broken-build",
    "make": "broken-build",
    "rg": r"\brg\b|repo-summary",
    "jq": r"\bjq\b",
}


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    fences = (token for token in tokens(page) if token.type == "fence")
    return [fence for fence in fences if fence.info.strip() in ("python", "console")]


def run_examples(page, monkeypatch):
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for example in examples(page):
        first_line = example.map[0] + 2
        if example.info.strip() == "console":
            run_console(example.content, page, first_line)
        elif named := re.match(r"# ([\w/-]+\.py)\n", example.content):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(example.content, encoding="utf-8")
        else:
            in_place = "\n" * (first_line - 1) + example.content  # a traceback shows the page
            exec(compile(in_place, page, "exec"), vars(module))


def run_console(block, page, first_line):
    assert block.startswith("$ "), f"{page.name}:{first_line}: a console block starts with `$ `"
    for exchange in re.finditer(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        command, shown = exchange.groups()
        printed = subprocess.run(
            ["sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        ).stdout
        line = first_line + block.count("\n", 0, exchange.start())
        assert matches(shown, printed), (
            f"{page.name}:{line}: $ {command}\n--- the page shows\n{shown}--- it printed\n{printed}"
        )


def matches(shown, printed):
    pieces = map(re.escape, plain(shown).split("…"))
    return bool(re.fullmatch(".*?".join(pieces), plain(printed)))


def plain(text):
    """A compiler's quotation marks depend on the locale."""
    return re.sub("[‘’]", "'", "".join(text.split()))


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    parsed, seen = tokens(page), Counter()
    for position, token in enumerate(parsed):
        if token.type == "heading_open":
            title = "".join(part.content for part in parsed[position + 1].children)
            name = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def links(page):
    for token in tokens(page):
        for part in (token, *(token.children or ())):
            if part.type in ("html_block", "html_inline"):
                yield from re.findall(r'\b(?:href|src)="([^"]*)"', part.content)
            elif target := part.attrGet("href") or part.attrGet("src"):
                yield target


def broken_links(page):
    for link in links(page):
        scheme, _, path, _, anchor = urlsplit(unquote(link))
        target = page.parent / path if path else page
        if not scheme and (not target.exists() or (anchor and anchor not in anchors(target))):
            yield link


def with_needs(page):
    code = "".join(example.content for example in examples(page))
    needed = [program for program, sign in OPTIONAL_PROGRAMS.items() if re.search(sign, code)]
    return pytest.param(page, id=page.name, marks=[*map(pytest.mark.needs, needed)])


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """One commit on main, of a README.md with a TODO line, under no one's git settings."""
    (folder := tmp_path / "example").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])  # loading a companion adds its folder
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))  # `setup` edits the agents' settings there
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "WORKBENCH_OFF"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Example")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "example@example.invalid")
    Path("README.md").write_text("# Example\n\nTODO: say more\n")
    for words in ("init -q -b main", "add README.md", "commit -q -m Start"):
        subprocess.run(["git", *words.split()], check=True)


@pytest.mark.needs("git")
@pytest.mark.parametrize("page", [with_needs(page) for page in PAGES if examples(page)])
def test_the_examples_run_as_shown(page, repository, monkeypatch):
    if page.parent == ROOT:  # its reader stands in a clone
        Path("docs").symlink_to(ROOT / "docs")
    run_examples(page, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    assert list(broken_links(page)) == []


def test_every_public_name_is_in_the_index():
    index = (ROOT / "docs/python.md").read_text(encoding="utf-8").partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| `[^|]*", index, re.MULTILINE)))
    assert sorted(listed) == sorted(engine.__all__)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_and_flag_is_documented(command, capfd):
    assert main([command, "--help"]) == 0
    options = capfd.readouterr().out.partition("examples:")[0]
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert set(re.findall(FLAG, options)) - set(re.findall(FLAG, manual)) == set()
    assert re.search(rf"`{command}[ `]", (ROOT / "docs/command-line.md").read_text("utf-8"))


@pytest.mark.parametrize(
    "example",
    [
        "python\nassert 1 + 1 == 3",
        "console\n$ echo one\ntwo",
        "console\n$ echo one two\none",
        "console\n$ echo one\none\n$ echo complaint >&2",
        "console\n$ echo one \\\n  two\n… three …",
        "console\necho no prompt",
    ],
)
def test_a_wrong_example_is_caught(example, tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_text(f"```{example}\n```\n", encoding="utf-8")
    with pytest.raises(AssertionError):
        run_examples(page, monkeypatch)


def test_a_broken_link_is_caught(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "# The `--map` flag\n# Twice\n# Twice\n"
        "[a](#the---map-flag) [b](page.md#twice-1) [c](https://example.invalid)\n"
        '[d](#twice-2) [e](gone.md) ![f](gone.png) <img src="gone.svg">\n'
    )
    assert list(broken_links(page)) == ["#twice-2", "gone.md", "gone.png", "gone.svg"]
