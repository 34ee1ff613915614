"""`workbench run`: its options, its wrong calls, and what it loads."""

import subprocess

import pytest

from tests.runs import FORMATS, cli, only_envelope, sh
from tests.support import python, workbench, write_companion
from workbench.cli import main


def test_the_exit_status_is_the_commands_and_words_after_the_dashes_are_its_own():
    status, envelope = cli("run", "lines", "--", *sh('echo "$@"; exit 3'), "sh", "--budget", "--")
    assert (status, envelope["Data"]["Items"]) == (3, ["--budget --"])


def test_the_options_reach_the_command_and_the_companion(tmp_path):
    source = """
    class Echo(Companion):
        def __init__(self, prefix: str = ""):
            self.prefix, self.texts = prefix, Preview()
        def on_record(self, record):
            self.texts.add(self.prefix + record.text)
        def parse(self, capture):
            return {"Items": self.texts}
    """
    (tmp_path / "work").mkdir()
    (tmp_path / "in.txt").write_bytes("café\ndropped\n".encode("cp1252"))
    write_companion(tmp_path / "echo.py", source)
    options = "--param prefix=a=b: --env A=x=y --cwd work --stdin in.txt --encoding cp1252"
    options += " --max-items 3 --filter Items!=null --map Items --namespace acme --budget 1,024"
    script = sh('echo "$A"; basename "$PWD"; cat')
    status, envelope = cli(
        "run", "echo.py", *options.split(), "--", *script, format="agentout", cwd=tmp_path
    )
    assert (status, envelope["schema"]) == (0, "acme.echo/v1")
    assert envelope["data"] == ["a=b:x=y", "a=b:work", "a=b:café"]


@pytest.mark.parametrize(
    ("words", "items"),
    [("-- cat", []), ("--stdin - -- cat", ["ours"]), ("--input - --exit-code 0", ["ours"])],
)
def test_our_stdin_is_read_only_when_asked(words, items):
    status, envelope = cli("run", "lines", *words.split(), input=b"ours\n")
    assert (status, envelope["Data"]["Items"]) == (0, items)


def test_the_command_has_no_terminal_even_when_we_do():
    in_a_terminal = """
    import os, pty, sys
    pty.spawn([sys.executable, "-P", "-m", "workbench", *sys.argv[1:]])
    """
    script = sh("test -t 0 || test -t 1 || test -t 2 || read line < /dev/tty || echo none")
    words = [*python(in_a_terminal), "run", "lines", "--timeout", "30", "--", *script]
    stdout = subprocess.check_output(words, stdin=subprocess.DEVNULL, timeout=60)
    assert "none" in only_envelope(stdout)["Data"]["Items"]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("lines -- no-such-program", 127, "No such program: no-such-program"),
        ("lines --cwd gone -- true", 126, "Cannot enter the directory gone"),
        ("broken.py -- true", 2, "SyntaxError"),
        ("lines", 2, "There is no command to run"),
    ],
)
def test_what_cannot_start_gets_an_envelope_that_names_the_cause(tmp_path, words, status, cause):
    write_companion(tmp_path / "broken.py", "class (:")
    finished = workbench("run", *words.split(), cwd=tmp_path)
    assert cause in only_envelope(finished.stdout, finished.stderr)["Error"]["Message"]
    assert finished.returncode == status
    assert (cause in finished.stderr.decode()) == (status == 2)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "required: COMPANION"),
        ("lines make test", "Native arguments go after --"),
        ("lines --budget 1023", "1,024"),
        ("lines --budget 65537", "1,024"),
        ("lines --budget 4k", "'4k' is not a whole number"),
        ("lines --budget", "expected one argument"),
        ("lines --max-items 0", "from 1 to 1,000"),
        ("lines --timeout soon", "not a number of seconds"),
        ("lines --timeout inf", "at most 86,400"),
        ("lines --env A", "NAME=VALUE"),
        ("lines --param =1", "NAME=VALUE"),
        ("lines --encoding klingon", "Unknown encoding"),
        ("lines --exit-code 1", "needs --input"),
        ("lines --\x1b[2J\udce9", "Unknown arguments"),
    ],
)
def test_a_wrong_call_gets_the_format_that_it_asked_for(capfdbinary, words, cause, format):
    assert main(["run", f"--format={format.upper()}", *words.split(), "--", "true"]) == 2
    stdout, stderr = capfdbinary.readouterr()
    envelope = only_envelope(stdout, stderr, format)
    code = envelope["error"]["code"] if format == "agentout" else envelope["Error"]["Code"]
    assert code == ("invalid_request" if format == "agentout" else "InvalidRequest")
    assert cause in stdout.decode() and cause in stderr.decode()
    assert stderr.count(b"\n") == 1 and b"\x1b" not in stderr


def test_an_unknown_format_is_refused_in_the_default_one(capfdbinary):
    assert main(["run", "lines", "--format", "yaml"]) == 2
    assert "agentout" in only_envelope(*capfdbinary.readouterr())["Error"]["Message"]


def test_a_wrong_call_does_not_repeat_a_secret_that_it_set(capfd):
    secret = "correct" + "-horse-battery"
    assert main(["run", "lines", "--env", f"API_TOKEN={secret}", "login", secret]) == 2
    assert secret not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "code",
    [
        "import engine; engine.render(engine.run('lines', 'true'))",
        "from workbench.cli import main; main(['run', 'lines', '--', 'true'])",
    ],
    ids=["engine", "run"],
)
def test_no_heavy_library_is_loaded(code):
    interpreter, *words = python(code)
    finished = subprocess.run([interpreter, "-v", *words], capture_output=True, text=True)
    lines = (line for line in finished.stderr.splitlines() if line.startswith("import '"))
    modules = {line.split("'")[1] for line in lines}
    assert finished.returncode == 0 and "engine.companions.lines" in modules
    heavy = {"textual", "rich", "asyncio", "watchfiles", "jmespath"}
    assert heavy.isdisjoint(modules)
    assert ("workbench" in modules) == ("workbench" in code)
