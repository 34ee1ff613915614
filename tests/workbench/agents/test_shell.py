"""The functions of `workbench shell`, in real shells under `set -eu`."""

import json
import os
import pty
import random
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from engine.project import load_project
from engine.routing import route, table
from tests.engine.routing import cases
from tests.support import is_running, wait_for
from tests.workbench.agents.files import write
from workbench.agents.setup.hosts import BASH_ENV
from workbench.agents.shell import LOADER, functions_for

# For tests of what the shell decides: one that says how it was called, and runs nothing.
SAYS_ITS_WORDS = 'echo "workbench $*" >> "$CALLS"'
FAILING_BUILD = "seq 3000; echo 'a.c:3:1: error: no tok' >&2; seq 3000; exit 3"


def program(path, code):
    write(path, f"#!/bin/sh\n{code}\n").chmod(0o755)


@pytest.fixture(autouse=True)
def programs(scratch, monkeypatch):
    monkeypatch.setenv("PATH", f"{scratch}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CALLS", str(write(scratch / "calls", "")))
    return scratch / "bin"


@pytest.fixture(params=["bash", pytest.param("zsh", marks=pytest.mark.needs("zsh"))])
def shell_name(request):
    return request.param


@pytest.fixture
def shell(shell_name, scratch):
    def run(line, before="", **options):
        functions = write(scratch / "functions", functions_for(load_project()))
        script = write(scratch / "script", f"set -eu\n{before}\n. {functions}\n{line}")
        options = {"stderr": subprocess.STDOUT, "errors": "replace", **options}
        return subprocess.run(
            [shell_name, script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=30,
            **options,
        )

    return run


@pytest.fixture
def calls(shell, programs, scratch):
    """How a line calls workbench, where each of its programs is a stand-in."""
    program(programs / "workbench", SAYS_ITS_WORDS)
    for name in ("make", "npm", "python"):
        program(programs / name, f'echo "ran {name} $*" >> "$CALLS"')

    def of(line, before=""):
        write(scratch / "calls", "")
        finished = shell(line, before)
        assert (finished.returncode, finished.stdout) == (0, "")
        said = (scratch / "calls").read_text().replace("--note-to 96", "--note-to 9")
        return said.splitlines()

    return of


def random_lines(count):
    """Of the table's own words, so that many of them come close to a rule."""
    pairs = (*table.COMMANDS, *table.LEFT_ALONE_WITH, *table.TAKE_A_VALUE)
    known = sorted({word for pair in pairs for word in pair[1:]} | table.LAUNCHING_WORDS)
    parts = sorted(table.TASK_PARTS | table.NO_BUILD_PARTS | table.ENDLESS_PARTS)
    starters = sorted(table.RUNNERS | table.LAUNCHERS | table.TAKE_TARGETS)
    chance = random.Random(1)
    pick = chance.choice

    def word():
        name = pick(parts) + pick(["", "", pick(table.NAME_SEPARATORS) + pick(parts)])
        script = pick(["", "./", "bin/", "/usr/bin/"]) + name + pick(["", ".sh", ".py"])
        odd = pick(["--", "-q", "7", "A=b", "", "a b", "*", "+x"])
        return pick([pick(known), pick(starters), pick(sorted(table.PROGRAMS)), name, script, odd])

    return [[pick(starters), *(word() for _ in range(chance.randrange(4)))] for _ in range(count)]


@pytest.mark.parametrize("routes", [{}, cases.ROUTES])
def test_the_shell_decides_as_the_router_does(shell, routes):
    entries = (f"{json.dumps(key)} = {json.dumps(to)}\n" for key, to in routes.items())
    write("workbench.toml", "[routes]\n" + "".join(entries))
    write("ci/publish.sh", "")
    texts = [*cases.BUILDS, *cases.SHOWING, *cases.LEFT_ALONE, *(each[0] for each in cases.OWN)]
    lines = [text.split() for text in (*texts, *(" ".join(each[:2]) for each in cases.ROUTED))]
    lines += [*map(list, table.COMMANDS), *random_lines(600)]
    lines += [[*start.split(), *key.split()] for key in routes for start in ("pnpm exec", "npx")]
    lines += [["bash", "-c", f"{'x' * length}/test.sh"] for length in (247, 248)]
    lines += [["npx", name] for name in ("g__", "apt_get", "Make", "", "ci/", "é", "é+test.sh")]
    files = ("app", "manage", "setup", "runtests", "run_all_tests", "ci/lint", "src/lint", "ci/app")
    for interpreter, ending in (("python", "py"), ("node", "js")):
        for later in ([], ["check"], ["build"], ["--test"]):
            for start in ([], ["uv", "run"], ["poetry", "run"]):
                lines += [[*start, interpreter, f"{file}.{ending}", *later] for file in files]
    stubs = "_workbench_is_on() { :; }; _workbench_exec() { echo 1; }; builtin() { echo 0; }"
    stubs += "; set() { :; }"  # or the caller's name would be put before the words
    asked = (f"_workbench {shlex.join(words)}" for words in lines)
    answers = shell("\n".join([stubs, *asked])).stdout.split()
    own = load_project().routes
    expected = [str(int(route(words, own).is_caught)) for words in lines]
    assert [
        words for words, *pair in zip(lines, answers, expected, strict=True) if len(set(pair)) > 1
    ] == []


def test_where_the_output_goes_chooses_how_exec_is_called(calls):
    answers, passes = "workbench exec -- make", "workbench exec --pass-through --note-to 9 -- make"
    expected = {
        "make": answers,
        "(cd . && make 2>&1)": answers,
        "for i in 1; do A=b make; done": answers,
        "make 2>/dev/null": "workbench exec --own-stderr -- make",
        "make 2>&1 | cat": passes,
        "make > log": passes,
        ": $(make)": passes,
        "timeout 60 make": "workbench exec -- timeout 60 make",
        "npm run dev": "ran npm run dev",
        "python app.py | cat": "ran python app.py",
        "make & wait": "ran make ",
        "(make; :) & wait": "ran make ",
        "command make": "ran make ",
        "bash -c 'make; :'": "ran make ",
        "WORKBENCH_OFF=1 make": "ran make ",
        "WORKBENCH_OFF=0 make": answers,
        "WORKBENCH_INSIDE=1 make": "ran make ",
    }
    assert calls("\n".join(expected)) == list(expected.values())


def test_without_workbench_commands_run_as_they_are(calls, programs):
    (programs / "workbench").unlink()
    assert calls(f"PATH={programs}; make") == ["ran make "]


def test_a_projects_scripts_and_routes_get_functions(calls, programs):
    write("workbench.toml", '[routes]\n"deep/er/gen.sh" = true\n"acme all" = true\nnpm = false')
    for path in (
        "gradlew",
        "tests/runtests.py",
        "deep/er/gen.sh",
        "api/bin/test",
        programs / "acme",
    ):
        program(path, "")
    lines = [
        "api/bin/test",
        "./gradlew test",
        "tests/runtests.py",
        "./deep/er/gen.sh",
        "acme all",
        "./runtests.py",
    ]
    typed = "\n".join([*lines[:-1], "acme other", "npm test", "cd tests", lines[-1]])
    expected = [f"workbench exec -- {line}" for line in lines]
    assert calls(typed) == [*expected[:-1], "ran npm test", expected[-1]]


def test_a_program_is_caught_that_a_later_path_brings(calls):
    program("env/phpunit", "")
    assert calls("PATH=$PWD/env:$PATH; phpunit") == ["workbench exec -- phpunit"]


@pytest.mark.parametrize("state", ["", "IFS=:", "setopt ksh_arrays 2>/dev/null || :"])
def test_the_users_functions_and_aliases_stay(calls, state):
    before = "make() { npm mine; }; shopt -s expand_aliases 2>&- || :; alias python='python -B'"
    before += f"\n{state}"
    expected = ["ran npm mine", "ran python -B a.py", "workbench exec -- npm test"]
    assert calls("make\npython a.py\nnpm test", before) == expected


def test_loading_them_twice_changes_nothing(calls, programs, scratch):
    write("workbench.toml", "[routes]\nacme = true")
    program(programs / "acme", "")
    expected = ["workbench exec -- acme", "workbench exec -- make"]
    assert calls(f". {scratch}/functions; acme; make") == expected


def test_looking_a_program_up_gives_what_it_would_without_us(shell, programs):
    program(programs / "make", "")
    asking = ("command -v", "type", "which", "hash")
    line = "".join(
        f"{how} {name} 2>/dev/null || echo no\n" for how in asking for name in ("make", "sbt")
    )
    with_us, without = shell(line), shell("", before=line)
    assert with_us.stdout == without.stdout and f"{programs}/make\nno\n" in with_us.stdout
    assert shell("sbt test").returncode == 127


def test_a_route_is_text_and_takes_no_name_of_the_shells(calls):
    names = ["$(touch x)", "a;touch x", "a' `touch x` '", "a b\"';touch x;'", "}", "@RUNNERS@"]
    names += [
        "local",
        "return",
        "builtin",
        "echo",
        "workbench",
        "_workbench",
        "[",
        "-f",
        "a=b",
        "*",
    ]
    write("workbench.toml", "[routes]\n" + "".join(f"{json.dumps(n)} = true\n" for n in names))
    expected = ["workbench exec -- make", "ran python a.py"]
    assert calls("echo >/dev/null; make; python a.py") == expected
    assert not Path("x").exists()


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_the_name_of_what_a_runner_starts_is_text(calls, locale):
    names = ["'}$(touch x)'", "'a[$(touch x)]'", "$'\\xff}`touch x`'", "$'é\\n}; touch x;'"]
    lines = [f"npm exec {name} >/dev/null" for name in names]
    calls("\n".join([f"CALLS=/dev/null LC_ALL={locale}", *lines]))
    assert not Path("x").exists()


def ignoring(*numbers):
    return {"preexec_fn": lambda: [signal.signal(each, signal.SIG_IGN) for each in numbers]}


STARTS = [{}, ignoring(signal.SIGINT), ignoring(signal.SIGINT, signal.SIGQUIT)]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(("name", "status"), [("TERM", 143), ("KILL", 137)])
def test_killing_what_was_started_in_the_background_ends_it(shell, programs, name, status, start):
    program(programs / "npm", "echo $$ > started; exec sleep 50")
    os.mkfifo("started")
    line = f"npm start & read pid < started; kill -{name} $!; wait $! || echo $? $pid > ended"
    shell(line, **start)
    ended, pid = Path("ended").read_text().split()
    assert int(ended) == status
    wait_for(lambda: not is_running(pid))


@pytest.mark.parametrize(
    ("before", "line", "calls"),
    [
        ("", "npm start 2>&1 | cat && : &>/dev/null", "ran"),
        ("", "eval 'npm start |& cat'", "ran"),
        ("", "(npm test)", "caught"),
        ("", "npm test | cat; npm test 2>&1&", "caught guarded"),
        ("", "eval 'npm test &'", "guarded"),
        ("text='npm start &'", 'eval "$text"', "guarded"),
        ("serve() { npm start & }", "serve", "guarded"),
        ("shopt -s expand_aliases; alias serve='npm start &'", "serve", "guarded"),
        ("echo 'npm start &' > serve", ". ./serve", "guarded"),
    ],
)
def test_where_no_signal_tells_of_the_background_the_line_does(programs, before, line, calls):
    program(programs / "npm", "echo ran")
    program(programs / "workbench", "echo caught")
    stub = "_workbench_in_background() { echo guarded; }"
    write("functions", f"{functions_for(load_project())}\n{stub}\n{before}")
    start = ignoring(signal.SIGINT, signal.SIGQUIT)
    said = subprocess.check_output(["bash", "-euc", f". ./functions\n{line}"], text=True, **start)
    assert said.split() == calls.split()


def test_a_program_in_the_background_has_the_descriptors_it_would_without_us(shell, programs):
    program(programs / "npm", "for n in $(seq 3 99); do [ ! -e /dev/fd/$n ] || echo $n; done")
    line = "npm start 9>lock 3<lock & wait"
    assert shell(line).stdout == shell("", before=line).stdout != ""


def test_what_follows_in_the_background_still_runs(shell, programs):
    program(programs / "make", 'echo "$1"; exit "$1"')
    assert shell("(make 0; make 4 || make 5) & wait $! || echo $?").stdout == "0\n4\n5\n5\n"


@pytest.mark.parametrize("start", STARTS)
def test_what_follows_in_a_subshell_still_runs_and_a_build_there_is_caught(shell, programs, start):
    program(programs / "workbench", "echo caught")
    program(programs / "python", "echo ran")
    lines = "(python a.py; echo 1) | cat; { python a.py; echo 2; } | cat; echo $(python a.py; make)"
    said = shell(f"{lines}; make | cat", **start).stdout
    assert said == "ran\n1\nran\n2\nran caught\ncaught\n"


@pytest.fixture(params=["/proc/", pytest.param("/no-proc/", marks=pytest.mark.needs("ps"))])
def type_in(request, shell_name, scratch):
    """Types into an interactive shell, on a terminal of its own. macOS has no /proc."""
    text = functions_for(load_project()).replace("/proc/", request.param)
    functions = write(scratch / "functions", text)
    terminal, its_end = pty.openpty()
    words = [shell_name, "--norc" if shell_name == "bash" else "--no-rcs", "-i"]
    with subprocess.Popen(words, preexec_fn=lambda: os.login_tty(its_end)) as process:
        os.write(terminal, f". {functions}\n".encode())
        yield lambda keys: os.write(terminal, keys.encode())
        process.kill()
    os.close(terminal)
    os.close(its_end)


def test_an_interactive_shell_leaves_a_build_in_the_background_alone(type_in, programs, scratch):
    program(programs / "workbench", 'echo caught >> "$CALLS"')
    program(programs / "make", 'echo ran >> "$CALLS"')
    type_in("make; make | cat; : $(make); (make); make & wait; make | cat & wait; : > done\n")
    wait_for(Path("done").exists)
    assert (scratch / "calls").read_text().split() == ["caught"] * 4 + ["ran"] * 2


@pytest.mark.parametrize("how", ["kill $!", "kill %%", "kill -KILL $!", "fg"])
def test_a_job_of_an_interactive_shell_can_be_ended(type_in, programs, how):
    program(programs / "npm", "echo $$ > pid; mv pid started; exec sleep 50")
    type_in("npm start &\n")
    wait_for(Path("started").exists)
    pid = int(Path("started").read_text())
    type_in(f"{how}\n")
    if how == "fg":
        stat = Path(f"/proc/{pid}/stat")
        wait_for(lambda: int(stat.read_text().split()[7]) == os.getpgid(pid))  # it has the terminal
        type_in("\x03")
    wait_for(lambda: not is_running(pid))


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("server", ["npm start", "(cd . && npm start)", "other"])
def test_a_server_in_the_background_does_not_hold_the_output_open(shell, programs, server, start):
    for name in ("npm", "other"):
        program(programs / name, "echo $$ > started; exec sleep 100")
    os.mkfifo("started")
    pid = int(shell(f"{server} >/dev/null 2>&1 & cat started", **start).stdout)
    assert is_running(pid)
    os.kill(pid, 9)


@pytest.mark.parametrize("command", ["python app.py", "make", "command python app.py", "pnpm -v"])
def test_set_e_ends_a_script_only_at_a_failure_that_it_does_not_handle(shell, programs, command):
    for name in ("python", "make", "pnpm"):
        program(programs / name, "exit 7")
    finished = shell(
        f"""{command} || echo or; if {command}; then :; else echo if; fi; ! {command}
        {command} && :; ({command} || echo subshell); {command}; echo too far"""
    )
    said = [line for line in finished.stdout.splitlines() if not line.startswith("[wb]")]
    assert (said, finished.returncode) == (["or", "if", "subshell"], 7)


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("command", ["python app.py", "make", "command make"])
def test_an_err_trap_runs_once(shell, programs, command):
    for name in ("python", "make"):
        program(programs / name, "exit 7")
    finished = shell(f"set -E +e; trap 'echo trap $?' ERR; {command} || :; {command}")
    assert finished.stdout.count("trap 7") == 1


@pytest.mark.parametrize("line", ["make >&-", "readonly name=x; make"])
def test_a_build_runs_even_where_we_cannot_watch_it(calls, line):
    [call] = calls(line)
    assert call in ("ran make ", "workbench exec -- make")


@pytest.mark.parametrize("handler", ["", "trap 'exit 7' INT"])
def test_ctrl_c_ends_a_script_only_where_it_would_without_us(shell, programs, handler):
    program(programs / "make", f"{handler}\nkill -INT 0; sleep 50")
    plain, caught = (
        shell(f"{off}make || :\necho goes on", start_new_session=True)
        for off in ("WORKBENCH_OFF=1 ", "")
    )
    assert caught.returncode == plain.returncode
    assert ("goes on" in caught.stdout) == ("goes on" in plain.stdout)


def test_a_failing_build_comes_back_short(shell, programs):
    program(programs / "make", FAILING_BUILD)
    finished = shell("make")
    assert finished.returncode == 3 and len(finished.stdout) <= 8192
    assert "no tok" in finished.stdout and "[wb] More" in finished.stdout


def test_a_pipe_gets_the_commands_bytes_and_the_agent_a_note(shell, programs):
    program(programs / "make", f"printf '\\377\\0\\033[1m'; {FAILING_BUILD}")
    line = "make > log 2>&1 || echo $? > status\nmake 2>&1 | tail -2"
    lines = shell(line).stdout.splitlines()
    direct = subprocess.run("make", stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    assert (Path("log").read_bytes(), Path("status").read_text()) == (direct, "3\n")
    notes = "\n".join(lines[:-2])
    assert lines[-2:] == ["2999", "3000"] and len(notes.encode()) <= 2 * 600
    assert [notes.count(part) for part in ("exit 3", "no tok", "[wb] More")] == [2, 2, 2]


def test_a_success_and_a_reader_that_has_enough_get_no_note(shell, programs):
    program(programs / "make", 'exec seq "$1"')
    assert shell("echo $(make 2); make 9000000 | head -1").stdout == "1 2\n1\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_disk_is_neither_a_success_nor_a_reader_that_has_enough(shell, programs):
    program(programs / "make", "seq 90000")
    finished = shell("make > /dev/full")
    assert finished.returncode == 125 and "[wb] Cannot write to stdout" in finished.stdout


def test_stderr_goes_where_it_was_sent(shell, programs):
    program(programs / "make", FAILING_BUILD)
    finished = shell("make 2> errors")
    assert Path("errors").read_text() == "a.c:3:1: error: no tok\n"
    assert finished.returncode == 3 and "no tok" not in finished.stdout


@pytest.mark.parametrize("partly", ["make 2>/dev/null", "make | head -1"])
def test_a_run_that_was_seen_in_part_makes_no_finding_gone_or_new(shell, programs, partly):
    program(programs / "make", "echo cc a.c; seq 90000 && echo 'a.c:3:1: warning: no use' >&2")
    said = shell(f"make; {partly}; make").stdout.splitlines()
    [change] = (line for line in said if line.startswith("[wb] Since"))
    assert change.endswith("0 new, 0 gone, 1 as before.")


def test_only_the_agents_own_shell_loads_them_from_the_environment(programs, scratch):
    """It reads a copy of them, which follows workbench.toml."""
    real = shlex.join([sys.executable, "-Pm", "workbench"])
    program(programs / "workbench", f'{SAYS_ITS_WORDS}; [ $1 = exec ] || exec {real} "$@"')
    program(programs / "make", 'echo ran >> "$CALLS"')
    write("script", "#!/bin/bash\nmake").chmod(0o755)
    folder = scratch / "home/.local/state/workbench/shell"
    folder.mkdir(parents=True)

    def calls(line):
        write(scratch / "calls", "")
        variables = os.environ | {"BASH_ENV": BASH_ENV}
        subprocess.run(["bash", "-euc", line], env=variables, stdin=subprocess.DEVNULL, check=True)
        return (scratch / "calls").read_text().replace("workbench ", "").splitlines()

    assert calls("make") == ["shell --loader", "shell", "exec -- make"]
    shutil.copy(LOADER, folder)
    assert calls("make; bash -c 'make; :'; ./script") == ["exec -- make", "ran", "ran"]
    assert calls("exec bash -c make") == ["exec -- make"]
    write("workbench.toml", "[routes]\nmake = false")
    assert calls("make") == ["shell", "ran"]
    os.remove("workbench.toml")
    assert calls("make") == ["shell", "exec -- make"]
