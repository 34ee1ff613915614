"""Choosing a command, and writing its reply to whatever stdout turns out to be."""

import json
import os
import shlex
import subprocess

import pytest

from engine.version import __version__
from tests.runs import FORMATS, only_envelope
from tests.support import WORKBENCH, python
from workbench.cli import main
from workbench.cli.dispatch import COMMANDS

RUN = shlex.join([*WORKBENCH, "run", "lines"])


def shell(script):
    finished = subprocess.run(["sh", "-c", script], capture_output=True, timeout=60)
    return finished.returncode, finished.stdout, finished.stderr.decode()


def test_the_help_lists_every_command(capfd):
    assert main(["--help"]) == main(["--version"]) == 0
    stdout = capfd.readouterr().out
    assert all(f"\n  {command} " in stdout for command in COMMANDS)
    assert stdout.endswith(f"workbench {__version__}\n")


@pytest.mark.parametrize("words", [[], *([command] for command in COMMANDS)], ids=" ".join)
def test_a_help_has_examples_and_fits_a_terminal(capfd, words):
    assert main([*words, "--help"]) == 0
    stdout = capfd.readouterr().out
    assert "workbench" in stdout.partition("\nexamples:\n")[2]
    assert [line for line in stdout.splitlines() if len(line) > 80] == []


def test_help_before_a_command_gives_that_commands_help(capfd):
    assert main(["help", "exec"]) == 0
    assert capfd.readouterr().out.startswith("usage: workbench exec ")


def test_list_wraps_within_its_columns_on_a_terminal_only(capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert main(["list"]) == 0
    piped = capfd.readouterr().out
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    assert main(["list"]) == 0
    wrapped = capfd.readouterr().out
    assert max(map(len, wrapped.splitlines())) <= 80 < max(map(len, piped.splitlines()))
    assert wrapped.split() == piped.split()


def test_a_mistyped_command_gets_a_suggestion(capfd):
    assert main(["rnu"]) == 2
    assert capfd.readouterr() == ("", "workbench: There is no command 'rnu'. Did you mean run?\n")


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (["runs", "src", "."], "Unknown arguments: src '.'. See "),
        (["run", "rg-search", ".."], "Unknown arguments: '..'. Native "),
        (["check", "."], "No fixture was found, under '.'. Make "),
    ],
)
def test_a_dot_that_was_typed_is_told_from_a_full_stop(
    capfd, monkeypatch, tmp_path, words, sentence
):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2
    assert sentence in capfd.readouterr().err


def test_json_spells_out_a_byte_that_is_not_utf8(capfd):
    assert main(["check", "--json", "caf\udce9"]) == 2
    assert "caf\\xe9 does not exist" in json.loads(capfd.readouterr().out)["error"]["message"]


@pytest.mark.parametrize("format", FORMATS)
def test_schema_prints_a_json_schema(capfd, format):
    assert main(["schema", format.upper()]) == 0
    assert "2020-12" in json.loads(capfd.readouterr().out)["$schema"]


def test_schema_names_the_formats_when_given_another(capfd):
    assert main(["schema", "yaml"]) == 2
    stderr = capfd.readouterr().err
    assert all(format in stderr for format in FORMATS)


@pytest.mark.parametrize(("command", "number"), [("run", 2), ("run", 15), ("schema", 2)])
def test_a_signal_during_the_imports_is_an_ordinary_cancellation(command, number):
    code = f"""
    import os, signal, sys
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def signal_on_import(event, details):
        if event == "import" and details[0] == "argparse":
            os.kill(os.getpid(), {number})
    sys.addaudithook(signal_on_import)
    from workbench.cli import main
    sys.exit(main([{command!r}, "lines", "--", "sleep", "60"]))
    """
    finished = subprocess.run(python(code), capture_output=True, timeout=30)
    assert (finished.returncode, finished.stderr) == (128 + number, b"")
    if command == "run":
        assert only_envelope(finished.stdout)["Error"]["Code"] == "Cancelled"


@pytest.mark.parametrize("words", [["lines", "--", "echo"], ["--help"]])
def test_a_reader_that_has_left_causes_no_complaint(words):
    reader, writer = os.pipe()
    os.close(reader)
    finished = subprocess.run([*WORKBENCH, "run", *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (0, b"")


@pytest.mark.parametrize(
    "redirection",
    [
        ">&-",
        pytest.param(
            ">/dev/full",
            marks=pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full"),
        ),
    ],
)
def test_an_envelope_that_cannot_be_written_is_no_success(redirection):
    status, _, stderr = shell(f"{RUN} -- true {redirection}")
    assert status == 125
    assert stderr.startswith("workbench: Cannot write to stdout") and stderr.count("\n") == 1


def test_stdin_and_stderr_may_be_closed():
    status, stdout, _ = shell(f"{RUN} -- echo a <&- 2>&-")
    assert (status, only_envelope(stdout)["Data"]["Items"]) == (0, ["a"])


def test_a_closed_stdin_is_not_an_empty_input():
    status, _, stderr = shell(f"{RUN} --input - <&-")
    assert status == 2 and "Cannot read the input" in stderr


def test_a_full_pipe_that_does_not_block_is_waited_for():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    filler = os.write(writer, bytes(1 << 20))
    words = [*WORKBENCH, "run", "lines", "--budget", "0"]
    with subprocess.Popen(words, stdout=writer, stderr=subprocess.PIPE) as process:
        os.close(writer)
        process.stderr.readline()  # the complaint comes just before the envelope
        with open(reader, "rb") as pipe:
            envelope = only_envelope(pipe.read()[filler:], process.stderr.read())
    assert (process.returncode, envelope["Error"]["Code"]) == (2, "InvalidRequest")


def test_a_short_success_loads_neither_the_ladder_nor_the_runner():
    words = [*WORKBENCH, "exec", "--", "echo", "hi"]
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(words, capture_output=True, text=True, env=env)
    assert done.stdout == "hi\n" and "engine.answer.live" in done.stderr
    assert "envelope.ladder" not in done.stderr and "execution.runner" not in done.stderr
