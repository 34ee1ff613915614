"""The note that follows a failure in a pipe has the cause, on the output of real tools."""

import json
import subprocess
import sys

import pytest

from tests.engine.answer.answers import said, tsc

NPM, NODE = pytest.mark.needs("npm"), pytest.mark.needs("node")


@pytest.fixture
def note_of(tmp_path, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
    monkeypatch.setenv("npm_config_update_notifier", "false")

    def note_of(words, files, **call):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(content) if ".json" in name else content)
        ran = subprocess.run(
            words, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        note = said(ran.stdout, ran.returncode, is_note=True, **call)
        assert ran.returncode and len(note.encode()) <= 600
        return note

    return note_of


def package(name="shop", **fields):
    return {"name": name, "version": "1.0.0", **fields}


@NPM
def test_npm_ci_with_no_lock_file_says_so(note_of):
    note = note_of(["npm", "ci"], {"package.json": package()})
    assert "can only install with an existing package-lock.json" in note
    assert "npm error   " not in note  # the help on its options


@NPM
def test_npm_ci_with_an_old_lock_file_names_what_it_lacks(note_of):
    files = {
        "package.json": package(dependencies={"cart": "file:cart"}),
        "package-lock.json": package(lockfileVersion=3, packages={"": package()}),
        "cart/package.json": package("cart"),
    }
    note = note_of(["npm", "ci"], files)
    assert "are in sync" in note and "Missing: cart@1.0.0" in note
    assert "npm error   " not in note  # the help on its options


@NPM
def test_a_conflict_comes_with_the_peer_that_wants_another_version(note_of):
    files = {
        "package.json": package(dependencies={"cart": "file:cart", "tax": "file:tax"}),
        "cart/package.json": package("cart", peerDependencies={"tax": "2"}),
        "tax/package.json": package("tax"),
    }
    assert 'peer tax@"2" from cart' in note_of(["npm", "install", "--install-links"], files)


def test_npms_news_of_itself_does_not_stand_beside_a_finding():
    news = [
        "",
        " New minor version of npm available! 11.1.0 -> 11.2.0",
        " To update run: npm i",
        "",
    ]
    output = tsc(("a.ts", 1)) + "npm error Lifecycle script `build` failed with error:\n"
    note = said(output + "".join(f"npm notice{line}\n" for line in news), is_note=True)
    assert "TS2322" in note and "notice" not in note


@NPM
def test_nodes_own_frames_are_left_out_behind_npms_tag(note_of):
    files = {
        "package.json": package(dependencies={"cart": "file:cart"}),
        "cart/package.json": package("cart", scripts={"install": "node build.js"}),
        "cart/build.js": "require('nan')",
    }
    note = note_of(["npm", "install"], files)
    assert "Cannot find module 'nan'" in note and "build.js:1:1" in note
    assert "Module._load" not in note


@pytest.mark.needs("make")
def test_the_help_after_a_wrong_flag_is_no_cause(note_of):
    note = note_of(["make", "--nosuch"], {})
    assert "'--nosuch'" in note and "Ignore errors" not in note


def test_a_reason_under_the_help_is_the_cause():
    options = "".join(
        f"  --{w}  Fail if the {w} is missing\n" for w in ("ab", "cd", "ef", "gh") * 9
    )
    note = said(f"Options:\n{options}\nUnknown argument: colour\n", is_note=True)
    assert "\nUnknown argument: colour\n" in note


@NODE
def test_an_assertion_comes_with_the_values_that_differ(note_of):
    script = "require('assert').deepStrictEqual({a: 1, price: 2}, {a: 1, price: 3})"
    assert "\n+   price: 2\n-   price: 3\n" in note_of(["node", "test.js"], {"test.js": script})


@NODE
def test_a_syntax_error_comes_with_its_place(note_of):
    note = note_of(["node", "test.js"], {"test.js": "\nconst price = ;\n"})
    assert "test.js:2\nconst price = ;\n" in note and "SyntaxError" in note
    assert "\n\n[wb]" not in note and "left out\n\n" not in note


@pytest.mark.parametrize("call", [{}, {"companion": "pytest", "is_routed": True}])
def test_a_file_that_pytest_cannot_load_is_explained_once_with_its_place(note_of, call):
    note = note_of([sys.executable, "-m", "pytest"], {"conftest.py": "import nosuch"}, **call)
    assert note.count("No module named 'nosuch'") == 1 and "conftest.py:1" in note
